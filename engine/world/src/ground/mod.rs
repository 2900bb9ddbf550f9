//! The ground's heights, and the rules by which plants grow on it. These are pure functions of a world's files, which
//! the compiler, the managers and the queries all use.

mod guid;
mod heights;
mod pages;
mod scatter;
mod scatter_tiles;
mod search;

pub(crate) use guid::scatter_of;
pub(crate) use heights::{Heights, TileCache};
pub use scatter::Plant;
pub(crate) use scatter::{CellRect, MAX_SCALE, Scatterer, Seedling};
pub(crate) use search::PlantSearch;
