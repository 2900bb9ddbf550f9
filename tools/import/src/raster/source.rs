//! What the raster readers share.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use glam::UVec2;

use super::georeference::checked_size;
use crate::crs::Crs;
use crate::inputs::Inputs;

/// A reader's failure, which does not name the file yet.
pub(super) type Failure = Box<dyn std::error::Error>;

/// Marks voids in many files that declare no such value.
pub(super) const COMMON_VOID: f32 = -9999.0;

/// The raster that is being read.
pub(super) struct Source<'a> {
    pub path: &'a Path,
    pub inputs: &'a Inputs,
    /// Overrides what the file says.
    pub crs: Option<&'a Crs>,
    /// They do not name the file yet.
    pub warnings: Vec<String>,
}

/// Decodes a PNG, JPEG or WebP file whose size is within the limit.
pub(super) fn decode_image(file: BufReader<File>) -> Result<(UVec2, image::DynamicImage), Failure> {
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
pub(super) fn check_plausible(size: UVec2, file_bytes: u64) -> Result<(), String> {
    if u64::from(size.x) * u64::from(size.y) > (file_bytes * 10_000).max(1 << 24) {
        return Err(format!("it claims {} by {} samples in only {file_bytes} bytes", size.x, size.y));
    }
    Ok(())
}
