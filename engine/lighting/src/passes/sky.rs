//! The sky's map, and the light that it gives to matt and glossy surfaces. They are redrawn only when it changes.

use std::sync::Arc;

use glam::Vec3;
use timberline_gpu::{
    Attachment, Binding, Buffer, Encoder, Group, Image, ImageDesc, Layout, Load, Memory, Sampler, SamplerDesc, Slot, vk,
};
use timberline_scene::{Sky, SkyImage};

use super::pass::{Configuration, Pass};
use crate::daylight::Daylight;
use crate::plan::Purpose;
use crate::recorder::view_bindings;
use crate::stream::Span;
use crate::targets::ViewBuffer;
use crate::uniforms::Prefilter;
use crate::variants::Kernel;
use crate::{PICTURE_FORMAT, Pipelines, Recorder, Result, ScreenPass, Shader, Target, panorama};

/// `SKY_TABLE_PX` in `environment.wgsl`.
const TABLE_PX: [u32; 2] = [96, 129];
const SCATTERING_PX: [u32; 2] = [48, 12];
const ROUGHNESSES: [f32; 6] = [0.0, 0.16, 0.32, 0.48, 0.64, 0.8];
/// The stills of a data set jump between heights, so they keep the atmosphere's maps for this many, at 0.2 MB each.
const KEPT_SKIES: usize = 24;

/// All that the maps depend on.
#[derive(Clone)]
enum Source {
    /// With the eye's height in kilometres.
    Atmosphere(Daylight, f32),
    Image(Arc<SkyImage>),
    Uniform(Vec3),
}

impl Source {
    /// Whether they differ in the eye's height alone.
    fn is_same_day(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Atmosphere(a, _), Self::Atmosphere(b, _)) if a == b)
    }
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

/// The maps that a view has drawn, the latest last. The atmosphere's depend on the eye's height, so each view has its own.
#[derive(Default)]
pub(crate) struct KeptSkies(Vec<SkyMaps>);

/// The maps of one sky.
struct SkyMaps {
    source: Source,
    /// Its index in [`SkyPass::targets`].
    slot: usize,
    map: Image,
    /// The luminance of a texel of 1 in `map`.
    scale: f32,
    reflections: Image,
    ambient: Buffer,
}

pub(crate) struct SkyPass {
    scattering: ScreenPass,
    table: ScreenPass,
    prefilter: ScreenPass,
    ambient_layout: Layout,
    ambient_kernel: Kernel,
    sampler: Sampler,
    partial_sums: Buffer,
    /// For each sky that a view keeps: its table, its reflections and its ambient light.
    targets: [(Target, Target, ViewBuffer); KEPT_SKIES],
    scattering_table: Option<Image>,
    /// The panorama or uniform sky that was uploaded last, with its texture and that texture's scale. Views share it.
    uploaded: Option<(Source, Image, f32)>,
}

impl Pass for SkyPass {
    fn new(pipelines: &Pipelines, _: &mut Encoder<'_>) -> Result<Self> {
        let gpu = pipelines.gpu();
        let mut sampler = SamplerDesc::default();
        sampler.wrap[0] = vk::SamplerAddressMode::REPEAT;
        let ambient_layout = Layout::new(gpu, &[Slot::StorageMut; 2])?;
        Ok(Self {
            scattering: ScreenPass::new("sky", Shader::builtin("scattering"), 0),
            table: ScreenPass::builtin("sky", 0).with_sky(),
            prefilter: ScreenPass::new("sky", Shader::builtin("prefilter"), 0).with_sky(),
            ambient_kernel: Kernel::new("ambient", &[&pipelines.view, &ambient_layout, &pipelines.sky]),
            ambient_layout,
            sampler: Sampler::new(gpu, &sampler)?,
            partial_sums: gpu.heap().buffer(9 * 32 * 16, Memory::Device)?,
            targets: std::array::from_fn(|_| {
                (Target::new(PICTURE_FORMAT), Target::new(PICTURE_FORMAT), ViewBuffer::new())
            }),
            scattering_table: None,
            uploaded: None,
        })
    }

    fn build(&mut self, pipelines: &Pipelines, _: &Configuration) -> Result<()> {
        for pass in [&mut self.scattering, &mut self.table, &mut self.prefilter] {
            pass.build(pipelines, &[], PICTURE_FORMAT)?;
        }
        self.ambient_kernel.build_all(pipelines, |_| true)
    }
}

impl SkyPass {
    /// Brings the view's maps up to date.
    pub fn record(&mut self, frame: &mut Recorder<'_, '_>, KeptSkies(kept): &mut KeptSkies) -> Result<SkyLight> {
        let plan = frame.plan;
        let source = match &plan.conditions.lighting.sky {
            Sky::Image(image) => Source::Image(image.clone()),
            Sky::Uniform(luminance) => Source::Uniform(*luminance),
            _ => {
                // In steps too fine to see, so that a camera that bobs does not redraw the sky.
                let steps = ((plan.camera.eye.z as f32 * 0.001).clamp(0.0, 60.0).sqrt() * 100.0).round();
                Source::Atmosphere(plan.conditions.daylight, (steps * 0.01).powi(2).max(0.01))
            }
        };
        let current = match kept.iter().position(|maps| maps.source == source) {
            Some(index) => kept.remove(index),
            None => {
                if plan.purpose == Purpose::Moving || kept.iter().any(|maps| !maps.source.is_same_day(&source)) {
                    kept.clear();
                }
                let free = (0..KEPT_SKIES).find(|&slot| kept.iter().all(|maps| maps.slot != slot));
                let slot = free.unwrap_or_else(|| kept.remove(0).slot);
                self.redraw(frame, source, slot)?
            }
        };
        let maps = kept.push_mut(current);
        Ok(SkyLight {
            environment: frame.stream.push(&[plan.environment_uniform(maps.scale)])?,
            map: maps.map.clone(),
            sampler: self.sampler.clone(),
            reflections: maps.reflections.clone(),
            ambient: maps.ambient.clone(),
        })
    }

    /// The image for a sky's map, and the luminance of a texel of 1 in it. The atmosphere's has yet to be drawn.
    fn map_of(&mut self, frame: &mut Recorder<'_, '_>, source: &Source, table: Target) -> Result<(Image, f32)> {
        if let Some((_, map, scale)) = self.uploaded.as_ref().filter(|uploaded| uploaded.0 == *source) {
            return Ok((map.clone(), *scale));
        }
        self.uploaded = None;
        let (map, scale) = match source {
            Source::Atmosphere(daylight, _) => {
                return Ok((frame.sized_target(table, TABLE_PX)?, daylight.rough_sky_luminance));
            }
            Source::Image(image) => {
                let texels = image.texels.cast().unwrap_or_default();
                let sun = frame.plan.conditions.panorama_sun.as_ref();
                let (map, scale) = panorama::upload(frame.encoder, texels, image.size_px, sun)?;
                (map, scale * image.luminance_scale)
            }
            Source::Uniform(luminance) => panorama::upload(frame.encoder, &[luminance.to_array()], [1, 1], None)?,
        };
        self.uploaded = Some((source.clone(), map.clone(), scale));
        Ok((map, scale))
    }

    fn scattering_table(&mut self, frame: &mut Recorder<'_, '_>) -> Result<Image> {
        if let Some(table) = &self.scattering_table {
            return Ok(table.clone());
        }
        let table = frame.pipelines.gpu().heap().image(ImageDesc::target(PICTURE_FORMAT, SCATTERING_PX))?;
        self.scattering.draw(frame, &[], &[], &(), &table)?;
        Ok(self.scattering_table.insert(table).clone())
    }

    fn redraw(&mut self, frame: &mut Recorder<'_, '_>, source: Source, slot: usize) -> Result<SkyMaps> {
        let pipelines = frame.pipelines;
        let (table, reflections, ambient) = self.targets[slot];
        let (map, scale) = self.map_of(frame, &source, table)?;
        let scattering = matches!(source, Source::Atmosphere(..)).then(|| self.scattering_table(frame)).transpose()?;
        let environment = frame.stream.push(&[frame.plan.environment_uniform(scale)])?;
        let sky = |map| [environment.binding(), Binding::Image(map), Binding::Sampler(&self.sampler)];
        if let (Source::Atmosphere(_, height_km), Some(scattering)) = (&source, &scattering) {
            self.table.draw_to(frame, &[], &[], &sky(scattering), height_km, Attachment::new(&map, Load::Discard))?;
        }

        let (size_px, samples) = if matches!(source, Source::Image(_)) { (96, 64) } else { (48, 16) };
        let reflections = frame.array_target(reflections, size_px, ROUGHNESSES.len() as u32)?;
        for (layer, roughness) in (0..).zip(ROUGHNESSES) {
            let constants =
                Prefilter { roughness, size_px: size_px as f32, samples: if layer == 0 { 1 } else { samples } };
            let target = Attachment::new(&reflections, Load::Discard).at(layer, 0);
            self.prefilter.draw_to(frame, &[], &[], &sky(&map), &constants, target)?;
        }

        let ambient = frame.buffer(ambient, 9 * 16)?;
        let groups = [
            Group { index: 0, layout: &pipelines.view, bindings: &view_bindings(&frame.view, pipelines) },
            Group {
                index: 1,
                layout: &self.ambient_layout,
                bindings: &[ambient.whole(), self.partial_sums.whole()].map(Binding::Buffer),
            },
            Group { index: 2, layout: &pipelines.sky, bindings: &sky(&map) },
        ];
        let pipeline = self.ambient_kernel.get(pipelines.gpu(), &[])?;
        frame.encoder.compute("sky", pipeline, &groups, &(), [9, 1, 1])?;
        Ok(SkyMaps { source, slot, map, scale, reflections, ambient })
    }
}
