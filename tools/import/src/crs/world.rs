//! The world's own coordinate system.

use glam::DVec2;

use super::system::{Crs, wrapped};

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
        Self { origin, world: Crs::from_proj_string(&definition, &definition).expect("a valid definition") }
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

    /// The system itself.
    pub(crate) fn crs(&self) -> &Crs {
        &self.world
    }

    /// From a point in `crs` to the world's metres.
    pub fn to_world(&self, crs: &Crs, point: DVec2) -> Option<DVec2> {
        crs.convert(point, &self.world)
    }

    /// From the world's metres to a point in `crs`.
    pub fn to_source(&self, crs: &Crs, world: DVec2) -> Option<DVec2> {
        self.world.convert(world, crs)
    }

    /// The yaw, in radians, that turns the world's north into that of `crs` at `point`.
    pub fn convergence(&self, crs: &Crs, point: DVec2) -> Option<f64> {
        let crs = crs.continuous_around(point);
        // Towards the equator, so that the step never crosses a pole.
        let step = if crs.is_geographic() { -1e-5_f64.copysign(point.y) } else { 1.0 };
        let north = (self.to_world(&crs, point + DVec2::Y * step)? - self.to_world(&crs, point)?) / step;
        Some((-north.x).atan2(north.y))
    }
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
