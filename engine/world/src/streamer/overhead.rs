//! Estimates the device memory that renderers need beside the items: staging, slack, and other parsers' resources.
//!
//! The estimate rises when loads or uploads stall although the plan fits, so that the next plan holds less.

use std::time::Duration;

use super::Budget;
use super::budget::Memory;

/// A renderer frees what was withdrawn within fewer frames than this.
const STALLED_FRAMES: u32 = 6;
/// The estimate falls by a step after this long without a stall.
const RELAX_AFTER: Duration = Duration::from_secs(10);
/// It changes in steps of the device's limit over this, and stays within one step above that limit.
const STEPS: u64 = 16;

#[derive(Default)]
pub(super) struct Overhead {
    bytes: u64,
    stalled_frames: u32,
    changed_at: Duration,
}

fn step_bytes(limits: &Budget) -> u64 {
    (Memory::default().gpu_limit(limits) / STEPS).max(1)
}

impl Overhead {
    pub fn memory(&self) -> Memory {
        Memory { host: 0, gpu: self.bytes }
    }

    /// Lowers the estimate if nothing has stalled for a while.
    pub fn relax(&mut self, limits: &Budget, now: Duration) {
        if self.bytes > 0 && now > self.changed_at + RELAX_AFTER {
            self.bytes = self.bytes.saturating_sub(step_bytes(limits));
            self.changed_at = now;
        }
    }

    /// Counts a frame. `seen_bytes` is what the renderers have reserved beyond the items that are ready.
    pub fn note_frame(&mut self, is_stalled: bool, seen_bytes: u64, limits: &Budget, now: Duration) {
        self.stalled_frames = if is_stalled { self.stalled_frames + 1 } else { 0 };
        if self.stalled_frames >= STALLED_FRAMES {
            let step = step_bytes(limits);
            let bytes = (self.bytes + step).max(seen_bytes / step * step).min(step.saturating_mul(STEPS + 1));
            *self = Self { bytes, stalled_frames: 0, changed_at: now };
        }
    }
}
