//! Between the world's metres and a raster's columns and rows.

use std::path::{Path, PathBuf};

use glam::{DAffine2, DVec2, UVec2};
use timberline_format::landscape::Grid;
use timberline_import::raster::Georeference;
use timberline_import::{Crs, Error, Projection, Result};

use crate::window::{Region, Window};

/// The samples between projected ones. The error stays under a tenth of a metre for 90 m data.
pub(crate) const STEP: u32 = 8;

/// Where a raster lies in the world.
pub(crate) struct Warp {
    pub path: PathBuf,
    pub size: UVec2,
    to_map: DAffine2,
    /// `None` if the raster is in the world's own metres.
    systems: Option<(Crs, Projection)>,
}

impl Warp {
    pub fn new(path: &Path, size: UVec2, georeference: &Georeference, projection: Option<&Projection>) -> Result<Self> {
        if georeference.crs.is_some() && projection.is_none() {
            return Err(Error::new("it lies on the globe and the world does not; give [world] an origin").in_file(path));
        }
        let systems = georeference.crs.clone().zip(projection.cloned());
        Ok(Self { path: path.to_owned(), size, to_map: georeference.to_map, systems })
    }

    pub fn is_projected(&self) -> bool {
        self.systems.is_some()
    }

    fn too_far(&self) -> Error {
        Error::new("it lies too far from the world's origin to be projected").in_file(&self.path)
    }

    /// The position of a column and row.
    pub fn to_world(&self, sample: DVec2) -> Result<DVec2> {
        let mut point = self.to_map.transform_point2(sample);
        if let Some((crs, projection)) = &self.systems {
            point = projection.to_world(crs, point).ok_or_else(|| self.too_far())?;
        }
        if point.abs().cmplt(DVec2::splat(1e8)).all() {
            Ok(point)
        } else {
            Err(Error::new("it lies over 100,000 km from the origin; its georeference must be wrong")
                .in_file(&self.path))
        }
    }

    /// The column and row at a position.
    pub fn to_raster(&self, mut point: DVec2) -> Result<DVec2> {
        if let Some((crs, projection)) = &self.systems {
            point = projection.to_source(crs, point).ok_or_else(|| self.too_far())?;
            if crs.is_geographic() {
                let middle = self.to_map.transform_point2(self.size.as_dvec2() * 0.5);
                point.x -= ((point.x - middle.x) / 360.0).round() * 360.0;
            }
        }
        Ok(self.to_map.inverse().transform_point2(point))
    }

    /// False if the raster lies clear of a box, which is given in samples of the grid.
    pub fn may_reach(&self, grid: &Grid, [min, max]: [DVec2; 2]) -> Result<bool> {
        let mut bounds = [DVec2::INFINITY, DVec2::NEG_INFINITY];
        for at in Region::whole(UVec2::splat(3)).positions() {
            let sample = min + (max - min) * at.as_dvec2() * 0.5;
            let pixel = self.to_raster(DVec2::from(grid.origin) + sample * grid.spacing_m)?;
            bounds = [bounds[0].min(pixel), bounds[1].max(pixel)];
        }
        // The box's edges may bulge between the points that were projected.
        let slack = (bounds[1] - bounds[0]) * 0.02 + 2.0;
        Ok((bounds[1] + slack).min_element() >= 0.0 && (bounds[0] - slack).cmple(self.size.as_dvec2()).all())
    }

    /// Projects every `step`th sample of the grid that lies in or around a box.
    pub fn lattice(&self, grid: &Grid, [min, max]: [DVec2; 2], step: u32) -> Result<Lattice> {
        let last_cell = grid.last() / step;
        let cell = |sample: DVec2| (sample / f64::from(step)).as_uvec2().min(last_cell);
        let region = Region { first: cell(min), last: cell(max) + 1 };
        let mut points = Window::from_fn(region, |at| grid.position(at * step));
        for point in points.plane.values_mut() {
            *point = self.to_raster(*point)?;
        }
        Ok(Lattice { points, step, last_cell })
    }
}

/// Where some of a grid's samples lie in a raster. Projections are slow and smooth, so it interpolates between a few.
pub(crate) struct Lattice {
    points: Window<DVec2>,
    step: u32,
    last_cell: UVec2,
}

impl Lattice {
    /// The column and row at a position that is given in samples of the grid.
    #[inline]
    pub fn at(&self, sample: DVec2) -> DVec2 {
        let at = sample / f64::from(self.step);
        let cell = at.as_uvec2().min(self.last_cell);
        let [a, b, c, d] = self.points.corners(cell);
        let within = at - cell.as_dvec2();
        a.lerp(b, within.x).lerp(c.lerp(d, within.x), within.y)
    }
}

/// The least and the greatest corner of the box around some points.
pub(crate) fn bounds_of(points: &[DVec2]) -> [DVec2; 2] {
    points.iter().fold([DVec2::INFINITY, DVec2::NEG_INFINITY], |[min, max], &point| [min.min(point), max.max(point)])
}
