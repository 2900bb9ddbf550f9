//! A placement's source and row.

use bytemuck::{Pod, Zeroable};

/// Where a placement came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct Origin {
    /// An index into [`Description::sources`](crate::Description::sources).
    pub source: u32,
    /// Its row, feature or node there, from 1.
    pub row: u32,
}

impl Origin {
    /// Of a placement that an edit created, or took out of a forest.
    pub const NONE: Self = Self { source: u32::MAX, row: 0 };
}
