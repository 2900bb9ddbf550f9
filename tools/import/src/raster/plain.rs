//! Heightmaps with no header of their own: images, and raw numbers.

use std::fs::File;
use std::io::BufReader;

use glam::{DVec2, UVec2};
use image::ImageDecoder;

use super::georeference::{Georeference, checked_size};
use super::plane::Plane;
use super::sidecar;
use super::source::{
    COMMON_VOID, Decoder, Failure, Opened, Put, Source, check_unchanged, decode_image, open_image, put_packed, put_rows,
};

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
    /// What turns values into metres. `white` is the greatest whole number that they can be, or `None` for floats, which are
    /// metres unless the layout gives heights for 0 and 1.
    pub(super) fn scale(&self, white: Option<f64>) -> Result<impl Fn(f32) -> f32 + Copy + use<>, Failure> {
        if white.is_some() && self.heights_m.is_none() {
            return Err("it does not say how high it is; give [terrain] the heights of black and white, such as heights = [0, 1500]".into());
        }
        let [low, high] = self.heights_m.unwrap_or([0.0, 1.0]);
        Ok(move |value: f32| {
            let height = (low + (high - low) * f64::from(value) / white.unwrap_or(1.0)) as f32;
            if height.abs() < 1e7 && value != COMMON_VOID { height } else { f32::NAN }
        })
    }

    pub(super) fn around_origin(&self, size: UVec2) -> Result<Georeference, Failure> {
        let spacing_m = self.spacing_m.ok_or(
            "it does not say how far apart its samples are; give [terrain] a spacing in metres, such as spacing = 30",
        )?;
        let half = (size - 1).as_dvec2() * spacing_m * 0.5;
        Ok(Georeference::north_up(None, DVec2::new(-half.x, half.y), DVec2::splat(spacing_m)))
    }
}

pub(super) const EIGHT_BITS: &str =
    "it has only 8 bits a sample, so the ground will show 256 terraces; export it with 16";

/// A grey image between the layout's heights, or one that packs metres into its colours. Transparent pixels are voids.
pub(super) fn open_heights(
    source: &mut Source,
    file: BufReader<File>,
    layout: &PlainLayout,
    is_png: bool,
) -> Result<Opened<f32>, Failure> {
    let (size, header) = open_image(file)?;
    let color = header.color_type();
    let georeference = if layout.spacing_m.is_none() { sidecar::georeference(source)? } else { None };
    if layout.spacing_m.is_some() && sidecar::has_world_file(source) {
        source
            .warnings
            .push("its world file is not used, since [terrain] gives a spacing; remove that to use it".into());
    }
    let georeference = georeference.map_or_else(|| layout.around_origin(size), Ok)?;
    let has_eight_bits = color.bytes_per_pixel() == color.channel_count();
    if has_eight_bits && color.has_color() {
        let image = decode_image(BufReader::new(source.inputs.open(source.path)?.0), size)?;
        if let Some((name, height)) = packed_heights(&image.into_rgba8()) {
            if layout.heights_m.is_some() {
                source
                    .warnings
                    .push(format!("its colours are heights in the {name} encoding, so `heights` is not used"));
            }
            let decoder: Decoder<f32> = Box::new(move |file, put| {
                let heights = decode_image(file, size)?.into_rgba8().pixels().map(height).collect();
                Ok(put(UVec2::ZERO, Plane::new(size, heights))?)
            });
            return Ok(Opened { size, georeference, decoder });
        }
    }
    if has_eight_bits {
        source.warnings.push(EIGHT_BITS.into());
    }
    let scale = layout.scale(Some(65535.0))?;
    let height = move |level: u16, alpha: u16| if alpha == 0 { f32::NAN } else { scale(level.into()) };
    let streams = is_png && !color.has_color() && !is_interlaced(source)?;
    let decoder: Decoder<f32> = Box::new(move |file, put| {
        if streams {
            return stream_grey_png(file, size, put, height);
        }
        let image = decode_image(file, size)?.into_luma_alpha16();
        Ok(put(UVec2::ZERO, Plane::new(size, image.pixels().map(|pixel| height(pixel[0], pixel[1])).collect()))?)
    });
    Ok(Opened { size, georeference, decoder })
}

fn is_interlaced(source: &Source) -> Result<bool, Failure> {
    Ok(png::Decoder::new(BufReader::new(source.inputs.open(source.path)?.0)).read_header_info()?.interlaced)
}

/// `height` takes a grey level and an alpha of 16 bits.
fn stream_grey_png(
    file: BufReader<File>,
    size: UVec2,
    put: Put<f32>,
    height: impl Fn(u16, u16) -> f32,
) -> Result<(), Failure> {
    let mut decoder = png::Decoder::new(file);
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info()?;
    check_unchanged(reader.info().size().into(), size)?;
    let (color, depth) = reader.output_color_type();
    let sample_bytes = if depth == png::BitDepth::Sixteen { 2 } else { 1 };
    let widened = |sample: &[u8]| u16::from_be_bytes([sample[0], sample[sample_bytes - 1]]);
    put_rows(size, put, |values| {
        let row = reader.next_row()?.ok_or("it has fewer rows than its size says")?;
        let pixels = row.data().chunks_exact(color.samples() * sample_bytes);
        let alpha = |pixel: &[u8]| if color.samples() == 2 { widened(&pixel[sample_bytes..]) } else { u16::MAX };
        values.extend(pixels.map(|pixel| height(widened(pixel), alpha(pixel))));
        Ok(())
    })
}

/// The name of the encoding and a pixel's height, if the colours are those of an elevation tile. Each encoding keeps red
/// within a narrow range, and runs through all of blue or green.
fn packed_heights(image: &image::RgbaImage) -> Option<(&'static str, impl Fn(&image::Rgba<u8>) -> f32 + Copy + use<>)> {
    let encodings = [("Terrain-RGB", 1..=2, 0.1, -10_000.0), ("Terrarium", 85..=162, 1.0 / 256.0, -32_768.0)];
    let shown = || image.pixels().filter(|pixel| pixel[3] > 0);
    // A grey picture with a slight tint has red close to green everywhere.
    if shown().all(|pixel| pixel[0].abs_diff(pixel[1]) < 32 && pixel[0].abs_diff(pixel[2]) < 32) {
        return None;
    }
    let (name, _, step_m, zero_m) =
        encodings.into_iter().find(|(_, reds, ..)| shown().all(|it| reds.contains(&it[0])))?;
    let height = move |&image::Rgba([red, green, blue, alpha]): &image::Rgba<u8>| match alpha {
        0 => f32::NAN,
        _ => (zero_m + f64::from(u32::from_be_bytes([0, red, green, blue])) * step_m) as f32,
    };
    Some((name, height))
}

/// 16-bit whole numbers, or 32-bit floats if the given size leaves four bytes for each.
pub(super) fn open_raw(file: BufReader<File>, layout: &PlainLayout) -> Result<Opened<f32>, Failure> {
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
    let georeference = layout.around_origin(size)?;
    let decoder: Decoder<f32> = if length == count * 2 {
        let decode = if layout.big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        let scale = layout.scale(Some(65535.0))?;
        Box::new(move |file, put| put_packed(file, size, put, |pair| scale(decode(pair).into())))
    } else {
        let decode = if layout.big_endian { f32::from_be_bytes } else { f32::from_le_bytes };
        let scale = layout.scale(None)?;
        Box::new(move |file, put| put_packed(file, size, put, |word| scale(decode(word))))
    };
    Ok(Opened { size, georeference, decoder })
}
