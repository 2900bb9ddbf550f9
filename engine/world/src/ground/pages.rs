//! Reads a terrain's pages for those who wait for their files.

use std::sync::Arc;

use glam::DVec2;
use timberline_format::Error;
use timberline_format::landscape::{LoadedPages, TILE_QUADS, Terrain, TilePage};

use crate::files::Files;

/// With more pages than this, a read starts from none.
const CACHED_PAGES: usize = 32;

/// Adds to `pages` until they list the tiles that a rectangle touches, down to a level.
pub(super) fn read_pages(
    files: &Files,
    terrain: &Terrain,
    pages: &mut LoadedPages,
    (rectangle, level): ([DVec2; 2], u32),
) -> Result<(), Error> {
    if pages.0.len() > CACHED_PAGES {
        pages.0.clear();
    }
    for tile in terrain.grid.nodes_within(rectangle, level.min(terrain.grid.top_tile_level()), TILE_QUADS) {
        while let Some((above, file)) = terrain.pyramid(pages).missing_page(tile) {
            pages.0.insert(above, Arc::new(TilePage::read(&files.open(&file)?)?));
        }
    }
    Ok(())
}
