//! The points of view from which a frame draws the scene.

use glam::DVec3;
use timberline_spatial::Frustum;

use crate::{Camera, Content};

/// What a view is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ViewKind {
    /// The picture itself. A frame's first view.
    Camera,
    /// One cascade of the sun's shadow; 0 is the nearest.
    SunShadow(u32),
    /// The shadow of a spot light, or one face of a point light's.
    LightShadow,
    /// The scene mirrored in water.
    Reflection,
}

/// A volume to cull against, and how finely it is sampled.
///
/// Every view measures distance for LOD from the camera's eye, so that a thing's shadow has the shape of what is seen.
/// A view may ask for less detail than that through `focal_px` and `texel_m`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct View {
    /// What it is for.
    pub kind: ViewKind,
    /// What can appear in it. A sun view is open towards the sun.
    pub frustum: Frustum,
    /// The camera's eye.
    pub eye: DVec3,
    /// The pixels that a metre covers, a metre from `eye`.
    pub focal_px: f32,
    /// The size of a texel in a parallel projection, below which detail is lost at any distance; else 0.
    pub texel_m: f32,
    /// Which parts of the scene will be asked for.
    pub content: Content,
}

impl View {
    /// The camera's own view, in a picture of this width and height.
    pub fn camera(camera: &Camera, [width_px, height_px]: [u32; 2]) -> Self {
        Self {
            kind: ViewKind::Camera,
            frustum: camera.frustum(f64::from(width_px) / f64::from(height_px)),
            eye: camera.eye,
            focal_px: camera.focal_px(height_px) as f32,
            texel_m: 0.0,
            content: Content::ALL,
        }
    }

    /// Another view of the same frame, which takes its detail from this one.
    #[must_use]
    pub fn derive(&self, kind: ViewKind, frustum: Frustum) -> Self {
        Self { kind, frustum, ..*self }
    }

    /// The length that one pixel or texel covers, this far from the eye.
    #[inline]
    pub fn pixel_m(&self, distance_m: f32) -> f32 {
        (distance_m / self.focal_px).max(self.texel_m)
    }

    /// True if it is drawn into a shadow map.
    pub fn is_shadow(&self) -> bool {
        matches!(self.kind, ViewKind::SunShadow(_) | ViewKind::LightShadow)
    }
}
