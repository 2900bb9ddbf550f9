//! `[[maps]]` into a town. The geometry is the work of `timberline-town`; this joins it to the world's projection, models and
//! cells.

mod extend;
mod place;
mod problems;
mod read;

pub(crate) use self::place::{camera, place};
pub(crate) use self::read::Maps;
