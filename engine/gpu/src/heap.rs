//! Heaps: accounts of device memory, each with a limit of its own.

use std::sync::Arc;

use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::AllocationScheme;

use crate::allocator::{Allocation, Allocator, MemorySource};
use crate::{Gpu, Result};

/// An account of device memory. Buffers and images are made from one, and count against it until they are destroyed,
/// which is some time after they are dropped.
#[derive(Clone)]
pub struct Heap {
    pub(crate) gpu: Gpu,
    allocator: Arc<Allocator>,
    fail_above_bytes: Option<u64>,
}

impl Gpu {
    /// The heap for whatever is outside any budget, such as render targets.
    pub fn heap(&self) -> Heap {
        Heap { gpu: self.clone(), allocator: self.0.allocator.clone(), fail_above_bytes: None }
    }
}

impl Heap {
    /// An empty heap with no limit.
    pub fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), allocator: Arc::default(), fail_above_bytes: gpu.0.fail_above_bytes }
    }

    pub(crate) fn allocate(
        &self,
        requirements: vk::MemoryRequirements,
        location: MemoryLocation,
        dedicated: AllocationScheme,
    ) -> Result<Allocation> {
        let device = &self.gpu.0;
        let source = MemorySource {
            instance: &device.instance.raw,
            device: &device.raw,
            physical: device.physical,
            fail_above_bytes: self.fail_above_bytes,
            faults: &device.faults,
        };
        self.allocator.allocate(&source, requirements, location, dedicated)
    }

    /// From now on, whatever would raise [`reserved_bytes`](Self::reserved_bytes) above this is
    /// [`Error::OverLimit`](crate::Error::OverLimit).
    pub fn set_limit(&self, limit_bytes: Option<u64>) {
        self.allocator.state().limit_bytes = limit_bytes;
    }

    /// The limit.
    pub fn limit_bytes(&self) -> Option<u64> {
        self.allocator.state().limit_bytes
    }

    /// The device memory that it holds, slack included.
    pub fn reserved_bytes(&self) -> u64 {
        self.allocator.state().reserved_bytes()
    }

    /// The most that it has ever held.
    pub fn peak_bytes(&self) -> u64 {
        self.allocator.state().peak_bytes
    }

    /// What is left below the limit.
    pub fn free_bytes(&self) -> u64 {
        self.allocator.state().free_bytes()
    }

    /// True while something that was dropped waits for the device.
    pub fn is_releasing(&self) -> bool {
        self.allocator.state().retiring > 0
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::{GpuOptions, ImageDesc};

    #[test]
    fn many_large_images_share_few_allocations() {
        let heap = Heap::new(&Gpu::new(&GpuOptions::default()).unwrap());
        let desc = ImageDesc::texture(vk::Format::R8_UNORM, [1024, 520], 1);
        let images: Vec<_> = (0..700).map(|_| heap.image(desc).unwrap()).collect();
        // SAFETY: the handles are only compared.
        let memory = |image: &crate::Image| unsafe { image.0.allocation.as_ref().unwrap().raw.memory() };
        let allocations = images.iter().map(memory).collect::<HashSet<_>>().len();
        assert!(allocations < 520, "{allocations}");
    }
}
