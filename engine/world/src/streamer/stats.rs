//! What streaming reports about itself.

/// What streaming holds and has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Host memory that is held, or reserved for loads in flight.
    pub mapped_bytes: u64,
    /// Device memory that renderers reserve, or that items will take if that is more.
    pub gpu_bytes: u64,
    /// The part of those two that draw lists take.
    pub list_bytes: u64,
    /// The greatest that the sum of `mapped_bytes` and `gpu_bytes` has been.
    pub peak_bytes: u64,
    /// Needed items that are on their way.
    pub pending: u32,
    /// Items that are not needed yet, and are on their way.
    pub prefetching: u32,
    /// Needed items that the budget has no room for, plus one if draw lists were cut short.
    pub shed: u32,
    /// What those would take.
    pub shed_bytes: u64,
    /// Needed items whose file is bad.
    pub failed: u32,
    /// Items of any kind loaded so far.
    pub loads: u64,
    /// The host memory that they took.
    pub loaded_bytes: u64,
    /// Loads that were dropped before they started.
    pub cancelled: u64,
    /// Cells and tiles that were in view with nothing drawn for them, summed over the frames since the first load.
    pub late: u64,
    /// Recompiles picked up.
    pub reloads: u64,
}
