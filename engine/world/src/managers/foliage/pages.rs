//! Streams the terrain's pages wherever plants may have to be grown.

use std::sync::Arc;

use timberline_format::landscape::{Landscape, LoadedPages, Node, TILE_QUADS, Terrain, TilePage};

use super::survey::OVERREACH_M;
use crate::ground::Scatterer;
use crate::managers::landscape::want_tile_page;
use crate::managers::thinning::KeptShare;
use crate::stream::{Absent, Priority, Stream, Viewpoint};

/// The pages around all viewpoints.
pub(super) struct NearPages {
    /// Those that have arrived. It is another `Arc` whenever they change.
    pub loaded: Arc<LoadedPages>,
    /// Why the others are not there.
    pub absent: Absent,
    /// Scratch space.
    found: LoadedPages,
}

impl Default for NearPages {
    fn default() -> Self {
        Self { loaded: Arc::default(), absent: Absent::Loading, found: LoadedPages::default() }
    }
}

impl NearPages {
    /// True if anything has changed since the last plan.
    pub fn plan(&mut self, stream: &mut Stream<'_>, landscape: &Landscape) -> bool {
        let was_absent = std::mem::replace(&mut self.absent, Absent::Shed);
        if let Some(terrain) = landscape.terrain.as_ref().filter(|it| it.grid.top_tile_level() > TilePage::LEVELS) {
            let focus = stream.focus();
            for viewpoint in &focus.viewpoints {
                let scatterers = (0..landscape.scatters.len()).filter_map(|it| Scatterer::new(landscape, &[], it));
                let reaches_m = scatterers.map(|scatterer| {
                    let kept = KeptShare::new(landscape, scatterer.scatter, viewpoint, focus.detail);
                    kept.reach_m(0.0).min(viewpoint.range_m + scatterer.reach_m as f32)
                });
                let reach_m = reaches_m.fold(0.0, f32::max) + OVERREACH_M;
                self.visit(stream, terrain, terrain.grid.top_tile(), (viewpoint, reach_m), Priority::HIGHEST.below());
            }
        }
        let is_known = |(node, page)| self.loaded.0.get(node).is_some_and(|known| Arc::ptr_eq(known, page));
        let has_changed = self.found.0.len() != self.loaded.0.len() || !self.found.0.iter().all(is_known);
        if has_changed {
            self.loaded = Arc::new(self.found.clone());
        }
        self.found.0.clear();
        has_changed || was_absent != self.absent
    }

    fn visit(
        &mut self,
        stream: &mut Stream<'_>,
        terrain: &Terrain,
        tile: Node,
        (viewpoint, reach_m): (&Viewpoint, f32),
        priority: Priority,
    ) {
        let pyramid = terrain.pyramid(&self.found);
        let (Some(record), patch) = (pyramid.tile(tile), pyramid.patch(tile.as_patch())) else { return };
        let distances = viewpoint.distances(&patch.bounds(&terrain.grid, tile.as_patch()));
        if patch.grows == 0 || distances.prefetch_m >= reach_m {
            return;
        }
        let priority = Priority { needed: distances.needed_m < reach_m, ..priority.below() };
        if let Some(file) = record.page {
            match want_tile_page(stream, &file, priority) {
                Ok(page) => drop(self.found.0.insert(tile, page)),
                Err(Absent::Loading) => self.absent = Absent::Loading,
                Err(_) => {}
            }
        }
        if tile.level > TilePage::LEVELS {
            for child in tile.children().into_iter().filter(|&child| terrain.grid.has(child, TILE_QUADS)) {
                self.visit(stream, terrain, child, (viewpoint, reach_m), priority);
            }
        }
    }
}
