//! Recording and submitting, with two frames in flight.

use std::sync::MutexGuard;
use std::sync::atomic::Ordering;

use ash::vk;

use crate::barrier::{self, Access, PendingBarriers};
use crate::retire::Garbage;
use crate::sync::lock;
use crate::timestamps::Timestamps;
use crate::{Buffer, Gpu, Image, PassTime, Result};

/// How many submissions may be unfinished while the next is recorded, that one included.
pub const FRAMES_IN_FLIGHT: usize = 2;

pub(crate) struct FrameSlot {
    gpu: Gpu,
    pool: vk::CommandPool,
    pub commands: vk::CommandBuffer,
    pub descriptor_pools: Vec<vk::DescriptorPool>,
    pub timestamps: Timestamps,
    barriers: PendingBarriers,
    /// Signalled when a window's image may be drawn to.
    pub acquired: vk::Semaphore,
    /// The timeline value of its last submission.
    value: u64,
}

impl FrameSlot {
    fn new(gpu: &Gpu) -> Result<Self> {
        let device = &gpu.0.raw;
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(gpu.0.queue_family);
        let timestamps = Timestamps::new(gpu)?;
        // SAFETY: the infos point to nothing.
        let (pool, commands, acquired) = unsafe {
            let pool = device.create_command_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            (pool, device.allocate_command_buffers(&info)?[0], device.create_semaphore(&Default::default(), None)?)
        };
        Ok(Self {
            gpu: gpu.clone(),
            pool,
            commands,
            descriptor_pools: Vec::new(),
            timestamps,
            barriers: PendingBarriers::default(),
            acquired,
            value: 0,
        })
    }
}

impl Drop for FrameSlot {
    fn drop(&mut self) {
        self.gpu.0.retire(Garbage::CommandPool(self.pool));
        self.gpu.0.retire(Garbage::Semaphore(self.acquired));
        self.descriptor_pools.iter().for_each(|&pool| self.gpu.0.retire(Garbage::DescriptorPool(pool)));
    }
}

/// What recording needs, for each frame in flight.
pub struct Frames {
    gpu: Gpu,
    slots: [FrameSlot; FRAMES_IN_FLIGHT],
    next: usize,
    times: Vec<PassTime>,
}

impl Frames {
    /// With nothing in flight.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self { gpu: gpu.clone(), slots: [FrameSlot::new(gpu)?, FrameSlot::new(gpu)?], next: 0, times: Vec::new() })
    }

    /// Waits for the frame before last, frees what was waiting for it, and starts to record. Other threads that want
    /// to record on this device wait until the encoder is gone.
    pub fn begin(&mut self) -> Result<Encoder<'_>> {
        let device = &self.gpu.0;
        let index = self.next;
        self.next = (index + 1) % FRAMES_IN_FLIGHT;
        let slot = &mut self.slots[index];
        device.wait(slot.value)?;
        device.collect()?;
        slot.timestamps.collect(&mut self.times)?;

        let queue = lock(&device.queue);
        let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the slot's last submission is done.
        unsafe {
            device.raw.reset_command_pool(slot.pool, vk::CommandPoolResetFlags::empty())?;
            for &pool in &slot.descriptor_pools {
                device.raw.reset_descriptor_pool(pool, vk::DescriptorPoolResetFlags::empty())?;
            }
            device.raw.begin_command_buffer(slot.commands, &info)?;
        }
        slot.timestamps.start(slot.commands);
        slot.value = device.newest.fetch_add(1, Ordering::AcqRel) + 1;
        Ok(Encoder { gpu: &self.gpu, slot, index, queue, rendered: None, open: true })
    }

    /// Waits for every submission, and frees what was waiting for them.
    pub fn finish(&mut self) -> Result<()> {
        self.gpu.wait_idle()?;
        let (newer, older) = self.slots.split_at_mut(self.next);
        older.iter_mut().chain(newer).try_for_each(|slot| slot.timestamps.collect(&mut self.times))
    }

    /// Replaces `times` with those of the submissions that were found done since the last call, if any were.
    pub fn take_times(&mut self, times: &mut Vec<PassTime>) {
        if !self.times.is_empty() {
            times.clear();
            times.append(&mut self.times);
        }
    }
}

/// Records one submission. Dropping it submits too, since the resources' states have moved on with what it recorded.
pub struct Encoder<'a> {
    pub(crate) gpu: &'a Gpu,
    pub(crate) slot: &'a mut FrameSlot,
    index: usize,
    pub(crate) queue: MutexGuard<'a, vk::Queue>,
    /// What a window waits for, if one of its images was acquired.
    pub(crate) rendered: Option<vk::Semaphore>,
    open: bool,
}

impl Encoder<'_> {
    /// Which of the frames in flight this is. Whatever the last encoder with this index read is free to be rewritten.
    pub fn slot(&self) -> usize {
        self.index
    }

    /// Records the device's time since the last pass under `name`. Passes do that for themselves; copies do not.
    pub fn mark(&mut self, name: &'static str) {
        self.slot.timestamps.mark(self.slot.commands, name);
    }

    /// Readies a buffer for a use that no pass declares, such as vertices or part of a [`BindGroup`](crate::BindGroup).
    pub fn prepare_buffer(&mut self, buffer: &Buffer, access: Access) {
        let mut state = lock(&buffer.0.state);
        let (next, sides) = barrier::derive(*state, access, false);
        *state = next;
        sides.into_iter().for_each(|sides| self.slot.barriers.add_buffer(sides));
    }

    /// Readies an image for a use that no pass declares, and gives the layout that it is left in.
    pub fn prepare_image(&mut self, image: &Image, access: Access) -> vk::ImageLayout {
        let mut state = lock(&image.0.state);
        let (next, sides) = barrier::derive(*state, access, true);
        *state = next;
        if let Some(sides) = sides {
            if self.slot.barriers.has_image(image.0.raw) {
                self.flush_barriers();
            }
            self.slot.barriers.add_image(image.0.raw, image.desc().whole(), sides);
        }
        access.scope().layout
    }

    /// Records the barriers for all that was prepared. It comes before every command that touches a resource.
    pub(crate) fn flush_barriers(&mut self) {
        let device = &self.gpu.0;
        let commands = self.slot.commands;
        self.slot.barriers.flush(|info| {
            device.barrier_calls.fetch_add(1, Ordering::Relaxed);
            // SAFETY: recording, and outside a render pass, which borrows the encoder.
            unsafe { device.raw.cmd_pipeline_barrier2(commands, info) };
        });
    }

    /// Sends what was recorded to the device, without waiting for it.
    pub fn submit(mut self) -> Result<()> {
        self.close()
    }

    pub(crate) fn close(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.open) {
            return Ok(());
        }
        self.flush_barriers();
        let device = &self.gpu.0;
        let at = |semaphore| {
            vk::SemaphoreSubmitInfo::default().semaphore(semaphore).stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
        };
        let windows = usize::from(self.rendered.is_some());
        let waits = [at(self.slot.acquired).stage_mask(vk::PipelineStageFlags2::COLOR_ATTACHMENT_OUTPUT)];
        let signals = [at(device.timeline).value(self.slot.value), at(self.rendered.unwrap_or_default())];
        let commands = [vk::CommandBufferSubmitInfo::default().command_buffer(self.slot.commands)];
        let info = vk::SubmitInfo2::default()
            .wait_semaphore_infos(&waits[..windows])
            .command_buffer_infos(&commands)
            .signal_semaphore_infos(&signals[..1 + windows]);
        // SAFETY: this encoder holds the queue, and all that it recorded is retired no earlier than its value.
        let submitted = unsafe {
            let ended = device.raw.end_command_buffer(self.slot.commands);
            ended.and_then(|()| device.raw.queue_submit2(*self.queue, &[info], vk::Fence::null()))
        };
        // The timeline would never reach this value, so nothing may wait for it.
        Ok(submitted.inspect_err(|_| device.lost.store(true, Ordering::Relaxed))?)
    }
}

impl Drop for Encoder<'_> {
    fn drop(&mut self) {
        // A failure marks the device as lost, which the next frame reports.
        let _ = self.close();
    }
}
