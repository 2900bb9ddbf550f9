//! Ambient occlusion.

use timberline_gpu::{Image, vk};

use crate::{Pipelines, Recorder, Result, ScreenPass};

const NOISY_FORMAT: vk::Format = vk::Format::R16G16_SFLOAT;
const FORMAT: vk::Format = vk::Format::R8_UNORM;

pub(crate) struct Occlusion(ScreenPass);

impl Occlusion {
    pub fn new() -> Self {
        Self(ScreenPass::builtin("occlusion", 2))
    }

    pub fn build(&mut self, pipelines: &Pipelines) -> Result<()> {
        self.0.build(pipelines, &[], NOISY_FORMAT)?;
        self.0.build(pipelines, &["BLUR"], FORMAT)
    }

    pub fn record(&mut self, frame: &mut Recorder<'_, '_>) -> Result<Option<Image>> {
        let taps = frame.plan.preset.occlusion_taps;
        if taps == 0 {
            return Ok(None);
        }
        let (depths, surfaces) = (frame.depths()?, frame.surfaces()?);
        let (noisy, smooth) = (frame.target("noisy occlusion", NOISY_FORMAT)?, frame.target("occlusion", FORMAT)?);
        self.0.draw(frame, &[], &[&depths, &surfaces], &taps, &noisy)?;
        self.0.draw(frame, &["BLUR"], &[&depths, &noisy], &(), &smooth)?;
        Ok(Some(smooth))
    }
}
