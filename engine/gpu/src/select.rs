//! Choosing a physical device, and opening it.

use ash::{khr, vk};

use crate::instance::{Instance, lifetime_lock};
use crate::requirements::Offer;
use crate::{Error, Result};

/// The fastest kind of device that will do, among those whose name contains `wanted`; and its queue family.
pub(crate) fn choose(instance: &ash::Instance, wanted: Option<&str>) -> Result<(Offer, u32)> {
    let mut refusals = Vec::new();
    for offer in Offer::all(instance) {
        let report = offer.report();
        match (wanted, offer.queue_family) {
            (Some(wanted), _) if !report.name.to_lowercase().contains(&wanted.to_lowercase()) => {
                refusals.push(format!("{} is not the {wanted:?} that was asked for", report.name));
            }
            (_, Some(queue_family)) if report.lacks.is_empty() => return Ok((offer, queue_family)),
            _ => refusals.push(format!("{} lacks {}", report.name, report.lacks.join(", "))),
        }
    }
    Err(Error::NoDevice(if refusals.is_empty() { "the drivers found none".into() } else { refusals.join("; ") }))
}

/// The device, the core features that are on, and whether it can present.
pub(crate) fn open(
    instance: &Instance,
    offer: &Offer,
    queue_family: u32,
) -> Result<(ash::Device, vk::PhysicalDeviceFeatures, bool)> {
    let presents = instance.extensions.contains(&khr::surface::NAME) && offer.has_swapchain;
    let extensions = [(presents, khr::swapchain::NAME), (offer.subset.is_some(), khr::portability_subset::NAME)];
    let extensions: Vec<_> = extensions.into_iter().filter(|(on, _)| *on).map(|(_, name)| name.as_ptr()).collect();

    let features = vk::PhysicalDeviceFeatures {
        multi_draw_indirect: vk::TRUE,
        draw_indirect_first_instance: vk::TRUE,
        depth_clamp: vk::TRUE,
        fragment_stores_and_atomics: vk::TRUE,
        robust_buffer_access: offer.features.robust_buffer_access,
        full_draw_index_uint32: offer.features.full_draw_index_uint32,
        sampler_anisotropy: offer.features.sampler_anisotropy,
        texture_compression_bc: offer.features.texture_compression_bc,
        ..Default::default()
    };
    // No built-in shader reads `draw_index`, but a user's may where the device has it.
    let mut v11 =
        vk::PhysicalDeviceVulkan11Features::default().shader_draw_parameters(offer.v11.shader_draw_parameters != 0);
    let mut v12 = vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true);
    let mut v13 = vk::PhysicalDeviceVulkan13Features::default().dynamic_rendering(true).synchronization2(true);
    let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(queue_family).queue_priorities(&[1.0])];
    let mut info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions)
        .enabled_features(&features)
        .push_next(&mut v11)
        .push_next(&mut v12)
        .push_next(&mut v13);
    // A device with a subset of Vulkan has only those of its features that are asked for, comparison samplers among them.
    let mut subset = offer.subset;
    if let Some(subset) = &mut subset {
        subset.p_next = std::ptr::null_mut();
        info = info.push_next(subset);
    }
    let _creating = lifetime_lock();
    // SAFETY: all that `info` points to outlives the call.
    Ok((unsafe { instance.raw.create_device(offer.physical, &info, None) }?, features, presents))
}
