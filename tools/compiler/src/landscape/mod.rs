//! `[terrain]`, `[[forests]]` and `[[cover]]` into a landscape. The geometry and the pictures are the work of
//! `timberline-landscape`; this joins it to the world's projection, models and folder.

mod footprint;
mod forests;
mod heightmaps;
mod land;
mod materials;
mod obstacles;

pub(crate) use self::heightmaps::Heightmaps;
pub(crate) use self::obstacles::add_obstacles;
