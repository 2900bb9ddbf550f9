//! How long each pass took on the device.

use ash::vk;

use crate::retire::Garbage;
use crate::{Gpu, Result};

/// Passes after this many in one submission are not timed.
const MAX_PASSES: usize = 512;

/// The device's time in all of a submission's passes of one name.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PassTime {
    /// The name.
    pub name: &'static str,
    /// The time.
    pub gpu_ms: f64,
}

impl PassTime {
    /// Adds this to the entry of the same name, or as a new one.
    pub fn add_to(self, times: &mut Vec<Self>) {
        match times.iter_mut().find(|time| time.name == self.name) {
            Some(time) => time.gpu_ms += self.gpu_ms,
            None => times.push(self),
        }
    }
}

/// One timestamp at the start of a submission and one after each pass, so that the times add up to the whole.
pub(crate) struct Timestamps {
    gpu: Gpu,
    pool: vk::QueryPool,
    names: Vec<&'static str>,
}

impl Timestamps {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let info =
            vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(MAX_PASSES as u32);
        // SAFETY: `info` points to nothing.
        let pool = unsafe { gpu.0.raw.create_query_pool(&info, None) }?;
        Ok(Self { gpu: gpu.clone(), pool, names: Vec::with_capacity(MAX_PASSES) })
    }

    pub fn start(&mut self, commands: vk::CommandBuffer) {
        self.names.clear();
        // SAFETY: `commands` is recording, and the last submission that used the pool is done.
        unsafe { self.gpu.0.raw.cmd_reset_query_pool(commands, self.pool, 0, MAX_PASSES as u32) };
        self.mark(commands, "");
    }

    /// Records the time since the last mark under `name`.
    pub fn mark(&mut self, commands: vk::CommandBuffer, name: &'static str) {
        if self.names.len() < MAX_PASSES && self.gpu.0.tick_ns > 0.0 {
            let stage = vk::PipelineStageFlags2::ALL_COMMANDS;
            let query = self.names.len() as u32;
            // SAFETY: `commands` is recording, and `start` has reset the query.
            unsafe { self.gpu.0.raw.cmd_write_timestamp2(commands, stage, self.pool, query) };
            self.names.push(name);
        }
    }

    /// Adds the times of a submission that is done to `times`, once.
    pub fn collect(&mut self, times: &mut Vec<PassTime>) -> Result<()> {
        let ticks = &mut [0u64; MAX_PASSES][..self.names.len()];
        if ticks.len() > 1 {
            // SAFETY: the submission that wrote these queries is done.
            match unsafe { self.gpu.0.raw.get_query_pool_results(self.pool, 0, ticks, vk::QueryResultFlags::TYPE_64) } {
                // Some drivers resolve timestamps after the submission has signalled. That frame then has no times.
                Err(vk::Result::NOT_READY) => self.names.clear(),
                other => other?,
            }
        }
        for (name, pair) in self.names.drain(..).skip(1).zip(ticks.windows(2)) {
            let gpu_ms = pair[1].saturating_sub(pair[0]) as f64 * f64::from(self.gpu.0.tick_ns) * 1e-6;
            PassTime { name, gpu_ms }.add_to(times);
        }
        Ok(())
    }
}

impl Drop for Timestamps {
    fn drop(&mut self) {
        self.gpu.0.retire(Garbage::QueryPool(self.pool));
    }
}

#[cfg(test)]
mod tests {
    use crate::{Frames, Gpu, GpuOptions};

    #[test]
    fn times_that_are_not_ready_are_skipped() {
        let mut frames = Frames::new(&Gpu::new(&GpuOptions::default()).unwrap()).unwrap();
        let mut times = Vec::new();
        for is_written in [false, true] {
            let mut encoder = frames.begin().unwrap();
            if is_written {
                encoder.mark("pass")
            } else {
                encoder.slot.timestamps.names.push("pass")
            }
            encoder.submit().unwrap();
            frames.finish().unwrap();
            frames.take_times(&mut times);
            assert_eq!(times.len(), usize::from(is_written));
        }
    }
}
