//! Writes pictures in the format that a file's extension names.

use std::io::{BufReader, Cursor};
use std::path::Path;

use image::ExtendedColorType;
use image::codecs::jpeg::JpegEncoder;
use npyz::WriterBuilder;
use tiff::encoder::{TiffEncoder, colortype};
use timberline::render::{BufferKind, Picture, Pixels};
use timberline_format::disk;

use crate::output::{Failure, Result};

const JPEG_QUALITY: u8 = 92;
/// The text chunk that marks a PNG as written by this program.
const SIGNATURE: [&str; 2] = ["Software", "Timberline"];

type Encoded = std::result::Result<Vec<u8>, Box<dyn std::error::Error>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Png,
    Jpeg,
    Tiff,
    Exr,
    Npy,
}

impl Format {
    /// The format that `path` names. It is wrong usage if that cannot hold the buffer.
    pub fn of(path: &Path, kind: BufferKind) -> Result<Self> {
        let fitting: &[_] = match kind {
            BufferKind::Id | BufferKind::Class => &[Self::Npy],
            BufferKind::Depth | BufferKind::Luminance => &[Self::Npy, Self::Exr, Self::Tiff],
            _ => &[Self::Png, Self::Jpeg, Self::Tiff, Self::Exr, Self::Npy],
        };
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let named = fitting.iter().find(|format| format.extensions().iter().any(|&known| extension == known));
        named.copied().ok_or_else(|| {
            let names: Vec<_> = fitting.iter().map(|format| format!(".{}", format.extensions()[0])).collect();
            let buffer = format!("{kind:?}").to_lowercase();
            Failure::Usage(format!(
                "{}: the name of a {buffer} buffer must end in {}",
                path.display(),
                names.join(" or ")
            ))
        })
    }

    fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Png => &["png"],
            Self::Jpeg => &["jpg", "jpeg"],
            Self::Tiff => &["tif", "tiff"],
            Self::Exr => &["exr"],
            Self::Npy => &["npy"],
        }
    }
}

/// Replaces the file in one step, so a failed write leaves the old one. A PNG keeps the `credit` as its copyright.
pub fn write(picture: &Picture, kind: BufferKind, path: &Path, credit: Option<&str>) -> Result {
    let written =
        encode(picture, kind, Format::of(path, kind)?, credit).and_then(|bytes| Ok(disk::replace(path, &bytes)?));
    written.map_err(|error| Failure::in_file(path, format_args!("cannot be written: {error}")))
}

/// True if this program wrote the PNG at `path`.
pub fn is_our_png(path: &Path) -> bool {
    let read = || png::Decoder::new(BufReader::new(std::fs::File::open(path).ok()?)).read_info().ok();
    let is_signature = |chunk: &png::text_metadata::TEXtChunk| [&chunk.keyword, &chunk.text] == SIGNATURE;
    path.is_file() && read().is_some_and(|png| png.info().uncompressed_latin1_text.iter().any(is_signature))
}

fn encode(picture: &Picture, kind: BufferKind, format: Format, credit: Option<&str>) -> Encoded {
    let size_px = picture.size_px;
    match (&picture.pixels, format) {
        (Pixels::Rgba8(pixels), _) => {
            let rgb: Vec<_> = pixels.as_chunks().0.iter().map(|&[red, green, blue, _]| [red, green, blue]).collect();
            match format {
                Format::Png => png(size_px, rgb.as_flattened(), credit),
                Format::Jpeg => jpeg(size_px, rgb.as_flattened()),
                Format::Tiff => tiff::<colortype::RGB8>(size_px, rgb.as_flattened()),
                Format::Npy => npy(size_px, &[3], rgb.as_flattened()),
                Format::Exr => {
                    let decode = if kind == BufferKind::Normal { normal_component } else { linear_color };
                    exr(size_px, &["R", "G", "B"], &Vec::from_iter(rgb.into_iter().flatten().map(decode)))
                }
            }
        }
        (Pixels::Depth(depths), Format::Npy) => npy(size_px, &[], depths),
        (Pixels::Depth(depths), Format::Exr) => exr(size_px, &["Z"], depths),
        (Pixels::Depth(depths), Format::Tiff) => tiff::<colortype::Gray32Float>(size_px, depths),
        (Pixels::Luminance(rgb), Format::Npy) => npy(size_px, &[3], rgb.as_flattened()),
        (Pixels::Luminance(rgb), Format::Exr) => exr(size_px, &["R", "G", "B"], rgb.as_flattened()),
        (Pixels::Luminance(rgb), Format::Tiff) => tiff::<colortype::RGB32Float>(size_px, rgb.as_flattened()),
        (Pixels::Id(guids), Format::Npy) => npy(size_px, &[], guids),
        (Pixels::Class(classes), Format::Npy) => npy(size_px, &[], classes),
        _ => Err("its format cannot hold this buffer".into()),
    }
}

fn normal_component(byte: u8) -> f32 {
    f32::from(byte) / 127.5 - 1.0
}

fn linear_color(srgb: u8) -> f32 {
    let encoded = f32::from(srgb) / 255.0;
    if encoded <= 0.04045 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) }
}

fn png([width, height]: [u32; 2], rgb: &[u8], credit: Option<&str>) -> Encoded {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    encoder.add_text_chunk(SIGNATURE[0].into(), SIGNATURE[1].into())?;
    credit.map(|credit| encoder.add_itxt_chunk("Copyright".into(), credit.into())).transpose()?;
    let mut writer = encoder.write_header()?;
    writer.write_image_data(rgb)?;
    writer.finish()?;
    Ok(bytes)
}

fn jpeg([width, height]: [u32; 2], rgb: &[u8]) -> Encoded {
    let mut bytes = Vec::new();
    JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY).encode(rgb, width, height, ExtendedColorType::Rgb8)?;
    Ok(bytes)
}

fn tiff<C: colortype::ColorType>([width, height]: [u32; 2], samples: &[C::Inner]) -> Encoded
where
    [C::Inner]: tiff::encoder::TiffValue,
{
    let mut bytes = Cursor::new(Vec::new());
    TiffEncoder::new(&mut bytes)?.write_image::<C>(width, height, samples)?;
    Ok(bytes.into_inner())
}

/// `samples` has the channels of each pixel together.
fn exr([width, height]: [u32; 2], names: &[&str], samples: &[f32]) -> Encoded {
    use exr::prelude::{AnyChannel, AnyChannels, Encoding, FlatSamples, Image, WritableImage};

    let channel = |(index, &name): (usize, &&str)| {
        AnyChannel::new(name, FlatSamples::F32(samples.iter().skip(index).step_by(names.len()).copied().collect()))
    };
    let channels = AnyChannels::sort(names.iter().enumerate().map(channel).collect());
    let image = Image::from_encoded_channels((width as usize, height as usize), Encoding::SMALL_LOSSLESS, channels);
    let mut bytes = Cursor::new(Vec::new());
    // In parallel, the order of its blocks would vary.
    image.write().non_parallel().to_unbuffered(&mut bytes)?;
    Ok(bytes.into_inner())
}

/// `channels` is the last axis, or empty for a two-dimensional array.
fn npy<T: npyz::AutoSerialize + Copy>([width, height]: [u32; 2], channels: &[u64], numbers: &[T]) -> Encoded {
    let mut bytes = Vec::new();
    let shape = [&[height.into(), width.into()], channels].concat();
    let mut writer = npyz::WriteOptions::new().default_dtype().shape(&shape).writer(&mut bytes).begin_nd()?;
    writer.extend(numbers.iter().copied())?;
    writer.finish()?;
    Ok(bytes)
}
