//! Bloom: the picture blurred at every scale, with no threshold, as a lens scatters light.

use timberline_gpu::{Image, ImageDesc};

use crate::{PICTURE_FORMAT, Pipelines, Recorder, Result, ScreenPass};

/// The pyramid stops at about this height, so that the glow has the same size in any picture.
const SMALLEST_PX: u32 = 8;

/// How much of each level the coarser ones replace.
const SPREAD: f32 = 0.6;

pub(crate) struct Bloom {
    down: ScreenPass,
    up: ScreenPass,
}

impl Bloom {
    pub fn new() -> Self {
        Self { down: ScreenPass::builtin("bloom", 1), up: ScreenPass::builtin("bloom", 1).blended() }
    }

    pub fn build(&mut self, pipelines: &Pipelines) -> Result<()> {
        self.down.build(pipelines, &[], PICTURE_FORMAT)?;
        self.up.build(pipelines, &[], PICTURE_FORMAT)
    }

    pub fn record(&mut self, frame: &mut Recorder<'_, '_>, picture: &Image) -> Result<Option<Image>> {
        let plan = frame.plan;
        if !plan.preset.bloom || plan.tone.bloom <= 0.0 {
            return Ok(None);
        }
        let levels = (plan.size_px[1] / SMALLEST_PX).max(2).ilog2();
        let level = |frame: &mut Recorder<'_, '_>, index: u32| {
            frame.targets.get(
                "bloom",
                index as usize,
                ImageDesc::target(PICTURE_FORMAT, picture.desc().mip_size_px(index)),
            )
        };
        let mut source = picture.clone();
        for index in 1..=levels {
            let target = level(frame, index)?;
            self.down.draw(frame, &[], &[&source], &1f32, &target)?;
            source = target;
        }
        for index in (1..levels).rev() {
            let target = level(frame, index)?;
            self.up.draw(frame, &[], &[&source], &SPREAD, &target)?;
            source = target;
        }
        Ok(Some(source))
    }
}
