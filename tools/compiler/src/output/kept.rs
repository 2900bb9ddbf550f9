//! The names of what a compile keeps: files, and entries of the bake cache.

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use timberline_format::{FORMAT_VERSION, FileRef};

/// Raise it whenever the same sources would bake to other bytes.
const BAKER_VERSION: u32 = 25;

pub(super) const CACHE_FOLDER: &str = "baked";

/// Files and cache entries that must outlive the clean-up.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Kept {
    pub files: Vec<FileRef>,
    pub recipes: Vec<[u8; 16]>,
}

/// Names everything that a baked asset depends on. No path or time may go into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Recipe(pub [u8; 16]);

impl Recipe {
    /// `ingredients` are options and content hashes.
    pub fn new(kind: &str, ingredients: impl Debug) -> Self {
        let text = format!("{} {FORMAT_VERSION} {BAKER_VERSION} {kind} {ingredients:?}", env!("CARGO_PKG_VERSION"));
        Self(xxhash_rust::xxh3::xxh3_128(text.as_bytes()).to_be_bytes())
    }

    pub fn path(self, folder: &Path) -> PathBuf {
        folder.join(CACHE_FOLDER).join(format!("{:032x}.baked", u128::from_be_bytes(self.0)))
    }
}
