//! The device layer, on a real driver.

#![allow(unsafe_code)]

use std::process::Command;

use timberline_gpu::*;
use timberline_shaders::Shader;

fn validating() -> Gpu {
    Gpu::new(&GpuOptions::validating(true)).unwrap()
}

/// Uploads, squares in two compute passes, and reads back.
fn assert_computes(gpu: &Gpu) {
    let source = "@group(0) @binding(0) var<storage, read_write> numbers: array<u32>;
        var<immediate> offset: u32;
        @compute @workgroup_size(4) fn compute(@builtin(local_invocation_index) i: u32) {
            numbers[i] = numbers[i] * numbers[i] + offset;
        }";
    let layout = Layout::new(gpu, &[Slot::StorageMut]).unwrap();
    let code = Shader::from_wgsl("squares", source).code(&[]).unwrap();
    let pipeline = Pipeline::compute(gpu, &code.compute, &[&layout]).unwrap();
    let mut frames = Frames::new(gpu).unwrap();
    let mut encoder = frames.begin().unwrap();
    let numbers = encoder.upload_buffer(bytemuck::cast_slice(&[0u32, 1, 2, 3])).unwrap();
    let groups = [Group { index: 0, layout: &layout, bindings: &[Binding::Buffer(numbers.whole())] }];
    for offset in [1u32, 0] {
        encoder.compute("squares", &pipeline, &groups, &offset, [1; 3]).unwrap();
    }
    let result = encoder.download_buffer(numbers.whole()).unwrap();
    encoder.submit().unwrap();
    frames.finish().unwrap();
    assert_eq!(result.read(bytemuck::pod_read_unaligned::<[u32; 4]>), [1, 4, 25, 100]);
    let mut times = Vec::new();
    frames.take_times(&mut times);
    assert!(matches!(times[..], [PassTime { name: "squares", gpu_ms, .. }] if gpu_ms > 0.0), "{times:?}");
    gpu.check_validation().unwrap();
}

#[test]
fn memory_is_counted_until_the_last_submission_is_done_and_never_passes_the_limit() {
    let gpu = validating();
    let heap = Heap::new(&gpu);
    let mut frames = Frames::new(&gpu).unwrap();
    heap.set_limit(Some(3 << 20));
    let mut encoder = frames.begin().unwrap();
    let [from, to] = [(); 2].map(|()| heap.buffer(1 << 20, Memory::Device).unwrap());
    encoder.copy_buffer(from.whole(), &to, 0);
    drop((from, to));
    assert!(heap.is_releasing() && heap.reserved_bytes() == 2 << 20);
    assert!(matches!(heap.buffer(2 << 20, Memory::Device), Err(Error::OverLimit)));
    encoder.submit().unwrap();
    frames.finish().unwrap();
    assert_eq!((heap.reserved_bytes(), heap.peak_bytes(), heap.is_releasing()), (0, 2 << 20, false));
    gpu.check_validation().unwrap();
}

#[test]
fn an_image_that_is_too_large_or_empty_is_an_error() {
    let heap = validating().heap();
    for size_px in [[0, 4], [1 << 20, 4]] {
        let error = heap.image(ImageDesc::target(vk::Format::R8_UNORM, size_px)).err().unwrap();
        assert!(error.to_string().contains("pixels a side"), "{error}");
    }
}

#[test]
fn the_pipeline_cache_is_written_and_survives_damage() {
    let folder = tempfile::tempdir().unwrap();
    let mut options = GpuOptions::validating(true);
    let path = folder.path().join("new/pipelines");
    options.pipeline_cache = Some(path.clone());
    for damage in [false, true, false] {
        assert_computes(&Gpu::new(&options).unwrap());
        let bytes = std::fs::read(&path).unwrap();
        assert!(bytes.len() >= 40, "a checksum and Vulkan's header");
        if damage {
            std::fs::write(&path, &bytes[..20]).unwrap();
        }
    }
}

#[test]
fn a_borrowed_device_works_and_outlives_the_borrower() {
    // SAFETY: the handles are made here with the features that `borrow` names, and destroyed after it is gone.
    unsafe {
        let entry = ash::Entry::load().unwrap();
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let instance =
            entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None).unwrap();
        let physical = instance.enumerate_physical_devices().unwrap()[0];
        let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
        let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
        let mut v13 = vk::PhysicalDeviceVulkan13Features::default();
        let mut all =
            vk::PhysicalDeviceFeatures2::default().push_next(&mut v11).push_next(&mut v12).push_next(&mut v13);
        instance.get_physical_device_features2(physical, &mut all);
        let features = all.features;
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut all);
        let device = instance.create_device(physical, &info, None).unwrap();
        for _ in 0..2 {
            let entry = entry.clone();
            let instance = instance.clone();
            let queue = device.get_device_queue(0, 0);
            let host =
                HostDevice { entry, instance, physical, device: device.clone(), features, queue, queue_family: 0 };
            assert_computes(&Gpu::borrow(host).unwrap());
        }
        device.destroy_device(None);
        instance.destroy_instance(None);
    }
}

/// The loader reads the environment, which only a process of its own can change safely.
#[test]
fn what_is_missing_is_named_with_how_to_install_it() {
    const NAME: &str = "what_is_missing_is_named_with_how_to_install_it";
    if let Ok(expected) = std::env::var("EXPECTED_ERROR") {
        let error = Gpu::new(&GpuOptions::validating(true)).err().unwrap().to_string();
        return assert!(error.contains(&expected), "{error}");
    }
    let folder = tempfile::tempdir().unwrap();
    let absent = folder.path().join("absent.json");
    for (variable, expected) in [
        ("VK_ICD_FILENAMES VK_DRIVER_FILES", "mesa-vulkan-drivers"),
        ("VK_LAYER_PATH", "vulkan-validationlayers"),
        ("TIMBERLINE_DEVICE", "that was asked for"),
    ] {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let output = command
            .arg(NAME)
            .envs(variable.split(' ').map(|name| (name, &absent)))
            .env("EXPECTED_ERROR", expected)
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(report.contains("1 passed"), "{variable}: {report}");
    }
}

#[test]
fn a_strict_device_has_low_limits_and_little_memory_with_garbage_in_it() {
    let mut options = GpuOptions::validating(true);
    options.strict = true;
    let gpu = Gpu::new(&options).unwrap();
    let samplers = Layout::new(&gpu, &[Slot::Sampler; 9]).unwrap();
    let refusal = Pipeline::compute(&gpu, &[], &[&samplers, &samplers]).err().unwrap().to_string();
    assert!(refusal.contains("maxPerStageDescriptorSamplers of 18 (it has 16)"), "{refusal}");
    let fresh = gpu.heap().buffer(64, Memory::Readback).unwrap();
    assert!(fresh.read(|bytes| bytes.iter().all(|&byte| byte != 0)));
    assert!(matches!(gpu.heap().buffer(1 << 30, Memory::Device), Err(Error::OutOfMemory)));
    let many: Vec<_> = (0..5000).map_while(|_| gpu.heap().buffer(256, Memory::Device).ok()).collect();
    assert!((3000..4096).contains(&many.len()), "{}", many.len());
    drop(many);
    gpu.wait_idle().unwrap();
    assert_computes(&gpu);
}

#[test]
fn a_lost_device_is_freed_and_another_takes_its_place() {
    let gpu = validating();
    let mut frames = Frames::new(&gpu).unwrap();
    frames.begin().unwrap().upload_buffer(&[1; 64]).unwrap();
    gpu.simulate_loss();
    assert!(matches!(frames.begin(), Err(Error::DeviceLost)));
    let next = gpu.reopen().unwrap();
    drop((frames, gpu));
    assert_computes(&next);
}
