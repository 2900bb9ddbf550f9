//! The arithmetic of the budget.
//!
//! Two things keep it hard. No job starts unless its whole cost fits beside all that is held, and the renderer is
//! forbidden whatever host memory has taken. The *plan*, of which wanted items to hold, only decides quality.

use std::ops::{Add, AddAssign};

use super::Cost;
use crate::Budget;

/// Host and device memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Held {
    pub host: u64,
    pub gpu: u64,
}

impl Held {
    /// What an item holds once it is ready.
    pub fn steady(cost: Cost) -> Self {
        Self { host: cost.kept_bytes, gpu: cost.gpu_bytes }
    }

    /// What it holds on the way there.
    pub fn peak(cost: Cost) -> Self {
        Self { host: cost.kept_bytes.saturating_add(cost.passing_bytes), gpu: cost.gpu_bytes }
    }

    pub fn total(self) -> u64 {
        self.host.saturating_add(self.gpu)
    }

    pub fn fits(self, budget: &Budget) -> bool {
        self.fits_share(budget, |limit| limit)
    }

    fn fits_share(self, budget: &Budget, share: impl Fn(u64) -> u64) -> bool {
        [(self.total(), budget.total_bytes), (self.host, budget.mapped_bytes), (self.gpu, budget.gpu_bytes)]
            .iter()
            .all(|&(bytes, limit)| limit.is_none_or(|limit| bytes <= share(limit)))
    }

    /// What the renderer may reserve beside this much host memory.
    pub fn gpu_limit(self, budget: &Budget) -> Option<u64> {
        budget.total_bytes.map(|total| total.saturating_sub(self.host)).into_iter().chain(budget.gpu_bytes).min()
    }
}

impl Add for Held {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { host: self.host.saturating_add(other.host), gpu: self.gpu.saturating_add(other.gpu) }
    }
}

impl AddAssign for Held {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// Fills a budget with items, the most important first.
pub(super) struct Plan<'a> {
    budget: &'a Budget,
    steady: Held,
    most_passing: u64,
}

impl<'a> Plan<'a> {
    /// Items this small, which are materials, always have a place.
    const NEGLIGIBLE_BYTES: u64 = 256;

    /// `overhead` is device memory that the renderer needs beside the items.
    pub fn new(budget: &'a Budget, overhead: u64) -> Self {
        Self { budget, steady: Held { host: 0, gpu: overhead }, most_passing: 0 }
    }

    /// True if the item has a place. An eighth stays free, so that one thing can load while another is being released.
    pub fn take(&mut self, cost: Cost) -> bool {
        if Held::peak(cost).total() <= Self::NEGLIGIBLE_BYTES {
            return true;
        }
        let (steady, passing) = (self.steady + Held::steady(cost), self.most_passing.max(cost.passing_bytes));
        let fits = steady.fits_share(self.budget, |limit| limit - limit / 8)
            && (steady + Held { host: passing, gpu: 0 }).fits(self.budget);
        if fits {
            (self.steady, self.most_passing) = (steady, passing);
        }
        fits
    }
}
