//! Finds the squares of one band that lie within reach of a viewpoint, or of where it is heading.

use glam::{DVec2, IVec2};
use timberline_spatial::DAabb;

use crate::ground::{CellRect, Scatterer};
use crate::managers::thinning::BANDS;
use crate::stream::Viewpoint;

/// A sparse scatter's chunks are no wider than this, so that each reads few tiles.
const WIDEST_CHUNK_M: f64 = 1024.0;
/// How far past the needed chunks a survey looks for ones to prefetch, beside the camera's lead.
const PREFETCH_M: f32 = 160.0;
/// No square that a survey finds reaches further than this beyond the needed ones.
pub(super) const OVERREACH_M: f32 = PREFETCH_M + 1.5 * WIDEST_CHUNK_M as f32;
/// A survey tests each square of a region that has at most this many, and halves a larger one.
const SURVEYED_SQUARES: i64 = 256;

/// With LOD off a forest would be whole to the horizon. It ends where it would take more chunks than this.
pub(super) const MOST_CHUNKS: usize = 8192;

/// One square of a band.
#[derive(Clone, Copy)]
pub(super) struct Square {
    /// In squares from the world's origin.
    pub at: IVec2,
    pub cells: CellRect,
    pub ground: DAabb,
}

pub(super) struct Survey<'a> {
    pub scatterer: &'a Scatterer<'a>,
    pub viewpoint: &'a Viewpoint,
    pub band: usize,
    /// How far the band's chunks are needed.
    pub needed_m: f32,
}

impl Survey<'_> {
    /// How much further it looks. Ground cover gets little: at speed, more would be grown than is ever seen.
    pub fn slack_m(&self) -> f32 {
        PREFETCH_M.min(self.needed_m * 0.3)
    }

    /// Appends the squares, and stops soon after there are more than [`MOST_CHUNKS`]. `known` gives the ground of those that
    /// were found before.
    pub fn run(&self, known: &impl Fn(IVec2) -> Option<DAabb>, found: &mut Vec<Square>) {
        let reach_m = f64::from(self.needed_m + self.slack_m()) + 8.0;
        let margin = DVec2::splat(if self.viewpoint.parallel.is_some() { f64::MAX } else { reach_m });
        let (from, to) = (self.viewpoint.eye.truncate(), self.viewpoint.ahead.truncate());
        let within = self.scatterer.cells_within([from.min(to) - margin, from.max(to) + margin]);
        let [first, last] = [within.first, within.end - 1].map(|cell| cell.div_euclid(IVec2::splat(self.edge())));
        if self.needed_m > 0.0 && first.cmple(last).all() {
            self.visit(CellRect { first, end: last + 1 }, known, found);
        }
    }

    /// Of a square, in cells.
    fn edge(&self) -> i32 {
        BANDS[self.band].cells.min((WIDEST_CHUNK_M / self.scatterer.cell_m) as i32).max(1)
    }

    /// `squares` counts in squares and not in cells.
    fn visit(&self, squares: CellRect, known: &impl Fn(IVec2) -> Option<DAabb>, found: &mut Vec<Square>) {
        let CellRect { first, end } = squares;
        if i64::from(end.x - first.x) * i64::from(end.y - first.y) <= SURVEYED_SQUARES {
            let all = (first.y..end.y).flat_map(|y| (first.x..end.x).map(move |x| IVec2::new(x, y)));
            found.extend(all.filter_map(|at| self.in_reach(CellRect { first: at, end: at + 1 }, known(at))));
        } else if found.len() <= MOST_CHUNKS && self.in_reach(squares, None).is_some() {
            squares.halves().into_iter().rev().for_each(|half| self.visit(half, known, found));
        }
    }

    fn in_reach(&self, squares: CellRect, known: Option<DAabb>) -> Option<Square> {
        let cells = CellRect { first: squares.first * self.edge(), end: squares.end * self.edge() };
        let Viewpoint { ahead, parallel, .. } = self.viewpoint;
        let reach_m = self.needed_m + self.slack_m();
        let is_near = |bounds: &DAabb| {
            self.viewpoint.distances(bounds).needed_m < reach_m
                || parallel.is_none() && (bounds.distance(*ahead) as f32) < reach_m
        };
        let [min, max] = self.scatterer.rectangle(cells);
        let may_be_near = || is_near(&DAabb::new(min.extend(-1e9), max.extend(1e9)));
        let ground = known.or_else(|| may_be_near().then(|| self.scatterer.ground_bounds(cells))?)?;
        is_near(&ground).then_some(Square { at: squares.first, cells, ground })
    }
}
