//! The lighting that a world's settings give, kept up with its panorama and with recompiles.

use std::sync::Arc;

use timberline_format::{Settings, read_sky};
use timberline_scene::{GlobalLighting, Sky, SkyImage, ToneMapping};

use crate::stream::{Cost, Loaded, Priority, Stream};

pub(super) struct Weather {
    pub lighting: GlobalLighting,
    pub tone_mapping: ToneMapping,
    settings: Settings,
    sky: Option<Arc<SkyImage>>,
}

impl Weather {
    pub fn new(settings: &Settings) -> Self {
        Self {
            lighting: settings.lighting(),
            tone_mapping: settings.tone_mapping(),
            settings: settings.clone(),
            sky: None,
        }
    }

    /// True if anything changed. The renderer has read the lighting already, and sees that in the next frame.
    pub fn plan(&mut self, stream: &mut Stream<'_>) -> bool {
        let settings = &stream.index().description.settings;
        let recompiled = *settings != self.settings;
        if recompiled {
            *self = Self::new(settings);
        }
        let sky = self.settings.sky.and_then(|file| {
            let parse = |file: &_| Ok(Loaded::new(read_sky(file)?, []));
            stream.want_file(&file, Priority::HIGHEST.below(), Cost::kept(&file), parse).ok()
        });
        let swapped = sky.as_ref().map(Arc::as_ptr) != self.sky.as_ref().map(Arc::as_ptr);
        if swapped {
            self.lighting.sky = sky.clone().map_or(Sky::Atmosphere, Sky::Image);
            self.sky = sky;
        }
        recompiled || swapped
    }
}
