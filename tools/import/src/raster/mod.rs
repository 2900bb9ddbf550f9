//! Heightmaps and aerial pictures, with where they lie.

mod ascii;
mod georeference;
mod geotiff;
mod hgt;
mod plain;
mod plane;
mod read;
mod sidecar;
mod source;

pub use georeference::{Georeference, Raster, checked_size};
pub use plain::PlainLayout;
pub use plane::Plane;
pub use read::{read_heightmap, read_picture};
pub use sidecar::note_sidecars;
