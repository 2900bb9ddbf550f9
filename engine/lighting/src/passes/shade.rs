//! Lighting the G-buffer, and the sky behind it.

use timberline_gpu::{Buffer, Encoder, Gpu, Image, Sampler, SamplerDesc, vk};
use timberline_scene::Sky;

use super::brdf_table;
use super::geometry::Geometry;
use super::sky::SkyLight;
use crate::recorder::Light;
use crate::screen::Covers;
use crate::settings::Preset;
use crate::{PICTURE_FORMAT, Pipelines, Recorder, Result, ScreenPass};

/// A bit each for lights, for a sky that is no panorama, and for ambient occlusion.
const VARIANTS: [&[&str]; 8] = [
    &[],
    &["LIGHTS"],
    &["NO_PANORAMA"],
    &["NO_PANORAMA", "LIGHTS"],
    &["OCCLUSION"],
    &["OCCLUSION", "LIGHTS"],
    &["OCCLUSION", "NO_PANORAMA"],
    &["OCCLUSION", "NO_PANORAMA", "LIGHTS"],
];

const BACKDROPS: [&[&str]; 2] = [&[], &["CLOUDS"]];

pub(crate) struct Shade {
    surfaces: ScreenPass,
    backdrop: ScreenPass,
    brdf_table: Image,
    shadow_sampler: Sampler,
}

impl Shade {
    pub fn new(gpu: &Gpu, encoder: &mut Encoder<'_>) -> Result<Self> {
        let (texels, mut sampler) = (brdf_table::texels(), SamplerDesc::default());
        sampler.compare = Some(vk::CompareOp::GREATER_OR_EQUAL);
        Ok(Self {
            surfaces: ScreenPass::builtin("shade", 3).lit().covering(Covers::Hidden),
            backdrop: ScreenPass::builtin("backdrop", 0).lit().covering(Covers::Visible),
            brdf_table: encoder.upload_image(
                vk::Format::R16G16_SFLOAT,
                [brdf_table::SIZE_PX; 2],
                &[bytemuck::cast_slice(&texels)],
            )?,
            shadow_sampler: Sampler::new(gpu, &sampler)?,
        })
    }

    pub fn build(&mut self, pipelines: &Pipelines, preset: &Preset) -> Result<()> {
        let variants = &VARIANTS[4 * usize::from(preset.occlusion_taps > 0)..][..4];
        variants.iter().try_for_each(|variant| self.surfaces.build(pipelines, variant, PICTURE_FORMAT))?;
        BACKDROPS.into_iter().try_for_each(|variant| self.backdrop.build(pipelines, variant, PICTURE_FORMAT))
    }

    /// Gathers the frame's light for every pass that follows.
    pub fn bind_light(
        &self,
        frame: &mut Recorder<'_, '_>,
        sky: SkyLight,
        metering: &Buffer,
        all_lit: &Image,
    ) -> Result<()> {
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
            haze_shadows: all_lit.clone(),
        });
        Ok(())
    }

    pub fn record(&mut self, frame: &mut Recorder<'_, '_>, occlusion: Option<&Image>) -> Result<Image> {
        let (plan, picture) = (frame.plan, frame.next_picture()?);
        let bits = [!plan.lights.records.is_empty(), !matches!(plan.lighting.sky, Sky::Image(_)), occlusion.is_some()];
        let variant = VARIANTS[bits.into_iter().rev().fold(0, |index, bit| index * 2 + usize::from(bit))];
        let inputs = [&frame.surfaces()?, &frame.depths()?, occlusion.unwrap_or(&self.brdf_table)];
        self.surfaces.draw(frame, variant, &inputs, &(), &picture)?;
        self.backdrop.draw(frame, BACKDROPS[usize::from(plan.has_clouds())], &[], &(), &picture)?;
        Ok(picture)
    }
}
