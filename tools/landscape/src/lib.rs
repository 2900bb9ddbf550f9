//! Heightmaps into terrain tiles, and trees into imposters.
//!
//! The compiler drives this crate: it knows where files go, and this crate does not. Everything
//! here gives the same bytes on any number of threads.

#![forbid(unsafe_code)]

mod bake;
pub mod blocks;
pub mod canopy;
mod fill;
pub mod ground;
mod heightfield;
pub mod imposter;
pub mod noise;
pub mod sinks;
pub mod srgb;
mod warp;

pub use bake::{Crown, Forest, Imagery, TerrainSource, bake_terrain};
pub use heightfield::Heightfield;
