//! Heightmaps into terrain tiles, and trees into imposters.
//!
//! The compiler drives this crate: it knows where files go, and this crate does not. Everything
//! here gives the same bytes on any number of threads, and works on one neighbourhood at a time, so that memory does not
//! grow with the terrain.

#![forbid(unsafe_code)]

mod bake;
pub mod blocks;
pub mod canopy;
mod fill;
mod fine;
pub mod ground;
mod heightfield;
pub mod imposter;
mod mosaic;
pub mod noise;
mod paged;
mod relief;
mod sea;
pub mod sinks;
pub mod srgb;
mod warp;
mod window;

pub use bake::{Crown, Forest, Imagery, LandCover, Refiner, TerrainSource, bake_terrain};
pub use fine::FineField;
pub use heightfield::Heightfield;
pub use paged::Scratch;
pub use relief::{Lattice, Relief};
