//! Map projections: between a system's own coordinates and degrees from Greenwich.

use glam::DVec2;
use proj_core::Transform;
use proj4rs::Proj;

use super::new_zealand;

/// How a system's coordinates become longitudes and latitudes.
pub(super) enum MapGrid {
    /// Longitude and latitude in units of `unit_deg`, from a meridian that lies `prime_deg` east of Greenwich.
    Angles {
        unit_deg: f64,
        prime_deg: f64,
    },
    /// A PROJ string, and the degrees that it is converted to.
    Proj {
        grid: Box<Proj>,
        degrees: Box<Proj>,
    },
    /// An EPSG system that has no PROJ string.
    Registered {
        inverse: Box<Transform>,
        forward: Box<Transform>,
        unit_m: f64,
    },
    NewZealand,
}

impl MapGrid {
    pub const DEGREES: Self = Self::Angles { unit_deg: 1.0, prime_deg: 0.0 };

    /// With `shifts`, the string's own datum shift is applied, so that the degrees are those of WGS84.
    pub fn from_proj_string(definition: &str, shifts: bool) -> Result<Self, String> {
        if definition.contains("+proj=nzmg") {
            return Ok(Self::NewZealand);
        }
        // The name of this datum stands for a grid file as well as for an ellipsoid.
        let definition = if shifts { definition } else { &definition.replace("+datum=NAD27", "+ellps=clrk66") };
        let grid = Proj::from_proj_string(definition).map_err(|cause| cause.to_string())?;
        if !grid.has_inverse() || grid.is_geocent() {
            return Err("it is not a map projection with an inverse".into());
        }
        // PROJ shifts nothing if either side has no datum.
        let degrees = if shifts { "+proj=longlat +datum=WGS84" } else { "+proj=longlat +ellps=WGS84" };
        let degrees = Proj::from_proj_string(degrees).expect("a valid definition");
        Ok(Self::Proj { grid: grid.into(), degrees: degrees.into() })
    }

    pub fn from_registry(projected: &proj_core::ProjectedCrsDef) -> Result<Self, String> {
        let [grid, degrees] = [projected.epsg(), projected.base_geographic_crs_epsg()];
        let transform = |from, to| Transform::from_epsg(from, to).map(Box::new).map_err(|cause| cause.to_string());
        Ok(Self::Registered {
            inverse: transform(grid, degrees)?,
            forward: transform(degrees, grid)?,
            unit_m: projected.linear_unit_to_meter(),
        })
    }

    /// The length of its unit; `None` if its coordinates are angles.
    pub fn unit_m(&self) -> Option<f64> {
        match self {
            Self::Angles { .. } => None,
            Self::Proj { grid, .. } => (!grid.is_latlong()).then(|| grid.to_meter()),
            Self::Registered { unit_m, .. } => Some(*unit_m),
            Self::NewZealand => Some(1.0),
        }
    }

    #[inline]
    pub fn unproject(&self, point: DVec2) -> Option<DVec2> {
        match self {
            Self::Angles { unit_deg, prime_deg } => Some(point * *unit_deg + DVec2::X * *prime_deg),
            Self::Proj { grid, degrees } => through_proj(grid, degrees, point),
            Self::Registered { inverse, .. } => through_registry(inverse, point),
            Self::NewZealand => new_zealand::unproject(point),
        }
    }

    #[inline]
    pub fn project(&self, lon_lat: DVec2) -> Option<DVec2> {
        match self {
            Self::Angles { unit_deg, prime_deg } => Some((lon_lat - DVec2::X * *prime_deg) / *unit_deg),
            Self::Proj { grid, degrees } => through_proj(degrees, grid, lon_lat),
            Self::Registered { forward, .. } => through_registry(forward, lon_lat),
            Self::NewZealand => Some(new_zealand::project(lon_lat)),
        }
    }
}

fn through_proj(from: &Proj, to: &Proj, point: DVec2) -> Option<DVec2> {
    let point = if from.is_latlong() { point.map(f64::to_radians) } else { point };
    let mut converted = (point.x, point.y, 0.0);
    proj4rs::transform::transform(from, to, &mut converted).ok()?;
    let converted = DVec2::new(converted.0, converted.1);
    Some(if to.is_latlong() { converted.map(f64::to_degrees) } else { converted })
}

pub(super) fn through_registry(transform: &Transform, point: DVec2) -> Option<DVec2> {
    transform.convert((point.x, point.y)).ok().map(DVec2::from)
}
