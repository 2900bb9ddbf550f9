//! Lighting the G-buffer.

use timberline_gpu::{Buffer, Encoder, Gpu, Image, Sampler, SamplerDesc, vk};

use super::brdf_table;
use super::geometry::Geometry;
use super::sky::SkyLight;
use crate::recorder::Light;
use crate::settings::Preset;
use crate::{PICTURE_FORMAT, Pipelines, Recorder, Result, ScreenPass};

/// By whether there is ambient occlusion, and whether there are lights.
const VARIANTS: [[&[&str]; 2]; 2] = [[&[], &["LIGHTS"]], [&["OCCLUSION"], &["OCCLUSION", "LIGHTS"]]];

pub(crate) struct Shade {
    pass: ScreenPass,
    brdf_table: Image,
    shadow_sampler: Sampler,
}

impl Shade {
    pub fn new(gpu: &Gpu, encoder: &mut Encoder<'_>) -> Result<Self> {
        let (texels, mut sampler) = (brdf_table::texels(), SamplerDesc::default());
        sampler.compare = Some(vk::CompareOp::GREATER_OR_EQUAL);
        Ok(Self {
            pass: ScreenPass::builtin("shade", 3).lit(),
            brdf_table: encoder.upload_image(
                vk::Format::R16G16_SFLOAT,
                [brdf_table::SIZE_PX; 2],
                &[bytemuck::cast_slice(&texels)],
            )?,
            shadow_sampler: Sampler::new(gpu, &sampler)?,
        })
    }

    pub fn build(&mut self, pipelines: &Pipelines, preset: &Preset) -> Result<()> {
        let variants = VARIANTS[usize::from(preset.occlusion_taps > 0)];
        variants.into_iter().try_for_each(|variant| self.pass.build(pipelines, variant, PICTURE_FORMAT))
    }

    /// Gathers the frame's light for every pass that follows.
    pub fn bind_light(&self, frame: &mut Recorder<'_, '_>, sky: SkyLight, metering: &Buffer) -> Result<()> {
        let [sun_shadows, light_shadows] = Geometry::shadow_maps(frame)?;
        frame.light = Some(Light {
            environment: sky.environment,
            sky: sky.map,
            sky_sampler: sky.sampler,
            metering: metering.clone(),
            ambient: sky.ambient,
            sun_shadows,
            light_shadows,
            shadow_sampler: self.shadow_sampler.clone(),
            lights: frame.stream.push(&frame.plan.lights.records)?,
            clusters: frame.stream.push(&frame.plan.clusters.words)?,
            reflections: sky.reflections,
            brdf_table: self.brdf_table.clone(),
        });
        Ok(())
    }

    /// Fills the picture, or the meter's small picture.
    pub fn record(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        occlusion: Option<&Image>,
        is_meter: bool,
        target: &Image,
    ) -> Result<()> {
        let variant = VARIANTS[usize::from(occlusion.is_some())][usize::from(!frame.plan.lights.records.is_empty())];
        let inputs = [&frame.surfaces()?, &frame.depths()?, occlusion.unwrap_or(&self.brdf_table)];
        self.pass.draw(frame, variant, &inputs, &u32::from(is_meter), target)
    }
}
