//! Source images. They stay encoded until their pixels are needed.

use std::fmt;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use image::codecs::hdr::HdrDecoder;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Rgb32FImage, RgbaImage};

use crate::error::{Error, Result, bail};
use crate::inputs::{Blob, Inputs};
use crate::limits;

/// An encoded image: PNG, JPEG, WebP, TGA, BMP, Radiance, OpenEXR or Basis Universal.
#[derive(Clone)]
pub struct ImageFile {
    bytes: Blob,
    hash: u128,
    file: PathBuf,
    location: Option<String>,
}

/// Only the content shows, since this goes into the keys of cached results.
impl fmt::Debug for ImageFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.hash)
    }
}

impl ImageFile {
    /// `file` and `location` are for errors.
    pub(crate) fn new(bytes: Blob, file: &Path, location: Option<String>) -> Self {
        Self { hash: bytes.hash(), bytes, file: file.to_owned(), location }
    }

    /// Reads a file, and decodes nothing yet.
    pub fn open(path: &Path, inputs: &Inputs) -> Result<Self> {
        Ok(Self::new(inputs.read(path, limits::ASSET_BYTES)?, path, None))
    }

    /// Of its encoded bytes.
    pub fn hash(&self) -> u128 {
        self.hash
    }

    /// Its pixels.
    pub fn decode(&self) -> Result<DynamicImage> {
        let decoded = match &self.bytes[..] {
            bytes if bytes.starts_with(b"\xabKTX 20") => self.transcode(),
            bytes if bytes.starts_with(b"#?") => self.decode_radiance(),
            bytes if bytes.starts_with(b"v/1\x01") => self.decode_exr(),
            _ => self.decompress(),
        };
        decoded.map_err(|error| self.location.iter().fold(error, Error::at).in_file(&self.file))
    }

    /// TGA has no signature, so it is known by its colour map's type and its own.
    fn format(&self) -> Option<ImageFormat> {
        let is_tga = matches!(self.bytes[..], [_, 0, 2 | 3 | 10 | 11, ..] | [_, 1, 1 | 9, ..]);
        is_tga
            .then_some(ImageFormat::Tga)
            .or_else(|| image::guess_format(&self.bytes).ok().filter(ImageFormat::reading_enabled))
    }

    /// Whether it is in a format for colours that can be decoded, and if so whether it has alpha.
    pub(super) fn has_alpha(&self) -> Option<bool> {
        let decoder = ImageReader::with_format(Cursor::new(&self.bytes[..]), self.format()?).into_decoder();
        Some(decoder.is_ok_and(|decoder| decoder.color_type().has_alpha()))
    }

    fn decompress(&self) -> Result<DynamicImage> {
        let failed = |cause| Error::new(format!("cannot decode the image: {cause}"));
        let Some(format) = self.format() else {
            bail!("this is not a PNG, JPEG, WebP, TGA, BMP, KTX2, Radiance or OpenEXR image")
        };
        let mut reader = ImageReader::with_format(Cursor::new(&self.bytes[..]), format);
        let mut allowed = image::Limits::default();
        allowed.max_alloc = Some(limits::ASSET_BYTES);
        reader.limits(allowed);
        let decoder = reader.into_decoder().map_err(failed)?;
        // PNG's best is 1,032 bytes for one, or eight times as many pixels; JPEG's is two bits for a block of 64. Only
        // WebP can say any size in a few bytes.
        self.check_size(decoder.dimensions(), if format == ImageFormat::WebP { 1 << 19 } else { 8400 })?;
        DynamicImage::from_decoder(decoder).map_err(failed)
    }

    /// The decoder takes only rows that run downwards, so a file whose rows run upwards is relabelled and then flipped.
    fn decode_radiance(&self) -> Result<DynamicImage> {
        let failed = |cause| Error::new(format!("cannot decode the image: {cause}"));
        let resolution = memchr::memmem::find(&self.bytes, b"\n\n").map_or(0, |end| end + 2);
        let (header, rest) = self.bytes.split_at(resolution);
        let upwards = rest.strip_prefix(b"+Y");
        let relabelled = header.chain(if upwards.is_some() { &b"-Y"[..] } else { &[] }).chain(upwards.unwrap_or(rest));
        let decoder = HdrDecoder::new_nonstrict(relabelled).map_err(failed)?;
        self.check_size(decoder.dimensions(), 8400)?;
        let image = DynamicImage::from_decoder(decoder).map_err(failed)?;
        Ok(if upwards.is_some() { image.flipv() } else { image })
    }

    fn decode_exr(&self) -> Result<DynamicImage> {
        use exr::prelude::{MetaData, ReadChannels, ReadLayers, Vec2};
        let failed = |cause| Error::new(format!("cannot decode the image: {cause}"));
        for header in MetaData::read_from_buffered(&self.bytes[..], false).map_err(failed)?.headers {
            let [width, height] =
                [header.layer_size.0, header.layer_size.1].map(|it| it.try_into().unwrap_or(u32::MAX));
            self.check_size((width, height), 8400)?;
        }
        let channels = exr::prelude::read().no_deep_data().largest_resolution_level().rgb_channels(
            |Vec2(width, height), _| Rgb32FImage::new(width as u32, height as u32),
            |image, Vec2(x, y), (red, green, blue): (f32, f32, f32)| {
                // Renderers leave negative values and NaNs, which would spread through the lighting.
                image[(x as u32, y as u32)].0 = [red, green, blue].map(|value| value.max(0.0));
            },
        );
        let read = channels.first_valid_layer().all_attributes().from_buffered(Cursor::new(&self.bytes[..]));
        Ok(read.map_err(failed)?.layer_data.channel_data.pixels.into())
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
