//! Removes what the compiler wrote and no longer needs.
//!
//! A file goes only if its folder, its name and its first bytes all say that it is ours. One that cannot be removed,
//! such as a mapped file on Windows, is left for the next compile.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use timberline_format::FileKind;

use super::{Kept, Recipe, SCRATCH_PREFIX, WORLD_MAGIC, cache, head, record};

/// Where a world file's header has the checksum that the file is named after.
const CHECKSUM: std::ops::Range<usize> = 24..40;

fn entries(folder: &Path) -> impl Iterator<Item = (PathBuf, String)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let plain = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    plain.filter_map(|entry| Some((entry.path(), entry.file_name().into_string().ok()?)))
}

/// The scratch folders of compiles that were killed.
pub(super) fn abandoned_scratch(folder: &Path) {
    for (scratch, _) in entries(folder).filter(|(_, name)| name.starts_with(SCRATCH_PREFIX)) {
        for (file, _) in entries(&scratch).filter(|(_, name)| name.parse::<u64>().is_ok()) {
            let _ = fs::remove_file(file);
        }
        let _ = fs::remove_dir(scratch);
    }
}

pub(super) fn unused(folder: &Path, kept: &Kept) {
    let recipes = kept.recipes.iter().map(|&recipe| Recipe(recipe).path(folder));
    let needed: HashSet<_> = kept.files.iter().map(|file| file.path(folder)).chain(recipes).collect();
    let mut places: BTreeSet<_> = FileKind::ALL.iter().map(|kind| kind.folder_and_extension()).collect();
    places.retain(|(subfolder, _)| !subfolder.is_empty());
    places.insert((cache::FOLDER, "baked"));
    for (subfolder, extension) in places {
        for (path, name) in entries(&folder.join(subfolder)).filter(|(path, _)| !needed.contains(path)) {
            let stem = name.strip_suffix(extension).and_then(|stem| stem.strip_suffix('.'));
            let Some(Ok(hash)) = stem.filter(|stem| stem.len() == 32).map(|stem| u128::from_str_radix(stem, 16)) else {
                continue;
            };
            let ours = |head: Vec<u8>| {
                let named_after_itself = head.get(CHECKSUM) == Some(&hash.to_be_bytes());
                head.starts_with(record::MAGIC) || head.starts_with(WORLD_MAGIC) && named_after_itself
            };
            if head(&path).is_some_and(ours) {
                let _ = fs::remove_file(path);
            }
        }
    }
}
