//! The models that the held cells use, and the tables that turn a placement into a bucket of the draw list.
//!
//! A model has four buckets for each LOD: mirrored or not, fading or not. Its *ladder* gives the LOD for each size on
//! screen, and names only LODs that have arrived. So choosing a LOD is a subtraction and a look-up.

use rustc_hash::FxHashMap;
use timberline_format::{FileRef, SizeClass};
use timberline_spatial::DAabb;

use super::cells::{Cells, HeldCell};
use crate::StreamedSet;
use crate::stream::{Absent, Focus, Priority, Stream};

/// A ladder's rungs are size classes on screen, in units of the error allowed. Rung 0 is half that error, below which
/// things are dropped. The top one is the full model.
pub(super) const RUNGS: usize = 128;
pub(super) const RUNG_OF_ONE: i32 = SizeClass::PER_OCTAVE;
/// A cross-fade spans this many rungs, a fifth of the distance. It ends where the coarser LOD's error is at its limit.
pub(super) const FADE_RUNGS: i32 = 2;
/// Set on the rungs of a ladder that lie in a cross-fade.
pub(super) const IN_FADE: u8 = 0x80;
/// What to add to a bucket for its fading twin.
pub(super) const FADING: u32 = 2;
pub(super) const BUCKETS_PER_LOD: usize = 4;

/// For each rung, what to add to a model's first bucket.
pub(super) type Ladder = [u8; RUNGS];

/// Where one model, mirrored or not, finds its buckets. The default is the bucket of what cannot be drawn.
#[derive(Clone, Copy, Default)]
pub(super) struct Kind {
    pub bucket: u32,
    /// 0 for a model with one LOD.
    pub ladder: u32,
}

/// What the buckets of one LOD draw.
#[derive(Clone, Copy)]
struct Target {
    set: u32,
    model: u32,
    lod: u8,
}

/// A cell's palette, resolved.
pub(super) struct Binding {
    /// By [`Cell::kinds`](timberline_format::Cell::kinds). Empty until the models have been planned.
    pub kinds: Vec<Kind>,
    /// Whether any of its models has more than one LOD.
    pub has_lods: bool,
    /// Whether all its models can be drawn, bad ones aside.
    pub models: Result<(), Absent>,
    sets: Vec<u32>,
    is_bound: bool,
    /// Whether its sets have been told of its models. Those with nothing to refine remember them.
    is_known: bool,
}

impl Default for Binding {
    fn default() -> Self {
        Self {
            kinds: Vec::new(),
            has_lods: false,
            models: Err(Absent::Loading),
            sets: Vec::new(),
            is_bound: false,
            is_known: false,
        }
    }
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
    sets: Vec<Option<HeldSet>>,
    places: FxHashMap<FileRef, u32>,
    /// Only ever appended to, until more than half belong to sets that have gone.
    targets: Vec<Option<Target>>,
    pub ladders: Vec<Ladder>,
    /// A set has arrived, and its models are yet to be asked for.
    pub unfinished: bool,
    pub refines: bool,
    pub has_blended: bool,
}

impl Tables {
    pub fn new() -> Self {
        let (sets, places, unfinished, refines, has_blended) = Default::default();
        Self { sets, places, targets: vec![None], ladders: vec![[0; RUNGS]], unfinished, refines, has_blended }
    }

    pub fn buckets(&self) -> usize {
        self.targets.len() * BUCKETS_PER_LOD
    }

    /// What a bucket draws: the set, the model in it, and the LOD.
    pub fn target(&self, bucket: u32) -> Option<(&StreamedSet, u32, usize)> {
        let Target { set, model, lod } = self.targets[bucket as usize / BUCKETS_PER_LOD]?;
        Some((&self.sets[set as usize].as_ref()?.streamed, model, lod.into()))
    }

    /// How many LODs a kind's model has.
    pub fn lods(&self, kind: Kind) -> usize {
        let model = self.target(kind.bucket).and_then(|(set, model, _)| set.set()?.models.get(model as usize));
        model.map_or(0, |model| model.lods.len())
    }

    /// Changes whenever a mesh or a material of a cell's models does.
    pub fn version(&self, binding: &Binding) -> u64 {
        binding.sets.iter().flat_map(|&set| &self.sets[set as usize]).map(|set| set.streamed.version()).sum()
    }

    /// Wants the models of all held cells, and brings their bindings up to date. True if any needed that.
    pub fn plan(&mut self, stream: &mut Stream<'_>, cells: &mut Cells) -> bool {
        cells.iter_mut().for_each(|held| self.demand(held, stream.focus()));
        let (mut changed, mut dropped) = (false, false);
        (self.unfinished, self.refines, self.has_blended) = (false, false, false);
        for slot in &mut self.sets {
            let Some(set) = slot else { continue };
            let Some(priority) = set.priority.take() else {
                self.places.remove(set.streamed.file());
                (*slot, dropped) = (None, true);
                continue;
            };
            let version = set.streamed.version();
            let used = (0..).zip(set.px_per_m.iter().copied()).filter(|&(_, px_per_m)| px_per_m >= 0.0);
            set.streamed.want(stream, priority.below(), used.chain(set.stray.take().map(|model| (model, 0.0))));
            if set.refines {
                set.px_per_m.fill(-1.0);
            }
            if set.streamed.version() != version {
                changed = true;
                self.unfinished |= set.refresh(&mut self.ladders);
            }
            self.refines |= set.refines;
            self.has_blended |= set.streamed.has_blended();
        }
        changed |= dropped && self.collect_garbage();
        let is_outdated = |held: &&mut HeldCell| changed || !held.binding.is_bound;
        cells.iter_mut().filter(is_outdated).map(|held| self.bind(held)).count() > 0
    }

    fn demand(&mut self, held: &mut HeldCell, focus: &Focus) {
        let cell = &held.loaded.cell;
        if held.binding.sets.is_empty() {
            held.binding.sets.extend(cell.sets().iter().map(|file| self.place_of(file)));
        }
        let (mut all_parsed, mut cell_distance_m) = (true, None);
        for (&place, uses) in held.binding.sets.iter().zip(&held.loaded.uses_by_set) {
            let set = self.sets[place as usize].as_mut().expect("kept while a cell names it");
            set.priority = set.priority.max(Some(held.priority));
            all_parsed &= set.streamed.set().is_some();
            let uses = &held.loaded.uses[uses.start as usize..uses.end as usize];
            if set.refines {
                let reach = held.record.reach.get();
                let distance_m = *cell_distance_m.get_or_insert_with(|| focus.distances(&reach).needed_m);
                // From afar, all of a cell's models are as good as equally far.
                let near = f64::from(distance_m).powi(2) < reach.size().length_squared();
                for used in uses {
                    let bounds = || DAabb::from(used.bounds).translated(cell.origin());
                    let distance_m = if near { focus.distances(&bounds()).needed_m } else { distance_m };
                    // A cell that is only prefetched asks for no more than the coarsest.
                    set.raise(used.model, if held.priority.needed { focus.px(used.scale, distance_m) } else { 0.0 });
                }
            } else if !held.binding.is_known {
                uses.iter().for_each(|used| set.introduce(used.model));
            }
        }
        held.binding.is_known |= all_parsed;
    }

    fn place_of(&mut self, file: &FileRef) -> u32 {
        *self.places.entry(*file).or_insert_with(|| {
            let place = self.sets.iter().position(Option::is_none).unwrap_or(self.sets.len());
            self.sets.resize_with(self.sets.len().max(place + 1), || None);
            let (streamed, (priority, px_per_m, stray, kinds, introduced, refines)) =
                (StreamedSet::new(*file), Default::default());
            self.sets[place] = Some(HeldSet { streamed, priority, px_per_m, stray, kinds, introduced, refines });
            place as u32
        })
    }

    /// True if every cell must be bound again.
    fn collect_garbage(&mut self) -> bool {
        for target in &mut self.targets {
            target.take_if(|target| self.sets[target.set as usize].is_none());
        }
        let wasteful = self.targets.iter().flatten().count() * 2 + 256 < self.targets.len();
        if wasteful {
            self.targets.truncate(1);
            self.ladders.truncate(1);
            self.sets.iter_mut().flatten().for_each(|set| set.kinds.fill(None));
        }
        wasteful
    }

    fn bind(&mut self, held: &mut HeldCell) {
        let binding = &mut held.binding;
        binding.kinds.clear();
        (binding.has_lods, binding.models, binding.is_bound) = (false, Ok(()), true);
        for used in &held.loaded.uses {
            let place = binding.sets[used.set as usize];
            let kind = self.kind(place, used.model).unwrap_or_default();
            binding.kinds.extend([kind, Kind { bucket: kind.bucket + 1, ..kind }]);
            binding.has_lods |= kind.ladder != 0;
            let absent = self.sets[place as usize].as_ref().and_then(|set| set.streamed.best_lod(used.model, 0).err());
            if let Some(absent @ (Absent::Loading | Absent::Shed)) = absent {
                binding.models = binding.models.max(Err(absent));
            }
        }
    }

    fn kind(&mut self, place: u32, model: u32) -> Option<Kind> {
        let set = self.sets[place as usize].as_mut()?;
        let kind = set.kinds.get_mut(model as usize)?;
        if kind.is_none() {
            let lods = set.streamed.set()?.models[model as usize].lods.len();
            let ladder = if lods > 1 { self.ladders.len() as u32 } else { 0 };
            *kind = Some(Kind { bucket: (self.targets.len() * BUCKETS_PER_LOD) as u32, ladder });
            self.ladders.extend((lods > 1).then(|| ladder_of(&set.streamed, model)));
            self.targets.extend((0..lods as u8).map(|lod| Some(Target { set: place, model, lod })));
        }
        *kind
    }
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
    fn refresh(&mut self, ladders: &mut [Ladder]) -> bool {
        let Some(set) = self.streamed.set() else { return false };
        let is_new = self.kinds.len() != set.models.len();
        if is_new {
            (self.kinds, self.px_per_m) = (vec![None; set.models.len()], vec![-1.0; set.models.len()]);
            self.introduced = vec![false; set.meshes.len() + set.materials.len()];
            self.refines = set.textures.iter().any(|chain| chain.levels.len() > 1)
                || set.models.iter().any(|model| model.lods.len() > 1);
        }
        for (model, kind) in (0..).zip(&self.kinds) {
            if let Some(kind) = kind.filter(|kind| kind.ladder != 0) {
                ladders[kind.ladder as usize] = ladder_of(&self.streamed, model);
            }
        }
        is_new
    }
}

fn ladder_of(streamed: &StreamedSet, index: u32) -> Ladder {
    let mut ladder = [0; RUNGS];
    let Some(model) = streamed.set().map(|set| &set.models[index as usize]) else { return ladder };
    for (wanted, lod) in model.lods.iter().enumerate() {
        // A LOD serves up to the size at which its error is the error allowed.
        let ratio = (model.aabb().size().length() / lod.error_m).min(1e9);
        let rungs = SizeClass::of(ratio) - SizeClass::ONE_METRE + RUNG_OF_ONE;
        let rungs = if wanted == 0 { RUNGS } else { rungs.clamp(0, RUNGS as i32 - 1) as usize };
        ladder[..rungs].fill((streamed.best_lod(index, wanted).unwrap_or(0) * BUCKETS_PER_LOD) as u8);
    }
    for rung in 0..RUNGS {
        ladder[rung] |= if ladder[rung] != ladder[(rung + FADE_RUNGS as usize).min(RUNGS - 1)] { IN_FADE } else { 0 };
    }
    ladder
}
