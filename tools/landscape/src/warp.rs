//! From the world's metres to a raster's columns and rows.

use glam::{DVec2, UVec2};
use timberline_format::landscape::Grid;

use crate::{Crs, Error, Plane, Raster};

/// The world's map projection. It is never asked about [`Crs::Local`].
pub trait Projection {
    /// Turns map coordinates into the world's, or says why it cannot.
    fn to_world(&self, crs: Crs, points: &mut [DVec2]) -> Result<(), String>;

    /// The reverse.
    fn to_map(&self, crs: Crs, points: &mut [DVec2]) -> Result<(), String>;
}

/// Turns a raster's columns and rows into world positions.
pub(crate) fn to_world<T>(raster: &Raster<T>, points: &mut [DVec2], projection: &dyn Projection) -> Result<(), Error> {
    points.iter_mut().for_each(|point| *point = raster.place.to_map.transform_point2(*point));
    if raster.place.crs != Crs::Local {
        projection.to_world(raster.place.crs, points).map_err(|cause| Error::new(&raster.path, cause))?;
    }
    if points.iter().all(|point| point.abs().cmplt(DVec2::splat(1e8)).all()) {
        Ok(())
    } else {
        Err(Error::new(&raster.path, "it lies over 100,000 km from the origin; its georeference must be wrong"))
    }
}

/// Where a grid's samples lie in a raster. Projections are slow and smooth, so it projects a few and interpolates.
pub(crate) struct Warp {
    lattice: Plane<DVec2>,
}

/// The samples between projected ones. The error stays under a tenth of a metre for 90 m data.
const STEP: u32 = 8;

impl Warp {
    pub(crate) fn new<T>(grid: &Grid, raster: &Raster<T>, projection: &dyn Projection) -> Result<Self, Error> {
        let mut lattice = Plane::from_fn(grid.last() / STEP + 2, |at| grid.position(at * STEP));
        if raster.place.crs != Crs::Local {
            let projected = projection.to_map(raster.place.crs, lattice.values_mut());
            projected.map_err(|cause| Error::new(&raster.path, cause))?;
        }
        let from_map = raster.place.to_map.inverse();
        lattice.values_mut().iter_mut().for_each(|point| *point = from_map.transform_point2(*point));
        Ok(Self { lattice })
    }

    /// The column and row at a place that is given in samples of the grid.
    #[inline]
    pub(crate) fn at(&self, sample: DVec2) -> DVec2 {
        let at = sample / f64::from(STEP);
        let cell = at.as_uvec2().min(self.lattice.size() - UVec2::splat(2));
        let [a, b, c, d] = self.lattice.corners(cell.as_ivec2());
        let within = at - cell.as_dvec2();
        a.lerp(b, within.x).lerp(c.lerp(d, within.x), within.y)
    }
}
