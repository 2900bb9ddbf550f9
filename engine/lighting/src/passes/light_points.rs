//! Distant lights as points.

use timberline_gpu::{Attachment, Blend, GraphicsDesc, Group, Image, Load, Pipeline, RenderDesc};

use super::cached;
use crate::recorder::view_bindings;
use crate::targets::DEPTH_FORMAT;
use crate::{PICTURE_FORMAT, Pipelines, Recorder, Result, Shader};

#[derive(Default)]
pub(crate) struct LightPoints(Option<Pipeline>);

impl LightPoints {
    pub fn build(&mut self, pipelines: &Pipelines) -> Result<&Pipeline> {
        cached(&mut self.0, || {
            let code = Shader::builtin("light_points").code(&[])?;
            let layouts = [&pipelines.view, &pipelines.empty, &pipelines.light];
            let mut desc = GraphicsDesc::default();
            (desc.vertex, desc.fragment, desc.layouts) = (&code.vertex, Some(&*code.fragment), &layouts);
            (desc.colors, desc.depth, desc.blend) = (&[PICTURE_FORMAT], Some(DEPTH_FORMAT), Blend::Premultiplied);
            Ok(Pipeline::graphics(pipelines.gpu(), &desc)?)
        })
    }

    pub fn record(&mut self, frame: &mut Recorder<'_, '_>, picture: &Image) -> Result<()> {
        let (count, depths, pipelines) = (frame.plan.lights.records.len() as u32, frame.depths()?, frame.pipelines);
        let Some(light) = frame.light.as_ref().filter(|_| count > 0) else { return Ok(()) };
        let pipeline = self.build(pipelines)?;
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
