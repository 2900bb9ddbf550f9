//! A rectangle of a grid's samples, and heights on it.

use glam::{DVec2, UVec2};
use timberline_format::landscape::Grid;

use crate::window::Region;

/// A rectangle of a grid's samples. Values on it are in rows from the south.
#[derive(Clone, Copy, Debug)]
pub struct Lattice {
    /// The whole grid.
    pub grid: Grid,
    pub(crate) region: Region,
}

impl Lattice {
    /// The samples of the quads that a rectangle touches, or else of the nearest quad.
    pub(crate) fn around(grid: Grid, [min, max]: [DVec2; 2]) -> Self {
        Self { grid, region: Region { first: grid.quad_at(min).0, last: grid.quad_at(max).0 + 1 } }
    }

    /// How many samples it has.
    pub fn count(&self) -> usize {
        self.region.size().element_product() as usize
    }

    /// Its south-west and north-east corners.
    pub fn bounds(&self) -> [DVec2; 2] {
        [self.region.first, self.region.last].map(|sample| self.grid.position(sample))
    }

    fn index(&self, sample: UVec2) -> usize {
        let at = sample - self.region.first;
        (at.y * self.region.size().x + at.x) as usize
    }

    /// The index and the position of each of its samples that lies in a rectangle.
    pub fn within(&self, [min, max]: [DVec2; 2]) -> impl Iterator<Item = (usize, DVec2)> + use<> {
        let own = *self;
        let first = (own.grid.locate(min) - 1e-6).ceil().as_uvec2().max(own.region.first);
        let end = (own.grid.locate(max) + (1.0 + 1e-6)).as_uvec2().min(own.region.last + 1);
        let samples = (first.y..end.y).flat_map(move |y| (first.x..end.x).map(move |x| UVec2::new(x, y)));
        samples.map(move |sample| (own.index(sample), own.grid.position(sample)))
    }

    /// The same for all its samples.
    pub fn all(&self) -> impl Iterator<Item = (usize, DVec2)> + use<> {
        self.within(self.bounds())
    }
}

/// The ground within a rectangle.
#[derive(Clone, Debug)]
pub struct Relief {
    /// Where its samples lie.
    pub lattice: Lattice,
    /// One for each sample.
    pub heights: Vec<f32>,
}

impl Relief {
    /// The height as it is drawn. Beyond the rectangle, that of its nearest edge.
    pub fn height(&self, position: DVec2) -> f64 {
        let Lattice { grid, region } = self.lattice;
        let at = grid.locate(position).clamp(region.first.as_dvec2(), region.last.as_dvec2());
        let quad = at.as_uvec2().min(region.last - 1);
        let (first, row) = (self.lattice.index(quad), region.size().x as usize);
        Grid::interpolate([0, 1, row, row + 1].map(|step| self.heights[first + step]), at - quad.as_dvec2()).0
    }

    /// True if all of it has one height.
    pub fn is_level(&self) -> bool {
        self.heights.iter().all(|&height| height == self.heights[0])
    }
}
