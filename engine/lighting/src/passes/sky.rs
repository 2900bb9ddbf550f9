//! The sky's map, and the light that it gives to matt and glossy surfaces. They are redrawn only when it changes.

use std::sync::Arc;

use glam::Vec3;
use timberline_gpu::{
    Attachment, Binding, Buffer, Gpu, Group, Image, ImageDesc, Layout, Load, Memory, Pipeline, Sampler, SamplerDesc,
    Slot, vk,
};
use timberline_scene::{Sky, SkyImage};

use super::{cached, panorama};
use crate::daylight::Daylight;
use crate::recorder::view_bindings;
use crate::stream::Span;
use crate::uniforms::Prefilter;
use crate::{PICTURE_FORMAT, Pipelines, Recorder, Result, ScreenPass, Shader};

/// `SKY_TABLE_PX` in `environment.wgsl`.
const TABLE_PX: [u32; 2] = [96, 129];
const SCATTERING_PX: [u32; 2] = [48, 12];
const ROUGHNESSES: [f32; 6] = [0.0, 0.16, 0.32, 0.48, 0.64, 0.8];

/// All that the maps depend on.
enum Source {
    Atmosphere(Daylight, f32),
    Image(Arc<SkyImage>),
    Uniform(Vec3),
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Atmosphere(a, a_km), Self::Atmosphere(b, b_km)) => (a, a_km) == (b, b_km),
            (Self::Image(a), Self::Image(b)) => Arc::ptr_eq(a, b),
            (Self::Uniform(a), Self::Uniform(b)) => a == b,
            _ => false,
        }
    }
}

/// The sky's part of the frame's light.
pub(crate) struct SkyLight {
    pub environment: Span,
    pub map: Image,
    pub sampler: Sampler,
    pub reflections: Image,
    pub ambient: Buffer,
}

pub(crate) struct SkyPass {
    scattering: ScreenPass,
    table: ScreenPass,
    prefilter: ScreenPass,
    ambient_layout: Layout,
    ambient_pipeline: Option<Pipeline>,
    sampler: Sampler,
    ambient: Buffer,
    partial_sums: Buffer,
    scattering_table: Option<Image>,
    /// With its map, that map's scale, and its reflections.
    current: Option<(Source, Image, f32, Image)>,
}

impl SkyPass {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let mut sampler = SamplerDesc::default();
        sampler.wrap[0] = vk::SamplerAddressMode::REPEAT;
        Ok(Self {
            scattering: ScreenPass::new("sky", Shader::builtin("scattering"), 0),
            table: ScreenPass::builtin("sky", 0).with_sky(),
            prefilter: ScreenPass::new("sky", Shader::builtin("prefilter"), 0).with_sky(),
            ambient_layout: Layout::new(gpu, &[Slot::StorageMut; 2])?,
            ambient_pipeline: None,
            sampler: Sampler::new(gpu, &sampler)?,
            ambient: gpu.heap().buffer(9 * 16, Memory::Device)?,
            partial_sums: gpu.heap().buffer(9 * 32 * 16, Memory::Device)?,
            scattering_table: None,
            current: None,
        })
    }

    pub fn build(&mut self, pipelines: &Pipelines) -> Result<()> {
        for pass in [&mut self.scattering, &mut self.table, &mut self.prefilter] {
            pass.build(pipelines, &[], PICTURE_FORMAT)?;
        }
        Self::ambient_pipeline(&mut self.ambient_pipeline, pipelines, &self.ambient_layout).map(drop)
    }

    fn ambient_pipeline<'a>(
        slot: &'a mut Option<Pipeline>,
        pipelines: &Pipelines,
        layout: &Layout,
    ) -> Result<&'a Pipeline> {
        cached(slot, || {
            let code = Shader::builtin("ambient").code(&[])?;
            Ok(Pipeline::compute(pipelines.gpu(), &code.compute, &[&pipelines.view, layout, &pipelines.sky])?)
        })
    }

    pub fn record(&mut self, frame: &mut Recorder<'_, '_>) -> Result<SkyLight> {
        let plan = frame.plan;
        let source = match &plan.lighting.sky {
            Sky::Image(image) => Source::Image(image.clone()),
            Sky::Uniform(luminance) => Source::Uniform(*luminance),
            _ => {
                // In steps too fine to see, so that a camera that bobs does not redraw the sky.
                let steps = ((plan.camera.eye.z as f32 * 0.001).clamp(0.0, 60.0).sqrt() * 100.0).round();
                Source::Atmosphere(plan.daylight, (steps * 0.01).powi(2).max(0.01))
            }
        };
        let current = match self.current.take().filter(|current| current.0 == source) {
            Some(current) => current,
            None => self.redraw(frame, source)?,
        };
        let (_, map, scale, reflections) = self.current.insert(current);
        Ok(SkyLight {
            environment: frame.stream.push(&[plan.environment_uniform(*scale)])?,
            map: map.clone(),
            sampler: self.sampler.clone(),
            reflections: reflections.clone(),
            ambient: self.ambient.clone(),
        })
    }

    fn redraw(&mut self, frame: &mut Recorder<'_, '_>, source: Source) -> Result<(Source, Image, f32, Image)> {
        let (map, scale) = match &source {
            Source::Atmosphere(daylight, _) => (
                frame.targets.get("sky", 0, ImageDesc::target(PICTURE_FORMAT, TABLE_PX))?,
                daylight.rough_sky_luminance,
            ),
            Source::Image(image) => {
                let (map, scale) =
                    panorama::upload(frame.encoder, image.texels.cast().unwrap_or_default(), image.size_px)?;
                (map, scale * image.luminance_scale)
            }
            Source::Uniform(luminance) => panorama::upload(frame.encoder, &[luminance.to_array()], [1, 1])?,
        };
        let (pipelines, environment) = (frame.pipelines, frame.stream.push(&[frame.plan.environment_uniform(scale)])?);
        let sky = |map| [environment.binding(), Binding::Image(map), Binding::Sampler(&self.sampler)];
        if let Source::Atmosphere(_, height_km) = &source {
            let scattering = cached(&mut self.scattering_table, || {
                let table = pipelines.gpu().heap().image(ImageDesc::target(PICTURE_FORMAT, SCATTERING_PX))?;
                self.scattering.draw(frame, &[], &[], &(), &table).map(|()| table)
            })?;
            self.table.draw_to(frame, &[], &[], &sky(scattering), height_km, Attachment::new(&map, Load::Discard))?;
        }

        let (size_px, samples) = if matches!(source, Source::Image(_)) { (96, 64) } else { (48, 16) };
        let mut desc = ImageDesc::target(PICTURE_FORMAT, [size_px; 2]);
        desc.layers = Some(ROUGHNESSES.len() as u32);
        let reflections = frame.targets.get("sky reflections", 0, desc)?;
        for (layer, roughness) in (0..).zip(ROUGHNESSES) {
            let constants =
                Prefilter { roughness, size_px: size_px as f32, samples: if layer == 0 { 1 } else { samples } };
            let target = Attachment::new(&reflections, Load::Discard).at(layer, 0);
            self.prefilter.draw_to(frame, &[], &[], &sky(&map), &constants, target)?;
        }

        let groups = [
            Group { index: 0, layout: &pipelines.view, bindings: &view_bindings(&frame.view, pipelines) },
            Group {
                index: 1,
                layout: &self.ambient_layout,
                bindings: &[self.ambient.whole(), self.partial_sums.whole()].map(Binding::Buffer),
            },
            Group { index: 2, layout: &pipelines.sky, bindings: &sky(&map) },
        ];
        let pipeline = Self::ambient_pipeline(&mut self.ambient_pipeline, pipelines, &self.ambient_layout)?;
        frame.encoder.compute("sky", pipeline, &groups, &(), [9, 1, 1])?;
        Ok((source, map, scale, reflections))
    }
}
