//! The one way in which source files are opened: it holds the path policy, and records what was read.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{Read, Seek};
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::SystemTime;

use unicode_normalization::UnicodeNormalization;

use crate::error::{Error, Result, quoted};
use crate::text;

/// The files of one import. Clones share one record.
#[derive(Clone, Debug, Default)]
pub struct Inputs(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    /// The folders that any file may refer into, with links resolved.
    allowed: Vec<PathBuf>,
    /// Every file that was read or looked for.
    stamps: Mutex<BTreeMap<PathBuf, Stamp>>,
    /// The contents that some reader still holds, by resolved path.
    loaded: Mutex<HashMap<PathBuf, Weak<Vec<u8>>>>,
}

/// A file's metadata, which differs once the file has been written or replaced. It never reaches the output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    /// `None` if there is no such file.
    length: Option<u64>,
    modified: Option<SystemTime>,
    created: Option<SystemTime>,
    /// The inode and its change time, which `cp -p` and archives cannot set.
    #[cfg(unix)]
    inode: (u64, i64, i64),
}

impl Stamp {
    /// The stamp that the file has now.
    pub fn of(path: &Path) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        path.metadata().ok().filter(|file| file.is_file()).map_or_else(Self::default, |file| Self {
            length: Some(file.len()),
            modified: file.modified().ok(),
            created: file.created().ok(),
            #[cfg(unix)]
            inode: (file.ino(), file.ctime(), file.ctime_nsec()),
        })
    }
}

/// Part of a file's contents, shared and never copied.
#[derive(Clone)]
pub(crate) struct Blob {
    all: Arc<Vec<u8>>,
    range: Range<usize>,
}

impl Blob {
    /// `None` if `range` does not lie within it.
    pub fn slice(&self, range: Range<usize>) -> Option<Self> {
        self.get(range.clone())?;
        Some(Self { all: self.all.clone(), range: self.range.start + range.start..self.range.start + range.end })
    }

    pub fn hash(&self) -> u128 {
        xxhash_rust::xxh3::xxh3_128(self)
    }
}

impl From<Vec<u8>> for Blob {
    fn from(bytes: Vec<u8>) -> Self {
        Self { range: 0..bytes.len(), all: Arc::new(bytes) }
    }
}

impl Deref for Blob {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.all[self.range.clone()]
    }
}

impl Inputs {
    /// Any file may refer to what lies under its own folder, or under one of `allowed`.
    pub fn new<'a>(allowed: impl IntoIterator<Item = &'a Path>) -> Self {
        let allowed = allowed.into_iter().filter_map(|folder| folder.join(".").canonicalize().ok()).collect();
        Self(Arc::new(Shared { allowed, ..Shared::default() }))
    }

    /// Records a file that other code reads, or that would be read if it were there.
    pub fn note(&self, path: &Path) {
        self.0.stamps.lock().unwrap().entry(path.to_owned()).or_insert_with(|| Stamp::of(path));
    }

    /// Every recorded file, with its stamp from before it was first read.
    pub fn stamps(&self) -> BTreeMap<PathBuf, Stamp> {
        self.0.stamps.lock().unwrap().clone()
    }

    /// The recorded files that exist.
    pub fn files(&self) -> Vec<PathBuf> {
        self.stamps().into_iter().filter(|(_, stamp)| stamp.length.is_some()).map(|(path, _)| path).collect()
    }

    /// The file that `referrer` names as `written`, if the path policy allows it. It need not exist.
    ///
    /// An absolute path is usually one on the exporter's machine, so its file is also looked for beside `referrer`.
    pub(crate) fn referred(&self, referrer: &Path, written: &str) -> Result<PathBuf> {
        let folder = referrer.parent().unwrap_or(Path::new(""));
        let has_drive = matches!(written.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic());
        if !has_drive && !written.starts_with(['/', '\\']) {
            return self.permitted(referrer, resolve(folder, written));
        }
        // Even a look at a network path would send the user's credentials to that host.
        let is_remote = matches!(written.as_bytes(), [b'/' | b'\\', b'/' | b'\\' | b'?', ..]);
        let exact = (!is_remote && Path::new(written).is_absolute() && Path::new(written).exists())
            .then(|| self.permitted(referrer, written.into()));
        if let Some(Ok(path)) = exact {
            return Ok(path);
        }
        let name = written.rsplit(['/', '\\']).next().unwrap_or_default();
        let beside = resolve(folder, name);
        self.note(&beside);
        if beside.is_file() {
            return self.permitted(referrer, beside);
        }
        exact.unwrap_or_else(|| {
            let error = Error::new(format!("there is no file {written}, and no {} beside this one", quoted(name)));
            Err(error.with_hint("put it there, or give its relative path; --allow DIR admits another folder"))
        })
    }

    /// Gives `path` back unless, with links resolved, it leads out of the folders that `referrer` may refer into.
    pub(crate) fn permitted(&self, referrer: &Path, path: PathBuf) -> Result<PathBuf> {
        self.note(&path);
        let Ok(real) = path.canonicalize() else { return Ok(path) };
        let own = referrer.with_file_name(".").canonicalize().ok();
        if own.iter().chain(&self.0.allowed).any(|folder| real.starts_with(folder)) {
            return Ok(path);
        }
        let error = Error::new(format!("{} leads outside the project, to {}", path.display(), real.display()));
        let folder = real.parent().unwrap_or(&real).display();
        Err(error.with_hint(format!("if that file may go into the world, add --allow {folder}")))
    }

    /// The first file beside `main` with one of these extensions in place of its own, in lower or upper case. Those that
    /// are missing are recorded too, for whoever watches them.
    pub(crate) fn sidecar(&self, main: &Path, extensions: &[impl AsRef<str>]) -> Result<Option<PathBuf>> {
        let spellings = extensions.iter().flat_map(|it| [it.as_ref().to_owned(), it.as_ref().to_uppercase()]);
        let found =
            spellings.map(|it| main.with_extension(it)).inspect(|path| self.note(path)).find(|path| path.is_file());
        found.map(|path| self.permitted(main, path)).transpose()
    }

    /// The file and its length. Devices and pipes are refused: they may never end, and some files are read twice.
    pub fn open(&self, path: &Path) -> Result<(File, u64)> {
        self.note(path);
        let failed = |cause| Error::io("read the file", path, cause);
        let metadata = path.metadata().map_err(failed)?;
        if !metadata.is_file() {
            return Err(Error::new("this is not an ordinary file").in_file(path));
        }
        Ok((File::open(path).map_err(failed)?, metadata.len()))
    }

    /// The file, at its start, and its first 256 bytes.
    pub(crate) fn open_with_head(&self, path: &Path) -> Result<(File, Vec<u8>)> {
        let (mut file, _) = self.open(path)?;
        let mut head = Vec::new();
        let read = (&mut file).take(256).read_to_end(&mut head).and_then(|_| file.rewind());
        read.map_err(|cause| Error::io("read the file", path, cause))?;
        if head.starts_with(b"version https://git-lfs") {
            let error = Error::new("this is a Git LFS pointer, not the file itself").in_file(path);
            return Err(error.with_hint("run `git lfs pull`"));
        }
        Ok((file, head))
    }

    /// The whole file. While a reader holds it, it is not read again, under any name.
    pub(crate) fn read(&self, path: &Path, limit_bytes: u64) -> Result<Blob> {
        let (file, _) = self.open_with_head(path)?;
        let failed = |cause| Error::io("read the file", path, cause);
        let length = file.metadata().map_err(failed)?.len();
        if length > limit_bytes {
            return Err(Error::new(format!("the file is over the limit of {} MiB", limit_bytes >> 20)).in_file(path));
        }
        let real = path.canonicalize().map_err(failed)?;
        let mut loaded = self.0.loaded.lock().unwrap();
        if let Some(all) = loaded.get(&real).and_then(Weak::upgrade) {
            return Ok(Blob { range: 0..all.len(), all });
        }
        let mut bytes = Vec::with_capacity(length as usize);
        file.take(length).read_to_end(&mut bytes).map_err(failed)?;
        let blob = Blob::from(bytes);
        loaded.insert(real, Arc::downgrade(&blob.all));
        Ok(blob)
    }

    /// The whole file as text.
    pub fn read_text(&self, path: &Path, limit_bytes: u64) -> Result<String> {
        Ok(text::decode_file(&self.read(path, limit_bytes)?).into_owned())
    }

    /// A stream of the file's text, in UTF-8 or in Windows-1252: see [`text::decode`].
    pub(crate) fn open_text(&self, path: &Path) -> Result<Box<dyn Read + Send>> {
        let (file, head) = self.open_with_head(path)?;
        Ok(Box::new(text::narrowed(&head, file)))
    }
}

/// A path as a file gives it, relative to that file's `folder`. Windows writes backslashes, and macOS decomposes accents.
pub fn resolve(folder: &Path, written: &str) -> PathBuf {
    let slashed = written.replace('\\', "/");
    let spellings = [written.to_owned(), slashed.clone(), slashed.nfc().collect(), slashed.nfd().collect()];
    spellings.into_iter().map(|it| folder.join(it)).find(|path| path.exists()).unwrap_or_else(|| folder.join(slashed))
}

/// A path's extension, in lower case.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_held_once_under_all_its_names() {
        let inputs = Inputs::default();
        let read = |name| inputs.read(&Path::new(env!("CARGO_MANIFEST_DIR")).join(name), 1 << 20).unwrap();
        assert!(Arc::ptr_eq(&read("Cargo.toml").all, &read("src/../Cargo.toml").all));
    }
}
