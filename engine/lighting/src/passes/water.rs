//! Water: a level plane that is found for each pixel, with no geometry.

use glam::DVec2;
use timberline_gpu::{Attachment, Encoder, Group, Image, Load, RenderDesc};

use super::geometry::gbuffer_targets;
use super::pass::{Configuration, Pass};
use crate::builder::{LazyPipeline, Recipe};
use crate::plan::Plan;
use crate::recorder::view_bindings;
use crate::screen::Covers;
use crate::targets::DEPTH_FORMAT;
use crate::uniforms::WaterConstants;
use crate::variants::{Variants, define};
use crate::{PICTURE_FORMAT, PassKind, Pipelines, Recorder, Result, ScreenPass, Shader};

fn constants(plan: &Plan) -> Option<WaterConstants> {
    let water = plan.conditions.lighting.water?;
    let camera = &plan.camera;
    let corners = water.extent.unwrap_or([DVec2::splat(-1e30), DVec2::splat(1e30)]);
    let [low, high] = corners.map(|corner| (corner - camera.eye.truncate()).as_vec2());
    let level_m = water.level_m - camera.eye.z;
    let is_plain_perspective = camera.ortho_height_m.is_none() && camera.clip_plane.is_none();
    Some(WaterConstants {
        extent: [low.x, low.y, high.x, high.y],
        level_m: level_m as f32,
        trace_steps: plan.preset.trace_steps,
        far_m: camera.far_m.unwrap_or(camera.depth_range_m()).min(1e30) as f32,
        is_far_below: (is_plain_perspective && -level_m > 8.0 * camera.near_m).into(),
    })
}

pub(crate) struct WaterPass {
    color: ScreenPass,
    surface: Variants<()>,
}

impl Pass for WaterPass {
    fn new(_: &Pipelines, _: &mut Encoder<'_>) -> Result<Self> {
        Ok(Self {
            color: ScreenPass::builtin("water", 2).lit().covering(Covers::Visible),
            surface: Variants::new(Shader::builtin("water_surface")),
        })
    }

    fn build(&mut self, pipelines: &Pipelines, configuration: &Configuration) -> Result<()> {
        self.color.build_all(pipelines, PICTURE_FORMAT, |_| true)?;
        self.surface_pipeline(pipelines, configuration.gbuffer_kind()).map(|pipeline| pipelines.queue(pipeline))
    }
}

impl WaterPass {
    fn surface_pipeline(&mut self, pipelines: &Pipelines, kind: PassKind) -> Result<&LazyPipeline> {
        let recipe = |code| Recipe::new(code, &[&pipelines.view], kind.colors(), Some(DEPTH_FORMAT));
        self.surface.get(pipelines.gpu(), &[kind.define()], (), recipe)
    }

    /// Lays the water over the lit picture, in which its bed is still dry.
    pub fn record(&mut self, frame: &mut Recorder<'_, '_>, picture: Image) -> Result<Image> {
        let Some(constants) = constants(frame.plan) else { return Ok(picture) };
        let defines =
            [define("CLOUDS", frame.plan.has_clouds()), define("LIGHTS", !frame.plan.lights.records.is_empty())];
        let inputs = [&picture, &frame.depths()?];
        let target = frame.next_picture()?;
        frame.encoder.copy_image(&picture, &target);
        self.color.draw(frame, &defines, &inputs, &constants, &target)?;
        Ok(target)
    }

    /// Enters the water in the G-buffer, so that it hides what is drawn later.
    pub fn record_surface(&mut self, frame: &mut Recorder<'_, '_>, kind: PassKind) -> Result<()> {
        let Some(constants) = constants(frame.plan) else { return Ok(()) };
        let targets = gbuffer_targets(frame, kind)?;
        let depths = frame.depths()?;
        let pipelines = frame.pipelines;
        let pipeline = self.surface_pipeline(pipelines, kind)?.get()?;
        let mut pass = frame.encoder.render(&RenderDesc {
            name: "water",
            colors: &targets.each_ref().map(|image| Attachment::new(image, Load::Keep))[..kind.colors().len()],
            depth: Some(Attachment::new(&depths, Load::Keep)),
            groups: &[Group { index: 0, layout: &pipelines.view, bindings: &view_bindings(&frame.view, pipelines) }],
        })?;
        pass.set_pipeline(pipeline);
        pass.set_constants(&constants);
        pass.draw(0..3, 0..1);
        Ok(())
    }
}
