//! The cells that the manager holds.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use rustc_hash::FxHashMap;
use slab::Slab;
use timberline_format::{Cell, CellKey, CellRecord, CheckedFile, Error, FileRef};
use timberline_scene::proxy::MERGED_GUID;
use timberline_scene::{Bytes, Fade, Instance, InstancesId, Payload};
use timberline_spatial::{Aabb, DAabb, LEAF_ITEMS};

use super::groups::Groups;
use super::hidden::Hidden;
use crate::managers::culling::{CoarsestLeaf, Instances, Kind, bounds_table, table_records};
use crate::stream::{Absent, Cost, Key, Loaded, Priority};

/// An ordinary cell, or one part of it, coming or going. Far cells make no events.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum CellEvent {
    /// It has loaded, shortly before it is needed if there was time.
    Arrived(CellRecord),
    /// It was left behind, switched off, shed or recompiled.
    Left(CellRecord),
}

/// How a cell uses one model of its palette.
#[derive(Clone, Copy)]
pub(super) struct ModelUse {
    /// An index into the cell's sets.
    pub set: u32,
    /// An index into that set's models.
    pub model: u32,
    /// The greatest scale that it is placed at.
    pub scale: f32,
    /// Around its placements, in the cell's space.
    pub bounds: Aabb,
    /// Whether any of them is not mirrored, and whether any is.
    pub windings: [bool; 2],
}

/// A cell as a worker hands it over.
pub(super) struct LoadedCell {
    pub cell: Cell,
    pub id: InstancesId,
    /// In order of set.
    pub uses: Vec<ModelUse>,
    /// For each set, its range of `uses`.
    pub uses_by_set: Vec<Range<u32>>,
    pub groups: Groups,
    /// Whether any of its meshes is merged from many objects.
    pub has_merged: bool,
    /// True if it holds edits, and is no file of the world.
    pub is_edited: bool,
}

impl LoadedCell {
    /// A cell whose ranges the renderer culls has a table on the GPU, and so is another item.
    pub fn key(file: &FileRef, has_table: bool) -> Key {
        Key::from(u128::from_ne_bytes(file.checksum) ^ u128::from(has_table))
    }

    pub fn cost(record: &CellRecord, has_table: bool) -> Cost {
        let table_records = if has_table { table_records(record.placements) } else { 0 };
        // While it is unpacked, it also takes its file and a box for each placement.
        let passing_bytes = u64::from(record.file.bytes) + u64::from(record.placements) * size_of::<Aabb>() as u64;
        let cost = Cost { kept_bytes: Cell::memory_bytes(record), passing_bytes, gpu_bytes: 0 };
        let mut cost = cost.with_instances(record.records.saturating_add(table_records));
        cost.passing_bytes += u64::from(table_records) * size_of::<Instance>() as u64;
        // Its uses and its binding.
        cost.kept_bytes += u64::from(record.models) * 72 + Groups::bytes(record.placements, record.models);
        cost.kept_bytes += u64::from(record.placements.div_ceil(LEAF_ITEMS)) * size_of::<CoarsestLeaf>() as u64;
        cost
    }

    pub fn parse(file: &CheckedFile, has_table: bool) -> Result<Loaded<Self>, Error> {
        let cell = Cell::read(file)?;
        let unused = |(set, model)| ModelUse { set, model, scale: 0.0, bounds: Aabb::EMPTY, windings: [false; 2] };
        let mut uses: Vec<_> = cell.palette_places().map(unused).collect();
        let tree = cell.tree();
        for ((item, &kind), instance) in (0..).zip(cell.kinds()).zip(cell.instances().records()) {
            let used = &mut uses[usize::from(kind / 2)];
            used.windings[usize::from(kind % 2)] = true;
            used.scale = used.scale.max(instance.scale.abs());
            used.bounds = used.bounds.union(tree.item_bounds(item));
        }
        let id = InstancesId::unique();
        let instances = cell.instances().clone().with_table(if has_table {
            bounds_table(instances_of(&cell))
        } else {
            Bytes::default()
        });
        let payload = (!cell.is_empty()).then_some(Payload::Instances(id, instances));
        let first_use = |set| uses.partition_point(|used| used.set < set) as u32;
        let uses_by_set = (0..cell.sets().len() as u32).map(|set| first_use(set)..first_use(set + 1)).collect();
        let has_merged = (0..cell.len()).any(|placement| cell.guid(placement) == MERGED_GUID);
        let groups = Groups::new(&cell);
        Ok(Loaded::new(Self { groups, cell, id, uses, uses_by_set, has_merged, is_edited: false }, payload))
    }
}

pub(super) fn instances_of(cell: &Cell) -> Instances<'_> {
    Instances { tree: cell.tree(), kinds: cell.kinds(), sizes: cell.sizes() }
}

/// A model of a cell's palette that has a cluster hierarchy.
pub(super) struct DenseUse {
    pub palette_index: u16,
    pub hierarchy: FileRef,
    /// Of its finest ordinary LOD.
    pub error_m: f32,
}

/// A cell's palette, resolved against the models that have arrived.
pub(super) struct Binding {
    /// By [`Cell::kinds`]. Empty until the models have been planned.
    pub kinds: Vec<Kind>,
    /// False while any of those lacks its set.
    pub has_all_kinds: bool,
    /// For each leaf. Empty while a finer LOD stands in for any model's coarsest.
    pub coarsest: Vec<CoarsestLeaf>,
    /// The greatest key in those.
    pub greatest_key: u8,
    /// Whether any of its models has more than one LOD.
    pub has_lods: bool,
    pub dense: Vec<DenseUse>,
    /// Whether all its models can be drawn, bad ones aside.
    pub models: Result<(), Absent>,
    /// The slot of each of the cell's sets in the model tables.
    pub sets: Vec<u32>,
    pub is_bound: bool,
    /// Whether its sets have been told of its models. Those with nothing to refine remember them.
    pub is_known: bool,
    /// Whether it was needed when it last asked for its models, and at which distance travelled it has to again.
    pub asked_as_needed: bool,
    pub asks_again_at_m: f64,
    /// What `Tables::version` last gave, and the tables' revision then.
    pub version: AtomicU64,
    pub version_revision: AtomicU64,
}

impl Default for Binding {
    fn default() -> Self {
        Self {
            kinds: Vec::new(),
            has_all_kinds: false,
            coarsest: Vec::new(),
            greatest_key: u8::MAX,
            has_lods: false,
            dense: Vec::new(),
            models: Err(Absent::Loading),
            sets: Vec::new(),
            is_bound: false,
            is_known: false,
            asked_as_needed: false,
            asks_again_at_m: 0.0,
            version: 0.into(),
            version_revision: 0.into(),
        }
    }
}

pub(super) struct HeldCell {
    pub record: CellRecord,
    pub loaded: Arc<LoadedCell>,
    pub priority: Priority,
    pub binding: Binding,
    /// Its placements that edits have taken out, or whose layers are off.
    pub hidden: Hidden,
    /// The version of the edits that those are from; `None` if its layers have changed since.
    pub hidden_version: Option<u64>,
    /// If it is shared, which of the world's layers are shown.
    shown_layers: Option<Arc<[bool]>>,
    /// The last plan that wanted it.
    wanted_in: u64,
    /// Whether the plan before this one needed it.
    was_needed: bool,
}

impl HeldCell {
    /// Whether a placement or a light is on, by the layer that the cell gives for it.
    #[inline]
    pub fn shows(&self, layer: Option<u32>) -> bool {
        layer.zip(self.shown_layers.as_ref()).is_none_or(|(layer, shown)| shown.get(layer as usize) == Some(&true))
    }

    /// Whether it is culled here even for a renderer that culls. Ranges cost a little for each model and each hidden
    /// placement, and with this many that is more than sorting the placements. Clusters are chosen for each placement.
    pub fn is_always_listed(&self) -> bool {
        let CellRecord { models, placements, .. } = self.record;
        models > 128 && models * 16 > placements || self.hidden.len() > 64 || !self.binding.dense.is_empty()
    }

    fn name(&self) -> (Key, CellKey, bool) {
        (Key::file(&self.record.file), self.record.key, self.loaded.is_edited)
    }

    /// Far cells and edited cells make no events.
    fn makes_events(&self) -> bool {
        self.record.key.level == 0 && !self.loaded.is_edited
    }
}

/// A cell that one viewpoint draws. Its box is here so that one out of view is never touched.
#[derive(Clone, Copy)]
pub(super) struct DrawnCell {
    pub reach: DAabb,
    /// Its slot in [`Cells`].
    pub slot: u32,
    pub distance_m: f32,
    pub key: CellKey,
    pub has_lights: bool,
    /// Solid unless it is being swapped with a far cell.
    pub fade: Fade,
    /// It has been replaced, and is drawn only until its fade ends.
    pub is_outgoing: bool,
}

impl DrawnCell {
    pub fn new(record: &CellRecord, slot: u32, distance_m: f32) -> Self {
        Self {
            reach: record.reach.get(),
            slot,
            distance_m,
            key: record.key,
            has_lights: record.lights > 0,
            fade: Fade::SOLID,
            is_outgoing: false,
        }
    }
}

#[derive(Default)]
pub(super) struct Cells {
    held: Slab<HeldCell>,
    slots: FxHashMap<(Key, CellKey, bool), u32>,
    /// Counts plans.
    pub plan: u64,
    /// A cell has come or gone, or become needed, since the models were planned.
    pub changed: bool,
    pub events: Vec<CellEvent>,
}

impl Cells {
    /// Keeps a cell through this plan, and gives its slot.
    pub fn hold(&mut self, record: &CellRecord, loaded: Arc<LoadedCell>, priority: Priority) -> u32 {
        if let Some(&slot) = self.slots.get(&(Key::file(&record.file), record.key, loaded.is_edited)) {
            let held = &mut self.held[slot as usize];
            held.priority = if held.wanted_in == self.plan { priority.max(held.priority) } else { priority };
            held.loaded = loaded;
            held.wanted_in = self.plan;
            return slot;
        }
        let held = HeldCell {
            record: *record,
            loaded,
            priority,
            binding: Binding::default(),
            hidden: Hidden::default(),
            hidden_version: Some(0),
            shown_layers: None,
            wanted_in: self.plan,
            was_needed: priority.needed,
        };
        self.events.extend(held.makes_events().then_some(CellEvent::Arrived(*record)));
        self.changed = true;
        let name = held.name();
        let slot = self.held.insert(held) as u32;
        self.slots.insert(name, slot);
        slot
    }

    /// Says which layers the shared cell in a slot shows.
    pub fn show_layers(&mut self, slot: u32, shown: &Arc<[bool]>) {
        let held = &mut self.held[slot as usize];
        if held.shown_layers.as_ref().is_none_or(|before| !Arc::ptr_eq(before, shown)) {
            held.shown_layers = Some(shown.clone());
            held.hidden_version = None;
        }
    }

    /// Ends a plan, and lets go of the cells that it did not keep.
    pub fn sweep(&mut self) {
        self.held.retain(|_, held| {
            let is_kept = held.wanted_in == self.plan;
            if !is_kept {
                self.slots.remove(&held.name());
                self.events.extend(held.makes_events().then_some(CellEvent::Left(held.record)));
            }
            self.changed |=
                !is_kept || std::mem::replace(&mut held.was_needed, held.priority.needed) != held.priority.needed;
            is_kept
        });
    }

    /// Slots last until the next plan.
    #[inline]
    pub fn get(&self, slot: u32) -> &HeldCell {
        &self.held[slot as usize]
    }

    /// Whether the last plan kept the cell that had this slot before it.
    pub fn contains(&self, slot: u32) -> bool {
        self.held.contains(slot as usize)
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &HeldCell)> {
        self.held.iter().map(|(slot, held)| (slot as u32, held))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut HeldCell> {
        self.held.iter_mut().map(|(_, held)| held)
    }
}
