//! Exposure. It is metered from a small picture of this very frame, so the real one is drawn already exposed, never
//! overflows, and can show emissive colours relative to the display.

use timberline_gpu::{Binding, Buffer, Encoder, Group, Image, ImageDesc, Layout, Memory, Slot};
use timberline_scene::Exposure;

use super::pass::{Configuration, Pass};
use crate::targets::ViewBuffer;
use crate::uniforms::{Adaptation, Metering};
use crate::variants::{Kernel, define};
use crate::{PICTURE_FORMAT, Pipelines, Recorder, Result, ScreenPass, Shader};

const METER_PX: [u32; 2] = [64, 36];

/// The eye's time constant, and the least time that a frame counts for while the scene's clock stands still.
const ADAPTATION_S: f64 = 0.6;
const SHORTEST_FRAME_S: f64 = 1.0 / 120.0;

pub(crate) struct ExposurePass {
    metering: ViewBuffer,
    meter: ScreenPass,
    readings: Image,
    columns: Buffer,
    /// Bound when no plugin has added light.
    black: Image,
    layout: Layout,
    kernel: Kernel,
}

impl Pass for ExposurePass {
    fn new(pipelines: &Pipelines, encoder: &mut Encoder<'_>) -> Result<Self> {
        let gpu = pipelines.gpu();
        let layout = Layout::new(gpu, &[Slot::Texture, Slot::StorageMut, Slot::StorageMut])?;
        Ok(Self {
            metering: ViewBuffer::new(),
            meter: ScreenPass::new("exposure", Shader::builtin("meter"), 3).lit(),
            readings: gpu.heap().image(ImageDesc::target(PICTURE_FORMAT, METER_PX))?,
            columns: gpu.heap().buffer(u64::from(METER_PX[0]) * 8, Memory::Device)?,
            black: encoder.upload_image(PICTURE_FORMAT, [1, 1], &[&[0; 8]])?,
            kernel: Kernel::new("exposure", &[&pipelines.empty, &layout]),
            layout,
        })
    }

    fn build(&mut self, pipelines: &Pipelines, configuration: &Configuration) -> Result<()> {
        self.meter.build(pipelines, &[define("INDIRECT", configuration.preset.indirect)], PICTURE_FORMAT)?;
        self.kernel.build_all(pipelines, |_| true)
    }
}

impl ExposurePass {
    /// The view's [`Metering`].
    pub fn metering(&self, frame: &mut Recorder<'_, '_>) -> Result<Buffer> {
        frame.buffer(self.metering, size_of::<Metering>() as u64)
    }

    /// With `adapts` the exposure moves gradually from the last frame's, if there is one.
    pub fn record(&mut self, frame: &mut Recorder<'_, '_>, adapts: bool) -> Result<()> {
        let plan = frame.plan;
        let step = match plan.previous {
            Some((_, before_s)) if adapts => {
                1.0 - (-(plan.conditions.time_s - before_s).max(SHORTEST_FRAME_S) / ADAPTATION_S).exp()
            }
            _ => 1.0,
        };
        let fixed = match plan.conditions.tone.exposure {
            // The luminance that saturates a sensor of ISO 100.
            Exposure::Ev100(ev100) => 1.0 / (1.2 * ev100.exp2()),
            _ => {
                let added_light = frame.added_light.clone();
                let inputs = [&frame.surfaces()?, &frame.depths()?, added_light.as_ref().unwrap_or(&self.black)];
                let defines = [define("INDIRECT", plan.cache.is_on())];
                self.meter.draw(frame, &defines, &inputs, &(), &self.readings).map(|()| 0.0)?
            }
        };
        let metering = self.metering(frame)?;
        let bindings =
            [Binding::Image(&self.readings), Binding::Buffer(metering.whole()), Binding::Buffer(self.columns.whole())];
        let groups = [Group { index: 1, layout: &self.layout, bindings: &bindings }];
        let pipeline = self.kernel.get(frame.pipelines.gpu(), &[])?;
        Ok(frame.encoder.compute("exposure", pipeline, &groups, &Adaptation { fixed, step: step as f32 }, [1; 3])?)
    }
}
