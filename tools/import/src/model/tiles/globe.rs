//! From a tileset's coordinates, which are usually centred on the Earth, to its scene's.

use glam::{DAffine3, DMat3, DVec2, DVec3};

use crate::crs::{Crs, Projection};
use crate::error::{Error, Result};

/// WGS84's equatorial radius and squared eccentricity.
const RADIUS_M: f64 = 6_378_137.0;
const ECCENTRICITY2: f64 = 0.006_694_379_990_141_316;

/// A tileset whose middle is nearer than this to the Earth's is not on the globe.
const LEAST_RADIUS_M: f64 = 5e6;

/// Longitude and latitude in degrees, and the height above the ellipsoid.
fn geodetic(point: DVec3) -> DVec3 {
    let across_m = point.truncate().length();
    let mut latitude = point.z.atan2(across_m * (1.0 - ECCENTRICITY2));
    let normal_m = |latitude: f64| RADIUS_M / (1.0 - ECCENTRICITY2 * latitude.sin().powi(2)).sqrt();
    // Each step gains over two digits, from a start that is exact on the ellipsoid.
    for _ in 0..3 {
        latitude = (point.z + ECCENTRICITY2 * normal_m(latitude) * latitude.sin()).atan2(across_m);
    }
    let height_m = across_m * latitude.cos() + point.z * latitude.sin() - RADIUS_M * RADIUS_M / normal_m(latitude);
    DVec3::new(point.y.atan2(point.x).to_degrees(), latitude.to_degrees(), height_m)
}

/// East, north and up at a point.
pub(super) fn local_axes(point: DVec3) -> DMat3 {
    let place = geodetic(point);
    let [east, up] = [place.x, place.y].map(|degrees| DVec2::from_angle(degrees.to_radians()));
    let (east, up) = (east.perp().extend(0.0), (east * up.x).extend(up.y));
    DMat3::from_cols(east, up.cross(east), up)
}

/// The map that a tileset on the globe is laid out on.
pub(super) struct Layout(Option<(Projection, Crs)>);

impl Layout {
    /// Around a longitude and a latitude in degrees.
    pub fn around(place: DVec2) -> Self {
        Self(Some((Projection::new(place), Crs::lon_lat())))
    }

    /// For a tileset with this middle.
    pub fn around_point(point: DVec3) -> Self {
        let is_on_globe = (LEAST_RADIUS_M..f64::MAX).contains(&point.length());
        if is_on_globe { Self::around(geodetic(point).truncate()) } else { Self(None) }
    }

    pub fn origin(&self) -> Option<DVec2> {
        self.0.as_ref().map(|(map, _)| map.origin)
    }

    pub fn crs(&self) -> Option<Crs> {
        self.0.as_ref().map(|(map, _)| map.crs().clone())
    }

    pub fn place(&self, point: DVec3) -> Result<DVec3> {
        let placed = self.0.as_ref().map_or(Some(point), |(map, lon_lat)| {
            let place = geodetic(point);
            Some(map.to_world(lon_lat, place.truncate())?.extend(place.z))
        });
        let is_within = |placed: &DVec3| placed.abs().cmple(DVec3::splat(crate::limits::COORDINATE_M)).all();
        placed
            .filter(is_within)
            .ok_or_else(|| Error::new(format!("the position {point} lies too far from the tileset's middle")))
    }

    /// What [`place`](Self::place) does near a point.
    pub fn tangent(&self, point: DVec3) -> Result<DAffine3> {
        let slope = |axis: DVec3| Ok::<_, Error>((self.place(point + axis)? - self.place(point - axis)?) / 2.0);
        let linear = DMat3::from_cols(slope(DVec3::X)?, slope(DVec3::Y)?, slope(DVec3::Z)?);
        Ok(DAffine3::from_mat3_translation(linear, self.place(point)? - linear * point))
    }
}
