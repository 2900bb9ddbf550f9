//! From placements in any order to cell files, in bounded memory.

pub(crate) mod edits;
mod far;
mod footprint;
mod intake;
mod partition;
mod thin;
mod write;

pub(crate) use timberline_format::moved_light;
use timberline_format::{CellRecord, CellSource};

pub(crate) use self::far::add_far_cells;
pub(crate) use self::footprint::Footprint;
pub(crate) use self::intake::{Intake, Names, Repeats, Row};
pub(crate) use self::write::write_cells;
use crate::Result;
use crate::output::Store;

/// Stores a cell, which may come out in several parts.
pub(crate) fn store_cell(store: &Store, source: &CellSource) -> Result<Vec<CellRecord>> {
    let stored =
        source.encode().into_iter().map(|part| store.put(&part.cell).and(store.put(&part.side)).map(|_| part.record));
    stored.collect()
}
