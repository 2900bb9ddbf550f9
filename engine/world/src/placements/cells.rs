//! The cells that the manager holds.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use timberline_format::{Cell, CellKey, CellRecord, CheckedFile, Error, FileRef};
use timberline_scene::{Bytes, Fade, Instance, InstancesId, Payload};
use timberline_spatial::{Aabb, DAabb};

use super::groups::Groups;
use super::ranges::{table, table_records};
use super::tables::Binding;
use crate::stream::{Cost, Key, Loaded, Priority};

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
    /// For each set, its stretch of `uses`.
    pub uses_by_set: Vec<Range<u32>>,
    pub groups: Groups,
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
        let mut cost = Cost::kept(&record.file).with_instances(record.records.saturating_add(table_records));
        cost.passing_bytes += u64::from(table_records) * size_of::<Instance>() as u64;
        // Its uses, its list of sets and its binding.
        cost.kept_bytes += u64::from(record.models) * 96 + Groups::bytes(record.placements, record.models);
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
            (used.scale, used.bounds) =
                (used.scale.max(instance.scale.abs()), used.bounds.union(tree.item_bounds(item)));
        }
        let id = InstancesId::unique();
        let instances = cell.instances().clone().with_table(if has_table { table(&cell) } else { Bytes::default() });
        let payload = (!cell.is_empty()).then_some(Payload::Instances(id, instances));
        let first_use = |set| uses.partition_point(|used| used.set < set) as u32;
        let uses_by_set = (0..cell.sets().len() as u32).map(|set| first_use(set)..first_use(set + 1)).collect();
        Ok(Loaded::new(Self { groups: Groups::new(&cell), cell, id, uses, uses_by_set, is_edited: false }, payload))
    }
}

pub(super) struct HeldCell {
    pub record: CellRecord,
    pub loaded: Arc<LoadedCell>,
    pub priority: Priority,
    pub binding: Binding,
    /// Solid unless it is being swapped with a far cell.
    pub fade: Fade,
    /// Its placements that edits have taken out, in order, and the version of the edits that they are from.
    pub hidden: Vec<u32>,
    pub hidden_version: u64,
    /// The last plans that wanted it and that drew it.
    pub wanted_in: u64,
    pub drawn_in: Option<u64>,
}

/// A cell to draw. Its box is here so that one out of view is never touched.
#[derive(Clone, Copy)]
pub(super) struct DrawnCell {
    pub reach: DAabb,
    pub place: u32,
    pub distance_m: f32,
    pub key: CellKey,
    pub has_lights: bool,
    /// It has been replaced, and is drawn only until its fade ends.
    pub is_outgoing: bool,
}

impl DrawnCell {
    pub fn new(record: &CellRecord, place: u32, distance_m: f32) -> Self {
        Self {
            reach: record.reach.get(),
            place,
            distance_m,
            key: record.key,
            has_lights: record.lights > 0,
            is_outgoing: false,
        }
    }
}

#[derive(Default)]
pub(super) struct Cells {
    slots: Vec<Option<HeldCell>>,
    free: Vec<u32>,
    places: FxHashMap<(Key, CellKey, bool), u32>,
    /// Counts plans.
    pub plan: u64,
    /// A cell has come or gone, or become needed, since the models were planned.
    pub changed: bool,
    pub events: Vec<CellEvent>,
}

impl Cells {
    /// Keeps a cell through this plan, and gives its place.
    pub fn hold(&mut self, record: &CellRecord, loaded: Arc<LoadedCell>, priority: Priority) -> u32 {
        let name = (Key::file(&record.file), record.key, loaded.is_edited);
        let place = *self.places.entry(name).or_insert_with(|| {
            self.free.pop().unwrap_or_else(|| {
                self.slots.push(None);
                self.slots.len() as u32 - 1
            })
        });
        match &mut self.slots[place as usize] {
            Some(held) => {
                let priority = if held.wanted_in == self.plan { priority.max(held.priority) } else { priority };
                self.changed |= priority.needed != held.priority.needed;
                (held.loaded, held.priority, held.wanted_in) = (loaded, priority, self.plan);
            }
            free => {
                let (binding, wanted_in) = (Binding::default(), self.plan);
                self.events.extend((record.key.level == 0 && !loaded.is_edited).then_some(CellEvent::Arrived(*record)));
                *free = Some(HeldCell {
                    record: *record,
                    loaded,
                    priority,
                    binding,
                    wanted_in,
                    drawn_in: None,
                    fade: Fade::SOLID,
                    hidden: Vec::new(),
                    hidden_version: 0,
                });
                self.changed = true;
            }
        }
        place
    }

    /// Lets go of those that this plan did not keep.
    pub fn sweep(&mut self) {
        for (place, slot) in (0..).zip(&mut self.slots) {
            if let Some(HeldCell { record, loaded, .. }) = slot.take_if(|held| held.wanted_in != self.plan) {
                self.places.remove(&(Key::file(&record.file), record.key, loaded.is_edited));
                self.free.push(place);
                self.events.extend((record.key.level == 0 && !loaded.is_edited).then_some(CellEvent::Left(record)));
                self.changed = true;
            }
        }
    }

    #[inline]
    pub fn get(&self, place: u32) -> &HeldCell {
        self.slots[place as usize].as_ref().expect("places last until the next plan")
    }

    pub fn get_mut(&mut self, place: u32) -> &mut HeldCell {
        self.slots[place as usize].as_mut().expect("places last until the next plan")
    }

    /// The cell that had this place before the last plan, if that kept it.
    pub fn find(&self, place: u32) -> Option<&HeldCell> {
        self.slots[place as usize].as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = &HeldCell> {
        self.slots.iter().flatten()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut HeldCell> {
        self.slots.iter_mut().flatten()
    }
}
