//! The flags that say how a world is opened.

use clap::Args;
use timberline::{Budget, Options, World};

use super::positive;
use crate::output::Result;

#[derive(Args)]
#[command(next_help_heading = "Layers")]
pub struct LayerArgs {
    /// Switch a layer on
    #[arg(long, value_name = "LAYER")]
    enable: Vec<String>,
    /// Switch a layer off
    #[arg(long, value_name = "LAYER")]
    disable: Vec<String>,
}

impl LayerArgs {
    pub fn apply(&self, world: &World) -> Result {
        for (names, enabled) in [(&self.enable, true), (&self.disable, false)] {
            names.iter().try_for_each(|name| world.set_layer(name, enabled))?;
        }
        Ok(())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Streaming")]
pub struct StreamingArgs {
    /// Cap mapped files and reserved GPU memory together, render targets aside
    #[arg(long, value_name = "N", value_parser = positive)]
    budget_mb: Option<f64>,
}

impl StreamingArgs {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        // A million bytes, which keeps within the figure whichever megabyte is meant.
        options.budget =
            self.budget_mb.map_or_else(Budget::default, |megabytes| Budget::total((megabytes * 1e6) as u64));
        options
    }
}
