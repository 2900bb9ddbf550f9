//! From imported geometry and images to the files that the engine draws.

mod cards;
mod geometry;
mod imposter;
mod lod;
mod measure;
mod mips;
mod model;
mod pack;
mod picture;
mod rig;
mod scene;
mod sky;
mod specular;
mod texture;

use timberline_scene::Material;

pub(crate) use self::geometry::Geometry;
pub(crate) use self::imposter::measure_crown;
pub(crate) use self::model::{BakedModel, bake_model};
pub(crate) use self::pack::{Shape, pack};
pub(crate) use self::picture::{ImageFile, Picture};
pub(crate) use self::scene::bake_scene;
pub(crate) use self::sky::bake_sky;
pub(crate) use self::specular::SpecularGlossiness;
pub(crate) use self::texture::{BakedTexture, Usage, bake_picture, bake_pixels};

/// Triangles of one material. `T` is how far its textures have come.
#[derive(Clone, Debug)]
pub(crate) struct Surface<T = Picture> {
    pub geometry: Geometry,
    pub material: Material<T>,
}

/// A model at one level of detail.
#[derive(Clone, Debug)]
pub(crate) struct Level {
    pub error_m: f32,
    pub surfaces: Vec<Surface<BakedTexture>>,
}

impl Level {
    fn triangles(&self) -> usize {
        self.surfaces.iter().map(|surface| surface.geometry.triangles()).sum()
    }
}

fn bounds<T>(surfaces: &[Surface<T>]) -> timberline_spatial::Aabb {
    surfaces.iter().fold(Default::default(), |all, surface| surface.geometry.bounds().union(all))
}
