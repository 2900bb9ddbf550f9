//! Stores one cell.

use timberline_format::{CellRecord, CellSource};

use crate::Result;
use crate::output::Store;

/// Stores a cell, which may come out in several parts.
pub(crate) fn store_cell(store: &Store, source: &CellSource) -> Result<Vec<CellRecord>> {
    let stored =
        source.encode().into_iter().map(|part| store.put(&part.cell).and(store.put(&part.side)).map(|_| part.record));
    stored.collect()
}
