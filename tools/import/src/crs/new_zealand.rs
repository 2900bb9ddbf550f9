//! The New Zealand Map Grid, which is a pair of polynomials published by Land Information New Zealand.

use glam::DVec2;

const SEMI_MAJOR_M: f64 = 6_378_388.0;
const ORIGIN_DEG: DVec2 = DVec2::new(173.0, -41.0);
const FALSE_ORIGIN_M: DVec2 = DVec2::new(2_510_000.0, 6_023_150.0);
/// The polynomials take latitudes in units of 100,000 arc seconds.
const LATITUDE_UNIT_DEG: f64 = 1e5 / 3600.0;

/// From latitude to isometric latitude.
const ISOMETRIC: [f64; 10] = [
    0.6399175073,
    -0.1358797613,
    0.063294409,
    -0.02526853,
    0.0117879,
    -0.0055161,
    0.0026906,
    -0.001333,
    0.00067,
    -0.00034,
];
const LATITUDE: [f64; 9] =
    [1.5627014243, 0.5185406398, -0.03333098, -0.1052906, -0.0368594, 0.007317, 0.0122, 0.00394, -0.0013];
/// Complex coefficients, from isometric latitude and longitude to north and east.
const GRID: [DVec2; 6] = [
    DVec2::new(0.7557853228, 0.0),
    DVec2::new(0.249204646, 0.003371507),
    DVec2::new(-0.001541739, 0.04105856),
    DVec2::new(-0.10162907, 0.01727609),
    DVec2::new(-0.26623489, -0.36249218),
    DVec2::new(-0.6870983, -1.1651967),
];

/// A polynomial with no constant term.
fn series(coefficients: &[f64], x: f64) -> f64 {
    coefficients.iter().rfold(0.0, |sum, coefficient| (sum + coefficient) * x)
}

/// `rotate` multiplies complex numbers.
fn grid_series(z: DVec2) -> DVec2 {
    GRID.iter().rfold(DVec2::ZERO, |sum, coefficient| (sum + coefficient).rotate(z))
}

pub(super) fn project(lon_lat: DVec2) -> DVec2 {
    let offset = lon_lat - ORIGIN_DEG;
    let longitude = ((offset.x + 180.0).rem_euclid(360.0) - 180.0).to_radians();
    let north_east = grid_series(DVec2::new(series(&ISOMETRIC, offset.y / LATITUDE_UNIT_DEG), longitude));
    FALSE_ORIGIN_M + DVec2::new(north_east.y, north_east.x) * SEMI_MAJOR_M
}

/// `None` so far from New Zealand that the iteration does not converge.
pub(super) fn unproject(point: DVec2) -> Option<DVec2> {
    let scaled = (point - FALSE_ORIGIN_M) / SEMI_MAJOR_M;
    let north_east = DVec2::new(scaled.y, scaled.x);
    let mut z = DVec2::ZERO;
    for _ in 0..40 {
        let residual = north_east - grid_series(z);
        if residual.length() < 1e-13 {
            return Some(ORIGIN_DEG + DVec2::new(z.y.to_degrees(), series(&LATITUDE, z.x) * LATITUDE_UNIT_DEG));
        }
        z += residual / GRID[0].x;
    }
    None
}
