//! Turns a forest's chunks into batches for one view.

use glam::IVec2;
use timberline_format::landscape::Scatter;
use timberline_scene::lod::{ErrorBound, SizeClass};
use timberline_scene::ranges::{CullRules, InstanceRange, RangeKind};
use timberline_scene::{BatchFilter, Detail, DrawList, InstanceRef, View};
use timberline_spatial::{Culler, Run};

use super::chunk::Chunk;
use super::forest::Forest;
use super::plots::{ChunkIndex, ForestView};
use crate::managers::culling::{BUCKETS_PER_LOD, Buckets, FADING, Sorter, declare_kind, kind_batches, without};

/// A plant whose diagonal is fewer texels than this casts no shadow.
const LEAST_SHADOW_TEXELS: f32 = 3.5;

/// A chunk that a view may see plants of.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    chunk: ChunkIndex,
    /// How many of its first plants thinning may keep.
    pub count: u32,
    rules: CullRules,
}

/// The chunks that a view may see plants of.
pub(super) fn candidates<'a>(
    seen: &'a ForestView,
    view: &'a View,
    detail: Detail,
) -> impl Iterator<Item = Candidate> + 'a {
    let fades = detail.fade && detail.lod && !view.is_shadow();
    let flags = CullRules::THINS | (u32::from(fades) * CullRules::FADES);
    let error = ErrorBound::new(view, detail);
    seen.chunks_in(&view.frustum).filter_map(move |(index, chunk)| {
        let nearest_m = chunk.reach.distance(view.eye) as f32;
        let thinning = seen.kept.for_plants(&chunk.ranks, chunk.len());
        let count =
            (((seen.kept.at(nearest_m) - chunk.ranks.start) / thinning.rank_step).ceil() as u32).min(chunk.len());
        let least_m = if view.is_shadow() && detail.lod { view.pixel_m(nearest_m) * LEAST_SHADOW_TEXELS } else { 0.0 };
        let least_size = SizeClass::of(least_m).max(0) as u32;
        let rules = CullRules { eye: (view.eye - chunk.origin).as_vec3().into(), flags, error, thinning, least_size };
        (count > 0 && u32::from(chunk.greatest_size) >= least_size).then_some(Candidate { chunk: index, count, rules })
    })
}

/// One forest in one list.
pub(super) struct Pass<'a> {
    pub forest: &'a Forest,
    pub scatter: &'a Scatter,
    pub seen: &'a ForestView,
    pub candidates: &'a [Candidate],
    pub view: &'a View,
    pub filter: BatchFilter,
    /// Whether the renderer culls, and so the chunks have tables.
    pub has_tables: bool,
    /// The lattice cells of the plants that edits have taken out since the last compile.
    pub uprooted: &'a [IVec2],
}

/// Scratch space.
#[derive(Default)]
pub(super) struct Emitter {
    culler: Culler,
    buckets: Buckets,
    runs: Vec<Run>,
    hidden: Vec<u32>,
    kinds: Vec<RangeKind>,
    /// The first address of each chunk that is in the list, and its index.
    blocks: Vec<(u32, ChunkIndex)>,
}

impl Emitter {
    pub fn emit(&mut self, pass: &Pass<'_>, list: &mut DrawList) {
        if pass.candidates.is_empty() || pass.forest.kinds.is_empty() {
        } else if pass.has_tables && pass.filter != BatchFilter::Blended {
            self.emit_ranges(pass, list);
        } else {
            self.sort(pass, list);
            self.emit_buckets(pass, list);
        }
    }

    fn find_hidden(&mut self, chunk: &Chunk, uprooted: &[IVec2]) {
        self.hidden.clear();
        self.hidden.extend(uprooted.iter().filter_map(|&cell| chunk.find(cell)));
        self.hidden.sort_unstable();
    }

    fn emit_ranges(&mut self, pass: &Pass<'_>, list: &mut DrawList) {
        let models = || pass.forest.sets.iter().zip(&pass.scatter.species).map(|(set, it)| (set, it.model.index));
        self.kinds.clear();
        let tables = &pass.forest.lod_tables[1..];
        self.kinds.extend(models().zip(tables).map(|(model, table)| declare_kind(model, table, pass.filter, list)));
        let kinds = list.push_records(&self.kinds).start;
        for &Candidate { chunk, count, rules } in pass.candidates {
            let chunk = pass.seen.chunk(chunk);
            let Some(base) = list.use_block(chunk.id, chunk.origin, Chunk::addresses(chunk.len(), true)) else { break };
            let (base, table) = (base.instance(0).0, base.instance(chunk.len()).0);
            self.find_hidden(chunk, pass.uprooted);
            for plants in without(0..count, &self.hidden) {
                list.push_range(InstanceRange {
                    rules,
                    base,
                    first: plants.start,
                    count: plants.len() as u32,
                    table,
                    kinds,
                });
            }
        }
        let fades = pass.candidates[0].rules.has(CullRules::FADES);
        for (model, &kind) in models().zip(&self.kinds) {
            kind_batches(model, kind, fades, pass.filter).for_each(|(_, _, batch)| list.push(batch));
        }
    }

    fn sort(&mut self, pass: &Pass<'_>, list: &mut DrawList) {
        self.buckets.reset((pass.forest.kinds.len() + 1) * Forest::SPECIES_BUCKETS as usize);
        self.blocks.clear();
        for &Candidate { chunk: index, count, rules } in pass.candidates {
            let chunk = pass.seen.chunk(index);
            let instances = chunk.instances();
            self.runs.clear();
            self.culler.cull_first(&instances.tree, count, chunk.origin, &pass.view.frustum, &mut self.runs);
            if self.runs.is_empty() {
                continue;
            }
            let Some(base) = list.use_block(chunk.id, chunk.origin, chunk.len()) else { break };
            let address = base.instance(0).0;
            self.blocks.push((address, index));
            self.find_hidden(chunk, pass.uprooted);
            let Forest { kinds, lod_tables, .. } = pass.forest;
            let sorter = Sorter { culler: self.culler, instances, rules, kinds, lod_tables, coarsest: &[], address };
            sorter.sort(&self.runs, &self.hidden, &mut self.buckets);
        }
    }

    fn emit_buckets(&mut self, pass: &Pass<'_>, list: &mut DrawList) {
        self.buckets.finish();
        let (all, words) = list.reserve_words(self.buckets.len());
        self.buckets.write(0, words);
        for filled in self.buckets.filled().iter().filter(|filled| filled.bucket >= Forest::SPECIES_BUCKETS) {
            let bucket = filled.bucket;
            let species = (bucket / Forest::SPECIES_BUCKETS - 1) as usize;
            let (set, model) = (&pass.forest.sets[species], pass.scatter.species[species].model.index);
            let lod = (bucket % Forest::SPECIES_BUCKETS / BUCKETS_PER_LOD) as usize;
            let Some(mut shared) = set.bucket(model, lod, pass.filter, 0..0) else { continue };
            let range = all.start + filled.words.start..all.start + filled.words.end;
            let words = &list.words()[range.start as usize..range.end as usize];
            let fading = bucket & FADING != 0;
            let plants =
                if fading { words.iter().filter(|&&it| !InstanceRef(it).is_vanishing()).count() } else { words.len() };
            shared.words = range.clone();
            let shared = (pass.filter != BatchFilter::Blended).then(|| list.push_bucket(shared));
            list.count_visible(if shared.is_some() { plants as u64 } else { 0 });
            for (_, mut batch) in set.batches(model, lod, pass.filter, range) {
                batch.bucket = shared;
                batch.fading = fading;
                if shared.is_some() {
                    list.push(batch);
                    continue;
                }
                // Blending needs an order among single plants, and against everything else that blends.
                for word in batch.words.clone() {
                    batch.words = word..word + 1;
                    batch.distance_m = self.distance_m(pass, InstanceRef(list.words()[word as usize]));
                    list.push(batch.clone());
                }
            }
        }
    }

    fn distance_m(&self, pass: &Pass<'_>, instance: InstanceRef) -> f32 {
        let (start, chunk) = self.blocks[self.blocks.partition_point(|&(start, _)| start <= instance.address()) - 1];
        let chunk = pass.seen.chunk(chunk);
        let center = chunk.instances().tree.item_bounds(instance.address() - start).center();
        (center.as_dvec3() + chunk.origin).distance(pass.view.eye) as f32
    }
}
