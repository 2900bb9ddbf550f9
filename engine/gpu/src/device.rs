//! The device and its one queue.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use ash::vk;

use crate::allocator::Allocator;
use crate::faults::{Faults, STRICT_MEMORY_BYTES};
use crate::instance::{Instance, lifetime_lock};
use crate::pipeline_cache::PipelineCache;
use crate::requirements::{Limits, Offer, name_of};
use crate::retire::{Garbage, Retired};
use crate::select;
use crate::sync::lock;
use crate::{Error, Result};

/// The least `maxStorageBufferRange` that Vulkan allows.
pub(crate) const MAX_BINDING_BYTES: u64 = 128 << 20;

/// How to open a device.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GpuOptions {
    /// Turns on the validation layer, synchronization included. See [`Gpu::check_validation`].
    pub validate: bool,
    /// Part of the name of the device to use. The default is `TIMBERLINE_DEVICE`, else the fastest kind.
    pub device: Option<String>,
    /// A file that keeps compiled pipelines from run to run.
    pub pipeline_cache: Option<PathBuf>,
    /// Behaves as a device without BC textures.
    pub without_bc: bool,
    /// Behaves as a device that runs out of memory once a heap made by [`Heap::new`](crate::Heap::new) holds this much.
    pub fail_above_bytes: Option<u64>,
    /// Behaves as a device whose storage bindings are at most this large.
    pub max_binding_bytes: Option<u64>,
    /// Behaves as the hardest device that the engine accepts: it has the least limits, 1 GiB of memory in at most 4,096
    /// allocations, and garbage in fresh memory and discarded attachments. `TIMBERLINE_STRICT=1` sets it too.
    pub strict: bool,
    /// Passes for a discrete card, and so gets a card's default settings.
    pub as_card: bool,
}

impl GpuOptions {
    /// The defaults, with or without validation.
    pub fn validating(validate: bool) -> Self {
        Self { validate, ..Self::default() }
    }
}

/// What a device is and can do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Its name.
    pub name: String,
    /// True for a software driver.
    pub is_cpu: bool,
    /// Whether it samples BC textures.
    pub has_bc: bool,
    /// Whether it filters 32-bit float textures.
    pub filters_f32: bool,
    /// 1 if it has no anisotropic filtering.
    pub max_anisotropy: f32,
    /// The longest edge of an image.
    pub max_image_px: u32,
    /// The bits of a pixel to which its rasteriser rounds vertices: from 4 to 8, which most devices have.
    pub subpixel_bits: u32,
    /// The size of its largest heap of device-local memory.
    pub memory_bytes: u64,
    /// True if that memory is the host's too, as on a CPU or an integrated device.
    pub shares_host_memory: bool,
    /// The largest storage binding to use: at most 128 MiB, which every device takes.
    pub max_binding_bytes: u64,
}

/// A device that the host made. See [`Gpu::borrow`].
#[derive(Clone)]
pub struct HostDevice {
    /// The loader.
    pub entry: ash::Entry,
    /// An instance for Vulkan 1.3.
    pub instance: ash::Instance,
    /// What `device` was made from.
    pub physical: vk::PhysicalDevice,
    /// The device.
    pub device: ash::Device,
    /// The core features that are enabled on it.
    pub features: vk::PhysicalDeviceFeatures,
    /// A queue for graphics and compute.
    pub queue: vk::Queue,
    /// That queue's family.
    pub queue_family: u32,
}

pub(crate) struct Device {
    pub raw: ash::Device,
    pub physical: vk::PhysicalDevice,
    /// Held by the one encoder that is recording.
    pub queue: Mutex<vk::Queue>,
    pub queue_family: u32,
    pub timeline: vk::Semaphore,
    /// The timeline value of the submission that is being recorded, or else of the last.
    pub newest: AtomicU64,
    pub retired: Mutex<Retired>,
    pub allocator: Arc<Allocator>,
    pub fail_above_bytes: Option<u64>,
    pub descriptor_pools: Mutex<Vec<vk::DescriptorPool>>,
    pub cache: PipelineCache,
    pub pipelines_built: AtomicU64,
    pub barrier_calls: AtomicU64,
    pub lost: AtomicBool,
    /// Whether a wait has timed out. Unlike a device that its driver calls lost, it may still be at work.
    hung: AtomicBool,
    /// How long a submission may take before the device counts as hung.
    timeout_ns: u64,
    pub faults: Faults,
    pub limits: Limits,
    pub info: DeviceInfo,
    /// 0 if the queue has no timestamps.
    pub tick_ns: f32,
    pub presents: bool,
    /// What it was opened with; `None` if it is borrowed.
    options: Option<GpuOptions>,
    pub instance: Instance,
}

/// A handle to a device. Clones share it, and everything made from it keeps it alive.
#[derive(Clone)]
pub struct Gpu(pub(crate) Arc<Device>);

impl PartialEq for Gpu {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Gpu {
    /// Opens the best device. With none, the error says what to install.
    pub fn new(options: &GpuOptions) -> Result<Self> {
        let instance = Instance::new(options.validate)?;
        let wanted = options.device.clone().or_else(|| std::env::var("TIMBERLINE_DEVICE").ok());
        let (offer, queue_family) = select::choose(&instance.raw, wanted.as_deref())?;
        let (raw, features, presents) = select::open(&instance, &offer, queue_family)?;
        // SAFETY: `open` asked for this queue.
        let queue = unsafe { raw.get_device_queue(queue_family, 0) };
        let mut device = Device::new(instance, (offer.physical, queue_family), raw, &features, queue, options)?;
        device.options = Some(options.clone());
        device.presents = presents;
        Ok(Self(Arc::new(device)))
    }

    /// Opens the best device anew, with the options of this one. That is the way on once this one is lost.
    pub fn reopen(&self) -> Result<Self> {
        let borrowed = || Error::Unsupported("a borrowed device can be replaced only by its host".into());
        Self::new(self.0.options.as_ref().ok_or_else(borrowed)?)
    }

    /// Works on a device that the host made, and never destroys it.
    ///
    /// # Safety
    /// The handles must be valid, belong together, and outlive this `Gpu` and all that is made from it. The host must
    /// not use the queue during a call that records. These features must be enabled: `multiDrawIndirect`,
    /// `drawIndirectFirstInstance`, `depthClamp`, `timelineSemaphore`, `dynamicRendering` and `synchronization2`.
    pub unsafe fn borrow(host: HostDevice) -> Result<Self> {
        let report = Offer::new(&host.instance, host.physical).report();
        if !report.lacks.is_empty() {
            return Err(Error::NoDevice(format!("{} lacks {}", report.name, report.lacks.join(", "))));
        }
        let instance = Instance::borrowed(host.entry, host.instance);
        let (choice, options) = ((host.physical, host.queue_family), GpuOptions::default());
        Ok(Self(Arc::new(Device::new(instance, choice, host.device, &host.features, host.queue, &options)?)))
    }

    /// What the device is and can do.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// How many pipelines have been built so far.
    pub fn pipelines_built(&self) -> u64 {
        self.0.pipelines_built.load(Ordering::Relaxed)
    }

    /// How many calls of `vkCmdPipelineBarrier2` have been recorded so far.
    pub fn barrier_calls(&self) -> u64 {
        self.0.barrier_calls.load(Ordering::Relaxed)
    }

    /// From now on the device acts as a lost one, to try out recovery.
    pub fn simulate_loss(&self) {
        self.0.lost.store(true, Ordering::Relaxed);
    }

    /// Has one allocation run out of memory, after this many others. `None` calls that off. True if an earlier request
    /// had yet to take effect.
    pub fn simulate_failed_allocation(&self, after: Option<u64>) -> bool {
        self.0.faults.fail_after(after)
    }

    /// Fails with the validation messages since the last call, if there are any.
    pub fn check_validation(&self) -> Result<()> {
        let messages = std::mem::take(&mut *lock(&self.0.instance.messages));
        if messages.is_empty() { Ok(()) } else { Err(Error::Validation(messages)) }
    }

    /// Waits for all that was submitted, and frees all that was dropped. It blocks while an encoder is recording.
    pub fn wait_idle(&self) -> Result<()> {
        let _queue = lock(&self.0.queue);
        self.0.wait(self.0.newest.load(Ordering::Acquire))?;
        self.0.collect()
    }
}

impl Device {
    fn new(
        instance: Instance,
        (physical, queue_family): (vk::PhysicalDevice, u32),
        raw: ash::Device,
        features: &vk::PhysicalDeviceFeatures,
        queue: vk::Queue,
        options: &GpuOptions,
    ) -> Result<Self> {
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        // SAFETY: the handles are valid and belong together.
        let timeline = unsafe { raw.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None) }?;
        // SAFETY: `physical` came from `instance`, and these calls only read.
        let (properties, families, f32_format, memory) = unsafe {
            (
                instance.raw.get_physical_device_properties(physical),
                instance.raw.get_physical_device_queue_family_properties(physical),
                instance.raw.get_physical_device_format_properties(physical, vk::Format::R32_SFLOAT),
                instance.raw.get_physical_device_memory_properties(physical),
            )
        };
        let local_heaps =
            memory.memory_heaps_as_slice().iter().filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        let limits = &properties.limits;
        let is_strict = options.strict || std::env::var_os("TIMBERLINE_STRICT").is_some_and(|value| value == "1");
        let is_cpu = properties.device_type == vk::PhysicalDeviceType::CPU;
        let memory_bytes = local_heaps.map(|heap| heap.size).max().unwrap_or(0);
        let info = DeviceInfo {
            name: name_of(&properties),
            is_cpu: is_cpu && !options.as_card,
            has_bc: features.texture_compression_bc != 0 && !options.without_bc,
            filters_f32: f32_format
                .optimal_tiling_features
                .contains(vk::FormatFeatureFlags::SAMPLED_IMAGE_FILTER_LINEAR),
            max_anisotropy: if features.sampler_anisotropy != 0 { limits.max_sampler_anisotropy } else { 1.0 },
            subpixel_bits: limits.sub_pixel_precision_bits.min(8),
            max_image_px: limits.max_image_dimension2_d,
            memory_bytes: if is_strict { memory_bytes.min(STRICT_MEMORY_BYTES) } else { memory_bytes },
            shares_host_memory: properties.device_type != vk::PhysicalDeviceType::DISCRETE_GPU && !options.as_card,
            max_binding_bytes: options.max_binding_bytes.map_or(MAX_BINDING_BYTES, |max| max.min(MAX_BINDING_BYTES)),
        };
        let has_timestamps = families[queue_family as usize].timestamp_valid_bits > 0;
        Ok(Self {
            cache: PipelineCache::new(&raw, options.pipeline_cache.clone())?,
            raw,
            physical,
            queue: Mutex::new(queue),
            queue_family,
            timeline,
            newest: AtomicU64::new(0),
            retired: Mutex::default(),
            allocator: Arc::default(),
            fail_above_bytes: options.fail_above_bytes,
            descriptor_pools: Mutex::default(),
            pipelines_built: AtomicU64::new(0),
            barrier_calls: AtomicU64::new(0),
            lost: AtomicBool::new(false),
            hung: AtomicBool::new(false),
            // A CPU can need many minutes for one frame.
            timeout_ns: 1_000_000_000 * if is_cpu { 3600 } else { 30 },
            faults: Faults::new(is_strict),
            limits: if is_strict { Limits::NEEDED } else { Limits::of(limits) },
            info,
            tick_ns: if has_timestamps { limits.timestamp_period } else { 0.0 },
            presents: false,
            options: None,
            instance,
        })
    }

    /// Destroys `garbage` once every submission that has been begun so far is done.
    pub fn retire(&self, garbage: Garbage) {
        lock(&self.retired).push(self.newest.load(Ordering::Acquire), garbage);
    }

    /// Destroys what no submission can be using any more.
    pub fn collect(&self) -> Result<()> {
        // SAFETY: the semaphore lives as long as `self`.
        let done = unsafe { self.raw.get_semaphore_counter_value(self.timeline) }?;
        lock(&self.retired).destroy(&self.raw, done, &self.descriptor_pools)
    }

    /// Waits until the timeline reaches `value`.
    pub fn wait(&self, value: u64) -> Result<()> {
        if self.lost.load(Ordering::Relaxed) {
            return Err(Error::DeviceLost);
        }
        let semaphores = [self.timeline];
        let values = [value];
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        // SAFETY: the semaphore lives as long as `self`.
        let waited = unsafe { self.raw.wait_semaphores(&info, self.timeout_ns) };
        self.hung.fetch_or(waited == Err(vk::Result::TIMEOUT), Ordering::Relaxed);
        Ok(waited.inspect_err(|_| self.lost.store(true, Ordering::Relaxed))?)
    }

    /// Waits until the queue uses nothing of ours, even on a lost device, and destroys all that was dropped. It fails on a
    /// hung one, where destroying anything could hang as well. With `waits_for_all`, presentation has finished too.
    pub fn drain(&self, waits_for_all: bool) -> Result<()> {
        let queue = lock(&self.queue);
        let is_lost = self.wait(self.newest.load(Ordering::Acquire)).is_err();
        if self.hung.load(Ordering::Relaxed) {
            return Err(Error::DeviceLost);
        }
        // SAFETY: this holds the queue. On a lost device the wait ends too, and its objects may then be destroyed.
        match (is_lost || waits_for_all).then(|| unsafe { self.raw.queue_wait_idle(*queue) }) {
            None | Some(Ok(()) | Err(vk::Result::ERROR_DEVICE_LOST)) => {}
            Some(Err(error)) => return Err(error.into()),
        }
        lock(&self.retired).destroy(&self.raw, u64::MAX, &self.descriptor_pools)
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        if self.drain(false).is_err() {
            std::mem::forget(self.allocator.clone());
            self.instance.leak();
            return;
        }
        // SAFETY: the queue is done with all of ours, and every object that was made from this has been dropped.
        unsafe {
            self.cache.save_and_destroy(&self.raw);
            lock(&self.descriptor_pools).drain(..).for_each(|pool| self.raw.destroy_descriptor_pool(pool, None));
            self.raw.destroy_semaphore(self.timeline, None);
            if self.options.is_some() {
                let _destroying = lifetime_lock();
                self.raw.destroy_device(None);
            }
        }
    }
}
