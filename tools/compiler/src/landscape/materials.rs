//! The ground's four materials: the user's pictures where there are any, else the built-in ones.

use std::path::Path;

use image::RgbaImage;
use timberline_format::TextureChain;
use timberline_format::landscape::GroundMaterial;
use timberline_import::Inputs;
use timberline_import::model::{ImageFile, Picture};
use timberline_landscape::ground::Surface;

use crate::Result;
use crate::bake::{Usage, bake_picture, bake_pixels};
use crate::config::TerrainConfig;
use crate::output::{Recipe, Store};

const USERS_REPEAT_M: f32 = 4.0;

pub(super) fn bake(store: &Store, inputs: &Inputs, terrain: &TerrainConfig) -> Result<[GroundMaterial; 4]> {
    let users = |path: &Path, usage| -> Result<_> {
        Ok(bake_picture(store, &Picture::File(ImageFile::open(path, inputs)?), usage)?.chain)
    };
    let material = |surface: Surface| -> Result<GroundMaterial> {
        let given = &terrain.materials[surface as usize];
        let (color, mut normal, mut repeat_m) = match given.color.as_deref() {
            // The built-in relief would not match a picture of something else.
            Some(path) => (users(path, Usage::Color)?, smooth(store)?, USERS_REPEAT_M),
            None => {
                let [color, normal] = built_in(store, surface)?;
                (color, normal, surface.repeat_m())
            }
        };
        normal = given.normal.as_deref().map_or(Ok(normal), |path| users(path, Usage::Normal))?;
        repeat_m = given.tile_m.map_or(repeat_m, |tile_m| tile_m as f32);
        Ok(GroundMaterial { color, normal, repeat_m })
    };
    let [grass, rock, soil, snow] = Surface::ALL.map(material);
    Ok([grass?, rock?, soil?, snow?])
}

fn built_in(store: &Store, surface: Surface) -> Result<[TextureChain; 2]> {
    store.cached(Recipe::new("ground", surface), |store| {
        let [color, normal] = surface.pictures();
        Ok([bake_pixels(store, color, Usage::Color)?.chain, bake_pixels(store, normal, Usage::Normal)?.chain])
    })
}

fn smooth(store: &Store) -> Result<TextureChain> {
    Ok(bake_pixels(store, RgbaImage::from_pixel(1, 1, [128, 128, 255, 255].into()), Usage::Normal)?.chain)
}
