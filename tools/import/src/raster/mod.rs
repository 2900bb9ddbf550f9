//! Heightmaps and aerial pictures, with where they lie.
//!
//! Opening a raster reads only its header. [`Raster::decode`] then streams its values in blocks.

mod ascii;
mod geokeys;
mod georeference;
mod geotiff;
mod half_float;
mod hgt;
mod plain;
mod plane;
mod read;
mod sidecar;
mod source;
mod tiff_file;

pub use georeference::{Georeference, checked_size};
pub use plain::PlainLayout;
pub use plane::Plane;
pub use read::{is_heightmap, read_heightmap, read_mask, read_pictures};
pub use sidecar::note_sidecars;
pub use source::Raster;
