//! A Vulkan engine that draws very large worlds with no scene tree.
