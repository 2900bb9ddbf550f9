//! Water: a level surface, or an ocean's swell, that is found for each pixel with no geometry.

use glam::{DVec2, Vec2};
use timberline_gpu::{Attachment, Encoder, Group, Image, Load, RenderDesc};

use super::geometry::gbuffer_targets;
use super::pass::{Configuration, Pass};
use crate::builder::{LazyPipeline, Recipe};
use crate::plan::Plan;
use crate::recorder::view_bindings;
use crate::screen::Covers;
use crate::stream::Span;
use crate::targets::DEPTH_FORMAT;
use crate::uniforms::WaterConstants;
use crate::variants::{Variants, define};
use crate::{PICTURE_FORMAT, PassKind, Pipelines, Recorder, Result, ScreenPass, Shader, Target};

fn constants(plan: &Plan) -> Option<WaterConstants> {
    let water = plan.conditions.lighting.water?;
    let camera = &plan.camera;
    let corners = water.extent.unwrap_or([DVec2::splat(-1e30), DVec2::splat(1e30)]);
    let [low, high] = corners.map(|corner| (corner - camera.eye.truncate()).as_vec2());
    let level_m = water.level_m - camera.eye.z;
    let is_plain_perspective = camera.ortho_height_m.is_none() && camera.clip_plane.is_none();
    let downwind = plan.conditions.lighting.wind.direction.normalize_or(Vec2::X);
    Some(WaterConstants {
        extent: [low.x, low.y, high.x, high.y],
        level_m: level_m as f32,
        trace_steps: plan.preset.trace_steps,
        far_m: camera.far_m.unwrap_or(camera.depth_range_m()).min(1e30) as f32,
        is_far_below: (is_plain_perspective && -level_m > 8.0 * camera.near_m && water.wave_height_m <= 0.0).into(),
        swell: [water.wave_height_m, downwind.x, downwind.y],
        _padding: 0,
    })
}

fn ocean(constants: &WaterConstants) -> &'static str {
    define("OCEAN", constants.swell[0] > 0.0)
}

pub(crate) struct WaterPass {
    color: ScreenPass,
    mirror: ScreenPass,
    mirrored: Target,
    /// Bound with no light cache.
    only_sky: Image,
    surface: Variants<()>,
}

impl Pass for WaterPass {
    fn new(_: &Pipelines, encoder: &mut Encoder<'_>) -> Result<Self> {
        Ok(Self {
            color: ScreenPass::builtin("water", 3).lit().covering(Covers::Visible),
            mirror: ScreenPass::new("water", Shader::builtin("water_mirror"), 1).lit(),
            mirrored: Target::new(PICTURE_FORMAT),
            only_sky: encoder.upload_image(PICTURE_FORMAT, [1, 1], &[&[0; 8]])?,
            surface: Variants::new(Shader::builtin("water_surface")),
        })
    }

    fn build(&mut self, pipelines: &Pipelines, configuration: &Configuration) -> Result<()> {
        self.color.build_all(pipelines, PICTURE_FORMAT, |_| true)?;
        self.mirror.build_all(pipelines, PICTURE_FORMAT, |_| configuration.preset.indirect)?;
        for swell in ["", "OCEAN"] {
            pipelines.queue(self.surface_pipeline(pipelines, configuration.gbuffer_kind(), swell)?);
        }
        Ok(())
    }
}

impl WaterPass {
    fn surface_pipeline(&mut self, pipelines: &Pipelines, kind: PassKind, swell: &str) -> Result<&LazyPipeline> {
        let recipe = |code| Recipe::new(code, &[&pipelines.view], kind.colors(), Some(DEPTH_FORMAT));
        self.surface.get(pipelines.gpu(), &[kind.define(), swell], (), recipe)
    }

    /// Lays the water over the lit picture, in which its bed is still dry.
    pub fn record(&mut self, frame: &mut Recorder<'_, '_>, picture: Image) -> Result<Image> {
        let Some(constants) = constants(frame.plan) else { return Ok(picture) };
        let plan = frame.plan;
        let depths = frame.depths()?;
        let mut mirrored = self.only_sky.clone();
        if plan.cache.is_on() {
            mirrored = frame
                .sized_target(self.mirrored, plan.size_px.map(|edge| edge.div_ceil(2 * plan.preset.small_step_px)))?;
            self.mirror.draw(frame, &[], &[&depths], &constants, &mirrored)?;
        }
        let defines =
            [define("CLOUDS", plan.has_clouds()), define("LIGHTS", !plan.lights.records.is_empty()), ocean(&constants)];
        let inputs = [&picture, &depths, &mirrored];
        let target = frame.next_picture()?;
        frame.encoder.copy_image(&picture, &target);
        self.color.draw(frame, &defines, &inputs, &constants, &target)?;
        Ok(target)
    }

    /// Enters the water in the G-buffer, so that it hides what is drawn later.
    pub fn record_surface(&mut self, frame: &mut Recorder<'_, '_>, kind: PassKind) -> Result<()> {
        let (view, depths) = (frame.view.clone(), frame.depths()?);
        self.draw_surface(frame, kind, &view, &depths)
    }

    /// The same, with another view's uniform and another depth buffer.
    pub fn draw_surface(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        kind: PassKind,
        view: &Span,
        depths: &Image,
    ) -> Result<()> {
        let Some(constants) = constants(frame.plan) else { return Ok(()) };
        let targets = gbuffer_targets(frame, kind)?;
        let pipelines = frame.pipelines;
        let pipeline = self.surface_pipeline(pipelines, kind, ocean(&constants))?.get()?;
        let mut pass = frame.encoder.render(&RenderDesc {
            name: "water",
            colors: &targets.each_ref().map(|image| Attachment::new(image, Load::Keep))[..kind.colors().len()],
            depth: Some(Attachment::new(depths, Load::Keep)),
            groups: &[Group { index: 0, layout: &pipelines.view, bindings: &view_bindings(view, pipelines) }],
        })?;
        pass.set_pipeline(pipeline);
        pass.set_constants(&constants);
        pass.draw(0..3, 0..1);
        Ok(())
    }
}
