//! Readers of users' files, and coordinate systems. It knows nothing of cells or of a world's folder.
//!
//! | Module | Gives | From |
//! |---|---|---|
//! | [`features`] | Points and polygons with their columns, streamed | Tables, GeoJSON, Shapefile, GeoPackage, FlatGeobuf, GeoParquet |
//! | [`map`] | Points, lines and areas with their tags | OpenStreetMap, and those vector formats |
//! | [`raster`] | Heights and colours, and where they lie | GeoTIFF, SRTM, ESRI ASCII, images, raw samples |
//! | [`model`] | Scenes of triangles, materials, lights and rigs | glTF, OBJ, FBX, CityJSON |
//!
//! Each has one entry point that picks the reader, so a new format is a module and an arm there. Every reader opens its
//! files through [`Inputs`], which decides what a file may refer to and records what was read.

mod attribute;
mod axes;
mod crs;
pub mod error;
pub mod features;
mod inputs;
pub mod limits;
pub mod map;
pub mod model;
pub mod raster;
mod scratch;
pub mod srgb;
pub mod text;
mod units;

pub use axes::Up;
pub use crs::{Crs, Projection};
pub use error::{Error, Result};
pub use inputs::{Inputs, Stamp, extension, resolve};
pub use scratch::Scratch;
