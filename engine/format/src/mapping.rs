//! Gets a file into memory, where nothing that later happens to the file can reach it.
//!
//! A mapping of the file itself would not do: overwriting the file changes bytes that were already checked, and
//! truncating it raises SIGBUS. So the file is read into an anonymous mapping, which is then made read-only.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use memmap2::MmapOptions;
use rkyv::util::AlignedVec;
use timberline_scene::Bytes;

/// rkyv's offsets are 32-bit and signed.
const MAX_FILE_BYTES: u64 = i32::MAX as u64;

/// Smaller files go on the heap. A mapping takes whole pages, which the budget does not count, and a process may have
/// only so many mappings.
const MIN_MAPPED_BYTES: usize = 32 << 10;

/// A snapshot of the file at `path`, aligned to 64 bytes.
pub fn read_bytes(path: &Path) -> io::Result<Bytes> {
    // Opening a pipe would wait for ever.
    if !std::fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    if length > MAX_FILE_BYTES {
        return Err(io::Error::other("it is over 2 GiB, and no file of a world is"));
    }
    let length = length as usize;
    if length < MIN_MAPPED_BYTES {
        let mut bytes = AlignedVec::<64>::with_capacity(length);
        bytes.resize(length, 0);
        file.read_exact(&mut bytes)?;
        return Ok(Bytes::from_owner(bytes));
    }
    let mut mapping = MmapOptions::new().len(length).populate().map_anon()?;
    file.read_exact(&mut mapping)?;
    Ok(Bytes::from_owner(mapping.make_read_only()?))
}

/// All that a stream gives, aligned in the same way.
pub fn read_stream(mut stream: impl Read) -> io::Result<Bytes> {
    let mut bytes = AlignedVec::<64>::new();
    bytes.extend_from_reader(&mut stream)?;
    bytes.shrink_to_fit();
    Ok(Bytes::from_owner(bytes))
}
