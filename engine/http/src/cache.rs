//! A bounded folder of fetched files, named after their checksums. A world is whole without it, so its errors are ignored.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::SystemTime;

use timberline_format::{CheckedFile, FileRef, read_bytes};
use timberline_scene::Bytes;

use crate::lock;

/// Only files with this extension are ever removed.
const EXTENSION: &str = "fetched";

pub(crate) struct Cache {
    folder: PathBuf,
    limit_bytes: u64,
    /// How much more may be written before the folder is measured again. Other programs may be writing too.
    credit_bytes: Mutex<u64>,
}

impl Cache {
    pub fn new(folder: PathBuf, limit_bytes: u64) -> Self {
        Self { folder, limit_bytes, credit_bytes: Mutex::new(0) }
    }

    fn path(&self, file: &FileRef) -> PathBuf {
        self.folder.join(format!("{:032x}.{EXTENSION}", u128::from_be_bytes(file.checksum)))
    }

    /// A file that is there and whole.
    pub fn get(&self, file: &FileRef) -> Option<Bytes> {
        let path = self.path(file);
        let bytes = read_bytes(&path).ok()?;
        let _ = File::options().write(true).open(&path).and_then(|it| it.set_modified(SystemTime::now()));
        CheckedFile::named(path, bytes.clone(), file).is_ok().then_some(bytes)
    }

    pub fn put(&self, file: &FileRef, bytes: &[u8]) -> Option<()> {
        let length = Some(bytes.len() as u64).filter(|&length| length <= self.limit_bytes)?;
        let mut credit_bytes = lock(&self.credit_bytes);
        if *credit_bytes < length {
            *credit_bytes = length.max(self.limit_bytes / 16);
            self.shrink_to(self.limit_bytes - *credit_bytes);
        }
        *credit_bytes -= length;
        fs::create_dir_all(&self.folder).ok()?;
        // With the extension, one that a killed program leaves behind is evicted in its turn.
        let mut temporary = tempfile::NamedTempFile::with_suffix_in(format!(".{EXTENSION}"), &self.folder).ok()?;
        temporary.write_all(bytes).ok()?;
        temporary.persist(self.path(file)).ok().map(drop)
    }

    fn shrink_to(&self, most_bytes: u64) {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let own = entries.filter(|entry| entry.path().extension().is_some_and(|it| it == EXTENSION));
        let described =
            |entry: fs::DirEntry| entry.metadata().ok().map(|it| (it.modified().ok(), it.len(), entry.path()));
        let mut files: Vec<_> = own.filter_map(described).collect();
        files.sort_unstable();
        let mut kept_bytes = 0;
        for (_, length, path) in files.into_iter().rev() {
            kept_bytes += length;
            if kept_bytes > most_bytes {
                let _ = fs::remove_file(path);
            }
        }
    }
}
