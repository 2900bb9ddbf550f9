//! Writing files so that they survive a crash or a power cut, and locks between writers.
//!
//! Every operation that changes or syncs a folder is reported as a `tracing` event with the target `timberline::disk`.
//! A test replays those with a power cut after each.

mod lock;
mod operations;
mod replace;

pub use lock::{Lock, Sharing};
pub use operations::{create_folder, remove, rename, sync_files, sync_folder, write};
pub use replace::{Replacement, replace, resolve};
