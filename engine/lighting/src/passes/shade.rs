//! Lighting the G-buffer, and the sky behind it.

use timberline_gpu::{Buffer, Encoder, Image, Sampler, SamplerDesc, vk};

use super::brdf_table;
use super::pass::{Configuration, Pass};
use super::sky::SkyLight;
use crate::frame_light::FrameLight;
use crate::screen::Covers;
use crate::variants::define;
use crate::{PICTURE_FORMAT, Pipelines, Recorder, Result, ScreenPass};

pub(crate) struct Shade {
    surfaces: ScreenPass,
    backdrop: ScreenPass,
    brdf_table: Image,
    shadow_sampler: Sampler,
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
        })
    }

    fn build(&mut self, pipelines: &Pipelines, configuration: &Configuration) -> Result<()> {
        self.surfaces.build_all(pipelines, PICTURE_FORMAT, |defines| {
            defines.contains(&"OCCLUSION") == (configuration.preset.occlusion_taps > 0)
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
        all_lit: &Image,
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
            haze_shadows: all_lit.clone(),
            light_shadow_maps: frame.stream.push(&frame.plan.lights.maps)?,
        });
        Ok(())
    }

    pub fn record(&mut self, frame: &mut Recorder<'_, '_>, occlusion: Option<&Image>) -> Result<Image> {
        let plan = frame.plan;
        let picture = frame.next_picture()?;
        let added_light = frame.added_light.clone();
        let defines = [
            define("LIGHTS", !plan.lights.records.is_empty()),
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
