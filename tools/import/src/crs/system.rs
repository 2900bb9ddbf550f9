//! A coordinate system, and how one is made from a code.

use std::fmt;
use std::sync::Arc;

use glam::DVec2;
use proj_core::CrsDef;

use super::datum::{Datum, prime_deg, proj_string};
use super::map_grid::MapGrid;
use crate::error::{Error, Result, quoted};

/// The geographic system under the New Zealand Map Grid.
const NZGD49: u32 = 4272;
/// The Krovak systems whose axes point south and west, which their PROJ strings do not say.
const SOUTH_WEST: [u32; 2] = [2065, 5513];

/// A coordinate reference system. Points in it are (east, north), and in degrees if it is geographic.
#[derive(Clone)]
pub struct Crs {
    /// Its EPSG code or its PROJ string.
    name: Arc<str>,
    grid: Arc<MapGrid>,
    datum: Datum,
    /// The datum shift for all points. By default each point gets the best one for where it lies.
    shift: Option<usize>,
    height_unit_m: Option<f64>,
}

impl fmt::Debug for Crs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// Equal if they were given in the same way, heights aside.
impl PartialEq for Crs {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// The error for a system that cannot be placed on the globe.
pub(super) fn refusal(name: &str, cause: impl fmt::Display) -> Error {
    Error::new(format!("cannot use the coordinate system {}: {cause}", quoted(name))).with_hint(
        "give `crs` its EPSG code or a PROJ string with +towgs84, or export the data as longitude and latitude (EPSG:4326)",
    )
}

pub(super) const NO_SHIFT: &str = "no shift from its datum to WGS84 is known that needs no grid file";

/// The length of the unit of the height system with this EPSG code.
pub(crate) fn height_unit_of(code: u32) -> Option<f64> {
    proj_core::lookup_vertical_epsg(code).map(|system| system.linear_unit_to_meter())
}

/// The length of the unit with this EPSG code.
pub(crate) fn linear_unit_of(code: u32) -> Option<f64> {
    match code {
        9001 => Some(1.0),
        9002 => Some(0.3048),
        9003 => Some(1200.0 / 3937.0),
        9005 => Some(0.304_797_265_4),
        9014 => Some(1.8288),
        9036 => Some(1000.0),
        1025 => Some(0.001),
        1033 => Some(0.01),
        _ => None,
    }
}

impl Crs {
    pub(super) fn new(name: &str, grid: MapGrid, datum: Datum) -> Self {
        Self { name: name.into(), grid: Arc::new(grid), datum, shift: None, height_unit_m: None }
    }

    /// WGS84 longitude and latitude.
    pub fn lon_lat() -> Self {
        Self::new("EPSG:4326", MapGrid::DEGREES, Datum::default())
    }

    /// The system with this EPSG code, which may be a compound one.
    pub fn from_epsg(code: u32) -> Result<Self> {
        let name = format!("EPSG:{code}");
        let registered = proj_core::lookup_epsg(code);
        if let Some(compound) = registered.as_ref().filter(|system| system.is_compound()) {
            let horizontal = compound.as_projected().map(|it| it.epsg()).or(compound.base_geographic_crs_epsg());
            let horizontal =
                horizontal.filter(|&other| other != code).ok_or_else(|| refusal(&name, "it has no map grid"))?;
            let unit_m = compound.vertical_crs().map(|heights| heights.linear_unit_to_meter());
            return Ok(Self::from_epsg(horizontal)?.with_height_unit(unit_m));
        }
        let definition = proj_string(code)
            .map(|text| format!("{text}{}", if SOUTH_WEST.contains(&code) { " +axis=swu" } else { "" }));
        let definition = definition.as_deref();
        let (grid, geographic) = match (&registered, definition) {
            (Some(CrsDef::Geographic(_)), _) => {
                // France measured its angles from Paris in grads.
                let unit_deg = if definition.is_some_and(|text| text.contains("+pm=paris")) { 0.9 } else { 1.0 };
                (Ok(MapGrid::Angles { unit_deg, prime_deg: prime_deg(code) }), code)
            }
            (Some(CrsDef::Projected(projected)), definition) => {
                let geographic = projected.base_geographic_crs_epsg();
                // The registry is newer than the strings, and knows no other prime meridian than Greenwich.
                let is_cylindrical = definition
                    .is_some_and(|text| ["=utm", "=tmerc", "=merc", "=eqc"].iter().any(|it| text.contains(it)));
                let grid = match definition.filter(|_| is_cylindrical || prime_deg(geographic) != 0.0) {
                    Some(text) => MapGrid::from_proj_string(text, false),
                    None if prime_deg(geographic) != 0.0 => Err("its prime meridian is not supported".into()),
                    None => MapGrid::from_registry(projected),
                };
                (grid, geographic)
            }
            (_, Some(definition)) => return Self::from_proj_string(&name, definition),
            (Some(_), None) => return Err(refusal(&name, "it is not a map projection")),
            (None, None) if height_unit_of(code).is_some() => {
                return Err(refusal(&name, "it is a system of heights alone"));
            }
            (None, None) => return Err(refusal(&name, "no such code is known, or its projection is not supported")),
        };
        let Some(datum) = Datum::of_geographic(geographic) else {
            let shifted = definition.filter(|text| text.contains("+towgs84"));
            return Self::from_proj_string(&name, shifted.ok_or_else(|| refusal(&name, NO_SHIFT))?);
        };
        Ok(Self::new(&name, grid.map_err(|cause| refusal(&name, cause))?, datum))
    }

    /// With the datum shift that the string itself gives.
    pub(super) fn from_proj_string(name: &str, definition: &str) -> Result<Self> {
        let grid = MapGrid::from_proj_string(definition, true).map_err(|cause| refusal(name, cause))?;
        let datum = matches!(grid, MapGrid::NewZealand).then(|| Datum::of_geographic(NZGD49)).flatten();
        Ok(Self::new(name, grid, datum.unwrap_or_default()))
    }

    pub(crate) fn with_height_unit(self, unit_m: Option<f64>) -> Self {
        Self { height_unit_m: unit_m.or(self.height_unit_m), ..self }
    }

    /// The length of the unit of heights, if it is a compound system.
    pub fn height_unit_m(&self) -> Option<f64> {
        self.height_unit_m
    }

    /// The length of its unit on the map; `None` if it is geographic.
    pub fn unit_m(&self) -> Option<f64> {
        self.grid.unit_m()
    }

    /// Whether its points are longitudes and latitudes.
    pub fn is_geographic(&self) -> bool {
        self.unit_m().is_none()
    }

    /// The same system with one datum shift everywhere, the one for `point`, so that a surface has no step where the
    /// areas of two shifts meet.
    #[must_use]
    pub fn continuous_around(&self, point: DVec2) -> Self {
        Self { shift: self.grid.unproject(point).and_then(|lon_lat| self.datum.choose(lon_lat)), ..self.clone() }
    }

    /// `None` for a point that either system cannot hold.
    pub fn convert(&self, point: DVec2, to: &Crs) -> Option<DVec2> {
        let mut lon_lat = self.grid.unproject(point).filter(|lon_lat| lon_lat.is_finite())?;
        if let Some(shift) = self.shift.or_else(|| self.datum.choose(lon_lat)) {
            lon_lat = self.datum.shift(shift, wrapped(lon_lat))?;
        }
        if let Some(shift) = to.shift.or_else(|| to.datum.choose(lon_lat)) {
            lon_lat = to.datum.unshift(shift, wrapped(lon_lat))?;
        }
        to.grid.project(lon_lat).filter(|converted| converted.is_finite())
    }
}

/// With its longitude between -180° and 180°.
pub(super) fn wrapped(point: DVec2) -> DVec2 {
    point.with_x((point.x + 180.0).rem_euclid(360.0) - 180.0)
}
