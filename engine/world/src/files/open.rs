//! Reading a file of a world, and checking it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use timberline_format::{Cause, CheckedFile, Error, FileKind, FileRef, Index, Survey, read_bytes};
use timberline_scene::Bytes;

/// Where a world's files come from. It is never called from a frame.
pub trait Disk: Send + Sync {
    /// A whole file, aligned to 32 bytes. Its bytes must not change afterwards, whatever happens to the file.
    fn read(&self, path: &Path) -> io::Result<Bytes> {
        read_bytes(path)
    }

    /// As [`read`](Self::read), for any file but the index. `file` gives the length and the checksum that it must have.
    fn read_named(&self, path: &Path, _file: &FileRef) -> io::Result<Bytes> {
        self.read(path)
    }

    /// A number that changes when the file does, or `None` if it is not there.
    fn version(&self, path: &Path) -> Option<u128> {
        let metadata = std::fs::metadata(path).ok()?;
        let modified = metadata.modified().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        Some(modified.unwrap_or_default().as_nanos() << 32 ^ u128::from(metadata.len()))
    }
}

/// The operating system's files.
pub(crate) struct FileSystem;

impl Disk for FileSystem {}

/// A world's files.
pub struct Files {
    folder: Arc<Path>,
    disk: Arc<dyn Disk>,
    /// What was read ahead for one job.
    fetched: Vec<(FileRef, CheckedFile)>,
}

impl Files {
    /// Those of the world at `folder` on a disk.
    pub fn new(folder: &Path, disk: Arc<dyn Disk>) -> Self {
        Self { folder: folder.into(), disk, fetched: Vec::new() }
    }

    /// Reads a file, and checks its header and checksum.
    pub fn open(&self, file: &FileRef) -> Result<CheckedFile, Error> {
        if let Some((_, fetched)) = self.fetched.iter().find(|(known, _)| known == file) {
            return Ok(fetched.clone());
        }
        let path = file.path(&self.folder);
        let bytes = self.disk.read_named(&path, file).map_err(|error| Error::new(&path, error))?;
        CheckedFile::named(path, bytes, file)
    }

    /// The error for a file that read well and does not agree with another.
    pub fn invalid(&self, file: &FileRef, what: &str) -> Error {
        Error::new(file.path(&self.folder), Cause::Invalid(what.to_owned()))
    }

    /// The same files, of which these are in memory, so that opening them waits for nothing.
    pub(crate) fn fetch(&self, files: &[FileRef]) -> Result<Self, Error> {
        let fetched = files.iter().map(|file| Ok((*file, self.open(file)?))).collect::<Result<_, Error>>()?;
        Ok(Self { folder: self.folder.clone(), disk: self.disk.clone(), fetched })
    }

    /// An error about the world as a whole.
    pub(crate) fn failure(&self, error: io::Error) -> Error {
        Error::new(&*self.folder, error)
    }

    pub(crate) fn index_path(&self) -> PathBuf {
        Index::path(&self.folder)
    }

    pub(crate) fn version(&self, path: &Path) -> Option<u128> {
        self.disk.version(path)
    }

    /// Reads the index, and checks its header and checksum.
    pub fn open_index(&self) -> Result<CheckedFile, Error> {
        let path = self.index_path();
        let bytes = self.disk.read(&path).map_err(|error| Error::new(&path, error))?;
        CheckedFile::of_kind(path, bytes, FileKind::Index)
    }

    /// Walks all that an index leads to.
    pub fn survey(&self, index: &Index) -> Survey {
        let files = Self::new(&self.folder, self.disk.clone());
        Survey::opening_with(&self.folder, index, move |file| files.open(file))
    }

    pub(crate) fn index(&self) -> Result<Index, Error> {
        Index::read(&self.open_index()?)
    }
}
