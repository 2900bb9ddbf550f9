//! The bake cache: from a hash of what goes into an asset to the files that came out.

use serde::{Deserialize, Serialize};
use timberline_format::CheckedFile;

use super::{Kept, Recipe, Record, Store};
use crate::Result;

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
        // A thousand buildings may share one texture, which is checked once.
        let is_checked = self.whole_entries().contains(&recipe);
        let found = Entry::read_record(&path).filter(|entry| is_checked || whole(entry));
        let (result, mut kept) = match found.and_then(|entry| Some((T::from_record(&entry.result)?, entry.kept))) {
            Some(found) => found,
            None => {
                let inner = self.branch();
                let result = bake(&inner)?;
                let entry = Entry { kept: inner.kept(), result: result.to_record() };
                self.write(&path, &entry.to_record())?;
                self.count_baked_asset();
                (result, entry.kept)
            }
        };
        self.whole_entries().insert(recipe);
        kept.recipes.push(recipe.0);
        self.keep(kept);
        Ok(result)
    }
}
