//! Measuring how near and how far a view's surfaces are, so that later frames can fit their cascades to that.

use timberline_gpu::{Access, Binding, Buffer, Encoder, FRAMES_IN_FLIGHT, Group, Layout, Memory, Slot};

use super::pass::{Configuration, Pass};
use crate::recorder::view_bindings;
use crate::uniforms::DepthRangeBits;
use crate::variants::Kernel;
use crate::{Pipelines, Recorder, Result};

const RANGE_BYTES: u64 = size_of::<DepthRangeBits>() as u64;

/// The edge of the square of pixels that one workgroup reads.
const WORKGROUP_PX: u32 = 64;

/// One view's measurements on their way to the host.
#[derive(Default)]
pub(crate) struct DepthReadback {
    buffers: [Option<Buffer>; FRAMES_IN_FLIGHT],
    is_unread: [bool; FRAMES_IN_FLIGHT],
}

impl DepthReadback {
    pub fn discard(&mut self) {
        self.is_unread = Default::default();
    }

    /// The nearest and farthest distance that the last submission in a slot measured, which must be done. The inner
    /// `None` is a depth buffer with nothing in it.
    pub fn take(&mut self, slot: usize) -> Option<Option<[f64; 2]>> {
        let buffer = self.buffers[slot].as_ref().filter(|_| std::mem::take(&mut self.is_unread[slot]))?;
        let bits: DepthRangeBits = buffer.read(bytemuck::pod_read_unaligned);
        let range_m = [!bits.inverted_nearest_bits, bits.farthest_bits].map(|bits| f64::from(f32::from_bits(bits)));
        Some((bits.farthest_bits != 0).then_some(range_m))
    }
}

pub(crate) struct DepthRange {
    layout: Layout,
    kernel: Kernel,
    range: Buffer,
}

impl Pass for DepthRange {
    fn new(pipelines: &Pipelines, _: &mut Encoder<'_>) -> Result<Self> {
        let layout = Layout::new(pipelines.gpu(), &[Slot::Texture, Slot::StorageMut])?;
        let kernel = Kernel::new("depth_range", &[&pipelines.view, &layout]);
        Ok(Self { layout, kernel, range: pipelines.gpu().heap().buffer(RANGE_BYTES, Memory::Device)? })
    }

    fn build(&mut self, pipelines: &Pipelines, configuration: &Configuration) -> Result<()> {
        self.kernel.build_all(pipelines, |_| configuration.preset.shadows)
    }
}

impl DepthRange {
    pub fn record(&mut self, frame: &mut Recorder<'_, '_>, readback: &mut DepthReadback) -> Result<()> {
        let pipelines = frame.pipelines;
        let depths = frame.depths()?;
        let groups = [
            Group { index: 0, layout: &pipelines.view, bindings: &view_bindings(&frame.view, pipelines) },
            Group {
                index: 1,
                layout: &self.layout,
                bindings: &[Binding::Image(&depths), Binding::Buffer(self.range.whole())],
            },
        ];
        let [columns, rows] = frame.plan.size_px.map(|edge| edge.div_ceil(WORKGROUP_PX));
        frame.encoder.clear_buffer(self.range.whole());
        frame.encoder.compute(
            "depth_range",
            self.kernel.get(pipelines.gpu(), &[])?,
            &groups,
            &(),
            [columns, rows, 1],
        )?;

        let slot = frame.encoder.slot();
        let buffer = match &mut readback.buffers[slot] {
            Some(buffer) => buffer,
            none => none.insert(pipelines.gpu().heap().buffer(RANGE_BYTES, Memory::Readback)?),
        };
        frame.encoder.copy_buffer(self.range.whole(), buffer, 0);
        frame.encoder.prepare_buffer(buffer, Access::HostRead);
        readback.is_unread[slot] = true;
        Ok(())
    }
}
