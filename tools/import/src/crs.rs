//! Between the Earth's coordinate systems and the world's metres.

use std::fmt;
use std::sync::Arc;

use glam::DVec2;
use proj4rs::Proj;

use crate::error::{Error, Result, quoted};

/// A coordinate reference system. Points in it are (east, north), and in degrees if it is geographic.
#[derive(Clone)]
pub struct Crs {
    /// Its EPSG code or its PROJ string.
    name: Arc<str>,
    proj: Arc<Proj>,
}

impl fmt::Debug for Crs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// Equal if they were given in the same way.
impl PartialEq for Crs {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Crs {
    /// WGS84 longitude and latitude.
    pub fn lon_lat() -> Self {
        Self::from_definition("+proj=longlat +datum=WGS84").expect("a valid definition")
    }

    /// The system with this EPSG code.
    pub fn from_epsg(code: u32) -> Result<Self> {
        let code16 = u16::try_from(code).map_err(|_| proj4rs::errors::Error::ProjectionNotFound);
        Self::checked(code16.and_then(Proj::from_epsg_code), &format!("EPSG:{code}"))
    }

    /// Takes `EPSG:3003`, its URN or URL, the bare number, or a PROJ string.
    pub fn parse(name: &str) -> Result<Self> {
        let name = name.trim();
        let upper = name.to_uppercase();
        if name.starts_with('+') {
            return Self::from_definition(name);
        } else if upper.ends_with("CRS84") || upper == "WGS84" {
            return Ok(Self::lon_lat());
        }
        match upper.rsplit([':', '/', ' ']).next().and_then(|code| code.parse().ok()) {
            Some(code) if upper.contains("EPSG") || name.bytes().all(|c| c.is_ascii_digit()) => Self::from_epsg(code),
            _ => Err(Error::new(format!("{} is not a coordinate system", quoted(name)))
                .with_hint("give an EPSG code such as \"EPSG:3003\", or a PROJ string")),
        }
    }

    fn from_definition(definition: &str) -> Result<Self> {
        Self::checked(Proj::from_proj_string(definition), definition)
    }

    fn checked(proj: proj4rs::errors::Result<Proj>, name: &str) -> Result<Self> {
        let cause = match proj {
            Ok(proj) if proj.has_inverse() && !proj.is_geocent() => {
                return Ok(Self { name: name.into(), proj: Arc::new(proj) });
            }
            Ok(_) => "it is not a map projection with an inverse".to_owned(),
            Err(cause) => cause.to_string(),
        };
        Err(Error::new(format!("cannot use the coordinate system {}: {cause}", quoted(name)))
            .with_hint("check the code, or export the data as longitude and latitude (EPSG:4326)"))
    }

    /// Whether its points are longitudes and latitudes.
    pub fn is_geographic(&self) -> bool {
        self.proj.is_latlong()
    }

    /// `None` for a point that either system cannot hold.
    pub fn convert(&self, point: DVec2, to: &Crs) -> Option<DVec2> {
        let from = if self.is_geographic() { point.map(f64::to_radians) } else { point };
        let mut converted = (from.x, from.y, 0.0);
        proj4rs::transform::transform(&self.proj, &to.proj, &mut converted).ok()?;
        let converted = DVec2::new(converted.0, converted.1);
        converted.is_finite().then(|| if to.is_geographic() { converted.map(f64::to_degrees) } else { converted })
    }
}

/// The world's own system: a WGS84 transverse Mercator of scale 1, centred on its origin.
#[derive(Clone, Debug)]
pub struct Projection {
    /// Longitude and latitude of (0, 0).
    pub origin: DVec2,
    world: Crs,
}

impl Projection {
    /// `origin` is a longitude and a latitude within their ranges.
    pub fn new(origin: DVec2) -> Self {
        let definition = format!("+proj=tmerc +lon_0={} +lat_0={} +k=1 +datum=WGS84 +units=m", origin.x, origin.y);
        Self { origin, world: Crs::from_definition(&definition).expect("a valid definition") }
    }

    /// Centred on the middle of some longitudes and latitudes, rounded to 0.1°. `None` if there are none.
    pub fn around(lon_lats: &[DVec2]) -> Option<Self> {
        // Longitudes are taken relative to the first, so that data across the date line stays together.
        let first = DVec2::new(lon_lats.first()?.x, 0.0);
        let relative = || lon_lats.iter().map(|&point| wrapped(point - first));
        let middle = wrapped(first + (relative().reduce(DVec2::min)? + relative().reduce(DVec2::max)?) / 2.0);
        Some(Self::new((middle * 10.0).round() / 10.0 + 0.0))
    }

    /// Whether the origin lies among these longitudes and latitudes, or within a degree of them.
    pub fn is_near(&self, lon_lats: &[DVec2]) -> bool {
        let Some(middle) = Self::around(lon_lats).map(|centred| centred.origin) else { return true };
        let offset = |point: DVec2| wrapped(point - middle).abs();
        let half_size = lon_lats.iter().copied().map(offset).fold(DVec2::ZERO, DVec2::max);
        offset(self.origin).cmple(half_size + 1.0).all()
    }

    /// From a point in `crs` to the world's metres.
    pub fn to_world(&self, crs: &Crs, point: DVec2) -> Option<DVec2> {
        crs.convert(point, &self.world)
    }

    /// From the world's metres to a point in `crs`.
    pub fn to_source(&self, crs: &Crs, world: DVec2) -> Option<DVec2> {
        self.world.convert(world, crs)
    }
}

/// With its longitude between -180° and 180°.
fn wrapped(point: DVec2) -> DVec2 {
    point.with_x((point.x + 180.0).rem_euclid(360.0) - 180.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_point_goes_there_and_back() {
        let world = Projection::new(DVec2::new(15.0, 0.0));
        let grid = Crs::parse("urn:ogc:def:crs:EPSG::32633").unwrap();
        // UTM shares this meridian, and differs only by its false easting and its scale.
        let point = DVec2::new(500_000.0 + 999.6, 1999.2);
        let metres = world.to_world(&grid, point).unwrap();
        assert!(metres.distance(DVec2::new(1000.0, 2000.0)) < 1e-4, "{metres}");
        assert!(world.to_source(&grid, metres).unwrap().distance(point) < 1e-4);
    }

    #[test]
    fn the_middle_of_data_across_the_date_line_is_on_it() {
        let origin = Projection::around(&[DVec2::new(179.0, -17.0), DVec2::new(-179.4, -16.0)]).unwrap().origin;
        assert_eq!(origin, DVec2::new(179.8, -16.5));
    }
}
