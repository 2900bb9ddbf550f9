//! The compiler's own small files: cache entries and shard lists. No viewer reads them.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

pub(super) const MAGIC: &[u8] = b"TIMBERBK";

/// Whether the file starts as a record does.
pub(crate) fn is_record(path: &Path) -> bool {
    path.is_file() && std::fs::read(path).is_ok_and(|bytes| bytes.starts_with(MAGIC))
}

/// Anything that serde can write and read, behind a checksum.
pub(crate) trait Record: Sized {
    fn to_record(&self) -> Vec<u8>;

    /// `None` if it is damaged.
    fn from_record(bytes: &[u8]) -> Option<Self>;

    /// `None` if it is missing or damaged.
    fn read_record(path: &Path) -> Option<Self> {
        Self::from_record(&path.is_file().then(|| std::fs::read(path).ok())??)
    }
}

impl<T: Serialize + DeserializeOwned> Record for T {
    fn to_record(&self) -> Vec<u8> {
        let content = postcard::to_allocvec(self).expect("plain data can always be serialised");
        [MAGIC, &xxh3_64(&content).to_le_bytes(), &content].concat()
    }

    fn from_record(bytes: &[u8]) -> Option<Self> {
        let (checksum, content) = bytes.strip_prefix(MAGIC)?.split_first_chunk()?;
        (u64::from_le_bytes(*checksum) == xxh3_64(content)).then(|| postcard::from_bytes(content).ok())?
    }
}
