//! From buckets to a draw list.

use glam::DVec3;
use timberline_format::FileRef;
use timberline_scene::{Batch, BatchFilter, DrawList, InstanceRef};
use timberline_spatial::Culler;

use super::cells::Cells;
use super::cull::Share;
use super::tables::{FADING, Tables};

/// What batches are sorted by: material, then what else needs another pipeline, then model and LOD. It holds nothing
/// that depends on the order of loading, so equal frames draw in equal order.
pub(super) fn order(material: u64, bucket: u32, set: &FileRef, model: u32, lod: usize, part: u32) -> u128 {
    let set = u128::from_le_bytes(set.checksum) as u64;
    let fields =
        [(material, 48), (bucket.into(), 2), (set, 35), (model.into(), 24), (lod as u64, 3), (part.into(), 16)];
    fields.iter().fold(0, |key, &(field, bits)| key << bits | u128::from(field & ((1 << bits) - 1)))
}

/// Scratch space.
#[derive(Default)]
pub(super) struct Emitter {
    culler: Culler,
    /// For each share, the address of its first block.
    offsets: Vec<u32>,
    /// The first address and the place of each block.
    blocks: Vec<(u32, u32)>,
    batches: Vec<Batch>,
    order: Vec<(u128, u32)>,
}

impl Emitter {
    pub fn emit(
        &mut self,
        (cells, tables): (&Cells, &Tables),
        shares: &[Share],
        filter: BatchFilter,
        eye: DVec3,
        list: &mut DrawList,
    ) {
        self.use_blocks(cells, shares, list);
        let shares = &shares[..self.offsets.len()];
        self.batches.clear();
        self.order.clear();
        for (index, share) in shares.iter().enumerate() {
            for &bucket in share.buckets.filled() {
                if shares[..index].iter().all(|earlier| earlier.buckets.len(bucket) == 0) {
                    self.bucket((cells, tables), shares, bucket, filter, list);
                }
            }
        }
        self.order.sort_unstable();
        for &(_, index) in &self.order {
            let batch = &self.batches[index as usize];
            if filter != BatchFilter::Blended {
                list.push(batch.clone());
                continue;
            }
            // Blending needs an order among single objects, also across models.
            for word in batch.words.clone() {
                let address = InstanceRef(list.words()[word as usize]).address();
                let (start, place) = self.blocks[self.blocks.partition_point(|&(start, _)| start <= address) - 1];
                let cell = &cells.get(place).loaded.cell;
                let center = cell.tree().item_bounds(address - start).center().as_dvec3() + cell.origin();
                let mut single = batch.clone();
                (single.words, single.distance_m) = (word..word + 1, center.distance(eye) as f32);
                list.push(single);
            }
        }
    }

    /// Stops at the first share that the list has no addresses left for. Shares go from near to far.
    fn use_blocks(&mut self, cells: &Cells, shares: &[Share], list: &mut DrawList) {
        self.offsets.clear();
        self.blocks.clear();
        for share in shares {
            let first = self.blocks.len();
            for &place in &share.blocks {
                let loaded = &cells.get(place).loaded;
                let records = loaded.cell.instances().records().len() as u32;
                let Some(base) = list.use_block(loaded.id, loaded.cell.origin(), records) else { return };
                self.blocks.push((base.instance(0).0, place));
            }
            self.offsets.push(self.blocks.get(first).map_or(0, |&(start, _)| start));
        }
    }

    fn bucket(
        &mut self,
        (cells, tables): (&Cells, &Tables),
        shares: &[Share],
        bucket: u32,
        filter: BatchFilter,
        list: &mut DrawList,
    ) {
        let Some((set, model, lod)) = tables.target(bucket) else { return };
        let Some(mut shared) = set.bucket(model, lod, filter, 0..0) else { return };
        let (range, words) = list.reserve_words(shares.iter().map(|share| share.buckets.len(bucket)).sum());
        self.culler.vectorized(
            #[inline(always)]
            || {
                let mut done = 0;
                for (share, &offset) in shares.iter().zip(&self.offsets) {
                    done += share.buckets.copy_singles(bucket, offset, &mut words[done..]);
                }
                // In this order the words are the same however the cells were shared out.
                for (share, &offset) in shares.iter().zip(&self.offsets).rev() {
                    done += share.buckets.copy_groups(bucket, offset, cells, &mut words[done..]);
                }
            },
        );
        let (mirrored, fading) = (bucket & 1 != 0, bucket & FADING != 0);
        // A fading object is in two buckets, and counts in the one where it appears.
        let objects = if fading { words.iter().filter(|&&word| word >> 31 == 0).count() } else { words.len() };
        list.count_visible(objects as u64);
        shared.words = range.clone();
        let shared = (filter != BatchFilter::Blended).then(|| list.push_bucket(shared));
        for (part, (material, mut batch)) in (0..).zip(set.batches(model, lod, filter, range)) {
            (batch.bucket, batch.mirrored, batch.fading) = (shared, mirrored, fading);
            let order = order(material, bucket, set.file(), model, lod, part);
            self.order.push((order, self.batches.len() as u32));
            self.batches.push(batch);
        }
    }
}
