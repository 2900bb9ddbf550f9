//! Finds blended materials that are really cut-outs.
//!
//! Exporters mark leaves and fences as blended. Cut out, they need no sorting, write depth and cast shadows.

use image::RgbaImage;
use timberline_import::model::Surface;
use timberline_scene::AlphaMode;

use crate::Result;
use crate::output::{Recipe, Store};

/// Whether alpha is clear or opaque but for narrow edges. A pane of glass, however small, is an area in between.
fn is_cutout(image: &RgbaImage) -> bool {
    let edge = (image.width().max(image.height()) / 64).clamp(1, 16);
    let across = image.width().div_ceil(edge);
    let mut partial = vec![0_u32; (across * image.height().div_ceil(edge)) as usize];
    for (x, y, _) in image.enumerate_pixels().filter(|(.., pixel)| (9..247).contains(&pixel[3])) {
        partial[(y / edge * across + x / edge) as usize] += 1;
    }
    let in_areas: u32 = partial.iter().filter(|&&count| count * 8 >= edge * edge * 7).sum();
    u64::from(in_areas) * 10 <= u64::from(partial.iter().sum::<u32>())
}

/// Makes a blended surface a masked one, if nothing in it is translucent.
pub(super) fn cut_out(store: &Store, surface: &mut Surface) -> Result<()> {
    let Surface { geometry, material } = surface;
    let is_solid = || material.base_color.w >= 1.0 && geometry.vertices.iter().all(|vertex| vertex.color.w >= 1.0);
    if material.alpha != AlphaMode::Blend || !is_solid() {
        return Ok(());
    }
    let measured = material
        .base_color_map
        .as_ref()
        .map(|map| store.cached(Recipe::new("cutout", &map.texture), |_| Ok(is_cutout(&map.texture.decode()?))));
    if measured.unwrap_or(Ok(true))? {
        material.alpha = AlphaMode::Mask(0.5);
    }
    Ok(())
}
