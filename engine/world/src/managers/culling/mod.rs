//! What placements and foliage share between a quad-tree and a draw list.
//!
//! Each model has buckets for each LOD, which `kinds` numbers. On the CPU a [`Sorter`] puts instances into [`Buckets`]. For a
//! renderer that culls, `ranges` describes the same buckets in the draw list.

mod buckets;
mod kinds;
mod piles;
mod ranges;
mod sorter;
#[cfg(test)]
mod twin;

pub(super) use buckets::{Buckets, Filled};
pub(super) use kinds::{BUCKETS_PER_LOD, Coarsest, CoarsestLeaf, FADING, Instances, Kind, MIRRORED, MODELS_PER_BLOCK};
pub(super) use ranges::{UNDRAWN, bounds_table, declare_kind, kind_batches, table_records, without};
pub(super) use sorter::Sorter;
