//! The arithmetic of the budget.
//!
//! Three rules keep it hard. No job starts unless its whole cost fits beside all that is held, renderers are forbidden
//! whatever host memory has taken, and draw lists stay within a share that is set aside for them. The [`Plan`], of which
//! wanted items to hold, only decides quality.

use std::ops::{Add, AddAssign, Sub};
use std::sync::OnceLock;

use sysinfo::{MemoryRefreshKind, System};

use super::{Budget, Cost};

/// The default budget takes no more host memory than this, however much there is.
const MAX_DEFAULT_BYTES: u64 = 2 << 30;

/// A quarter of the memory that this process may have. It goes by the total and not by what is free, so that the same
/// call draws the same picture.
pub(super) fn default_host_bytes() -> u64 {
    static BYTES: OnceLock<u64> = OnceLock::new();
    *BYTES.get_or_init(|| {
        let mut system = System::new();
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        let total_bytes = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
        if total_bytes == 0 { MAX_DEFAULT_BYTES } else { (total_bytes / 4).min(MAX_DEFAULT_BYTES) }
    })
}

/// Fills in the limits that the user left open. `device_bytes` is what the renderers say that their devices can spare.
pub(super) fn with_defaults(named: Budget, device_bytes: Option<u64>) -> Budget {
    if named.total_bytes.is_some() {
        return named;
    }
    Budget {
        total_bytes: None,
        mapped_bytes: named.mapped_bytes.or_else(|| Some(default_host_bytes())),
        gpu_bytes: named.gpu_bytes.or(device_bytes).or_else(|| Some(default_host_bytes())),
    }
}

/// An amount of host and device memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Memory {
    pub host: u64,
    pub gpu: u64,
}

impl Memory {
    /// What an item holds once it is ready.
    pub fn steady(cost: Cost) -> Self {
        Self { host: cost.kept_bytes, gpu: cost.gpu_bytes }
    }

    /// What an item holds while it loads and uploads.
    pub fn peak(cost: Cost) -> Self {
        Self { host: cost.kept_bytes + cost.passing_bytes, gpu: cost.gpu_bytes }
    }

    pub fn total(self) -> u64 {
        self.host.saturating_add(self.gpu)
    }

    pub fn fits(self, budget: &Budget) -> bool {
        self.fits_share(budget, |limit| limit)
    }

    /// The most times that this amount fits in a budget.
    pub fn times_in(self, budget: &Budget) -> u64 {
        let counts = self.against(budget).filter_map(|(bytes, limit)| limit.checked_div(bytes));
        counts.min().unwrap_or(u64::MAX)
    }

    /// The device memory that a budget allows beside this much host memory.
    pub fn gpu_limit(self, budget: &Budget) -> u64 {
        let beside_host = budget.total_bytes.map(|total| total.saturating_sub(self.host));
        beside_host.into_iter().chain(budget.gpu_bytes).min().unwrap_or(u64::MAX)
    }

    fn fits_share(self, budget: &Budget, share: impl Fn(u64) -> u64) -> bool {
        self.against(budget).all(|(bytes, limit)| bytes <= share(limit))
    }

    /// Each limit of a budget, after the bytes that count against it.
    fn against(self, budget: &Budget) -> impl Iterator<Item = (u64, u64)> {
        [(self.total(), budget.total_bytes), (self.host, budget.mapped_bytes), (self.gpu, budget.gpu_bytes)]
            .into_iter()
            .filter_map(|(bytes, limit)| Some((bytes, limit?)))
    }
}

impl Add for Memory {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { host: self.host.saturating_add(other.host), gpu: self.gpu.saturating_add(other.gpu) }
    }
}

impl AddAssign for Memory {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Memory {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { host: self.host - other.host, gpu: self.gpu - other.gpu }
    }
}

/// Fills a budget with items, the most important first.
pub(super) struct Plan {
    budget: Budget,
    steady: Memory,
    /// The greatest [`Cost::passing_bytes`] among the items taken.
    pub most_passing_bytes: u64,
}

impl Plan {
    /// `set_aside` is what draw lists and renderers need beside the items.
    pub fn new(budget: Budget, set_aside: Memory) -> Self {
        Self { budget, steady: set_aside, most_passing_bytes: 0 }
    }

    /// True for items as small as a material, which are never shed.
    pub fn is_negligible(cost: Cost) -> bool {
        Memory::peak(cost).total() <= 256
    }

    /// True if the item fits. An eighth stays free, so that one item can load while another is being released.
    pub fn take(&mut self, cost: Cost) -> bool {
        if Self::is_negligible(cost) {
            return true;
        }
        let steady = self.steady + Memory::steady(cost);
        let passing_bytes = self.most_passing_bytes.max(cost.passing_bytes);
        let fits = steady.fits_share(&self.budget, |limit| limit - limit / 8)
            && (steady + Memory { host: passing_bytes, gpu: 0 }).fits(&self.budget);
        if fits {
            self.steady = steady;
            self.most_passing_bytes = passing_bytes;
        }
        fits
    }
}
