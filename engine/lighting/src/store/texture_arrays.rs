//! The texture arrays that all textures lie in: those of one format, size and number of mips share arrays.
//!
//! An array grows and shrinks by a copy. Growing keeps each texture in its layer, and shrinking may move it.

use rustc_hash::FxHashMap;
use timberline_gpu::{Access, Encoder, Error, Heap, Image, ImageDesc, Result, vk};

use super::arena::largest_chunk_bytes;

/// The least `maxImageArrayLayers` that Vulkan allows.
const MAX_LAYERS: u64 = 256;

/// Less unused memory than this is not worth a copy.
const TOLERATED_SPARE_BYTES: u64 = 256 << 10;

/// What the textures of one array have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct TextureClass {
    pub format: vk::Format,
    pub size_px: [u32; 2],
    pub mips: u32,
    /// The size of one texture.
    pub layer_bytes: u64,
}

/// Names a texture wherever it moves. None is used twice.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct TextureHandle(u64);

#[derive(Clone, Copy)]
pub(super) struct Location {
    pub array: u32,
    pub layer: u32,
}

struct TextureArray {
    class: TextureClass,
    image: Image,
    layers: Vec<Option<TextureHandle>>,
    used: usize,
}

impl TextureArray {
    fn image(heap: &Heap, class: TextureClass, layers: usize) -> Result<Image> {
        let mut desc = ImageDesc::texture(class.format, class.size_px, class.mips);
        desc.layers = Some(layers as u32);
        desc.usage |= vk::ImageUsageFlags::TRANSFER_SRC;
        heap.image(desc)
    }

    fn used_layers(&self) -> impl Iterator<Item = u32> + '_ {
        (0..).zip(&self.layers).filter(|(_, handle)| handle.is_some()).map(|(layer, _)| layer)
    }
}

#[derive(Default)]
pub(super) struct TextureArrays {
    arrays: Vec<Option<TextureArray>>,
    locations: FxHashMap<TextureHandle, Location>,
    next_handle: u64,
    used_bytes: u64,
    capacity_bytes: u64,
    /// Set when an image is replaced or freed. Whoever keeps bind groups clears it.
    pub has_dropped_image: bool,
}

impl TextureArrays {
    pub fn location(&self, handle: TextureHandle) -> Location {
        self.locations[&handle]
    }

    fn array(&self, index: u32) -> &TextureArray {
        self.arrays[index as usize].as_ref().expect("a texture keeps its array")
    }

    fn array_mut(&mut self, index: u32) -> &mut TextureArray {
        self.arrays[index as usize].as_mut().expect("a texture keeps its array")
    }

    pub fn image(&self, array: u32) -> &Image {
        &self.array(array).image
    }

    pub fn class(&self, array: u32) -> TextureClass {
        self.array(array).class
    }

    fn find(&self, accepts: impl Fn(&TextureArray) -> bool) -> Option<u32> {
        self.arrays.iter().position(|array| array.as_ref().is_some_and(&accepts)).map(|index| index as u32)
    }

    /// Takes a layer with undefined contents.
    pub fn allocate(&mut self, encoder: &mut Encoder<'_>, heap: &Heap, class: TextureClass) -> Result<TextureHandle> {
        let index = match self.find(|array| array.class == class && array.used < array.layers.len()) {
            Some(index) => index,
            None => self.make_room(encoder, heap, class)?,
        };
        let handle = TextureHandle(self.next_handle);
        self.next_handle += 1;
        self.used_bytes += class.layer_bytes;
        let array = self.array_mut(index);
        let layer = array.layers.iter().position(Option::is_none).expect("the array has a free layer");
        array.layers[layer] = Some(handle);
        array.used += 1;
        self.locations.insert(handle, Location { array: index, layer: layer as u32 });
        Ok(handle)
    }

    /// Grows an array of this class if one can grow, and else makes another.
    fn make_room(&mut self, encoder: &mut Encoder<'_>, heap: &Heap, class: TextureClass) -> Result<u32> {
        let max_layers = (largest_chunk_bytes(heap) / class.layer_bytes).min(MAX_LAYERS) as usize;
        if let Some(index) = self.find(|array| array.class == class && array.layers.len() < max_layers) {
            let array = self.array_mut(index);
            let added = array.layers.len().div_ceil(2).min(max_layers - array.layers.len());
            match TextureArray::image(heap, class, array.layers.len() + added) {
                Ok(image) => {
                    encoder.copy_layers(&array.image, &image, array.used_layers().map(|layer| (layer, layer)));
                    array.image = image;
                    array.layers.extend(std::iter::repeat_n(None, added));
                    self.capacity_bytes += added as u64 * class.layer_bytes;
                    self.has_dropped_image = true;
                    return Ok(index);
                }
                Err(Error::OverLimit | Error::OutOfMemory) => {}
                Err(error) => return Err(error),
            }
        }
        let array = TextureArray { class, image: TextureArray::image(heap, class, 1)?, layers: vec![None], used: 0 };
        self.capacity_bytes += class.layer_bytes;
        let index = self.arrays.iter().position(Option::is_none).unwrap_or(self.arrays.len());
        self.arrays.resize_with(self.arrays.len().max(index + 1), || None);
        self.arrays[index] = Some(array);
        Ok(index as u32)
    }

    /// The layer can be reused at once: a copy into it waits for the frames that read it.
    pub fn free(&mut self, handle: TextureHandle) {
        let location = self.locations.remove(&handle).expect("a texture is freed once");
        let array = self.array_mut(location.array);
        array.layers[location.layer as usize] = None;
        array.used -= 1;
        let layer_bytes = array.class.layer_bytes;
        self.used_bytes -= layer_bytes;
        if let Some(empty) = self.arrays[location.array as usize].take_if(|array| array.used == 0) {
            self.capacity_bytes -= empty.layers.len() as u64 * layer_bytes;
            self.has_dropped_image = true;
        }
    }

    /// True if more is unused than growing alone explains.
    pub fn is_slack(&self) -> bool {
        self.capacity_bytes - self.used_bytes > self.used_bytes / 2 + TOLERATED_SPARE_BYTES
    }

    /// Gives back the free layers of each array that there is memory to copy. Gives the textures that moved.
    pub fn shrink(&mut self, encoder: &mut Encoder<'_>, heap: &Heap) -> Result<Vec<TextureHandle>> {
        let mut moved = Vec::new();
        for array in self.arrays.iter_mut().flatten().filter(|array| array.used < array.layers.len()) {
            let image = match TextureArray::image(heap, array.class, array.used) {
                Err(Error::OverLimit | Error::OutOfMemory) => continue,
                other => other?,
            };
            encoder.copy_layers(&array.image, &image, array.used_layers().zip(0..));
            array.image = image;
            self.capacity_bytes -= (array.layers.len() - array.used) as u64 * array.class.layer_bytes;
            self.has_dropped_image = true;
            array.layers.retain(Option::is_some);
            for (layer, handle) in (0..).zip(array.layers.iter().flatten()) {
                let location = self.locations.get_mut(handle).expect("a used layer has its texture");
                moved.extend((location.layer != layer).then_some(*handle));
                location.layer = layer;
            }
        }
        Ok(moved)
    }

    /// Makes what was copied in visible to draws.
    pub fn publish(&self, encoder: &mut Encoder<'_>) {
        self.arrays.iter().flatten().for_each(|array| _ = encoder.prepare_image(&array.image, Access::Read));
    }
}
