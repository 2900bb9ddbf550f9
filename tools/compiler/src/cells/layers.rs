//! Which layers of a square get cells of their own, and which share one.

use std::collections::BTreeMap;

use timberline_format::CellKey;

/// A layer with fewer things in a square is small there.
const SMALL: usize = 512;
/// Up to this many small layers keep their own cells, which are loaded only while they are on.
const MOST_SMALL_LAYERS: usize = 4;

/// Deals the things of one square into its cells, and gives each with its [`CellKey::layer`]. A layer that starts switched
/// off never shares, so that it costs nothing until it is wanted.
pub(crate) fn deal<T>(
    things: Vec<T>,
    layer_of: impl Fn(&T) -> u32,
    starts_on: impl Fn(u32) -> bool,
) -> Vec<(u32, Vec<T>)> {
    let Some(first) = things.first().map(&layer_of) else { return Vec::new() };
    if things.iter().all(|thing| layer_of(thing) == first) {
        return vec![(first, things)];
    }
    let mut cells = BTreeMap::<u32, Vec<T>>::new();
    things.into_iter().for_each(|thing| cells.entry(layer_of(&thing)).or_default().push(thing));
    let may_share = |layer: u32, things: &[T]| things.len() < SMALL && starts_on(layer);
    if cells.iter().filter(|(layer, things)| may_share(**layer, things)).count() > MOST_SMALL_LAYERS {
        let shared =
            cells.extract_if(.., |layer, things| may_share(*layer, things)).flat_map(|(_, things)| things).collect();
        cells.insert(CellKey::SHARED, shared);
    }
    cells.into_iter().collect()
}
