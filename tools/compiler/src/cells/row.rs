//! A placement on its way to a cell.

use bytemuck::{Pod, Zeroable};
use glam::{DQuat, Quat};
use timberline_format::Origin;

/// A placement, a footprint or a light, as it waits in the spill.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Row {
    pub position: [f64; 3],
    /// The GUID of the first row with its id, until repeated ids are told apart.
    pub guid: u64,
    pub rotation: [f32; 4],
    pub scale: [f32; 3],
    /// An index into the intake's models, or one of the constants.
    pub model: u32,
    /// Where the rest is kept: a footprint's outline, a light, or 1 more than the index of a matrix.
    pub extra: u32,
    pub row: u32,
    /// Which of a feature's points it is.
    pub part: u16,
    pub source: u16,
    pub layer: u16,
    pub tag: u16,
}

impl Row {
    pub const NO_TAG: u16 = u16::MAX;
    pub(super) const FOOTPRINT: u32 = u32::MAX;
    pub(super) const LIGHT: u32 = u32::MAX - 1;

    #[inline]
    pub fn new(guid: u64, source: u16, row: u32) -> Self {
        Self { guid, source, row, rotation: [0.0, 0.0, 0.0, 1.0], scale: [1.0; 3], tag: Self::NO_TAG, ..Self::zeroed() }
    }

    #[inline]
    pub(super) fn rotation(&self) -> DQuat {
        // One step of Newton's method takes the quaternion from single to double precision in length.
        let rotation = Quat::from_array(self.rotation).as_dquat();
        rotation * (1.5 - 0.5 * rotation.length_squared())
    }

    /// Sources are numbered below [`limits::NAMES`](crate::limits::NAMES).
    const NO_SOURCE: u16 = u16::MAX;

    pub(super) fn sourceless(guid: u64) -> Self {
        Self::new(guid, Self::NO_SOURCE, 0)
    }

    #[inline]
    pub(super) fn origin(&self) -> Origin {
        if self.source == Self::NO_SOURCE { Origin::NONE } else { Origin { source: self.source.into(), row: self.row } }
    }
}
