//! Bloom: the picture blurred at every scale, with no threshold, as a lens scatters light.

use timberline_gpu::{Encoder, Image};

use super::pass::{Configuration, Pass};
use crate::{PICTURE_FORMAT, Pipelines, Recorder, Result, ScreenPass, Target};

/// The pyramid stops at about this height, so that the glow has the same size in any picture.
const SMALLEST_PX: u32 = 8;

/// How much of each level the coarser ones replace.
const SPREAD: f32 = 0.6;

pub(crate) struct Bloom {
    down: ScreenPass,
    up: ScreenPass,
    /// Enough for the tallest picture. Level 0 would be the picture itself, and is not used.
    levels: [Target; 16],
}

impl Pass for Bloom {
    fn new(_: &Pipelines, _: &mut Encoder<'_>) -> Result<Self> {
        Ok(Self {
            down: ScreenPass::builtin("bloom", 1),
            up: ScreenPass::builtin("bloom", 1).blended(),
            levels: std::array::from_fn(|_| Target::new(PICTURE_FORMAT)),
        })
    }

    fn build(&mut self, pipelines: &Pipelines, configuration: &Configuration) -> Result<()> {
        self.down.build_all(pipelines, PICTURE_FORMAT, |_| configuration.preset.bloom)?;
        self.up.build_all(pipelines, PICTURE_FORMAT, |_| configuration.preset.bloom)
    }
}

impl Bloom {
    pub fn record(&mut self, frame: &mut Recorder<'_, '_>, picture: &Image) -> Result<Option<Image>> {
        let plan = frame.plan;
        if !plan.preset.bloom || plan.conditions.tone.bloom <= 0.0 {
            return Ok(None);
        }
        let levels = (plan.size_px[1] / SMALLEST_PX).max(2).ilog2();
        let level = |frame: &mut Recorder<'_, '_>, index: u32| {
            frame.sized_target(self.levels[index as usize], picture.desc().mip_size_px(index))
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
