//! Source images. They are decoded only if the cache lacks what is baked from them.

use std::fmt;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, RgbaImage};

use super::specular::Converted;
use crate::error::bail;
use crate::inputs::Inputs;
use crate::{Error, Result, limits};

/// An encoded image: PNG, JPEG, WebP, Radiance or Basis Universal.
pub(crate) struct ImageFile {
    bytes: Arc<[u8]>,
    hash: u128,
    file: PathBuf,
    place: Option<String>,
}

/// Only the content shows, since this goes into recipes.
impl fmt::Debug for ImageFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.hash)
    }
}

impl ImageFile {
    /// `file` and `place` are for errors.
    pub fn new(bytes: Arc<[u8]>, file: &Path, place: Option<String>) -> Self {
        Self { hash: xxhash_rust::xxh3::xxh3_128(&bytes), bytes, file: file.to_owned(), place }
    }

    pub fn open(path: &Path, inputs: &Inputs) -> Result<Self> {
        Ok(Self::new(inputs.read(path, limits::ASSET_BYTES)?.into(), path, None))
    }

    /// A lock for whoever bakes this content, so that models that share it do not both do the work.
    pub(super) fn turn(&self) -> &'static Mutex<()> {
        static TURNS: [Mutex<()>; 256] = [const { Mutex::new(()) }; 256];
        &TURNS[usize::from(self.hash as u8)]
    }

    pub fn decode(&self) -> Result<DynamicImage> {
        let decoded = if self.bytes.starts_with(b"\xabKTX 20") { self.transcode() } else { self.decompress() };
        decoded.map_err(|error| self.place.iter().fold(error, Error::at).in_file(&self.file))
    }

    fn decompress(&self) -> Result<DynamicImage> {
        let failed = |cause| Error::new(format!("cannot decode the image: {cause}"));
        let format = image::guess_format(&self.bytes).ok().filter(ImageFormat::reading_enabled);
        let Some(format) = format else { bail!("this is not a PNG, JPEG, WebP, KTX2 or Radiance image") };
        let mut reader = ImageReader::with_format(Cursor::new(&self.bytes), format);
        let mut allowed = image::Limits::default();
        allowed.max_alloc = Some(limits::ASSET_BYTES);
        reader.limits(allowed);
        let decoder = reader.into_decoder().map_err(failed)?;
        // PNG's best is 1,032 bytes for one, or eight times as many pixels; JPEG's is two bits for a block of 64. Only
        // WebP can say any size in a few bytes.
        self.check_size(decoder.dimensions(), if format == ImageFormat::WebP { 1 << 19 } else { 8400 })?;
        DynamicImage::from_decoder(decoder).map_err(failed)
    }

    fn transcode(&self) -> Result<DynamicImage> {
        let failed = |cause| Error::new(format!("cannot decode the KTX2 image as Basis Universal: {cause:?}"));
        let transcoder = basisu::Transcoder::new(&self.bytes).map_err(failed)?;
        let (width, height) = transcoder.base_dimensions();
        self.check_size((width, height), 1 << 16)?;
        let texels =
            transcoder.transcode(0, basisu::TargetFormat::Rgba32, basisu::DecodeFlags::NONE).map_err(failed)?;
        RgbaImage::from_raw(width, height, texels).map(Into::into).ok_or_else(|| failed(basisu::Error::Truncated))
    }

    fn check_size(&self, (width, height): (u32, u32), pixels_per_byte: u64) -> Result<()> {
        if width.min(height) == 0 || width.max(height) > limits::TEXTURE_EDGE_PX {
            bail!("the image is {width} by {height} pixels, and an edge may have 1 to {}", limits::TEXTURE_EDGE_PX);
        } else if u64::from(width) * u64::from(height) > self.bytes.len() as u64 * pixels_per_byte {
            bail!("the image is cut off: {} bytes cannot hold {width} by {height} pixels", self.bytes.len());
        }
        Ok(())
    }
}

/// What a material's map shows.
#[derive(Clone, Debug)]
pub(crate) enum Picture {
    File(Arc<ImageFile>),
    Converted(Converted),
}

impl Picture {
    pub fn decode(&self) -> Result<RgbaImage> {
        match self {
            Self::File(file) => Ok(file.decode()?.into_rgba8()),
            Self::Converted(converted) => converted.decode(),
        }
    }

    pub(super) fn file(&self) -> &ImageFile {
        match self {
            Self::File(file) => file,
            Self::Converted(converted) => converted.specular.file(),
        }
    }
}
