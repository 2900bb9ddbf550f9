//! The share of the budget that draw lists may take.
//!
//! Lists follow what is visible, which changes faster than items can be released. So a share is set aside for them
//! beforehand. Managers take words from it, nearest things first, and leave out what it has no room for. The scheduler
//! doubles the share when it runs short, and sheds items to pay for that.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use timberline_scene::InstanceRef;

use super::Budget;
use super::budget::Memory;

/// What one listed instance takes. On the host it lies in a manager's buckets. The renderer has it in a list, and on the
/// device once for each frame in flight. Arrays that grow by doubling are allowed for.
const WORD: Memory = Memory { host: 12, gpu: 16 };

/// The share is the budget divided by two to one of these powers: from a 32nd to a half.
const SMALLEST_SHIFT: u32 = 5;
const LARGEST_SHIFT: u32 = 1;
/// A share that has been four times too large for this long is halved.
const SHRINK_AFTER: Duration = Duration::from_secs(10);

pub(super) fn memory_of(words: u64) -> Memory {
    Memory { host: words.saturating_mul(WORD.host), gpu: words.saturating_mul(WORD.gpu) }
}

/// Counts of words, over all managers.
#[derive(Default)]
struct Counters {
    granted: AtomicU64,
    used: AtomicU64,
    refused: AtomicU64,
    can_grow: AtomicBool,
    /// Rises when the share shrinks.
    shrinks: AtomicU64,
}

/// The scheduler's side.
pub(super) struct ListShare {
    counters: Arc<Counters>,
    shift: u32,
    /// When the share was last well used.
    busy_at: Duration,
}

impl ListShare {
    pub fn new() -> Self {
        Self { counters: Arc::default(), shift: SMALLEST_SHIFT, busy_at: Duration::ZERO }
    }

    pub fn allowance(&self) -> ListAllowance {
        ListAllowance { counters: self.counters.clone(), used: 0.into(), refused: 0.into(), shrinks: 0 }
    }

    /// The words that the plan makes room for.
    pub fn planned_words(&self, budget: &Budget) -> u64 {
        WORD.times_in(budget) >> self.shift
    }

    pub fn granted_words(&self) -> u64 {
        self.counters.granted.load(Relaxed)
    }

    pub fn used_words(&self) -> u64 {
        self.counters.used.load(Relaxed)
    }

    pub fn refused_words(&self) -> u64 {
        self.counters.refused.load(Relaxed)
    }

    /// Fits the planned share to the last frame's lists.
    ///
    /// For a camera that moves, it grows before it is full. For one that never has, it grows only once nothing is
    /// loading, so that a still picture does not depend on which load ended first.
    pub fn adapt(&mut self, budget: &Budget, has_moved: bool, is_loading: bool, now: Duration) {
        let wanted = self.used_words() + self.refused_words();
        let planned = self.planned_words(budget);
        let is_short = if has_moved {
            wanted > planned - planned / 4 || self.refused_words() > 0 && self.granted_words() == planned
        } else {
            self.refused_words() > 0 && self.granted_words() == planned && !is_loading
        };
        if is_short && self.shift > LARGEST_SHIFT {
            self.shift -= 1;
        }
        if wanted > planned / 4 || !has_moved || self.shift == SMALLEST_SHIFT {
            self.busy_at = now;
        } else if now > self.busy_at + SHRINK_AFTER {
            self.shift += 1;
            self.busy_at = now;
            self.counters.shrinks.fetch_add(1, Relaxed);
        }
    }

    /// Lets managers use so many words, for which there is room now.
    pub fn grant(&self, words: u64, budget: &Budget) {
        self.counters.granted.store(words, Relaxed);
        self.counters.can_grow.store(self.shift > LARGEST_SHIFT || words < self.planned_words(budget), Relaxed);
    }
}

/// One manager's use of the share. Threads that cull can take from it together.
pub(crate) struct ListAllowance {
    counters: Arc<Counters>,
    used: AtomicU64,
    refused: AtomicU64,
    shrinks: u64,
}

impl ListAllowance {
    /// What an instance counts as that the renderer culls, which has scratch space for it as well.
    pub const WORDS_PER_CANDIDATE: u32 = 2;

    /// Gives back the last frame's words. True if the share has shrunk, so that the manager should free its buckets.
    pub fn begin_frame(&mut self) -> bool {
        self.counters.used.fetch_sub(std::mem::take(self.used.get_mut()), Relaxed);
        self.counters.refused.fetch_sub(std::mem::take(self.refused.get_mut()), Relaxed);
        let shrinks = self.counters.shrinks.load(Relaxed);
        std::mem::replace(&mut self.shrinks, shrinks) != shrinks
    }

    /// True if so many more instances may be listed in this frame, from a block whose addresses end at `end`. Past a
    /// list's last address they are refused, and so reported as shed, whatever the share.
    #[inline]
    pub fn take_at(&self, words: u32, end: u32) -> bool {
        let words = u64::from(words);
        let granted = self.counters.granted.load(Relaxed);
        let add = |used: u64| Some(used + words).filter(|&sum| sum <= granted && end <= 1 << InstanceRef::ADDRESS_BITS);
        let fits = self.counters.used.fetch_update(Relaxed, Relaxed, add).is_ok();
        if fits {
            self.used.fetch_add(words, Relaxed);
        } else {
            self.refused.fetch_add(words, Relaxed);
            self.counters.refused.fetch_add(words, Relaxed);
        }
        fits
    }

    /// False if this frame was refused words that a later one will get.
    pub fn is_settled(&self) -> bool {
        self.refused.load(Relaxed) == 0 || !self.counters.can_grow.load(Relaxed)
    }
}

impl Drop for ListAllowance {
    fn drop(&mut self) {
        self.begin_frame();
    }
}
