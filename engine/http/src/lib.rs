//! Streams a compiled world from any static file server, over HTTP or HTTPS.
//!
//! ```no_run
//! use timberline_http::{HttpDisk, HttpOptions};
//! use timberline_world::Options;
//!
//! let mut http = HttpOptions::default();
//! http.cache_folder = Some("downloads".into());
//! let world = HttpDisk::new("http://localhost:8000/world", http)?.open(Options::default())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod cache;
mod client;
mod disk;

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use disk::HttpDisk;

/// How a world is fetched.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HttpOptions {
    /// Where fetched files are kept between runs. Any number of worlds and programs may share it.
    pub cache_folder: Option<PathBuf>,
    /// The most that it holds: 2 GB by default. The files that were used longest ago go first.
    pub cache_bytes: u64,
    /// How long a server may take to answer: 10 s by default. A file then has as long again, and a second for each 50 kB.
    pub timeout: Duration,
}

impl Default for HttpOptions {
    fn default() -> Self {
        Self { cache_folder: None, cache_bytes: 2_000_000_000, timeout: Duration::from_secs(10) }
    }
}

/// True if a world's name starts with `http://` or `https://`.
pub fn is_address(name: &str) -> bool {
    name.split_once("://").is_some_and(|(scheme, _)| ["http", "https"].iter().any(|it| scheme.eq_ignore_ascii_case(it)))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
