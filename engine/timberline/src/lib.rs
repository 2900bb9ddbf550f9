//! A Vulkan engine that draws very large worlds with no scene tree.

#![forbid(unsafe_code)]

pub use glam;
pub use timberline_format::{Error as FileError, ReadMode};
pub use timberline_scene::*;
pub use timberline_spatial::{Aabb, Containment, DAabb, Frustum};
pub use timberline_world::*;
