//! Heaped clouds, and their shadows on the land.

use timberline_gpu::{Encoder, Image, vk};

use super::pass::{Configuration, Pass};
use crate::cumulus::shadows_px;
use crate::{PICTURE_FORMAT, Pipelines, Recorder, Result, ScreenPass, Shader, Target};

pub(crate) struct CumulusPass {
    shadows: ScreenPass,
    march: ScreenPass,
    blend: ScreenPass,
    shadow_map: Target,
    clouds: Target,
}

impl Pass for CumulusPass {
    fn new(_: &Pipelines, _: &mut Encoder<'_>) -> Result<Self> {
        Ok(Self {
            shadows: ScreenPass::builtin("cumulus", 0).lit(),
            march: ScreenPass::builtin("cumulus", 1).lit(),
            blend: ScreenPass::new("cumulus", Shader::builtin("cumulus_blend"), 2).blended(),
            shadow_map: Target::new(vk::Format::R8_UNORM),
            clouds: Target::new(PICTURE_FORMAT),
        })
    }

    fn build(&mut self, pipelines: &Pipelines, _: &Configuration) -> Result<()> {
        self.shadows.build(pipelines, &["SHADOWS"], self.shadow_map.format())?;
        self.march.build(pipelines, &[], PICTURE_FORMAT)?;
        self.blend.build(pipelines, &[], PICTURE_FORMAT)
    }
}

impl CumulusPass {
    /// Adds their shadows to the frame's light. Unless `redraws`, those are the last sample's.
    pub fn record_shadows(&mut self, frame: &mut Recorder<'_, '_>, redraws: bool) -> Result<()> {
        if frame.plan.cumulus().is_none() {
            return Ok(());
        }
        let map = frame.sized_target(self.shadow_map, [shadows_px(&frame.plan.preset); 2])?;
        if redraws {
            self.shadows.draw(frame, &["SHADOWS"], &[], &(), &map)?;
        }
        frame.light().cloud_shadows = map;
        Ok(())
    }

    pub fn record(&mut self, frame: &mut Recorder<'_, '_>, picture: &Image) -> Result<()> {
        if frame.plan.cumulus().is_none() {
            return Ok(());
        }
        let depths = frame.depths()?;
        let clouds = frame.sized_target(self.clouds, frame.small_size_px())?;
        self.march.draw(frame, &[], &[&depths], &(2 * frame.plan.preset.air_steps), &clouds)?;
        self.blend.draw(frame, &[], &[&depths, &clouds], &(), picture)
    }
}
