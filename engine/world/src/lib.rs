//! The streamer, and the managers that turn a compiled world into draw lists.
//!
//! Open a [`World`], make the managers that it needs, and hand them to a renderer as scene parsers. They share one
//! streamer and one [`Budget`]. No frame waits for a file.

#![forbid(unsafe_code)]

mod edit;
mod fate;
mod models;
mod options;
mod placements;
mod query;
mod scene;
pub mod stream;
mod terrain;
mod trees;
mod world;

use std::hash::{BuildHasher, Hash};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxBuildHasher;
use xxhash_rust::xxh3::xxh3_64;

pub use edit::{EditError, Editor, Placed, Transaction};
pub use fate::Fate;
pub use models::{StreamedSet, want_texture};
pub use options::{Budget, Clock, Disk, Options};
pub use placements::{CellEvent, CellState, PlacementsManager};
pub use query::{Found, Query};
pub use scene::WorldScene;
pub use stream::Stats;
pub use terrain::{Ground, GroundHit, TerrainManager};
pub use trees::{Plant, TreeManager};
pub use world::{StreamingSource, UnknownLayer, World};

/// A panic elsewhere must not turn every later drop into another.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A number for a set of things, whatever their order.
fn version_of(things: impl Iterator<Item = impl Hash>) -> u64 {
    things.fold(0, |sum, thing| sum.wrapping_add(xxh3_64(&FxBuildHasher.hash_one(thing).to_ne_bytes())))
}
