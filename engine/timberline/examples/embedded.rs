//! Draws into an image that the host made, on the host's Vulkan device, inside the host's own loop. Writes
//! `embedded.png`.
//!
//!     cargo run --release -p timberline --example embedded -- WORLD

#![allow(unsafe_code)]

use timberline::render::gpu::{Access, HostDevice, Image, ImageDesc, ash, vk};
use timberline::render::{Gpu, Settings, lighting_parser};
use timberline::{ISceneParser, World, WorldScene};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SIZE_PX: [u32; 2] = [640, 360];
const FORMAT: vk::Format = vk::Format::R8G8B8A8_SRGB;

/// All that Timberline adds to a program that has a renderer of its own. Gives the last frame's pixels.
fn fly(host: &Host, scene: &mut dyn ISceneParser) -> Result<Vec<u8>> {
    // SAFETY: the host enabled the features that `borrow` names, and outlives all that is made here.
    let gpu = unsafe { Gpu::borrow(host.handles.clone()) }?;
    let desc = ImageDesc::target(FORMAT, SIZE_PX);
    // SAFETY: the image matches `desc`, and the host leaves its layout alone.
    let target = unsafe { Image::borrow(&gpu, host.image, desc, vk::ImageLayout::UNDEFINED) }?;
    let mut lighting = lighting_parser(&gpu, Settings::default())?;

    // Frames never wait for files, so the picture fills in over the first few.
    for frame in 0.. {
        // This submits to the host's queue, and ends with the barrier that a copy from the image needs.
        lighting.draw_to(scene, &target, Access::CopyFrom)?;
        host.copy_image_to_buffer()?;
        if frame >= 3 && scene.is_settled() {
            break;
        }
    }
    host.read_buffer()
}

fn main() -> Result<()> {
    let world = World::open(std::env::args_os().nth(1).ok_or("name a compiled world")?)?;
    let pixels = fly(&Host::new()?, &mut WorldScene::new(&world))?;
    image::save_buffer("embedded.png", &pixels, SIZE_PX[0], SIZE_PX[1], image::ColorType::Rgba8)?;
    println!("wrote embedded.png");
    Ok(())
}

/// Stands for the host's renderer, in plain Vulkan. Its use for the picture is to copy it to a buffer.
struct Host {
    handles: HostDevice,
    image: vk::Image,
    buffer: vk::Buffer,
    /// Of the image and of the buffer.
    memory: [vk::DeviceMemory; 2],
    pool: vk::CommandPool,
    copy: vk::CommandBuffer,
}

const PICTURE_BYTES: u64 = SIZE_PX[0] as u64 * SIZE_PX[1] as u64 * 4;

fn open_device() -> Result<HostDevice> {
    // SAFETY: each handle is made here, from structures that outlive the call.
    unsafe {
        let entry = ash::Entry::load()?;
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let instance =
            entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
        let physical = *instance.enumerate_physical_devices()?.first().ok_or("no Vulkan device")?;
        let flags = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        let families = instance.get_physical_device_queue_family_properties(physical);
        let queue_family = families.iter().position(|it| it.queue_flags.contains(flags)).ok_or("no queue")? as u32;

        let features = vk::PhysicalDeviceFeatures::default()
            .multi_draw_indirect(true)
            .draw_indirect_first_instance(true)
            .depth_clamp(true);
        let mut v12 = vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true);
        let mut v13 = vk::PhysicalDeviceVulkan13Features::default().dynamic_rendering(true).synchronization2(true);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(queue_family).queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_features(&features);
        let device = instance.create_device(physical, &info.push_next(&mut v12).push_next(&mut v13), None)?;
        let queue = device.get_device_queue(queue_family, 0);
        Ok(HostDevice { entry, instance, physical, device, features, queue, queue_family })
    }
}

fn allocate(
    host: &HostDevice,
    needs: vk::MemoryRequirements,
    flags: vk::MemoryPropertyFlags,
) -> Result<vk::DeviceMemory> {
    // SAFETY: the handles belong together.
    unsafe {
        let kinds = host.instance.get_physical_device_memory_properties(host.physical).memory_types;
        let fits = |&kind: &u32| {
            needs.memory_type_bits >> kind & 1 == 1 && kinds[kind as usize].property_flags.contains(flags)
        };
        let kind = (0..32).find(fits).ok_or("no memory of that kind")?;
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(kind);
        Ok(host.device.allocate_memory(&info, None)?)
    }
}

impl Host {
    fn new() -> Result<Self> {
        use vk::MemoryPropertyFlags as Flags;
        let handles = open_device()?;
        let (device, extent) = (&handles.device, vk::Extent3D { width: SIZE_PX[0], height: SIZE_PX[1], depth: 1 });
        // SAFETY: each handle is made here, from structures that outlive the call.
        unsafe {
            let info = vk::ImageCreateInfo::default()
                .image_type(vk::ImageType::TYPE_2D)
                .format(FORMAT)
                .extent(extent)
                .mip_levels(1)
                .array_layers(1)
                .samples(vk::SampleCountFlags::TYPE_1)
                .usage(ImageDesc::target(FORMAT, SIZE_PX).usage);
            let image = device.create_image(&info, None)?;
            let info = vk::BufferCreateInfo::default().size(PICTURE_BYTES).usage(vk::BufferUsageFlags::TRANSFER_DST);
            let buffer = device.create_buffer(&info, None)?;
            let readable = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
            let memory = [
                allocate(&handles, device.get_image_memory_requirements(image), Flags::DEVICE_LOCAL)?,
                allocate(&handles, device.get_buffer_memory_requirements(buffer), readable)?,
            ];
            device.bind_image_memory(image, memory[0], 0)?;
            device.bind_buffer_memory(buffer, memory[1], 0)?;

            let info = vk::CommandPoolCreateInfo::default().queue_family_index(handles.queue_family);
            let pool = device.create_command_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let copy = device.allocate_command_buffers(&info)?[0];
            let layer = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR).layer_count(1);
            let region = [vk::BufferImageCopy::default().image_subresource(layer).image_extent(extent)];
            let to_host = [vk::MemoryBarrier2::default()
                .src_stage_mask(vk::PipelineStageFlags2::COPY)
                .src_access_mask(vk::AccessFlags2::TRANSFER_WRITE)
                .dst_stage_mask(vk::PipelineStageFlags2::HOST)
                .dst_access_mask(vk::AccessFlags2::HOST_READ)];
            device.begin_command_buffer(copy, &vk::CommandBufferBeginInfo::default())?;
            device.cmd_copy_image_to_buffer(copy, image, vk::ImageLayout::TRANSFER_SRC_OPTIMAL, buffer, &region);
            device.cmd_pipeline_barrier2(copy, &vk::DependencyInfo::default().memory_barriers(&to_host));
            device.end_command_buffer(copy)?;
            Ok(Self { handles, image, buffer, memory, pool, copy })
        }
    }

    fn copy_image_to_buffer(&self) -> Result<()> {
        let (HostDevice { device, queue, .. }, commands) = (&self.handles, [self.copy]);
        // SAFETY: nothing else uses the queue now, and the last submission of these commands has ended.
        unsafe {
            device.queue_submit(*queue, &[vk::SubmitInfo::default().command_buffers(&commands)], vk::Fence::null())?;
            Ok(device.queue_wait_idle(*queue)?)
        }
    }

    fn read_buffer(&self) -> Result<Vec<u8>> {
        // SAFETY: the queue is idle, and the mapping is as long as the slice.
        unsafe {
            let start = self.handles.device.map_memory(self.memory[1], 0, PICTURE_BYTES, Default::default())?;
            let bytes = std::slice::from_raw_parts(start.cast::<u8>(), PICTURE_BYTES as usize).to_vec();
            self.handles.device.unmap_memory(self.memory[1]);
            Ok(bytes)
        }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let HostDevice { device, instance, .. } = &self.handles;
        // SAFETY: the queue is idle, and all that borrowed these is gone.
        unsafe {
            device.destroy_command_pool(self.pool, None);
            device.destroy_buffer(self.buffer, None);
            device.destroy_image(self.image, None);
            self.memory.into_iter().for_each(|memory| device.free_memory(memory, None));
            device.destroy_device(None);
            instance.destroy_instance(None);
        }
    }
}

#[test]
fn the_host_gets_the_picture_that_the_engine_draws_on_its_own() -> Result<()> {
    use timberline::render::{BufferKind, GpuOptions};

    let world = World::open(timberline_testkit::frozen_world())?;
    let embedded = fly(&Host::new()?, &mut WorldScene::new(&world))?;
    let mut settings = Settings::default();
    settings.samples = Some(1);
    let mut lighting = lighting_parser(&Gpu::new(&GpuOptions::default())?, settings)?;
    let own = lighting.still(
        &mut WorldScene::new(&World::open(timberline_testkit::frozen_world())?),
        SIZE_PX,
        BufferKind::Color,
    )?;
    let difference = timberline_testkit::difference(SIZE_PX, &embedded, own.rgba8().unwrap());
    assert!(difference.mean < 0.05, "{difference:?}");
    Ok(())
}
