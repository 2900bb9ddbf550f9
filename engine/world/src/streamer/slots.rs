//! The state of every item that is wanted or held, with running totals.
//!
//! A slot changes only through [`Slots::edit`], which keeps the totals and the work sets true. So a turn of the
//! scheduler costs what has changed, and not what is loaded.

use std::any::TypeId;
use std::ops::Index;
use std::path::PathBuf;
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};
use slab::Slab;
use smallvec::SmallVec;
use timberline_scene::{Payload, ResourceId};

use super::budget::{Memory, Plan};
use super::workers::{Job, Value};
use super::{Absent, Cost, Key, Priority};

/// Names one of a world's renderers. It is never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RendererId(pub(super) u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct SlotKey {
    pub key: Key,
    pub value_type: TypeId,
    /// An item with payloads belongs to one renderer. One without is shared by all.
    pub renderer: Option<RendererId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Idle,
    /// Its memory is reserved, and the workers have its job.
    Loading,
    /// Its payloads wait to be offered.
    Loaded,
    Uploading,
    Ready,
}

/// What a loaded item owns.
pub(super) struct Content {
    pub value: Value,
    pub payloads: Vec<Payload>,
    /// The ids of the payloads that have been offered.
    pub offered: Vec<ResourceId>,
}

pub(super) struct Fault {
    pub path: PathBuf,
    /// Whether the file has changed since, so that it is worth another try.
    pub may_retry: bool,
}

/// One list's want of an item.
#[derive(Clone, Copy)]
pub(super) struct Want {
    pub list: u32,
    /// The list's plan that last asked for it.
    pub plan: u32,
    pub priority: Priority,
}

pub(super) struct Slot {
    pub key: SlotKey,
    pub stage: Stage,
    pub cost: Cost,
    /// The highest among its wants; `None` if nobody wants it.
    pub priority: Option<Priority>,
    /// Since when it has been ready and not wanted.
    pub lingers_since: Option<Duration>,
    pub is_shed: bool,
    pub fault: Option<Fault>,
    /// What makes it, until that is handed to the workers.
    pub job: Option<Job>,
    pub content: Option<Content>,
}

impl Slot {
    #[inline]
    pub fn value(&self) -> Result<&Value, Absent> {
        match &self.content {
            Some(content) if self.stage == Stage::Ready => Ok(&content.value),
            _ if self.is_shed => Err(Absent::Shed),
            _ if self.fault.is_some() => Err(Absent::Failed),
            _ => Err(Absent::Loading),
        }
    }

    pub fn held(&self) -> Memory {
        match self.stage {
            Stage::Idle => Memory::default(),
            Stage::Ready => Memory::steady(self.cost),
            _ => Memory::peak(self.cost),
        }
    }

    /// Wanted, and not known to be bad.
    pub fn is_candidate(&self) -> bool {
        self.priority.is_some() && self.fault.as_ref().is_none_or(|fault| fault.may_retry)
    }

    /// A candidate that the budget has room for.
    pub fn is_planned(&self) -> bool {
        self.is_candidate() && !self.is_shed
    }

    fn totals(&self) -> Totals {
        let only_if = |condition: bool, memory: Memory| if condition { memory } else { Memory::default() };
        let absent = self.value().err();
        let is_needed = self.priority.is_some_and(|priority| priority.needed);
        let is_needed_and = |reason| is_needed && absent == Some(reason);
        let held_or_soon = if self.stage == Stage::Idle { Memory::peak(self.cost) } else { self.held() };
        Totals {
            held: self.held(),
            candidates: only_if(self.is_candidate() && !Plan::is_negligible(self.cost), Memory::steady(self.cost)),
            planned: only_if(self.is_planned(), held_or_soon),
            ready: only_if(self.stage == Stage::Ready, self.held()),
            lingering: only_if(self.lingers_since.is_some(), self.held()),
            loading: only_if(self.stage == Stage::Loading, self.held()),
            needed_shed: only_if(is_needed_and(Absent::Shed), Memory::steady(self.cost)),
            loading_count: (self.stage == Stage::Loading).into(),
            shed_count: self.is_shed.into(),
            pending_count: is_needed_and(Absent::Loading).into(),
            prefetching_count: (self.priority.is_some() && !is_needed && absent == Some(Absent::Loading)).into(),
            needed_shed_count: is_needed_and(Absent::Shed).into(),
            failed_count: is_needed_and(Absent::Failed).into(),
        }
    }

    /// Whether it belongs to each of the work sets: `startable`, `in_transit` and `faulty`.
    fn memberships(&self) -> [bool; 3] {
        [
            self.stage == Stage::Idle && self.is_planned() && self.job.is_some(),
            matches!(self.stage, Stage::Loaded | Stage::Uploading),
            self.fault.is_some(),
        ]
    }
}

macro_rules! totals {
    ($($(#[$doc:meta])* $field:ident: $type:ty,)*) => {
        /// Sums over all slots.
        #[derive(Clone, Copy, Default)]
        pub(super) struct Totals {
            $($(#[$doc])* pub $field: $type,)*
        }

        impl Totals {
            fn replace(&mut self, before: &Self, after: &Self) {
                $(self.$field = self.$field - before.$field + after.$field;)*
            }
        }
    };
}

totals! {
    held: Memory,
    /// What all candidates would hold once ready.
    candidates: Memory,
    planned: Memory,
    ready: Memory,
    lingering: Memory,
    loading: Memory,
    needed_shed: Memory,
    loading_count: u32,
    shed_count: u32,
    pending_count: u32,
    prefetching_count: u32,
    needed_shed_count: u32,
    failed_count: u32,
}

#[derive(Default)]
pub(super) struct Slots {
    slab: Slab<(Slot, SmallVec<[Want; 2]>)>,
    by_key: FxHashMap<SlotKey, usize>,
    pub totals: Totals,
    /// The part of `totals.held.gpu` on each renderer.
    pub gpu_bytes: FxHashMap<RendererId, u64>,
    /// Planned items whose job has not been started.
    pub startable: FxHashSet<usize>,
    /// Items that are loaded, and not yet resident.
    pub in_transit: FxHashSet<usize>,
    pub faulty: FxHashSet<usize>,
    /// Items that are no longer planned, and may have something to let go of.
    pub unplanned: Vec<usize>,
    /// For each list of wants, whether one of its items would now be answered differently.
    pub list_is_outdated: Vec<bool>,
    /// Whether a candidate, its cost or its priority has changed since the scheduler's last plan.
    pub plan_is_outdated: bool,
}

impl Index<usize> for Slots {
    type Output = Slot;

    #[inline]
    fn index(&self, index: usize) -> &Slot {
        &self.slab[index].0
    }
}

impl Slots {
    #[inline]
    pub fn find(&self, key: &SlotKey) -> Option<usize> {
        self.by_key.get(key).copied()
    }

    /// Whether a slot has lingered, unwanted, since exactly this time.
    pub fn has_lingered_since(&self, index: usize, since: Duration) -> bool {
        self.get(index).is_some_and(|slot| slot.lingers_since == Some(since))
    }

    pub fn count(&self) -> usize {
        self.slab.len()
    }

    pub fn get(&self, index: usize) -> Option<&Slot> {
        self.slab.get(index).map(|(slot, _)| slot)
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &Slot)> {
        self.slab.iter().map(|(index, (slot, _))| (index, slot))
    }

    /// Adds an idle slot that nobody wants yet.
    pub fn insert(&mut self, key: SlotKey, cost: Cost) -> usize {
        let slot = Slot {
            key,
            stage: Stage::Idle,
            cost,
            priority: None,
            lingers_since: None,
            is_shed: false,
            fault: None,
            job: None,
            content: None,
        };
        let index = self.slab.insert((slot, SmallVec::new()));
        self.by_key.insert(key, index);
        index
    }

    /// Frees an idle slot that nobody wants.
    pub fn remove(&mut self, index: usize) {
        self.edit(index, |slot| {
            slot.fault = None;
            slot.is_shed = false;
        });
        self.by_key.remove(&self.slab.remove(index).0.key);
    }

    /// Call [`follow_wants`](Self::follow_wants) after changing them.
    #[inline]
    pub fn wants_mut(&mut self, index: usize) -> &mut SmallVec<[Want; 2]> {
        &mut self.slab[index].1
    }

    /// Gives a slot the highest priority among its wants.
    #[inline]
    pub fn follow_wants(&mut self, index: usize) {
        let (slot, wants) = &mut self.slab[index];
        let priority = wants.iter().map(|want| want.priority).max();
        self.plan_is_outdated |= priority != slot.priority;
        if priority.map(|it| it.needed) == slot.priority.map(|it| it.needed) {
            // No total depends on the size on screen.
            slot.priority = priority;
        } else {
            self.edit(index, |slot| {
                slot.priority = priority;
                slot.lingers_since = None;
            });
        }
    }

    pub fn edit<R>(&mut self, index: usize, change: impl FnOnce(&mut Slot) -> R) -> R {
        let (slot, wants) = &mut self.slab[index];
        let totals_before = slot.totals();
        let memberships_before = slot.memberships();
        let absent_before = slot.value().err();
        let (was_planned, was_wanted) = (slot.is_planned(), slot.priority.is_some());
        let was_loading = slot.stage == Stage::Loading;

        let result = change(slot);

        let totals = slot.totals();
        self.totals.replace(&totals_before, &totals);
        self.plan_is_outdated |= totals.candidates != totals_before.candidates;
        if let Some(renderer) = slot.key.renderer.filter(|_| totals.held.gpu != totals_before.held.gpu) {
            let bytes = self.gpu_bytes.entry(renderer).or_default();
            *bytes = *bytes - totals_before.held.gpu + totals.held.gpu;
        }
        let sets = [&mut self.startable, &mut self.in_transit, &mut self.faulty];
        for (set, (was_member, is_member)) in
            sets.into_iter().zip(memberships_before.into_iter().zip(slot.memberships()))
        {
            if is_member && !was_member {
                set.insert(index);
            } else if was_member && !is_member {
                set.remove(&index);
            }
        }
        let has_ended = was_loading && slot.stage != Stage::Loading;
        if !slot.is_planned() && (was_planned || has_ended || was_wanted && slot.priority.is_none()) {
            self.unplanned.push(index);
        }
        // A job that has ended without a result is used up, and only a list's owner can supply another.
        if slot.value().err() != absent_before || has_ended && slot.stage == Stage::Idle && slot.job.is_none() {
            wants.iter().for_each(|want| self.list_is_outdated[want.list as usize] = true);
        }
        result
    }
}
