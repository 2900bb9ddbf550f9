//! What all the views of a frame share: the time, the light and the tone mapping.

use std::sync::Arc;

use timberline_scene::{GlobalLighting, ISceneParser, Sky, SkyImage, ToneMapping};

use crate::Settings;
use crate::daylight::Daylight;
use crate::panorama::PanoramaSun;

#[derive(Clone, Default)]
pub(crate) struct Conditions {
    pub time_s: f64,
    pub lighting: GlobalLighting,
    pub panorama_sun: Option<PanoramaSun>,
    pub daylight: Daylight,
    pub tone: ToneMapping,
}

impl Conditions {
    pub fn panorama(&self) -> Option<&Arc<SkyImage>> {
        if let Sky::Image(image) = &self.lighting.sky { Some(image) } else { None }
    }

    /// Asks the scene, and applies the settings.
    pub fn update(&mut self, scene: &dyn ISceneParser, settings: &Settings) {
        let mut lighting = scene.global_lighting();
        lighting.wind.strength = if settings.wind { lighting.wind.strength.clamp(0.0, 1.0) } else { 0.0 };
        self.panorama_sun = match &lighting.sky {
            Sky::Image(image) if self.panorama().is_some_and(|known| Arc::ptr_eq(known, image)) => self.panorama_sun,
            Sky::Image(image) => PanoramaSun::find(image),
            _ => None,
        };
        self.daylight = Daylight::new(&lighting, self.panorama_sun.as_ref());
        self.lighting = lighting;
        self.time_s = scene.time_s();
        self.tone = scene.tone_mapping();
        self.tone.exposure = settings.exposure.unwrap_or(self.tone.exposure);
        self.tone.operator = settings.tone.unwrap_or(self.tone.operator);
    }
}
