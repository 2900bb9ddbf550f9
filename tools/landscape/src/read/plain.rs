//! Heightmaps that say nothing about themselves: images, and raw numbers.

use std::fs::File;
use std::io::{BufReader, Read};

use glam::DVec2;

use super::{Failure, decode_image};
use crate::raster::checked_size;
use crate::{Crs, Georeference, Plane};

/// What `world.toml` says about such a heightmap.
#[derive(Clone, Copy, Debug, Default)]
pub struct PlainLayout {
    /// From one sample to the next.
    pub spacing_m: Option<f64>,
    /// The heights that black and white stand for.
    pub heights_m: Option<[f64; 2]>,
    /// A raw file's columns and rows. A square one needs none.
    pub size: Option<[u32; 2]>,
    /// A raw file has the high byte first.
    pub big_endian: bool,
}

impl PlainLayout {
    /// Centres values on the origin. `white` is the greatest whole number that they can be, or `None` for floats, which
    /// are metres unless the layout gives heights for 0 and 1.
    pub(super) fn place(
        &self,
        mut values: Plane<f32>,
        white: Option<f64>,
    ) -> Result<(Plane<f32>, Georeference), Failure> {
        let spacing_m = self.spacing_m.ok_or(
            "it does not say how far apart its samples are; give [terrain] a spacing in metres, such as spacing = 30",
        )?;
        if white.is_some() && self.heights_m.is_none() {
            return Err("it does not say how high it is; give [terrain] the heights of black and white, such as heights = [0, 1500]".into());
        }
        let [low, high] = self.heights_m.unwrap_or([0.0, 1.0]);
        for value in values.values_mut() {
            let height = (low + (high - low) * f64::from(*value) / white.unwrap_or(1.0)) as f32;
            *value = if height.abs() < 1e7 && *value != super::COMMON_VOID { height } else { f32::NAN };
        }
        let half = (values.size() - 1).as_dvec2() * spacing_m * 0.5;
        Ok((values, Georeference::north_up(Crs::Local, DVec2::new(-half.x, half.y), DVec2::splat(spacing_m))))
    }
}

pub(super) const EIGHT_BITS: &str =
    "it has only 8 bits a sample, so the ground will show 256 terraces; export it with 16";

pub(super) fn read_image(
    file: BufReader<File>,
    layout: &PlainLayout,
    notes: &mut Vec<String>,
) -> Result<(Plane<f32>, Georeference), Failure> {
    let (size, image) = decode_image(file)?;
    if image.color().bytes_per_pixel() == image.color().channel_count() {
        notes.push(EIGHT_BITS.into());
    }
    let values = image.into_luma16().into_raw().into_iter().map(f32::from).collect();
    layout.place(Plane::new(size, values), Some(65535.0))
}

/// 16-bit whole numbers, or 32-bit floats if the given size leaves four bytes for each.
pub(super) fn read_raw(mut file: BufReader<File>, layout: &PlainLayout) -> Result<(Plane<f32>, Georeference), Failure> {
    let length = file.get_ref().metadata()?.len();
    let [columns, rows] = layout.size.map_or([(length / 2).isqrt(); 2], |size| size.map(u64::from));
    let count = columns * rows;
    if ![2, 4].map(|bytes| count.checked_mul(bytes)).contains(&Some(length)) {
        return Err(match layout.size {
            Some(_) => format!("it has {length} bytes, which is not {columns} by {rows} samples of 2 or 4 bytes"),
            None => {
                format!("its {length} bytes are not a square of 16-bit samples; give [terrain] size = [columns, rows]")
            }
        }
        .into());
    }
    let size = checked_size(columns, rows)?;
    let mut bytes = vec![0; length as usize];
    file.read_exact(&mut bytes)?;
    if length == count * 2 {
        let decode = if layout.big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        let values = bytes.as_chunks().0.iter().map(|&pair| f32::from(decode(pair))).collect();
        layout.place(Plane::new(size, values), Some(65535.0))
    } else {
        let decode = if layout.big_endian { f32::from_be_bytes } else { f32::from_le_bytes };
        layout.place(Plane::new(size, bytes.as_chunks().0.iter().map(|&word| decode(word)).collect()), None)
    }
}
