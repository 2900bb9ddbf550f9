//! Device memory, counted and capped.

use std::sync::{Arc, Mutex};

use ash::vk;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc};
use gpu_allocator::{AllocationSizes, MemoryLocation};

use crate::device::{Device, lock};
use crate::{Error, Gpu, Result};

/// The smallest block that gpu-allocator makes.
const BLOCK_BYTES: u64 = 4 << 20;

/// Anything larger has memory of its own, which goes back to the system when it is freed.
const LARGEST_SHARED_BYTES: u64 = 512 << 10;

/// Under a smaller limit the slack of a shared block would be too much of it, so nothing shares.
const SMALLEST_SHARING_LIMIT_BYTES: u64 = 24 * BLOCK_BYTES;

#[derive(Default)]
pub(crate) struct Blocks(Mutex<Ledger>);

#[derive(Default)]
struct Ledger {
    /// Dropped with the last lease, since an allocator never frees its last block.
    allocator: Option<Allocator>,
    leases: usize,
    retiring: usize,
    limit_bytes: Option<u64>,
    peak_bytes: u64,
}

impl Ledger {
    fn reserved_bytes(&self) -> u64 {
        self.allocator.as_ref().map_or(0, Allocator::capacity)
    }
}

/// The memory of one buffer or image.
pub(crate) struct Lease {
    pub allocation: Allocation,
    blocks: Arc<Blocks>,
}

impl Lease {
    pub fn mark_retiring(&mut self) {
        lock(&self.blocks.0).retiring += 1;
    }

    pub fn free(self) -> Result<()> {
        let mut ledger = lock(&self.blocks.0);
        ledger.allocator.as_mut().expect("a lease keeps its allocator").free(self.allocation)?;
        ledger.retiring -= 1;
        ledger.leases -= 1;
        if ledger.leases == 0 {
            ledger.allocator = None;
        }
        Ok(())
    }
}

impl Blocks {
    /// `own` is how to give the resource memory of its own.
    pub fn lease(
        self: &Arc<Self>,
        device: &Device,
        requirements: vk::MemoryRequirements,
        location: MemoryLocation,
        own: AllocationScheme,
    ) -> Result<Lease> {
        let mut ledger = lock(&self.0);
        let limit_bytes = ledger.limit_bytes.unwrap_or(u64::MAX);
        let room_bytes = limit_bytes.saturating_sub(ledger.reserved_bytes());
        if requirements.size > room_bytes {
            return Err(Error::OverLimit);
        }
        let linear = matches!(own, AllocationScheme::DedicatedBuffer(_));
        // Buffers are pools already. There may be thousands of small images, and drivers limit allocations.
        let shares = !linear
            && requirements.size <= LARGEST_SHARED_BYTES
            && limit_bytes >= SMALLEST_SHARING_LIMIT_BYTES
            && room_bytes >= BLOCK_BYTES;
        let allocator = match &mut ledger.allocator {
            Some(allocator) => allocator,
            none => none.insert(Allocator::new(&AllocatorCreateDesc {
                instance: device.instance.raw.clone(),
                device: device.raw.clone(),
                physical_device: device.physical,
                debug_settings: Default::default(),
                buffer_device_address: false,
                allocation_sizes: AllocationSizes::new(BLOCK_BYTES, BLOCK_BYTES),
            })?),
        };
        let allocation_scheme = if shares { AllocationScheme::GpuAllocatorManaged } else { own };
        let allocation = allocator.allocate(&AllocationCreateDesc {
            name: "",
            requirements,
            location,
            linear,
            allocation_scheme,
        })?;
        ledger.leases += 1;
        ledger.peak_bytes = ledger.peak_bytes.max(ledger.reserved_bytes());
        Ok(Lease { allocation, blocks: self.clone() })
    }
}

/// An account of device memory. Buffers and images are made from one, and count against it until they are destroyed,
/// which is some time after they are dropped.
#[derive(Clone)]
pub struct Heap {
    pub(crate) gpu: Gpu,
    pub(crate) blocks: Arc<Blocks>,
}

impl Gpu {
    /// The heap for whatever is outside any budget, such as render targets.
    pub fn heap(&self) -> Heap {
        Heap { gpu: self.clone(), blocks: self.0.blocks.clone() }
    }
}

impl Heap {
    /// An empty heap with no limit.
    pub fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), blocks: Arc::default() }
    }

    /// From now on, whatever would raise [`reserved_bytes`](Self::reserved_bytes) above this is [`Error::OverLimit`].
    pub fn set_limit(&self, limit_bytes: Option<u64>) {
        lock(&self.blocks.0).limit_bytes = limit_bytes;
    }

    /// The limit.
    pub fn limit_bytes(&self) -> Option<u64> {
        lock(&self.blocks.0).limit_bytes
    }

    /// The device memory that it holds, slack included.
    pub fn reserved_bytes(&self) -> u64 {
        lock(&self.blocks.0).reserved_bytes()
    }

    /// The most that it has ever held.
    pub fn peak_bytes(&self) -> u64 {
        lock(&self.blocks.0).peak_bytes
    }

    /// What is left below the limit.
    pub fn room_bytes(&self) -> u64 {
        self.limit_bytes().unwrap_or(u64::MAX).saturating_sub(self.reserved_bytes())
    }

    /// True while something that was dropped waits for the device.
    pub fn is_releasing(&self) -> bool {
        lock(&self.blocks.0).retiring > 0
    }
}
