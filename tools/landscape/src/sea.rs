//! Turns the no-data around a coast into sea.
//!
//! Surveys stop at the shore, so a void that reaches a heightmap's edge is sea where the land beside it is low. Beside
//! high ground it is only where the survey was clipped, and stays filled.

use glam::{IVec2, UVec2};
use timberline_import::Result;
use timberline_import::raster::Plane;

use crate::noise::smoothstep;
use crate::paged::{BLOCK, Paged};
use crate::window::{Region, Window};

const DEPTH_M: f32 = 2.0;
/// Filled ground that is less than the first above the sea sinks, and that above the second stays.
const COAST_M: [f32; 2] = [60.0, 160.0];
/// The most cells along an edge of the map in which the open sea is found.
const OVERVIEW_EDGE: u32 = 2048;
/// How far an inlet that is too narrow for that map is followed.
const MARGIN: u32 = 128;

/// Marks all that is open and connected to the `pending` positions.
fn flood(region: Region, mut pending: Vec<UVec2>, is_open: impl Fn(UVec2) -> bool) -> Window<bool> {
    let mut reached = Window::from_fn(region, |_| false);
    pending.retain(|&at| is_open(at));
    pending.iter().for_each(|&at| reached[at] = true);
    while let Some(at) = pending.pop() {
        for next in [IVec2::X, IVec2::Y, IVec2::NEG_X, IVec2::NEG_Y].map(|step| at.wrapping_add_signed(step)) {
            if region.contains(next) && is_open(next) && !std::mem::replace(&mut reached[next], true) {
                pending.push(next);
            }
        }
    }
    reached
}

fn is_on_edge(at: UVec2, size: UVec2) -> bool {
    at.min_element() == 0 || at.cmpeq(size - 1).any()
}

/// `filled` with its sea. `voids` is the same map before it was filled.
pub(crate) fn sink_outer_voids(voids: &Paged<f32>, filled: &Paged<f32>, sea_level_m: f32) -> Result<Paged<f32>> {
    let size = voids.size();
    let cell = size.max_element().div_ceil(OVERVIEW_EDGE).next_power_of_two().min(BLOCK);
    let cells = Region::whole(size.map(|length| length.div_ceil(cell)));
    let blocks = voids.map_blocks(|block| {
        let own = block.region();
        let square = |at: UVec2| Region { first: at * cell, last: (at * cell + cell - 1).min(own.last) };
        Window::from_fn(Region { first: own.first / cell, last: own.last / cell }, |at| {
            square(at).positions().all(|at| block[at].is_nan())
        })
    })?;
    let mut is_void = Plane::filled(cells.size(), false);
    for block in blocks {
        block.region().positions().for_each(|at| is_void[at] = block[at]);
    }
    let open_sea =
        flood(cells, cells.positions().filter(|&at| is_on_edge(at, cells.size())).collect(), |at| is_void[at]);

    Paged::from_blocks(size, BLOCK, filled.scratch(), |region| {
        let voids = voids.window(region.grown(MARGIN))?;
        let seeds = voids.region().positions().filter(|&at| open_sea[at / cell] || is_on_edge(at, size)).collect();
        let sea = flood(voids.region(), seeds, |at| voids[at].is_nan());
        let mut heights = filled.window(region)?;
        let floor_m = sea_level_m - DEPTH_M;
        for at in region.positions().filter(|&at| sea[at]) {
            let kept = smoothstep(COAST_M[0], COAST_M[1], heights[at] - sea_level_m);
            heights[at] = heights[at].min(floor_m + (heights[at] - floor_m) * kept);
        }
        Ok(heights)
    })
}
