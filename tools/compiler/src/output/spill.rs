//! Records sorted into buckets, in memory while they are few and on disk beyond that.

use std::marker::PhantomData;
use std::sync::RwLock;

use bytemuck::Pod;
use timberline_import::Scratch;

use super::Store;
use crate::Result;

pub(crate) const BUCKETS: usize = 256;

const MEMORY_BYTES: usize = if cfg!(test) { 1 << 12 } else { 16 << 20 };

impl Store {
    /// It lies beside the output, since the system's temporary folder is often memory.
    pub fn scratch(&self) -> Scratch {
        Scratch::new(self.temporary_path(), MEMORY_BYTES)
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
        Self { scratch: store.scratch(), blocks: RwLock::default(), records: PhantomData }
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
