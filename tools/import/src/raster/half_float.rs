//! TIFF files with 16-bit floats, which `tiff-reader` decodes only with a version of `half` that is too old for the rest.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use glam::UVec2;
use tiff::decoder::{Decoder, DecodingResult, Limits};

use super::source::Failure;

/// The samples of a single band, in a window that starts and ends with its strips or tiles of the size `block`.
pub(super) fn read(path: &Path, block: UVec2, first: UVec2, size: UVec2) -> Result<Vec<f32>, Failure> {
    let mut limits = Limits::default();
    limits.decoding_buffer_size = limits.decoding_buffer_size.max(block.element_product() as usize * 2);
    let mut decoder = Decoder::new(BufReader::new(File::open(path)?))?.with_limits(limits);
    let across = decoder.dimensions()?.0.div_ceil(block.x);
    let mut values = vec![f32::NAN; size.element_product() as usize];
    for y in (0..size.y).step_by(block.y as usize) {
        for x in (0..size.x).step_by(block.x as usize) {
            let at = (first + UVec2::new(x, y)) / block;
            let DecodingResult::F16(samples) = decoder.read_chunk(at.y * across + at.x)? else {
                return Err("its samples differ in type".into());
            };
            let rows = values.chunks_mut(size.x as usize).skip(y as usize);
            for (row, own) in rows.zip(samples.chunks(block.x.min(size.x - x) as usize)) {
                row[x as usize..].iter_mut().zip(own).for_each(|(value, sample)| *value = sample.to_f32());
            }
        }
    }
    Ok(values)
}
