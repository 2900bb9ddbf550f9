//! What the tests of several crates share.

mod allocations;
mod pictures;

pub use allocations::{CountingAllocator, count_allocations};
pub use pictures::{Difference, assert_matches_reference, difference, root, save_png};

/// The folder of the world that was compiled in format version 1, which every build must open and draw.
pub fn frozen_world() -> std::path::PathBuf {
    root().join("data/worlds/version-1")
}
