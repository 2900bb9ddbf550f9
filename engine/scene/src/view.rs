//! The points of view from which a frame draws the scene.

use std::sync::atomic::{AtomicU64, Ordering};

use glam::DVec3;
use timberline_spatial::{Curve, Frustum};

use crate::Camera;

/// Which parts of the scene a pass wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Content {
    /// The ground.
    pub terrain: bool,
    /// Everything else.
    pub non_terrain: bool,
}

impl Content {
    /// Everything.
    pub const ALL: Self = Self { terrain: true, non_terrain: true };
    /// The ground alone.
    pub const TERRAIN: Self = Self { terrain: true, non_terrain: false };
}

/// How much detail a frame asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Detail {
    /// Off is the ground truth: full meshes, no imposters, no thinning, nothing dropped for being small.
    pub lod: bool,
    /// How far a simplified shape may stray from the true one on screen.
    pub error_px: f32,
    /// Whether to cross-fade between levels of detail. That needs a renderer that resolves dithering.
    pub fade: bool,
    /// Whether the renderer takes [ranges](crate::ranges) to cull, in any list but a blended one.
    pub ranges: bool,
}

impl Default for Detail {
    fn default() -> Self {
        Self { lod: true, error_px: 1.0, fade: false, ranges: false }
    }
}

/// What a view is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ViewKind {
    /// A picture.
    Camera,
    /// One cascade of the sun's shadow; 0 is the nearest.
    SunShadow(u32),
    /// The shadow of a spot light, or one face of a point light's.
    LightShadow,
    /// A box of the light cache, which wants all that casts shadows, and flat ground too.
    Voxels,
}

/// A volume to cull against, and how finely it is sampled.
///
/// A shadow view is [derived](Self::derive) from a camera's, and measures distance for LOD from that camera's eye, so
/// that a thing's shadow has the shape of what is seen. It may ask for less detail through `texel_m`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct View {
    /// What it is for.
    pub kind: ViewKind,
    /// What can appear in it. A sun view is open towards the sun.
    pub frustum: Frustum,
    /// Its camera's eye, from which distances are measured.
    pub eye: DVec3,
    /// The point that positions on the device are relative to. That is `eye`, unless the picture is drawn from
    /// elsewhere than it is culled for.
    pub origin: DVec3,
    /// The pixels that a metre covers, a metre from `eye`. Infinite if the camera's projection is parallel.
    pub focal_px: f32,
    /// The size of a texel in a parallel projection, below which detail is lost at any distance; else 0.
    pub texel_m: f32,
    /// Which parts of the scene will be asked for.
    pub content: Content,
    /// How far the corners of its camera's far plane are from `eye`; infinite with no far plane.
    pub range_m: f32,
    /// Shared by a camera's view and all that are derived from it.
    family: u64,
}

impl View {
    /// A camera's own view, in a picture of this width and height.
    pub fn camera(camera: &Camera, [width_px, height_px]: [u32; 2]) -> Self {
        static NEXT_FAMILY: AtomicU64 = AtomicU64::new(0);
        let aspect = f64::from(width_px) / f64::from(height_px);
        let far_m = camera.far_m.unwrap_or(f64::INFINITY);
        let (centred, centred_aspect) = camera.centred(aspect);
        let half_height_m = camera.ortho_height_m.map_or(far_m * centred.tan_half_fov(), |height_m| height_m * 0.5);
        Self {
            kind: ViewKind::Camera,
            frustum: camera.frustum(aspect),
            eye: camera.eye,
            origin: camera.eye,
            focal_px: if camera.ortho_height_m.is_some() { f32::INFINITY } else { camera.focal_px(height_px) as f32 },
            texel_m: camera.ortho_height_m.map_or(0.0, |height_m| (height_m / f64::from(height_px)) as f32),
            content: Content::ALL,
            range_m: DVec3::new(half_height_m * centred_aspect, half_height_m, far_m).length() as f32,
            family: NEXT_FAMILY.fetch_add(1, Ordering::Relaxed),
        }
    }

    /// The same view of a world that curves away from `origin`, unless its camera is parallel: a map stays flat.
    #[must_use]
    pub fn on_planet(self, radius_m: Option<f64>) -> Self {
        let curve = Curve::new(radius_m.filter(|_| !self.has_parallel_camera()), self.origin);
        Self { frustum: self.frustum.with_curve(curve), ..self }
    }

    /// Another view of the same camera, which takes its detail from this one, and its curve unless it is a lamp's or the
    /// light cache's.
    #[must_use]
    pub fn derive(&self, kind: ViewKind, frustum: Frustum) -> Self {
        let curve =
            if matches!(kind, ViewKind::LightShadow | ViewKind::Voxels) { Curve::FLAT } else { *self.frustum.curve() };
        Self { kind, frustum: frustum.with_curve(curve), ..*self }
    }

    /// True if both are, or are derived from, the result of one call of [`View::camera`].
    #[inline]
    pub fn has_camera_of(&self, other: &Self) -> bool {
        self.family == other.family
    }

    /// True if its camera's projection is parallel, so that detail does not depend on distance.
    #[inline]
    pub fn has_parallel_camera(&self) -> bool {
        self.focal_px.is_infinite()
    }

    /// The length that one pixel or texel covers, this far from the eye.
    #[inline]
    pub fn pixel_m(&self, distance_m: f32) -> f32 {
        (distance_m / self.focal_px).max(self.texel_m)
    }

    /// True if it takes what blocks light, for a shadow map or the light cache, and not what is seen.
    pub fn is_shadow(&self) -> bool {
        self.kind != ViewKind::Camera
    }
}
