//! The depth pyramid, which occlusion culling tests against.

use bytemuck::Zeroable;
use timberline_gpu::{Binding, Buffer, Group, Layout, Slot};

use crate::targets::ViewBuffer;
use crate::uniforms::Level;
use crate::variants::{Kernel, define};
use crate::{Pipelines, Recorder, Result};

/// The finest level has at most this many texels, so its cost is bounded at any picture size.
const MOST_TEXELS: u32 = 1 << 16;
/// A test reads up to this many texels a side, so no coarser level is needed.
const TOP_EDGE: u32 = 4;
const WORKGROUP: [u32; 2] = [16, 8];

/// The coarsest level is repeated to fill the array.
pub(crate) type Levels = [Level; 12];

fn levels(size_px: [u32; 2]) -> Levels {
    let size = |shift: u32| size_px.map(|edge| edge.div_ceil(1 << shift));
    let shift = (0..).find(|&shift| size(shift).iter().product::<u32>() <= MOST_TEXELS).unwrap_or(0);
    // The longest picture has 14 halvings, and must reach the top within the levels that there are.
    let shift = shift.max(size_px[0].max(size_px[1]).next_power_of_two().ilog2().saturating_sub(13));
    let mut next = Level { start: 0, shift, size: size(shift) };
    std::array::from_fn(|_| {
        let level = next;
        if level.size.iter().any(|&edge| edge > TOP_EDGE) {
            next = Level { start: end(&level), shift: level.shift + 1, size: size(level.shift + 1) };
        }
        level
    })
}

fn end(level: &Level) -> u32 {
    level.start + level.size[0] * level.size[1]
}

pub(crate) struct DepthPyramid {
    layout: Layout,
    kernel: Kernel,
    depths: ViewBuffer,
}

impl DepthPyramid {
    pub fn new(pipelines: &Pipelines) -> Result<Self> {
        let layout = Layout::new(pipelines.gpu(), &[Slot::Texture, Slot::StorageMut])?;
        let kernel = Kernel::new("depth_pyramid", &[&pipelines.empty, &layout]);
        Ok(Self { layout, kernel, depths: ViewBuffer::new() })
    }

    pub fn build(&mut self, pipelines: &Pipelines) -> Result<()> {
        self.kernel.build_all(pipelines, |_| true)
    }

    /// The view's pyramid, and its shape.
    pub fn get(&self, frame: &mut Recorder<'_, '_>) -> Result<(Buffer, Levels)> {
        let levels = levels(frame.size_px());
        Ok((frame.buffer(self.depths, u64::from(end(&levels[levels.len() - 1])) * 4)?, levels))
    }

    /// Fills the view's pyramid from the depth buffer.
    pub fn record(&mut self, frame: &mut Recorder<'_, '_>) -> Result<()> {
        let (buffer, levels) = self.get(frame)?;
        let depths = frame.depths()?;
        let bindings = [Binding::Image(&depths), Binding::Buffer(buffer.whole())];
        let groups = [Group { index: 1, layout: &self.layout, bindings: &bindings }];
        let mut source = Level { size: frame.size_px(), ..Level::zeroed() };
        for level in levels.chunk_by(|a, b| a.start == b.start).map(|alike| alike[0]) {
            let pipeline = self.kernel.get(frame.pipelines.gpu(), &[define("FIRST", level.start == 0)])?;
            let workgroups = [level.size[0].div_ceil(WORKGROUP[0]), level.size[1].div_ceil(WORKGROUP[1]), 1];
            frame.encoder.dispatch(pipeline, &groups, &[source, level], workgroups)?;
            source = level;
        }
        frame.encoder.mark("depth pyramid");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_cover_any_picture_and_reach_the_top() {
        for size_px in [[1, 1], [5, 3], [801, 601], [16_384, 1], [3, 16_384], [16_384, 16_384]] {
            let levels = levels(size_px);
            for level in levels {
                assert!((0..2).all(|axis| level.size[axis] << level.shift >= size_px[axis]), "{size_px:?}");
            }
            assert!(levels[11].size.iter().all(|&edge| edge <= TOP_EDGE), "{size_px:?}");
            assert!(end(&levels[11]) < 3 * MOST_TEXELS);
        }
    }
}
