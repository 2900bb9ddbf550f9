//! Lists of wants. Each stays as it is until its owner plans again.

use slab::Slab;

use super::Priority;
use super::slots::{Slots, Want};

#[derive(Default)]
struct WantList {
    slots: Vec<usize>,
    /// While a plan is being made, the slots of the one before it.
    previous: Vec<usize>,
    plan: u32,
    /// How many of `slots` have the priority that this list gives them.
    committed: usize,
    /// The frame that its owner last took part in.
    frame: u64,
}

#[derive(Default)]
pub(super) struct WantLists(Slab<WantList>);

impl WantLists {
    pub fn add(&mut self, slots: &mut Slots) -> usize {
        let list = self.0.insert(WantList::default());
        slots.list_is_outdated.resize(slots.list_is_outdated.len().max(list + 1), false);
        slots.list_is_outdated[list] = true;
        list
    }

    pub fn remove(&mut self, list: usize, slots: &mut Slots) {
        self.restart(list, slots);
        self.commit(list, slots);
        self.0.remove(list);
    }

    pub fn note_frame(&mut self, list: usize, frame: u64) {
        self.0[list].frame = frame;
    }

    /// True if an owner that took part in `frame` has yet to see a change of its items.
    pub fn any_is_outdated(&self, frame: u64, slots: &Slots) -> bool {
        self.0.iter().any(|(list, own)| own.frame == frame && slots.list_is_outdated[list])
    }

    /// Begins a plan. What it does not want again is let go at the next [`commit`](Self::commit).
    pub fn restart(&mut self, list: usize, slots: &mut Slots) {
        self.commit(list, slots);
        let own = &mut self.0[list];
        std::mem::swap(&mut own.slots, &mut own.previous);
        own.plan = own.plan.wrapping_add(1);
        own.committed = 0;
        slots.list_is_outdated[list] = false;
    }

    #[inline]
    pub fn want(&mut self, list: usize, index: usize, priority: Priority, slots: &mut Slots) {
        let own = &mut self.0[list];
        let want = Want { list: list as u32, plan: own.plan, priority };
        let wants = slots.wants_mut(index);
        match wants.iter_mut().find(|known| known.list == want.list) {
            Some(known) if known.plan == want.plan => {
                if priority > known.priority {
                    known.priority = priority;
                    // It may have been committed already.
                    own.committed = 0;
                }
                return;
            }
            Some(known) => *known = want,
            None => wants.push(want),
        }
        own.slots.push(index);
    }

    /// Passes a list's changes on to the slots.
    pub fn commit(&mut self, list: usize, slots: &mut Slots) {
        let own = &mut self.0[list];
        for index in own.previous.drain(..) {
            let wants = slots.wants_mut(index);
            if let Some(outdated) = wants.iter().position(|want| want.list == list as u32 && want.plan != own.plan) {
                wants.swap_remove(outdated);
                slots.follow_wants(index);
            }
        }
        own.slots[own.committed..].iter().for_each(|&index| slots.follow_wants(index));
        own.committed = own.slots.len();
    }
}
