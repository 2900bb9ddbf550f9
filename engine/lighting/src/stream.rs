//! Data that lasts one frame: uniforms, draw lists and lights.

use std::ops::Range;

use bytemuck::Pod;
use timberline_gpu::{Binding, Buffer, FRAMES_IN_FLIGHT, Heap, Memory};

use crate::demand::Demand;
use crate::{Error, Result};

const SMALLEST_BYTES: u64 = 16 << 10;

/// The largest binding that every device takes.
const LARGEST_BYTES: u64 = 128 << 20;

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
    demand: Demand,
}

impl Stream {
    pub fn new(heap: Heap) -> Self {
        Self { heap, buffers: Default::default(), slot: 0, used_bytes: 0, frame_bytes: 0, demand: Demand::default() }
    }

    pub fn begin(&mut self, slot: usize) {
        self.demand.record(self.frame_bytes);
        let capacity_bytes = self.buffers[slot].as_ref().map_or(0, Buffer::size_bytes);
        if self.demand.is_oversized(capacity_bytes) {
            self.buffers[slot] = None;
        }
        self.slot = slot;
        self.used_bytes = 0;
        self.frame_bytes = 0;
    }

    pub fn release(&mut self) {
        self.buffers = Default::default();
    }

    pub fn capacity_bytes(&self) -> u64 {
        self.buffers.iter().flatten().map(Buffer::size_bytes).sum()
    }

    pub fn push<T: Pod>(&mut self, items: &[T]) -> Result<Span> {
        // A binding cannot be empty.
        let size_bytes = size_of_val(items).max(size_of::<T>()) as u64;
        if size_bytes > LARGEST_BYTES {
            return Err(Error::TooMuch("the lights of one view take more than 128 MiB"));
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
