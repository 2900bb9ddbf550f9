//! Many small things in a few device buffers.

use std::ops::Range;

use timberline_gpu::{Access, Buffer, Encoder, Error, Heap, Memory, Result};

/// Every size and offset is a multiple of this.
pub(crate) const GRANULE_BYTES: u64 = 256;

const LARGEST_CHUNK_BYTES: u64 = 32 << 20;

/// A stretch of one chunk.
pub(crate) struct Room {
    pub chunk: usize,
    pub bytes: Range<u64>,
}

struct Chunk {
    buffer: Buffer,
    /// In order, and never touching.
    gaps: Vec<Range<u64>>,
}

/// Chunks grow with the total, so there are few of them, and each is freed with the last thing in it.
pub(crate) struct Arena {
    chunks: Vec<Option<Chunk>>,
    smallest_chunk_bytes: u64,
}

impl Arena {
    pub fn new(smallest_chunk_bytes: u64) -> Self {
        Self { chunks: Vec::new(), smallest_chunk_bytes }
    }

    pub fn buffer(&self, chunk: usize) -> &Buffer {
        &self.chunks[chunk].as_ref().expect("a room keeps its chunk").buffer
    }

    pub fn allocate(&mut self, heap: &Heap, size_bytes: u64) -> Result<Room> {
        let size_bytes = size_bytes.max(1).next_multiple_of(GRANULE_BYTES);
        for (index, chunk) in self.chunks.iter_mut().enumerate() {
            let Some(Chunk { gaps, .. }) = chunk else { continue };
            let Some(gap) = gaps.iter_mut().find(|gap| gap.end - gap.start >= size_bytes) else { continue };
            let bytes = gap.start..gap.start + size_bytes;
            gap.start = bytes.end;
            gaps.retain(|gap| !gap.is_empty());
            return Ok(Room { chunk: index, bytes });
        }

        let total_bytes: u64 = self.chunks.iter().flatten().map(|chunk| chunk.buffer.size_bytes()).sum();
        let share_bytes = heap.limit_bytes().map_or(u64::MAX, |limit| limit / 32).min(LARGEST_CHUNK_BYTES);
        let roomy_bytes = (total_bytes / 2).max(self.smallest_chunk_bytes).min(share_bytes);
        let buffer = match heap.buffer(roomy_bytes.next_multiple_of(GRANULE_BYTES).max(size_bytes), Memory::Device) {
            Err(Error::OverLimit) => heap.buffer(size_bytes, Memory::Device),
            other => other,
        }?;
        let gaps = Some(size_bytes..buffer.size_bytes()).into_iter().filter(|gap| !gap.is_empty()).collect();
        let index = self.chunks.iter().position(Option::is_none).unwrap_or(self.chunks.len());
        self.chunks.resize_with(self.chunks.len().max(index + 1), || None);
        self.chunks[index] = Some(Chunk { buffer, gaps });
        Ok(Room { chunk: index, bytes: 0..size_bytes })
    }

    /// The room can be given out again at once: the copy into it waits for the frames that read it.
    pub fn free(&mut self, room: Room) {
        let Chunk { buffer, gaps } = self.chunks[room.chunk].as_mut().expect("a room keeps its chunk");
        gaps.insert(gaps.partition_point(|gap| gap.start < room.bytes.start), room.bytes);
        gaps.dedup_by(|next, gap| {
            let touches = gap.end == next.start;
            if touches {
                gap.end = next.end;
            }
            touches
        });
        if gaps[0] == (0..buffer.size_bytes()) {
            self.chunks[room.chunk] = None;
        }
    }

    /// Makes what was copied in visible to draws.
    pub fn publish(&self, encoder: &mut Encoder<'_>) {
        self.chunks.iter().flatten().for_each(|chunk| encoder.prepare_buffer(&chunk.buffer, Access::Read));
    }
}
