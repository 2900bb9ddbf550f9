//! What a manager says about an item, and what it is told.

use std::cmp::Ordering;
use std::hash::Hash;
use std::sync::Arc;

use timberline_format::FileRef;
use timberline_scene::{Costs, DrawList, Instance, Payload};
use xxhash_rust::xxh3::Xxh3;

/// Names an item among those of its type. Managers that want the same key share the item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key(u128);

impl Key {
    /// For what is made from one file.
    #[inline]
    pub fn file(file: &FileRef) -> Self {
        Self(u128::from_ne_bytes(file.checksum))
    }

    /// For what is computed. `inputs` must hold all that the result depends on, so that a reload gives a new key.
    pub fn of(inputs: impl Hash) -> Self {
        let mut hasher = Xxh3::new();
        inputs.hash(&mut hasher);
        Self(hasher.digest128())
    }
}

impl From<u128> for Key {
    /// For a number that is a hash of the item's content already.
    fn from(hash: u128) -> Self {
        Self(hash)
    }
}

/// How much an item matters. Greater ones load first and are shed last.
///
/// An item that is wanted only because another is ready must rank [`below`](Self::below) it. Otherwise a tight budget
/// would shed the one for the other, again and again.
#[derive(Clone, Copy, Debug, Default)]
pub struct Priority {
    /// True if the picture lacks something without it; false for a prefetch. Needed items outrank all others.
    pub needed: bool,
    /// The size on screen of what is missing or wrong without it.
    pub px: f32,
}

impl Priority {
    /// For what everything else depends on.
    pub const HIGHEST: Self = Self { needed: true, px: 1e9 };

    /// Just less than this one.
    #[inline]
    #[must_use]
    pub fn below(self) -> Self {
        Self { px: self.px * 0.999, ..self }
    }

    /// This one, but no more than `px`.
    #[inline]
    #[must_use]
    pub fn at_most(self, px: f32) -> Self {
        Self { px: self.px.min(px), ..self }
    }

    #[inline]
    pub(super) fn rank(self) -> u32 {
        u32::from(self.needed) << 31 | self.px.abs().to_bits()
    }
}

impl Ord for Priority {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.rank().cmp(&other.rank())
    }
}

impl PartialOrd for Priority {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Priority {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.rank() == other.rank()
    }
}

impl Eq for Priority {}

/// The most memory that an item can take. It is reserved before the item's job starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Host memory for as long as the item lives.
    pub kept_bytes: u64,
    /// Further host memory, until its payloads are uploaded.
    pub passing_bytes: u64,
    /// Its payloads, by [`Costs::of`].
    pub gpu_bytes: u64,
}

impl Cost {
    /// Of a file that stays in memory and uploads nothing.
    #[inline]
    pub fn kept(file: &FileRef) -> Self {
        Self { kept_bytes: u64::from(file.bytes).next_multiple_of(4096), ..Self::default() }
    }

    /// Of a file that is let go once its content, in at most two buffers or images, is uploaded as it is.
    pub fn uploaded(file: &FileRef, costs: Costs) -> Self {
        let gpu_bytes = u64::from(file.bytes) + 2 * costs.granule_bytes;
        Self { kept_bytes: 0, passing_bytes: Self::kept(file).kept_bytes, gpu_bytes }
    }

    /// This cost, and a block of so many instance records on the GPU.
    #[inline]
    #[must_use]
    pub fn with_instances(self, records: u32) -> Self {
        let records = u64::from(records).next_multiple_of(DrawList::PAGE_RECORDS.into());
        Self { gpu_bytes: self.gpu_bytes + records * size_of::<Instance>() as u64, ..self }
    }
}

/// What a job makes.
#[derive(Debug)]
#[non_exhaustive]
pub struct Loaded<T> {
    /// What managers are given. It usually holds the payloads' ids.
    pub value: T,
    /// The streamer offers these in order, and withdraws them once the item is lost and nobody holds its value.
    pub payloads: Vec<Payload>,
    /// The host memory that `value` holds, if that is less than [`Cost::kept_bytes`].
    pub kept_bytes: Option<u64>,
}

impl<T> Loaded<T> {
    /// See the fields.
    pub fn new(value: T, payloads: impl IntoIterator<Item = Payload>) -> Self {
        Self { value, payloads: payloads.into_iter().collect(), kept_bytes: None }
    }
}

/// Why an item cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Absent {
    /// Its file is bad. That has been reported, and it is tried again when the file changes.
    Failed,
    /// It is on its way.
    Loading,
    /// The budget has no room for it.
    Shed,
}

/// An item whose payloads are all on the GPU, or why it is not there.
///
/// The payloads stay, and count against the budget, for as long as the `Arc` is held. So let go of one that is no
/// longer given.
pub type Item<T> = Result<Arc<T>, Absent>;
