//! One level of detail.

use timberline_import::model::Surface;

use super::texture::BakedTexture;

/// A model at one level of detail.
#[derive(Clone, Debug)]
pub(crate) struct Level {
    pub error_m: f32,
    pub surfaces: Vec<Surface<BakedTexture>>,
}

impl Level {
    pub fn triangles(&self) -> usize {
        self.surfaces.iter().map(|surface| surface.geometry.triangles()).sum()
    }
}
