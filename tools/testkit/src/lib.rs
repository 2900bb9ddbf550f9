//! What the tests of several crates share.

mod allocations;
mod pictures;

pub use allocations::{CountingAllocator, count_allocations};
pub use pictures::{Difference, assert_matches_reference, difference, save_png};
