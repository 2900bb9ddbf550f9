//! The lowest layer: opens and checks a world's files, and follows its index.

mod open;
mod watcher;

pub(crate) use open::FileSystem;
pub use open::{Disk, Files};
pub(crate) use watcher::{IndexVersion, Watcher};
