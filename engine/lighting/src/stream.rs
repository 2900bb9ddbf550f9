//! Data that lasts one frame: uniforms, draw lists and lights.

use std::ops::Range;

use bytemuck::Pod;
use timberline_gpu::{Binding, Buffer, FRAMES_IN_FLIGHT, Heap, Memory};

use crate::{Error, Result};

const SMALLEST_BYTES: u64 = 64 << 10;

/// Some bytes that the frame has written.
#[derive(Clone)]
pub(crate) struct Span {
    pub buffer: Buffer,
    pub bytes: Range<u64>,
}

impl Span {
    pub fn size_bytes(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    pub fn binding(&self) -> Binding<'_> {
        Binding::Buffer(self.buffer.slice(self.bytes.clone()))
    }
}

/// A buffer for each frame in flight, which grows until a whole frame fits.
pub(crate) struct Stream {
    heap: Heap,
    buffers: [Option<Buffer>; FRAMES_IN_FLIGHT],
    slot: usize,
    used_bytes: u64,
    frame_bytes: u64,
}

impl Stream {
    pub fn new(heap: Heap) -> Self {
        Self { heap, buffers: Default::default(), slot: 0, used_bytes: 0, frame_bytes: 0 }
    }

    pub fn begin(&mut self, slot: usize) {
        let wanted_bytes = self.frame_bytes.max(SMALLEST_BYTES);
        self.buffers[slot].take_if(|buffer| buffer.size_bytes() > 16 * wanted_bytes);
        (self.slot, self.used_bytes, self.frame_bytes) = (slot, 0, 0);
    }

    pub fn push<T: Pod>(&mut self, items: &[T]) -> Result<Span> {
        // A binding cannot be empty.
        let size_bytes = size_of_val(items).max(size_of::<T>()) as u64;
        if size_bytes > Buffer::MAX_BINDING_BYTES {
            return Err(Error::TooMuch("one pass's draw list or lights take more than 128 MiB"));
        }
        let taken_bytes = size_bytes.next_multiple_of(Buffer::BINDING_ALIGNMENT);
        self.frame_bytes += taken_bytes;
        let buffer = match &mut self.buffers[self.slot] {
            Some(buffer) if self.used_bytes + taken_bytes <= buffer.size_bytes() => buffer,
            outgrown => {
                self.used_bytes = 0;
                outgrown.insert(self.heap.buffer((self.frame_bytes * 2).max(SMALLEST_BYTES), Memory::Upload)?)
            }
        };
        let start = self.used_bytes;
        self.used_bytes += taken_bytes;
        buffer.write(start, bytemuck::cast_slice(items));
        Ok(Span { buffer: buffer.clone(), bytes: start..start + size_bytes })
    }
}
