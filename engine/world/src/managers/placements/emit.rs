//! From buckets to a draw list.

use glam::DVec3;
use timberline_format::FileRef;
use timberline_scene::{Batch, BatchFilter, DrawList, InstanceRef};
use timberline_spatial::Culler;

use super::cells::Cells;
use super::cull::CullJob;
use super::tables::Tables;
use crate::managers::culling::{FADING, MIRRORED};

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
    /// For each job, the address of its first block.
    offsets: Vec<u32>,
    /// The first address and the slot of each block.
    blocks: Vec<(u32, u32)>,
    batches: Vec<Batch>,
    order: Vec<(u128, u32)>,
}

impl Emitter {
    pub fn emit(
        &mut self,
        (cells, tables): (&Cells, &Tables),
        jobs: &[CullJob],
        filter: BatchFilter,
        eye: DVec3,
        list: &mut DrawList,
    ) {
        self.use_blocks(cells, jobs, list);
        let jobs = &jobs[..self.offsets.len()];
        self.batches.clear();
        self.order.clear();
        for (index, job) in jobs.iter().enumerate() {
            for &bucket in job.buckets.filled() {
                if jobs[..index].iter().all(|earlier| earlier.buckets.len(bucket) == 0) {
                    self.bucket((cells, tables), jobs, bucket, filter, list);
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
                let (start, slot) = self.blocks[self.blocks.partition_point(|&(start, _)| start <= address) - 1];
                let cell = &cells.get(slot).loaded.cell;
                let center = cell.tree().item_bounds(address - start).center().as_dvec3() + cell.origin();
                let mut single = batch.clone();
                single.words = word..word + 1;
                single.distance_m = center.distance(eye) as f32;
                list.push(single);
            }
        }
    }

    /// Stops at the first job that the list has no addresses left for. Jobs go from near to far.
    fn use_blocks(&mut self, cells: &Cells, jobs: &[CullJob], list: &mut DrawList) {
        self.offsets.clear();
        self.blocks.clear();
        for job in jobs {
            let first = self.blocks.len();
            for &slot in &job.blocks {
                let loaded = &cells.get(slot).loaded;
                let records = loaded.cell.instances().records().len() as u32;
                let Some(base) = list.use_block(loaded.id, loaded.cell.origin(), records) else { return };
                self.blocks.push((base.instance(0).0, slot));
            }
            self.offsets.push(self.blocks.get(first).map_or(0, |&(start, _)| start));
        }
    }

    fn bucket(
        &mut self,
        (cells, tables): (&Cells, &Tables),
        jobs: &[CullJob],
        bucket: u32,
        filter: BatchFilter,
        list: &mut DrawList,
    ) {
        let Some((set, model, lod)) = tables.target(bucket) else { return };
        let Some(mut shared) = set.bucket(model, lod, filter, 0..0) else { return };
        let (range, words) = list.reserve_words(jobs.iter().map(|job| job.buckets.len(bucket)).sum());
        self.culler.vectorized(
            #[inline(always)]
            || {
                let mut done = 0;
                for (job, &offset) in jobs.iter().zip(&self.offsets) {
                    done += job.buckets.copy_singles(bucket, offset, &mut words[done..]);
                }
                // In this order the words are the same however the cells were divided among jobs.
                for (job, &offset) in jobs.iter().zip(&self.offsets).rev() {
                    done += job.buckets.copy_groups(
                        bucket,
                        offset,
                        |slot| &cells.get(slot).loaded.groups.placements,
                        &mut words[done..],
                    );
                }
            },
        );
        let (mirrored, fading) = (bucket & MIRRORED != 0, bucket & FADING != 0);
        // A fading object is in two buckets, and counts in the one where it appears.
        let objects =
            if fading { words.iter().filter(|&&word| !InstanceRef(word).is_vanishing()).count() } else { words.len() };
        list.count_visible(objects as u64);
        shared.words = range.clone();
        let shared = (filter != BatchFilter::Blended).then(|| list.push_bucket(shared));
        for (part, (material, mut batch)) in (0..).zip(set.batches(model, lod, filter, range)) {
            batch.bucket = shared;
            batch.mirrored = mirrored;
            batch.fading = fading;
            let order = order(material, bucket, set.file(), model, lod, part);
            self.order.push((order, self.batches.len() as u32));
            self.batches.push(batch);
        }
    }
}
