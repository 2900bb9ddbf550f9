//! What the raster readers share.

use std::fmt;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use glam::{DVec2, UVec2};

use super::georeference::{Georeference, checked_size};
use super::plane::Plane;
use crate::crs::Crs;
use crate::error::{Error, Result};
use crate::inputs::Inputs;
use crate::limits::DECODED_SAMPLES;

/// A reader's failure, which does not name the file yet.
pub(super) type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Takes a block of values, and the column and row of its first. It may be called from several threads.
pub(super) type Put<'a, T> = &'a (dyn Fn(UVec2, Plane<T>) -> Result<()> + Sync);

/// Streams the values of a file, which it is given at its start.
pub(super) type Decoder<T> = Box<dyn Fn(BufReader<File>, Put<T>) -> Result<(), Failure> + Send + Sync>;

/// About how many samples a decoder hands out at once.
pub(super) const BLOCK_SAMPLES: u32 = if cfg!(test) { 16 } else { 1 << 21 };

/// What a reader has found in a file's header.
pub(super) struct Opened<T> {
    pub size: UVec2,
    pub georeference: Georeference,
    pub decoder: Decoder<T>,
}

/// A file whose header has been read. In a heightmap the values are metres, and not a number at voids.
pub struct Raster<T = f32> {
    /// The file.
    pub path: PathBuf,
    /// Its columns and rows.
    pub size: UVec2,
    /// Where they lie.
    pub georeference: Georeference,
    pub(super) decoder: Decoder<T>,
    pub(super) inputs: Inputs,
}

impl<T> fmt::Debug for Raster<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} at {:?}", self.path.display(), self.size, self.georeference)
    }
}

impl<T> Raster<T> {
    /// The map coordinates of its middle.
    pub fn middle(&self) -> DVec2 {
        self.georeference.to_map.transform_point2((self.size - 1).as_dvec2() * 0.5)
    }

    /// Reads the file, and hands each block to `put` with the column and row of its first value, in any order and from
    /// any thread.
    pub fn decode(&self, put: impl Fn(UVec2, Plane<T>) -> Result<()> + Sync) -> Result<()> {
        let (file, _) = self.inputs.open(&self.path)?;
        (self.decoder)(BufReader::new(file), &put).map_err(|cause| in_file(cause, &self.path))
    }
}

pub(super) fn in_file(cause: Failure, path: &Path) -> Error {
    cause.downcast::<Error>().map_or_else(Error::new, |error| *error).in_file(path)
}

/// Hands out a raster in bands of rows. `read_row` appends the next row's values.
pub(super) fn put_rows<T: Copy + Send + Sync>(
    size: UVec2,
    put: Put<T>,
    mut read_row: impl FnMut(&mut Vec<T>) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let band_rows = (BLOCK_SAMPLES / size.x).max(1);
    for first in (0..size.y).step_by(band_rows as usize) {
        let rows = band_rows.min(size.y - first);
        let mut values = Vec::new();
        (0..rows).try_for_each(|_| read_row(&mut values))?;
        put(UVec2::new(0, first), Plane::new(size.with_y(rows), values))?;
    }
    Ok(())
}

/// Hands out samples of `N` bytes each, which lie in rows with nothing between them.
pub(super) fn put_packed<const N: usize>(
    mut reader: impl Read,
    size: UVec2,
    put: Put<f32>,
    decode: impl Fn([u8; N]) -> f32,
) -> Result<(), Failure> {
    let mut row = vec![[0; N]; size.x as usize];
    put_rows(size, put, |values| {
        reader.read_exact(row.as_flattened_mut())?;
        values.extend(row.iter().copied().map(&decode));
        Ok(())
    })
}

/// Marks voids in many files that declare no such value.
pub(super) const COMMON_VOID: f32 = -9999.0;

/// No ground on Earth or Mars lies outside these heights. Values beyond them mark voids, whether or not a file says so.
#[inline]
pub(super) fn height_or_void(value: f32, height_m: f32) -> f32 {
    if (-12_000.0..=30_000.0).contains(&height_m) && value != COMMON_VOID { height_m } else { f32::NAN }
}

/// The raster that is being read.
pub(super) struct Source<'a> {
    pub path: &'a Path,
    pub inputs: &'a Inputs,
    /// Overrides what the file says. The inner `None` stands for the world's own metres.
    pub crs: Option<Option<&'a Crs>>,
    /// They do not name the file yet.
    pub warnings: Vec<String>,
}

/// Reads the header of a PNG, JPEG or WebP file.
pub(super) fn open_image(file: BufReader<File>) -> Result<(UVec2, impl image::ImageDecoder), Failure> {
    use image::ImageDecoder;
    let file_bytes = file.get_ref().metadata()?.len();
    let mut reader = image::ImageReader::new(file).with_guessed_format()?;
    reader.no_limits();
    let decoder = reader.into_decoder()?;
    let size = checked_size(decoder.dimensions().0.into(), decoder.dimensions().1.into())?;
    check_plausible(size, file_bytes)?;
    Ok((size, decoder))
}

/// Decodes such a file whole.
pub(super) fn decode_image(file: BufReader<File>, expected: UVec2) -> Result<image::DynamicImage, Failure> {
    let (size, decoder) = open_image(file)?;
    check_unchanged(size, expected)?;
    check_decodable(size)?;
    Ok(image::DynamicImage::from_decoder(decoder)?)
}

pub(super) fn check_unchanged(size: UVec2, expected: UVec2) -> Result<(), &'static str> {
    if size == expected { Ok(()) } else { Err("it changed while it was being read") }
}

/// Refuses a picture, strip or tile that is too large to be decoded at once.
pub(super) fn check_decodable(size: UVec2) -> Result<(), String> {
    if u64::from(size.x) * u64::from(size.y) > DECODED_SAMPLES {
        let UVec2 { x, y } = size;
        return Err(format!(
            "{x} by {y} of its samples are stored as one, over the limit of {DECODED_SAMPLES}; save it as a tiled GeoTIFF"
        ));
    }
    Ok(())
}

/// Refuses a small file that declares a huge size. The best compressors put some thousands of samples in a byte.
pub(super) fn check_plausible(size: UVec2, file_bytes: u64) -> Result<(), String> {
    if u64::from(size.x) * u64::from(size.y) > (file_bytes * 10_000).max(1 << 24) {
        return Err(format!("it claims {} by {} samples in only {file_bytes} bytes", size.x, size.y));
    }
    Ok(())
}
