//! Choosing a physical device, and opening it.

use std::ffi::CStr;

use ash::{khr, vk};

use crate::instance::Instance;
use crate::{Error, Result};

pub(crate) struct Choice {
    pub physical: vk::PhysicalDevice,
    pub queue_family: u32,
}

pub(crate) fn name_of(properties: &vk::PhysicalDeviceProperties) -> String {
    properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned()
}

fn rank(kind: vk::PhysicalDeviceType) -> u32 {
    match kind {
        vk::PhysicalDeviceType::DISCRETE_GPU => 0,
        vk::PhysicalDeviceType::INTEGRATED_GPU => 1,
        vk::PhysicalDeviceType::CPU => 3,
        _ => 2,
    }
}

/// The queue family to use, or what the device lacks.
fn examine(instance: &ash::Instance, physical: vk::PhysicalDevice) -> Result<u32, &'static str> {
    // SAFETY: `physical` came from `instance`, and these calls only read.
    let (properties, features, families) = unsafe {
        (
            instance.get_physical_device_properties(physical),
            instance.get_physical_device_features(physical),
            instance.get_physical_device_queue_family_properties(physical),
        )
    };
    let needs = [
        (properties.api_version >= vk::API_VERSION_1_3, "Vulkan 1.3"),
        (features.multi_draw_indirect & features.draw_indirect_first_instance != 0, "multi-draw indirect"),
        (features.depth_clamp != 0, "depth clamp"),
    ];
    if let Some((_, lack)) = needs.into_iter().find(|(met, _)| !met) {
        return Err(lack);
    }
    let flags = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
    let family = families.iter().position(|family| family.queue_flags.contains(flags));
    family.map(|index| index as u32).ok_or("a graphics queue")
}

/// The fastest kind of device that will do, among those whose name contains `wanted`.
pub(crate) fn choose(instance: &ash::Instance, wanted: Option<&str>) -> Result<Choice> {
    // SAFETY: these calls only read.
    let mut devices: Vec<_> = unsafe {
        let devices = instance.enumerate_physical_devices().unwrap_or_default().into_iter();
        devices.map(|physical| (physical, instance.get_physical_device_properties(physical))).collect()
    };
    devices.sort_by_key(|(_, properties)| rank(properties.device_type));
    let mut refusals = Vec::new();
    for (physical, properties) in devices {
        let name = name_of(&properties);
        match (wanted, examine(instance, physical)) {
            (Some(wanted), _) if !name.to_lowercase().contains(&wanted.to_lowercase()) => {
                refusals.push(format!("{name} is not the {wanted:?} that was asked for"));
            }
            (_, Err(lack)) => refusals.push(format!("{name} lacks {lack}")),
            (_, Ok(queue_family)) => return Ok(Choice { physical, queue_family }),
        }
    }
    Err(Error::NoDevice(if refusals.is_empty() { "the drivers found none".into() } else { refusals.join("; ") }))
}

/// The device, the core features that are on, and whether it can present.
pub(crate) fn open(instance: &Instance, choice: &Choice) -> Result<(ash::Device, vk::PhysicalDeviceFeatures, bool)> {
    let raw = &instance.raw;
    // SAFETY: these calls only read.
    let (supported, offered) = unsafe {
        (raw.get_physical_device_features(choice.physical), raw.enumerate_device_extension_properties(choice.physical)?)
    };
    let has = |name: &CStr| offered.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name));
    let presents = instance.extensions.contains(&khr::surface::NAME) && has(khr::swapchain::NAME);
    let extensions =
        [(presents, khr::swapchain::NAME), (has(khr::portability_subset::NAME), khr::portability_subset::NAME)];
    let extensions: Vec<_> = extensions.into_iter().filter(|(on, _)| *on).map(|(_, name)| name.as_ptr()).collect();

    let features = vk::PhysicalDeviceFeatures {
        multi_draw_indirect: vk::TRUE,
        draw_indirect_first_instance: vk::TRUE,
        depth_clamp: vk::TRUE,
        robust_buffer_access: supported.robust_buffer_access,
        sampler_anisotropy: supported.sampler_anisotropy,
        texture_compression_bc: supported.texture_compression_bc,
        ..Default::default()
    };
    // No built-in shader reads `draw_index`, but a user's may where the device has it.
    let mut offered_v11 = vk::PhysicalDeviceVulkan11Features::default();
    // A device with a subset of Vulkan has only those of its features that are asked for, comparison samplers among them.
    let mut portability = vk::PhysicalDevicePortabilitySubsetFeaturesKHR::default();
    let is_subset = has(khr::portability_subset::NAME);
    let mut query = vk::PhysicalDeviceFeatures2::default().push_next(&mut offered_v11);
    if is_subset {
        query = query.push_next(&mut portability);
    }
    // SAFETY: this call only reads.
    unsafe { raw.get_physical_device_features2(choice.physical, &mut query) };
    let mut v11 =
        vk::PhysicalDeviceVulkan11Features::default().shader_draw_parameters(offered_v11.shader_draw_parameters != 0);
    let mut v12 = vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true);
    let mut v13 = vk::PhysicalDeviceVulkan13Features::default()
        .dynamic_rendering(true)
        .synchronization2(true)
        .shader_demote_to_helper_invocation(true)
        .maintenance4(true);
    let queues =
        [vk::DeviceQueueCreateInfo::default().queue_family_index(choice.queue_family).queue_priorities(&[1.0])];
    let mut info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions)
        .enabled_features(&features)
        .push_next(&mut v11)
        .push_next(&mut v12)
        .push_next(&mut v13);
    if is_subset {
        portability.p_next = std::ptr::null_mut();
        info = info.push_next(&mut portability);
    }
    // SAFETY: all that `info` points to outlives the call.
    Ok((unsafe { raw.create_device(choice.physical, &info, None) }?, features, presents))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cards_come_before_the_cpu() {
        use vk::PhysicalDeviceType as Kind;
        assert!([Kind::DISCRETE_GPU, Kind::INTEGRATED_GPU, Kind::VIRTUAL_GPU, Kind::CPU].map(rank).is_sorted());
    }
}
