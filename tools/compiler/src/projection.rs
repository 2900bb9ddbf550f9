//! Between the Earth's coordinate systems and the world's metres.

use std::sync::Arc;

use glam::DVec2;
use proj4rs::Proj;

use crate::error::quoted;
use crate::{Error, Result};

/// A coordinate reference system. Points in it are (east, north), and in degrees if it is geographic.
#[derive(Clone, Debug)]
pub(crate) struct Crs(Arc<Proj>);

impl Crs {
    /// WGS84 longitude and latitude.
    pub fn lon_lat() -> Self {
        Self::from_definition("+proj=longlat +datum=WGS84").expect("a valid definition")
    }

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
        Self::checked(Proj::from_proj_string(definition), &quoted(definition))
    }

    fn checked(proj: proj4rs::errors::Result<Proj>, name: &str) -> Result<Self> {
        let cause = match proj {
            Ok(proj) if proj.has_inverse() && !proj.is_geocent() => return Ok(Self(Arc::new(proj))),
            Ok(_) => "it is not a map projection with an inverse".to_owned(),
            Err(cause) => cause.to_string(),
        };
        Err(Error::new(format!("cannot use the coordinate system {name}: {cause}"))
            .with_hint("check the code, or export the data as longitude and latitude (EPSG:4326)"))
    }

    pub fn is_geographic(&self) -> bool {
        self.0.is_latlong()
    }

    /// `None` for a point that either system cannot hold.
    pub fn convert(&self, point: DVec2, to: &Crs) -> Option<DVec2> {
        let from = if self.is_geographic() { point.map(f64::to_radians) } else { point };
        let mut converted = (from.x, from.y, 0.0);
        proj4rs::transform::transform(&self.0, &to.0, &mut converted).ok()?;
        let converted = DVec2::new(converted.0, converted.1);
        converted.is_finite().then(|| if to.is_geographic() { converted.map(f64::to_degrees) } else { converted })
    }
}

/// The world's own system: a WGS84 transverse Mercator of scale 1, centred on its origin.
#[derive(Clone, Debug)]
pub(crate) struct Projection {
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
        let wrapped = |point: DVec2| point.with_x((point.x + 180.0).rem_euclid(360.0) - 180.0);
        let relative = || lon_lats.iter().map(|&point| wrapped(point - first));
        let middle = wrapped(first + (relative().reduce(DVec2::min)? + relative().reduce(DVec2::max)?) / 2.0);
        Some(Self::new((middle * 10.0).round() / 10.0 + 0.0))
    }

    pub fn to_world(&self, crs: &Crs, point: DVec2) -> Option<DVec2> {
        crs.convert(point, &self.world)
    }

    pub fn to_source(&self, crs: &Crs, world: DVec2) -> Option<DVec2> {
        self.world.convert(world, crs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_point_goes_there_and_back() {
        let (world, grid) =
            (Projection::new(DVec2::new(15.0, 0.0)), Crs::parse("urn:ogc:def:crs:EPSG::32633").unwrap());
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
