//! What `render`, `view` and `demo` have in common: a world, a camera on it, and a renderer.

use std::path::Path;

use clap::Args;
use timberline::WorldScene;
use timberline::render::LightingParser;

use crate::args::{CameraArgs, DrawingArgs, LayerArgs, StreamingArgs, number, numbers};
use crate::cache::SourceArgs;
use crate::output::Result;

#[derive(Args)]
pub struct StageArgs {
    /// The time of the wind and the waves
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = number, allow_hyphen_values = true)]
    time: f64,
    /// Where the sun stands, in degrees clockwise from north and above the horizon [default: as world.toml says]
    #[arg(long, value_name = "AZIMUTH,ELEVATION", value_parser = numbers::<2>, allow_hyphen_values = true)]
    sun: Option<[f64; 2]>,
    #[command(flatten)]
    pub camera: CameraArgs,
    #[command(flatten)]
    layers: LayerArgs,
    #[command(flatten)]
    streaming: StreamingArgs,
    #[command(flatten)]
    drawing: DrawingArgs,
    #[command(flatten)]
    pub sources: SourceArgs,
}

pub struct Stage {
    pub scene: WorldScene,
    pub lighting: LightingParser,
}

impl StageArgs {
    /// What the parser cannot check.
    pub fn check_usage(&self) -> Result {
        self.drawing.settings().map(drop)
    }

    /// `path` is a compiled world or a source. `follow` picks up recompiles.
    pub fn open(&self, path: &Path, follow: bool) -> Result<Stage> {
        // Wrong usage is reported before the long work.
        let settings = self.drawing.settings()?;
        let mut options = self.streaming.options();
        options.hot_reload = follow;
        let world = self.sources.open(path, options)?;
        self.layers.apply(&world)?;
        let mut scene = WorldScene::new(&world);
        scene.set_camera(self.camera.camera(&world)?);
        scene.set_time_s(self.time);
        if let Some([azimuth, elevation]) = self.sun {
            scene.environment.lighting.set_sun(azimuth as f32, elevation as f32);
        }
        Ok(Stage { scene, lighting: self.drawing.lighting(settings)? })
    }
}
