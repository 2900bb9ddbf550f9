//! The flags that say how to draw.

use clap::Args;
use timberline::render::{Gpu, LightingParser, Settings, lighting_parser};
use timberline_session::cache;

use crate::output::{Failure, Result};

#[derive(Args)]
#[command(next_help_heading = "Drawing")]
pub struct DrawingArgs {
    /// quality=low|medium|high, exposure=auto|EV100, tone=agx|neutral, culling=cpu|gpu, or on|off for shadows, wind, lod,
    /// occlusion, indirect, ao, reflections, taa, bloom and clouds; debug=lods|imposters|overdraw|cascades
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Turn on Vulkan validation, and fail on any message
    #[arg(long)]
    validate: bool,
}

impl DrawingArgs {
    pub fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        for choice in &self.set {
            let (key, value) = choice
                .split_once('=')
                .ok_or_else(|| Failure::Usage(format!("--set takes KEY=VALUE, not {choice:?}")))?;
            settings.set(key.trim(), value.trim()).map_err(|error| Failure::Usage(format!("--set: {error}")))?;
        }
        Ok(settings)
    }

    /// On the best device.
    pub fn lighting(&self, settings: Settings) -> Result<LightingParser> {
        Ok(lighting_parser(&Gpu::new(&cache::gpu_options(self.validate))?, settings)?)
    }
}
