//! The streamer, and the managers that turn a compiled world into draw lists.
//!
//! Open a [`World`], make a [`WorldScene`] or the managers that you need, and hand them to a renderer as scene parsers.
//! They share one streamer and one [`Budget`]. No frame waits for a file.

#![forbid(unsafe_code)]

// The layers, from the lowest. Each uses only those before it.
mod files;

mod edits;

mod streamer;

mod ground;

mod world;

pub mod stream;

mod managers;

mod query;

mod editor;

use std::hash::{BuildHasher, Hash};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxBuildHasher;
use xxhash_rust::xxh3::xxh3_64;

pub use editor::{EditError, Editor, Placed, Transaction};
pub use files::Disk;
pub use ground::Plant;
pub use managers::{
    CellEvent, CellState, ClusterCut, Environment, Fate, PlacementsManager, StreamedClusters, StreamedSet,
    TerrainManager, TreeManager, WorldScene, want_texture,
};
pub use query::{
    Found, Ground, GroundHit, Hit, PlacedModel, Query, RangeScan, RangeSensor, RayHit, RayScene, Solid, SolidShape,
    Solids,
};
pub use streamer::{Budget, Clock, Options, Stats};
pub use world::{StreamingSource, UnknownLayer, World};

/// A panic elsewhere must not turn every later drop into another.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A number for a set of things, whatever their order.
fn version_of(things: impl Iterator<Item = impl Hash>) -> u64 {
    things.fold(0, |sum, thing| sum.wrapping_add(xxh3_64(&FxBuildHasher.hash_one(thing).to_ne_bytes())))
}
