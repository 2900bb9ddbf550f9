//! Lighting the G-buffer, and the sky behind it.

use bytemuck::Zeroable;
use timberline_gpu::{Buffer, Encoder, Image, Sampler, SamplerDesc, vk};

use super::brdf_table;
use super::pass::{Configuration, Pass};
use super::sky::SkyLight;
use crate::frame_light::FrameLight;
use crate::screen::Covers;
use crate::uniforms::CacheUniform;
use crate::variants::define;
use crate::{PICTURE_FORMAT, Pipelines, Recorder, Result, ScreenPass};

pub(crate) struct Shade {
    surfaces: ScreenPass,
    backdrop: ScreenPass,
    brdf_table: Image,
    shadow_sampler: Sampler,
    /// Bound in the place of what the frame lacks, or has yet to draw.
    all_lit: Image,
    no_surroundings: Image,
    no_words: Buffer,
}

impl Pass for Shade {
    fn new(pipelines: &Pipelines, encoder: &mut Encoder<'_>) -> Result<Self> {
        let texels = brdf_table::texels();
        let mut sampler = SamplerDesc::default();
        sampler.compare = Some(vk::CompareOp::GREATER_OR_EQUAL);
        Ok(Self {
            surfaces: ScreenPass::builtin("shade", 4).lit().covering(Covers::Hidden),
            backdrop: ScreenPass::builtin("backdrop", 0).lit().covering(Covers::Visible),
            brdf_table: encoder.upload_image(
                vk::Format::R16G16_SFLOAT,
                [brdf_table::SIZE_PX; 2],
                &[bytemuck::cast_slice(&texels)],
            )?,
            shadow_sampler: Sampler::new(pipelines.gpu(), &sampler)?,
            all_lit: encoder.upload_image(vk::Format::R8G8_UNORM, [1, 1], &[&[u8::MAX; 2]])?,
            no_surroundings: encoder.upload_image(vk::Format::R32G32B32A32_UINT, [1, 1], &[&[0; 16]])?,
            no_words: encoder.upload_buffer(&[0; 16])?,
        })
    }

    fn build(&mut self, pipelines: &Pipelines, configuration: &Configuration) -> Result<()> {
        self.surfaces.build_all(pipelines, PICTURE_FORMAT, |defines| {
            defines.contains(&"OCCLUSION") == (configuration.preset.occlusion_taps > 0)
                && defines.contains(&"INDIRECT") == configuration.preset.indirect
                && (configuration.adds_light || !defines.contains(&"ADDED_LIGHT"))
        })?;
        self.backdrop.build_all(pipelines, PICTURE_FORMAT, |_| true)
    }
}

impl Shade {
    /// Gathers the frame's light for every pass that follows.
    pub fn bind_light(
        &self,
        frame: &mut Recorder<'_, '_>,
        sky: SkyLight,
        [sun_shadows, light_shadows]: [Image; 2],
        metering: Buffer,
    ) -> Result<()> {
        frame.light = Some(FrameLight {
            environment: sky.environment,
            sky: sky.map,
            sky_sampler: sky.sampler,
            metering,
            ambient: sky.ambient,
            sun_shadows,
            light_shadows,
            shadow_sampler: self.shadow_sampler.clone(),
            lights: frame.stream.push(&frame.plan.lights.records)?,
            clusters: frame.stream.push(&frame.plan.clusters.words)?,
            reflections: sky.reflections,
            brdf_table: self.brdf_table.clone(),
            haze_shadows: self.all_lit.clone(),
            light_shadow_maps: frame.stream.push(&frame.plan.lights.maps)?,
            cache: frame.stream.push(&[CacheUniform::zeroed()])?,
            cache_words: self.no_words.clone(),
            indirect_light: self.no_surroundings.clone(),
            blend_keys: self.no_words.clone(),
            cloud_shadows: self.all_lit.clone(),
        });
        Ok(())
    }

    pub fn record(&mut self, frame: &mut Recorder<'_, '_>, occlusion: Option<&Image>) -> Result<Image> {
        let plan = frame.plan;
        let picture = frame.next_picture()?;
        let added_light = frame.added_light.clone();
        let defines = [
            define("LIGHTS", !plan.lights.records.is_empty()),
            define("AREA_LIGHTS", plan.lights.has_shapes()),
            define("INDIRECT", plan.cache.is_on()),
            define("CLOUD_SHADOWS", plan.cumulus().is_some()),
            define("NO_PANORAMA", plan.conditions.panorama().is_none()),
            define("OCCLUSION", occlusion.is_some()),
            define("ADDED_LIGHT", added_light.is_some()),
        ];
        // An input that the variant does not read must still be some image.
        let [occlusion, added_light] = [occlusion, added_light.as_ref()].map(|image| image.unwrap_or(&self.brdf_table));
        let inputs = [&frame.surfaces()?, &frame.depths()?, occlusion, added_light];
        self.surfaces.draw(frame, &defines, &inputs, &(), &picture)?;
        self.backdrop.draw(frame, &[define("CLOUDS", plan.has_clouds())], &[], &(), &picture)?;
        Ok(picture)
    }
}
