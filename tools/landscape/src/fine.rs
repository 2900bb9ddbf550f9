//! Ground that is finer than its heightmap in places, as it must be under roads.
//!
//! The fine grid divides each quad of the heightfield by a power of two. Only the tiles that are asked for are graded and
//! kept. All others have the very shape of the heightfield's triangles, so that no level opens a crack.

use std::collections::BTreeSet;
use std::sync::Mutex;

use glam::{DVec2, IVec2, UVec2};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use timberline_format::landscape::{Grid, Node, TILE_QUADS, TILE_SAMPLES};
use timberline_import::Result;
use timberline_import::raster::Plane;

use crate::paged::Paged;
use crate::window::{Region, Window};
use crate::{Heightfield, Lattice, Relief};

/// The fine grid's spacing is the nearest to this that halving gives.
const WANTED_SPACING_M: f64 = 2.0;

/// A heightfield, with some of its ground graded on a finer grid.
pub struct FineField<'a> {
    pub(crate) base: &'a Heightfield,
    pub(crate) grid: Grid,
    /// The level of the fine grid that has the heightfield's samples.
    pub(crate) base_level: u32,
    /// For each graded tile of level 0, its place in `heights`.
    slots: FxHashMap<UVec2, u32>,
    /// Those tiles, and all above them.
    pub(crate) touched: FxHashSet<Node>,
    /// The graded tiles, one above the other.
    heights: Paged<f32>,
}

fn slot_region(slot: u32) -> Region {
    let first = UVec2::new(0, slot * TILE_SAMPLES);
    Region { first, last: first + TILE_QUADS }
}

impl<'a> FineField<'a> {
    /// The grid that a heightfield's fine ground has.
    pub fn grid_of(base: &Heightfield) -> Grid {
        let wanted = (base.grid.spacing_m / WANTED_SPACING_M).log2().round() as u32;
        let halvings = wanted.min(((Grid::MAX_EDGE - 1) / base.grid.last().max_element()).ilog2());
        let samples = ((base.grid.last() << halvings) + 1).into();
        Grid { samples, spacing_m: base.grid.spacing_m / f64::from(1 << halvings), ..base.grid }
    }

    /// Has `grade` change the heights of every tile that one of the `areas` touches. It must give a sample the same height in
    /// all the tiles that share it.
    pub fn new(
        base: &'a Heightfield,
        areas: impl Iterator<Item = [DVec2; 2]>,
        grade: impl Fn(&mut Relief) -> Result<()> + Sync,
    ) -> Result<Self> {
        let grid = Self::grid_of(base);
        let tiles = areas.flat_map(|area| grid.nodes_within(area, 0, TILE_QUADS)).map(|tile| tile.at.to_array());
        let tiles: Vec<_> = BTreeSet::from_iter(tiles).into_iter().map(UVec2::from).collect();
        let above = |&at: &UVec2| (0..=grid.top_tile_level()).map(move |level| Node { level: 0, at }.ancestor(level));
        let paged = |tiles: usize| Paged::new(slot_region(tiles as u32).last + 1, 0.0, base.heights.scratch());
        let mut field = Self {
            base,
            grid,
            base_level: (grid.last().x / base.grid.last().x).ilog2(),
            slots: tiles.iter().copied().zip(0..).collect(),
            touched: tiles.iter().flat_map(above).collect(),
            heights: paged(0)?,
        };
        let heights = Mutex::new(paged(tiles.len())?);
        tiles.par_iter().enumerate().try_for_each(|(slot, &tile)| {
            let plane = field.graded(tile, &grade)?;
            heights.lock().unwrap().write(&Window { first: slot_region(slot as u32).first, plane })
        })?;
        field.heights = heights.into_inner().unwrap();
        Ok(field)
    }

    fn graded(&self, tile: UVec2, grade: impl Fn(&mut Relief) -> Result<()>) -> Result<Plane<f32>> {
        let region =
            Region { first: tile * TILE_QUADS, last: (tile + 1) * TILE_QUADS }.clipped(self.grid.samples.into());
        let mut heights = self.ungraded(0, region)?;
        let mut relief =
            Relief { lattice: Lattice { grid: self.grid, region }, heights: heights.plane.values().to_vec() };
        grade(&mut relief)?;
        // A sample that is shared with a tile that is not graded stays as it is.
        let is_free = |at: UVec2| {
            let sharers = [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::ONE].map(|step| at.saturating_add_signed(-step));
            (at % TILE_QUADS).min_element() > 0
                || sharers.iter().all(|&quad| self.slots.contains_key(&(quad.min(self.grid.last() - 1) / TILE_QUADS)))
        };
        region
            .positions()
            .zip(relief.heights)
            .filter(|&(at, _)| is_free(at))
            .for_each(|(at, height)| heights[at] = height);
        Ok(Plane::new(UVec2::splat(TILE_SAMPLES), heights.square(region.first, TILE_SAMPLES)))
    }

    /// The heightfield's triangles, at the samples of a level that is no coarser than its own.
    pub(crate) fn ungraded(&self, level: u32, region: Region) -> Result<Window<f32>> {
        let shift = self.base_level - level;
        let base =
            self.base.heights.window(Region { first: region.first >> shift, last: (region.last >> shift) + 1 })?;
        let step = f64::from(1 << shift).recip();
        Ok(Window::from_fn(region, |at| {
            Grid::interpolate(base.corners(at >> shift), (at % (1 << shift)).as_dvec2() * step).0 as f32
        }))
    }

    /// The heights of a region of level 0, which lies on the grid.
    pub(crate) fn window(&self, region: Region) -> Result<Window<f32>> {
        let mut heights = self.ungraded(0, region)?;
        let tiles =
            Region { first: region.first.saturating_sub(UVec2::ONE) / TILE_QUADS, last: region.last / TILE_QUADS };
        for (tile, &slot) in tiles.positions().filter_map(|tile| Some((tile * TILE_QUADS, self.slots.get(&tile)?))) {
            let part = Region { first: region.first.max(tile), last: region.last.min(tile + TILE_QUADS) };
            let stored = |at: UVec2| at - tile + slot_region(slot).first;
            let graded = self.heights.window(Region { first: stored(part.first), last: stored(part.last) })?;
            part.positions().for_each(|at| heights[at] = graded[stored(at)]);
        }
        Ok(heights)
    }

    /// How many tiles are graded.
    pub fn tiles(&self) -> u64 {
        self.slots.len() as u64
    }

    /// The ground in a rectangle.
    pub fn relief(&self, rectangle: [DVec2; 2]) -> Result<Relief> {
        let lattice = Lattice::around(self.grid, rectangle);
        Ok(Relief { lattice, heights: self.window(lattice.region)?.plane.values().to_vec() })
    }

    /// As [`Heightfield::height`].
    pub fn height(&self, position: DVec2) -> Result<f64> {
        Ok(self.relief([position; 2])?.height(position))
    }
}
