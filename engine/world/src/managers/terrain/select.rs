//! Chooses the patches that one view draws.
//!
//! A patch splits when its error is too large on screen. At that moment its children have its very shape, and they
//! morph to their own before they split in turn, so nothing pops. Skirts hide the cracks between unlike neighbours.

use timberline_format::landscape::{self, Grid, Node, PATCH_QUADS, Pyramid, TILE_QUADS};
use timberline_scene::terrain::Patch;
use timberline_scene::{Detail, MaterialId, View};
use timberline_spatial::{Containment, DAabb};

use super::detail::{LEVELS_IN_A_TILE, TEXEL_PX, allowed_px};
use super::meshes::COARSE_STEP;
use super::tiles::Tiles;
use crate::stream::Viewpoint;

/// A flat quad cuts under the Earth's curve. That counts this many times over, so that level ground stays level with the sea.
const SAG_WEIGHT: f32 = 256.0;

pub(super) struct Chosen {
    pub node: Node,
    pub material: MaterialId,
    /// The material of its far forest, if this view draws that.
    pub canopy: Option<MaterialId>,
    pub tile: Node,
    /// Whether it is so level that the coarse grid draws it as well as the fine one.
    pub is_coarse: bool,
    morph: f32,
    /// The most that it and a neighbour can differ by, if both are as fine as they should be.
    gap_m: f32,
    distance_m: f32,
}

impl Chosen {
    /// For its south, east, north and west side, whether another patch lies there.
    pub fn has_neighbours(&self, grid: &Grid) -> [bool; 4] {
        let first = self.node.first_sample(PATCH_QUADS);
        let end = first + (PATCH_QUADS << self.node.level);
        [first.y > 0, end.x < grid.last().x, end.y < grid.last().y, first.x > 0]
    }

    /// Completes `common`. `missing_detail_m` is what [`Selection::choose`] gave.
    pub fn record(&self, grid: &Grid, missing_detail_m: f32, common: Patch) -> Patch {
        let (first, quad) = (self.node.first_sample(PATCH_QUADS), (1 << self.node.level) as f32);
        Patch {
            quad_m: grid.spacing_m as f32 * quad,
            first_texel: ((first - self.tile.first_sample(TILE_QUADS)) >> self.tile.level).as_vec2().into(),
            stride: (1 << (self.node.level - self.tile.level)) as f32,
            morph: self.morph,
            limit: ((grid.last() - first).as_vec2() / quad).into(),
            skirt_m: self.gap_m + missing_detail_m,
            ..common
        }
    }
}

pub(super) struct Selection<'a> {
    pub terrain: Pyramid<'a>,
    pub tiles: &'a Tiles,
    pub view: &'a View,
    pub viewpoint: &'a Viewpoint,
    pub detail: Detail,
    pub canopy: CanopyReach,
}

/// Where a view draws far forest. The default is nowhere.
#[derive(Clone, Copy, Default)]
pub(super) struct CanopyReach {
    /// As in [`landscape::Patch::grows`].
    pub scatter_bits: u64,
    pub top_m: f32,
    /// As [`Patch::canopy_m`].
    pub distances_m: [f32; 2],
}

impl Selection<'_> {
    /// Fills `chosen`, nearest first. Gives the greatest error of a patch that should split and whose tiles are missing.
    pub fn choose(&self, chosen: &mut Vec<Chosen>) -> f32 {
        chosen.clear();
        let Some(top) = self.tiles.top(self.terrain.grid) else { return 0.0 };
        let missing_detail_m = self.visit(self.terrain.grid.top_patch(), top, 1.0, chosen);
        chosen.sort_unstable_by(|a, b| a.distance_m.total_cmp(&b.distance_m));
        missing_detail_m
    }

    /// The error that does not show at a distance. A shadow map hides more than the picture does only within its bias.
    fn allowed_m(&self, distance_m: f32) -> f32 {
        let on_screen_m = allowed_px(self.detail) / self.viewpoint.px(1.0, distance_m);
        if self.detail.lod { on_screen_m.max(self.view.texel_m * 0.5) } else { 0.0 }
    }

    /// The finest tile at hand for a patch, from `tile` downwards.
    fn finest_tile(&self, node: Node, mut tile: (Node, MaterialId)) -> (Node, MaterialId) {
        while tile.0.level > node.level.saturating_sub(LEVELS_IN_A_TILE) {
            let level = tile.0.level - 1;
            let below = Node { level, at: node.first_sample(PATCH_QUADS) / (TILE_QUADS << level) };
            let Some(material) = self.tiles.material(below) else { break };
            tile = (below, material);
        }
        tile
    }

    fn has_canopy(&self, patch: &landscape::Patch, bounds: &DAabb, distance_m: f32) -> bool {
        let [start_m, end_m] = self.canopy.distances_m;
        let [near_m, far_m] = match self.view.has_parallel_camera() {
            true => [1.0; 2],
            false => [distance_m - self.canopy.top_m, distance_m + bounds.size().length() as f32 + self.canopy.top_m],
        };
        patch.grows & self.canopy.scatter_bits != 0 && far_m >= start_m && near_m < end_m
    }

    fn visit(&self, node: Node, tile: (Node, MaterialId), morph: f32, chosen: &mut Vec<Chosen>) -> f32 {
        let patch = self.terrain.patch(node);
        let bounds = patch.bounds(self.terrain.grid, node);
        let distance_m = bounds.distance(self.view.eye) as f32;
        let reach_m = self.allowed_m(distance_m + bounds.size().length() as f32);
        let gap_m = 2.0 * landscape::Patch::ERROR_GROWTH * reach_m + 0.05;
        let has_canopy = self.has_canopy(&patch, &bounds, distance_m);
        let mut drawn = bounds.grown(gap_m.into());
        drawn.max.z += if has_canopy { self.canopy.top_m.into() } else { 0.0 };
        if self.view.frustum.classify(&drawn) == Containment::Outside {
            return 0.0;
        }
        let (tile, error_m) = (self.finest_tile(node, tile), patch.error_m);
        // A patch wider than a tile must also split for the sake of its texels, however flat it is.
        let texel_m = self.terrain.grid.spacing_m as f32 * (1 << node.level.saturating_sub(LEVELS_IN_A_TILE)) as f32;
        let textured = node.level > LEVELS_IN_A_TILE && (has_canopy || !self.view.is_shadow());
        let blur_m = if textured { texel_m * allowed_px(self.detail) / TEXEL_PX } else { 0.0 };
        let quad_m = self.terrain.grid.spacing_m as f32 * (1 << node.level) as f32;
        let sag_m = quad_m * quad_m * 0.5 * self.view.frustum.curve().drop_per_m2() as f32;
        let mut excess = if self.detail.lod {
            error_m.max(blur_m).max(sag_m * SAG_WEIGHT) / self.allowed_m(distance_m).max(1e-9)
        } else {
            f32::MAX
        };
        // The canopy's triangles must rise between the eye and the first trees that it stands in for.
        if has_canopy && !self.view.is_shadow() && !self.view.has_parallel_camera() {
            excess = excess.max(3.0 * quad_m / distance_m.max(self.canopy.distances_m[0]));
        }

        let mut missing_detail_m = 0.0;
        if excess > 1.0 && node.level > 0 {
            let children = node.children().into_iter().filter(|&child| self.terrain.grid.has(child, PATCH_QUADS));
            if tile.0.level < node.level {
                let morph = ((excess - 1.0) / (landscape::Patch::ERROR_GROWTH - 1.0)).min(1.0);
                return children.map(|child| self.visit(child, tile, morph, chosen)).fold(0.0, f32::max);
            }
            missing_detail_m = error_m * 2.0;
        }
        let canopy = self.tiles.canopy(tile.0).filter(|_| has_canopy);
        let is_coarse = self.detail.lod
            && patch.heights_m[0] == patch.heights_m[1]
            && self.terrain.finest(tile.0).sinks.is_none()
            && sag_m * SAG_WEIGHT * COARSE_STEP.pow(2) as f32 <= self.allowed_m(distance_m);
        chosen.push(Chosen { node, material: tile.1, canopy, tile: tile.0, is_coarse, morph, gap_m, distance_m });
        missing_detail_m
    }
}
