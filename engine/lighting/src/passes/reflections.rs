//! Screen-space reflections on glossy surfaces.

use timberline_gpu::Image;

use crate::screen::Covers;
use crate::{PICTURE_FORMAT, Pipelines, Recorder, Result, ScreenPass};

pub(crate) struct Reflections(ScreenPass);

impl Reflections {
    pub fn new() -> Self {
        Self(ScreenPass::builtin("reflections", 3).lit().covering(Covers::Hidden))
    }

    pub fn build(&mut self, pipelines: &Pipelines) -> Result<()> {
        self.0.build(pipelines, &[], PICTURE_FORMAT)
    }

    pub fn record(&mut self, frame: &mut Recorder<'_, '_>, picture: Image) -> Result<Image> {
        let preset = frame.plan.preset;
        if !preset.reflects {
            return Ok(picture);
        }
        let (inputs, target) = ([&picture, &frame.depths()?, &frame.surfaces()?], frame.next_picture()?);
        frame.encoder.copy_image(&picture, &target);
        self.0.draw(frame, &[], &inputs, &preset.trace_steps, &target)?;
        Ok(target)
    }
}
