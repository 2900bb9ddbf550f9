//! What each bucket of the placements draws, kept ready to be copied into a list, and in which order.

use std::ops::Range;

use timberline_format::{FileRef, Model};
use timberline_scene::{Batch, BatchFilter, Bucket};

use crate::managers::culling::{BUCKETS_PER_LOD, MODELS_PER_BLOCK};
use crate::managers::models::StreamedSet;

/// A LOD has a bucket for each mix of mirrored and fading.
pub(super) const VARIANTS: u32 = BUCKETS_PER_LOD / MODELS_PER_BLOCK;

/// Which of those a bucket is.
#[inline]
pub(super) fn variant_of(bucket: u32) -> u32 {
    bucket / MODELS_PER_BLOCK % VARIANTS
}

/// What batches are sorted by: material, then what else needs another pipeline, then model and LOD. It holds nothing
/// that depends on the order of loading, so equal frames draw in equal order.
pub(super) fn order(material: u64, variant: u32, set: &FileRef, model: u32, lod: usize, part: u32) -> u128 {
    let set = u128::from_le_bytes(set.checksum) as u64;
    let fields =
        [(material, 48), (variant.into(), 2), (set, 35), (model.into(), 24), (lod as u64, 3), (part.into(), 16)];
    fields.iter().fold(0, |key, &(field, bits)| key << bits | u128::from(field & ((1 << bits) - 1)))
}

const MATERIAL_SHIFT: u32 = 80;

/// What the buckets of one LOD draw.
pub(super) struct Target {
    /// The set's slot.
    pub set: u32,
    pub model: u32,
    /// How many LODs the model has.
    lods: u8,
    /// Whether it is the first LOD of a model with a cluster hierarchy.
    pub is_dense: bool,
    /// With no words. `None` until any part has arrived.
    pub bucket: Option<Bucket>,
    /// One of [`Draws::parts`] for each of its parts.
    pub parts: Range<u32>,
    /// Whether any part that has arrived is opaque, and whether any is blended.
    pub has_parts: [bool; 2],
}

/// One part of one LOD.
pub(super) struct Part {
    pub is_blended: bool,
    /// Its place in the [`order`] of all parts and variants is `rank + variant * rank_step`.
    pub rank: u32,
    pub rank_step: u32,
    /// Its index in [`Draws::batches`].
    pub batch: u32,
}

pub(super) struct Draws {
    /// By [`target_index`].
    targets: Vec<Option<Target>>,
    live_targets: usize,
    pub parts: Vec<Part>,
    /// The parts' batches, with no words, in the order in which a list reads them. `None` until one has arrived.
    pub batches: Vec<Option<Batch>>,
    /// Each part's [`order`] and index. It is sorted up to `ranked`.
    orders: Vec<(u128, u32)>,
    ranked: usize,
    /// For each number of LODs, the first bucket of the next model with so many, if a block has room for it.
    open_blocks: [Option<u32>; Model::MAX_LODS + 1],
    allotted_targets: usize,
}

#[inline]
fn target_index(bucket: u32) -> usize {
    (bucket / BUCKETS_PER_LOD * MODELS_PER_BLOCK + bucket % MODELS_PER_BLOCK) as usize
}

impl Draws {
    /// The first block is that of what cannot be drawn.
    pub fn new() -> Self {
        Self {
            targets: (0..MODELS_PER_BLOCK).map(|_| None).collect(),
            live_targets: 0,
            parts: Vec::new(),
            batches: Vec::new(),
            orders: Vec::new(),
            ranked: 0,
            open_blocks: [None; _],
            allotted_targets: 0,
        }
    }

    pub fn buckets(&self) -> usize {
        self.targets.len() * VARIANTS as usize
    }

    #[inline]
    pub fn target(&self, bucket: u32) -> Option<&Target> {
        self.targets[target_index(bucket)].as_ref()
    }

    /// Gives buckets to a model of the parsed set in `slot`, and says which is the first.
    pub fn add(&mut self, slot: u32, set: &StreamedSet, model: u32) -> u32 {
        let lods = set.lod_count(model);
        let first = self.open_blocks[lods].unwrap_or_else(|| {
            let first = self.buckets() as u32;
            // An odd length spreads the blocks' busiest lines over all of a cache's sets.
            self.targets.resize_with(self.targets.len() + (lods | 1) * MODELS_PER_BLOCK as usize, || None);
            first
        });
        self.open_blocks[lods] = Some(first + 1).filter(|next| !next.is_multiple_of(MODELS_PER_BLOCK));
        for lod in 0..lods {
            let start = self.parts.len() as u32;
            for (part, material) in (0..).zip(set.material_orders(model, lod)) {
                self.orders.push((order(material, 0, set.file(), model, lod, part), start + part));
                self.parts.push(Part { is_blended: false, rank: 0, rank_step: 0, batch: self.batches.len() as u32 });
                self.batches.push(None);
            }
            let parts = start..self.parts.len() as u32;
            let is_dense = lod == 0 && set.set().is_some_and(|set| set.hierarchy.is_some());
            let target =
                Target { set: slot, model, lods: lods as u8, is_dense, bucket: None, parts, has_parts: [false; 2] };
            self.targets[target_index(first + lod as u32 * BUCKETS_PER_LOD)] = Some(target);
        }
        self.live_targets += lods;
        self.allotted_targets += lods;
        self.refresh(first, set);
        first
    }

    /// Follows a change in what has arrived of the model whose first bucket is `first`.
    pub fn refresh(&mut self, first: u32, set: &StreamedSet) {
        let Some(model) = self.target(first).map(|target| target.model) else { return };
        for lod in 0..set.lod_count(model) {
            let Some(target) = &mut self.targets[target_index(first + lod as u32 * BUCKETS_PER_LOD)] else { continue };
            let own = target.parts.start as usize..target.parts.end as usize;
            self.parts[own.clone()].iter().for_each(|part| self.batches[part.batch as usize] = None);
            target.bucket = None;
            for (is_blended, filter) in [(false, BatchFilter::Opaque), (true, BatchFilter::Blended)] {
                let bucket = set.bucket(model, lod, filter, 0..0);
                target.has_parts[usize::from(is_blended)] = bucket.is_some();
                target.bucket = target.bucket.take().or(bucket);
                // The batches are those of some of the parts, in order.
                let mut parts = own.clone().zip(set.material_orders(model, lod));
                for (material, batch) in set.batches(model, lod, filter, 0..0) {
                    if let Some((part, _)) = parts.find(|(_, order)| *order == material) {
                        self.batches[self.parts[part].batch as usize] = Some(batch);
                        self.parts[part].is_blended = is_blended;
                    }
                }
            }
        }
    }

    /// Takes away the buckets of the model whose first is `first`. They are not used again.
    pub fn remove(&mut self, first: u32) {
        let lods = self.target(first).map_or(0, |target| target.lods);
        (0..u32::from(lods)).for_each(|lod| self.targets[target_index(first + lod * BUCKETS_PER_LOD)] = None);
        self.live_targets -= usize::from(lods);
    }

    /// True once most of it belongs to models that have gone.
    pub fn is_wasteful(&self) -> bool {
        self.live_targets * 2 + 256 < self.allotted_targets
    }

    /// Ranks the parts, if any were added.
    pub fn rank(&mut self) {
        if std::mem::replace(&mut self.ranked, self.orders.len()) == self.orders.len() {
            return;
        }
        // A stable sort merges the new ones into the rest in linear time.
        self.orders.sort();
        let batch_of = |(index, &(_, part)): (u32, &(u128, u32))| {
            self.batches[std::mem::replace(&mut self.parts[part as usize].batch, index) as usize].take()
        };
        self.batches = (0..).zip(&self.orders).map(batch_of).collect();
        let mut first = 0;
        for material in self.orders.chunk_by(|a, b| a.0 >> MATERIAL_SHIFT == b.0 >> MATERIAL_SHIFT) {
            for (rank, &(_, part)) in (first..).zip(material) {
                self.parts[part as usize].rank = rank;
                self.parts[part as usize].rank_step = material.len() as u32;
            }
            first += material.len() as u32 * VARIANTS;
        }
    }
}
