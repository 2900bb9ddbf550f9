//! A panorama of the sky.

use std::path::Path;

use glam::{DVec3, Vec3};
use image::DynamicImage;
use timberline_format::{FileRef, encode_sky};
use timberline_import::Inputs;
use timberline_import::model::ImageFile;
use timberline_import::srgb::from_srgb;
use timberline_scene::SkyImage;

use crate::output::{Recipe, Store};
use crate::{Error, Result};

/// A wider panorama is scaled down: it is kept as floats, and all of it is always in memory.
const WIDTH_PX: u32 = 2048;

/// Panoramas come in no unit, so this one is scaled to a mean of `luminance`, in cd/m².
pub(crate) fn bake_sky(store: &Store, inputs: &Inputs, path: &Path, luminance: f64) -> Result<FileRef> {
    let file = ImageFile::open(path, inputs)?;
    store.cached(Recipe::new("sky", (&file, luminance)), |store| {
        let image = file.decode()?;
        let width = image.width();
        let height = image.height();
        if width.abs_diff(2 * height) > width / 10 {
            let error = Error::new(format!("the image is {width} by {height} pixels, which is no panorama"));
            return Err(error.in_file(path).with_hint("use an equirectangular image, twice as wide as it is tall"));
        }
        let linear: Vec<f32> = match image {
            DynamicImage::ImageRgb32F(image) => image.into_raw(),
            image => image.into_rgb8().iter().copied().map(from_srgb).collect(),
        };
        let step = width.div_ceil(WIDTH_PX);
        let size_px = [width / step, height / step];
        let mut texels = Vec::new();
        let mut sum = 0.0;
        let mut weights = 0.0;
        for (y, x) in (0..size_px[1]).flat_map(|y| (0..size_px[0]).map(move |x| (y, x))) {
            let block = (0..step * step).map(|at| ((y * step + at / step) * width + x * step + at % step) as usize);
            let texel = block.map(|at| Vec3::from_slice(&linear[at * 3..]).min(Vec3::splat(1e20))).sum::<Vec3>();
            let texel = texel / (step * step) as f32;
            let solid_angle = ((f64::from(y) + 0.5) / f64::from(size_px[1]) * std::f64::consts::PI).sin();
            sum += texel.as_dvec3().dot(DVec3::new(0.2126, 0.7152, 0.0722)) * solid_angle;
            weights += solid_angle;
            texels.push(texel.to_array());
        }
        let scale = (luminance / (sum / weights).max(1e-9)) as f32;
        store.put(&encode_sky(&SkyImage::new(size_px, texels.into(), scale).expect("one texel for each pixel")))
    })
}
