//! The models that the held cells use, and the tables that turn a placement into a bucket of the draw list.
//!
//! A model's [`LodTable`] names only LODs that have arrived, so choosing a LOD is a subtraction and a look-up.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;
use slab::Slab;
use timberline_format::FileRef;
use timberline_scene::lod::LodTable;

use super::cells::{Binding, Cells, DenseUse, HeldCell, instances_of};
use super::demand::{Demand, Scale};
use super::draws::Draws;
use crate::managers::culling::{BUCKETS_PER_LOD, Coarsest, CoarsestLeaf, Kind, MIRRORED};
use crate::managers::models::StreamedSet;
use crate::stream::{Absent, Focus, Stream};

/// The sets are dealt into this many lists of wants, so that a change in one set leaves nearly all others alone.
const PARTS: usize = 256;

/// What one plan covers.
#[derive(Clone, Copy)]
pub(super) struct Scope {
    /// Starts afresh, and so lets go of what is no longer needed. Otherwise it only adds what has come closer.
    pub is_full: bool,
    /// Asks for a little more than is needed, so that distant cells need not be looked at again for a while.
    pub leads: bool,
    /// How far the viewpoints have travelled in all.
    pub travelled_m: f64,
}

#[derive(Clone, Copy)]
struct BoundModel {
    kind: Kind,
    /// It does not depend on which finer LODs have arrived.
    coarsest: Coarsest,
    /// Whether any LOD can be drawn. One with a bad file counts as drawn.
    status: Result<(), Absent>,
    /// A finer LOD stands in for the coarsest.
    lacks_coarsest: bool,
}

struct HeldSet {
    streamed: StreamedSet,
    demand: Demand,
    /// Those that any cell has used.
    models: Vec<Option<BoundModel>>,
}

/// What a plan has changed for the cells that were bound before it.
#[derive(Default)]
struct Changes {
    sets_arrived: bool,
    models_arrived: bool,
    models_left: bool,
    /// The models' buckets, or which of them are the coarsest.
    buckets: bool,
}

pub(super) struct Tables {
    sets: Slab<HeldSet>,
    slots: FxHashMap<FileRef, u32>,
    pub draws: Draws,
    pub lod_tables: Vec<LodTable>,
    /// A set has arrived, and its models are yet to be asked for.
    pub unfinished: bool,
    /// Whether any set has LODs or texture sizes to choose by distance.
    pub refines: bool,
    pub has_blended: bool,
    /// Whether any set has a cluster hierarchy.
    pub has_dense: bool,
    /// Rises with the version of any set.
    revision: u64,
    is_part_due: [bool; PARTS],
    /// Scratch space, by a cell's kinds.
    coarsest: Vec<Coarsest>,
}

impl Tables {
    pub fn new() -> Self {
        Self {
            sets: Slab::new(),
            slots: FxHashMap::default(),
            draws: Draws::new(),
            lod_tables: vec![LodTable::FINEST],
            unfinished: false,
            refines: false,
            has_blended: false,
            has_dense: false,
            revision: 1,
            is_part_due: [false; PARTS],
            coarsest: Vec::new(),
        }
    }

    /// The set and the model that a bucket draws.
    pub fn model_of(&self, bucket: u32) -> Option<(&StreamedSet, u32)> {
        let target = self.draws.target(bucket)?;
        Some((&self.sets[target.set as usize].streamed, target.model))
    }

    /// Changes whenever a mesh or a material of a cell's models does.
    pub fn version(&self, binding: &Binding) -> u64 {
        if binding.version_revision.swap(self.revision, Relaxed) != self.revision {
            let sets = binding.sets.iter().filter_map(|&set| self.sets.get(set as usize));
            binding.version.store(sets.map(|set| set.streamed.version()).sum(), Relaxed);
        }
        binding.version.load(Relaxed)
    }

    /// Wants the models of the held cells, and brings their bindings up to date. True if that changes which cells can be
    /// drawn.
    pub fn plan(&mut self, stream: &mut Stream<'_>, cells: &mut Cells, scope: Scope) -> bool {
        if scope.is_full {
            self.sets.iter_mut().for_each(|(_, set)| set.demand.reset());
            self.refines = false;
            self.has_blended = false;
            self.has_dense = false;
        }
        let is_due = |held: &&mut HeldCell| {
            let Binding { is_known, asked_as_needed, asks_again_at_m, .. } = held.binding;
            scope.is_full
                || !is_known
                || held.priority.needed && (!asked_as_needed || scope.travelled_m > asks_again_at_m)
        };
        cells.iter_mut().filter(is_due).for_each(|held| self.demand(held, stream.focus(), scope));

        let mut changes = Changes::default();
        if scope.is_full {
            changes.buckets = self.remove_unused();
            self.is_part_due[..stream.parts().min(PARTS)].fill(true);
        }
        stream.outdated_parts().for_each(|part| self.is_part_due[part] = true);
        stream.begin_plan();
        for part in 0..PARTS {
            if std::mem::take(&mut self.is_part_due[part]) {
                stream.replan_part(part);
                (part..self.sets.capacity()).step_by(PARTS).for_each(|slot| self.want(stream, slot, &mut changes));
            }
        }
        self.unfinished = changes.sets_arrived;

        let mut has_changed = false;
        for held in cells.iter_mut() {
            let binding = &held.binding;
            let before = (binding.models, binding.is_bound);
            if !binding.is_bound || changes.buckets || changes.sets_arrived && !binding.has_all_kinds {
                self.bind(held);
                // A set that has left forgets what it was asked for.
                held.binding.is_known &= held.binding.has_all_kinds;
            } else if changes.models_left || changes.models_arrived && binding.models.is_err() {
                held.binding.models = self.status(held);
            }
            has_changed |= before != (held.binding.models, true);
        }
        self.draws.rank();
        has_changed
    }

    fn demand(&mut self, held: &mut HeldCell, focus: &Focus, scope: Scope) {
        if held.binding.sets.is_empty() {
            held.binding.sets.extend(held.loaded.cell.sets().iter().map(|file| self.slot_of(file)));
        }
        let scale = Scale::new(held, focus, scope.leads);
        let mut all_parsed = true;
        for (&slot, uses) in held.binding.sets.iter().zip(&held.loaded.uses_by_set) {
            let HeldSet { streamed, demand, .. } = &mut self.sets[slot as usize];
            all_parsed &= streamed.set().is_some();
            let uses = &held.loaded.uses[uses.start as usize..uses.end as usize];
            demand.add(streamed, held, uses, |used| scale.px_per_m(used));
            self.is_part_due[slot as usize % PARTS] |= demand.has_risen;
        }
        held.binding.asks_again_at_m = scope.travelled_m + f64::from(scale.holds_for_m);
        held.binding.asked_as_needed = held.priority.needed;
        held.binding.is_known = all_parsed;
    }

    fn slot_of(&mut self, file: &FileRef) -> u32 {
        *self.slots.entry(*file).or_insert_with(|| {
            let set = HeldSet { streamed: StreamedSet::new(*file), demand: Demand::default(), models: Vec::new() };
            self.sets.insert(set) as u32
        })
    }

    /// Lets go of the sets that no cell has asked for. True if every cell must be bound again.
    fn remove_unused(&mut self) -> bool {
        self.sets.retain(|_, set| {
            if set.demand.priority.is_none() {
                self.slots.remove(set.streamed.file());
                set.unbind(&mut self.draws);
            }
            set.demand.priority.is_some()
        });
        let is_wasteful = self.draws.is_wasteful();
        if is_wasteful {
            self.draws = Draws::new();
            self.lod_tables.truncate(1);
            self.sets.iter_mut().for_each(|(_, set)| set.models.fill(None));
        }
        is_wasteful
    }

    fn want(&mut self, stream: &mut Stream<'_>, slot: usize, changes: &mut Changes) {
        let Some(set) = self.sets.get_mut(slot) else { return };
        let version = set.streamed.version();
        set.demand.want(stream, &mut set.streamed);
        if set.streamed.version() != version {
            self.revision += 1;
            set.refresh(&mut self.draws, &mut self.lod_tables, changes);
        }
        self.refines |= set.demand.refines;
        self.has_blended |= set.streamed.has_blended();
        self.has_dense |= set.streamed.set().is_some_and(|set| set.hierarchy.is_some());
    }

    fn bind(&mut self, held: &mut HeldCell) {
        let binding = &mut held.binding;
        binding.kinds.clear();
        binding.has_all_kinds = true;
        binding.is_bound = true;
        binding.version_revision = 0.into();
        self.coarsest.clear();
        let mut lacks_coarsest = false;
        for used in &held.loaded.uses {
            let bound = self.bound(binding.sets[used.set as usize], used.model);
            let (kind, coarsest) = bound.map(|it| (it.kind, it.coarsest)).unwrap_or_default();
            binding.has_all_kinds &= bound.is_some();
            lacks_coarsest |= bound.is_some_and(|it| it.lacks_coarsest);
            binding.kinds.extend([kind, Kind { bucket: kind.bucket + MIRRORED, ..kind }]);
            self.coarsest.extend([coarsest, Coarsest { bucket: coarsest.bucket + MIRRORED, ..coarsest }]);
        }
        binding.dense.clear();
        for (&slot, uses) in binding.sets.iter().zip(&held.loaded.uses_by_set).filter(|it| !it.1.is_empty()) {
            binding.dense.extend(self.sets[slot as usize].streamed.set().and_then(|set| {
                let hierarchy = set.hierarchy?;
                Some(DenseUse { palette_index: uses.start as u16, hierarchy, error_m: set.models[0].lods[1].error_m })
            }));
        }
        binding.has_lods = binding.kinds.iter().any(|kind| kind.lod_table != 0);
        binding.coarsest.clear();
        if !lacks_coarsest {
            binding.coarsest.reserve_exact(held.loaded.cell.len().div_ceil(timberline_spatial::LEAF_ITEMS) as usize);
            binding.coarsest.extend(CoarsestLeaf::all(instances_of(&held.loaded.cell), &self.coarsest));
        }
        binding.greatest_key = binding.coarsest.iter().map(CoarsestLeaf::greatest_key).max().unwrap_or(u8::MAX);
        held.binding.models = self.status(held);
    }

    /// Whether all of a cell's models can be drawn, bad ones aside.
    fn status(&self, held: &HeldCell) -> Result<(), Absent> {
        let statuses = held.loaded.uses.iter().map(|used| {
            let set = &self.sets[held.binding.sets[used.set as usize] as usize];
            let bound = set.models.get(used.model as usize).copied().flatten();
            bound.map_or_else(|| status_of(&set.streamed, used.model), |bound| bound.status)
        });
        statuses.fold(Ok(()), Result::max)
    }

    /// Gives a model its buckets, the first time that it is met. `None` until its set has arrived.
    fn bound(&mut self, slot: u32, model: u32) -> Option<BoundModel> {
        let HeldSet { streamed, models, .. } = &mut self.sets[slot as usize];
        let stored = streamed.set()?.models.get(model as usize)?;
        Some(*models.get_mut(model as usize)?.get_or_insert_with(|| {
            let lod_table = if stored.lods.len() > 1 { self.lod_tables.len() as u32 } else { 0 };
            self.lod_tables.extend((lod_table != 0).then(|| streamed.lod_table(model, usize::MAX)));
            let kind = Kind { bucket: self.draws.add(slot, streamed, model), lod_table };
            let complete =
                LodTable::new(stored.aabb().size().length(), stored.lods.iter().map(|lod| lod.error_m).zip(0..));
            let mut bound =
                BoundModel { kind, coarsest: Coarsest::of(kind, &complete), status: Ok(()), lacks_coarsest: false };
            bound.follow(streamed, model);
            bound
        }))
    }
}

fn status_of(streamed: &StreamedSet, model: u32) -> Result<(), Absent> {
    match streamed.best_lod(model, 0) {
        Err(absent @ (Absent::Loading | Absent::Shed)) => Err(absent),
        _ => Ok(()),
    }
}

impl BoundModel {
    fn follow(&mut self, streamed: &StreamedSet, model: u32) {
        let coarsest = ((self.coarsest.bucket - self.kind.bucket) / BUCKETS_PER_LOD) as usize;
        self.status = status_of(streamed, model);
        self.lacks_coarsest = streamed.best_lod(model, coarsest).is_ok_and(|lod| lod != coarsest);
    }
}

impl HeldSet {
    fn unbind(&mut self, draws: &mut Draws) {
        for bound in self.models.drain(..).flatten() {
            draws.remove(bound.kind.bucket);
        }
    }

    /// Follows a change in what has arrived.
    fn refresh(&mut self, draws: &mut Draws, lod_tables: &mut [LodTable], changes: &mut Changes) {
        let count = self.streamed.set().map_or(0, |set| set.models.len());
        if count == 0 {
            // The set itself is shed or bad.
            changes.models_left = true;
            changes.buckets |= !self.models.is_empty();
            self.unbind(draws);
        } else if count != self.models.len() {
            self.models = vec![None; count];
            self.demand.fit(&self.streamed);
            changes.sets_arrived = true;
        }
        for (model, bound) in (0..).zip(&mut self.models) {
            let Some(bound) = bound else { continue };
            let before = *bound;
            bound.follow(&self.streamed, model);
            changes.models_arrived |= bound.status < before.status;
            changes.models_left |= bound.status > before.status;
            changes.buckets |= bound.lacks_coarsest != before.lacks_coarsest;
            draws.refresh(bound.kind.bucket, &self.streamed);
            if bound.kind.lod_table != 0 {
                lod_tables[bound.kind.lod_table as usize] = self.streamed.lod_table(model, usize::MAX);
            }
        }
    }
}
