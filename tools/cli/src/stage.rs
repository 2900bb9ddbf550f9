//! What `render`, `view` and `demo` have in common: a world, a camera on it, and a renderer.

use std::path::Path;

use clap::Args;
use jiff::Timestamp;
use timberline::WorldScene;
use timberline::render::LightingParser;

use crate::args::{CameraArgs, DrawingArgs, LayerArgs, SourceArgs, StreamingArgs, number, numbers};
use crate::output::{Failure, Result};

#[derive(Args)]
pub struct StageArgs {
    /// The time of the wind and the waves
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = number, allow_hyphen_values = true)]
    time: f64,
    /// Where the sun stands, in degrees clockwise from north and above the horizon [default: as world.toml says]
    #[arg(long, value_name = "AZIMUTH,ELEVATION", value_parser = numbers::<2>, allow_hyphen_values = true)]
    sun: Option<[f64; 2]>,
    /// Put the true sun over the world's origin at this time, such as 2026-06-21T12:00+02:00
    #[arg(long, value_name = "TIME", value_parser = date, conflicts_with = "sun")]
    date: Option<Timestamp>,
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

fn date(text: &str) -> std::result::Result<Timestamp, String> {
    let expected = "expected a date and a time with its offset from UTC, such as 2026-06-21T12:00+02:00";
    text.trim().parse().map_err(|_| expected.into())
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
        if let Some(date) = self.date {
            let refusal = "--date needs a world that is on the globe; give it an `origin` under [world]";
            let origin_deg = world.index().description.settings.origin_deg.ok_or(Failure::Error(refusal.into()))?;
            scene.environment.lighting.set_date(date.as_second() as f64, origin_deg);
        }
        Ok(Stage { scene, lighting: self.drawing.lighting(settings)? })
    }
}
