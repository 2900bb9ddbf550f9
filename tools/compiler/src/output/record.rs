//! The compiler's own small files: cache entries and shard lists. No viewer reads them.

use std::path::Path;

use rkyv::api::high::{HighDeserializer, HighSerializer, HighValidator};
use rkyv::bytecheck::CheckBytes;
use rkyv::rancor::{BoxedError, Failure};
use rkyv::ser::allocator::ArenaHandle;
use rkyv::util::AlignedVec;
use rkyv::{Archive, Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

pub(super) const MAGIC: &[u8] = b"TIMBERBK";

/// Anything that rkyv can write and check.
pub(crate) trait Record: Sized {
    fn to_record(&self) -> Vec<u8>;

    /// `None` if it is damaged.
    fn from_record(bytes: &[u8]) -> Option<Self>;

    /// `None` if it is missing or damaged.
    fn read_record(path: &Path) -> Option<Self> {
        Self::from_record(&path.is_file().then(|| std::fs::read(path).ok())??)
    }
}

impl<T> Record for T
where
    T: Archive + for<'a> Serialize<HighSerializer<AlignedVec, ArenaHandle<'a>, BoxedError>>,
    T::Archived: for<'a> CheckBytes<HighValidator<'a, Failure>> + Deserialize<T, HighDeserializer<Failure>>,
{
    fn to_record(&self) -> Vec<u8> {
        let archive = rkyv::to_bytes(self).expect("plain data can always be archived");
        [MAGIC, &xxh3_64(&archive).to_le_bytes(), &archive].concat()
    }

    fn from_record(bytes: &[u8]) -> Option<Self> {
        let (checksum, archive) = bytes.strip_prefix(MAGIC)?.split_first_chunk()?;
        let mut aligned = AlignedVec::<16>::new();
        aligned.extend_from_slice(archive);
        (u64::from_le_bytes(*checksum) == xxh3_64(archive)).then(|| rkyv::from_bytes(&aligned).ok())?
    }
}
