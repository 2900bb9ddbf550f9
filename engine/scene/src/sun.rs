//! Where the sun stands at a date, to about a hundredth of a degree for a century either side of 2000.

use glam::{DQuat, DVec3};

/// Noon on 1 January 2000.
const J2000_UNIX_S: f64 = 946_728_000.0;

/// The unit vector towards the sun's centre in east, north and up, without the air's refraction.
pub(crate) fn to_sun(unix_s: f64, [longitude_deg, latitude_deg]: [f64; 2]) -> DVec3 {
    let days = (unix_s - J2000_UNIX_S) / 86_400.0;
    let anomaly = (357.528 + 0.985_600_3 * days).to_radians();
    let on_ecliptic_deg = 280.460 + 0.985_647_4 * days + 1.915 * anomaly.sin() + 0.020 * (2.0 * anomaly).sin();
    let tilt_deg = 23.439 - 4e-7 * days;
    let sidereal_deg = 280.460_618_37 + 360.985_647_366_29 * days + longitude_deg;

    // X points to where the equator crosses the local meridian, Y east, and Z to the pole.
    let sun = DQuat::from_rotation_z(-sidereal_deg.to_radians())
        * DQuat::from_rotation_x(tilt_deg.to_radians())
        * DQuat::from_rotation_z(on_ecliptic_deg.to_radians())
        * DVec3::X;
    let (sine, cosine) = latitude_deg.to_radians().sin_cos();
    DVec3::new(sun.y, sun.z * cosine - sun.x * sine, sun.x * cosine + sun.z * sine)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected angles are those of NREL's algorithm, as pvlib gives them.
    #[test]
    fn the_sun_is_where_an_almanac_has_it() {
        let cases = [
            (1_782_036_000.0, [7.42, 43.73], [129.536, 62.263]),
            (1_066_419_030.0, [-105.1786, 39.742476], [194.340, 39.872]),
            (-666_900.0, [151.2, -33.87], [258.573, 26.723]),
            (2_561_325_000.0, [15.6, 78.2], [0.057, -19.121]),
        ];
        for (unix_s, origin_deg, [azimuth_deg, elevation_deg]) in cases {
            let mut expected = crate::GlobalLighting::default();
            expected.set_sun(azimuth_deg, elevation_deg);
            let error_deg =
                to_sun(unix_s, origin_deg).angle_between(expected.to_sun.as_dvec3().normalize()).to_degrees();
            assert!(error_deg < 0.02, "{unix_s} at {origin_deg:?}: {error_deg}");
        }
    }
}
