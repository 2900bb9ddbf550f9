//! What every file has in common: a checked header, and an rkyv archive behind it.
//!
//! rkyv's own validation proves neither integrity nor version, so the header is checked first.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bytemuck::{Pod, Zeroable};
use rkyv::api::high::{HighDeserializer, HighSerializer, HighValidator};
use rkyv::bytecheck::CheckBytes;
use rkyv::rancor::{BoxedError, Failure};
use rkyv::ser::allocator::ArenaHandle;
use rkyv::util::AlignedVec;
use rkyv::{Archive, Deserialize, Portable, Serialize};
use timberline_scene::Bytes;

use crate::{Cause, Error, FileKind, FileRef};

/// The version of the world format that this crate writes.
pub const FORMAT_VERSION: u32 = 1;

const MAGIC: [u8; 8] = *b"TIMBERLN";
const HEADER_BYTES: usize = size_of::<Header>();

/// rkyv's offsets are 32-bit and signed.
const MAX_FILE_BYTES: u64 = i32::MAX as u64;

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

fn checksum(kind: FileKind, archive: &[u8]) -> [u8; 16] {
    let seed = u64::from(FORMAT_VERSION) << 32 | kind as u64;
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
        let checksum = checksum(kind, &bytes[HEADER_BYTES..]);
        let file_bytes = bytes.len() as u64;
        let header =
            Header { magic: MAGIC, version: FORMAT_VERSION, kind: kind as u32, file_bytes, checksum, zeros: [0; 24] };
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

/// How files get into memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReadMode {
    /// Mapped, and shared with the page cache.
    #[default]
    Map,
    /// Copied. For network drives, where a mapped file that goes away takes the process with it.
    Copy,
}

/// The bytes of the file at `path`, aligned for [`CheckedFile`].
pub fn read_bytes(path: &Path, mode: ReadMode) -> io::Result<Bytes> {
    // Opening a pipe would wait for ever.
    if !std::fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    if length > MAX_FILE_BYTES {
        return Err(io::Error::other("it is over 2 GiB, and no file of a world is"));
    }
    if mode == ReadMode::Map && length > 0 {
        #[allow(unsafe_code)]
        // SAFETY: a world's files are never changed in place. The compiler writes each under another name and renames
        // it, and removing a file leaves its mapping intact.
        return Ok(Bytes::from_owner(unsafe { memmap2::Mmap::map(&file)? }));
    }
    let mut bytes = AlignedVec::<64>::new();
    bytes.reserve_exact(length as usize);
    bytes.resize(length as usize, 0);
    file.read_exact(&mut bytes)?;
    Ok(Bytes::from_owner(bytes))
}

/// A file whose header and checksum are right.
#[derive(Clone, Debug)]
pub struct CheckedFile {
    path: PathBuf,
    bytes: Bytes,
}

impl CheckedFile {
    /// Reads and checks a file of the world at `folder`.
    pub fn open(folder: &Path, file: &FileRef, mode: ReadMode) -> Result<Self, Error> {
        let path = file.path(folder);
        let bytes = read_bytes(&path, mode).map_err(|error| Error::new(&path, error))?;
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

    fn file_ref(&self, kind: FileKind) -> FileRef {
        let header: Header = bytemuck::pod_read_unaligned(&self.bytes[..HEADER_BYTES]);
        FileRef { checksum: header.checksum, bytes: self.bytes.len() as u32, kind }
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
    if header.version != FORMAT_VERSION {
        Err(Cause::Version(header.version))
    } else if actual < header.file_bytes {
        Err(Cause::CutOff { expected: header.file_bytes, actual })
    } else if actual > header.file_bytes {
        Err(Cause::Invalid(format!("it has {actual} bytes, and its header says {}", header.file_bytes)))
    } else if header.kind != kind as u32 || header.zeros != [0; 24] {
        Err(Cause::Invalid(format!("its header is not that of a {} file", kind.folder_and_extension().1)))
    } else if header.checksum != checksum(kind, archive) {
        Err(Cause::Checksum)
    } else {
        Ok(())
    }
}
