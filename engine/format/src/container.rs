//! What every file has in common: a checked header, and an rkyv archive behind it.
//!
//! rkyv's own validation proves neither integrity nor version, so the header is checked first.

use std::path::{Path, PathBuf};

use bytemuck::{Pod, Zeroable};
use rkyv::api::high::{HighDeserializer, HighSerializer, HighValidator};
use rkyv::bytecheck::CheckBytes;
use rkyv::rancor::{BoxedError, Failure};
use rkyv::ser::allocator::ArenaHandle;
use rkyv::util::AlignedVec;
use rkyv::{Archive, Deserialize, Portable, Serialize};
use timberline_scene::Bytes;

use crate::{Cause, Error, FileKind, FileRef, read_bytes};

const MAGIC: [u8; 8] = *b"TIMBERLN";
const HEADER_BYTES: usize = size_of::<Header>();

const _: () = assert!(cfg!(target_endian = "little"), "files are mapped as they are, and they are little-endian");

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    version: u32,
    kind: u32,
    file_bytes: u64,
    checksum: [u8; 16],
    zeros: [u8; 24],
}

fn checksum(kind: FileKind, version: u32, archive: &[u8]) -> [u8; 16] {
    let seed = u64::from(version) << 32 | kind as u64;
    xxhash_rust::xxh3::xxh3_128_with_seed(archive, seed).to_be_bytes()
}

/// A whole file in memory, ready to be written.
#[derive(Clone, Debug)]
pub struct EncodedFile {
    /// Its name.
    pub file: FileRef,
    /// Its content.
    pub bytes: Bytes,
}

impl EncodedFile {
    /// Archives `value`, which the caller has kept under 2 GiB.
    pub(crate) fn new<T>(kind: FileKind, value: &T) -> Self
    where
        T: for<'a> Serialize<HighSerializer<AlignedVec<64>, ArenaHandle<'a>, BoxedError>>,
    {
        let mut bytes = AlignedVec::<64>::new();
        bytes.resize(HEADER_BYTES, 0);
        let bytes = rkyv::api::high::to_bytes_in(value, bytes).expect("plain data can always be archived");
        Self::seal(kind, bytes)
    }

    /// Puts a header before any bytes. With it, tests make files whose checksum is right and whose content is not.
    pub fn from_archive(kind: FileKind, archive: &[u8]) -> Self {
        let mut bytes = AlignedVec::<64>::with_capacity(HEADER_BYTES + archive.len());
        bytes.resize(HEADER_BYTES, 0);
        bytes.extend_from_slice(archive);
        Self::seal(kind, bytes)
    }

    fn seal(kind: FileKind, mut bytes: AlignedVec<64>) -> Self {
        let version = kind.version();
        let checksum = checksum(kind, version, &bytes[HEADER_BYTES..]);
        let file_bytes = bytes.len() as u64;
        let header = Header { magic: MAGIC, version, kind: kind as u32, file_bytes, checksum, zeros: [0; 24] };
        bytes[..HEADER_BYTES].copy_from_slice(bytemuck::bytes_of(&header));
        Self { file: FileRef { checksum, bytes: file_bytes as u32, kind }, bytes: Bytes::from_owner(bytes) }
    }

    /// What follows the header.
    pub fn archive(&self) -> &[u8] {
        &self.bytes[HEADER_BYTES..]
    }

    /// The file as if it had been written and read again.
    pub fn checked(&self) -> CheckedFile {
        CheckedFile { path: self.file.path(Path::new("")), bytes: self.bytes.clone() }
    }
}

/// A type that is the whole content of a file. `layout` implements it.
pub(crate) trait Content: Sized {
    fn to_file(&self) -> EncodedFile;

    /// Reads any version. The caller checks that the values make sense.
    fn from_file(file: &CheckedFile) -> Result<Self, Error>;
}

/// A file whose header and checksum are right.
#[derive(Clone, Debug)]
pub struct CheckedFile {
    path: PathBuf,
    bytes: Bytes,
}

impl CheckedFile {
    /// Reads and checks a file of the world at `folder`.
    pub fn open(folder: &Path, file: &FileRef) -> Result<Self, Error> {
        let path = file.path(folder);
        let bytes = read_bytes(&path).map_err(|error| Error::new(&path, error))?;
        Self::named(path, bytes, file)
    }

    /// Checks that `bytes`, which came from `path`, are the very file that `file` names.
    pub fn named(path: PathBuf, bytes: Bytes, file: &FileRef) -> Result<Self, Error> {
        let checked = Self::of_kind(path, bytes, file.kind)?;
        checked.require(checked.file_ref(file.kind) == *file, "its content is not what its name stands for")?;
        Ok(checked)
    }

    /// Checks that `bytes`, which came from `path`, are a whole file of this kind.
    pub fn of_kind(path: PathBuf, bytes: Bytes, kind: FileKind) -> Result<Self, Error> {
        match check(&bytes, kind) {
            Ok(()) => Ok(Self { path, bytes }),
            Err(cause) => Err(Error { path, cause }),
        }
    }

    fn header(&self) -> Header {
        bytemuck::pod_read_unaligned(&self.bytes[..HEADER_BYTES])
    }

    fn file_ref(&self, kind: FileKind) -> FileRef {
        FileRef { checksum: self.header().checksum, bytes: self.bytes.len() as u32, kind }
    }

    /// The version of its layout, from 1 to [`FileKind::version`].
    pub fn version(&self) -> u32 {
        self.header().version
    }

    /// Its length, header included.
    pub fn length_bytes(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// Where it came from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The error for content that makes no sense.
    pub fn invalid(&self, what: &str) -> Error {
        Error::new(&self.path, Cause::Invalid(what.to_owned()))
    }

    pub(crate) fn require(&self, holds: bool, otherwise: &str) -> Result<(), Error> {
        if holds { Ok(()) } else { Err(self.invalid(otherwise)) }
    }

    /// The archive, in place.
    pub(crate) fn access<A>(&self) -> Result<&A, Error>
    where
        A: Portable + for<'a> CheckBytes<HighValidator<'a, Failure>>,
    {
        rkyv::access(&self.bytes[HEADER_BYTES..]).map_err(|_| self.invalid("its archive is malformed"))
    }

    /// A copy of the archive's content.
    pub(crate) fn deserialize<T>(&self) -> Result<T, Error>
    where
        T: Archive,
        T::Archived: for<'a> CheckBytes<HighValidator<'a, Failure>> + Deserialize<T, HighDeserializer<Failure>>,
    {
        self.unarchive(self.access::<T::Archived>()?)
    }

    /// A copy of a part of the archive.
    pub(crate) fn unarchive<T>(&self, part: &impl Deserialize<T, HighDeserializer<Failure>>) -> Result<T, Error> {
        rkyv::deserialize(part).map_err(|_| self.invalid("its archive is malformed"))
    }

    /// Keeps a part of the archive, and so the file, beyond the borrow.
    pub(crate) fn share(&self, part: &[u8]) -> Bytes {
        self.bytes.share(part)
    }
}

fn check(bytes: &[u8], kind: FileKind) -> Result<(), Cause> {
    let actual = bytes.len() as u64;
    if !bytes.iter().zip(&MAGIC).all(|(a, b)| a == b) {
        return Err(Cause::Magic);
    }
    let Some((header, archive)) = bytes.split_at_checked(HEADER_BYTES) else {
        return Err(Cause::CutOff { expected: HEADER_BYTES as u64, actual });
    };
    let header: Header = bytemuck::pod_read_unaligned(header);
    if header.kind == kind as u32 && header.version > kind.version() {
        Err(Cause::Version { found: header.version, newest: kind.version() })
    } else if actual < header.file_bytes {
        Err(Cause::CutOff { expected: header.file_bytes, actual })
    } else if actual > header.file_bytes {
        Err(Cause::Invalid(format!("it has {actual} bytes, and its header says {}", header.file_bytes)))
    } else if header.kind != kind as u32 || header.version == 0 || header.zeros != [0; 24] {
        Err(Cause::Invalid(format!("its header is not that of a {} file", kind.folder_and_extension().1)))
    } else if header.checksum != checksum(kind, header.version, archive) {
        Err(Cause::Checksum)
    } else {
        Ok(())
    }
}
