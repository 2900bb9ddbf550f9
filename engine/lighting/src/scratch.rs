//! Reused memory whose size follows what is drawn. The budget counts it as `ResourceUsage::list_bytes`.

use timberline_gpu::{Buffer, Gpu, Memory, Result};
use timberline_scene::DrawList;

use crate::demand::Demand;

/// A device buffer that grows to fit, and loses its contents when it does.
#[derive(Default)]
pub(crate) struct Scratch {
    buffer: Option<Buffer>,
    demand: Demand,
}

impl Scratch {
    pub fn at_least(&mut self, gpu: &Gpu, size_bytes: u64) -> Result<Buffer> {
        self.demand.record(size_bytes);
        Ok(match &mut self.buffer {
            Some(buffer) if buffer.size_bytes() >= size_bytes => buffer,
            outgrown => outgrown.insert(gpu.heap().buffer(size_bytes.max(4096).next_power_of_two(), Memory::Device)?),
        }
        .clone())
    }

    pub fn capacity_bytes(&self) -> u64 {
        self.buffer.as_ref().map_or(0, Buffer::size_bytes)
    }

    /// Call it once a frame. It frees a buffer that has long been too large.
    pub fn trim(&mut self) {
        if self.demand.is_oversized(self.capacity_bytes()) {
            self.buffer = None;
        }
    }
}

/// A draw list that is filled again and again.
#[derive(Default)]
pub(crate) struct ReusedList {
    pub list: DrawList,
    demand: Demand,
}

impl ReusedList {
    pub fn cleared(&mut self) -> &mut DrawList {
        self.demand.record(self.list.capacity_and_used_bytes()[1]);
        self.list.clear();
        &mut self.list
    }

    pub fn capacity_bytes(&self) -> u64 {
        self.list.capacity_and_used_bytes()[0]
    }

    /// Call it once a frame, before the list is filled. It frees a list that has long been too large.
    pub fn trim(&mut self) {
        self.cleared();
        if self.demand.is_oversized(self.capacity_bytes()) {
            self.list = DrawList::default();
        }
    }
}
