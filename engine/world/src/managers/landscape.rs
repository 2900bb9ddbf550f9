//! The file that both terrain and foliage start from.

use std::sync::Arc;

use timberline_format::landscape::Landscape;

use crate::stream::{Cost, Loaded, Priority, Stream};

/// A world's landscape, as soon as it has loaded.
pub(super) fn want_landscape(stream: &mut Stream<'_>) -> Option<Arc<Landscape>> {
    let file = stream.index().description.settings.landscape?;
    let cost = Cost { passing_bytes: Cost::kept(&file).kept_bytes, ..Cost::kept(&file) };
    stream.want_file(&file, Priority::HIGHEST, cost, |file| Ok(Loaded::new(Landscape::read(file)?, []))).ok()
}
