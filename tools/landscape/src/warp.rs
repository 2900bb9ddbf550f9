//! From the world's metres to a raster's columns and rows.

use glam::{DVec2, UVec2};
use timberline_format::landscape::Grid;
use timberline_import::raster::{Plane, Raster};
use timberline_import::{Crs, Error, Projection};

/// Applies `one` to each point, unless the raster is in the world's own metres.
fn convert<T>(
    raster: &Raster<T>,
    points: &mut [DVec2],
    projection: Option<&Projection>,
    one: fn(&Projection, &Crs, DVec2) -> Option<DVec2>,
) -> Result<(), Error> {
    let Some(crs) = &raster.georeference.crs else { return Ok(()) };
    let failed = |cause| Error::new(cause).in_file(&raster.path);
    let projection =
        projection.ok_or_else(|| failed("it lies on the globe and the world does not; give [world] an origin"))?;
    for point in points {
        *point = one(projection, crs, *point)
            .ok_or_else(|| failed("it lies too far from the world's origin to be projected"))?;
    }
    Ok(())
}

/// Turns a raster's columns and rows into world positions.
pub(crate) fn to_world<T>(
    raster: &Raster<T>,
    points: &mut [DVec2],
    projection: Option<&Projection>,
) -> Result<(), Error> {
    points.iter_mut().for_each(|point| *point = raster.georeference.to_map.transform_point2(*point));
    convert(raster, points, projection, Projection::to_world)?;
    if points.iter().all(|point| point.abs().cmplt(DVec2::splat(1e8)).all()) {
        Ok(())
    } else {
        Err(Error::new("it lies over 100,000 km from the origin; its georeference must be wrong").in_file(&raster.path))
    }
}

/// Where a grid's samples lie in a raster. Projections are slow and smooth, so it projects a few and interpolates.
pub(crate) struct Warp {
    lattice: Plane<DVec2>,
}

/// The samples between projected ones. The error stays under a tenth of a metre for 90 m data.
const STEP: u32 = 8;

impl Warp {
    pub(crate) fn new<T>(grid: &Grid, raster: &Raster<T>, projection: Option<&Projection>) -> Result<Self, Error> {
        let mut lattice = Plane::from_fn(grid.last() / STEP + 2, |at| grid.position(at * STEP));
        convert(raster, lattice.values_mut(), projection, Projection::to_source)?;
        let from_map = raster.georeference.to_map.inverse();
        lattice.values_mut().iter_mut().for_each(|point| *point = from_map.transform_point2(*point));
        Ok(Self { lattice })
    }

    /// The column and row at a position that is given in samples of the grid.
    #[inline]
    pub(crate) fn at(&self, sample: DVec2) -> DVec2 {
        let at = sample / f64::from(STEP);
        let cell = at.as_uvec2().min(self.lattice.size() - UVec2::splat(2));
        let [a, b, c, d] = self.lattice.corners(cell.as_ivec2());
        let within = at - cell.as_dvec2();
        a.lerp(b, within.x).lerp(c.lerp(d, within.x), within.y)
    }
}
