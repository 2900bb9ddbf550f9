//! The models that the held cells use, and the tables that turn a placement into a bucket of the draw list.
//!
//! A model's [`LodTable`] names only LODs that have arrived, so choosing a LOD is a subtraction and a look-up.

use rustc_hash::FxHashMap;
use slab::Slab;
use timberline_format::FileRef;
use timberline_scene::lod::LodTable;
use timberline_spatial::DAabb;

use super::cells::{Binding, Cells, HeldCell};
use crate::managers::culling::{BUCKETS_PER_LOD, Kind, MIRRORED};
use crate::managers::models::StreamedSet;
use crate::stream::{Absent, Focus, Priority, Stream};

/// What the buckets of one LOD draw.
#[derive(Clone, Copy)]
struct Target {
    set: u32,
    model: u32,
    lod: u8,
}

struct HeldSet {
    streamed: StreamedSet,
    priority: Option<Priority>,
    /// For each model, the most pixels to a unit; negative if no cell uses it.
    px_per_m: Vec<f32>,
    /// A model that a cell names and the set lacks.
    stray: Option<u32>,
    kinds: Vec<Option<Kind>>,
    /// For each of its meshes and then its materials, whether an introduced model has it.
    introduced: Vec<bool>,
    /// Whether it has anything to choose by distance.
    refines: bool,
}

pub(super) struct Tables {
    sets: Slab<HeldSet>,
    slots: FxHashMap<FileRef, u32>,
    /// Only ever appended to, until more than half belong to sets that have gone.
    targets: Vec<Option<Target>>,
    pub lod_tables: Vec<LodTable>,
    /// A set has arrived, and its models are yet to be asked for.
    pub unfinished: bool,
    /// Whether any set has LODs or texture sizes to choose by distance.
    pub refines: bool,
    pub has_blended: bool,
}

impl Tables {
    pub fn new() -> Self {
        Self {
            sets: Slab::new(),
            slots: FxHashMap::default(),
            targets: vec![None],
            lod_tables: vec![LodTable::FINEST],
            unfinished: false,
            refines: false,
            has_blended: false,
        }
    }

    pub fn buckets(&self) -> usize {
        self.targets.len() * BUCKETS_PER_LOD as usize
    }

    /// What a bucket draws: the set, the model in it, and the LOD.
    pub fn target(&self, bucket: u32) -> Option<(&StreamedSet, u32, usize)> {
        let Target { set, model, lod } = self.targets[(bucket / BUCKETS_PER_LOD) as usize]?;
        Some((&self.sets.get(set as usize)?.streamed, model, lod.into()))
    }

    /// Changes whenever a mesh or a material of a cell's models does.
    pub fn version(&self, binding: &Binding) -> u64 {
        binding.sets.iter().filter_map(|&set| self.sets.get(set as usize)).map(|set| set.streamed.version()).sum()
    }

    /// Wants the models of all held cells, and brings their bindings up to date. True if any needed that.
    pub fn plan(&mut self, stream: &mut Stream<'_>, cells: &mut Cells) -> bool {
        cells.iter_mut().for_each(|held| self.demand(held, stream.focus()));
        let (mut changed, sets_before) = (false, self.sets.len());
        self.unfinished = false;
        self.refines = false;
        self.has_blended = false;
        self.sets.retain(|_, set| {
            let Some(priority) = set.priority.take() else {
                self.slots.remove(set.streamed.file());
                return false;
            };
            let version = set.streamed.version();
            let used = (0..).zip(set.px_per_m.iter().copied()).filter(|&(_, px_per_m)| px_per_m >= 0.0);
            set.streamed.want(stream, priority.below(), used.chain(set.stray.take().map(|model| (model, 0.0))));
            if set.refines {
                set.px_per_m.fill(-1.0);
            }
            if set.streamed.version() != version {
                changed = true;
                self.unfinished |= set.refresh(&mut self.lod_tables);
            }
            self.refines |= set.refines;
            self.has_blended |= set.streamed.has_blended();
            true
        });
        changed |= self.sets.len() < sets_before && self.collect_garbage();
        let is_outdated = |held: &&mut HeldCell| changed || !held.binding.is_bound;
        cells.iter_mut().filter(is_outdated).map(|held| self.bind(held)).count() > 0
    }

    fn demand(&mut self, held: &mut HeldCell, focus: &Focus) {
        let cell = &held.loaded.cell;
        if held.binding.sets.is_empty() {
            held.binding.sets.extend(cell.sets().iter().map(|file| self.slot_of(file)));
        }
        let mut all_parsed = true;
        let mut from_afar = None;
        for (&slot, uses) in held.binding.sets.iter().zip(&held.loaded.uses_by_set) {
            let set = &mut self.sets[slot as usize];
            set.priority = set.priority.max(Some(held.priority));
            all_parsed &= set.streamed.set().is_some();
            let uses = &held.loaded.uses[uses.start as usize..uses.end as usize];
            if set.refines {
                let from_afar = *from_afar.get_or_insert_with(|| px_per_m_from_afar(held, focus));
                for used in uses {
                    let own = || focus.px_per_m(&DAabb::from(used.bounds).translated(cell.origin()));
                    set.raise(used.model, used.scale * from_afar.unwrap_or_else(own));
                }
            } else if !held.binding.is_known {
                uses.iter().for_each(|used| set.introduce(used.model));
            }
        }
        held.binding.is_known |= all_parsed;
    }

    fn slot_of(&mut self, file: &FileRef) -> u32 {
        *self.slots.entry(*file).or_insert_with(|| {
            self.sets.insert(HeldSet {
                streamed: StreamedSet::new(*file),
                priority: None,
                px_per_m: Vec::new(),
                stray: None,
                kinds: Vec::new(),
                introduced: Vec::new(),
                refines: false,
            }) as u32
        })
    }

    /// Forgets the buckets of sets that have gone. True if every cell must be bound again.
    fn collect_garbage(&mut self) -> bool {
        for target in &mut self.targets {
            target.take_if(|target| !self.sets.contains(target.set as usize));
        }
        let wasteful = self.targets.iter().flatten().count() * 2 + 256 < self.targets.len();
        if wasteful {
            self.targets.truncate(1);
            self.lod_tables.truncate(1);
            self.sets.iter_mut().for_each(|(_, set)| set.kinds.fill(None));
        }
        wasteful
    }

    fn bind(&mut self, held: &mut HeldCell) {
        let binding = &mut held.binding;
        binding.kinds.clear();
        binding.has_lods = false;
        binding.models = Ok(());
        binding.is_bound = true;
        for used in &held.loaded.uses {
            let slot = binding.sets[used.set as usize];
            let kind = self.kind(slot, used.model).unwrap_or_default();
            binding.kinds.extend([kind, Kind { bucket: kind.bucket + MIRRORED, ..kind }]);
            binding.has_lods |= kind.lod_table != 0;
            if let Err(absent @ (Absent::Loading | Absent::Shed)) =
                self.sets[slot as usize].streamed.best_lod(used.model, 0)
            {
                binding.models = binding.models.max(Err(absent));
            }
        }
    }

    fn kind(&mut self, slot: u32, model: u32) -> Option<Kind> {
        let set = &mut self.sets[slot as usize];
        let kind = set.kinds.get_mut(model as usize)?;
        if kind.is_none() {
            let lods = set.streamed.set()?.models[model as usize].lods.len();
            let lod_table = if lods > 1 { self.lod_tables.len() as u32 } else { 0 };
            *kind = Some(Kind { bucket: self.targets.len() as u32 * BUCKETS_PER_LOD, lod_table });
            self.lod_tables.extend((lods > 1).then(|| set.streamed.lod_table(model, lods)));
            self.targets.extend((0..lods as u8).map(|lod| Some(Target { set: slot, model, lod })));
        }
        *kind
    }
}

/// The pixels that a metre covers anywhere in a cell, or `None` if a viewpoint is so near that its models differ.
fn px_per_m_from_afar(held: &HeldCell, focus: &Focus) -> Option<f32> {
    // A cell that is only prefetched asks for no more than the coarsest.
    if !held.priority.needed {
        return Some(0.0);
    }
    let reach = held.record.reach.get();
    let mut distances_m = focus.viewpoints.iter().map(|viewpoint| f64::from(viewpoint.distances(&reach).needed_m));
    distances_m.all(|distance_m| distance_m.powi(2) >= reach.size().length_squared()).then(|| focus.px_per_m(&reach))
}

impl HeldSet {
    fn raise(&mut self, model: u32, px_per_m: f32) {
        match self.px_per_m.get_mut(model as usize) {
            Some(most) => *most = most.max(px_per_m),
            None => self.stray = self.streamed.set().map(|_| model),
        }
    }

    /// For a set with nothing to refine. A town's thousands of buildings share a mesh and a few materials, so asking
    /// for the few models that bring something new is asking for all.
    fn introduce(&mut self, model: u32) {
        let Some(set) = self.streamed.set() else { return };
        let is_new = set.models.get(model as usize).is_none_or(|model| {
            let materials = model.lods[0].parts.iter().map(|part| set.meshes.len() + part.material as usize);
            let needs = materials.chain([model.lods[0].mesh as usize]);
            needs.filter(|&need| !std::mem::replace(&mut self.introduced[need], true)).count() > 0
        });
        if is_new {
            self.raise(model, 0.0);
        }
    }

    /// Follows a change in what has arrived. True if the set itself just did.
    fn refresh(&mut self, lod_tables: &mut [LodTable]) -> bool {
        let Some(set) = self.streamed.set() else { return false };
        let is_new = self.kinds.len() != set.models.len();
        if is_new {
            self.kinds = vec![None; set.models.len()];
            self.px_per_m = vec![-1.0; set.models.len()];
            self.introduced = vec![false; set.meshes.len() + set.materials.len()];
            self.refines = set.textures.iter().any(|chain| chain.levels.len() > 1)
                || set.models.iter().any(|model| model.lods.len() > 1);
        }
        for (model, kind) in (0..).zip(&self.kinds) {
            if let Some(kind) = kind.filter(|kind| kind.lod_table != 0) {
                lod_tables[kind.lod_table as usize] = self.streamed.lod_table(model, usize::MAX);
            }
        }
        is_new
    }
}
