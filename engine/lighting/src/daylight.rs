//! The sun and the moon, as they arrive through the air.

use glam::Vec3;
use timberline_scene::{GlobalLighting, Sky};

use crate::panorama::PanoramaSun;

// The same air as in `atmosphere.wgsl`.
const EARTH_KM: f32 = 6360.0;
const RAYLEIGH_PER_KM: Vec3 = Vec3::new(0.0064, 0.0132, 0.0315);
const MIE_PER_KM: f32 = 0.008;
const OZONE_PER_KM: Vec3 = Vec3::new(0.0013, 0.0019, 0.0001);

/// A full moon, as blue as night looks to the eye.
const MOON_LUX: Vec3 = Vec3::new(0.15, 0.23, 0.42);

/// The share of a light in space that reaches a height.
fn transmittance(height_km: f32, cos_zenith: f32) -> Vec3 {
    const STEPS: u32 = 48;
    let radius = EARTH_KM + height_km;
    let along = radius * cos_zenith;
    let length_km = -along + (along * along + (EARTH_KM + 80.0).powi(2) - radius * radius).sqrt();
    let mut depth = Vec3::ZERO;
    for step in 0..STEPS {
        let [start, end] = [step, step + 1].map(|step| length_km * (step as f32 / STEPS as f32).powi(2));
        let middle = 0.5 * (start + end);
        let height = ((radius * radius + middle * (middle + 2.0 * along)).sqrt() - EARTH_KM).max(0.0);
        let ozone = (1.0 - (height - 25.0).abs() / 15.0).max(0.0);
        let extinction =
            RAYLEIGH_PER_KM * (-height / 8.0).exp() + MIE_PER_KM * (-height / 1.2).exp() + OZONE_PER_KM * ozone;
        depth += extinction * (end - start);
    }
    // The world is flat, so at every height the disc sets at the level.
    (-depth).exp() * (cos_zenith / 0.012 + 0.5).clamp(0.0, 1.0)
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Daylight {
    pub to_sun: Vec3,
    pub sun_lux: f32,
    pub to_moon: Vec3,
    pub moon_lux: Vec3,
    /// Towards whichever of the sun and the moon casts shadows.
    pub to_light: Vec3,
    /// That light at sea level and 4 km up.
    pub light_lux: [Vec3; 2],
    /// From 0 by day to 1 when the stars are out.
    pub night: f32,
    /// The sky's luminance to within a few times, which keeps its table in the range of 16-bit floats.
    pub rough_sky_luminance: f32,
}

impl Daylight {
    pub fn new(lighting: &GlobalLighting, panorama_sun: Option<&PanoramaSun>) -> Self {
        let to_sun = panorama_sun.map_or(lighting.to_sun.normalize_or(Vec3::Z), |sun| sun.direction);
        let sun_lux = panorama_sun.map_or(lighting.sun_lux.max(0.0), |sun| sun.lux.max_element());
        let elevation_deg = to_sun.z.clamp(-1.0, 1.0).asin().to_degrees();
        let has_night = matches!(lighting.sky, Sky::Atmosphere);
        let night = if has_night { ((-1.0 - elevation_deg) / 8.0).clamp(0.0, 1.0) } else { 0.0 };
        let to_moon = (-to_sun.truncate().normalize_or(glam::Vec2::Y) * 0.8).extend(0.6);
        let moon_lux = MOON_LUX * night;
        let (to_light, lux) = if night > 0.0 { (to_moon, moon_lux) } else { (to_sun, Vec3::splat(sun_lux)) };
        let light_lux = [0.0, 4.0].map(|height_km| match (&lighting.sky, panorama_sun) {
            (_, Some(sun)) => sun.lux,
            (Sky::Uniform(_), _) => lux,
            _ => lux * transmittance(height_km, to_light.z),
        });
        let rough_sky_luminance = (sun_lux * 0.01 * 10f32.powf(0.4 * elevation_deg.min(0.0))).max(0.01);
        Self { to_sun, sun_lux, to_moon, moon_lux, to_light, light_lux, night, rough_sky_luminance }
    }

    pub fn casts_shadows(&self) -> bool {
        self.light_lux[1].max_element() > 0.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(elevation_deg: f32) -> Daylight {
        let mut lighting = GlobalLighting::default();
        lighting.set_sun(180.0, elevation_deg);
        Daylight::new(&lighting, None)
    }

    #[test]
    fn the_sun_reddens_and_sets_and_the_moon_takes_over() {
        assert!((100_000.0..115_000.0).contains(&at(90.0).light_lux[0].y));
        let [valley, peak] = at(2.0).light_lux;
        assert!(valley.x > 10.0 * valley.z && peak.x > valley.x);
        assert!(!at(-0.7).casts_shadows());
        assert!(at(-20.0).to_light.z > 0.5 && (0.1..0.4).contains(&at(-20.0).light_lux[0].y));
    }
}
