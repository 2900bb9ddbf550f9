//! Screen-space reflections on glossy surfaces.

use timberline_gpu::{Encoder, Image};

use super::pass::{Configuration, Pass};
use crate::screen::Covers;
use crate::variants::define;
use crate::{PICTURE_FORMAT, Pipelines, Recorder, Result, ScreenPass};

pub(crate) struct Reflections(ScreenPass);

impl Pass for Reflections {
    fn new(_: &Pipelines, _: &mut Encoder<'_>) -> Result<Self> {
        Ok(Self(ScreenPass::builtin("reflections", 3).lit().covering(Covers::Hidden)))
    }

    fn build(&mut self, pipelines: &Pipelines, configuration: &Configuration) -> Result<()> {
        let preset = &configuration.preset;
        self.0.build_all(pipelines, PICTURE_FORMAT, |defines| preset.reflects && defines.is_empty() != preset.indirect)
    }
}

impl Reflections {
    pub fn record(&mut self, frame: &mut Recorder<'_, '_>, picture: Image) -> Result<Image> {
        let preset = frame.plan.preset;
        if !preset.reflects {
            return Ok(picture);
        }
        let inputs = [&picture, &frame.depths()?, &frame.surfaces()?];
        let target = frame.next_picture()?;
        frame.encoder.copy_image(&picture, &target);
        self.0.draw(frame, &[define("INDIRECT", frame.plan.cache.is_on())], &inputs, &preset.trace_steps, &target)?;
        Ok(target)
    }
}
