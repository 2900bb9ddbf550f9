//! The bake cache: from a hash of what goes into an asset to the files that came out.

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::Ordering;

use serde::{Deserialize, Serialize};
use timberline_format::{CheckedFile, FORMAT_VERSION};

use super::{Kept, Record, Store};
use crate::Result;

/// Raise it whenever the same sources would bake to other bytes.
const BAKER_VERSION: u32 = 7;

pub(super) const FOLDER: &str = "baked";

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
        folder.join(FOLDER).join(format!("{:032x}.baked", u128::from_be_bytes(self.0)))
    }
}

#[derive(Serialize, Deserialize)]
struct Entry {
    kept: Kept,
    result: Vec<u8>,
}

impl Store {
    /// What `bake` gave for this recipe before, if all that it stored is still whole; otherwise what it gives now.
    /// `bake` must write through the store that it is given, which notes the files.
    pub fn cached<T: Record>(&self, recipe: Recipe, bake: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        let path = recipe.path(self.path());
        let whole = |entry: &Entry| {
            entry.kept.files.iter().all(|file| CheckedFile::open(self.path(), file).is_ok())
                && entry.kept.recipes.iter().all(|&inner| Recipe(inner).path(self.path()).is_file())
        };
        let found = Entry::read_record(&path).filter(whole);
        let (result, mut kept) = match found.and_then(|entry| Some((T::from_record(&entry.result)?, entry.kept))) {
            Some(found) => found,
            None => {
                let inner = Store { folder: self.folder.clone(), kept: Mutex::default() };
                let result = bake(&inner)?;
                let entry = Entry { kept: inner.kept(), result: result.to_record() };
                self.write(&path, &entry.to_record())?;
                self.folder.assets_baked.fetch_add(1, Ordering::Relaxed);
                (result, entry.kept)
            }
        };
        kept.recipes.push(recipe.0);
        self.keep(kept);
        Ok(result)
    }
}
