//! Shadows in the air, without which haze would glow in front of the mountain that hides the sun.

use timberline_gpu::{Encoder, Image, ImageDesc, vk};

use crate::{Pipelines, Recorder, Result, ScreenPass};

const FORMAT: vk::Format = vk::Format::R8G8_UNORM;

/// `HAZE_ROWS` and `HAZE_SLICES` in `air.wgsl`.
const SIZE_PX: [u32; 2] = [56, 32 * 20];

pub(crate) struct HazeShadows {
    pass: ScreenPass,
    /// What stands in without shadows, and while they are drawn.
    pub all_lit: Image,
}

impl HazeShadows {
    pub fn new(encoder: &mut Encoder<'_>) -> Result<Self> {
        let all_lit = encoder.upload_image(FORMAT, [1, 1], &[&[u8::MAX; 2]])?;
        Ok(Self { pass: ScreenPass::builtin("haze_shadows", 0).lit(), all_lit })
    }

    pub fn build(&mut self, pipelines: &Pipelines) -> Result<()> {
        self.pass.build(pipelines, &[], FORMAT)
    }

    /// Adds them to the frame's light. Unless `redraws`, they are those of the last sample.
    pub fn record(&mut self, frame: &mut Recorder<'_, '_>, redraws: bool) -> Result<()> {
        let plan = frame.plan;
        // Over the reach of the near cascades, clear air scatters too little to show a shadow.
        let has_hills = plan.cascades.last().is_some_and(|cascade| !cascade.place.slice.content.non_terrain);
        if !has_hills && (plan.cascades.is_empty() || plan.lighting.fog.density_per_m <= 0.0) {
            return Ok(());
        }
        let shadows = frame.targets.get("haze shadows", 0, ImageDesc::target(FORMAT, SIZE_PX))?;
        if redraws {
            self.pass.draw(frame, &[], &[], &plan.preset.haze_steps, &shadows)?;
        }
        frame.light.as_mut().expect("bound before this pass").haze_shadows = shadows;
        Ok(())
    }
}
