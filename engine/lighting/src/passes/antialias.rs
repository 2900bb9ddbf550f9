//! Blending jittered samples: a still's into their mean, and moving pictures into a history that follows motion.

use timberline_gpu::{Encoder, Image};

use super::pass::{Configuration, Pass};
use crate::variants::define;
use crate::{PICTURE_FORMAT, Pipelines, Recorder, Result, ScreenPass, Target};

/// The share of a new frame in a history that is long enough.
const TEMPORAL_SHARE: f32 = 0.09;

pub(crate) struct Antialias {
    pass: ScreenPass,
    histories: [Target; 2],
}

impl Pass for Antialias {
    fn new(_: &Pipelines, _: &mut Encoder<'_>) -> Result<Self> {
        Ok(Self { pass: ScreenPass::builtin("antialias", 4), histories: [(); 2].map(|()| Target::new(PICTURE_FORMAT)) })
    }

    fn build(&mut self, pipelines: &Pipelines, configuration: &Configuration) -> Result<()> {
        self.pass.build_all(pipelines, PICTURE_FORMAT, |defines| configuration.preset.temporal && !defines.is_empty())
    }
}

impl Antialias {
    /// `sample` counts the samples already in the history.
    pub fn record(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        picture: Image,
        motions: &Image,
        sample: u32,
    ) -> Result<Image> {
        let plan = frame.plan;
        if plan.samples() == 1 {
            return Ok(picture);
        }
        let history = frame.target(self.histories[sample as usize % 2])?;
        let target = frame.target(self.histories[1 - sample as usize % 2])?;
        let share = (1.0 / (sample as f32 + 1.0)).max(if plan.is_temporal() { TEMPORAL_SHARE } else { 0.0 });
        let inputs = [&picture, &history, &frame.depths()?, motions];
        self.pass.draw(frame, &[define("TEMPORAL", plan.is_temporal())], &inputs, &share, &target)?;
        Ok(target)
    }
}
