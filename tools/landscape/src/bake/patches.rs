//! Measures each patch: its range of heights, how far it strays from full detail, and what grows on it.

use glam::UVec2;
use rayon::prelude::*;
use timberline_format::landscape::{Grid, Growth, Node, PATCH_QUADS, Patch};

use timberline_import::raster::Plane;

use crate::Heightfield;

/// The patches of every level, from the finest.
pub(super) fn measure(field: &Heightfield, growth: &[Plane<Growth>]) -> Vec<Vec<Patch>> {
    let grid = &field.grid;
    let mut levels: Vec<Vec<Patch>> = Vec::new();
    for level in 0..=grid.top_patch().level {
        let nodes: Vec<Node> = grid.nodes(level, PATCH_QUADS).collect();
        let patches = nodes.into_par_iter().map(|node| {
            let mut patch = against_full_detail(field, node);
            if let Some(below) = levels.last() {
                for child in node.children().into_iter().filter(|&child| grid.has(child, PATCH_QUADS)) {
                    let child = below[grid.index(child, PATCH_QUADS)];
                    patch.error_m = patch.error_m.max(child.error_m * Patch::ERROR_GROWTH);
                    patch.grows |= child.grows;
                }
            } else {
                for (scatter, map) in growth.iter().enumerate() {
                    let within = map.window(node.first_sample(PATCH_QUADS), 1, PATCH_QUADS + 1);
                    patch.grows |= u64::from(within.iter().any(|growth| growth.density > 0)) << scatter;
                }
            }
            patch
        });
        levels.push(patches.collect());
    }
    levels
}

fn against_full_detail(Heightfield { grid, heights }: &Heightfield, node: Node) -> Patch {
    let first = node.first_sample(PATCH_QUADS);
    let stride = 1 << node.level;
    let last = (first + PATCH_QUADS * stride).min(grid.last());
    let mut patch = Patch { heights_m: [f32::MAX, f32::MIN], error_m: 0.0, grows: 0 };
    let quads = (first.y..last.y).step_by(stride as usize);
    for low in quads.flat_map(|y| (first.x..last.x).step_by(stride as usize).map(move |x| UVec2::new(x, y))) {
        // The last quad of a row is drawn narrower, to end at the terrain's edge.
        let high = (low + stride).min(last);
        let corners = [low, low.with_x(high.x), low.with_y(high.y), high].map(|at| heights[at]);
        let scale = (high - low).as_dvec2().recip();
        for at in (low.y..=high.y).flat_map(|y| (low.x..=high.x).map(move |x| UVec2::new(x, y))) {
            let drawn = Grid::interpolate(corners, (at - low).as_dvec2() * scale).0 as f32;
            patch.error_m = patch.error_m.max((drawn - heights[at]).abs());
            patch.heights_m = [patch.heights_m[0].min(heights[at]), patch.heights_m[1].max(heights[at])];
        }
    }
    patch
}
