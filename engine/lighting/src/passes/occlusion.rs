//! Ambient occlusion.

use timberline_gpu::{Encoder, Image, vk};

use super::pass::{Configuration, Pass};
use crate::{Pipelines, Recorder, Result, ScreenPass, Target};

pub(crate) struct Occlusion {
    pass: ScreenPass,
    noisy: Target,
    smooth: Target,
}

impl Pass for Occlusion {
    fn new(_: &Pipelines, _: &mut Encoder<'_>) -> Result<Self> {
        Ok(Self {
            pass: ScreenPass::builtin("occlusion", 2),
            noisy: Target::new(vk::Format::R16G16_SFLOAT),
            smooth: Target::new(vk::Format::R8_UNORM),
        })
    }

    fn build(&mut self, pipelines: &Pipelines, configuration: &Configuration) -> Result<()> {
        if configuration.preset.occlusion_taps > 0 {
            self.pass.build(pipelines, &[], self.noisy.format())?;
            self.pass.build(pipelines, &["BLUR"], self.smooth.format())?;
        }
        Ok(())
    }
}

impl Occlusion {
    pub fn record(&mut self, frame: &mut Recorder<'_, '_>) -> Result<Option<Image>> {
        let taps = frame.plan.preset.occlusion_taps;
        if taps == 0 {
            return Ok(None);
        }
        let depths = frame.depths()?;
        let surfaces = frame.surfaces()?;
        let noisy = frame.target(self.noisy)?;
        let smooth = frame.target(self.smooth)?;
        self.pass.draw(frame, &[], &[&depths, &surfaces], &taps, &noisy)?;
        self.pass.draw(frame, &["BLUR"], &[&depths, &noisy], &(), &smooth)?;
        Ok(Some(smooth))
    }
}
