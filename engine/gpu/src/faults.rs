//! Makes a forgiving driver act as a hard device, and any device fail on request.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::sync::lock;
use crate::{Error, Result};

/// The memory of a strict device.
pub(crate) const STRICT_MEMORY_BYTES: u64 = 1 << 30;
/// The least `maxMemoryAllocationCount` that Vulkan allows, less some for the blocks that are shared.
const STRICT_DEDICATED_ALLOCATIONS: u64 = 4096 - 64;

/// As a float of 16 bits it is NaN, as one of 32 it is vast, and as an index it is out of bounds.
pub(crate) const POISON: u8 = 0x7f;

#[derive(Default)]
pub(crate) struct Faults {
    pub is_strict: bool,
    /// Over all heaps, if it is strict: the bytes of all allocations, and how many of them are dedicated.
    held: Arc<Mutex<[u64; 2]>>,
    /// 1 if the next allocation is to fail, 2 for the one after, and 0 for none.
    countdown: AtomicU64,
}

/// An allocation's share of a strict device.
pub(crate) struct Charge(Arc<Mutex<[u64; 2]>>, [u64; 2]);

impl Faults {
    pub fn new(is_strict: bool) -> Self {
        Self { is_strict, ..Self::default() }
    }

    pub fn fail_after(&self, others: Option<u64>) -> bool {
        self.countdown.swap(others.map_or(0, |others| others + 1), Relaxed) > 0
    }

    /// Fails if the device is to refuse this allocation.
    pub fn admit(&self, size_bytes: u64, is_dedicated: bool) -> Result<Option<Charge>> {
        if self.countdown.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)) == Ok(1) {
            return Err(Error::OutOfMemory);
        } else if !self.is_strict {
            return Ok(None);
        }
        let mut held = lock(&self.held);
        let [bytes, dedicated] = [held[0] + size_bytes, held[1] + u64::from(is_dedicated)];
        if bytes > STRICT_MEMORY_BYTES || dedicated > STRICT_DEDICATED_ALLOCATIONS {
            return Err(Error::OutOfMemory);
        }
        *held = [bytes, dedicated];
        Ok(Some(Charge(self.held.clone(), [size_bytes, is_dedicated.into()])))
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        lock(&self.0).iter_mut().zip(self.1).for_each(|(held, own)| *held -= own);
    }
}
