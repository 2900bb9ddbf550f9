//! The host memory that uploads pass through. Its size is what caps a frame's uploads.

use timberline_gpu::{Buffer, BufferSlice, Error, FRAMES_IN_FLIGHT, Heap, Memory, Result};

const SMALLEST_BYTES: u64 = 4 << 10;

/// The largest texel block, to which copies into images must be aligned.
const ALIGNMENT: u64 = 16;

#[derive(Default)]
pub(super) struct Staging {
    buffers: [Option<Buffer>; FRAMES_IN_FLIGHT],
    slot: usize,
    used_bytes: u64,
    wanted_bytes: u64,
    /// The least that the current offer can be uploaded through, which may be more than the cap.
    piece_bytes: u64,
}

impl Staging {
    /// Starts a frame that has `pending_bytes` to upload, and may upload `cap_bytes`.
    pub fn begin(&mut self, slot: usize, heap: &Heap, pending_bytes: u64, cap_bytes: u64) {
        let cap_bytes = heap.limit_bytes().map_or(cap_bytes, |limit| cap_bytes.min(limit / 32)).max(SMALLEST_BYTES);
        let wanted_bytes = (2 * pending_bytes).next_power_of_two().clamp(SMALLEST_BYTES, cap_bytes);
        self.buffers[slot].take_if(|buffer| buffer.size_bytes() > cap_bytes.max(self.piece_bytes));
        self.slot = slot;
        self.used_bytes = 0;
        self.wanted_bytes = wanted_bytes;
    }

    /// Makes sure of a buffer, in which `piece_bytes` fit unless the frame has already used some of it.
    pub fn reserve(&mut self, heap: &Heap, piece_bytes: u64) -> Result<()> {
        self.piece_bytes = piece_bytes;
        let size_bytes = self.buffers[self.slot].as_ref().map_or(0, Buffer::size_bytes);
        let mut wanted_bytes = self.wanted_bytes.min(heap.free_bytes() / 2).max(piece_bytes);
        while self.used_bytes == 0 && size_bytes < wanted_bytes {
            match heap.buffer(wanted_bytes, Memory::Staging) {
                Ok(buffer) => {
                    self.buffers[self.slot] = Some(buffer);
                    break;
                }
                Err(Error::OutOfMemory) if wanted_bytes > piece_bytes => {
                    wanted_bytes = piece_bytes.max(wanted_bytes / 16)
                }
                Err(Error::OverLimit) if size_bytes >= piece_bytes => break,
                // The other frame's buffer may be what is in the way.
                Err(error) => {
                    self.release();
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    pub fn free_bytes(&self) -> u64 {
        self.buffers[self.slot].as_ref().map_or(0, Buffer::size_bytes).saturating_sub(self.used_bytes)
    }

    /// `bytes` fit in `free_bytes`.
    pub fn push(&mut self, bytes: &[u8]) -> BufferSlice<'_> {
        let buffer = self.buffers[self.slot].as_ref().expect("reserved");
        let range = self.used_bytes..self.used_bytes + bytes.len() as u64;
        buffer.write(range.start, bytes);
        self.used_bytes = range.end.next_multiple_of(ALIGNMENT);
        buffer.slice(range)
    }

    pub fn release(&mut self) {
        self.buffers = Default::default();
    }
}
