//! Groups of bindings: Vulkan's descriptor sets.

use std::any::Any;
use std::sync::Arc;

use ash::vk;

use crate::retire::Garbage;
use crate::sync::lock;
use crate::{Access, Buffer, BufferSlice, Gpu, Image, Result, Sampler};

pub(crate) const STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::from_raw(
    vk::ShaderStageFlags::VERTEX.as_raw()
        | vk::ShaderStageFlags::FRAGMENT.as_raw()
        | vk::ShaderStageFlags::COMPUTE.as_raw(),
);
const MAX_BINDINGS: usize = 40;
const SETS_PER_POOL: u32 = 128;

/// The kind of one binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Slot {
    /// `var<uniform>`.
    Uniform,
    /// `var<storage>`.
    Storage,
    /// `var<storage, read_write>`, in a compute pass.
    StorageMut,
    /// A sampled texture.
    Texture,
    /// A storage texture, in a compute pass.
    TextureMut,
    /// A sampler.
    Sampler,
}

impl Slot {
    fn descriptor_type(self) -> vk::DescriptorType {
        match self {
            Self::Uniform => vk::DescriptorType::UNIFORM_BUFFER,
            Self::Storage | Self::StorageMut => vk::DescriptorType::STORAGE_BUFFER,
            Self::Texture => vk::DescriptorType::SAMPLED_IMAGE,
            Self::TextureMut => vk::DescriptorType::STORAGE_IMAGE,
            Self::Sampler => vk::DescriptorType::SAMPLER,
        }
    }

    pub(crate) fn access(self) -> Access {
        if matches!(self, Self::StorageMut | Self::TextureMut) { Access::ComputeWrite } else { Access::Read }
    }
}

/// What fills a [`Slot`].
#[derive(Clone, Copy)]
pub enum Binding<'a> {
    /// For uniform and storage slots.
    Buffer(BufferSlice<'a>),
    /// For texture slots.
    Image(&'a Image),
    /// For texture slots: one layer of an array, as an image of its own.
    Layer(&'a Image, u32),
    /// For sampler slots.
    Sampler(&'a Sampler),
}

pub(crate) struct LayoutInner {
    gpu: Gpu,
    pub raw: vk::DescriptorSetLayout,
    pub slots: Vec<Slot>,
    /// The number in `@binding` of each slot.
    numbers: Vec<u32>,
}

/// The kinds of a group's bindings, which are visible to every stage. Clones share it.
#[derive(Clone)]
pub struct Layout(pub(crate) Arc<LayoutInner>);

impl PartialEq for Layout {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Layout {
    /// Bindings that are numbered from 0.
    ///
    /// # Panics
    /// With more than 40 slots.
    pub fn new(gpu: &Gpu, slots: &[Slot]) -> Result<Self> {
        Self::sparse(gpu, (0..).zip(slots.iter().copied()))
    }

    /// As [`new`](Self::new), with a number for each slot. Bindings are still given in the order of the slots.
    pub fn sparse(gpu: &Gpu, slots: impl IntoIterator<Item = (u32, Slot)>) -> Result<Self> {
        let (numbers, slots): (Vec<_>, Vec<_>) = slots.into_iter().unzip();
        assert!(slots.len() <= MAX_BINDINGS, "a group has at most {MAX_BINDINGS} bindings");
        let binding = |(index, slot): (u32, &Slot)| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(index)
                .descriptor_type(slot.descriptor_type())
                .descriptor_count(1)
                .stage_flags(STAGES)
        };
        let bindings: Vec<_> = numbers.iter().copied().zip(&slots).map(binding).collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: all that `info` points to outlives the call.
        let raw = unsafe { gpu.0.raw.create_descriptor_set_layout(&info, None) }?;
        Ok(Self(Arc::new(LayoutInner { gpu: gpu.clone(), raw, slots, numbers })))
    }

    /// The number of each slot.
    pub fn numbers(&self) -> &[u32] {
        &self.0.numbers
    }

    /// Makes a set in one of `pools`, or in a new one, and fills it.
    pub(crate) fn make_set(
        &self,
        pools: &mut Vec<vk::DescriptorPool>,
        bindings: &[Binding<'_>],
    ) -> Result<(vk::DescriptorPool, vk::DescriptorSet)> {
        assert_eq!(bindings.len(), self.0.slots.len(), "every slot must be filled");
        let device = &self.0.gpu.0.raw;
        let allocate = |pool| {
            let layouts = [self.0.raw];
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
            let mut set = vk::DescriptorSet::null();
            // SAFETY: the caller has the pools to itself. ash's wrapper would allocate a `Vec`.
            unsafe { (device.fp_v1_0().allocate_descriptor_sets)(device.handle(), &info, &mut set) }
                .result_with_success((pool, set))
        };
        let (pool, set) = match pools.iter().rev().find_map(|&pool| allocate(pool).ok()) {
            Some(found) => found,
            None => {
                pools.push(new_pool(device)?);
                allocate(pools[pools.len() - 1])?
            }
        };

        let mut infos = [([vk::DescriptorBufferInfo::default()], [vk::DescriptorImageInfo::default()]); MAX_BINDINGS];
        let mut writes = [vk::WriteDescriptorSet::default(); MAX_BINDINGS];
        for (index, ((&slot, binding), (buffer, image))) in
            self.0.slots.iter().zip(bindings).zip(&mut infos).enumerate()
        {
            let write =
                writes[index].dst_set(set).dst_binding(self.0.numbers[index]).descriptor_type(slot.descriptor_type());
            writes[index] = match (slot, binding) {
                (Slot::Uniform | Slot::Storage | Slot::StorageMut, Binding::Buffer(slice)) => {
                    assert!(slice.size <= Buffer::MAX_BINDING_BYTES && slice.offset % Buffer::BINDING_ALIGNMENT == 0);
                    buffer[0] = buffer[0].buffer(slice.buffer.0.raw).offset(slice.offset).range(slice.size);
                    write.buffer_info(buffer)
                }
                (Slot::Texture | Slot::TextureMut, Binding::Image(texture)) => {
                    image[0] = image[0].image_view(texture.view()).image_layout(slot.access().scope().layout);
                    write.image_info(image)
                }
                (Slot::Texture, Binding::Layer(array, layer)) => {
                    image[0] =
                        image[0].image_view(array.layer_view(*layer)?).image_layout(slot.access().scope().layout);
                    write.image_info(image)
                }
                (Slot::Sampler, Binding::Sampler(sampler)) => {
                    image[0] = image[0].sampler(sampler.0.raw);
                    write.image_info(image)
                }
                _ => panic!("binding {index} does not fit its slot, {slot:?}"),
            };
        }
        // SAFETY: the set is new, and each write fits its slot.
        unsafe { device.update_descriptor_sets(&writes[..bindings.len()], &[]) };
        Ok((pool, set))
    }
}

fn new_pool(device: &ash::Device) -> Result<vk::DescriptorPool> {
    let sizes = [Slot::Uniform, Slot::Storage, Slot::Texture, Slot::TextureMut, Slot::Sampler].map(|slot| {
        vk::DescriptorPoolSize { ty: slot.descriptor_type(), descriptor_count: SETS_PER_POOL * MAX_BINDINGS as u32 }
    });
    let info = vk::DescriptorPoolCreateInfo::default()
        .flags(vk::DescriptorPoolCreateFlags::FREE_DESCRIPTOR_SET)
        .max_sets(SETS_PER_POOL)
        .pool_sizes(&sizes);
    // SAFETY: all that `info` points to outlives the call.
    Ok(unsafe { device.create_descriptor_pool(&info, None) }?)
}

impl Drop for LayoutInner {
    fn drop(&mut self) {
        self.gpu.0.retire(Garbage::SetLayout(self.raw));
    }
}

/// A lasting group of resources that seldom change, such as a material's. It keeps them alive.
///
/// Passes do not track them: after writing one, [`prepare`](crate::Encoder::prepare_image) it for [`Access::Read`].
pub struct BindGroup {
    pub(crate) layout: Layout,
    pool: vk::DescriptorPool,
    pub(crate) raw: vk::DescriptorSet,
    _resources: Vec<Arc<dyn Any + Send + Sync>>,
}

impl BindGroup {
    /// # Panics
    /// Unless `bindings` fit the layout's slots.
    pub fn new(layout: &Layout, bindings: &[Binding<'_>]) -> Result<Self> {
        let (pool, raw) = layout.make_set(&mut lock(&layout.0.gpu.0.descriptor_pools), bindings)?;
        let share = |binding: &Binding<'_>| -> Arc<dyn Any + Send + Sync> {
            match binding {
                Binding::Buffer(slice) => slice.buffer.0.clone(),
                Binding::Image(image) | Binding::Layer(image, _) => image.0.clone(),
                Binding::Sampler(sampler) => sampler.0.clone(),
            }
        };
        Ok(Self { layout: layout.clone(), pool, raw, _resources: bindings.iter().map(share).collect() })
    }

    /// The kinds of its bindings.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }
}

impl Drop for BindGroup {
    fn drop(&mut self) {
        self.layout.0.gpu.0.retire(Garbage::Set(self.pool, self.raw));
    }
}
