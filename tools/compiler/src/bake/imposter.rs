//! A tree's last level of detail: a card with pictures of it from every side.

use std::collections::BTreeMap;

use block_compression::CompressionVariant;
use glam::{Vec2, Vec3};
use image::RgbaImage;
use rayon::prelude::*;
use timberline_import::model::{Geometry, Picture, Surface, bounds};
use timberline_landscape::canopy::CrownViews;
use timberline_landscape::{Crown, imposter};
use timberline_scene::{AlphaMode, Imposter, Map, Material, Sampler, Texture, TextureFormat, Vertex};

use super::level::Level;
use super::texture::{BakedTexture, compress, store_sizes};
use crate::Result;
use crate::output::{Recipe, Store};

/// The imposter takes over when the tree spans this share of a frame's pixels, at an allowed error of one pixel.
const SWITCH_SHARE: f32 = 0.8;

/// Calls `look` with the surfaces as the rasteriser takes them.
fn with_pictures<T>(surfaces: &[Surface], look: impl FnOnce(&[imposter::Surface<'_>]) -> T) -> Result<T> {
    let name = |picture: &Picture| Recipe::new("", picture);
    let maps = surfaces.iter().flat_map(|surface| &surface.material.base_color_map);
    let wanted: BTreeMap<_, _> = maps.map(|map| (name(&map.texture), &map.texture)).collect();
    let pictures = wanted.into_iter().map(|(key, picture)| Ok((key, picture.decode()?)));
    let pictures: BTreeMap<_, _> = pictures.collect::<Result<_>>()?;
    let surfaces = surfaces.iter().map(|Surface { geometry, material }| imposter::Surface {
        vertices: &geometry.vertices,
        indices: &geometry.indices,
        material: material.with_textures(|picture| pictures.get(&name(picture))),
    });
    Ok(look(&surfaces.collect::<Vec<_>>()))
}

/// How a model looks from afar.
pub(super) fn crown(surfaces: &[Surface]) -> Result<(Crown, CrownViews)> {
    with_pictures(surfaces, |surfaces| (imposter::crown(surfaces), CrownViews::of(surfaces)))
}

/// Ends `levels` with the imposter of `source`, in place of the meshes that would be drawn only further away.
pub(super) fn append(store: &Store, source: &[Surface], levels: &mut Vec<Level>) -> Result<()> {
    let atlases = with_pictures(source, imposter::bake)?;
    let error_m = bounds(source).size().max_element() / (imposter::FRAME_PX as f32 * SWITCH_SHARE);
    // A level that would be drawn over less than a quarter of its distance is not worth its draws.
    let kept = levels.iter().take_while(|level| level.error_m < error_m * 0.8).count();
    levels.truncate(kept.clamp(1, timberline_format::Model::MAX_LODS - 1));

    let map = |mips: &[RgbaImage], format, variant| -> Result<_> {
        let data: Vec<Vec<u8>> = mips.par_iter().map(|mip| compress(mip, variant)).collect();
        let texture = Texture::new(format, mips[0].dimensions().into(), mips.len() as u32, data.concat().into());
        let chain = store_sizes(store, &texture.expect("each mip is half the last"))?;
        let mut map = Map::new(BakedTexture { chain, coverage: 0.5 });
        map.sampler = Sampler::CLAMP;
        Ok(Some(map))
    };
    // The card takes its material's factors from the largest leaf surface.
    let weight =
        |surface: &&Surface<BakedTexture>| (surface.material.translucency > 0.0, surface.geometry.area() as u64);
    let main = levels[0].surfaces.iter().max_by_key(weight).map(|surface| surface.material.clone()).unwrap_or_default();
    let mut material = Material::default();
    material.roughness = main.roughness;
    material.translucency = main.translucency;
    material.sway = main.sway;
    material.color_variation = main.color_variation;
    material.alpha = AlphaMode::Mask(0.5);
    material.double_sided = true;
    material.unlit = main.unlit;
    material.class = source[0].material.class;
    material.imposter = Some(atlases.layout);
    material.base_color_map = map(&atlases.color, TextureFormat::Bc3Srgb, CompressionVariant::BC3)?;
    material.metallic_roughness_map = map(&atlases.shape, TextureFormat::Bc5, CompressionVariant::BC5)?;
    // Normals are not filtered, so their largest mip would add little but size.
    material.normal_map = map(&atlases.normal[1..], TextureFormat::Bc5, CompressionVariant::BC5)?;
    levels.push(Level { error_m, surfaces: vec![Surface { geometry: card(&atlases.layout), material }] });
    Ok(())
}

/// The quad that shows an imposter. The shader turns it to the viewer,
/// and reads only which side of the centre each corner is on. Its size and its UVs,
/// which span one frame, tell streaming how sharp the atlases must be.
fn card(layout: &Imposter) -> Geometry {
    let vertices = [[0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]].map(Vec2::from).map(|uv| {
        let corner =
            Vec3::new((uv.x * 2.0 - 1.0) * layout.radius_m * 0.7, 0.0, (1.0 - uv.y * 2.0) * layout.half_height_m);
        let mut vertex = Vertex::new(layout.center + corner, Vec3::NEG_Y);
        vertex.uv = [uv * 0.75 / layout.frames as f32; 2];
        vertex
    });
    Geometry { vertices: vertices.into(), indices: vec![0, 1, 2, 0, 2, 3] }
}
