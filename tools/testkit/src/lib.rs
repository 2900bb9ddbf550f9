//! What the tests of several crates share.

mod allocations;
mod desktop;
mod pictures;
mod server;
mod unique;

use std::path::{Path, PathBuf};

pub use allocations::{CountingAllocator, count_allocations};
pub use desktop::Desktop;
pub use pictures::{Difference, assert_matches_reference, difference, root, save_png};
pub use server::{Reply, Server};
pub use unique::{Scan, write_town};

/// The folder of the world that was compiled in format version 1, which every build must open and draw.
pub fn frozen_world() -> PathBuf {
    root().join("data/worlds/version-1/world")
}

/// For the manual's examples: makes the current folder a scratch one, with a copy of that `world` and its `source`.
pub fn sandbox() -> tempfile::TempDir {
    fn copy(from: &Path, to: &Path) {
        std::fs::create_dir_all(to).unwrap();
        for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
            match entry.path().is_dir() {
                true => copy(&entry.path(), &to.join(entry.file_name())),
                false => _ = std::fs::copy(entry.path(), to.join(entry.file_name())).unwrap(),
            }
        }
    }
    let folder = tempfile::tempdir().unwrap();
    copy(frozen_world().parent().unwrap(), folder.path());
    std::env::set_current_dir(folder.path()).unwrap();
    folder
}

/// A path in the corpus of real data.
pub fn corpus(name: &str) -> PathBuf {
    let folder =
        std::env::var_os("TIMBERLINE_CORPUS").expect("TIMBERLINE_CORPUS names the folder with data/ and worlds/");
    Path::new(&folder).join(name)
}
