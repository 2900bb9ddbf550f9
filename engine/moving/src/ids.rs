//! The ids of models and objects. Each has a serial number that is new in the whole process, so an id names nothing
//! once its thing has been removed, nor in another manager.

use std::sync::atomic::{AtomicU32, Ordering};

/// Names a model within one [`MovingManager`](crate::MovingManager).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModelId {
    pub(crate) index: u32,
    pub(crate) serial: u32,
}

/// Names an object within one [`MovingManager`](crate::MovingManager).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId {
    pub(crate) index: u32,
    pub(crate) serial: u32,
}

pub(crate) fn next_serial() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
