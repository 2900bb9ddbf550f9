//! Render targets, made when a pass first asks for them and freed when none has for a while.

use timberline_gpu::{Heap, Image, ImageDesc, vk};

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

struct Target {
    key: (&'static str, usize),
    image: Image,
    idle_frames: u32,
}

pub(crate) struct Targets {
    heap: Heap,
    all: Vec<Target>,
}

impl Targets {
    pub fn new(heap: Heap) -> Self {
        Self { heap, all: Vec::new() }
    }

    /// The same image as last time, unless its description has changed.
    pub fn get(&mut self, name: &'static str, index: usize, desc: ImageDesc) -> Result<Image> {
        let key = (name, index);
        self.all.retain(|target| target.key != key || *target.image.desc() == desc);
        if let Some(target) = self.all.iter_mut().find(|target| target.key == key) {
            target.idle_frames = 0;
            return Ok(target.image.clone());
        }
        let image = self.heap.image(desc)?;
        self.all.push(Target { key, image: image.clone(), idle_frames: 0 });
        Ok(image)
    }

    pub fn age(&mut self) {
        self.all.iter_mut().for_each(|target| target.idle_frames += 1);
        self.all.retain(|target| target.idle_frames < IDLE_FRAMES);
    }
}
