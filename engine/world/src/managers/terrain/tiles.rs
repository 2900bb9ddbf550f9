//! Which tiles and pages one viewpoint streams. The wants are in parts, and a plan renews only those that have changed.

use rustc_hash::FxHashMap;
use timberline_format::landscape::{Grid, LoadedPages, Node, PATCH_QUADS, TILE_QUADS, Terrain};
use timberline_scene::MaterialId;

use super::detail::{TEXEL_PX, allowed_px};
use super::material::{Materials, Shared};
use crate::managers::landscape::want_tile_page;
use crate::stream::{Priority, Stream, Viewpoint};

/// Ground outranks a thing of the same size on screen, since everything stands on it.
const WEIGHT: f32 = 8.0;

/// A tile that is wanted.
#[derive(Default)]
struct Wanted {
    priority: Priority,
    materials: Materials,
    /// Whether it is bad or shed, so that the tiles below it are of no use.
    is_lost: bool,
    /// Whether the survey that is under way has come to it.
    is_found: bool,
}

/// The tiles that one viewpoint wants. Each one's parent is among them too.
#[derive(Default)]
pub(super) struct Tiles {
    wanted: FxHashMap<Node, Wanted>,
    /// The pages that list them.
    pub pages: LoadedPages,
    is_part_due: [bool; Self::PARTS],
}

fn part_of(tile: Node) -> usize {
    (tile.at.x + 4 * tile.at.y + 7 * tile.level) as usize % Tiles::PARTS
}

impl Tiles {
    pub const PARTS: usize = 16;

    pub fn material(&self, tile: Node) -> Option<MaterialId> {
        self.wanted.get(&tile)?.materials.ground()
    }

    /// The material of a tile's far forest, if it has trees and that has arrived.
    pub fn canopy(&self, tile: Node) -> Option<MaterialId> {
        self.wanted.get(&tile)?.materials.canopy()
    }

    pub fn materials(&self) -> impl Iterator<Item = MaterialId> {
        self.wanted.values().flat_map(|tile| [tile.materials.ground(), tile.materials.canopy()]).flatten()
    }

    pub fn top(&self, grid: &Grid) -> Option<(Node, MaterialId)> {
        let tile = grid.top_tile();
        Some((tile, self.material(tile)?))
    }

    /// Finds the tiles to want, and wants their pages in the stream's current part.
    pub fn survey(&mut self, stream: &mut Stream<'_>, viewpoint: &Viewpoint, terrain: &Terrain, priority: Priority) {
        self.pages.0.clear();
        self.visit(stream, viewpoint, terrain, terrain.grid.top_tile(), priority);
        self.wanted.retain(|&node, tile| {
            self.is_part_due[part_of(node)] |= !tile.is_found;
            std::mem::take(&mut tile.is_found)
        });
    }

    /// Wants the tiles of the last survey in the parts from `first_part` on; all of them anew if `is_full`.
    /// True if a tile has been lost or regained, which outdates the survey.
    pub fn want(
        &mut self,
        stream: &mut Stream<'_>,
        shared: &Shared<'_>,
        terrain: &Terrain,
        first_part: usize,
        is_full: bool,
    ) -> bool {
        let mut has_loss_changed = false;
        for (part, is_due) in self.is_part_due.iter_mut().enumerate() {
            if !(std::mem::take(is_due) || is_full || stream.is_part_outdated(first_part + part)) {
                continue;
            }
            stream.replan_part(first_part + part);
            for (&node, tile) in self.wanted.iter_mut().filter(|(node, _)| part_of(**node) == part) {
                let record = terrain.pyramid(&self.pages).finest(node);
                let is_lost = !shared.want_tile(stream, record, tile.priority, &mut tile.materials);
                has_loss_changed |= std::mem::replace(&mut tile.is_lost, is_lost) != is_lost;
            }
        }
        has_loss_changed
    }

    fn visit(
        &mut self,
        stream: &mut Stream<'_>,
        viewpoint: &Viewpoint,
        terrain: &Terrain,
        tile: Node,
        priority: Priority,
    ) {
        let was_needed = self.wanted.get(&tile).map(|known| known.priority.needed);
        self.is_part_due[part_of(tile)] |= was_needed != Some(priority.needed);
        let wanted = self.wanted.entry(tile).or_default();
        wanted.priority = priority;
        wanted.is_found = true;
        if tile.level == 0 || wanted.is_lost {
            return;
        }
        let children = tile.children().map(|child| Some((child, self.priority(stream, viewpoint, terrain, child)?)));
        let children = children.map(|it| it.map(|(child, own)| (child, own.min(priority.below().below()))));
        let Some(most) = children.iter().flatten().map(|&(_, priority)| priority).max() else { return };
        if let Some(file) = terrain.pyramid(&self.pages).finest(tile).page {
            let page = want_tile_page(stream, &file, Priority { needed: most.needed, ..priority.below() });
            self.pages.0.extend(page.map(|page| (tile, page)));
        }
        for (child, priority) in children.into_iter().flatten() {
            if terrain.pyramid(&self.pages).tile(child).is_some() {
                self.visit(stream, viewpoint, terrain, child, priority);
            }
        }
    }

    /// `None` if the tile above is enough.
    fn priority(&self, stream: &Stream<'_>, viewpoint: &Viewpoint, terrain: &Terrain, tile: Node) -> Option<Priority> {
        let (grid, pyramid, detail) = (&terrain.grid, terrain.pyramid(&self.pages), stream.focus().detail);
        if !grid.has(tile, TILE_QUADS) {
            return None;
        }
        // What the tile above lacks over this one's area: texels, and the shape that its finest patches miss.
        let (above, area) = (pyramid.finest(tile.parent()), tile.as_patch());
        let finest = area.children().into_iter().filter(|&patch| grid.has(patch, PATCH_QUADS));
        let error_m = finest.map(|patch| above.patch(patch).error_m).fold(0.0, f32::max);
        let texel_m = grid.spacing_m as f32 * (1 << above.level) as f32;
        let lack_m = (texel_m / TEXEL_PX).max(error_m / allowed_px(detail).max(1e-3));
        let least = if detail.lod { 1.0 } else { 0.0 };
        let shows = |distance_m: f32| distance_m < viewpoint.range_m && viewpoint.px(lack_m, distance_m) > least;
        let distances = viewpoint.distances(&pyramid.patch_bounds(area));
        let px = viewpoint.px(lack_m, distances.needed_m) * WEIGHT;
        shows(distances.prefetch_m).then_some(Priority { needed: shows(distances.needed_m), px })
    }
}
