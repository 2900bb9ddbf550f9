//! What can be asked of a renderer, and told to it, outside its frames and from any thread.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::ResourceId;

/// What a renderer holds, render targets aside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ResourceUsage {
    /// All the device memory that it has reserved for resources: with slack, staging, and what waits to be freed.
    pub reserved_bytes: u64,
    /// The cost of the resources that have arrived.
    pub resident_bytes: u64,
    /// The cost of those that are offered and have not.
    pub pending_bytes: u64,
    /// The host and device memory of its draw lists, their page tables and the cull's scratch space.
    pub list_bytes: u64,
    /// The next offer does not fit, even once all that was withdrawn is freed.
    pub starved: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Shared {
    pub withdrawn: Vec<ResourceId>,
    pub usage: ResourceUsage,
    pub host_limit_bytes: Option<u64>,
    pub device_bytes: Option<u64>,
    /// The value of each [`MemoryLimit`], which holds the other reference.
    limits: Vec<Arc<AtomicU64>>,
    is_closed: bool,
}

impl Shared {
    pub fn limit_bytes(&mut self) -> Option<u64> {
        self.limits.retain(|limit| Arc::strong_count(limit) > 1);
        self.limits.iter().map(|limit| limit.load(Ordering::Relaxed)).chain(self.host_limit_bytes).min()
    }
}

/// Stands for one renderer's [`Resources`](crate::Resources), and may outlive them. Handles of the same renderer are
/// equal, so a parser can tell when it is drawn by another, which has none of its resources yet.
#[derive(Clone, Debug)]
pub struct RendererHandle(Arc<Mutex<Shared>>);

impl PartialEq for RendererHandle {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for RendererHandle {}

impl RendererHandle {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    /// As [`Resources::withdraw`](crate::Resources::withdraw). It takes effect with the renderer's next upload.
    pub fn withdraw(&self, id: impl Into<ResourceId>) {
        let mut shared = self.lock();
        if !shared.is_closed {
            shared.withdrawn.push(id.into());
        }
    }

    /// What the renderer held when it last reported.
    pub fn usage(&self) -> ResourceUsage {
        self.lock().usage
    }

    /// The device memory that its resources may take by the renderer's own word, if it gave one.
    pub fn device_bytes(&self) -> Option<u64> {
        self.lock().device_bytes
    }

    /// What was passed to [`Resources::set_limit`](crate::Resources::set_limit).
    pub fn host_limit_bytes(&self) -> Option<u64> {
        self.lock().host_limit_bytes
    }

    /// Adds a limit on [`ResourceUsage::reserved_bytes`] beside any others. The lowest holds.
    pub fn add_limit(&self, bytes: u64) -> MemoryLimit {
        let limit = Arc::new(AtomicU64::new(bytes));
        self.lock().limits.push(limit.clone());
        MemoryLimit(limit)
    }

    /// True once the renderer has been dropped, and with it all its resources.
    pub fn is_closed(&self) -> bool {
        self.lock().is_closed
    }

    pub(crate) fn close(&self) {
        *self.lock() = Shared { is_closed: true, ..Shared::default() };
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A limit on a renderer's device memory, which holds until this is dropped.
#[derive(Debug)]
pub struct MemoryLimit(Arc<AtomicU64>);

impl MemoryLimit {
    /// Changes it.
    pub fn set(&self, bytes: u64) {
        self.0.store(bytes, Ordering::Relaxed);
    }
}
