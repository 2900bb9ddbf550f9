//! Writes pictures as PNG and as NumPy arrays.

use std::path::Path;

use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};
use timberline::render::{Picture, Pixels};

use crate::output::{Failure, Result};

/// Version 1.0 of the format: a header that is a Python literal, padded so that the numbers start on 64 bytes.
fn npy(kind: &str, [width, height]: [u32; 2], numbers: impl Iterator<Item = u8>) -> Vec<u8> {
    const START: &[u8] = b"\x93NUMPY\x01\x00";
    let header = format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': ({height}, {width}), }}");
    let length = (START.len() + 2 + header.len() + 1).next_multiple_of(64) - START.len() - 2;
    let mut bytes = [START, &(length as u16).to_le_bytes(), format!("{header:0$}\n", length - 1).as_bytes()].concat();
    bytes.extend(numbers);
    bytes
}

pub fn write(picture: &Picture, path: &Path) -> Result {
    let bytes = match &picture.pixels {
        Pixels::Rgba8(pixels) => {
            let (mut png, [width, height]) = (Vec::new(), picture.size_px);
            let opaque: Vec<u8> =
                pixels.as_chunks().0.iter().flat_map(|&[red, green, blue, _]| [red, green, blue]).collect();
            PngEncoder::new(&mut png).write_image(&opaque, width, height, ExtendedColorType::Rgb8)?;
            png
        }
        Pixels::Depth(depths) => npy("<f4", picture.size_px, depths.iter().flat_map(|depth| depth.to_le_bytes())),
        Pixels::Id(guids) => npy("<u8", picture.size_px, guids.iter().flat_map(|guid| guid.to_le_bytes())),
        _ => return Err(Failure::in_file(path, "this kind of picture has no file format")),
    };
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let written = folder.map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(path, bytes));
    written.map_err(|error| Failure::in_file(path, format_args!("cannot be written: {error}")))
}
