//! Objects that were dropped, and wait for the device to be done with them.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;

use ash::vk;

use crate::Result;
use crate::device::{Device, lock};
use crate::heap::Lease;

pub(crate) enum Garbage {
    Buffer(vk::Buffer),
    Image(vk::Image),
    View(vk::ImageView),
    Memory(Lease),
    Sampler(vk::Sampler),
    SetLayout(vk::DescriptorSetLayout),
    Set(vk::DescriptorPool, vk::DescriptorSet),
    DescriptorPool(vk::DescriptorPool),
    PipelineLayout(vk::PipelineLayout),
    Pipeline(vk::Pipeline),
    CommandPool(vk::CommandPool),
    QueryPool(vk::QueryPool),
    Semaphore(vk::Semaphore),
}

/// Each with the timeline value that frees it, in order.
#[derive(Default)]
pub(crate) struct Retired(VecDeque<(u64, Garbage)>);

impl Device {
    pub fn retire(&self, mut garbage: Garbage) {
        if let Garbage::Memory(lease) = &mut garbage {
            lease.mark_retiring();
        }
        lock(&self.retired).0.push_back((self.newest.load(Ordering::Acquire), garbage));
    }

    /// Destroys what no submission can be using any more.
    pub fn collect(&self) -> Result<()> {
        let raw = &self.raw;
        // SAFETY: the semaphore lives as long as `self`.
        let done = unsafe { raw.get_semaphore_counter_value(self.timeline) }?;
        let mut retired = lock(&self.retired);
        while let Some((_, garbage)) = retired.0.pop_front_if(|(value, _)| *value <= done) {
            // SAFETY: its owner is gone, and so is the last submission that was recorded while the owner lived.
            unsafe {
                match garbage {
                    Garbage::Buffer(buffer) => raw.destroy_buffer(buffer, None),
                    Garbage::Image(image) => raw.destroy_image(image, None),
                    Garbage::View(view) => raw.destroy_image_view(view, None),
                    Garbage::Memory(lease) => lease.free()?,
                    Garbage::Sampler(sampler) => raw.destroy_sampler(sampler, None),
                    Garbage::SetLayout(layout) => raw.destroy_descriptor_set_layout(layout, None),
                    Garbage::Set(pool, set) => {
                        let _pools = lock(&self.descriptor_pools);
                        raw.free_descriptor_sets(pool, &[set])?;
                    }
                    Garbage::DescriptorPool(pool) => raw.destroy_descriptor_pool(pool, None),
                    Garbage::PipelineLayout(layout) => raw.destroy_pipeline_layout(layout, None),
                    Garbage::Pipeline(pipeline) => raw.destroy_pipeline(pipeline, None),
                    Garbage::CommandPool(pool) => raw.destroy_command_pool(pool, None),
                    Garbage::QueryPool(pool) => raw.destroy_query_pool(pool, None),
                    Garbage::Semaphore(semaphore) => raw.destroy_semaphore(semaphore, None),
                }
            }
        }
        Ok(())
    }
}
