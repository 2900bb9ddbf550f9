//! Replaces one file in one step.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::operations::{create_folder, parent, rename, report, sync_folder, where_supported};

/// Linux follows no more links than this.
const MAX_LINKS: usize = 40;

/// The file that a write to `path` reaches: links are followed, even to a file that is not there yet.
pub fn resolve(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| fs::read_link(link).ok().map(|target| parent(link).join(target));
    let end = std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS).last().unwrap_or_default();
    let within_folder = || Some(fs::canonicalize(parent(&end)).ok()?.join(end.file_name()?));
    fs::canonicalize(&end).ok().or_else(within_folder).unwrap_or(end)
}

/// The next content of a file. Until it is committed, and if it is dropped, the file stays as it was.
#[derive(Debug)]
pub struct Replacement {
    temporary: NamedTempFile,
    target: PathBuf,
}

impl Replacement {
    /// For the file at `path`, or the one that it links to. Its folder must be there.
    pub fn new(path: &Path) -> io::Result<Self> {
        let target = resolve(path);
        let old = fs::metadata(&target).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Err(io::Error::other("it is not an ordinary file"));
        } else if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
            return Err(io::Error::other("it is read-only"));
        }
        // Opened here, since a temporary file would otherwise be private to its owner.
        let temporary =
            tempfile::Builder::new().prefix(".timberline-save-").make_in(parent(&target), |it| File::create_new(it))?;
        if let Some(old) = old {
            // A file system without permissions refuses this, and has none to lose.
            let _ = temporary.as_file().set_permissions(old.permissions());
        }
        Ok(Self { temporary, target })
    }

    /// Takes the content.
    pub fn file(&self) -> &File {
        self.temporary.as_file()
    }

    /// Puts the content in place, durably. After a crash meanwhile, the file is the old one or the new one.
    pub fn commit(self) -> io::Result<()> {
        report("write", self.temporary.path(), None);
        where_supported(self.file().sync_all())?;
        report("sync_file", self.temporary.path(), None);
        let mut temporary = self.temporary.into_temp_path();
        rename(&temporary, &self.target)?;
        temporary.disable_cleanup(true);
        sync_folder(parent(&self.target))
    }
}

/// Writes a whole file through a [`Replacement`], and makes its folder if need be.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    create_folder(parent(path))?;
    let replacement = Replacement::new(path)?;
    replacement.file().write_all(bytes)?;
    replacement.commit()
}
