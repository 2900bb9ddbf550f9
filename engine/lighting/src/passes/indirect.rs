//! The small picture of what each surface's surroundings make of the light, from the light cache.

use timberline_gpu::{Encoder, vk};

use super::pass::{Configuration, Pass};
use crate::light_cache::PACE;
use crate::{Pipelines, Recorder, Result, ScreenPass, Target};

const FORMAT: vk::Format = vk::Format::R32G32B32A32_UINT;

pub(crate) struct Indirect {
    pass: ScreenPass,
    pictures: [Target; 2],
}

impl Pass for Indirect {
    fn new(_: &Pipelines, _: &mut Encoder<'_>) -> Result<Self> {
        Ok(Self { pass: ScreenPass::builtin("indirect", 3).lit(), pictures: [(); 2].map(|()| Target::new(FORMAT)) })
    }

    fn build(&mut self, pipelines: &Pipelines, configuration: &Configuration) -> Result<()> {
        self.pass.build_all(pipelines, FORMAT, |_| configuration.preset.indirect)
    }
}

impl Indirect {
    /// Adds it to the frame's light.
    pub fn record(&mut self, frame: &mut Recorder<'_, '_>) -> Result<()> {
        let plan = frame.plan;
        if !plan.cache.is_on() {
            return Ok(());
        }
        let turn = plan.frames_since_cut as usize % 2;
        let picture = frame.sized_target(self.pictures[turn], frame.small_size_px())?;
        let (history, pace) = match plan.previous {
            Some(_) => (frame.sized_target(self.pictures[1 - turn], frame.small_size_px())?, PACE),
            None => (frame.light().indirect_light.clone(), 1.0),
        };
        let inputs = [&frame.surfaces()?, &frame.depths()?, &history];
        self.pass.draw(frame, &[], &inputs, &pace, &picture)?;
        frame.light().indirect_light = picture;
        Ok(())
    }
}
