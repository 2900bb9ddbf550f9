//! Passes that run one fragment shader over a whole target.

use bytemuck::Pod;
use timberline_gpu::{Attachment, Binding, Blend, Group, Image, Layout, Load, RenderDesc, Slot, vk};

use crate::builder::{LazyPipeline, Recipe};
use crate::frame_light::FrameLight;
use crate::recorder::view_bindings;
use crate::targets::DEPTH_FORMAT;
use crate::variants::Variants;
use crate::{Pipelines, Recorder, Result, Shader};

const MAX_INPUTS: usize = 8;

/// Which bindings a pass has in group 2.
#[derive(Clone, Copy, PartialEq)]
enum LightBindings {
    Nothing,
    Sky,
    Light,
}

/// Which pixels a pass runs on. The depth test picks them, since older lavapipe runs both sides of every branch.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Covers {
    All,
    /// Those where the pass's triangle is not hidden. That of `screen.wgsl` is infinitely far, and so covers the sky.
    Visible,
    /// Those where it is hidden.
    Hidden,
}

/// A pass over a whole target. Its shader includes `screen.wgsl`, has its input textures in group 1, and may have a
/// `var<immediate>`.
pub struct ScreenPass {
    name: &'static str,
    input_count: usize,
    blend: Blend,
    light: LightBindings,
    covers: Covers,
    inputs: Option<Layout>,
    variants: Variants<vk::Format>,
}

impl ScreenPass {
    /// `name` is what its time is recorded under.
    ///
    /// # Panics
    /// With more than eight inputs.
    pub fn new(name: &'static str, shader: Shader, input_count: usize) -> Self {
        assert!(input_count <= MAX_INPUTS);
        Self {
            name,
            input_count,
            blend: Blend::Replace,
            light: LightBindings::Nothing,
            covers: Covers::All,
            inputs: None,
            variants: Variants::new(shader),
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
        Self { light: LightBindings::Light, ..self }
    }

    pub(crate) fn with_sky(self) -> Self {
        Self { light: LightBindings::Sky, ..self }
    }

    pub(crate) fn covering(self, covers: Covers) -> Self {
        Self { covers, ..self }
    }

    fn light_layout<'a>(&self, pipelines: &'a Pipelines) -> &'a Layout {
        [&pipelines.empty, &pipelines.sky, &pipelines.light][self.light as usize]
    }

    /// [Queues](Pipelines::queue) the pipeline for one set of defines and one format of target.
    pub fn build(&mut self, pipelines: &Pipelines, defines: &[&str], format: vk::Format) -> Result<()> {
        self.pipeline(pipelines, defines, format).map(|pipeline| pipelines.queue(pipeline))
    }

    /// Queues each variant that the shader's `#variants` lines declare and `is_needed` accepts.
    pub fn build_all(
        &mut self,
        pipelines: &Pipelines,
        format: vk::Format,
        is_needed: impl Fn(&[&str]) -> bool,
    ) -> Result<()> {
        let shader = self.variants.shader();
        let variants = shader.variants()?;
        variants.iter().filter(|defines| is_needed(defines)).try_for_each(|it| self.build(pipelines, it, format))
    }

    fn input_layout(&mut self, pipelines: &Pipelines) -> Result<Layout> {
        Ok(match &mut self.inputs {
            Some(layout) => layout,
            none => none.insert(Layout::new(pipelines.gpu(), &[Slot::Texture; MAX_INPUTS][..self.input_count])?),
        }
        .clone())
    }

    fn pipeline(&mut self, pipelines: &Pipelines, defines: &[&str], format: vk::Format) -> Result<&LazyPipeline> {
        let layouts = [&pipelines.view, &self.input_layout(pipelines)?, self.light_layout(pipelines)];
        let depth = (self.covers != Covers::All).then_some(DEPTH_FORMAT);
        let recipe = |code| Recipe::new(code, &layouts, &[format], depth).blended(self.blend);
        self.variants.get(pipelines.gpu(), defines, format, recipe)
    }

    /// Drops all that it has on the device, for [`Plugin::release`](crate::Plugin::release).
    pub fn release(&mut self) {
        self.inputs = None;
        self.variants = Variants::new(self.variants.shader());
    }

    /// Records the pass. `target` is not among `inputs`. Pass `&()` for no constants.
    pub fn draw(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        defines: &[&str],
        inputs: &[&Image],
        constants: &impl Pod,
        target: &Image,
    ) -> Result<()> {
        let load = if self.blend == Blend::Replace && self.covers == Covers::All { Load::Discard } else { Load::Keep };
        self.draw_to(frame, defines, inputs, &[], constants, Attachment::new(target, load))
    }

    pub(crate) fn draw_to(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        defines: &[&str],
        inputs: &[&Image],
        sky: &[Binding<'_>],
        constants: &impl Pod,
        target: Attachment<'_>,
    ) -> Result<()> {
        let pipelines = frame.pipelines;
        let input_layout = self.input_layout(pipelines)?;
        let depths = (self.covers != Covers::All).then(|| frame.depths()).transpose()?;
        let depth = depths.as_ref().map(|depths| Attachment::new(depths, Load::ReadOnly));
        let view = view_bindings(&frame.view, pipelines);
        let textures: [_; MAX_INPUTS] =
            std::array::from_fn(|i| inputs.get(i).map_or(view[0], |image| Binding::Image(image)));
        let light = frame.light.as_ref().filter(|_| self.light == LightBindings::Light).map(FrameLight::bindings);
        let groups = [
            Group { index: 0, layout: &pipelines.view, bindings: &view },
            Group { index: 1, layout: &input_layout, bindings: &textures[..inputs.len()] },
            Group { index: 2, layout: self.light_layout(pipelines), bindings: light.as_ref().map_or(sky, |all| all) },
        ];
        let desc = RenderDesc { name: self.name, colors: &[target], depth, groups: &groups };
        let pipeline = self.pipeline(pipelines, defines, target.image.desc().format)?.get()?;
        let mut pass = frame.encoder.render(&desc)?;
        pass.set_pipeline(pipeline);
        if self.covers == Covers::Hidden {
            pass.set_depth_behind();
        }
        pass.set_constants(constants);
        pass.draw(0..3, 0..1);
        Ok(())
    }
}
