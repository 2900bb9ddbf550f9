//! Removes what the compiler wrote and no longer needs.
//!
//! A file goes only if its folder, its name and its first bytes all say that it is ours. One that cannot be removed is
//! left for the next compile.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use timberline_format::{FileKind, disk};

use super::kept::CACHE_FOLDER;
use super::{Kept, Recipe, record};

pub(super) const SCRATCH_PREFIX: &str = ".timberline-tmp-";
const WORLD_MAGIC: &[u8] = b"TIMBERLN";

/// Where a world file's header has the checksum that the file is named after.
const CHECKSUM: std::ops::Range<usize> = 24..40;

/// The first bytes of an ordinary file.
fn head(path: &Path) -> Option<Vec<u8>> {
    let mut head = Vec::new();
    path.is_file().then(|| File::open(path).ok())??.take(64).read_to_end(&mut head).ok()?;
    Some(head)
}

/// True for the start of a file whose name reached the disk before a power cut, and whose content did not.
fn is_unwritten(head: &[u8]) -> bool {
    head.iter().all(|&byte| byte == 0)
}

/// True if a file with the index's name is the user's own. In a folder that `was_compiled_into`, it is a damaged index.
pub(super) fn is_foreign_index(index: &Path, was_compiled_into: bool) -> bool {
    !was_compiled_into && head(index).is_some_and(|head| !head.is_empty() && !head.starts_with(WORLD_MAGIC))
}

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
    let mut locations: BTreeSet<_> = FileKind::ALL.iter().map(|kind| kind.folder_and_extension()).collect();
    locations.retain(|(subfolder, _)| !subfolder.is_empty());
    locations.insert((CACHE_FOLDER, "baked"));
    for (subfolder, extension) in locations {
        for (path, name) in entries(&folder.join(subfolder)).filter(|(path, _)| !needed.contains(path)) {
            let stem = name.strip_suffix(extension).and_then(|stem| stem.strip_suffix('.'));
            let Some(Ok(hash)) = stem.filter(|stem| stem.len() == 32).map(|stem| u128::from_str_radix(stem, 16)) else {
                continue;
            };
            let ours = |head: Vec<u8>| {
                let named_after_itself = head.get(CHECKSUM) == Some(&hash.to_be_bytes());
                is_unwritten(&head)
                    || head.starts_with(record::MAGIC)
                    || head.starts_with(WORLD_MAGIC) && named_after_itself
            };
            if head(&path).is_some_and(ours) {
                let _ = disk::remove(&path);
            }
        }
    }
}
