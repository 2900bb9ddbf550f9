//! The buffers of a frame as plain arrays, and what is worked out from them.

use std::collections::BTreeMap;
use std::str::FromStr;

use rustc_hash::FxHashMap;
use timberline::glam::{DAffine3, DVec2, Vec3Swizzles};
use timberline::render::{BufferKind, Pixels};

use crate::camera::Projector;
use crate::error::{Error, Result};

/// What to have for each pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Buffer {
    /// One that the renderer draws.
    Drawn(BufferKind),
    /// How many pixels right and down each surface has moved since the frame before.
    Motion,
}

impl Buffer {
    /// Each with its name.
    pub const ALL: [(&str, Self); 8] = [
        ("color", Self::Drawn(BufferKind::Color)),
        ("albedo", Self::Drawn(BufferKind::Albedo)),
        ("normal", Self::Drawn(BufferKind::Normal)),
        ("depth", Self::Drawn(BufferKind::Depth)),
        ("id", Self::Drawn(BufferKind::Id)),
        ("class", Self::Drawn(BufferKind::Class)),
        ("luminance", Self::Drawn(BufferKind::Luminance)),
        ("motion", Self::Motion),
    ];
}

impl FromStr for Buffer {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let unknown =
            || Error::Usage(format!("there is no buffer {name:?}; there are {}", Self::ALL.map(|it| it.0).join(", ")));
        Self::ALL.iter().find(|(known, _)| *known == name).map(|(_, buffer)| *buffer).ok_or_else(unknown)
    }
}

/// A buffer's numbers, row by row from the top, as the command writes them to a `.npy`.
#[derive(Clone, Debug, PartialEq)]
pub enum Array {
    /// Three for each pixel of colour, albedo and normals.
    U8(Vec<u8>),
    /// Classes.
    U16(Vec<u16>),
    /// GUIDs.
    U64(Vec<u64>),
    /// One for each pixel of depth, two of motion, and three of luminance.
    F32(Vec<f32>),
}

impl Array {
    pub(crate) fn new(pixels: Pixels) -> Result<Self> {
        Ok(match pixels {
            Pixels::Rgba8(bytes) => Self::U8(bytes.as_chunks().0.iter().flat_map(|&[r, g, b, _]| [r, g, b]).collect()),
            Pixels::Class(classes) => Self::U16(classes),
            Pixels::Id(guids) => Self::U64(guids),
            Pixels::Depth(depths) => Self::F32(depths),
            Pixels::Luminance(colors) => Self::F32(colors.into_flattened()),
            _ => return Err(Error::Usage("that buffer has no array".into())),
        })
    }
}

/// `back` takes each object that has moved to where it was. The sky moves only as the camera turns.
pub(crate) fn motion(
    [before, now]: [&Projector; 2],
    depths: &[f32],
    guids: &[u64],
    back: &FxHashMap<u64, DAffine3>,
) -> Vec<f32> {
    let width = now.size_px[0] as usize;
    let moved = |(index, &depth_m): (usize, &f32)| {
        let pixel = DVec2::new((index % width) as f64, (index / width) as f64);
        let was = if depth_m.is_finite() {
            let point = now.unproject(pixel.extend(depth_m.into()));
            let step = guids.get(index).and_then(|guid| back.get(guid));
            before.project(step.map_or(point, |step| step.transform_point3(point)))
        } else {
            before.project_offset(now.offset_at(pixel.extend(1.0)))
        };
        (pixel - was.xy()).as_vec2().to_array()
    };
    depths.iter().enumerate().flat_map(moved).collect()
}

/// The pixels that show one thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SeenBox {
    /// The thing.
    pub guid: u64,
    /// The class that most of them have.
    pub class: u16,
    /// Their first column and row, and the column and row after their last.
    pub bounds_px: [u32; 4],
    /// How many they are.
    pub pixels: u32,
}

/// A box for each thing in an id buffer that is `width` wide, in order of GUID.
pub fn seen_boxes(guids: &[u64], classes: &[u16], width: usize) -> Vec<SeenBox> {
    let mut parts = BTreeMap::new();
    for (y, (guids, classes)) in (0..).zip(guids.chunks(width.max(1)).zip(classes.chunks(width.max(1)))) {
        let mut row = (0..).zip(guids.iter().copied().zip(classes.iter().copied())).peekable();
        while let Some((x, key @ (guid, class))) = row.next() {
            let pixels = 1 + std::iter::from_fn(|| row.next_if(|(_, next)| *next == key)).count() as u32;
            let run = SeenBox { guid, class, bounds_px: [x, y, x + pixels, y + 1], pixels };
            parts.entry(key).and_modify(|known| *known = joined(*known, run)).or_insert(run);
        }
    }
    let mut parts: Vec<SeenBox> = parts.into_values().filter(|part| part.guid != 0).collect();
    parts.sort_by_key(|part| (part.guid, std::cmp::Reverse(part.pixels)));
    parts.chunk_by(|a, b| a.guid == b.guid).filter_map(|own| own.iter().copied().reduce(joined)).collect()
}

/// With the class of the first.
fn joined(a: SeenBox, b: SeenBox) -> SeenBox {
    let bounds_px =
        [0, 1, 2, 3].map(|side| if side < 2 { u32::min } else { u32::max }(a.bounds_px[side], b.bounds_px[side]));
    SeenBox { bounds_px, pixels: a.pixels + b.pixels, ..a }
}
