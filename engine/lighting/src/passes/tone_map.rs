//! Tone mapping into the image that is shown.

use timberline_gpu::{Image, vk};
use timberline_scene::ToneOperator;

use crate::uniforms::ToneConstants;
use crate::{Pipelines, Recorder, Result, ScreenPass};

/// By operator, and by whether there is bloom.
const VARIANTS: [[&[&str]; 2]; 2] = [[&["AGX"], &["AGX", "BLOOM"]], [&["NEUTRAL"], &["NEUTRAL", "BLOOM"]]];

pub(crate) struct ToneMap(ScreenPass);

impl ToneMap {
    pub fn new() -> Self {
        Self(ScreenPass::builtin("tone_map", 2))
    }

    pub fn build(&mut self, pipelines: &Pipelines, format: vk::Format) -> Result<()> {
        VARIANTS.as_flattened().iter().try_for_each(|variant| self.0.build(pipelines, variant, format))
    }

    pub fn record(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        picture: &Image,
        bloom: Option<&Image>,
        output: &Image,
    ) -> Result<()> {
        let tone = frame.plan.tone;
        let variant = VARIANTS[usize::from(tone.operator == ToneOperator::PbrNeutral)][usize::from(bloom.is_some())];
        let constants = ToneConstants { bloom_share: tone.bloom.min(1.0), is_linear: output.desc().is_linear().into() };
        self.0.draw(frame, variant, &[picture, bloom.unwrap_or(picture)], &constants, output)
    }
}
