//! Suballocation of device memory, counted and capped.

use std::sync::{Arc, Mutex, MutexGuard};

use ash::vk;
use gpu_allocator::vulkan::{self, AllocationCreateDesc, AllocationScheme, AllocatorCreateDesc};
use gpu_allocator::{AllocationSizes, MemoryLocation};

use crate::faults::{Charge, Faults, POISON};
use crate::sync::lock;
use crate::{Error, Result};

/// Images share blocks of these sizes. The first is the smallest that gpu-allocator makes.
const BLOCK_BYTES: [u64; 2] = [4 << 20, 64 << 20];

/// Larger images get a dedicated allocation, which goes back to the system when it is freed.
const LARGEST_SHARED_BYTES: u64 = 512 << 10;

/// Drivers may allow as few as 4,096 allocations. Past this many, images share the large blocks.
const MANY_ALLOCATIONS: usize = 512;

/// Under a smaller limit a shared block's unused part would be too much of the limit, so all allocations are dedicated.
const SMALLEST_SHARING_LIMIT_BYTES: u64 = 24 * BLOCK_BYTES[0];

/// The device that memory comes from.
pub(crate) struct MemorySource<'a> {
    pub instance: &'a ash::Instance,
    pub device: &'a ash::Device,
    pub physical: vk::PhysicalDevice,
    /// See [`GpuOptions::fail_above_bytes`](crate::GpuOptions::fail_above_bytes).
    pub fail_above_bytes: Option<u64>,
    pub faults: &'a Faults,
}

#[derive(Default)]
pub(crate) struct Allocator(Mutex<State>);

#[derive(Default)]
struct Pool {
    /// Dropped with the last allocation, since gpu-allocator never frees its last block.
    inner: Option<vulkan::Allocator>,
    allocations: usize,
}

#[derive(Default)]
pub(crate) struct State {
    /// For each size of block.
    pools: [Pool; 2],
    /// How many allocations were dropped and wait for the device.
    pub retiring: usize,
    pub limit_bytes: Option<u64>,
    pub peak_bytes: u64,
}

impl State {
    pub fn reserved_bytes(&self) -> u64 {
        self.pools.iter().flat_map(|pool| &pool.inner).map(vulkan::Allocator::capacity).sum()
    }

    pub fn free_bytes(&self) -> u64 {
        self.limit_bytes.unwrap_or(u64::MAX).saturating_sub(self.reserved_bytes())
    }
}

/// The memory of one buffer or image.
pub(crate) struct Allocation {
    pub raw: vulkan::Allocation,
    allocator: Arc<Allocator>,
    pool: usize,
    _charge: Option<Charge>,
}

impl Allocation {
    pub fn mark_retiring(&mut self) {
        self.allocator.state().retiring += 1;
    }

    pub fn free(self) -> Result<()> {
        let mut state = self.allocator.state();
        state.retiring -= 1;
        let pool = &mut state.pools[self.pool];
        pool.inner.as_mut().expect("an allocation keeps its allocator").free(self.raw)?;
        pool.allocations -= 1;
        if pool.allocations == 0 {
            pool.inner = None;
        }
        Ok(())
    }
}

impl Allocator {
    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0)
    }

    /// `dedicated` names the resource, in case it gets a dedicated allocation.
    pub fn allocate(
        self: &Arc<Self>,
        source: &MemorySource<'_>,
        requirements: vk::MemoryRequirements,
        location: MemoryLocation,
        dedicated: AllocationScheme,
    ) -> Result<Allocation> {
        let mut state = self.state();
        if requirements.size > state.free_bytes() {
            return Err(Error::OverLimit);
        }
        if source.fail_above_bytes.is_some_and(|bytes| state.reserved_bytes() + requirements.size > bytes) {
            return Err(Error::OutOfMemory);
        }
        let linear = matches!(dedicated, AllocationScheme::DedicatedBuffer(_));
        // Buffers are pools already. There may be thousands of small images, and drivers limit allocations.
        let shares_small = !linear
            && requirements.size <= LARGEST_SHARED_BYTES
            && state.limit_bytes.is_none_or(|limit| limit >= SMALLEST_SHARING_LIMIT_BYTES)
            && state.free_bytes() >= BLOCK_BYTES[0];
        let shares_large = !linear
            && state.pools[0].allocations >= MANY_ALLOCATIONS
            && requirements.size <= BLOCK_BYTES[1] / 4
            && state.free_bytes() >= BLOCK_BYTES[1];
        let is_shared = shares_small || shares_large;
        let charge = source.faults.admit(requirements.size, !is_shared)?;
        let pool = usize::from(shares_large);
        let inner = match &mut state.pools[pool].inner {
            Some(inner) => inner,
            none => none.insert(vulkan::Allocator::new(&AllocatorCreateDesc {
                instance: source.instance.clone(),
                device: source.device.clone(),
                physical_device: source.physical,
                debug_settings: Default::default(),
                buffer_device_address: false,
                allocation_sizes: AllocationSizes::new(BLOCK_BYTES[pool], BLOCK_BYTES[pool]),
            })?),
        };
        let allocation_scheme = if is_shared { AllocationScheme::GpuAllocatorManaged } else { dedicated };
        let desc = AllocationCreateDesc { name: "", requirements, location, linear, allocation_scheme };
        let mut raw = inner.allocate(&desc)?;
        if let Some(bytes) = raw.mapped_slice_mut().filter(|_| source.faults.is_strict) {
            bytes.fill(POISON);
        }
        state.pools[pool].allocations += 1;
        state.peak_bytes = state.peak_bytes.max(state.reserved_bytes());
        Ok(Allocation { raw, allocator: self.clone(), pool, _charge: charge })
    }
}
