//! Records sorted into buckets, in memory while they are few and on disk beyond that.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::{Mutex, RwLock};

use bytemuck::Pod;

use super::Store;
use crate::{Error, Result};

pub(crate) const BUCKETS: usize = 256;

const MEMORY_BYTES: usize = if cfg!(test) { 1 << 12 } else { 16 << 20 };

/// An array of bytes that only grows. It lies beside the output, since the system's temporary folder is often memory.
pub(crate) struct Scratch {
    path: PathBuf,
    state: Mutex<ScratchState>,
}

#[derive(Default)]
struct ScratchState {
    start: Vec<u8>,
    rest: Option<File>,
    length: u64,
}

impl Scratch {
    pub fn new(store: &Store) -> Self {
        Self { path: store.temporary_path(), state: Mutex::default() }
    }

    /// Returns where the bytes start.
    pub fn append(&self, bytes: &[u8]) -> Result<u64> {
        let failed = |cause| Error::io("write a scratch file", &self.path, cause);
        let state = &mut *self.state.lock().unwrap();
        if state.rest.is_none() && state.start.len() + bytes.len() > MEMORY_BYTES {
            state.rest =
                Some(File::options().read(true).append(true).create_new(true).open(&self.path).map_err(failed)?);
        }
        match &mut state.rest {
            Some(file) => file.write_all(bytes).map_err(failed)?,
            None => state.start.extend_from_slice(bytes),
        }
        state.length += bytes.len() as u64;
        Ok(state.length - bytes.len() as u64)
    }

    /// Reads within what one call appended.
    pub fn read(&self, offset: u64, into: &mut [u8]) -> Result<()> {
        let state = &mut *self.state.lock().unwrap();
        match (offset.checked_sub(state.start.len() as u64), &mut state.rest) {
            (Some(offset), Some(file)) => (file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(into)))
                .map_err(|cause| Error::io("read a scratch file", &self.path, cause)),
            _ => {
                into.copy_from_slice(&state.start[offset as usize..][..into.len()]);
                Ok(())
            }
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if self.state.get_mut().is_ok_and(|state| state.rest.take().is_some()) {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}

/// Any number of threads add records, and then any number read buckets. The order within a bucket is arbitrary.
pub(crate) struct Spill<T> {
    scratch: Scratch,
    blocks: RwLock<Vec<Block>>,
    records: PhantomData<T>,
}

struct Block {
    offset: u64,
    starts: [u32; BUCKETS + 1],
}

impl<T: Pod> Spill<T> {
    pub fn new(store: &Store) -> Self {
        Self { scratch: Scratch::new(store), blocks: RwLock::default(), records: PhantomData }
    }

    /// Best called with tens of thousands of records at a time.
    pub fn add(&self, records: &[T], bucket_of: impl Fn(&T) -> u8) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let buckets: Vec<u8> = records.iter().map(bucket_of).collect();
        let mut starts = [0; BUCKETS + 1];
        buckets.iter().for_each(|&bucket| starts[usize::from(bucket) + 1] += 1);
        (0..BUCKETS).for_each(|bucket| starts[bucket + 1] += starts[bucket]);
        let mut order = vec![0_u32; records.len()];
        let mut next = starts;
        for (index, bucket) in (0..).zip(buckets) {
            let slot = &mut next[usize::from(bucket)];
            order[*slot as usize] = index;
            *slot += 1;
        }
        let sorted: Vec<T> = order.into_iter().map(|index| records[index as usize]).collect();
        let offset = self.scratch.append(bytemuck::cast_slice(&sorted))?;
        self.blocks.write().unwrap().push(Block { offset, starts });
        Ok(())
    }

    pub fn len(&self, bucket: usize) -> usize {
        self.blocks.read().unwrap().iter().map(|block| (block.starts[bucket + 1] - block.starts[bucket]) as usize).sum()
    }

    /// Hands over a bucket in pieces, each of which ends with the first block that takes it to `piece_len` records.
    pub fn visit(&self, bucket: usize, piece_len: usize, mut visit: impl FnMut(&mut [T]) -> Result<()>) -> Result<()> {
        let mut piece = Vec::with_capacity(self.len(bucket).min(piece_len));
        for block in self.blocks.read().unwrap().iter() {
            let first = block.starts[bucket] as usize;
            let end = block.starts[bucket + 1] as usize;
            let held = piece.len();
            if first < end {
                piece.resize(held + end - first, T::zeroed());
                let offset = block.offset + (first * size_of::<T>()) as u64;
                self.scratch.read(offset, bytemuck::cast_slice_mut(&mut piece[held..]))?;
            }
            if piece.len() >= piece_len {
                visit(&mut piece)?;
                piece.clear();
            }
        }
        if piece.is_empty() { Ok(()) } else { visit(&mut piece) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::progress::Reporter;

    #[test]
    fn records_come_back_from_memory_and_disk_alike() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path(), false, Reporter(&|_| {})).unwrap();
        let spill = Spill::new(&store);
        let all = (0..20_000_u32).collect::<Vec<_>>();
        all.chunks(700).for_each(|chunk| spill.add(chunk, |&record| (record % 7) as u8).unwrap());
        let mut found = Vec::new();
        let keep = |piece: &mut [u32]| {
            found.extend_from_slice(piece);
            Ok(())
        };
        spill.visit(3, 500, keep).unwrap();
        assert_eq!(found, all.into_iter().filter(|record| record % 7 == 3).collect::<Vec<_>>());
        assert_eq!((spill.len(3), spill.len(7)), (found.len(), 0));
    }
}
