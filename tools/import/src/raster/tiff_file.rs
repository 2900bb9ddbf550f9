//! A TIFF file's samples as numbers, block by block, with GDAL's masks and sparse tiles.

use std::path::{Path, PathBuf};

use glam::UVec2;
use rayon::prelude::*;
use tiff_reader::{ColorModel, Ifd, OpenOptions, RasterLayout, TagValue, TiffFile};

use super::georeference::checked_size;
use super::half_float;
use super::source::{BLOCK_SAMPLES, Failure, check_decodable, check_plausible};

const NEW_SUBFILE_TYPE: u16 = 254;
const IS_OVERVIEW: u64 = 1;
const IS_MASK: u64 = 4;
const GDAL_NO_DATA: u16 = 42113;
const NO_COMPRESSION: u16 = 1;
/// The most bands that a file may have.
const MAX_BANDS: usize = 64;

/// The full-size image of a file. Overviews are not read: the bake makes its own.
pub(super) struct Tiff {
    file: TiffFile,
    image: usize,
    /// The file, if its samples are 16-bit floats.
    half_floats: Option<PathBuf>,
    /// The file that has the mask, if it is another one, and the mask's index there.
    mask: Option<(Option<TiffFile>, usize)>,
    pub size: UVec2,
    pub layout: RasterLayout,
    /// Of a strip or a tile.
    block: UVec2,
    /// For each block of the first band, whether the file leaves it out.
    absent: Vec<bool>,
}

/// Some rows and columns of all bands.
pub(super) struct Samples {
    pub first: UVec2,
    pub size: UVec2,
    pub bands: usize,
    /// Pixel after pixel. All bands are not a number where the mask or a sparse tile leaves a pixel out.
    pub values: Vec<f32>,
}

fn open_file(path: &Path) -> Result<TiffFile, Failure> {
    let options = OpenOptions { decode_output_bytes: 1 << 31, block_cache_bytes: 16 << 20, ..OpenOptions::default() };
    TiffFile::open_with_options(path, options).map_err(|cause| format!("it is damaged or cut off: {cause}").into())
}

fn subfile_type(image: &Ifd) -> u64 {
    image.tag(NEW_SUBFILE_TYPE).and_then(|tag| tag.value.as_u64()).unwrap_or(0)
}

impl Tiff {
    pub fn open(path: &Path, mask_file: Option<&Path>) -> Result<Self, Failure> {
        let file = open_file(path)?;
        let image = file.ifds().iter().position(|it| subfile_type(it) & (IS_OVERVIEW | IS_MASK) == 0).unwrap_or(0);
        let header = file.ifd(image)?;
        let size = checked_size(header.width().into(), header.height().into())?;
        check_plausible(size, file.source().len())?;
        let is_half =
            header.bits_per_sample()? == [16] && header.sample_format()? == [3] && header.samples_per_pixel() == 1;
        let layout = match is_half {
            true => RasterLayout {
                width: size.x as usize,
                height: size.y as usize,
                samples_per_pixel: 1,
                bits_per_sample: 16,
                bytes_per_sample: 2,
                sample_format: 3,
                planar_configuration: 1,
                predictor: header.predictor(),
            },
            false => header.raster_layout()?,
        };
        let unsupported = [
            (2, "CCITT"),
            (3, "CCITT"),
            (4, "CCITT"),
            (34712, "JPEG 2000"),
            (34925, "LZMA"),
            (50002, "JPEG XL"),
            (52546, "JPEG XL"),
        ];
        if let Some((_, name)) = unsupported.into_iter().find(|&(code, _)| code == header.compression()) {
            return Err(format!("its compression, {name}, is not supported; save it with DEFLATE, LZW or ZSTD").into());
        } else if layout.samples_per_pixel > MAX_BANDS {
            return Err(format!("it has more than the limit of {MAX_BANDS} bands").into());
        }
        let tile = header.tile_width().zip(header.tile_height()).map(UVec2::from);
        let block = tile.unwrap_or(size.with_y(header.rows_per_strip().min(size.y))).max(UVec2::ONE);
        check_decodable(block)?;
        let lengths = header.tile_byte_counts().or_else(|| header.strip_byte_counts()).unwrap_or_default();
        let offsets = header.tile_offsets().or_else(|| header.strip_offsets()).unwrap_or_default();
        let overrun = |(offset, length): (&u64, &u64)| offset.saturating_add(*length) > file.source().len();
        if header.compression() != NO_COMPRESSION && offsets.iter().zip(&lengths).any(overrun) {
            return Err("it is cut off: some of its samples lie past its end".into());
        }
        let absent = offsets.iter().zip(&lengths).map(|(&offset, &length)| offset == 0 || length == 0).collect();

        let fits = |it: &Ifd| it.width() == size.x && it.height() == size.y && it.samples_per_pixel() == 1;
        let inner = file.ifds().iter().position(|it| subfile_type(it) == IS_MASK && fits(it));
        let outer = mask_file.map(open_file).transpose()?.filter(|other| other.ifds().first().is_some_and(fits));
        let mask = inner.map(|index| (None, index)).or(outer.map(|other| (Some(other), 0)));
        Ok(Self { file, image, half_floats: is_half.then(|| path.to_owned()), mask, size, layout, block, absent })
    }

    pub fn header(&self) -> &Ifd {
        &self.file.ifds()[self.image]
    }

    pub fn tag(&self, code: u16) -> Option<&TagValue> {
        self.header().tag(code).map(|tag| &tag.value)
    }

    pub fn doubles(&self, code: u16) -> Vec<f64> {
        self.tag(code).and_then(TagValue::as_f64_vec).unwrap_or_default()
    }

    pub fn text(&self, code: u16) -> &str {
        self.tag(code).and_then(TagValue::as_str).unwrap_or_default()
    }

    /// The value that marks a sample as missing.
    pub fn no_data(&self) -> Option<f32> {
        self.text(GDAL_NO_DATA).trim_matches([' ', '\0']).replace(',', ".").parse().ok()
    }

    /// The layout of the samples that [`for_each`](Self::for_each) gives if it is asked for colours.
    pub fn color_layout(&self) -> Result<RasterLayout, Failure> {
        Ok(if self.needs_conversion()? { self.header().decoded_raster_layout()? } else { self.layout })
    }

    fn needs_conversion(&self) -> Result<bool, Failure> {
        let model = self.header().color_model()?;
        Ok(!matches!(model, ColorModel::Rgb { .. } | ColorModel::Grayscale { white_is_zero: false, .. }))
    }

    /// Decodes all samples, on all threads. With `as_colors`, palettes and other colour models become RGB.
    pub fn for_each(
        &self,
        as_colors: bool,
        take: impl Fn(Samples) -> Result<(), Failure> + Sync,
    ) -> Result<(), Failure> {
        // Whole blocks, so that each is decoded once.
        let columns = (4096 / self.block.x).max(1) * self.block.x;
        let rows = (BLOCK_SAMPLES / columns.min(self.size.x) / self.block.y).max(1) * self.block.y;
        let firsts = (0..self.size.y).step_by(rows as usize);
        let firsts = firsts.flat_map(|y| (0..self.size.x).step_by(columns as usize).map(move |x| UVec2::new(x, y)));
        let converts = as_colors && self.needs_conversion()?;
        let read = |first: UVec2| take(self.read(first, UVec2::new(columns, rows).min(self.size - first), converts)?);
        let failure = firsts.collect::<Vec<_>>().into_par_iter().find_map_first(|first| read(first).err());
        failure.map_or(Ok(()), Err)
    }

    fn read(&self, first: UVec2, size: UVec2, converts: bool) -> Result<Samples, Failure> {
        let [column, row, columns, rows] = [first.x, first.y, size.x, size.y].map(|it| it as usize);
        let damaged = |cause| format!("it is damaged or cut off: {cause}");
        let stored = |file: &TiffFile, image: &Ifd| -> Result<Vec<f32>, Failure> {
            let bytes = file.read_window_bytes_from_ifd(image, row, column, rows, columns).map_err(damaged)?;
            numbers(&bytes, &image.raster_layout()?)
        };
        let mut values = if let Some(path) = &self.half_floats {
            half_float::read(path, self.block, first, size)?
        } else if converts {
            let bytes = self.file.read_decoded_window_bytes_from_ifd(self.header(), row, column, rows, columns);
            numbers(&bytes.map_err(damaged)?, &self.color_layout()?)?
        } else {
            stored(&self.file, self.header())?
        };
        let bands = (values.len() / (rows * columns)).max(1);
        if values.len() != rows * columns * bands {
            return Err("it holds fewer samples than its size says".into());
        }
        // A palette's no-data value is an index, and not a colour.
        if let Some(no_data) = self.no_data().filter(|_| converts && self.layout.samples_per_pixel == 1) {
            let indices = stored(&self.file, self.header())?;
            values
                .chunks_mut(bands)
                .zip(indices)
                .filter(|(_, index)| *index == no_data)
                .for_each(|(it, _)| it.fill(f32::NAN));
        }
        if let Some((other, index)) = &self.mask {
            let file = other.as_ref().unwrap_or(&self.file);
            let mask = stored(file, file.ifd(*index)?)?;
            values.chunks_mut(bands).zip(mask).filter(|(_, shown)| *shown == 0.0).for_each(|(it, _)| it.fill(f32::NAN));
        }
        if self.absent.contains(&true) {
            let across = self.size.x.div_ceil(self.block.x) as usize;
            for (index, pixel) in (0..).zip(values.chunks_mut(bands)) {
                let block = (first + UVec2::new(index % size.x, index / size.x)) / self.block;
                if self.absent.get(block.y as usize * across + block.x as usize) == Some(&true) {
                    pixel.fill(f32::NAN);
                }
            }
        }
        Ok(Samples { first, size, bands, values })
    }
}

/// Samples in this machine's byte order, as numbers.
fn numbers(bytes: &[u8], layout: &RasterLayout) -> Result<Vec<f32>, Failure> {
    fn each<const N: usize>(bytes: &[u8], number: impl Fn([u8; N]) -> f32) -> Vec<f32> {
        bytes.as_chunks().0.iter().copied().map(number).collect()
    }
    Ok(match (layout.sample_format, layout.bytes_per_sample) {
        (1, 1) => each(bytes, |it| u8::from_ne_bytes(it).into()),
        (1, 2) => each(bytes, |it| u16::from_ne_bytes(it).into()),
        (1, 4) => each(bytes, |it| u32::from_ne_bytes(it) as f32),
        (1, 8) => each(bytes, |it| u64::from_ne_bytes(it) as f32),
        (2, 1) => each(bytes, |it| i8::from_ne_bytes(it).into()),
        (2, 2) => each(bytes, |it| i16::from_ne_bytes(it).into()),
        (2, 4) => each(bytes, |it| i32::from_ne_bytes(it) as f32),
        (2, 8) => each(bytes, |it| i64::from_ne_bytes(it) as f32),
        (3, 4) => each(bytes, f32::from_ne_bytes),
        (3, 8) => each(bytes, |it| f64::from_ne_bytes(it) as f32),
        _ => return Err("its samples are neither whole nor real numbers".into()),
    })
}
