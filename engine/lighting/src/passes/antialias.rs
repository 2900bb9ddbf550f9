//! Blending jittered samples: a still's into their mean, and moving pictures into a history that follows motion.

use timberline_gpu::{Image, ImageDesc};

use crate::{PICTURE_FORMAT, Pipelines, Recorder, Result, ScreenPass};

const TEMPORAL: &[&str] = &["TEMPORAL"];

/// The share of a new frame in a history that is long enough.
const TEMPORAL_SHARE: f32 = 0.09;

pub(crate) struct Antialias(ScreenPass);

impl Antialias {
    pub fn new() -> Self {
        Self(ScreenPass::builtin("antialias", 4))
    }

    pub fn build(&mut self, pipelines: &Pipelines) -> Result<()> {
        self.0.build(pipelines, TEMPORAL, PICTURE_FORMAT)
    }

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
        let desc = ImageDesc::target(PICTURE_FORMAT, plan.size_px);
        let turn = sample as usize % 2;
        let (history, target) =
            (frame.targets.get("history", turn, desc)?, frame.targets.get("history", 1 - turn, desc)?);
        let share = 1.0 / (sample as f32 + 1.0);
        let (variant, share) =
            if plan.is_temporal() { (TEMPORAL, share.max(TEMPORAL_SHARE)) } else { (&[][..], share) };
        let inputs = [&picture, &history, &frame.depths()?, motions];
        self.0.draw(frame, variant, &inputs, &share, &target)?;
        Ok(target)
    }
}
