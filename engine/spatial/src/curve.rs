//! The Earth's curve. Coordinates are flat, and are bent only for looking at them.

use glam::{DVec2, DVec3};

use crate::DAabb;

/// Lowers each point by how far a sphere falls away from its tangent plane at an anchor. Heights and level distances stay as
/// they are. `bend_to_curve` in `view.wgsl` is its twin.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Curve {
    anchor: DVec2,
    /// One over the sphere's diameter.
    drop_per_m2: f64,
}

impl Curve {
    /// Moves nothing.
    pub const FLAT: Self = Self { anchor: DVec2::ZERO, drop_per_m2: 0.0 };

    /// As seen from `eye`, on a sphere of this radius; flat with none.
    #[inline]
    pub fn new(radius_m: Option<f64>, eye: DVec3) -> Self {
        radius_m.map_or(Self::FLAT, |radius_m| Self { anchor: eye.truncate(), drop_per_m2: 0.5 / radius_m })
    }

    /// True if it moves nothing.
    #[inline]
    pub fn is_flat(&self) -> bool {
        self.drop_per_m2 == 0.0
    }

    /// The drop for each square metre of level distance from the anchor.
    #[inline]
    pub fn drop_per_m2(&self) -> f64 {
        self.drop_per_m2
    }

    /// How far a position is lowered.
    #[inline]
    pub fn drop_m(&self, position: DVec2) -> f64 {
        position.distance_squared(self.anchor) * self.drop_per_m2
    }

    /// How fast that grows along X and Y.
    #[inline]
    pub fn slope(&self, position: DVec2) -> DVec2 {
        (position - self.anchor) * (2.0 * self.drop_per_m2)
    }

    /// Where a point appears.
    #[inline]
    pub fn bend(&self, point: DVec3) -> DVec3 {
        point.with_z(point.z - self.drop_m(point.truncate()))
    }

    /// The point that appears somewhere.
    pub fn unbend(&self, point: DVec3) -> DVec3 {
        point.with_z(point.z + self.drop_m(point.truncate()))
    }

    /// The box around where a box appears.
    #[inline]
    pub fn bend_box(&self, aabb: &DAabb) -> DAabb {
        if self.is_flat() || aabb.is_empty() {
            return *aabb;
        }
        let [low, high] = [aabb.min, aabb.max].map(|corner| corner.truncate() - self.anchor);
        let [nearest, farthest] = [low.max(-high).max(DVec2::ZERO), high.max(-low)];
        DAabb::new(
            aabb.min.with_z(aabb.min.z - farthest.length_squared() * self.drop_per_m2),
            aabb.max.with_z(aabb.max.z - nearest.length_squared() * self.drop_per_m2),
        )
    }

    /// The least distance along a ray from the anchor at which it meets a level surface, `depth_m` below its start.
    #[inline]
    pub fn meet_level(&self, depth_m: f64, direction: DVec3) -> Option<f64> {
        let bending = self.drop_per_m2 * direction.truncate().length_squared();
        let root = (direction.z * direction.z - 4.0 * bending * depth_m).sqrt();
        // This form of the quadratic's solution holds on a plane too.
        let distance_m = 2.0 * depth_m / (root.copysign(depth_m) - direction.z);
        Some(distance_m).filter(|it| (0.0..f64::MAX).contains(it))
    }

    /// The same curve about a moved anchor.
    #[must_use]
    pub fn translated(self, offset: DVec3) -> Self {
        if self.is_flat() { self } else { Self { anchor: self.anchor + offset.truncate(), ..self } }
    }
}
