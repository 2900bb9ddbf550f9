//! What the tests of several crates share.

mod allocations;
mod desktop;
mod pictures;

use std::path::{Path, PathBuf};

pub use allocations::{CountingAllocator, count_allocations};
pub use desktop::Desktop;
pub use pictures::{Difference, assert_matches_reference, difference, root, save_png};

/// The folder of the world that was compiled in format version 1, which every build must open and draw.
pub fn frozen_world() -> PathBuf {
    root().join("data/worlds/version-1/world")
}

/// A path in the corpus of real data.
pub fn corpus(name: &str) -> PathBuf {
    let folder =
        std::env::var_os("TIMBERLINE_CORPUS").expect("TIMBERLINE_CORPUS names the folder with data/ and worlds/");
    Path::new(&folder).join(name)
}
