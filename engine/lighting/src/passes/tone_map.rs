//! Tone mapping into the image that is shown.

use timberline_gpu::{Encoder, Image};
use timberline_scene::ToneOperator;

use super::pass::{Configuration, Pass};
use crate::uniforms::ToneConstants;
use crate::variants::define;
use crate::{Pipelines, Recorder, Result, ScreenPass};

pub(crate) struct ToneMap(ScreenPass);

impl Pass for ToneMap {
    fn new(_: &Pipelines, _: &mut Encoder<'_>) -> Result<Self> {
        Ok(Self(ScreenPass::builtin("tone_map", 2)))
    }

    fn build(&mut self, pipelines: &Pipelines, configuration: &Configuration) -> Result<()> {
        self.0.build_all(pipelines, configuration.canvas, |_| true)
    }
}

impl ToneMap {
    pub fn record(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        picture: &Image,
        bloom: Option<&Image>,
        output: &Image,
    ) -> Result<()> {
        let tone = frame.plan.conditions.tone;
        let operator = if tone.operator == ToneOperator::PbrNeutral { "NEUTRAL" } else { "AGX" };
        let defines = [operator, define("BLOOM", bloom.is_some())];
        let constants = ToneConstants { bloom_share: tone.bloom.min(1.0), is_linear: output.desc().is_linear().into() };
        self.0.draw(frame, &defines, &[picture, bloom.unwrap_or(picture)], &constants, output)
    }
}
