//! Adds files to the output folder, and commits them.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use tempfile::TempDir;
use timberline_format::disk::{self, Lock, Sharing};
use timberline_format::{CheckedFile, EncodedFile, FileKind, FileRef, Index};

use super::clean::{self, SCRATCH_PREFIX};
use super::{Kept, Recipe};
use crate::progress::Reporter;
use crate::{Error, Result};

const LOCK: &str = ".timberline-lock";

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
    own_files: Mutex<Vec<PathBuf>>,
    assets_baked: AtomicU64,
    /// The entries of the cache that this compile has made or checked.
    whole: Mutex<BTreeSet<Recipe>>,
    /// Last, so that it is released after the scratch folder has gone.
    _lock: Lock,
}

impl Store {
    /// Waits for other compiles into the folder. Those that are `shared` only add files, and may run side by side.
    pub fn open(path: &Path, shared: bool, reporter: Reporter) -> Result<Self> {
        disk::create_folder(path).map_err(|cause| Error::io("make the output folder", path, cause))?;
        let index = Index::path(path);
        if clean::is_foreign_index(&index, path.join(LOCK).exists()) {
            let error = Error::new("this file is not a Timberline index, and would be replaced").in_file(&index);
            return Err(error.with_hint("choose another output folder"));
        }
        let sharing = if shared { Sharing::Shared } else { Sharing::Exclusive };
        let lock = Lock::acquire(&path.join(LOCK), sharing, &|| _ = reporter.stage("waiting for another compile", 0))
            .map_err(|cause| Error::io("lock the output folder", path, cause))?;
        if !shared {
            clean::abandoned_scratch(path);
        }
        let scratch = TempDir::with_prefix_in(SCRATCH_PREFIX, path).map_err(|cause| Error::io("write", path, cause))?;
        let folder = Folder {
            path: path.to_owned(),
            scratch,
            next_temporary: AtomicU64::new(0),
            written: Mutex::default(),
            own_files: Mutex::default(),
            assets_baked: AtomicU64::new(0),
            whole: Mutex::default(),
            _lock: lock,
        };
        Ok(Self { folder: Arc::new(folder), kept: Mutex::default() })
    }

    pub fn path(&self) -> &Path {
        &self.folder.path
    }

    /// A folder within the output that is removed when the compile ends.
    pub fn scratch_folder(&self) -> &Path {
        self.folder.scratch.path()
    }

    /// Adds a file to the world. A copy that is already there but damaged is replaced.
    pub fn put(&self, file: &EncodedFile) -> Result<FileRef> {
        let path = file.file.path(self.path());
        if !holds(&path, &file.bytes) {
            self.replace(&path, &file.bytes)?;
            self.folder.written.lock().unwrap().insert(file.file);
        }
        self.kept.lock().unwrap().files.push(file.file);
        Ok(file.file)
    }

    /// Opens a file that has been put.
    pub fn read(&self, file: &FileRef) -> Result<CheckedFile> {
        Ok(CheckedFile::open(self.path(), file)?)
    }

    /// Writes one of the compiler's own files, within the folder. It is durable once the folder is published.
    pub fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.replace(path, bytes)?;
        self.folder.own_files.lock().unwrap().push(path.to_owned());
        Ok(())
    }

    /// Other processes see the old file or the new one. A power cut may leave it half-written.
    fn replace(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let temporary = self.temporary_path();
        let renamed = disk::write(&temporary, bytes).and_then(|()| match disk::rename(&temporary, path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => {
                disk::create_folder(path.parent().unwrap_or(path))?;
                disk::rename(&temporary, path)
            }
            other => other,
        });
        renamed.map_err(|cause| Error::io("write the file", path, cause))
    }

    /// Makes every kept file durable, and then the file at `path`, which names them.
    pub fn publish(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        // Files that were found here count too: the compile that wrote them may have been killed before its sync.
        let mut files: Vec<_> = self.kept().files.iter().map(|file| file.path(self.path())).collect();
        files.append(&mut self.folder.own_files.lock().unwrap());
        let not_synced = |cause| Error::io("sync the output folder", self.path(), cause);
        disk::sync_files(self.path(), &files).map_err(not_synced)?;
        let folder = path.parent().unwrap_or(path);
        if holds(path, bytes) {
            return disk::sync_files(folder, &[path.to_owned()]).map_err(not_synced);
        }
        let temporary = self.temporary_path();
        let replaced = disk::create_folder(folder)
            .and_then(|()| disk::write(&temporary, bytes))
            .and_then(|()| disk::sync_files(self.folder.scratch.path(), std::slice::from_ref(&temporary)))
            .and_then(|()| disk::rename(&temporary, path));
        replaced.map_err(|cause| Error::io("write the file", path, cause))?;
        disk::sync_folder(folder).map_err(not_synced)
    }

    /// A store into the same folder that has kept nothing yet.
    pub(super) fn branch(&self) -> Self {
        Self { folder: self.folder.clone(), kept: Mutex::default() }
    }

    pub(super) fn whole_entries(&self) -> MutexGuard<'_, BTreeSet<Recipe>> {
        self.folder.whole.lock().unwrap()
    }

    pub(super) fn count_baked_asset(&self) {
        self.folder.assets_baked.fetch_add(1, Ordering::Relaxed);
    }

    pub fn temporary_path(&self) -> PathBuf {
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
        let files = BTreeSet::from_iter(kept.files.clone());
        let recipes = BTreeSet::from_iter(kept.recipes.clone());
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
        self.publish(&Index::path(self.path()), &index.encode().bytes)?;
        clean::unused(self.path(), &self.kept.lock().unwrap());
        Ok(())
    }

    /// After a failure, frees the disk space of the new cells. Baked assets stay, to speed up the next try.
    pub fn roll_back(&self) {
        let written = self.folder.written.lock().unwrap();
        let last_world =
            Index::open(self.path()).map(|index| timberline_format::Survey::new(self.path(), &index).files);
        let last_world = last_world.unwrap_or_default();
        for file in written.difference(&last_world).filter(|file| matches!(file.kind, FileKind::Cell | FileKind::Side))
        {
            let _ = disk::remove(&file.path(self.path()));
        }
    }
}

fn holds(path: &Path, bytes: &[u8]) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.len() == bytes.len() as u64)
        && fs::read(path).is_ok_and(|held| held == bytes)
}
