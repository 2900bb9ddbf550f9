//! Exposure. It is metered from a small picture of this very frame, so the real one is drawn already exposed, never
//! overflows, and can show emissive colours relative to the display.

use timberline_gpu::{Binding, Buffer, Gpu, Group, Image, ImageDesc, Layout, Memory, Pipeline, Slot};
use timberline_scene::Exposure;

use super::cached;
use crate::uniforms::{Adaptation, Metering};
use crate::{PICTURE_FORMAT, Pipelines, Recorder, Result, ScreenPass, Shader};

const METER_PX: [u32; 2] = [64, 36];

/// The eye's time constant, and the least time that a frame counts for while the scene's clock stands still.
const ADAPTATION_S: f64 = 0.6;
const SHORTEST_FRAME_S: f64 = 1.0 / 120.0;

pub(crate) struct ExposurePass {
    pub metering: Buffer,
    meter: ScreenPass,
    readings: Image,
    columns: Buffer,
    layout: Layout,
    pipeline: Option<Pipeline>,
    /// Whether the last frame showed anything to adapt to.
    had_content: bool,
}

impl ExposurePass {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self {
            metering: gpu.heap().buffer(size_of::<Metering>() as u64, Memory::Device)?,
            meter: ScreenPass::new("exposure", Shader::builtin("meter"), 2).lit(),
            readings: gpu.heap().image(ImageDesc::target(PICTURE_FORMAT, METER_PX))?,
            columns: gpu.heap().buffer(u64::from(METER_PX[0]) * 8, Memory::Device)?,
            layout: Layout::new(gpu, &[Slot::Texture, Slot::StorageMut, Slot::StorageMut])?,
            pipeline: None,
            had_content: false,
        })
    }

    pub fn build(&mut self, pipelines: &Pipelines) -> Result<()> {
        self.meter.build(pipelines, &[], PICTURE_FORMAT)?;
        let build = || {
            let code = Shader::builtin("exposure").code(&[])?;
            Ok(Pipeline::compute(pipelines.gpu(), &code.compute, &[&pipelines.empty, &self.layout])?)
        };
        cached(&mut self.pipeline, build).map(drop)
    }

    pub fn record(&mut self, frame: &mut Recorder<'_, '_>, has_content: bool) -> Result<()> {
        let plan = frame.plan;
        let had_content = std::mem::replace(&mut self.had_content, has_content);
        let step = match plan.previous {
            Some((_, before_s)) if had_content => {
                1.0 - (-(plan.time_s - before_s).max(SHORTEST_FRAME_S) / ADAPTATION_S).exp()
            }
            _ => 1.0,
        };
        let fixed = match plan.tone.exposure {
            // The luminance that saturates a sensor of ISO 100.
            Exposure::Ev100(ev100) => 1.0 / (1.2 * ev100.exp2()),
            _ => {
                let inputs = [&frame.surfaces()?, &frame.depths()?];
                self.meter.draw(frame, &[], &inputs, &(), &self.readings).map(|()| 0.0)?
            }
        };
        self.build(frame.pipelines)?;
        let bindings = [
            Binding::Image(&self.readings),
            Binding::Buffer(self.metering.whole()),
            Binding::Buffer(self.columns.whole()),
        ];
        let groups = [Group { index: 1, layout: &self.layout, bindings: &bindings }];
        let pipeline = self.pipeline.as_ref().expect("just built");
        Ok(frame.encoder.compute("exposure", pipeline, &groups, &Adaptation { fixed, step: step as f32 }, [1; 3])?)
    }
}
