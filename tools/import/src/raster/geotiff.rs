//! GeoTIFF files as heights and as colours.

use std::path::PathBuf;
use std::sync::Mutex;

use glam::{DAffine2, DVec2, UVec2};
use tiff_reader::{ColorModel, ExtraSample};

use super::geokeys::GeoKeys;
use super::georeference::Georeference;
use super::plain::{self, PlainLayout};
use super::plane::Plane;
use super::sidecar;
use super::source::{Decoder, Failure, Opened, Source, check_unchanged, height_or_void};
use super::tiff_file::Tiff;
use crate::error::quoted;
use crate::units::length_unit_m;

const PIXEL_SCALE: u16 = 33550;
const TIE_POINTS: u16 = 33922;
const TRANSFORMATION: u16 = 34264;
const GDAL_METADATA: u16 = 42112;
const UNSIGNED: u16 = 1;
const FLOAT: u16 = 3;

/// What it takes to open a file again. Keeping it open would exhaust the handles with a long list of tiles.
#[derive(Clone)]
struct Location {
    path: PathBuf,
    mask: Option<PathBuf>,
    size: UVec2,
}

impl Location {
    fn reopen(&self) -> Result<Tiff, Failure> {
        let tiff = Tiff::open(&self.path, self.mask.as_deref())?;
        check_unchanged(tiff.size, self.size)?;
        Ok(tiff)
    }
}

fn open(source: &Source) -> Result<(Tiff, Location), Failure> {
    let mask = sidecar::mask_file(source)?;
    let tiff = Tiff::open(source.path, mask.as_deref())?;
    let size = tiff.size;
    Ok((tiff, Location { path: source.path.to_owned(), mask, size }))
}

fn georeference(tiff: &Tiff, source: &mut Source) -> Result<Option<Georeference>, Failure> {
    let keys = GeoKeys::new(tiff);
    let mut to_map =
        match (&tiff.doubles(PIXEL_SCALE)[..], &tiff.doubles(TIE_POINTS)[..], &tiff.doubles(TRANSFORMATION)[..]) {
            (&[dx, dy, ..], &[column, row, _, x, y, ..], _) => {
                DAffine2::from_cols_array(&[dx, 0.0, 0.0, -dy, x - column * dx, y + row * dy])
            }
            (_, _, &[xx, xy, _, x, yx, yy, _, y, ..]) => DAffine2::from_cols_array(&[xx, yx, xy, yy, x, y]),
            (_, ties, _) if ties.len() > 6 && !sidecar::has_world_file(source) => {
                return Err("it is placed by control points; warp it first, as gdalwarp does".into());
            }
            _ => return Ok(sidecar::georeference(source)?),
        };
    if !keys.is_point() {
        to_map *= DAffine2::from_translation(DVec2::splat(0.5));
    }
    let Some(crs) = source.crs.map_or_else(|| keys.crs(), |_| Ok(None))? else {
        return Ok(Some(Georeference { crs: sidecar::crs(source, &to_map)?, to_map }));
    };
    if let Some(ratio) =
        keys.unit_m().zip(crs.unit_m()).map(|(given, own)| given / own).filter(|it| (it - 1.0).abs() > 1e-7)
    {
        to_map = DAffine2::from_scale(DVec2::splat(ratio)) * to_map;
    }
    Ok(Some(Georeference { crs: Some(crs), to_map }))
}

/// What GDAL's metadata says of the first band: its `scale`, `offset` or `unittype`.
fn band_property(tiff: &Tiff, role: &str) -> Option<String> {
    let role = format!("role=\"{role}\"");
    let mut items = sidecar::elements(tiff.text(GDAL_METADATA), "Item").into_iter();
    let found = items.find(|(attributes, _)| attributes.contains(&role) && attributes.contains("sample=\"0\""));
    found.map(|(_, text)| text).filter(|text| !text.is_empty())
}

/// The band that is alpha. A fourth band is as often infrared, so only the file's own word counts.
fn alpha_band(tiff: &Tiff, bands: usize) -> Result<Option<usize>, Failure> {
    let extra = tiff.header().extra_samples()?;
    let found = extra.iter().position(|it| matches!(it, ExtraSample::AssociatedAlpha | ExtraSample::UnassociatedAlpha));
    Ok(found.and_then(|index| (bands + index).checked_sub(extra.len())))
}

pub(super) fn open_heights(source: &mut Source, layout: &PlainLayout) -> Result<Opened<f32>, Failure> {
    let (tiff, location) = open(source)?;
    if !matches!(tiff.header().color_model()?, ColorModel::Grayscale { .. }) || tiff.layout.bits_per_sample < 8 {
        return Err("it is a colour picture and not a heightmap; export the raw elevation, not a rendered image".into());
    }
    let bits = tiff.layout.bits_per_sample;
    let white = (tiff.layout.sample_format == UNSIGNED && bits <= 16).then(|| f64::from((1 << bits) - 1));
    if white == Some(255.0) {
        source.warnings.push(plain::EIGHT_BITS.into());
    }
    let Some(georeference) = georeference(&tiff, source)? else {
        let georeference = layout.around_origin(tiff.size)?;
        return Ok(Opened { size: tiff.size, georeference, decoder: height_decoder(location, layout.scale(white)?) });
    };

    let number = |role, default: f64| {
        let parsed = |text: String| text.parse().map_err(|_| format!("its {role}, {}, is not a number", quoted(&text)));
        band_property(&tiff, role).map_or(Ok(default), parsed)
    };
    let scale = number("scale", 1.0)?;
    let offset = number("offset", 0.0)?;
    let named = band_property(&tiff, "unittype");
    let band_unit_m = named.as_deref().and_then(length_unit_m);
    let system_unit_m = georeference.crs.as_ref().and_then(|crs| crs.height_unit_m());
    let given_unit_m = system_unit_m.filter(|_| source.crs.is_some());
    let unit_m = given_unit_m.or(band_unit_m).or(GeoKeys::new(&tiff).height_unit_m()).or(system_unit_m);
    if let Some(name) = named.filter(|_| unit_m.is_none()) {
        source.warnings.push(format!("its unit, {}, is not a known length, and is taken as metres", quoted(&name)));
    }
    let unit_m = unit_m.unwrap_or(1.0);
    let height = move |value: f32| height_or_void(value, ((f64::from(value) * scale + offset) * unit_m) as f32);
    Ok(Opened { size: tiff.size, georeference, decoder: height_decoder(location, height) })
}

fn height_decoder(location: Location, height: impl Fn(f32) -> f32 + Send + Sync + 'static) -> Decoder<f32> {
    Box::new(move |_, put| {
        let tiff = location.reopen()?;
        let no_data = tiff.no_data();
        let alpha = alpha_band(&tiff, tiff.layout.samples_per_pixel)?;
        tiff.for_each(false, |samples| {
            let is_void = |pixel: &[f32]| Some(pixel[0]) == no_data || alpha.is_some_and(|band| pixel[band] == 0.0);
            let heights =
                samples.values.chunks(samples.bands).map(|it| if is_void(it) { f32::NAN } else { height(it[0]) });
            Ok(put(samples.first, Plane::new(samples.size, heights.collect()))?)
        })
    })
}

/// A picture whose white is still to be chosen.
pub(super) struct Colors {
    location: Location,
    pub size: UVec2,
    pub georeference: Option<Georeference>,
    /// The greatest value of its samples' type; 1 for real numbers.
    pub full_scale: f32,
}

/// Whether a pixel has no data: GDAL marks that in all its colour bands.
fn is_missing(colors: &[f32], no_data: Option<f32>) -> bool {
    colors[0].is_nan() || colors.iter().all(|&value| Some(value) == no_data)
}

impl Colors {
    pub fn open(source: &mut Source) -> Result<Self, Failure> {
        let (tiff, location) = open(source)?;
        if matches!(tiff.header().color_model()?, ColorModel::CieLab { .. } | ColorModel::Separated { .. }) {
            return Err("its colours are neither RGB nor grey; export it as RGB".into());
        }
        let layout = tiff.color_layout()?;
        let bits = i32::from(layout.bits_per_sample) - i32::from(layout.sample_format != UNSIGNED);
        let full_scale = if layout.sample_format == FLOAT { 1.0 } else { 2.0_f32.powi(bits) - 1.0 };
        Ok(Self { georeference: georeference(&tiff, source)?, size: tiff.size, full_scale, location })
    }

    /// Runs over the colour bands and the alpha, from 0 to 1, of each block's pixels.
    fn for_each(
        &self,
        take: impl Fn(UVec2, UVec2, &mut dyn Iterator<Item = (&[f32], f32)>) -> Result<(), Failure> + Sync,
    ) -> Result<(), Failure> {
        let tiff = self.location.reopen()?;
        let bands = tiff.color_layout()?.samples_per_pixel;
        let alpha = alpha_band(&tiff, bands)?;
        let colors = if alpha.unwrap_or(bands) >= 3 { 3 } else { 1 };
        let no_data = tiff.no_data().filter(|_| bands == tiff.layout.samples_per_pixel);
        tiff.for_each(true, |samples| {
            let mut pixels = samples.values.chunks(bands).map(|pixel| {
                let opacity = alpha.map_or(1.0, |band| pixel[band] / self.full_scale);
                (&pixel[..colors], if is_missing(&pixel[..colors], no_data) { 0.0 } else { opacity })
            });
            take(samples.first, samples.size, &mut pixels)
        })
    }

    /// The value that stands for white. Cameras put 10 to 14 bits into samples of 16, so it is the least power of two, less
    /// one, that 99% of the samples stay within.
    pub fn measure_white(&self) -> Result<f32, Failure> {
        if (2.0..=255.0).contains(&self.full_scale) {
            return Ok(self.full_scale);
        }
        let counts = Mutex::new([0_u64; 33]);
        self.for_each(|_, _, pixels| {
            let mut own = [0; 33];
            for &value in pixels.filter(|(_, alpha)| *alpha > 0.0).flat_map(|(colors, _)| colors) {
                own[(u32::BITS - (value.ceil() as u32).leading_zeros()) as usize] += 1;
            }
            counts.lock().unwrap().iter_mut().zip(own).for_each(|(sum, count)| *sum += count);
            Ok(())
        })?;
        let counts = counts.into_inner().unwrap();
        let within = |bits: usize| counts[..=bits].iter().sum::<u64>();
        let bits = (0..=32).find(|&bits| within(bits) * 100 >= within(32) * 99).unwrap_or(32);
        Ok(if self.full_scale == 1.0 && bits <= 1 { 1.0 } else { 2.0_f32.powi(bits.max(8) as i32) - 1.0 })
    }

    pub fn into_decoder(self, white: f32) -> Decoder<[u8; 4]> {
        // Whole numbers lose their low bits, and real ones are rounded.
        let (scale, bias) = if white < 255.0 { (255.0 / white, 0.5) } else { (256.0 / (white + 1.0), 0.0) };
        Box::new(move |_, put| {
            self.for_each(|first, size, pixels| {
                let texels = pixels.map(|(colors, alpha)| {
                    let [red, green, blue] = [0, 1, 2].map(|band| (colors[band % colors.len()] * scale + bias) as u8);
                    [red, green, blue, (alpha * 255.0 + 0.5) as u8]
                });
                Ok(put(first, Plane::new(size, texels.collect()))?)
            })
        })
    }
}
