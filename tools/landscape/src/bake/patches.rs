//! Measures each patch: its range of heights, how far it strays from full detail, and what grows on it.

use std::sync::Mutex;

use glam::{DVec2, UVec2};
use timberline_format::landscape::{Grid, Growth, Node, PATCH_QUADS, Patch};
use timberline_import::Result;

use crate::Heightfield;
use crate::window::{Region, Window};

const UNMEASURED: Patch = Patch { heights_m: [f32::MAX, f32::MIN], error_m: 0.0, grows: 0 };

/// The patches of every level, from the finest, gathered from the tiles of level 0 in any order.
pub(super) struct Patches<'a> {
    field: &'a Heightfield,
    levels: Mutex<Vec<Vec<Patch>>>,
}

impl<'a> Patches<'a> {
    pub fn new(field: &'a Heightfield) -> Self {
        let level = |level| vec![UNMEASURED; field.grid.count(level, PATCH_QUADS).element_product() as usize];
        Self { field, levels: Mutex::new((0..=field.grid.top_patch().level).map(level).collect()) }
    }

    /// Measures the part of each patch that lies on one tile.
    pub fn add(&self, tile: Region, heights: &Window<f32>, growth: &[Window<Growth>]) -> Result<()> {
        let grid = &self.field.grid;
        let mut parts = Vec::new();
        for level in 0..=grid.top_patch().level {
            let span = PATCH_QUADS << level;
            for at in (Region { first: tile.first / span, last: (tile.last - 1) / span }).positions() {
                let region = Region { first: tile.first.max(at * span), last: tile.last.min((at + 1) * span) };
                let part = match level {
                    0 => at_full_detail(region, heights, growth),
                    _ => Patch { error_m: self.error_m(region, 1 << level, heights)?, ..UNMEASURED },
                };
                parts.push((Node { level, at }, part));
            }
        }
        let mut levels = self.levels.lock().unwrap();
        for (node, part) in parts {
            include(&mut levels[node.level as usize][grid.index(node, PATCH_QUADS)], part, 1.0);
        }
        Ok(())
    }

    /// How far quads of `stride` samples stray from the heights of a region.
    fn error_m(&self, region: Region, stride: u32, heights: &Window<f32>) -> Result<f32> {
        let height = |at: UVec2| match heights.region().contains(at) {
            true => Ok(heights[at]),
            false => self.field.heights.corners(at).map(|[own, ..]| own),
        };
        let mut error_m = 0.0_f32;
        for quad in (Region { first: region.first / stride, last: (region.last - 1) / stride }).positions() {
            let low = quad * stride;
            // The last quad of a row is drawn narrower, to end at the terrain's edge.
            let high = (low + stride).min(self.field.grid.last());
            let corners = [height(low)?, height(low.with_x(high.x))?, height(low.with_y(high.y))?, height(high)?];
            let scale = (high - low).as_dvec2().recip();
            let first = low.max(region.first);
            let last = high.min(region.last);
            for y in first.y..=last.y {
                let row = heights.row(first.with_y(y), last.x);
                for (x, height) in (first.x - low.x..).zip(row) {
                    let drawn = Grid::interpolate(corners, DVec2::new(x.into(), (y - low.y).into()) * scale).0 as f32;
                    let error = (drawn - height).abs();
                    error_m = if error > error_m { error } else { error_m };
                }
            }
        }
        Ok(error_m)
    }

    pub fn finish(self) -> Vec<Vec<Patch>> {
        let grid = &self.field.grid;
        let mut levels = self.levels.into_inner().unwrap();
        for level in 0..grid.top_patch().level {
            for node in grid.nodes(level, PATCH_QUADS) {
                let child = levels[level as usize][grid.index(node, PATCH_QUADS)];
                include(
                    &mut levels[level as usize + 1][grid.index(node.parent(), PATCH_QUADS)],
                    child,
                    Patch::ERROR_GROWTH,
                );
            }
        }
        levels
    }
}

fn include(patch: &mut Patch, part: Patch, error_factor: f32) {
    patch.heights_m = [patch.heights_m[0].min(part.heights_m[0]), patch.heights_m[1].max(part.heights_m[1])];
    patch.error_m = patch.error_m.max(part.error_m * error_factor);
    patch.grows |= part.grows;
}

/// How far every `stride`th of some heights strays from those halfway between, over one patch that starts at `first`.
pub(super) fn deviation_m(heights: &Window<f32>, first: UVec2, stride: u32) -> f32 {
    let height = |at: UVec2| heights.clamped((first + at * (stride / 2)).as_ivec2());
    let strays = |at: UVec2| (height(at) - (height(at - at % 2) + height(at + at % 2)) / 2.0).abs();
    Region::whole(UVec2::splat(2 * PATCH_QUADS + 1)).positions().map(strays).fold(0.0, f32::max)
}

/// A patch from its children, whose vertices it strays from by `deviation_m`. Blank if it is not on the grid.
pub(super) fn above(grid: &Grid, node: Node, child: &dyn Fn(Node) -> Patch, deviation_m: f32) -> Patch {
    if !grid.has(node, PATCH_QUADS) {
        return Patch::default();
    }
    let mut patch = UNMEASURED;
    node.children()
        .into_iter()
        .filter(|&it| grid.has(it, PATCH_QUADS))
        .for_each(|it| include(&mut patch, child(it), 1.0));
    Patch { error_m: (patch.error_m * Patch::ERROR_GROWTH).max(patch.error_m.hypot(deviation_m)), ..patch }
}

pub(super) fn at_full_detail(region: Region, heights: &Window<f32>, growth: &[Window<Growth>]) -> Patch {
    let widened = |[low, high]: [f32; 2], at: UVec2| [low.min(heights[at]), high.max(heights[at])];
    let grows = growth.iter().map(|map| region.positions().any(|at| map[at].density > 0));
    Patch {
        heights_m: region.positions().fold(UNMEASURED.heights_m, widened),
        error_m: 0.0,
        grows: grows.enumerate().fold(0, |bits, (scatter, grows)| bits | u64::from(grows) << scatter),
    }
}
