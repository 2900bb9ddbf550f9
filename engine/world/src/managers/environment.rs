//! A scene's time, sun and weather, and how they follow the world's settings.

use std::sync::Arc;

use timberline_format::{Settings, read_sky};
use timberline_scene::{Camera, Frame, GlobalLighting, ShadowProjections, Sky, SkyImage, ToneMapping};

use crate::stream::{Client, Cost, Loaded, Priority};
use crate::world::World;

/// Time, sun and weather, as one plain value. A scene owns it, and managers read it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Environment {
    /// The time that drives wind and waves.
    pub time_s: f64,
    /// Sun, sky and weather.
    pub lighting: GlobalLighting,
    /// Exposure and tone curve.
    pub tone_mapping: ToneMapping,
    /// The reach of the sun's shadows.
    pub shadows: ShadowProjections,
}

impl Environment {
    /// As a world's settings have it, but for the panorama, which has to be loaded.
    pub(super) fn of(settings: &Settings) -> Self {
        Self {
            time_s: 0.0,
            lighting: settings.lighting(),
            tone_mapping: settings.tone_mapping(),
            shadows: ShadowProjections::default(),
        }
    }

    /// Takes on the parts in which `new` differs from `old`, and keeps what the program has set of the others. True if
    /// there were any.
    fn follow(&mut self, old: &Self, new: &Self) -> bool {
        fn follow<T: PartialEq + Copy>(own: &mut T, old: T, new: T) -> bool {
            if old != new {
                *own = new;
            }
            old != new
        }
        let has_new_tone = follow(&mut self.tone_mapping, old.tone_mapping, new.tone_mapping);
        let (own, old, new) = (&mut self.lighting, &old.lighting, &new.lighting);
        has_new_tone
            | follow(&mut own.to_sun, old.to_sun, new.to_sun)
            | follow(&mut own.sun_lux, old.sun_lux, new.sun_lux)
            | follow(&mut own.cumulus, old.cumulus, new.cumulus)
            | follow(&mut own.fog, old.fog, new.fog)
            | follow(&mut own.wind, old.wind, new.wind)
            | follow(&mut own.water, old.water, new.water)
            | follow(&mut own.planet_radius_m, old.planet_radius_m, new.planet_radius_m)
    }
}

/// The camera that a world opens with.
pub(super) fn start_camera(world: &World) -> Camera {
    world.index().description.settings.camera.map(Camera::from).unwrap_or_default()
}

/// Keeps an [`Environment`] up with the world's panorama and with recompiles.
pub(super) struct WeatherStreamer {
    client: Client,
    /// As the last compile had it.
    compiled: Environment,
    sky: Option<Arc<SkyImage>>,
    has_changed: bool,
}

impl WeatherStreamer {
    pub fn new(world: &World, compiled: Environment) -> Self {
        Self { client: Client::new(world), compiled, sky: None, has_changed: false }
    }

    /// A renderer reads the lighting before it prepares the scene, so it sees a change only in the next frame.
    pub fn is_settled(&self) -> bool {
        !self.has_changed && self.client.is_settled()
    }

    pub fn update(&mut self, environment: &mut Environment, frame: &mut Frame<'_>) {
        let mut stream = self.client.stream(frame);
        self.has_changed = false;
        if stream.has_only_moved() {
            return;
        }
        stream.replan();
        let settings = &stream.index().description.settings;
        let (compiled, sky_file) = (Environment::of(settings), settings.sky);
        self.has_changed = environment.follow(&self.compiled, &compiled);
        self.compiled = compiled;
        let sky = sky_file.and_then(|file| {
            let parse = |file: &_| Ok(Loaded::new(read_sky(file)?, []));
            stream.want_file(&file, Priority::HIGHEST.below(), Cost::kept(&file), parse).ok()
        });
        if sky.as_ref().map(Arc::as_ptr) != self.sky.as_ref().map(Arc::as_ptr) {
            environment.lighting.sky = sky.clone().map_or(Sky::Atmosphere, Sky::Image);
            self.sky = sky;
            self.has_changed = true;
        }
    }
}
