//! Suballocation of vertices or indices from a few device buffers.

use std::ops::Range;

use range_alloc::RangeAllocator;
use timberline_gpu::{Access, Buffer, Encoder, Error, Heap, Memory, Result};

const SMALLEST_CHUNK_BYTES: u64 = 64 << 10;
const LARGEST_CHUNK_BYTES: u64 = 32 << 20;

/// The size up to which a chunk or a texture array grows. Growing needs memory for two copies, and the unused part
/// counts against the limit, so it is a small share of that.
pub(super) fn largest_chunk_bytes(heap: &Heap) -> u64 {
    heap.limit_bytes().map_or(u64::MAX, |limit| limit / 32).min(LARGEST_CHUNK_BYTES)
}

/// Some elements of one chunk.
pub(super) struct Allocation {
    pub chunk: usize,
    pub elements: Range<u64>,
}

struct Chunk {
    buffer: Buffer,
    ranges: RangeAllocator<u64>,
}

impl Chunk {
    fn capacity(&self) -> u64 {
        self.ranges.initial_range().end
    }
}

/// An element has a value in each of several planes, which lie one after another in a chunk's buffer.
///
/// A draw call reads one chunk, so a chunk grows, by a copy, before another is made. Each is freed with its last
/// allocation.
pub(super) struct Arena {
    /// The size of a value in each plane; 0 for a plane that is left out.
    strides: Vec<u64>,
    chunks: Vec<Option<Chunk>>,
}

impl Arena {
    pub fn new(strides: impl Into<Vec<u64>>) -> Self {
        Self { strides: strides.into(), chunks: Vec::new() }
    }

    fn chunk(&self, chunk: usize) -> &Chunk {
        self.chunks[chunk].as_ref().expect("an allocation keeps its chunk")
    }

    fn plane_offset(&self, plane: usize, capacity: u64) -> u64 {
        self.strides[..plane].iter().sum::<u64>() * capacity
    }

    /// A chunk's buffer, and the offset and the stride of a plane in it.
    pub fn plane(&self, chunk: usize, plane: usize) -> (&Buffer, u64, u64) {
        let chunk = self.chunk(chunk);
        (&chunk.buffer, self.plane_offset(plane, chunk.capacity()), self.strides[plane])
    }

    pub fn allocate(&mut self, encoder: &mut Encoder<'_>, heap: &Heap, count: u64) -> Result<Allocation> {
        let count = count.max(1);
        if let Some(allocation) = self.take(count) {
            return Ok(allocation);
        }
        let element_bytes: u64 = self.strides.iter().sum();
        let largest = largest_chunk_bytes(heap) / element_bytes;
        let total: u64 = self.chunks.iter().flatten().map(Chunk::capacity).sum();
        let step = (total / 2).max(SMALLEST_CHUNK_BYTES / element_bytes).min(largest).max(count);
        let can_grow = |chunk: &Option<Chunk>| chunk.as_ref().is_some_and(|chunk| chunk.capacity() + count <= largest);
        let roomy = match self.chunks.iter().position(can_grow) {
            Some(chunk) => self.grow(encoder, heap, chunk, (self.chunk(chunk).capacity() + step).min(largest)),
            None => self.add_chunk(heap, step),
        };
        match roomy {
            Err(Error::OverLimit | Error::OutOfMemory) => self.add_chunk(heap, count),
            other => other,
        }?;
        Ok(self.take(count).expect("a chunk was made to hold it"))
    }

    fn take(&mut self, count: u64) -> Option<Allocation> {
        self.chunks.iter_mut().enumerate().find_map(|(index, chunk)| {
            Some(Allocation { chunk: index, elements: chunk.as_mut()?.ranges.allocate_range(count).ok()? })
        })
    }

    fn add_chunk(&mut self, heap: &Heap, capacity: u64) -> Result<()> {
        let buffer = heap.buffer(self.plane_offset(self.strides.len(), capacity), Memory::Device)?;
        let chunk = Some(Chunk { buffer, ranges: RangeAllocator::new(0..capacity) });
        match self.chunks.iter_mut().find(|chunk| chunk.is_none()) {
            Some(vacant) => *vacant = chunk,
            None => self.chunks.push(chunk),
        }
        Ok(())
    }

    fn grow(&mut self, encoder: &mut Encoder<'_>, heap: &Heap, chunk: usize, capacity: u64) -> Result<()> {
        let buffer = heap.buffer(self.plane_offset(self.strides.len(), capacity), Memory::Device)?;
        let old_capacity = self.chunk(chunk).capacity();
        for plane in (0..self.strides.len()).filter(|&plane| self.strides[plane] > 0) {
            let (old, offset, stride) = self.plane(chunk, plane);
            let values = old.slice(offset..offset + old_capacity * stride);
            encoder.copy_buffer(values, &buffer, self.plane_offset(plane, capacity));
        }
        let chunk = self.chunks[chunk].as_mut().expect("the chunk was just read");
        chunk.buffer = buffer;
        chunk.ranges.grow_to(capacity);
        Ok(())
    }

    /// The range can be reused at once: a copy into it waits for the frames that read it.
    pub fn free(&mut self, allocation: Allocation) {
        let chunk = &mut self.chunks[allocation.chunk];
        let ranges = &mut chunk.as_mut().expect("an allocation keeps its chunk").ranges;
        ranges.free_range(allocation.elements);
        if ranges.is_empty() {
            *chunk = None;
        }
    }

    /// Makes what was copied in visible to draws.
    pub fn publish(&self, encoder: &mut Encoder<'_>) {
        self.chunks.iter().flatten().for_each(|chunk| encoder.prepare_buffer(&chunk.buffer, Access::Read));
    }
}
