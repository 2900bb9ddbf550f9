//! What the engine needs of a device beyond what Vulkan 1.3 guarantees, and how a device measures up.

use std::ffi::CStr;

use ash::{khr, vk};

use crate::instance::{Instance, lifetime_lock};
use crate::{Error, Result};

/// One of a device's limits, beside what the built-in passes need.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limit {
    /// As the specification has it.
    pub name: &'static str,
    /// The device's.
    pub offered: u32,
    /// The least that will do.
    pub needed: u32,
}

/// A device, and whether the engine can draw with it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceReport {
    /// Its name.
    pub name: String,
    /// `discrete`, `integrated`, `virtual`, `other` or `CPU`.
    pub kind: &'static str,
    /// Its driver's name and version.
    pub driver: String,
    /// Its version of Vulkan: major, minor and patch.
    pub api_version: [u32; 3],
    /// The limits that matter.
    pub limits: Vec<Limit>,
    /// The features, formats and limits that it falls short in. It will do if there are none.
    pub lacks: Vec<String>,
}

/// Every device of every driver, the fastest kind first. With no driver, the error says what to install.
pub fn devices() -> Result<Vec<DeviceReport>> {
    let instance = Instance::new(false)?;
    Ok(Offer::all(&instance.raw).iter().map(Offer::report).collect())
}

/// The kinds of device, from the fastest.
const KINDS: [(vk::PhysicalDeviceType, &str); 5] = [
    (vk::PhysicalDeviceType::DISCRETE_GPU, "discrete"),
    (vk::PhysicalDeviceType::INTEGRATED_GPU, "integrated"),
    (vk::PhysicalDeviceType::VIRTUAL_GPU, "virtual"),
    (vk::PhysicalDeviceType::OTHER, "other"),
    (vk::PhysicalDeviceType::CPU, "CPU"),
];

/// The limits that pipelines and images are checked against as they are made.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub uniform_buffers: u32,
    pub storage_buffers: u32,
    pub sampled_images: u32,
    pub storage_images: u32,
    pub samplers: u32,
    pub fragment_outputs: u32,
    pub groups: u32,
    pub image_layers: u32,
}

impl Limits {
    /// What is needed. MoltenVK and every desktop driver have at least these, and a strict device has no more.
    pub const NEEDED: Self = Self {
        uniform_buffers: 12,
        storage_buffers: 16,
        sampled_images: 32,
        storage_images: 4,
        samplers: 16,
        fragment_outputs: 16,
        groups: 4,
        image_layers: 256,
    };

    pub fn of(limits: &vk::PhysicalDeviceLimits) -> Self {
        Self {
            uniform_buffers: limits.max_per_stage_descriptor_uniform_buffers,
            storage_buffers: limits.max_per_stage_descriptor_storage_buffers,
            sampled_images: limits.max_per_stage_descriptor_sampled_images,
            storage_images: limits.max_per_stage_descriptor_storage_images,
            samplers: limits.max_per_stage_descriptor_samplers,
            fragment_outputs: limits.max_fragment_combined_output_resources,
            groups: limits.max_bound_descriptor_sets,
            image_layers: limits.max_image_array_layers,
        }
    }

    fn named(&self) -> [(&'static str, u32); 8] {
        [
            ("maxPerStageDescriptorUniformBuffers", self.uniform_buffers),
            ("maxPerStageDescriptorStorageBuffers", self.storage_buffers),
            ("maxPerStageDescriptorSampledImages", self.sampled_images),
            ("maxPerStageDescriptorStorageImages", self.storage_images),
            ("maxPerStageDescriptorSamplers", self.samplers),
            ("maxFragmentCombinedOutputResources", self.fragment_outputs),
            ("maxBoundDescriptorSets", self.groups),
            ("maxImageArrayLayers", self.image_layers),
        ]
    }

    fn beside(&self, needed: &Self) -> impl Iterator<Item = Limit> + use<> {
        self.named().into_iter().zip(needed.named()).map(|((name, offered), (_, needed))| Limit {
            name,
            offered,
            needed,
        })
    }

    /// Fails unless they are at least what one pipeline needs.
    pub fn check_pipeline(&self, needed: &Self) -> Result<()> {
        let short = self.beside(needed).find_map(|limit| limit.lack());
        short.map_or(Ok(()), |lack| Err(Error::Unsupported(format!("for one pipeline, the device lacks {lack}"))))
    }
}

impl Limit {
    fn lack(&self) -> Option<String> {
        (self.offered < self.needed).then(|| format!("a {} of {} (it has {})", self.name, self.needed, self.offered))
    }
}

/// What one physical device says of itself.
#[derive(Clone)]
pub(crate) struct Offer {
    pub physical: vk::PhysicalDevice,
    properties: vk::PhysicalDeviceProperties,
    driver: String,
    pub features: vk::PhysicalDeviceFeatures,
    pub v11: vk::PhysicalDeviceVulkan11Features<'static>,
    v12: vk::PhysicalDeviceVulkan12Features<'static>,
    v13: vk::PhysicalDeviceVulkan13Features<'static>,
    /// If it has only a subset of Vulkan, as MoltenVK does.
    pub subset: Option<vk::PhysicalDevicePortabilitySubsetFeaturesKHR<'static>>,
    pub has_swapchain: bool,
    depth_format: vk::FormatFeatureFlags,
    /// The first that does both graphics and compute.
    pub queue_family: Option<u32>,
}

pub(crate) fn name_of(properties: &vk::PhysicalDeviceProperties) -> String {
    properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned()
}

impl Offer {
    /// The fastest kind comes first.
    pub fn all(instance: &ash::Instance) -> Vec<Self> {
        let _enumerating = lifetime_lock();
        // SAFETY: this call only reads.
        let physicals = unsafe { instance.enumerate_physical_devices() }.unwrap_or_default();
        let mut offers: Vec<_> = physicals.into_iter().map(|physical| Self::new(instance, physical)).collect();
        offers.sort_by_key(Self::rank);
        offers
    }

    pub fn new(instance: &ash::Instance, physical: vk::PhysicalDevice) -> Self {
        // SAFETY: `physical` came from `instance`, and these calls only read.
        let (properties, features, families, depth_format, extensions) = unsafe {
            (
                instance.get_physical_device_properties(physical),
                instance.get_physical_device_features(physical),
                instance.get_physical_device_queue_family_properties(physical),
                instance.get_physical_device_format_properties(physical, vk::Format::D32_SFLOAT),
                instance.enumerate_device_extension_properties(physical).unwrap_or_default(),
            )
        };
        let has = |name: &CStr| extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name));
        let flags = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        let mut offer = Self {
            physical,
            properties,
            driver: String::new(),
            features,
            v11: Default::default(),
            v12: Default::default(),
            v13: Default::default(),
            subset: has(khr::portability_subset::NAME).then(Default::default),
            has_swapchain: has(khr::swapchain::NAME),
            depth_format: depth_format.optimal_tiling_features,
            queue_family: (0..).zip(families).find(|(_, it)| it.queue_flags.contains(flags)).map(|(index, _)| index),
        };
        if properties.api_version >= vk::API_VERSION_1_3 {
            offer.ask_about_newer_features(instance);
        }
        offer
    }

    fn ask_about_newer_features(&mut self, instance: &ash::Instance) {
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
        let mut features = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut self.v11)
            .push_next(&mut self.v12)
            .push_next(&mut self.v13);
        if let Some(subset) = &mut self.subset {
            features = features.push_next(subset);
        }
        // SAFETY: the device has Vulkan 1.3, and these calls only read.
        unsafe {
            instance.get_physical_device_properties2(self.physical, &mut properties);
            instance.get_physical_device_features2(self.physical, &mut features);
        }
        let words = [driver.driver_name_as_c_str(), driver.driver_info_as_c_str()];
        self.driver = words.map(|it| it.unwrap_or_default().to_string_lossy()).join(" ").trim().into();
    }

    fn rank(&self) -> usize {
        KINDS.iter().position(|(kind, _)| *kind == self.properties.device_type).unwrap_or(3)
    }

    pub fn report(&self) -> DeviceReport {
        let version = self.properties.api_version;
        let limits: Vec<_> = Limits::of(&self.properties.limits).beside(&Limits::NEEDED).collect();
        let depth_uses = vk::FormatFeatureFlags::DEPTH_STENCIL_ATTACHMENT | vk::FormatFeatureFlags::SAMPLED_IMAGE;
        let in_subset =
            |feature: fn(vk::PhysicalDevicePortabilitySubsetFeaturesKHR) -> u32| self.subset.map_or(1, feature);
        let features = [
            (self.features.multi_draw_indirect, "multiDrawIndirect"),
            (self.features.draw_indirect_first_instance, "drawIndirectFirstInstance"),
            (self.features.depth_clamp, "depthClamp"),
            (self.features.fragment_stores_and_atomics, "fragmentStoresAndAtomics"),
            (self.v12.timeline_semaphore, "timelineSemaphore"),
            (self.v13.dynamic_rendering, "dynamicRendering"),
            (self.v13.synchronization2, "synchronization2"),
            (in_subset(|it| it.mutable_comparison_samplers), "mutableComparisonSamplers"),
            (in_subset(|it| it.vertex_attribute_access_beyond_stride), "vertexAttributeAccessBeyondStride"),
            (self.depth_format.contains(depth_uses).into(), "depth buffers of D32_SFLOAT"),
            (self.queue_family.is_some().into(), "a queue for graphics and compute"),
        ];
        let missing = features.into_iter().filter(|(has, _)| *has == vk::FALSE).map(|(_, name)| name.to_owned());
        DeviceReport {
            name: name_of(&self.properties),
            kind: KINDS[self.rank()].1,
            driver: self.driver.clone(),
            api_version: [
                vk::api_version_major(version),
                vk::api_version_minor(version),
                vk::api_version_patch(version),
            ],
            lacks: match version >= vk::API_VERSION_1_3 {
                true => missing.chain(limits.iter().filter_map(Limit::lack)).collect(),
                false => vec!["Vulkan 1.3".into()],
            },
            limits,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_that_falls_short_is_told_all_that_it_lacks() {
        let instance = Instance::new(false).unwrap();
        let mut offer = Offer::all(&instance.raw).remove(0);
        assert_eq!(offer.report().lacks, [""; 0]);
        offer.features.depth_clamp = vk::FALSE;
        offer.v13.synchronization2 = vk::FALSE;
        offer.subset =
            Some(vk::PhysicalDevicePortabilitySubsetFeaturesKHR::default().mutable_comparison_samplers(true));
        offer.properties.limits.max_per_stage_descriptor_storage_buffers = 8;
        let short = "a maxPerStageDescriptorStorageBuffers of 16 (it has 8)";
        assert_eq!(
            offer.report().lacks,
            ["depthClamp", "synchronization2", "vertexAttributeAccessBeyondStride", short]
        );
        offer.properties.api_version = vk::API_VERSION_1_2;
        assert_eq!(offer.report().lacks, ["Vulkan 1.3"]);
    }
}
