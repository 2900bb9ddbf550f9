//! From the coordinates in a file to the world's.

use glam::{DVec2, Vec2Swizzles};
use timberline_import::{Crs, Projection};

use crate::{Error, Result, limits};

/// Beyond this from the origin the projection stretches lengths by more than 0.3%.
const FAR_M: f64 = 500_000.0;

pub(crate) enum Locator<'a> {
    /// The file is in the world's metres.
    Local,
    Projected(Crs, &'a Projection),
    /// From the first system to the second, which is WGS84: for the pass that looks for the origin.
    ToLonLat(Crs, Crs),
}

impl<'a> Locator<'a> {
    pub fn new(crs: Option<Crs>, projection: Option<&'a Projection>) -> Self {
        match (crs, projection) {
            (None, _) => Self::Local,
            (Some(crs), Some(projection)) => Self::Projected(crs, projection),
            (Some(crs), None) => Self::ToLonLat(crs, Crs::lon_lat()),
        }
    }

    #[inline]
    pub fn locate(&self, point: DVec2) -> Result<DVec2> {
        let is_possible = |crs: &Crs| !crs.is_geographic() || point.x.abs() <= 360.0 && point.y.abs() <= 90.0;
        let world = match self {
            Self::Local => Some(point),
            Self::Projected(crs, projection) => projection.to_world(crs, point).filter(|_| is_possible(crs)),
            Self::ToLonLat(crs, lon_lat) => crs.convert(point, lon_lat).filter(|_| is_possible(crs)),
        };
        world.filter(|world| world.abs().max_element() <= limits::COORDINATE_M).ok_or_else(|| self.refusal(point))
    }

    /// The yaw, in radians, from the world's north to that of the file at a point.
    pub fn convergence(&self, point: DVec2) -> f64 {
        match self {
            Self::Projected(crs, projection) => projection.convergence(crs, point).unwrap_or(0.0),
            _ => 0.0,
        }
    }

    #[cold]
    fn refusal(&self, point: DVec2) -> Error {
        let DVec2 { x, y } = point;
        let (Self::Projected(crs, _) | Self::ToLonLat(crs, _)) = self else {
            return Error::new(format!(
                "the position {x:?}, {y:?} is beyond the limit of ±{:e} m",
                limits::COORDINATE_M
            ));
        };
        if crs.is_geographic() && (x.abs() > 360.0 || y.abs() > 90.0) {
            let error = Error::new(format!("longitude {x:?}, latitude {y:?} is not on the Earth"));
            return error.with_hint(if y.abs() <= 180.0 && x.abs() <= 90.0 {
                "longitude and latitude look swapped"
            } else {
                "if these are metres, give this source a `crs`, such as \"EPSG:3003\" or \"local\""
            });
        }
        let error = Error::new(format!("the position {x:?}, {y:?} is too far from the world's origin to be projected"));
        error.with_hint("check `origin` and `crs`, and whether the coordinates are swapped")
    }

    /// A warning if data with this middle and these extremes, as written, has probably been misunderstood.
    pub fn suspicion(&self, middle: DVec2, extremes: &[DVec2]) -> Option<Error> {
        let Self::Projected(crs, projection) = self else {
            let spread = extremes.iter().map(|point| point.distance(middle)).fold(0.0, f64::max);
            let like_degrees = spread > 0.0 && spread < 0.5 && (5.0..=180.0).contains(&middle.abs().max_element());
            let error = Error::new("x and y look like degrees, and are read as metres");
            return like_degrees.then(|| error.with_hint("if they are degrees, add `crs = \"EPSG:4326\"`"));
        };
        let distance_m = |point| self.locate(point).map_or(f64::INFINITY, DVec2::length);
        let given_m = distance_m(middle);
        let swapped_m = distance_m(middle.yx());
        let pair = if crs.is_geographic() { "longitude and latitude" } else { "x and y" };
        let away = format!("the data lies {:.0} km from the origin", given_m / 1000.0);
        if given_m > FAR_M / 10.0 && swapped_m < given_m / 10.0 {
            Some(Error::new(format!("{pair} look swapped: {away}, and would lie {:.0} km from it", swapped_m / 1000.0)))
        } else if given_m > FAR_M {
            Some(Error::new(format!("{away}, where the projection distorts it")).with_hint("check `origin` and `crs`"))
        } else if crs.is_geographic() && projection.origin.y < -60.0 {
            Some(Error::new(format!("the data lies in Antarctica; {pair} may be swapped")))
        } else {
            None
        }
    }
}
