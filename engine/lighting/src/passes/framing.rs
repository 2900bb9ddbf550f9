//! Scaling a finished picture into a part of what is shown.

use timberline_gpu::{Attachment, Encoder, Image, Load};

use super::pass::{Configuration, Pass};
use crate::uniforms::FramingConstants;
use crate::{Framing, Pipelines, Recorder, Result, ScreenPass};

pub(crate) struct FramingPass(ScreenPass);

impl Pass for FramingPass {
    fn new(_: &Pipelines, _: &mut Encoder<'_>) -> Result<Self> {
        Ok(Self(ScreenPass::builtin("framing", 1)))
    }

    fn build(&mut self, pipelines: &Pipelines, configuration: &Configuration) -> Result<()> {
        configuration.framed.map_or(Ok(()), |format| self.0.build(pipelines, &[], format))
    }
}

impl FramingPass {
    /// The frame's first view also fills the rest of `output` with the border's colour.
    pub fn record(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        framing: &Framing,
        canvas: &Image,
        output: &Image,
    ) -> Result<()> {
        let keeps_border = frame.view_index > 0;
        let constants = FramingConstants {
            origin_px: framing.origin_px.into(),
            scale: framing.scale.into(),
            border: framing.border.map(|channel| f32::from(channel) / 255.0),
            is_smooth: framing.is_smooth.into(),
            is_linear: output.desc().is_linear().into(),
            keeps_border: keeps_border.into(),
            _padding: [0; 2],
        };
        let target = Attachment::new(output, if keeps_border { Load::Keep } else { Load::Discard });
        self.0.draw_to(frame, &[], &[canvas], &[], &constants, target)
    }
}
