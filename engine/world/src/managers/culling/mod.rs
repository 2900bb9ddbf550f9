//! What placements and foliage share between a quad-tree and a draw list.
//!
//! Each model has [`BUCKETS_PER_LOD`] buckets for each LOD. On the CPU a [`Sorter`] puts instances into [`Buckets`]. For a
//! renderer that culls, `ranges` describes the same buckets in the draw list.

mod buckets;
mod ranges;
mod sorter;

pub(super) use buckets::{Buckets, COPY_BLOCK};
pub(super) use ranges::{UNDRAWN, bounds_table, declare_kind, kind_batches, table_records, without};
pub(super) use sorter::{BUCKETS_PER_LOD, FADING, Instances, Kind, MIRRORED, Sorter};
