//! Readers of heightmaps and of aerial pictures.

mod ascii;
mod geotiff;
mod hgt;
mod plain;
mod sidecar;

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::Path;

use glam::UVec2;

pub use plain::PlainLayout;

use crate::raster::checked_size;
use crate::{Crs, Error, Georeference, Plane, Raster};

/// No ground on Earth or Mars lies outside this. Values beyond it mark voids, whether or not a file says so.
const HEIGHTS_M: std::ops::RangeInclusive<f32> = -12_000.0..=30_000.0;
const COMMON_VOID: f32 = -9999.0;

/// A reader's failure, before the file's name is put to it.
type Failure = Box<dyn std::error::Error>;

/// An open file with its first bytes, which say more about it than its name.
fn open(path: &Path) -> Result<(BufReader<File>, Vec<u8>), Failure> {
    if !std::fs::metadata(path).map_err(|error| format!("cannot be read: {error}"))?.is_file() {
        return Err("is not a plain file".into());
    }
    let mut file = BufReader::new(File::open(path)?);
    let mut start = Vec::new();
    file.by_ref().take(256).read_to_end(&mut start)?;
    file.rewind()?;
    Ok((file, start))
}

fn is_tiff(start: &[u8]) -> bool {
    [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"].iter().any(|magic| start.starts_with(*magic))
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// Reads GeoTIFF, SRTM (also zipped), ESRI ASCII, PNG or raw heights. `crs` overrides what the file says.
pub fn read_heightmap(
    path: &Path,
    layout: &PlainLayout,
    crs: Option<Crs>,
    warnings: &mut Vec<String>,
) -> Result<Raster, Error> {
    let mut notes = Vec::new();
    let read = heights(path, layout, crs, &mut notes).map_err(|cause| Error::new(path, cause));
    warnings.extend(notes.iter().map(|note| format!("{}: {note}", path.display())));
    let (values, place) = read?;
    located(path, values, place)
}

fn heights(
    path: &Path,
    layout: &PlainLayout,
    crs: Option<Crs>,
    notes: &mut Vec<String>,
) -> Result<(Plane<f32>, Georeference), Failure> {
    let (file, start) = open(path)?;
    let (mut values, place) = match extension(path).as_str() {
        "raw" | "r16" | "r32" => return plain::read_raw(file, layout),
        "hgt" if !start.starts_with(b"PK\x03\x04") => hgt::read(path, file)?,
        _ if start.starts_with(b"PK\x03\x04") => hgt::read_zipped(file)?,
        _ if is_tiff(&start) => match geotiff::read_heights(path, file, crs, notes)? {
            (values, _, Some(place)) => (values, place),
            (values, white, None) => return layout.place(values, white),
        },
        _ if ascii::is_grid(&start) => ascii::read(path, file, crs, notes)?,
        _ if image::guess_format(&start).is_ok() => return plain::read_image(file, layout, notes),
        _ if layout.size.is_some() => return plain::read_raw(file, layout),
        _ => {
            return Err("is not a heightmap that can be read: use GeoTIFF, .hgt, ESRI ASCII, 16-bit PNG or .raw".into());
        }
    };
    for height in values.values_mut().iter_mut().filter(|height| !HEIGHTS_M.contains(height) || **height == COMMON_VOID)
    {
        *height = f32::NAN;
    }
    Ok((values, place))
}

fn located<T>(path: &Path, values: Plane<T>, place: Georeference) -> Result<Raster<T>, Error> {
    if !place.is_sound() {
        return Err(Error::new(path, "its georeference gives its samples no size"));
    }
    Ok(Raster { path: path.to_owned(), values, place })
}

/// Decodes a PNG, JPEG or WebP file whose size is within the limit.
fn decode_image(file: BufReader<File>) -> Result<(UVec2, image::DynamicImage), Failure> {
    use image::ImageDecoder;
    let file_bytes = file.get_ref().metadata()?.len();
    let mut reader = image::ImageReader::new(file).with_guessed_format()?;
    reader.no_limits();
    let decoder = reader.into_decoder()?;
    let size = checked_size(decoder.dimensions().0.into(), decoder.dimensions().1.into())?;
    check_plausible(size, file_bytes)?;
    Ok((size, image::DynamicImage::from_decoder(decoder)?))
}

/// Refuses a small file that declares a huge size. The best compressors put some thousands of samples in a byte.
fn check_plausible(size: UVec2, file_bytes: u64) -> Result<(), String> {
    if u64::from(size.x) * u64::from(size.y) > (file_bytes * 10_000).max(1 << 24) {
        return Err(format!("it claims {} by {} samples in only {file_bytes} bytes", size.x, size.y));
    }
    Ok(())
}

/// Reads an aerial picture or a mask, as sRGB and alpha. One that does not say where it lies spans the box `span`.
pub fn read_picture(
    path: &Path,
    span: [[f64; 3]; 2],
    crs: Option<Crs>,
    warnings: &mut Vec<String>,
) -> Result<Raster<[u8; 4]>, Error> {
    let mut notes = Vec::new();
    let mut read = || -> Result<_, Failure> {
        let (file, start) = open(path)?;
        if is_tiff(&start) {
            return geotiff::read_colors(path, file, crs, &mut notes);
        }
        let (size, image) = decode_image(file)?;
        let values = Plane::new(size, bytemuck::cast_slice(image.into_rgba8().as_raw()).to_vec());
        Ok((values, sidecar::georeference(path, crs, &mut notes)?))
    };
    let (values, place) = read().map_err(|cause| Error::new(path, cause))?;
    warnings.extend(notes.iter().map(|note| format!("{}: {note}", path.display())));
    let place = place.unwrap_or_else(|| {
        let [min, max] = span.map(|[x, y, _]| glam::DVec2::new(x, y));
        let step = (max - min) / values.size().as_dvec2();
        Georeference::north_up(Crs::Local, glam::DVec2::new(min.x + step.x * 0.5, max.y - step.y * 0.5), step)
    });
    located(path, values, place)
}
