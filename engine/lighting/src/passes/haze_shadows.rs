//! Shadows in the air, without which haze would glow in front of the mountain that hides the sun.

use timberline_gpu::{Encoder, vk};

use super::pass::{Configuration, Pass};
use crate::{Pipelines, Recorder, Result, ScreenPass, Target};

const FORMAT: vk::Format = vk::Format::R8G8_UNORM;

/// `HAZE_ROWS` and `HAZE_SLICES` in `air.wgsl`.
const SIZE_PX: [u32; 2] = [56, 32 * 20];

pub(crate) struct HazeShadows {
    pass: ScreenPass,
    shadows: Target,
}

impl Pass for HazeShadows {
    fn new(_: &Pipelines, _: &mut Encoder<'_>) -> Result<Self> {
        Ok(Self { pass: ScreenPass::builtin("haze_shadows", 0).lit(), shadows: Target::new(FORMAT) })
    }

    fn build(&mut self, pipelines: &Pipelines, _: &Configuration) -> Result<()> {
        self.pass.build(pipelines, &[], FORMAT)
    }
}

impl HazeShadows {
    /// Adds the shadows to the frame's light. Unless `redraws`, they are those of the last sample.
    pub fn record(&mut self, frame: &mut Recorder<'_, '_>, redraws: bool) -> Result<()> {
        let plan = frame.plan;
        // Over the reach of the near cascades, clear air scatters too little to show a shadow.
        let has_hills = plan.cascades.iter().any(|cascade| !cascade.volume.slice.content.non_terrain);
        if !has_hills && (plan.cascades.is_empty() || !plan.has_fog()) {
            return Ok(());
        }
        let shadows = frame.sized_target(self.shadows, SIZE_PX)?;
        if redraws {
            self.pass.draw(frame, &[], &[], &plan.preset.haze_steps, &shadows)?;
        }
        frame.light().haze_shadows = shadows;
        Ok(())
    }
}
