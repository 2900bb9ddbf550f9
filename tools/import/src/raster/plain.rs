//! Heightmaps with no header of their own: images, and raw numbers.

use std::fs::File;
use std::io::{BufReader, Read};

use glam::{DVec2, UVec2};

use super::georeference::{Georeference, checked_size};
use super::plane::Plane;
use super::sidecar;
use super::source::{COMMON_VOID, Failure, Source, decode_image};

/// What `world.toml` says about such a heightmap.
#[derive(Clone, Copy, Debug, Default)]
pub struct PlainLayout {
    /// From one sample to the next.
    pub spacing_m: Option<f64>,
    /// The heights that black and white stand for.
    pub heights_m: Option<[f64; 2]>,
    /// A raw file's columns and rows. A square one needs none.
    pub size: Option<[u32; 2]>,
    /// A raw file has the high byte first.
    pub big_endian: bool,
}

impl PlainLayout {
    /// Turns values into metres. `white` is the greatest whole number that they can be, or `None` for floats, which are
    /// metres unless the layout gives heights for 0 and 1.
    fn scale(&self, values: &mut Plane<f32>, white: Option<f64>) -> Result<(), Failure> {
        if white.is_some() && self.heights_m.is_none() {
            return Err("it does not say how high it is; give [terrain] the heights of black and white, such as heights = [0, 1500]".into());
        }
        let [low, high] = self.heights_m.unwrap_or([0.0, 1.0]);
        for value in values.values_mut() {
            let height = (low + (high - low) * f64::from(*value) / white.unwrap_or(1.0)) as f32;
            *value = if height.abs() < 1e7 && *value != COMMON_VOID { height } else { f32::NAN };
        }
        Ok(())
    }

    fn around_origin(&self, size: UVec2) -> Result<Georeference, Failure> {
        let spacing_m = self.spacing_m.ok_or(
            "it does not say how far apart its samples are; give [terrain] a spacing in metres, such as spacing = 30",
        )?;
        let half = (size - 1).as_dvec2() * spacing_m * 0.5;
        Ok(Georeference::north_up(None, DVec2::new(-half.x, half.y), DVec2::splat(spacing_m)))
    }

    /// The values in metres, centred on the origin.
    pub(super) fn centred(
        &self,
        mut values: Plane<f32>,
        white: Option<f64>,
    ) -> Result<(Plane<f32>, Georeference), Failure> {
        let georeference = self.around_origin(values.size())?;
        self.scale(&mut values, white)?;
        Ok((values, georeference))
    }
}

pub(super) const EIGHT_BITS: &str =
    "it has only 8 bits a sample, so the ground will show 256 terraces; export it with 16";

/// A grey image between the layout's heights, or one that packs metres into its colours. Transparent pixels are voids.
pub(super) fn read_image(
    source: &mut Source,
    file: BufReader<File>,
    layout: &PlainLayout,
) -> Result<(Plane<f32>, Georeference), Failure> {
    let (size, image) = decode_image(file)?;
    let georeference = if layout.spacing_m.is_none() { sidecar::georeference(source)? } else { None };
    if layout.spacing_m.is_some() && sidecar::has_world_file(source) {
        source
            .warnings
            .push("its world file is not used, since [terrain] gives a spacing; remove that to use it".into());
    }
    let georeference = georeference.map_or_else(|| layout.around_origin(size), Ok)?;
    let has_eight_bits = image.color().bytes_per_pixel() == image.color().channel_count();
    if has_eight_bits
        && image.color().has_color()
        && let Some((name, heights)) = packed_heights(&image.to_rgba8())
    {
        if layout.heights_m.is_some() {
            source.warnings.push(format!("its colours are heights in the {name} encoding, so `heights` is not used"));
        }
        return Ok((Plane::new(size, heights), georeference));
    } else if has_eight_bits {
        source.warnings.push(EIGHT_BITS.into());
    }
    let level = |pixel: &image::LumaA<u16>| if pixel[1] == 0 { f32::NAN } else { f32::from(pixel[0]) };
    let mut values = Plane::new(size, image.into_luma_alpha16().pixels().map(level).collect());
    layout.scale(&mut values, Some(65535.0))?;
    Ok((values, georeference))
}

/// The name of the encoding and the heights, if the colours are those of an elevation tile. Each encoding keeps red
/// within a narrow range, and runs through all of blue or green.
fn packed_heights(image: &image::RgbaImage) -> Option<(&'static str, Vec<f32>)> {
    let encodings = [("Terrain-RGB", 1..=2, 0.1, -10_000.0), ("Terrarium", 85..=162, 1.0 / 256.0, -32_768.0)];
    let shown = || image.pixels().filter(|pixel| pixel[3] > 0);
    // A grey picture with a slight tint has red close to green everywhere.
    if shown().all(|pixel| pixel[0].abs_diff(pixel[1]) < 32 && pixel[0].abs_diff(pixel[2]) < 32) {
        return None;
    }
    let (name, _, step_m, zero_m) =
        encodings.into_iter().find(|(_, reds, ..)| shown().all(|it| reds.contains(&it[0])))?;
    let height = |&image::Rgba([red, green, blue, alpha])| match alpha {
        0 => f32::NAN,
        _ => (zero_m + f64::from(u32::from_be_bytes([0, red, green, blue])) * step_m) as f32,
    };
    Some((name, image.pixels().map(height).collect()))
}

/// 16-bit whole numbers, or 32-bit floats if the given size leaves four bytes for each.
pub(super) fn read_raw(mut file: BufReader<File>, layout: &PlainLayout) -> Result<(Plane<f32>, Georeference), Failure> {
    let length = file.get_ref().metadata()?.len();
    let [columns, rows] = layout.size.map_or([(length / 2).isqrt(); 2], |size| size.map(u64::from));
    let count = columns * rows;
    if ![2, 4].map(|bytes| count.checked_mul(bytes)).contains(&Some(length)) {
        return Err(match layout.size {
            Some(_) => format!("it has {length} bytes, which is not {columns} by {rows} samples of 2 or 4 bytes"),
            None => {
                format!("its {length} bytes are not a square of 16-bit samples; give [terrain] size = [columns, rows]")
            }
        }
        .into());
    }
    let size = checked_size(columns, rows)?;
    let mut bytes = vec![0; length as usize];
    file.read_exact(&mut bytes)?;
    if length == count * 2 {
        let decode = if layout.big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        let values = bytes.as_chunks().0.iter().map(|&pair| f32::from(decode(pair))).collect();
        layout.centred(Plane::new(size, values), Some(65535.0))
    } else {
        let decode = if layout.big_endian { f32::from_be_bytes } else { f32::from_le_bytes };
        layout.centred(Plane::new(size, bytes.as_chunks().0.iter().map(|&word| decode(word)).collect()), None)
    }
}
