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

pub(crate) use self::finish::finish_landscape;
pub(crate) use self::heightmaps::Heightmaps;
