//! Suballocation of meshes and material constants from a few device buffers.

use std::ops::Range;

use range_alloc::RangeAllocator;
use timberline_gpu::{Access, Buffer, Encoder, Error, Heap, Memory, Result};

/// Every size and offset is a multiple of this.
pub(crate) const GRANULE_BYTES: u64 = 256;

const LARGEST_CHUNK_BYTES: u64 = 32 << 20;

/// A range of one chunk.
pub(crate) struct Allocation {
    pub chunk: usize,
    pub bytes: Range<u64>,
}

struct Chunk {
    buffer: Buffer,
    ranges: RangeAllocator<u64>,
}

/// New chunks grow with the total size, so there are few of them. Each is freed with its last allocation.
pub(crate) struct Arena {
    chunks: Vec<Option<Chunk>>,
    smallest_chunk_bytes: u64,
}

impl Arena {
    pub fn new(smallest_chunk_bytes: u64) -> Self {
        Self { chunks: Vec::new(), smallest_chunk_bytes }
    }

    pub fn buffer(&self, chunk: usize) -> &Buffer {
        &self.chunks[chunk].as_ref().expect("an allocation keeps its chunk").buffer
    }

    pub fn allocate(&mut self, heap: &Heap, size_bytes: u64) -> Result<Allocation> {
        let size_bytes = size_bytes.max(1).next_multiple_of(GRANULE_BYTES);
        let found = self.chunks.iter_mut().enumerate().find_map(|(index, chunk)| {
            Some(Allocation { chunk: index, bytes: chunk.as_mut()?.ranges.allocate_range(size_bytes).ok()? })
        });
        if let Some(allocation) = found {
            return Ok(allocation);
        }

        let total_bytes: u64 = self.chunks.iter().flatten().map(|chunk| chunk.buffer.size_bytes()).sum();
        let largest_bytes = heap.limit_bytes().map_or(u64::MAX, |limit| limit / 32).min(LARGEST_CHUNK_BYTES);
        let chunk_bytes = (total_bytes / 2).max(self.smallest_chunk_bytes).min(largest_bytes);
        let buffer = match heap.buffer(chunk_bytes.next_multiple_of(GRANULE_BYTES).max(size_bytes), Memory::Device) {
            Err(Error::OverLimit | Error::OutOfMemory) => heap.buffer(size_bytes, Memory::Device),
            other => other,
        }?;
        let mut ranges = RangeAllocator::new(0..buffer.size_bytes());
        let bytes = ranges.allocate_range(size_bytes).expect("the chunk was made to hold it");
        let index = self.chunks.iter().position(Option::is_none).unwrap_or(self.chunks.len());
        self.chunks.resize_with(self.chunks.len().max(index + 1), || None);
        self.chunks[index] = Some(Chunk { buffer, ranges });
        Ok(Allocation { chunk: index, bytes })
    }

    /// The range can be reused at once: a copy into it waits for the frames that read it.
    pub fn free(&mut self, allocation: Allocation) {
        let chunk = &mut self.chunks[allocation.chunk];
        let ranges = &mut chunk.as_mut().expect("an allocation keeps its chunk").ranges;
        ranges.free_range(allocation.bytes);
        if ranges.is_empty() {
            *chunk = None;
        }
    }

    /// Makes what was copied in visible to draws.
    pub fn publish(&self, encoder: &mut Encoder<'_>) {
        self.chunks.iter().flatten().for_each(|chunk| encoder.prepare_buffer(&chunk.buffer, Access::Read));
    }
}
