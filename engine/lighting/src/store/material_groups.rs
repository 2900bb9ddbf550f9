//! The bind groups of materials, made as they are first drawn with.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use timberline_gpu::{self as gpu, BindGroup, Binding, Encoder, Gpu, Image, ImageDesc, Layout, Memory, Result};
use timberline_gpu::{Access, SamplerDesc, vk};
use timberline_scene::{Sampler, Wrap};

use super::material_table::MaterialTable;
use super::texture_arrays::{Location, TextureArrays};
use crate::material_layout::{MAPS, MaterialBinding};

/// For each map of a standard material, its array and its sampler. Materials for which these are equal share a group.
pub(crate) type MapBindings = [Option<(u32, Sampler)>; MAPS];

/// What a group depends on, beside its layout.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Row(u32),
    Maps(MapBindings),
}

/// Where a material's data lies.
pub(super) struct MaterialSources<'a, F> {
    pub table: &'a MaterialTable,
    pub arrays: &'a TextureArrays,
    pub row: u32,
    /// Gives one of its textures, if it has that one.
    pub texture: F,
}

pub(super) struct MaterialGroups {
    gpu: Gpu,
    groups: FxHashMap<Owner, Vec<BindGroup>>,
    /// By description, and by whether the texture can be filtered.
    samplers: FxHashMap<(Sampler, bool), gpu::Sampler>,
    anisotropy: u32,
    /// An array of one texel, for the maps that are missing.
    white: Image,
}

impl MaterialGroups {
    pub fn new(gpu: &Gpu, encoder: &mut Encoder<'_>) -> Result<Self> {
        let mut desc = ImageDesc::texture(vk::Format::R8G8B8A8_UNORM, [1, 1], 1);
        desc.layers = Some(1);
        let white = gpu.heap().image(desc)?;
        let texel = gpu.heap().buffer(4, Memory::Staging)?;
        texel.write(0, &[u8::MAX; 4]);
        encoder.copy_to_image(texel.whole(), &white, 0, 0..1);
        encoder.prepare_image(&white, Access::Read);
        Ok(Self {
            gpu: gpu.clone(),
            groups: FxHashMap::default(),
            samplers: FxHashMap::default(),
            anisotropy: 1,
            white,
        })
    }

    /// A group keeps its buffers and images alive, so all are dropped whenever one of those is.
    pub fn clear(&mut self) {
        self.groups.clear();
    }

    /// Drops the groups that are one material's own.
    pub fn forget(&mut self, row: u32) {
        self.groups.remove(&Owner::Row(row));
    }

    pub fn set_anisotropy(&mut self, anisotropy: u32) {
        if std::mem::replace(&mut self.anisotropy, anisotropy) != anisotropy {
            self.samplers.clear();
            self.clear();
        }
    }

    pub fn get<F>(&mut self, layout: &Layout, material: &MaterialSources<'_, F>) -> Result<&BindGroup>
    where
        F: Fn(usize) -> Option<(Location, Sampler)>,
    {
        let mut maps = MapBindings::default();
        let mut is_shared = true;
        for binding in bindings_of(layout) {
            match binding {
                MaterialBinding::Table => {}
                MaterialBinding::Array(map) | MaterialBinding::Sampler(map) if is_shared && map < MAPS => {
                    maps[map] = (material.texture)(map).map(|(location, sampler)| (location.array, sampler));
                }
                _ => is_shared = false,
            }
        }
        let owner = if is_shared { Owner::Maps(maps) } else { Owner::Row(material.row) };
        let groups = self.groups.get(&owner).map_or(&[][..], Vec::as_slice);
        let index = groups.iter().position(|group| group.layout() == layout).unwrap_or(groups.len());
        if index == groups.len() {
            let group = self.make(layout, material)?;
            self.groups.entry(owner).or_default().push(group);
        }
        Ok(&self.groups[&owner][index])
    }

    fn make<F>(&mut self, layout: &Layout, material: &MaterialSources<'_, F>) -> Result<BindGroup>
    where
        F: Fn(usize) -> Option<(Location, Sampler)>,
    {
        let filters_f32 = self.gpu.info().filters_f32;
        // The white fallback is not filtered, which a CPU device would pay for.
        let sampler_key = |index| {
            (material.texture)(index).map_or((Sampler::CLAMP, false), |(location, sampler)| {
                (sampler, filters_f32 || material.arrays.class(location.array).format != vk::Format::R32_SFLOAT)
            })
        };
        for binding in bindings_of(layout) {
            if let MaterialBinding::Sampler(index) = binding {
                self.make_sampler(sampler_key(index))?;
            }
        }
        let layer = |index| match (material.texture)(index) {
            Some((location, _)) => (material.arrays.image(location.array), location.layer),
            None => (&self.white, 0),
        };
        let bindings = bindings_of(layout).map(|binding| match binding {
            MaterialBinding::Constants => Binding::Buffer(material.table.row(material.row)),
            MaterialBinding::Texture(index) => Binding::Layer(layer(index).0, layer(index).1),
            MaterialBinding::Sampler(index) => Binding::Sampler(&self.samplers[&sampler_key(index)]),
            MaterialBinding::Table => Binding::Buffer(material.table.whole()),
            MaterialBinding::Array(index) => Binding::Image(layer(index).0),
        });
        BindGroup::new(layout, &bindings.collect::<Vec<_>>())
    }

    fn make_sampler(&mut self, (sampler, filters): (Sampler, bool)) -> Result<()> {
        let Entry::Vacant(vacant) = self.samplers.entry((sampler, filters)) else { return Ok(()) };
        let filter = |linear| if linear { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
        let mut desc = SamplerDesc::default();
        desc.magnify = filter(filters && !sampler.nearest);
        desc.minify = filter(filters);
        desc.anisotropy = if filters && !sampler.nearest { self.anisotropy as f32 } else { 1.0 };
        desc.wrap = sampler.wrap.map(|wrap| match wrap {
            Wrap::Mirror => vk::SamplerAddressMode::MIRRORED_REPEAT,
            Wrap::Clamp => vk::SamplerAddressMode::CLAMP_TO_EDGE,
            _ => vk::SamplerAddressMode::REPEAT,
        });
        vacant.insert(gpu::Sampler::new(&self.gpu, &desc)?);
        Ok(())
    }
}

fn bindings_of(layout: &Layout) -> impl Iterator<Item = MaterialBinding> + '_ {
    layout.numbers().iter().filter_map(|&number| MaterialBinding::at(number))
}
