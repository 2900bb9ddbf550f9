//! Distant lights as points.

use timberline_gpu::{Attachment, Blend, Encoder, Group, Image, Load, RenderDesc};

use super::pass::{Configuration, Pass};
use crate::builder::{LazyPipeline, Recipe};
use crate::recorder::view_bindings;
use crate::targets::DEPTH_FORMAT;
use crate::variants::Variants;
use crate::{PICTURE_FORMAT, Pipelines, Recorder, Result, Shader};

pub(crate) struct LightPoints(Variants<()>);

impl Pass for LightPoints {
    fn new(_: &Pipelines, _: &mut Encoder<'_>) -> Result<Self> {
        Ok(Self(Variants::new(Shader::builtin("light_points"))))
    }

    fn build(&mut self, pipelines: &Pipelines, _: &Configuration) -> Result<()> {
        self.pipeline(pipelines).map(|pipeline| pipelines.queue(pipeline))
    }
}

impl LightPoints {
    fn pipeline(&mut self, pipelines: &Pipelines) -> Result<&LazyPipeline> {
        self.0.get(pipelines.gpu(), &[], (), |code| {
            let layouts = [&pipelines.view, &pipelines.empty, &pipelines.light];
            Recipe::new(code, &layouts, &[PICTURE_FORMAT], Some(DEPTH_FORMAT)).blended(Blend::Premultiplied)
        })
    }

    pub fn record(&mut self, frame: &mut Recorder<'_, '_>, picture: &Image) -> Result<()> {
        let count = frame.plan.lights.records.len() as u32;
        let depths = frame.depths()?;
        let pipelines = frame.pipelines;
        let Some(light) = frame.light.as_ref().filter(|_| count > 0) else { return Ok(()) };
        let pipeline = self.pipeline(pipelines)?.get()?;
        let mut pass = frame.encoder.render(&RenderDesc {
            name: "light_points",
            colors: &[Attachment::new(picture, Load::Keep)],
            depth: Some(Attachment::new(&depths, Load::Keep)),
            groups: &[
                Group { index: 0, layout: &pipelines.view, bindings: &view_bindings(&frame.view, pipelines) },
                Group { index: 2, layout: &pipelines.light, bindings: &light.bindings() },
            ],
        })?;
        pass.set_pipeline(pipeline);
        pass.set_depth(true, false);
        pass.draw(0..3, 0..count);
        Ok(())
    }
}
