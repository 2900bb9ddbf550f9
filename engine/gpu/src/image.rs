//! Images and samplers.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::AllocationScheme;

use crate::allocator::Allocation;
use crate::barrier::State;
use crate::retire::Garbage;
use crate::sync::lock;
use crate::{DeviceInfo, Error, Gpu, Heap, Result};

/// The shape and uses of a two-dimensional image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImageDesc {
    /// Its texels.
    pub format: vk::Format,
    /// Width and height of the first mip.
    pub size_px: [u32; 2],
    /// How many mips it has.
    pub mips: u32,
    /// Makes it an array of this many layers.
    pub layers: Option<u32>,
    /// What it may be used for.
    pub usage: vk::ImageUsageFlags,
}

impl ImageDesc {
    /// An image that is copied to and sampled.
    pub fn texture(format: vk::Format, size_px: [u32; 2], mips: u32) -> Self {
        let usage = vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_DST;
        Self { format, size_px, mips, layers: None, usage }
    }

    /// An image that is drawn to, sampled and copied.
    pub fn target(format: vk::Format, size_px: [u32; 2]) -> Self {
        use vk::ImageUsageFlags as Usage;
        let desc = Self::texture(format, size_px, 1);
        let attachment = if desc.is_depth() { Usage::DEPTH_STENCIL_ATTACHMENT } else { Usage::COLOR_ATTACHMENT };
        Self { usage: attachment | desc.usage | Usage::TRANSFER_SRC, ..desc }
    }

    /// Width and height of one mip.
    pub fn mip_size_px(&self, mip: u32) -> [u32; 2] {
        self.size_px.map(|edge| (edge >> mip).max(1))
    }

    /// True if shaders write linear colours to it, and false if they must encode sRGB themselves.
    pub fn is_linear(&self) -> bool {
        use vk::Format as F;
        matches!(
            self.format,
            F::R8G8B8A8_SRGB
                | F::B8G8R8A8_SRGB
                | F::A8B8G8R8_SRGB_PACK32
                | F::R16G16B16A16_SFLOAT
                | F::R32G32B32A32_SFLOAT
        )
    }

    fn is_depth(&self) -> bool {
        matches!(self.format, vk::Format::D32_SFLOAT | vk::Format::D16_UNORM)
    }

    pub(crate) fn whole(&self) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange::default()
            .aspect_mask(if self.is_depth() { vk::ImageAspectFlags::DEPTH } else { vk::ImageAspectFlags::COLOR })
            .level_count(self.mips)
            .layer_count(self.layers.unwrap_or(1))
    }
}

pub(crate) struct Inner {
    gpu: Gpu,
    pub raw: vk::Image,
    desc: ImageDesc,
    /// The whole image. Then, if it is drawn to and has more than one, each mip of each layer.
    views: Vec<vk::ImageView>,
    /// Single layers with all their mips, made as they are first bound.
    layer_views: Mutex<BTreeMap<u32, vk::ImageView>>,
    owned: bool,
    pub allocation: Option<Allocation>,
    pub state: Mutex<State>,
}

/// An image. Clones share it.
#[derive(Clone)]
pub struct Image(pub(crate) Arc<Inner>);

impl Gpu {
    /// Fails unless the device takes images of this width and height.
    pub fn check_image_size(&self, [width, height]: [u32; 2]) -> Result<()> {
        let DeviceInfo { name, max_image_px, .. } = self.info();
        match [width, height].iter().all(|edge| (1..=*max_image_px).contains(edge)) {
            true => Ok(()),
            false => Err(Error::Unsupported(format!(
                "{name} takes images of 1 to {max_image_px} pixels a side, not {width}x{height}"
            ))),
        }
    }
}

impl Heap {
    /// An image with undefined contents.
    pub fn image(&self, desc: ImageDesc) -> Result<Image> {
        let device = &self.gpu.0;
        let [width, height] = desc.size_px;
        self.gpu.check_image_size(desc.size_px)?;
        if let Some(layers) = desc.layers.filter(|&layers| layers > device.limits.image_layers) {
            return Err(Error::Unsupported(format!("{} takes no image of {layers} layers", device.info.name)));
        }
        assert!((1..=width.max(height).ilog2() + 1).contains(&desc.mips), "{desc:?} has no or too many mips");
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(desc.format)
            .extent(vk::Extent3D { width, height, depth: 1 })
            .mip_levels(desc.mips)
            .array_layers(desc.layers.unwrap_or(1))
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(desc.usage);
        // SAFETY: the memory is allocated for this image's requirements, and `Inner` retires the two together.
        unsafe {
            let raw = device.raw.create_image(&info, None)?;
            let mut inner = Inner::new(&self.gpu, raw, desc, State::default());
            inner.owned = true;
            let requirements = device.raw.get_image_memory_requirements(raw);
            let allocation =
                self.allocate(requirements, MemoryLocation::GpuOnly, AllocationScheme::DedicatedImage(raw))?;
            let allocation = inner.allocation.insert(allocation);
            device.raw.bind_image_memory(raw, allocation.raw.memory(), allocation.raw.offset())?;
            inner.with_views()
        }
    }
}

impl Inner {
    fn new(gpu: &Gpu, raw: vk::Image, desc: ImageDesc, state: State) -> Self {
        Self {
            gpu: gpu.clone(),
            raw,
            desc,
            views: Vec::new(),
            layer_views: Mutex::default(),
            owned: false,
            allocation: None,
            state: Mutex::new(state),
        }
    }

    fn with_views(mut self) -> Result<Image> {
        let whole = self.desc.whole();
        self.add_view(whole, self.desc.layers.is_some())?;
        let attachment = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT;
        if self.desc.usage.intersects(attachment) && (self.desc.mips > 1 || self.desc.layers.is_some()) {
            for layer in 0..whole.layer_count {
                for mip in 0..whole.level_count {
                    self.add_view(
                        whole.base_array_layer(layer).layer_count(1).base_mip_level(mip).level_count(1),
                        false,
                    )?;
                }
            }
        }
        Ok(Image(Arc::new(self)))
    }

    fn add_view(&mut self, range: vk::ImageSubresourceRange, is_array: bool) -> Result<()> {
        self.views.push(self.make_view(range, is_array)?);
        Ok(())
    }

    fn make_view(&self, range: vk::ImageSubresourceRange, is_array: bool) -> Result<vk::ImageView> {
        let info = vk::ImageViewCreateInfo::default()
            .image(self.raw)
            .view_type(if is_array { vk::ImageViewType::TYPE_2D_ARRAY } else { vk::ImageViewType::TYPE_2D })
            .format(self.desc.format)
            .subresource_range(range);
        // SAFETY: the image has its memory, and the range lies in it.
        Ok(unsafe { self.gpu.0.raw.create_image_view(&info, None) }?)
    }
}

impl Image {
    /// Wraps an image that the host made, and that is in `layout` now. It is never destroyed.
    ///
    /// # Safety
    /// `raw` must belong to `gpu`'s device, have memory, match `desc`, and outlive every submission that uses it.
    /// The host must hand it back in the layout that it was left in.
    pub unsafe fn borrow(gpu: &Gpu, raw: vk::Image, desc: ImageDesc, layout: vk::ImageLayout) -> Result<Self> {
        Inner::new(gpu, raw, desc, State::foreign(layout)).with_views()
    }

    /// Its shape and uses.
    pub fn desc(&self) -> &ImageDesc {
        &self.0.desc
    }

    /// Its width and height.
    pub fn size_px(&self) -> [u32; 2] {
        self.0.desc.size_px
    }

    pub(crate) fn view(&self) -> vk::ImageView {
        self.0.views[0]
    }

    pub(crate) fn layer_view(&self, layer: u32) -> Result<vk::ImageView> {
        let whole = self.0.desc.whole();
        assert!(layer < whole.layer_count, "the image has no layer {layer}");
        let mut views = lock(&self.0.layer_views);
        if let Some(&view) = views.get(&layer) {
            return Ok(view);
        }
        let view = self.0.make_view(whole.base_array_layer(layer).layer_count(1), false)?;
        views.insert(layer, view);
        Ok(view)
    }

    pub(crate) fn attachment_view(&self, layer: u32, mip: u32) -> vk::ImageView {
        assert!(mip < self.0.desc.mips && layer < self.0.desc.layers.unwrap_or(1));
        self.0.views[usize::from(self.0.views.len() > 1) + (layer * self.0.desc.mips + mip) as usize]
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        let device = &self.gpu.0;
        self.views.iter().chain(lock(&self.layer_views).values()).for_each(|&view| device.retire(Garbage::View(view)));
        if self.owned {
            device.retire(Garbage::Image(self.raw));
        }
        if let Some(allocation) = self.allocation.take() {
            device.retire(Garbage::Memory(allocation));
        }
    }
}

/// How a sampler filters. The default is trilinear and clamps to the edge.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SamplerDesc {
    /// Along u and v.
    pub wrap: [vk::SamplerAddressMode; 2],
    /// When magnifying.
    pub magnify: vk::Filter,
    /// When minifying, within a mip and between mips.
    pub minify: vk::Filter,
    /// Capped at what the device can do.
    pub anisotropy: f32,
    /// Makes it a comparison sampler.
    pub compare: Option<vk::CompareOp>,
}

impl Default for SamplerDesc {
    fn default() -> Self {
        let wrap = [vk::SamplerAddressMode::CLAMP_TO_EDGE; 2];
        Self { wrap, magnify: vk::Filter::LINEAR, minify: vk::Filter::LINEAR, anisotropy: 1.0, compare: None }
    }
}

pub(crate) struct SamplerInner {
    gpu: Gpu,
    pub raw: vk::Sampler,
}

/// A sampler. Clones share it.
#[derive(Clone)]
pub struct Sampler(pub(crate) Arc<SamplerInner>);

impl Sampler {
    /// Devices allow only a few thousand, so share them.
    pub fn new(gpu: &Gpu, desc: &SamplerDesc) -> Result<Self> {
        let anisotropy = desc.anisotropy.min(gpu.info().max_anisotropy);
        let blends_mips = desc.minify == vk::Filter::LINEAR && desc.compare.is_none();
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(desc.magnify)
            .min_filter(desc.minify)
            .mipmap_mode(if blends_mips { vk::SamplerMipmapMode::LINEAR } else { vk::SamplerMipmapMode::NEAREST })
            .address_mode_u(desc.wrap[0])
            .address_mode_v(desc.wrap[1])
            .anisotropy_enable(anisotropy > 1.0)
            .max_anisotropy(anisotropy)
            .compare_enable(desc.compare.is_some())
            .compare_op(desc.compare.unwrap_or_default())
            .max_lod(vk::LOD_CLAMP_NONE);
        // SAFETY: anisotropy is within the device's limit, and off where the feature is.
        let raw = unsafe { gpu.0.raw.create_sampler(&info, None) }?;
        Ok(Self(Arc::new(SamplerInner { gpu: gpu.clone(), raw })))
    }
}

impl Drop for SamplerInner {
    fn drop(&mut self) {
        self.gpu.0.retire(Garbage::Sampler(self.raw));
    }
}
