//! The output folder.
//!
//! Every file is written under a temporary name and renamed, and the index goes last, so whoever opens the folder at any
//! moment finds a whole world. Files are named after their content: one that is already there is left alone.

mod cache;
mod clean;
mod record;
mod spill;

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use timberline_format::{EncodedFile, FileKind, FileRef, Index};

pub(crate) use self::cache::Recipe;
pub(crate) use self::record::{Record, is_record};
pub(crate) use self::spill::{BUCKETS, Scratch, Spill};
use crate::progress::Reporter;
use crate::{Error, Result};

const LOCK: &str = ".timberline-lock";
const SCRATCH_PREFIX: &str = ".timberline-tmp-";
const WORLD_MAGIC: &[u8] = b"TIMBERLN";

/// Files and cache entries that must outlive the clean-up.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Kept {
    pub files: Vec<FileRef>,
    pub recipes: Vec<[u8; 16]>,
}

/// Writes into a locked output folder.
pub(crate) struct Store {
    folder: Arc<Folder>,
    kept: Mutex<Kept>,
}

struct Folder {
    path: PathBuf,
    scratch: TempDir,
    next_temporary: AtomicU64,
    written: Mutex<BTreeSet<FileRef>>,
    assets_baked: AtomicU64,
    /// Last, so that it is released after the scratch folder has gone.
    _lock: File,
}

impl Store {
    /// Waits for other compiles into the folder. Those that are `shared` only add files, and may run side by side.
    pub fn open(path: &Path, shared: bool, reporter: Reporter) -> Result<Self> {
        fs::create_dir_all(path).map_err(|cause| Error::io("make the output folder", path, cause))?;
        let index = Index::path(path);
        if head(&index).is_some_and(|head| !head.is_empty() && !head.starts_with(WORLD_MAGIC))
            && !path.join(LOCK).exists()
        {
            let error = Error::new("this file is not a Timberline index, and would be replaced").in_file(&index);
            return Err(error.with_hint("choose another output folder"));
        }
        let failed = |cause| Error::io("lock the output folder", path, cause);
        let lock = File::options().read(true).append(true).create(true).open(path.join(LOCK)).map_err(failed)?;
        match if shared { lock.try_lock_shared() } else { lock.try_lock() } {
            Ok(()) => {}
            Err(TryLockError::Error(cause)) => return Err(failed(cause)),
            Err(TryLockError::WouldBlock) => {
                reporter.stage("waiting for another compile", 0);
                if shared { lock.lock_shared() } else { lock.lock() }.map_err(failed)?;
            }
        }
        if !shared {
            clean::abandoned_scratch(path);
        }
        let scratch = TempDir::with_prefix_in(SCRATCH_PREFIX, path).map_err(|cause| Error::io("write", path, cause))?;
        let (next_temporary, written, assets_baked) = Default::default();
        let folder = Folder { path: path.to_owned(), scratch, next_temporary, written, assets_baked, _lock: lock };
        Ok(Self { folder: Arc::new(folder), kept: Mutex::default() })
    }

    pub fn path(&self) -> &Path {
        &self.folder.path
    }

    /// Adds a file to the world. A copy that is already there but damaged is replaced.
    pub fn put(&self, file: &EncodedFile) -> Result<FileRef> {
        let path = file.file.path(self.path());
        if !holds(&path, &file.bytes) {
            self.write(&path, &file.bytes)?;
            self.folder.written.lock().unwrap().insert(file.file);
        }
        self.kept.lock().unwrap().files.push(file.file);
        Ok(file.file)
    }

    /// Replaces the file at `path`, within the folder, in one step.
    pub fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let temporary = self.temporary_path();
        let renamed = fs::write(&temporary, bytes).and_then(|()| match fs::rename(&temporary, path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => {
                fs::create_dir_all(path.parent().unwrap_or(path))?;
                fs::rename(&temporary, path)
            }
            other => other,
        });
        renamed.map_err(|cause| Error::io("write the file", path, cause))
    }

    fn temporary_path(&self) -> PathBuf {
        self.folder.scratch.path().join(self.folder.next_temporary.fetch_add(1, Ordering::Relaxed).to_string())
    }

    pub fn keep(&self, more: Kept) {
        let mut kept = self.kept.lock().unwrap();
        kept.files.extend(more.files);
        kept.recipes.extend(more.recipes);
    }

    /// Sorted, and each once.
    pub fn kept(&self) -> Kept {
        let kept = self.kept.lock().unwrap();
        let (files, recipes) = (BTreeSet::from_iter(kept.files.clone()), BTreeSet::from_iter(kept.recipes.clone()));
        Kept { files: Vec::from_iter(files), recipes: Vec::from_iter(recipes) }
    }

    pub fn cells_written(&self) -> u64 {
        self.folder.written.lock().unwrap().iter().filter(|file| file.kind == FileKind::Cell).count() as u64
    }

    pub fn assets_baked(&self) -> u64 {
        self.folder.assets_baked.load(Ordering::Relaxed)
    }

    /// Makes this the folder's world, and removes what only earlier ones needed.
    pub fn commit(&self, index: &Index) -> Result<()> {
        let (path, file) = (Index::path(self.path()), index.encode());
        if !holds(&path, &file.bytes) {
            self.write(&path, &file.bytes)?;
        }
        clean::unused(self.path(), &self.kept.lock().unwrap());
        Ok(())
    }

    /// After a failure, gives back the room that new cells took. Baked assets stay, to speed up the next try.
    pub fn roll_back(&self) {
        let written = self.folder.written.lock().unwrap();
        let last_world =
            Index::open(self.path()).map(|index| timberline_format::Survey::new(self.path(), &index).files);
        let last_world = last_world.unwrap_or_default();
        for file in written.difference(&last_world).filter(|file| matches!(file.kind, FileKind::Cell | FileKind::Side))
        {
            let _ = fs::remove_file(file.path(self.path()));
        }
    }
}

fn holds(path: &Path, bytes: &[u8]) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.len() == bytes.len() as u64)
        && fs::read(path).is_ok_and(|held| held == bytes)
}

/// The first bytes of an ordinary file.
fn head(path: &Path) -> Option<Vec<u8>> {
    let mut head = Vec::new();
    path.is_file().then(|| File::open(path).ok())??.take(64).read_to_end(&mut head).ok()?;
    Some(head)
}
