//! `[terrain]`, `[[forests]]` and `[[cover]]` into a landscape. The geometry and the pictures are the work of
//! `timberline-landscape`; this joins it to the world's projection, models and folder.

mod canopy;
mod finish;
mod footprint;
mod forests;
mod heightmaps;
mod land;
mod materials;
mod obstacles;
mod sinks;

use timberline_format::landscape::{Node, Terrain, TileRecord};

pub(crate) use self::finish::finish_landscape;
pub(crate) use self::heightmaps::Heightmaps;
pub(crate) use self::land::Graded;

/// The record of a tile, in a terrain that is not yet in pages.
fn record_of(terrain: &mut Terrain, tile: Node) -> &mut TileRecord {
    terrain.root.get_mut(tile).expect("the root lists every tile")
}
