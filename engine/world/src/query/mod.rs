//! Questions about a world's placements, its ground and its plants.
//!
//! A query reads the files that it needs on the caller's thread, one cell at a time, apart from the streamer and its
//! budget. So its answer does not depend on what is loaded.

mod conditions;
mod cutout;
mod fate;
mod ground;
mod hit;
mod ray;
mod reader;
mod search;

pub use conditions::{Found, Query};
pub use ground::{Ground, GroundHit};
pub use hit::Hit;
