//! A safe layer over Vulkan: device, memory, uploads, deferred destruction, passes and swapchain.
//!
//! What this crate guarantees to the code above it:
//!
//! - Everything is freed by dropping it, and is destroyed only after the last submission that could have used it.
//! - One [`Encoder`] records at a time, so the order of recording is the order on the queue.
//! - A pass declares what it reads and writes, and its barriers are derived from that.
//! - A copy stays inside its buffers and images, or panics.
//! - No wait is endless. A device that is lost or stops answering is an [`Error`].
//!
//! Shaders are trusted: nothing checks SPIR-V, or that it fits its pipeline, except [`GpuOptions::validate`].

#![allow(unsafe_code)]

mod allocator;
mod barrier;
mod binding;
mod buffer;
mod device;
mod encoder;
mod error;
mod faults;
mod format;
mod heap;
mod image;
mod instance;
mod pass;
mod pipeline;
mod pipeline_cache;
mod requirements;
mod retire;
mod select;
mod swapchain;
mod sync;
mod timestamps;
mod transfer;

pub use ash::{self, vk};
pub use barrier::Access;
pub use binding::{BindGroup, Binding, Layout, Slot};
pub use buffer::{Buffer, BufferSlice, Memory};
pub use device::{DeviceInfo, Gpu, GpuOptions, HostDevice};
pub use encoder::{Encoder, FRAMES_IN_FLIGHT, Frames};
pub use error::{Error, Result};
pub use heap::Heap;
pub use image::{Image, ImageDesc, Sampler, SamplerDesc};
pub use pass::{Attachment, Cull, Group, Load, RenderDesc, RenderPass};
pub use pipeline::{Blend, GraphicsDesc, Pipeline, VertexInput};
pub use requirements::{DeviceReport, Limit, devices};
pub use swapchain::Swapchain;
pub use timestamps::PassTime;
