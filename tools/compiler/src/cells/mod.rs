//! From placements in any order to cell files, in bounded memory.

pub(crate) mod edits;
mod far;
mod footprint;
mod intake;
mod layers;
mod partition;
mod row;
mod sieve;
mod stand_ins;
mod store;
mod thin;
mod write;

pub(crate) use self::far::add_far_cells;
pub(crate) use self::footprint::Footprint;
pub(crate) use self::intake::{Intake, Names, Repeats};
pub(crate) use self::layers::deal;
pub(crate) use self::row::Row;
pub(crate) use self::sieve::Sieve;
pub(crate) use self::store::store_cell;
pub(crate) use self::write::write_cells;
