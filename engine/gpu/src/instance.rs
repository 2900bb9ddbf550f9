//! The Vulkan instance, and the messages of its validation layer.

use std::ffi::{CStr, c_void};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use ash::{ext, khr, vk};

use crate::sync::lock;
use crate::{Error, Result};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// One fault tends to repeat in every frame.
const MAX_MESSAGES: usize = 32;

type Messages = Mutex<Vec<String>>;

pub(crate) struct Instance {
    pub entry: ash::Entry,
    pub raw: ash::Instance,
    pub messages: Arc<Messages>,
    /// Those of the optional extensions that are on.
    pub extensions: Vec<&'static CStr>,
    messenger: Option<(ext::debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    owned: bool,
}

/// Where macOS has the loader, which its search for libraries does not look: the SDK, then Homebrew on Apple's and on
/// Intel's processors.
fn macos_loader_paths() -> impl Iterator<Item = PathBuf> {
    let prefixes = std::env::var_os("VULKAN_SDK").into_iter().chain(["/opt/homebrew".into(), "/usr/local".into()]);
    prefixes.map(|prefix| PathBuf::from(prefix).join("lib/libvulkan.1.dylib"))
}

/// The loader stays loaded, since drivers leave threads and thread-local destructors behind.
fn load_entry() -> Option<ash::Entry> {
    static ENTRY: LazyLock<Option<ash::Entry>> = LazyLock::new(|| {
        let mut others = macos_loader_paths().filter(|_| cfg!(target_os = "macos"));
        // SAFETY: the system's loader is trusted.
        unsafe { ash::Entry::load().ok().or_else(|| others.find_map(|path| ash::Entry::load_from(path).ok())) }
    });
    ENTRY.clone()
}

/// Held while an instance or a device is made or destroyed. Vulkan lets threads do that at once, but loaders, layers and
/// drivers load libraries and change global tables then.
pub(crate) fn lifetime_lock() -> MutexGuard<'static, ()> {
    static LOCK: Mutex<()> = Mutex::new(());
    lock(&LOCK)
}

impl Instance {
    pub fn borrowed(entry: ash::Entry, raw: ash::Instance) -> Self {
        Self { entry, raw, messages: Arc::default(), extensions: Vec::new(), messenger: None, owned: false }
    }

    pub fn new(validate: bool) -> Result<Self> {
        let entry = load_entry().ok_or_else(|| Error::NoDevice("the Vulkan loader is missing".into()))?;
        let creating = lifetime_lock();
        // SAFETY: these two only read.
        let (offered, layers) = unsafe {
            (entry.enumerate_instance_extension_properties(None)?, entry.enumerate_instance_layer_properties()?)
        };
        let has = |name: &CStr| offered.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name));

        // Every kind of surface is enabled, so that a device can be made before any window.
        let optional = [
            khr::surface::NAME,
            khr::xlib_surface::NAME,
            khr::xcb_surface::NAME,
            khr::wayland_surface::NAME,
            khr::win32_surface::NAME,
            khr::android_surface::NAME,
            ext::metal_surface::NAME,
            khr::portability_enumeration::NAME,
        ];
        // Mesa looks for a compositor as soon as its extension is on, and complains aloud if there is none.
        let has_wayland = ["WAYLAND_DISPLAY", "WAYLAND_SOCKET"].into_iter().any(|key| std::env::var_os(key).is_some());
        let is_useful = |&name: &&CStr| has(name) && (has_wayland || name != khr::wayland_surface::NAME);
        let enabled: Vec<_> = optional.into_iter().filter(is_useful).collect();
        let mut extensions: Vec<_> = enabled.iter().map(|name| name.as_ptr()).collect();
        let application = vk::ApplicationInfo::default().engine_name(c"Timberline").api_version(vk::API_VERSION_1_3);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        if has(khr::portability_enumeration::NAME) {
            info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
        }

        let layer = [VALIDATION_LAYER.as_ptr()];
        let synchronization = [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
        let mut features = vk::ValidationFeaturesEXT::default().enabled_validation_features(&synchronization);
        if validate {
            if !layers.iter().any(|layer| layer.layer_name_as_c_str() == Ok(VALIDATION_LAYER)) {
                return Err(Error::NoValidationLayer);
            }
            extensions.extend([ext::debug_utils::NAME.as_ptr(), ext::validation_features::NAME.as_ptr()]);
            info = info.enabled_layer_names(&layer).push_next(&mut features);
        }

        // SAFETY: all that `info` points to outlives the call.
        let raw = unsafe { entry.create_instance(&info.enabled_extension_names(&extensions), None) };
        drop(creating);
        let raw = raw.map_err(|error| match error {
            vk::Result::ERROR_LAYER_NOT_PRESENT => Error::NoValidationLayer,
            _ => Error::NoDevice("no driver is installed".into()),
        })?;
        let mut instance = Self::borrowed(entry, raw);
        instance.owned = true;
        instance.extensions = enabled;
        if validate {
            instance.listen()?;
        }
        Ok(instance)
    }

    /// Gives up the instance without destroying it.
    pub fn leak(&mut self) {
        self.owned = false;
    }

    fn listen(&mut self) -> Result<()> {
        use vk::{DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Type};
        let utils = ext::debug_utils::Instance::new(&self.entry, &self.raw);
        let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::WARNING | Severity::ERROR)
            .message_type(Type::VALIDATION)
            .pfn_user_callback(Some(collect))
            .user_data(Arc::as_ptr(&self.messages).cast_mut().cast());
        // SAFETY: `messages` outlives the messenger, which `drop` destroys first.
        let messenger = unsafe { utils.create_debug_utils_messenger(&info, None) }?;
        self.messenger = Some((utils, messenger));
        Ok(())
    }
}

unsafe extern "system" fn collect(
    severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    _kind: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data, and the pointer that `listen` gave it.
    let (id, text, messages) =
        unsafe { ((*data).message_id_name_as_c_str(), (*data).message_as_c_str(), &*messages.cast::<Messages>()) };
    // In its GPU-assisted mode the layer warns that it is turning features on for itself.
    let is_about_itself =
        severity == vk::DebugUtilsMessageSeverityFlagsEXT::WARNING && id == Some(c"WARNING-Setting-Limit-Adjusted");
    let mut messages = lock(messages);
    if !is_about_itself && messages.len() < MAX_MESSAGES {
        messages.push(text.unwrap_or_default().to_string_lossy().into_owned());
    }
    vk::FALSE
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the device, which owns this, has destroyed everything else that was made from it.
        unsafe {
            if let Some((utils, messenger)) = &self.messenger {
                utils.destroy_debug_utils_messenger(*messenger, None);
            }
            if self.owned {
                let _destroying = lifetime_lock();
                self.raw.destroy_instance(None);
            }
        }
    }
}
