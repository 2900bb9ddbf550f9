//! Questions about a world's placements, its ground and its plants.
//!
//! A query reads the files that it needs on the caller's thread, one cell at a time, apart from the streamer and its
//! budget. So its answer does not depend on what is loaded.

mod conditions;
mod cutout;
mod fate;
mod ground;
mod hit;
mod pieces;
mod ray;
mod ray_caster;
mod ray_hit;
mod ray_order;
mod ray_scene;
mod ray_squares;
mod ray_tile;
mod reader;
mod search;
mod sensor;
mod solids;

pub use conditions::{Found, Query};
pub use ground::{Ground, GroundHit};
pub use hit::Hit;
pub use ray_hit::RayHit;
pub use ray_scene::RayScene;
pub use sensor::{RangeScan, RangeSensor};
pub use solids::{PlacedModel, Solid, SolidShape, Solids};
