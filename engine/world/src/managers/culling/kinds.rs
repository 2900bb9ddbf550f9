//! Which bucket an instance belongs in.
//!
//! Most of what is in view is so small on screen that it has its model's coarsest LOD, whatever its exact distance. So
//! sixteen models share a block of buckets, laid out so that the counts of their coarsest LODs fill one cache line.

use timberline_scene::lod::LodTable;
use timberline_spatial::{LEAF_ITEMS, QuadTree};

pub(super) const LEAF: usize = LEAF_ITEMS as usize;

/// The models that may share a block. Their first buckets are neighbours.
pub(crate) const MODELS_PER_BLOCK: u32 = 16;
/// What a bucket's number has for a mirrored instance.
pub(crate) const MIRRORED: u32 = MODELS_PER_BLOCK;
/// And for a fading one.
pub(crate) const FADING: u32 = 2 * MODELS_PER_BLOCK;
/// And for each LOD. A block starts at a multiple of this.
pub(crate) const BUCKETS_PER_LOD: u32 = LodTable::STRIDE as u32 * MODELS_PER_BLOCK;

/// Where one model, mirrored or not, finds its buckets. The default is the bucket of what cannot be drawn.
#[derive(Clone, Copy, Default)]
pub(crate) struct Kind {
    pub bucket: u32,
    /// An index into the LOD tables; 0, which is [`LodTable::FINEST`], for a model with one LOD.
    pub lod_table: u32,
}

/// What culling needs of a block's instances, in the order of its tree.
#[derive(Clone, Copy)]
pub(crate) struct Instances<'a> {
    pub tree: QuadTree<'a>,
    pub kinds: &'a [u16],
    /// The size class of each one's diagonal.
    pub sizes: &'a [u8],
}

/// A kind's coarsest LOD.
#[derive(Clone, Copy, Default)]
pub(crate) struct Coarsest {
    /// Of its solid instances.
    pub bucket: u32,
    /// The least screen-size bin that may have another LOD, or `None`.
    pub end_bin: Option<u8>,
}

impl Coarsest {
    #[inline]
    pub fn of(kind: Kind, table: &LodTable) -> Self {
        Self { bucket: Self::bucket_of(kind, table), end_bin: table.first_finer_bin() }
    }

    #[inline]
    pub fn bucket_of(kind: Kind, table: &LodTable) -> u32 {
        kind.bucket + u32::from(table.lod(0)) * BUCKETS_PER_LOD
    }
}

/// The coarsest LODs of a leaf's instances.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct CoarsestLeaf {
    pub(super) buckets: [u32; LEAF],
    /// How early each one leaves that LOD as it comes closer: its size class, less its `end_bin`, plus [`LodTable::BINS`].
    /// 0 stands for never, and 255 for anything from there on.
    pub(super) keys: [u8; LEAF],
}

impl CoarsestLeaf {
    /// For the instances of one leaf. `coarsest` is by their kinds.
    #[inline(always)]
    pub(super) fn new(kinds: &[u16], sizes: &[u8], coarsest: &[Coarsest]) -> Self {
        let mut leaf = Self { buckets: [0; LEAF], keys: [0; LEAF] };
        for ((bucket, key), (&kind, &size)) in leaf.buckets.iter_mut().zip(&mut leaf.keys).zip(kinds.iter().zip(sizes))
        {
            let coarsest = coarsest[usize::from(kind)];
            *bucket = coarsest.bucket;
            *key = coarsest.end_bin.map_or(0, |end_bin| size.saturating_add(LodTable::BINS as u8 - end_bin));
        }
        leaf
    }

    /// For each leaf of a block.
    pub fn all<'a>(instances: Instances<'a>, coarsest: &'a [Coarsest]) -> impl Iterator<Item = Self> + 'a {
        let leaves = instances.kinds.chunks(LEAF).zip(instances.sizes.chunks(LEAF));
        leaves.map(|(kinds, sizes)| Self::new(kinds, sizes, coarsest))
    }

    pub fn greatest_key(&self) -> u8 {
        self.keys.iter().copied().max().unwrap_or(0)
    }
}

/// A leaf's part of an array that starts with it. A short last leaf is copied to `spare`.
#[inline(always)]
pub(super) fn padded<'a, T: Copy>(rest: &'a [T], spare: &'a mut [T; LEAF]) -> &'a [T; LEAF] {
    rest.first_chunk().unwrap_or_else(|| {
        spare[..rest.len()].copy_from_slice(rest);
        spare
    })
}
