//! Heightmaps into terrain tiles, and trees into imposters.
//!
//! The compiler drives this crate: it knows map projections and where files go, and this crate does not. Everything
//! here gives the same bytes on any number of threads.

#![forbid(unsafe_code)]

mod bake;
mod error;
mod fill;
pub mod ground;
mod heightfield;
pub mod imposter;
pub mod noise;
mod plane;
mod raster;
mod read;
pub mod srgb;
mod warp;

pub use bake::{Crown, Forest, Imagery, TerrainSource, bake_terrain};
pub use error::Error;
pub use heightfield::Heightfield;
pub use plane::Plane;
pub use raster::{Crs, Georeference, Raster};
pub use read::{PlainLayout, read_heightmap, read_picture};
pub use warp::Projection;
