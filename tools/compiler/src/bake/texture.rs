//! Block-compressed textures, each stored in a few sizes.

use std::collections::BTreeMap;
use std::sync::Mutex;

use block_compression::CompressionVariant;
use image::RgbaImage;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use timberline_format::{TextureChain, TextureLevel, encode_texture};
use timberline_import::model::{Picture, Surface};
use timberline_scene::{AlphaMode, Map, Material, Texture, TextureFormat};

use super::cutout::cut_out;
use super::mips::{self, Usage};
use crate::Result;
use crate::output::{Recipe, Store};

/// Images this small are often palettes or pixel art, which compression ruins and gains nothing on.
const UNCOMPRESSED_TEXELS: u32 = 64 * 64;

/// The longest edge of the size that streams first.
const SMALLEST_EDGE_PX: u32 = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct BakedTexture {
    pub chain: TextureChain,
    /// The share of the texture that its alpha lets show.
    pub coverage: f32,
}

/// Bakes through the cache.
pub(crate) fn bake_picture(store: &Store, picture: &Picture, usage: Usage) -> Result<BakedTexture> {
    // Models that share a texture wait for one another, so that it is baked once. Nothing under the lock may use rayon: a
    // thread that waited there could take up a job that wants the same lock.
    static LOCKS: [Mutex<()>; 256] = [const { Mutex::new(()) }; 256];
    let recipe = Recipe::new("texture", (picture, usage));
    let _lock = LOCKS[usize::from(recipe.0[0])].lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    store.cached(recipe, |store| bake_pixels(store, picture.decode()?, usage))
}

pub(crate) fn bake_pixels(store: &Store, image: RgbaImage, mut usage: Usage) -> Result<BakedTexture> {
    let shown = |alpha: u8| match usage {
        Usage::Masked(cutoff) => 255 * u64::from(alpha >= cutoff),
        Usage::Blended => alpha.into(),
        _ => 255,
    };
    let shown = image.pixels().map(|pixel| shown(pixel.0[3])).sum::<u64>();
    let texels = image.width() * image.height();
    let coverage =
        if shown == 255 * u64::from(texels) { 1.0 } else { (shown as f32 / 255.0 / texels as f32).min(0.9999) };
    if coverage == 1.0 && matches!(usage, Usage::Masked(_) | Usage::Blended) {
        usage = Usage::Color;
    }
    let (format, variant) = match usage {
        Usage::Normal | Usage::Data if texels <= UNCOMPRESSED_TEXELS => (TextureFormat::Rgba8, None),
        _ if texels <= UNCOMPRESSED_TEXELS => (TextureFormat::Rgba8Srgb, None),
        Usage::Color => (TextureFormat::Bc1Srgb, Some(CompressionVariant::BC1)),
        Usage::Masked(_) | Usage::Blended => (TextureFormat::Bc3Srgb, Some(CompressionVariant::BC3)),
        Usage::Normal => (TextureFormat::Bc5, Some(CompressionVariant::BC5)),
        Usage::Data => (TextureFormat::Bc1, Some(CompressionVariant::BC1)),
    };
    let size_px = [image.width(), image.height()];
    let mips = mips::chain(image, usage);
    let count = mips.len() as u32;
    let mut data = Vec::new();
    for mip in mips {
        match variant {
            Some(variant) => data.extend(compress(&mip, variant)),
            None => data.extend(mip.into_raw()),
        }
    }
    let texture = Texture::new(format, size_px, count, data.into()).expect("each mip is half the last");
    Ok(BakedTexture { chain: store_sizes(store, &texture)?, coverage })
}

pub(super) fn compress(mip: &RgbaImage, variant: CompressionVariant) -> Vec<u8> {
    let width = mip.width().next_multiple_of(4);
    let height = mip.height().next_multiple_of(4);
    let padded = ((width, height) != mip.dimensions())
        .then(|| RgbaImage::from_fn(width, height, |x, y| mip[(x.min(mip.width() - 1), y.min(mip.height() - 1))]));
    timberline_landscape::blocks::compress(padded.as_ref().unwrap_or(mip).as_chunks().0, [width, height], variant)
}

/// Stores a texture whole, and again from every second mip down to a small one.
pub(crate) fn store_sizes(store: &Store, texture: &Texture) -> Result<TextureChain> {
    let mut levels = Vec::new();
    for first in (0..texture.mips).step_by(2) {
        let size_px = texture.mip_size_px(first);
        let data: Vec<u8> = (first..texture.mips).map(|mip| texture.mip(mip)).collect::<Vec<_>>().concat();
        let tail =
            Texture::new(texture.format, size_px, texture.mips - first, data.into()).expect("the rest of a chain");
        levels.insert(0, TextureLevel { file: store.put(&encode_texture(&tail))?, size_px });
        if size_px[0].max(size_px[1]) <= SMALLEST_EDGE_PX {
            break;
        }
    }
    Ok(TextureChain { levels })
}

/// The usage of each of [`Material::maps`].
fn usages(material: &Material<Picture>) -> [Usage; 5] {
    let base = match material.alpha {
        AlphaMode::Opaque => Usage::Color,
        AlphaMode::Mask(cutoff) => Usage::Masked((cutoff / material.base_color.w.max(1e-6) * 255.0).ceil() as u8),
        _ => Usage::Blended,
    };
    [base, Usage::Data, Usage::Normal, Usage::Data, Usage::Color]
}

/// Bakes the surfaces' textures, and joins surfaces whose materials are then the same.
pub(super) fn bake_surfaces(store: &Store, mut surfaces: Vec<Surface>) -> Result<Vec<Surface<BakedTexture>>> {
    fn maps(material: &Material<Picture>) -> impl Iterator<Item = (Recipe, (&Map<Picture>, Usage))> {
        let maps = material.maps().into_iter().zip(usages(material));
        maps.filter_map(|(map, usage)| map.as_ref().map(|map| (Recipe::new("", (&map.texture, usage)), (map, usage))))
    }
    surfaces.iter_mut().try_for_each(|surface| cut_out(store, surface))?;
    let wanted: BTreeMap<_, _> = surfaces.iter().flat_map(|surface| maps(&surface.material)).collect();
    let bake =
        |(key, (map, usage)): (Recipe, (&Map<Picture>, Usage))| Ok((key, bake_picture(store, &map.texture, usage)?));
    let baked: Vec<Result<_>> = wanted.into_par_iter().map(bake).collect();
    let baked: BTreeMap<_, _> = baked.into_iter().collect::<Result<_>>()?;

    let mut joined: Vec<Surface<BakedTexture>> = Vec::new();
    for Surface { geometry, material: source } in surfaces {
        let mut keys = maps(&source);
        let mut material = source.with_textures(|_| Some(baked[&keys.next()?.0].clone()));
        // Exporters mark bark as masked along with the leaves, and the alpha test is far from free.
        if let AlphaMode::Mask(cutoff) = material.alpha {
            let whole = material.base_color_map.as_ref().is_none_or(|map| map.texture.coverage == 1.0);
            let clear = if material.base_color_map.is_some() { 1.0 } else { cutoff / material.base_color.w.max(1e-6) };
            if whole
                && material.base_color.w >= cutoff
                && geometry.vertices.iter().all(|vertex| vertex.color.w >= clear)
            {
                material.alpha = AlphaMode::Opaque;
            }
        }
        match joined.iter_mut().find(|surface| surface.material == material) {
            Some(surface) => surface.geometry.append(&geometry),
            None => joined.push(Surface { geometry, material }),
        }
    }
    Ok(joined)
}
