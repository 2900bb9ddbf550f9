//! From buckets to a draw list.

use std::ops::Range;

use timberline_format::Cell;
use timberline_scene::lod::ErrorBound;
use timberline_scene::{BatchFilter, Bucket, Detail, DrawList, InstanceRef, View};
use timberline_spatial::set_bits;

use super::cells::Cells;
use super::cull::CullJob;
use super::dense::{Dense, Expansion};
use super::draws::{VARIANTS, variant_of};
use super::tables::Tables;
use crate::managers::clusters::ClusterCut;
use crate::managers::culling::{Buckets, FADING, Filled, MIRRORED};

/// One part of one filled bucket.
struct Pending {
    rank: u32,
    batch: u32,
    bucket: u32,
    /// The bucket's index in the list.
    listed: u32,
    words: Range<u32>,
}

/// Puts batches in order of their ranks without comparing them.
#[derive(Default)]
struct Ranking {
    pending: Vec<Pending>,
    /// For each rank that is taken, its index in `pending`.
    indices: Vec<u32>,
    /// A bit for each rank that is taken, and above those a bit for each word that has any.
    taken: [Vec<u64>; 2],
}

impl Ranking {
    fn reset(&mut self, ranks: usize) {
        self.pending.clear();
        self.indices.resize(ranks, 0);
        self.taken[0].resize(ranks.div_ceil(64), 0);
        self.taken[1].resize(ranks.div_ceil(64 * 64), 0);
    }

    #[inline]
    fn drain(&mut self, mut each: impl FnMut(&Pending)) {
        let [ranks, words] = &mut self.taken;
        // A loop of its own, so that these stores do not hold up the loads that find the ranks.
        for (index, rank) in (0..).zip(self.pending.iter().map(|pending| pending.rank as usize)) {
            self.indices[rank] = index;
            ranks[rank / 64] |= 1 << (rank % 64);
            words[rank / 64 / 64] |= 1 << (rank / 64 % 64);
        }
        for (high, mask) in words.iter_mut().enumerate() {
            for word in set_bits(std::mem::take(mask)).map(|bit| high * 64 + bit as usize) {
                for rank in set_bits(std::mem::take(&mut ranks[word])).map(|bit| word * 64 + bit as usize) {
                    each(&self.pending[self.indices[rank] as usize]);
                }
            }
        }
    }
}

/// One view's list, as it is asked for.
pub(super) struct Request<'a> {
    pub cells: &'a Cells,
    pub tables: &'a Tables,
    pub dense: &'a Dense,
    /// The index of `seen_from` in the frame.
    pub view: usize,
    pub seen_from: &'a View,
    pub detail: Detail,
    pub filter: BatchFilter,
    /// Whether the jobs have sorted their buckets. If not, there is one job, and it has only finished them.
    pub is_sorted: bool,
}

/// Scratch space.
#[derive(Default)]
pub(super) struct Emitter {
    /// For each job, the address of its first block.
    offsets: Vec<u32>,
    /// The first address and the slot of each block.
    blocks: Vec<(u32, u32)>,
    merged: Buckets,
    ranking: Ranking,
    cut: ClusterCut,
}

impl Emitter {
    pub fn emit(&mut self, request: &Request<'_>, jobs: &mut [CullJob], list: &mut DrawList) {
        let (draws, view) = (&request.tables.draws, request.view);
        let is_blended = request.filter == BatchFilter::Blended;
        self.use_blocks(request, jobs, list);
        let jobs = &mut jobs[..self.offsets.len()];
        let (first_word, buckets) = match jobs {
            [] => return,
            [only] if !request.is_sorted => {
                let buckets = &mut only.views[view].buckets;
                let (range, words) = list.reserve_words(buckets.len());
                buckets.write(self.offsets[0], words);
                (range.start, &*buckets)
            }
            _ => {
                let keeps = |bucket| draws.target(bucket).is_some_and(|it| it.has_parts[usize::from(is_blended)]);
                let parts = || jobs.iter().map(|job| &job.views[view].buckets);
                self.merged.reset(draws.buckets());
                self.merged.finish_merged(parts(), keeps);
                let (range, words) = list.reserve_words(self.merged.len());
                self.merged.write_merged(parts().zip(self.offsets.iter().copied()), keeps, words);
                (range.start, &self.merged)
            }
        };

        self.ranking.reset(draws.parts.len() * VARIANTS as usize);
        let mut objects = 0;
        for Filled { bucket, words } in buckets.filled() {
            let Some(target) = draws.target(*bucket).filter(|it| it.has_parts[usize::from(is_blended)]) else {
                continue;
            };
            let Some(Bucket { bounds, margin_m, .. }) = target.bucket else { continue };
            let words = first_word + words.start..first_word + words.end;
            objects += words.len();
            // A fading object is in two buckets, and counts in the one where it appears.
            if bucket & FADING != 0 {
                let words = &list.words()[words.start as usize..words.end as usize];
                objects -= words.iter().filter(|&&word| InstanceRef(word).is_vanishing()).count();
            }
            if target.is_dense
                && !is_blended
                && expand(request, &self.blocks, *bucket, words.clone(), &mut self.cut, list)
            {
                continue;
            }
            let listed = if is_blended { 0 } else { list.push_bucket(Bucket::new(bounds, margin_m, words.clone())) };
            for part in &draws.parts[target.parts.start as usize..target.parts.end as usize] {
                if part.is_blended == is_blended {
                    let rank = part.rank + variant_of(*bucket) * part.rank_step;
                    self.ranking.pending.push(Pending {
                        rank,
                        batch: part.batch,
                        bucket: *bucket,
                        listed,
                        words: words.clone(),
                    });
                }
            }
        }
        list.count_visible(objects as u64);

        self.ranking.drain(|pending| {
            let Some(mut batch) = draws.batches[pending.batch as usize].clone() else { return };
            batch.mirrored = pending.bucket & MIRRORED != 0;
            batch.fading = pending.bucket & FADING != 0;
            if !is_blended {
                batch.words = pending.words.clone();
                batch.bucket = Some(pending.listed);
                return list.push(batch);
            }
            // Blending needs an order among single objects, also across models.
            for word in pending.words.clone() {
                batch.words = word..word + 1;
                batch.distance_m = distance_m(request, &self.blocks, InstanceRef(list.words()[word as usize]));
                list.push(batch.clone());
            }
        });
    }

    /// Stops at the first job that the list has no addresses left for. Jobs go from near to far.
    fn use_blocks(&mut self, request: &Request<'_>, jobs: &[CullJob], list: &mut DrawList) {
        self.offsets.clear();
        self.blocks.clear();
        for job in jobs {
            let first = self.blocks.len();
            for &slot in &job.views[request.view].blocks {
                let loaded = &request.cells.get(slot).loaded;
                let records = loaded.cell.instances().records().len() as u32;
                let Some(base) = list.use_block(loaded.id, loaded.cell.origin(), records) else { return };
                self.blocks.push((base.instance(0).0, slot));
            }
            self.offsets.push(self.blocks.get(first).map_or(0, |&(start, _)| start));
        }
    }
}

/// The cell and the placement that a word stands for.
fn resolve<'a>(request: &Request<'a>, blocks: &[(u32, u32)], instance: InstanceRef) -> (&'a Cell, u32) {
    let (start, slot) = blocks[blocks.partition_point(|&(start, _)| start <= instance.address()) - 1];
    (&request.cells.get(slot).loaded.cell, instance.address() - start)
}

#[inline(never)]
fn distance_m(request: &Request<'_>, blocks: &[(u32, u32)], instance: InstanceRef) -> f32 {
    let (cell, placement) = resolve(request, blocks, instance);
    let center = cell.tree().item_bounds(placement).center().as_dvec3() + cell.origin();
    center.distance(request.seen_from.eye) as f32
}

/// Lists the clusters of each placement in a bucket of a dense model. False if none have arrived.
#[inline(never)]
fn expand(
    request: &Request<'_>,
    blocks: &[(u32, u32)],
    bucket: u32,
    mut words: Range<u32>,
    cut: &mut ClusterCut,
    list: &mut DrawList,
) -> bool {
    let Some(hierarchy) = request.tables.model_of(bucket).and_then(|(set, _)| set.set()?.hierarchy) else {
        return false;
    };
    words.all(|word| {
        let (cell, placement) = resolve(request, blocks, InstanceRef(list.words()[word as usize]));
        let expansion = Expansion {
            view: request.seen_from,
            error: ErrorBound::new(request.seen_from, request.detail),
            hierarchy,
            transform: cell.transform(placement),
            scale: cell.instances().records()[placement as usize].scale.abs(),
            mirrored: bucket & MIRRORED != 0,
            fading: bucket & FADING != 0,
            words: word..word + 1,
        };
        request.dense.expand(&expansion, cut, list)
    })
}
