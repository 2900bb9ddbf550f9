//! Objects that were dropped, and wait for the device to be done with them.

use std::collections::VecDeque;
use std::sync::Mutex;

use ash::vk;

use crate::Result;
use crate::allocator::Allocation;
use crate::sync::lock;

pub(crate) enum Garbage {
    Buffer(vk::Buffer),
    Image(vk::Image),
    View(vk::ImageView),
    Memory(Allocation),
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

/// Dropped objects in order, each with the timeline value after which it can be destroyed.
#[derive(Default)]
pub(crate) struct Retired(VecDeque<(u64, Garbage)>);

impl Retired {
    pub fn push(&mut self, timeline_value: u64, mut garbage: Garbage) {
        if let Garbage::Memory(allocation) = &mut garbage {
            allocation.mark_retiring();
        }
        self.0.push_back((timeline_value, garbage));
    }

    /// Destroys what was retired at or before `done`, a value that the timeline of `raw` has reached.
    pub fn destroy(
        &mut self,
        raw: &ash::Device,
        done: u64,
        descriptor_pools: &Mutex<Vec<vk::DescriptorPool>>,
    ) -> Result<()> {
        while let Some((_, garbage)) = self.0.pop_front_if(|(value, _)| *value <= done) {
            // SAFETY: its owner is gone, and so is the last submission that was recorded while the owner lived.
            unsafe {
                match garbage {
                    Garbage::Buffer(buffer) => raw.destroy_buffer(buffer, None),
                    Garbage::Image(image) => raw.destroy_image(image, None),
                    Garbage::View(view) => raw.destroy_image_view(view, None),
                    Garbage::Memory(allocation) => allocation.free()?,
                    Garbage::Sampler(sampler) => raw.destroy_sampler(sampler, None),
                    Garbage::SetLayout(layout) => raw.destroy_descriptor_set_layout(layout, None),
                    Garbage::Set(pool, set) => {
                        let _pools = lock(descriptor_pools);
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
