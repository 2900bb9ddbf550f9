//! Passes that run one fragment shader over a whole target.

use bytemuck::Pod;
use timberline_gpu::{
    Attachment, Binding, Blend, GraphicsDesc, Group, Image, Layout, Load, Pipeline, RenderDesc, Slot, vk,
};

use crate::recorder::{Light, view_bindings};
use crate::targets::DEPTH_FORMAT;
use crate::{Pipelines, Recorder, Result, Shader};

const MAX_INPUTS: usize = 8;

/// The names to define in a shader.
type Variant = &'static [&'static str];

/// Which bindings a pass has in group 2.
#[derive(Clone, Copy, PartialEq)]
enum Sees {
    Nothing,
    Sky,
    Light,
}

/// Which pixels a pass runs on. The depth test picks them, since older lavapipe runs both sides of every branch.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Covers {
    All,
    /// Where its triangle is not hidden. That of `screen.wgsl` is infinitely far, and so covers the sky.
    Visible,
    /// The others.
    Hidden,
}

/// A pass over a whole target. Its shader includes `screen.wgsl`, has its input textures in group 1, and may have a
/// `var<immediate>`.
pub struct ScreenPass {
    name: &'static str,
    shader: Shader,
    input_count: usize,
    blend: Blend,
    sees: Sees,
    covers: Covers,
    inputs: Option<Layout>,
    built: Vec<(Variant, vk::Format, Pipeline)>,
}

impl ScreenPass {
    /// `name` is what its time is booked under.
    ///
    /// # Panics
    /// With more than eight inputs.
    pub fn new(name: &'static str, shader: Shader, input_count: usize) -> Self {
        assert!(input_count <= MAX_INPUTS);
        Self {
            name,
            shader,
            input_count,
            blend: Blend::Replace,
            sees: Sees::Nothing,
            covers: Covers::All,
            inputs: None,
            built: Vec::new(),
        }
    }

    pub(crate) fn builtin(name: &'static str, input_count: usize) -> Self {
        Self::new(name, Shader::builtin(name), input_count)
    }

    /// Lays its output over the target, as premultiplied colour.
    #[must_use]
    pub fn blended(self) -> Self {
        Self { blend: Blend::Premultiplied, ..self }
    }

    /// Lets its shader include `lighting.wgsl`. A technique's `prepare` comes too early for such a pass.
    #[must_use]
    pub fn lit(self) -> Self {
        Self { sees: Sees::Light, ..self }
    }

    pub(crate) fn with_sky(self) -> Self {
        Self { sees: Sees::Sky, ..self }
    }

    pub(crate) fn covering(self, covers: Covers) -> Self {
        Self { covers, ..self }
    }

    fn third_layout<'a>(&self, pipelines: &'a Pipelines) -> &'a Layout {
        [&pipelines.empty, &pipelines.sky, &pipelines.light][self.sees as usize]
    }

    /// Builds the pipeline for one set of defines and one format of target, unless it is built.
    pub fn build(&mut self, pipelines: &Pipelines, variant: Variant, format: vk::Format) -> Result<()> {
        self.pipeline_index(pipelines, variant, format).map(drop)
    }

    fn pipeline_index(&mut self, pipelines: &Pipelines, variant: Variant, format: vk::Format) -> Result<usize> {
        if let Some(index) = self.built.iter().position(|built| (built.0, built.1) == (variant, format)) {
            return Ok(index);
        }
        let third = self.third_layout(pipelines);
        let inputs = match &mut self.inputs {
            Some(layout) => layout,
            none => none.insert(Layout::new(pipelines.gpu(), &[Slot::Texture; MAX_INPUTS][..self.input_count])?),
        };
        let (code, layouts, colors) = (self.shader.code(variant)?, [&pipelines.view, inputs, third], [format]);
        let mut desc = GraphicsDesc::default();
        (desc.vertex, desc.fragment) = (&code.vertex, Some(&*code.fragment));
        (desc.layouts, desc.colors, desc.blend) = (&layouts, &colors, self.blend);
        desc.depth = (self.covers != Covers::All).then_some(DEPTH_FORMAT);
        self.built.push((variant, format, Pipeline::graphics(pipelines.gpu(), &desc)?));
        Ok(self.built.len() - 1)
    }

    /// Records it. `target` is not among `inputs`. Pass `&()` for no constants.
    pub fn draw(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        variant: Variant,
        inputs: &[&Image],
        constants: &impl Pod,
        target: &Image,
    ) -> Result<()> {
        let load = if (self.blend, self.covers) == (Blend::Replace, Covers::All) { Load::Discard } else { Load::Keep };
        self.draw_to(frame, variant, inputs, &[], constants, Attachment::new(target, load))
    }

    pub(crate) fn draw_to(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        variant: Variant,
        inputs: &[&Image],
        sky: &[Binding<'_>],
        constants: &impl Pod,
        target: Attachment<'_>,
    ) -> Result<()> {
        let pipelines = frame.pipelines;
        let index = self.pipeline_index(pipelines, variant, target.image.desc().format)?;
        let depths = (self.covers != Covers::All).then(|| frame.depths()).transpose()?;
        let depth = depths.as_ref().map(|depths| Attachment::new(depths, Load::ReadOnly));
        let view = view_bindings(&frame.view, pipelines);
        let textures: [_; MAX_INPUTS] =
            std::array::from_fn(|i| inputs.get(i).map_or(view[0], |image| Binding::Image(image)));
        let light = frame.light.as_ref().filter(|_| self.sees == Sees::Light).map(Light::bindings);
        let groups = [
            Group { index: 0, layout: &pipelines.view, bindings: &view },
            Group {
                index: 1,
                layout: self.inputs.as_ref().expect("made with the pipeline"),
                bindings: &textures[..inputs.len()],
            },
            Group { index: 2, layout: self.third_layout(pipelines), bindings: light.as_ref().map_or(sky, |all| all) },
        ];
        let mut pass =
            frame.encoder.render(&RenderDesc { name: self.name, colors: &[target], depth, groups: &groups })?;
        pass.set_pipeline(&self.built[index].2);
        if self.covers == Covers::Hidden {
            pass.set_depth_behind();
        }
        pass.set_constants(constants);
        pass.draw(0..3, 0..1);
        Ok(())
    }
}
