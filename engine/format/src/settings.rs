//! What a world says beside its content: where to start, and its weather.

use glam::DVec2;
use timberline_scene::{Camera, Class, Cumulus, Exposure, GlobalLighting, ToneMapping, ToneOperator, Water};

use crate::FileRef;

/// The camera that a world opens with.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct StartCamera {
    /// Where it stands.
    pub eye: [f64; 3],
    /// What it looks at.
    pub target: [f64; 3],
}

impl From<StartCamera> for Camera {
    fn from(start: StartCamera) -> Self {
        Self::look_at(start.eye.into(), start.target.into())
    }
}

/// The settings in a world's index. What is `None` takes the engine's default.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Settings {
    /// The longitude and latitude of the point 0, 0.
    pub origin_deg: Option<[f64; 2]>,
    /// Where to start.
    pub camera: Option<StartCamera>,
    /// The sun's azimuth and elevation.
    pub sun_deg: Option<[f32; 2]>,
    /// The illuminance of the sun above the atmosphere. At 0 only the sky lights the world.
    pub sun_lux: Option<f32>,
    /// A panorama in place of the atmosphere.
    pub sky: Option<FileRef>,
    /// The fog's density per metre, its base and its falloff.
    pub fog: Option<[f32; 3]>,
    /// How much of the land lies under heaped clouds.
    pub cloud_cover: Option<f32>,
    /// The height of their bases.
    pub cloud_base_m: Option<f32>,
    /// How tall they are.
    pub cloud_thickness_m: Option<f32>,
    /// The height of the ocean's waves.
    pub wave_height_m: Option<f32>,
    /// The wind's strength, from 0 to 1.
    pub wind: Option<f32>,
    /// A fixed exposure.
    pub ev100: Option<f32>,
    /// Khronos PBR Neutral in place of AgX.
    pub neutral_tone_mapping: bool,
    /// The ground and its forests.
    pub landscape: Option<FileRef>,
    /// The least and the greatest corner of the terrain, if it has a heightmap.
    pub terrain_bounds: Option<[[f64; 3]; 2]>,
    /// The height of the water.
    pub sea_level_m: Option<f64>,
    /// The [`EditLog`](crate::EditLog), unless that would be empty.
    pub edits: Option<FileRef>,
    /// The [`AttributeDirectory`](crate::AttributeDirectory), if any source's columns are stored.
    pub attributes: Option<FileRef>,
    /// The names of the world's own classes, which are numbered after the built-in ones.
    pub classes: Vec<String>,
    /// What the licences of its sources ask to be shown with it.
    pub credits: Vec<String>,
}

impl Settings {
    /// The names of all classes, by number.
    pub fn class_names(&self) -> impl Iterator<Item = &str> {
        Class::BUILT_IN.into_iter().chain(self.classes.iter().map(String::as_str))
    }

    /// The credits as one line, if there are any.
    pub fn credit(&self) -> Option<String> {
        (!self.credits.is_empty()).then(|| self.credits.join("; "))
    }

    /// The Earth's mean radius, if the world lies on it.
    pub fn planet_radius_m(&self) -> Option<f64> {
        self.origin_deg.map(|_| 6_371_000.0)
    }

    /// Sun and weather, under the atmosphere: [`sky`](Self::sky) is for the caller to load.
    pub fn lighting(&self) -> GlobalLighting {
        let mut lighting = GlobalLighting::default();
        lighting.planet_radius_m = self.planet_radius_m();
        if let Some([azimuth_deg, elevation_deg]) = self.sun_deg {
            lighting.set_sun(azimuth_deg, elevation_deg);
        }
        if let Some(sun_lux) = self.sun_lux {
            lighting.sun_lux = sun_lux;
        }
        if let Some(fog) = self.fog {
            [lighting.fog.density_per_m, lighting.fog.base_m, lighting.fog.falloff_m] = fog;
        }
        lighting.cumulus = self.cloud_cover.map(|cover| {
            let mut cumulus = Cumulus::over(self.terrain_bounds.map_or(0.0, |[low, _]| low[2] as f32), cover);
            cumulus.base_m = self.cloud_base_m.unwrap_or(cumulus.base_m);
            cumulus.thickness_m = self.cloud_thickness_m.unwrap_or(cumulus.thickness_m);
            cumulus
        });
        if let Some(strength) = self.wind {
            lighting.wind.strength = strength;
        }
        lighting.water = self.sea_level_m.map(|level_m| {
            let mut water = Water::at(level_m);
            water.wave_height_m = self.wave_height_m.unwrap_or(0.0);
            // The sea goes on to the horizon. A lake in the hills must not hang in the air beyond them.
            if level_m.abs() > 10.0 {
                water.extent = self.terrain_bounds.map(|corners| corners.map(|[x, y, _]| DVec2::new(x, y)));
            }
            water
        });
        lighting
    }

    /// Exposure and tone curve.
    pub fn tone_mapping(&self) -> ToneMapping {
        let mut tone_mapping = ToneMapping::default();
        tone_mapping.exposure = self.ev100.map_or(Exposure::Auto, Exposure::Ev100);
        if self.neutral_tone_mapping {
            tone_mapping.operator = ToneOperator::PbrNeutral;
        }
        tone_mapping
    }
}
