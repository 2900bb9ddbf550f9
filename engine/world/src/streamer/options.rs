//! How a world is opened: its budget, and the disk and clock that it runs on.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::files::{Disk, FileSystem};

/// Hard limits on what streaming holds: loads in flight, draw lists and resources awaiting release included.
///
/// There is always a budget. Without `total_bytes`, a limit that is `None` is taken from the machine: a quarter of the
/// host's memory, at most 2 GiB, and what the renderer says that its device can spare.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Budget {
    /// On the sum of the other two.
    pub total_bytes: Option<u64>,
    /// On host memory: mapped files, and what is made from them.
    pub mapped_bytes: Option<u64>,
    /// On the device memory that all renderers of the world reserve, render targets aside.
    pub gpu_bytes: Option<u64>,
}

impl Budget {
    /// One limit on mapped and GPU memory together.
    pub fn total(bytes: u64) -> Self {
        Self { total_bytes: Some(bytes), ..Self::default() }
    }
}

/// The time that streaming goes by: for the camera's velocity, for keeping what was left behind, and for polling.
pub trait Clock: Send + Sync {
    /// The time since some fixed moment.
    fn now(&self) -> Duration;
}

impl Clock for Instant {
    fn now(&self) -> Duration {
        self.elapsed()
    }
}

/// What [`World::open_with`](crate::World::open_with) takes.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// By default it is taken from the host and the device.
    pub budget: Budget,
    /// The most that one frame offers to a renderer, if that is less than the renderer uploads in a frame. One item
    /// is offered whatever its size.
    pub upload_bytes_per_frame: u64,
    /// Whether a recompile of the world is picked up.
    pub hot_reload: bool,
    /// Whether what no camera needs stays in memory while the budget has room, for cameras that jump about. If not, it goes
    /// within seconds.
    pub keeps_unused: bool,
    /// Threads that read files. Up to as many again decode them. With none, call [`World::work`](crate::World::work)
    /// yourself.
    pub workers: usize,
    /// The file system by default.
    pub disk: Arc<dyn Disk>,
    /// Real time by default.
    pub clock: Arc<dyn Clock>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            budget: Budget::default(),
            upload_bytes_per_frame: u64::MAX,
            hot_reload: true,
            keeps_unused: false,
            // Readers mostly wait for the disk, so even a small machine has use for four.
            workers: std::thread::available_parallelism().map_or(4, |cores| (cores.get() / 2).clamp(4, 8)),
            disk: Arc::new(FileSystem),
            clock: Arc::new(Instant::now()),
        }
    }
}
