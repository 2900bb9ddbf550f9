//! Convex volumes bounded by planes.

use glam::{DVec3, DVec4};

use crate::{Curve, DAabb};

/// How a box lies towards a volume.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Containment {
    /// Wholly behind one of the planes.
    Outside,
    /// Neither of the others. Near an edge of the volume such a box may still miss it.
    Partial,
    /// In front of every plane.
    Inside,
}

/// The space in front of some planes, in world space. It need not be closed: a camera may have no far plane, and a
/// shadow view has no near one. What is tested against it is first bent by its [`Curve`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frustum {
    planes: [DVec4; Self::MAX_PLANES],
    len: usize,
    curve: Curve,
}

impl Frustum {
    /// Room for a box and as many planes again, with which a shadow view can be trimmed to what the camera sees.
    pub const MAX_PLANES: usize = 12;

    /// All of space.
    pub const EVERYTHING: Self = Self { planes: [DVec4::ZERO; Self::MAX_PLANES], len: 0, curve: Curve::FLAT };

    /// The part of the volume that lies on the side of `point` that `inward` points to.
    ///
    /// # Panics
    /// Past [`MAX_PLANES`](Self::MAX_PLANES).
    #[must_use]
    pub fn with_plane(mut self, inward: DVec3, point: DVec3) -> Self {
        let normal = inward.normalize();
        self.planes[self.len] = normal.extend(-normal.dot(point));
        self.len += 1;
        self
    }

    /// The same planes, over ground that curves away.
    #[must_use]
    pub fn with_curve(self, curve: Curve) -> Self {
        Self { curve, ..self }
    }

    /// Its curve.
    #[inline]
    pub fn curve(&self) -> &Curve {
        &self.curve
    }

    /// Each plane as a unit normal and an offset: `p` is inside where `xyz · p + w >= 0`.
    #[inline]
    pub fn planes(&self) -> &[DVec4] {
        &self.planes[..self.len]
    }

    /// Tests a box against each plane.
    #[inline]
    pub fn classify(&self, aabb: &DAabb) -> Containment {
        let aabb = self.curve.bend_box(aabb);
        let (center, half) = (aabb.center(), aabb.size() * 0.5);
        let mut result = Containment::Inside;
        for plane in self.planes() {
            let distance = plane.truncate().dot(center) + plane.w;
            let reach = plane.truncate().abs().dot(half);
            if distance < -reach {
                return Containment::Outside;
            }
            if distance < reach {
                result = Containment::Partial;
            }
        }
        result
    }

    /// How far a box lies behind the plane that it is farthest behind; 0 if it is not outside. That never overstates
    /// its distance from the volume.
    pub fn distance_outside(&self, aabb: &DAabb) -> f64 {
        let aabb = self.curve.bend_box(aabb);
        let (center, half) = (aabb.center(), aabb.size() * 0.5);
        let behind = |plane: &DVec4| -(plane.truncate().dot(center) + plane.w + plane.truncate().abs().dot(half));
        self.planes().iter().map(behind).fold(0.0, f64::max)
    }

    /// The same volume, moved.
    #[must_use]
    pub fn translated(mut self, offset: DVec3) -> Self {
        self.planes[..self.len].iter_mut().for_each(|plane| plane.w -= plane.truncate().dot(offset));
        self.curve = self.curve.translated(offset);
        self
    }

    /// False if the sphere lies wholly behind a plane.
    #[inline]
    pub fn touches_sphere(&self, center: DVec3, radius_m: f64) -> bool {
        let center = self.curve.bend(center);
        self.planes().iter().all(|plane| plane.truncate().dot(center) + plane.w >= -radius_m)
    }
}
