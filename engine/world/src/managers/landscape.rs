//! The files that both terrain and foliage start from.

use std::sync::Arc;

use timberline_format::FileRef;
use timberline_format::landscape::{Landscape, TilePage};

use crate::stream::{Cost, Item, Loaded, Priority, Stream};

/// A world's landscape, as soon as it has loaded.
pub(super) fn want_landscape(stream: &mut Stream<'_>) -> Option<Arc<Landscape>> {
    let file = stream.index().description.settings.landscape?;
    let cost = copied(&file);
    stream.want_file(&file, Priority::HIGHEST, cost, |file| Ok(Loaded::new(Landscape::read(file)?, []))).ok()
}

pub(super) fn want_tile_page(stream: &mut Stream<'_>, file: &FileRef, priority: Priority) -> Item<TilePage> {
    stream.want_file(file, priority, copied(file), |file| Ok(Loaded::new(TilePage::read(file)?, [])))
}

/// The cost of a file whose records are copied out of it and indexed.
fn copied(file: &FileRef) -> Cost {
    let Cost { kept_bytes, .. } = Cost::kept(file);
    Cost { kept_bytes: kept_bytes + kept_bytes / 4, passing_bytes: 2 * kept_bytes, gpu_bytes: 0 }
}
