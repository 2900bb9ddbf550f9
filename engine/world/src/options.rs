//! How a world is opened: its budget, and the disk and clock that it runs on.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use timberline_format::read_bytes;
use timberline_scene::Bytes;

/// Hard limits on what streaming holds, loads in flight and resources awaiting release included. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Budget {
    /// On the sum of the other two.
    pub total_bytes: Option<u64>,
    /// On files that are mapped or copied, and what is made from them.
    pub mapped_bytes: Option<u64>,
    /// On the device memory that the renderer reserves, render targets aside.
    pub gpu_bytes: Option<u64>,
}

impl Budget {
    /// One limit on mapped and GPU memory together.
    pub fn total(bytes: u64) -> Self {
        Self { total_bytes: Some(bytes), ..Self::default() }
    }
}

/// Where a world's files come from. It is never called from a frame.
pub trait Disk: Send + Sync {
    /// A whole file, aligned to 32 bytes. The bytes must not change afterwards, whatever happens to the file.
    fn read(&self, path: &Path) -> io::Result<Bytes> {
        read_bytes(path)
    }

    /// A number that changes when the file does, or `None` if it is not there.
    fn version(&self, path: &Path) -> Option<u128> {
        let metadata = std::fs::metadata(path).ok()?;
        let modified = metadata.modified().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        Some(modified.unwrap_or_default().as_nanos() << 32 ^ u128::from(metadata.len()))
    }
}

/// The time that streaming goes by: for the camera's velocity, for keeping what was left behind, and for polling.
pub trait Clock: Send + Sync {
    /// The time since some fixed moment.
    fn now(&self) -> Duration;
}

struct FileSystem;

impl Disk for FileSystem {}

impl Clock for Instant {
    fn now(&self) -> Duration {
        self.elapsed()
    }
}

/// What [`World::open_with`](crate::World::open_with) takes.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// None by default.
    pub budget: Budget,
    /// The most that one frame offers to the renderer. One item is offered whatever its size.
    pub upload_bytes_per_frame: u64,
    /// Whether a recompile of the world is picked up.
    pub hot_reload: bool,
    /// Threads that load. With none, call [`World::work`](crate::World::work) yourself.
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
            upload_bytes_per_frame: 16 << 20,
            hot_reload: true,
            // Workers mostly wait for the disk, so even a small machine has use for four.
            workers: std::thread::available_parallelism().map_or(4, |cores| (cores.get() / 2).clamp(4, 8)),
            disk: Arc::new(FileSystem),
            clock: Arc::new(Instant::now()),
        }
    }
}
