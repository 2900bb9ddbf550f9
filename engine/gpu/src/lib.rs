//! Vulkan made safe: device, memory, uploads, passes and swapchain.
