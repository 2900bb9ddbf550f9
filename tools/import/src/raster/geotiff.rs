//! GeoTIFF.

use std::fs::File;
use std::io::BufReader;

use glam::{DAffine2, DVec2, UVec2};
use tiff::ColorType;
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::Tag;

use super::georeference::{Georeference, checked_size};
use super::plane::Plane;
use super::source::{Failure, Source, check_plausible};
use super::{plain, sidecar};
use crate::crs::Crs;

const MODEL_TYPE: u16 = 1024;
const RASTER_TYPE: u16 = 1025;
const PROJECTED_SYSTEM: u16 = 3072;
const VERTICAL_UNITS: u16 = 4099;
const MODEL_PROJECTED: u16 = 1;
const MODEL_GEOGRAPHIC: u16 = 2;
const PIXEL_IS_POINT: u16 = 2;
const USER_DEFINED: u16 = 32767;
const FOOT: u16 = 9002;
const SURVEY_FOOT: u16 = 9003;

struct GeoTiff {
    decoder: Decoder<BufReader<File>>,
    size: UVec2,
    /// Four numbers a key: its id, where its value is (0 for here), a count, and the value.
    keys: Vec<u16>,
}

impl GeoTiff {
    fn open(file: BufReader<File>) -> Result<Self, Failure> {
        let file_bytes = file.get_ref().metadata()?.len();
        let mut decoder = Decoder::new(file)?;
        let (columns, rows) = decoder.dimensions()?;
        let size = checked_size(columns.into(), rows.into())?;
        check_plausible(size, file_bytes)?;
        let mut limits = Limits::default();
        limits.decoding_buffer_size = (size.element_product() as usize * 8).max(1 << 24);
        limits.intermediate_buffer_size = limits.decoding_buffer_size;
        let keys = decoder.find_tag_unsigned_vec(Tag::GeoKeyDirectoryTag)?.unwrap_or_default();
        Ok(Self { decoder: decoder.with_limits(limits), size, keys })
    }

    fn key(&self, id: u16) -> Option<u16> {
        self.keys.as_chunks::<4>().0.iter().skip(1).find(|key| key[0] == id && key[1] == 0).map(|key| key[3])
    }

    fn doubles(&mut self, tag: Tag) -> Result<Vec<f64>, Failure> {
        Ok(self.decoder.find_tag(tag)?.map(|value| value.into_f64_vec()).transpose()?.unwrap_or_default())
    }

    fn georeference(&mut self, source: &mut Source) -> Result<Option<Georeference>, Failure> {
        let scale = self.doubles(Tag::ModelPixelScaleTag)?;
        let tie = self.doubles(Tag::ModelTiepointTag)?;
        let mut to_map = match (&scale[..], &tie[..], &self.doubles(Tag::ModelTransformationTag)?[..]) {
            (&[dx, dy, ..], &[column, row, _, x, y, ..], _) => {
                DAffine2::from_cols_array(&[dx, 0.0, 0.0, -dy, x - column * dx, y + row * dy])
            }
            (_, _, &[xx, xy, _, x, yx, yy, _, y, ..]) => DAffine2::from_cols_array(&[xx, yx, xy, yy, x, y]),
            _ => return Ok(sidecar::georeference(source)?),
        };
        if self.key(RASTER_TYPE) != Some(PIXEL_IS_POINT) {
            to_map *= DAffine2::from_translation(DVec2::splat(0.5));
        }
        let crs = match (source.crs, self.key(MODEL_TYPE), self.key(PROJECTED_SYSTEM)) {
            (Some(crs), ..) => Some(crs.clone()),
            (_, Some(MODEL_GEOGRAPHIC), _) => Some(Crs::lon_lat()),
            (_, _, Some(code @ 1..USER_DEFINED)) => Some(Crs::from_epsg(code.into())?),
            (_, Some(MODEL_PROJECTED), _) => {
                return Err("its projection has no EPSG code; give [terrain] one, such as crs = \"EPSG:32611\", or reproject it".into());
            }
            _ => sidecar::crs(source, &to_map)?,
        };
        Ok(Some(Georeference { crs, to_map }))
    }

    /// All bands, and the step from one pixel and from one band to the next.
    fn samples(&mut self) -> Result<(DecodingResult, usize, usize), Failure> {
        let mut samples = DecodingResult::U8(Vec::new());
        let layout = self.decoder.read_image_to_buffer(&mut samples)?;
        let pixels = self.size.element_product() as usize;
        let bands = usize::from(self.decoder.colortype()?.num_samples());
        Ok(if layout.planes > 1 { (samples, 1, pixels) } else { (samples, bands, 1) })
    }
}

const SHORT: &str = "it holds fewer samples than its size says";

/// The first band, the greatest value of its type if that is an unsigned one, and where it lies.
type Band = (Plane<f32>, Option<f64>, Option<Georeference>);

pub(super) fn read_heights(source: &mut Source, file: BufReader<File>) -> Result<Band, Failure> {
    let mut tiff = GeoTiff::open(file)?;
    if !matches!(tiff.decoder.colortype()?, ColorType::Gray(8..) | ColorType::GrayA(8..) | ColorType::Multiband { .. })
    {
        return Err("it is a colour picture and not a heightmap; export the raw elevation, not a rendered image".into());
    }
    let georeference = tiff.georeference(source)?;
    let void = tiff.decoder.find_tag(Tag::GdalNodata)?.and_then(|value| value.into_string().ok());
    let void = void.and_then(|text| text.trim_matches([' ', '\0']).parse::<f32>().ok());
    let unit_m = if matches!(tiff.key(VERTICAL_UNITS), Some(FOOT | SURVEY_FOOT)) { 0.3048 } else { 1.0 };

    let (samples, step, _) = tiff.samples()?;
    let pixels = tiff.size.element_product() as usize;
    macro_rules! band {
        ($all:expr, $convert:expr) => {
            $all.into_iter().step_by(step).take(pixels).map($convert).collect::<Vec<f32>>()
        };
    }
    let (mut values, white) = match samples {
        DecodingResult::U8(all) => (band!(all, f32::from), Some(255.0)),
        DecodingResult::U16(all) => (band!(all, f32::from), Some(65535.0)),
        DecodingResult::U32(all) => (band!(all, |z| z as f32), None),
        DecodingResult::U64(all) => (band!(all, |z| z as f32), None),
        DecodingResult::I8(all) => (band!(all, f32::from), None),
        DecodingResult::I16(all) => (band!(all, f32::from), None),
        DecodingResult::I32(all) => (band!(all, |z| z as f32), None),
        DecodingResult::I64(all) => (band!(all, |z| z as f32), None),
        DecodingResult::F16(all) => (band!(all, f32::from), None),
        DecodingResult::F32(all) => (band!(all, |z| z), None),
        DecodingResult::F64(all) => (band!(all, |z| z as f32), None),
    };
    if values.len() < pixels {
        return Err(SHORT.into());
    }
    if white == Some(255.0) {
        source.warnings.push(plain::EIGHT_BITS.into());
    }
    values.iter_mut().for_each(|z| *z = if Some(*z) == void { f32::NAN } else { *z * unit_m });
    Ok((Plane::new(tiff.size, values), white, georeference))
}

pub(super) fn read_colors(
    source: &mut Source,
    file: BufReader<File>,
) -> Result<(Plane<[u8; 4]>, Option<Georeference>), Failure> {
    let mut tiff = GeoTiff::open(file)?;
    let georeference = tiff.georeference(source)?;
    let color = tiff.decoder.colortype()?;
    let bands = match color {
        ColorType::Gray(8 | 16) | ColorType::GrayA(8 | 16) => [0; 3],
        ColorType::RGB(_) | ColorType::RGBA(_) | ColorType::YCbCr(8) => [0, 1, 2],
        ColorType::Multiband { num_samples: 3.., .. } => [0, 1, 2],
        _ => return Err(format!("its colours are {color:?}; export it as RGB").into()),
    };
    // A fourth band is as often infrared as alpha; it is alpha only if the ExtraSamples tag says so.
    let extra: Vec<u16> = tiff.decoder.find_tag_unsigned_vec(Tag::ExtraSamples)?.unwrap_or_default();
    let alpha = (matches!(color, ColorType::RGBA(_)) && matches!(extra[..], [1 | 2])).then_some(3);
    let (samples, pixel_step, band_step) = tiff.samples()?;
    let bytes = match samples {
        DecodingResult::U8(all) => all,
        DecodingResult::U16(all) => all.into_iter().map(|value| (value >> 8) as u8).collect(),
        _ => return Err("its colours are not whole numbers; export it as 8-bit RGB".into()),
    };
    let pixel = |index: usize| {
        let band = |band: usize| bytes.get(index * pixel_step + band * band_step).copied();
        let [a, b, c] = [band(bands[0])?, band(bands[1])?, band(bands[2])?];
        let [red, green, blue] = if matches!(color, ColorType::YCbCr(_)) { from_ycbcr(a, b, c) } else { [a, b, c] };
        Some([red, green, blue, alpha.map_or(Some(255), band)?])
    };
    let values = (0..tiff.size.element_product() as usize).map(pixel).collect::<Option<_>>().ok_or(SHORT)?;
    Ok((Plane::new(tiff.size, values), georeference))
}

fn from_ycbcr(luma: u8, blue: u8, red: u8) -> [u8; 3] {
    let luma = f32::from(luma) + 0.5;
    let blue = f32::from(blue) - 128.0;
    let red = f32::from(red) - 128.0;
    [luma + 1.402 * red, luma - 0.344_136 * blue - 0.714_136 * red, luma + 1.772 * blue].map(|x| x as u8)
}
