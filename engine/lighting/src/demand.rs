//! When to give back a reused buffer that has become too large.

/// The peak is taken over one to two windows of this many frames.
const WINDOW_FRAMES: u32 = 16;

/// A buffer this small is always kept.
const KEPT_BYTES: u64 = 64 << 10;

/// The recent peak of what a buffer had to hold.
#[derive(Default)]
pub(crate) struct Demand {
    peak_bytes: u64,
    earlier_peak_bytes: u64,
    frames: u32,
}

impl Demand {
    pub fn record(&mut self, bytes: u64) {
        self.peak_bytes = self.peak_bytes.max(bytes);
    }

    /// Counts a frame. True if a buffer of this capacity should be dropped. Growing leaves a buffer at most twice as
    /// large as it must be, so one that has just grown never is.
    pub fn is_oversized(&mut self, capacity_bytes: u64) -> bool {
        let is_oversized = capacity_bytes > KEPT_BYTES.max(3 * self.peak_bytes.max(self.earlier_peak_bytes));
        self.frames += 1;
        if self.frames == WINDOW_FRAMES {
            self.frames = 0;
            self.earlier_peak_bytes = std::mem::take(&mut self.peak_bytes);
        }
        is_oversized
    }
}
