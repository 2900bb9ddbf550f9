//! The light that fog scatters from the sun and from lamps, and the shafts that shadows cut in it.

use timberline_gpu::{Encoder, Image};

use super::pass::{Configuration, Pass};
use crate::variants::define;
use crate::{PICTURE_FORMAT, Pipelines, Recorder, Result, ScreenPass, Target};

pub(crate) struct FogPass {
    march: ScreenPass,
    add: ScreenPass,
    scattered: Target,
}

impl Pass for FogPass {
    fn new(_: &Pipelines, _: &mut Encoder<'_>) -> Result<Self> {
        Ok(Self {
            march: ScreenPass::builtin("fog", 1).lit(),
            add: ScreenPass::builtin("fog", 2).lit().blended(),
            scattered: Target::new(PICTURE_FORMAT),
        })
    }

    fn build(&mut self, pipelines: &Pipelines, _: &Configuration) -> Result<()> {
        self.march.build_all(pipelines, PICTURE_FORMAT, |defines| !defines.contains(&"ADD"))?;
        self.add.build(pipelines, &["ADD"], PICTURE_FORMAT)
    }
}

impl FogPass {
    pub fn record(&mut self, frame: &mut Recorder<'_, '_>, picture: &Image) -> Result<()> {
        let plan = frame.plan;
        if !plan.has_fog() {
            return Ok(());
        }
        let depths = frame.depths()?;
        let scattered = frame.sized_target(self.scattered, frame.small_size_px())?;
        let defines = [define("LIGHTS", !plan.lights.records.is_empty())];
        self.march.draw(frame, &defines, &[&depths], &plan.preset.air_steps, &scattered)?;
        self.add.draw(frame, &["ADD"], &[&depths, &scattered], &(), picture)
    }
}
