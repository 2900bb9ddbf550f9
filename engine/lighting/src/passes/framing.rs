//! Scaling a picture of a size of its own into what is shown.

use timberline_gpu::{Image, vk};

use crate::targets::OUTPUT_FORMAT;
use crate::uniforms::FramingConstants;
use crate::{Pipelines, Recorder, Result, ScreenPass};

pub(crate) struct FramingPass(ScreenPass);

impl FramingPass {
    pub fn new() -> Self {
        Self(ScreenPass::builtin("framing", 1))
    }

    pub fn build(&mut self, pipelines: &Pipelines, format: vk::Format) -> Result<()> {
        self.0.build(pipelines, &[], format)
    }

    /// The image to finish the picture in.
    pub fn canvas(frame: &mut Recorder<'_, '_>, output: &Image) -> Result<Image> {
        if frame.plan.framing.is_some() { frame.target("framed", OUTPUT_FORMAT) } else { Ok(output.clone()) }
    }

    pub fn record(&mut self, frame: &mut Recorder<'_, '_>, canvas: &Image, output: &Image) -> Result<()> {
        let Some(framing) = frame.plan.framing else { return Ok(()) };
        let constants = FramingConstants {
            origin_px: framing.origin_px.into(),
            scale: framing.scale.into(),
            border: framing.border.map(|channel| f32::from(channel) / 255.0),
            is_smooth: framing.is_smooth.into(),
            is_linear: output.desc().is_linear().into(),
            _padding: [0; 3],
        };
        self.0.draw(frame, &[], &[canvas], &constants, output)
    }
}
