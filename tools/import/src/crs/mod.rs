//! Between the Earth's coordinate systems and the world's metres.
//!
//! A system is a map projection and a datum. A point goes through the first to degrees on that datum, and through one of
//! EPSG's datum shifts to WGS84, where all systems meet.

mod datum;
mod definition;
mod map_grid;
mod new_zealand;
mod parse;
mod projjson;
mod system;
mod wkt;
mod world;

pub(crate) use definition::{Conversion, Definition, Geodetic};
pub(crate) use parse::read_declared;
pub use system::Crs;
pub(crate) use system::{height_unit_of, linear_unit_of};
pub use world::Projection;
