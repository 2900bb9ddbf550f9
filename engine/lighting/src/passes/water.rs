//! Water: a level plane that is found for each pixel, with no geometry.

use glam::DVec2;
use timberline_gpu::{Attachment, GraphicsDesc, Group, Image, Load, Pipeline, RenderDesc};

use super::cached;
use super::geometry::gbuffer_targets;
use crate::plan::Plan;
use crate::recorder::view_bindings;
use crate::screen::Covers;
use crate::targets::DEPTH_FORMAT;
use crate::uniforms::WaterConstants;
use crate::{PICTURE_FORMAT, PassKind, Pipelines, Recorder, Result, ScreenPass, Shader};

/// By whether there are clouds, and whether there are lights.
const VARIANTS: [[&[&str]; 2]; 2] = [[&[], &["LIGHTS"]], [&["CLOUDS"], &["CLOUDS", "LIGHTS"]]];

fn constants(plan: &Plan) -> Option<WaterConstants> {
    let (water, camera) = (plan.lighting.water?, &plan.camera);
    let corners = water.extent.unwrap_or([DVec2::splat(-1e30), DVec2::splat(1e30)]);
    let [low, high] = corners.map(|corner| (corner - camera.eye.truncate()).as_vec2());
    Some(WaterConstants {
        extent: [low.x, low.y, high.x, high.y],
        // A centimetre down, so that flat ground at the same level is dry and does not flicker.
        level_m: (water.level_m - camera.eye.z - 0.01) as f32,
        trace_steps: plan.preset.trace_steps,
        far_depth: camera.far_m.map_or(0.0, |far_m| (camera.near_m / far_m) as f32),
        unused: 0.0,
    })
}

pub(crate) struct WaterPass {
    color: ScreenPass,
    /// For each kind of pass that fills the G-buffer.
    surface: [Option<Pipeline>; 3],
}

impl WaterPass {
    pub fn new() -> Self {
        Self { color: ScreenPass::builtin("water", 2).lit().covering(Covers::Visible), surface: Default::default() }
    }

    pub fn build(&mut self, pipelines: &Pipelines, kind: PassKind) -> Result<()> {
        VARIANTS.as_flattened().iter().try_for_each(|variant| self.color.build(pipelines, variant, PICTURE_FORMAT))?;
        self.surface_pipeline(pipelines, kind).map(drop)
    }

    fn surface_pipeline(&mut self, pipelines: &Pipelines, kind: PassKind) -> Result<&Pipeline> {
        cached(&mut self.surface[kind as usize], || {
            let (code, layouts) = (Shader::builtin("water_surface").code(&[kind.define()])?, [&pipelines.view]);
            let mut desc = GraphicsDesc::default();
            (desc.vertex, desc.fragment, desc.layouts) = (&code.vertex, Some(&*code.fragment), &layouts);
            (desc.colors, desc.depth) = (kind.colors(), Some(DEPTH_FORMAT));
            Ok(Pipeline::graphics(pipelines.gpu(), &desc)?)
        })
    }

    /// Lays it over the lit picture, in which its bed is still dry.
    pub fn record(&mut self, frame: &mut Recorder<'_, '_>, picture: Image) -> Result<Image> {
        let Some(constants) = constants(frame.plan) else { return Ok(picture) };
        let variant =
            VARIANTS[usize::from(frame.plan.has_clouds())][usize::from(!frame.plan.lights.records.is_empty())];
        let (inputs, target) = ([&picture, &frame.depths()?], frame.next_picture()?);
        frame.encoder.copy_image(&picture, &target);
        self.color.draw(frame, variant, &inputs, &constants, &target)?;
        Ok(target)
    }

    /// Enters it in the G-buffer, so that it hides what is drawn later.
    pub fn record_surface(&mut self, frame: &mut Recorder<'_, '_>, kind: PassKind) -> Result<()> {
        let Some(constants) = constants(frame.plan) else { return Ok(()) };
        let (targets, depths, pipelines) = (gbuffer_targets(frame, kind)?, frame.depths()?, frame.pipelines);
        let pipeline = self.surface_pipeline(pipelines, kind)?;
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
