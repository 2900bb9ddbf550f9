//! Puts a list's batches in order of pipeline and bindings, and merges them into as few draw calls as those allow.
//!
//! Ties in depth end by the order of drawing, so a still is sorted only by what is the same in every run. Which array or
//! buffer a resource lies in depends on when it arrived, and counts only in moving pictures.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;
use std::ops::Range;

use bytemuck::Zeroable;
use rustc_hash::{FxBuildHasher, FxHashMap};
use timberline_scene::{AlphaMode, Batch, BatchKind, MaterialId};

use crate::store::{MapBindings, MeshBuffers, MeshFormat, Store, StoredMaterial};
use crate::uniforms::Draw;
use crate::{Error, PassKind, Result, Technique};

/// The least `maxDrawIndirectCount` of a device with multi-draw.
const MAX_RUN: usize = 65_535;

/// Some drivers take `instance_index` as signed.
const INSTANCE_INDEX_BITS: u32 = 31;

pub(crate) type Techniques = Vec<(BatchKind, Box<dyn Technique>)>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order {
    /// By pipeline and bindings.
    ByState,
    AsListed,
    FarthestFirst,
}

/// The part of a list that is one shadow view's. Views share a list so that the GPU can cull them together.
#[derive(Clone, Copy)]
pub(crate) struct Section {
    /// An index into the plan's views.
    pub view: usize,
    /// Where its batches and its ranges end. They start where those of the section before it end.
    pub batch_end: usize,
    pub range_end: usize,
}

pub(crate) struct BatchingOptions {
    pub pass: PassKind,
    pub order: Order,
    pub is_reproducible: bool,
    /// Whether the GPU refills the buckets that the CPU has filled.
    pub occludes: bool,
    /// Whether each run is to have one LOD.
    pub splits_lods: bool,
    /// How many of the list's words are on the device.
    pub word_count: u32,
    /// The bits that the index of any word takes, those that culling adds included.
    pub word_bits: u32,
}

/// Batches that one technique draws together.
pub(crate) struct DrawRun {
    /// Of [`Batching::batches`] and [`Batching::draws`].
    pub batches: Range<usize>,
    pub section: usize,
    pub technique: usize,
    pub buffers: Option<MeshBuffers>,
    /// Whether the GPU fills its commands.
    pub is_culled: bool,
    /// 0 if the GPU fills its commands.
    pub triangles: u64,
}

/// What batches must agree in to share a call, beside their meshes' buffers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum State {
    /// Materials in the table. Passes filter runs by how they blend, so that counts too.
    Shared {
        pipeline: u16,
        maps: MapBindings,
        is_blended: bool,
        is_additive: bool,
    },
    OneMaterial {
        pipeline: u16,
        material: MaterialId,
    },
    /// For a technique with no merge key.
    Unmerged {
        material: MaterialId,
        mirrored: bool,
        fading: bool,
    },
}

/// What follows from a batch's kind, material, winding and fade.
#[derive(Clone, Copy)]
struct Resolved {
    technique: usize,
    /// Equal for equal states of one technique.
    state: u32,
    /// The technique, then its pipeline, then a hash of the textures.
    rank: u64,
    row: u32,
    words_per_instance: u32,
    has_merge_key: bool,
    /// Whether it must stay between its neighbours in the list.
    is_fixed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct SortKey {
    /// Rises at each section and around each batch that keeps its place.
    segment: u32,
    rank: u64,
    format: MeshFormat,
    buffers_hash: u16,
    /// The finest first, which is roughly the nearest first.
    lod: u8,
    /// Into `Batching::items`, which are in the list's order.
    item: u32,
}

/// A batch that can be drawn.
struct Item {
    batch: usize,
    section: usize,
    resolved: Resolved,
    buffers: Option<MeshBuffers>,
    draw: Draw,
}

/// The last list's draws, in arrays that are reused.
#[derive(Default)]
pub(crate) struct Batching {
    /// In the order of drawing, without those whose resources have not arrived.
    pub batches: Vec<Batch>,
    /// One for each of those.
    pub draws: Vec<Draw>,
    pub runs: Vec<DrawRun>,
    items: Vec<Item>,
    keys: Vec<SortKey>,
    resolved: FxHashMap<(BatchKind, MaterialId, bool, bool), Option<Resolved>>,
    states: FxHashMap<(usize, State), u32>,
}

fn state_of(technique: &dyn Technique, pass: PassKind, batch: &Batch, stored: &StoredMaterial) -> State {
    let material = batch.material;
    let standard = stored.standard.as_deref();
    let Some(key) = technique.merge_key(pass, batch, standard) else {
        return State::Unmerged { material, mirrored: batch.mirrored, fading: batch.fading };
    };
    match key.maps.zip(standard) {
        Some((is_sampled, standard)) => State::Shared {
            pipeline: key.state,
            maps: std::array::from_fn(|map| stored.map_bindings[map].filter(|_| is_sampled[map])),
            is_blended: standard.alpha.is_blended(),
            is_additive: standard.alpha == AlphaMode::Additive,
        },
        None => State::OneMaterial { pipeline: key.state, material },
    }
}

impl Batching {
    /// What each batch of a list takes here.
    pub const BATCH_BYTES: usize = size_of::<Batch>() + size_of::<Draw>() + size_of::<Item>() + size_of::<SortKey>();

    pub fn capacity_bytes(&self) -> u64 {
        (self.items.capacity() * Self::BATCH_BYTES + self.runs.capacity() * size_of::<DrawRun>()) as u64
    }

    /// With no `sections`, all batches are of section 0.
    pub fn build(
        &mut self,
        batches: &[Batch],
        sections: &[Section],
        techniques: &Techniques,
        store: &Store,
        options: &BatchingOptions,
    ) -> Result<()> {
        self.items.clear();
        self.keys.clear();
        self.resolved.clear();
        self.states.clear();
        let mut segment = 0;
        for (index, batch) in batches.iter().enumerate() {
            let Some(resolved) = self.resolve(batch, techniques, store, options)? else { continue };
            let Some((draw, buffers)) = draw_of(batch, &resolved, store, options) else { continue };
            let section = sections.partition_point(|section| section.batch_end <= index);
            let follows_freely = |last: &Item| last.section == section && !last.resolved.is_fixed;
            segment += u32::from(resolved.is_fixed || !self.items.last().is_some_and(follows_freely));
            self.keys.push(SortKey {
                segment,
                rank: resolved.rank,
                format: buffers.unwrap_or_default().format,
                buffers_hash: if options.is_reproducible { 0 } else { FxBuildHasher.hash_one(buffers) as u16 },
                // Sorting by LOD would part the batches of a material that has calls of its own.
                lod: if resolved.rank as u32 == 0 { 0 } else { batch.lod },
                item: self.items.len() as u32,
            });
            self.items.push(Item { batch: index, section, resolved, buffers, draw });
        }
        match options.order {
            Order::ByState => self.keys.sort_unstable(),
            Order::AsListed => {}
            Order::FarthestFirst => {
                let distance_m = |key: &SortKey| batches[self.items[key.item as usize].batch].distance_m;
                self.keys.sort_unstable_by(|a, b| distance_m(b).total_cmp(&distance_m(a)).then(a.item.cmp(&b.item)));
            }
        }
        self.merge(batches, options);
        Ok(())
    }

    /// `None` if the batch's material has not arrived.
    fn resolve(
        &mut self,
        batch: &Batch,
        techniques: &Techniques,
        store: &Store,
        options: &BatchingOptions,
    ) -> Result<Option<Resolved>> {
        let vacant = match self.resolved.entry((batch.kind, batch.material, batch.mirrored, batch.fading)) {
            Entry::Occupied(known) => return Ok(*known.get()),
            Entry::Vacant(vacant) => vacant,
        };
        let index =
            techniques.iter().position(|(kind, _)| *kind == batch.kind).ok_or(Error::NoTechnique(batch.kind))?;
        let technique = &*techniques[index].1;
        let Some(stored) = store.materials.get(batch.material) else { return Ok(*vacant.insert(None)) };
        let state = state_of(technique, options.pass, batch, stored);
        let (pipeline, textures_hash) = match state {
            State::Shared { pipeline, maps, .. } if options.is_reproducible => {
                let classes: [_; 5] = std::array::from_fn(|map| maps[map].map(|_| stored.map_classes[map]));
                (pipeline, FxBuildHasher.hash_one(classes) as u32 | 1)
            }
            State::Shared { pipeline, maps, .. } => (pipeline, FxBuildHasher.hash_one(maps) as u32 | 1),
            State::OneMaterial { pipeline, .. } => (pipeline, 0),
            State::Unmerged { .. } => (0, 0),
        };
        let has_merge_key = !matches!(state, State::Unmerged { .. });
        let ignores_depth = stored.standard.as_ref().is_some_and(|it| !it.depth_test || it.depth_write == Some(false));
        let state_count = self.states.len() as u32;
        Ok(*vacant.insert(Some(Resolved {
            technique: index,
            state: *self.states.entry((index, state)).or_insert(state_count),
            rank: (index as u64) << 48 | u64::from(pipeline) << 32 | u64::from(textures_hash),
            row: stored.row,
            words_per_instance: technique.words_per_instance(),
            has_merge_key,
            is_fixed: !options.pass.is_shadow() && (ignores_depth || !has_merge_key),
        })))
    }

    fn merge(&mut self, batches: &[Batch], options: &BatchingOptions) {
        self.batches.clear();
        self.draws.clear();
        self.runs.clear();
        // A draw's index in its run lies in `instance_index`, above the index of the word.
        let max_run = MAX_RUN.min(1 << (INSTANCE_INDEX_BITS - options.word_bits));
        let mut last_state = None;
        for (index, key) in self.keys.iter().enumerate() {
            let &Item { batch, section, resolved, buffers, mut draw } = &self.items[key.item as usize];
            let batch = &batches[batch];
            let is_culled = draw.bucket != 0;
            let state = Some((section, resolved.state, buffers, is_culled, options.splits_lods.then_some(batch.lod)));
            if state != last_state || self.runs.last().is_none_or(|run| run.batches.len() == max_run) {
                let technique = resolved.technique;
                self.runs.push(DrawRun { batches: index..index, section, technique, buffers, is_culled, triangles: 0 });
                last_state = state;
            }
            let run = self.runs.last_mut().expect("a run was just begun");
            if resolved.has_merge_key {
                draw.tag = (run.batches.len() as u32) << options.word_bits;
                draw.first_instance |= draw.tag;
            }
            run.batches.end += 1;
            run.triangles += u64::from(draw.index_count / 3) * u64::from(draw.instance_count);
            self.batches.push(batch.clone());
            self.draws.push(draw);
        }
    }
}

/// A batch's command, and the buffers of its mesh if it has one. `None` if its mesh or its words are not on the device.
fn draw_of(
    batch: &Batch,
    resolved: &Resolved,
    store: &Store,
    options: &BatchingOptions,
) -> Option<(Draw, Option<MeshBuffers>)> {
    let Some((id, part)) = batch.mesh else {
        return (batch.words.end <= options.word_count).then_some((Draw::zeroed(), None));
    };
    let end = u64::from(part.first_index) + u64::from(part.index_count);
    let mesh = store.meshes.get(id).filter(|mesh| end <= u64::from(mesh.index_count))?;
    let bucket = batch.bucket.filter(|_| options.occludes || batch.words.is_empty());
    let words = batch.words.start.min(options.word_count)..batch.words.end.min(options.word_count);
    let draw = Draw {
        index_count: part.index_count,
        instance_count: if bucket.is_some() { 0 } else { words.len() as u32 / resolved.words_per_instance },
        first_index: mesh.first_index() + part.first_index,
        first_vertex: mesh.first_vertex(),
        first_instance: words.start,
        bucket: bucket.map_or(0, |bucket| bucket + 1),
        material: resolved.row,
        tag: 0,
        uv_ranges: mesh.uv_ranges,
    };
    Some((draw, Some(mesh.buffers())))
}
