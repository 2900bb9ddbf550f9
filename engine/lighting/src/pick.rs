//! Finding what is under the pointer without a wait: a frame draws a few pixels of GUIDs, and a later one reads them.

use timberline_gpu::{Buffer, Encoder, Image, Result};

/// How far from the pixel that is asked for a thing may lie. A click between two leaves is meant for their tree.
const REACH_PX: u32 = 2;

/// One view's pick, from request to result. A new request replaces one that is under way.
#[derive(Default)]
pub(crate) enum Pick {
    #[default]
    Idle,
    Wanted([u32; 2]),
    InFlight {
        /// The encoder's slot.
        slot: usize,
        guids: Buffer,
        width_px: u32,
        /// The pixel that was asked for, among those of `guids`.
        at_px: [u32; 2],
        /// Where they start in the picture.
        corner_px: [u32; 2],
    },
    Done(u64),
}

impl Pick {
    /// The corner and the size of the part of the picture to draw, if a pick is wanted.
    pub fn wanted(&mut self, picture_px: [u32; 2]) -> Option<([u32; 2], [u32; 2])> {
        let Self::Wanted(at_px) = *self else { return None };
        if at_px[0] >= picture_px[0] || at_px[1] >= picture_px[1] {
            *self = Self::Done(0);
            return None;
        }
        let corner_px = at_px.map(|at| at.saturating_sub(REACH_PX));
        Some((corner_px, [0, 1].map(|axis| (at_px[axis] + REACH_PX + 1).min(picture_px[axis]) - corner_px[axis])))
    }

    /// Starts to fetch the part that [`wanted`](Self::wanted) named.
    pub fn download(&mut self, encoder: &mut Encoder<'_>, guids: &Image, corner_px: [u32; 2]) -> Result<()> {
        if let Self::Wanted(at_px) = *self {
            *self = Self::InFlight {
                slot: encoder.slot(),
                guids: encoder.download_image(guids)?,
                width_px: guids.size_px()[0],
                at_px: [0, 1].map(|axis| at_px[axis] - corner_px[axis]),
                corner_px,
            };
        }
        Ok(())
    }

    /// Reads the result, if it was drawn in a slot whose submission `is_done`.
    pub fn collect(&mut self, is_done: impl Fn(usize) -> bool) {
        let Self::InFlight { slot, guids, width_px, at_px: [x, y], .. } = &*self else { return };
        if is_done(*slot) {
            let distance = |index: u32| (index % width_px).abs_diff(*x).pow(2) + (index / width_px).abs_diff(*y).pow(2);
            let guids: Vec<u64> = guids.read(bytemuck::pod_collect_to_vec);
            let nearest = (0..).zip(guids).filter(|&(_, guid)| guid != 0).min_by_key(|&(index, _)| distance(index));
            *self = Self::Done(nearest.map_or(0, |(_, guid)| guid));
        }
    }

    /// Asks again, if the answer was to come from a renderer that is gone.
    pub fn restart(&mut self) {
        if let Self::InFlight { at_px, corner_px, .. } = *self {
            *self = Self::Wanted([0, 1].map(|axis| corner_px[axis] + at_px[axis]));
        }
    }

    pub fn take(&mut self) -> Option<u64> {
        let Self::Done(guid) = *self else { return None };
        *self = Self::Idle;
        Some(guid)
    }
}
