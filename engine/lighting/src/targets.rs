//! A view's render targets and buffers: made when a pass first asks for them, and freed when none has for a while.

use std::sync::atomic::{AtomicU64, Ordering};

use timberline_gpu::{Buffer, Gpu, Image, ImageDesc, Memory, vk};

use crate::Result;

/// The format of the scene's picture before tone mapping. Its colours are linear and exposed, so that about 1 is
/// white. Alpha is the share that tone mapping leaves as it is.
pub const PICTURE_FORMAT: vk::Format = vk::Format::R16G16B16A16_SFLOAT;
pub(crate) const SURFACE_FORMAT: vk::Format = vk::Format::R32G32B32A32_UINT;
pub(crate) const DEPTH_FORMAT: vk::Format = vk::Format::D32_SFLOAT;
pub(crate) const MOTION_FORMAT: vk::Format = vk::Format::R16G16_SFLOAT;
pub(crate) const GUID_FORMAT: vk::Format = vk::Format::R32G32_UINT;
pub(crate) const OUTPUT_FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;

const IDLE_FRAMES: u32 = 300;

/// Ids below this are those of the targets that all passes share.
const FIRST_UNIQUE_ID: u64 = 16;

fn unique_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(FIRST_UNIQUE_ID);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// A handle to a render target. A pass makes one and keeps it, and [`Recorder::target`](crate::Recorder::target) gives
/// the image that it stands for in each view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    id: u64,
    format: vk::Format,
}

impl Target {
    pub(crate) const SURFACES: Self = Self { id: 0, format: SURFACE_FORMAT };
    pub(crate) const DEPTHS: Self = Self { id: 1, format: DEPTH_FORMAT };
    pub(crate) const MOTIONS: Self = Self { id: 2, format: MOTION_FORMAT };
    pub(crate) const GUIDS: Self = Self { id: 3, format: GUID_FORMAT };
    pub(crate) const PICTURES: [Self; 2] =
        [Self { id: 4, format: PICTURE_FORMAT }, Self { id: 5, format: PICTURE_FORMAT }];
    pub(crate) const ADDED_LIGHT: Self = Self { id: 6, format: PICTURE_FORMAT };
    pub(crate) const OUTPUT: Self = Self { id: 7, format: OUTPUT_FORMAT };
    pub(crate) const EXACT_DEPTHS: Self = Self { id: 8, format: DEPTH_FORMAT };
    pub(crate) const UNUSED_SURFACES: Self = Self { id: 9, format: SURFACE_FORMAT };

    /// A handle unlike any other.
    pub fn new(format: vk::Format) -> Self {
        Self { id: unique_id(), format }
    }

    /// The format of its images.
    pub fn format(self) -> vk::Format {
        self.format
    }
}

/// As [`Target`], for a device buffer.
#[derive(Clone, Copy)]
pub(crate) struct ViewBuffer(u64);

impl ViewBuffer {
    pub fn new() -> Self {
        Self(unique_id())
    }
}

struct Entry<T> {
    id: u64,
    resource: T,
    idle_frames: u32,
}

struct Cache<T>(Vec<Entry<T>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Clone> Cache<T> {
    fn get(
        &mut self,
        id: u64,
        fits: impl Fn(&T) -> bool,
        make: impl FnOnce() -> timberline_gpu::Result<T>,
    ) -> Result<T> {
        self.0.retain(|entry| entry.id != id || fits(&entry.resource));
        if let Some(entry) = self.0.iter_mut().find(|entry| entry.id == id) {
            entry.idle_frames = 0;
            return Ok(entry.resource.clone());
        }
        let resource = make()?;
        self.0.push(Entry { id, resource: resource.clone(), idle_frames: 0 });
        Ok(resource)
    }

    fn age(&mut self) {
        self.0.iter_mut().for_each(|entry| entry.idle_frames += 1);
        self.0.retain(|entry| entry.idle_frames < IDLE_FRAMES);
    }
}

#[derive(Default)]
pub(crate) struct Targets {
    images: Cache<Image>,
    buffers: Cache<Buffer>,
}

impl Targets {
    /// The same image as last time, unless its shape has changed. With `layers` it is an array.
    pub fn image(&mut self, gpu: &Gpu, target: Target, size_px: [u32; 2], layers: Option<u32>) -> Result<Image> {
        let mut desc = ImageDesc::target(target.format, size_px);
        desc.layers = layers;
        self.images.get(target.id, |image| *image.desc() == desc, || gpu.heap().image(desc))
    }

    /// The same buffer as last time, unless its size has changed.
    pub fn buffer(&mut self, gpu: &Gpu, handle: ViewBuffer, size_bytes: u64) -> Result<Buffer> {
        let make = || gpu.heap().buffer(size_bytes, Memory::Device);
        self.buffers.get(handle.0, |buffer| buffer.size_bytes() == size_bytes, make)
    }

    /// Counts a frame, and frees what has been idle for too many.
    pub fn age(&mut self) {
        self.images.age();
        self.buffers.age();
    }
}
