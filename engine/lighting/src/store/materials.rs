//! Materials on the device: their constants, and the group that binds them with their textures.

use std::collections::hash_map::Entry;

use glam::Affine2;
use rustc_hash::FxHashMap;
use timberline_gpu::{self as gpu, BindGroup, Binding, Encoder, Gpu, Image, Layout, Result, SamplerDesc, vk};
use timberline_scene::{AlphaMode, CustomMaterial, Material, MaterialId, ResourceId, Sampler, TextureId, Wrap};

use super::arena::{Allocation, Arena};
use crate::uniforms::MaterialUniform;

pub(super) type Maps = [Option<(TextureId, Sampler)>; CustomMaterial::MAX_TEXTURES];

pub(crate) struct StoredMaterial {
    pub standard: Option<Box<Material>>,
    pub group: BindGroup,
    maps: Maps,
    allocation: Allocation,
}

pub(super) fn constants_of(material: &Material) -> MaterialUniform {
    let imposter = material.imposter.as_ref();
    let blending = match material.alpha {
        AlphaMode::Premultiplied => 2,
        AlphaMode::Additive => 4,
        _ => 0,
    };
    MaterialUniform {
        base_color: material.base_color.into(),
        emissive: material.emissive.into(),
        cutoff: match material.alpha {
            AlphaMode::Mask(cutoff) => cutoff,
            // Where a blended surface is wholly clear, depth and ids show what lies behind it.
            AlphaMode::Blend => 0.5 / 255.0,
            _ => -1.0,
        },
        metallic: material.metallic,
        roughness: material.roughness,
        normal_scale: if material.normal_map.is_some() { material.normal_scale } else { 0.0 },
        occlusion_strength: material.occlusion_strength,
        sway: material.sway.map_or([0.0; 3], |sway| [sway.height_m, sway.lean_m, sway.flutter_m]),
        translucency: material.translucency,
        imposter_center: imposter.map_or([0.0; 3], |imposter| imposter.center.into()),
        imposter_frames: imposter.map_or(0.0, |imposter| imposter.frames as f32),
        imposter_half_height_m: imposter.map_or(0.0, |imposter| imposter.half_height_m),
        imposter_radius_m: imposter.map_or(0.0, |imposter| imposter.radius_m),
        color_variation: material.color_variation,
        flags: u32::from(material.unlit) | blending,
        maps: material.maps().map(|map| {
            let (transform, set) = map.map_or((Affine2::IDENTITY, 0), |map| (map.uv_transform, map.uv_set));
            let [a, b, c, d, x, y] = transform.to_cols_array();
            [a, c, x, set as f32, b, d, y, 0.0]
        }),
    }
}

pub(crate) struct Materials {
    gpu: Gpu,
    layout: Layout,
    pub(super) pool: Arena,
    pub(super) textures: FxHashMap<ResourceId, Image>,
    stored: FxHashMap<ResourceId, StoredMaterial>,
    /// By description, and by whether the texture can be filtered.
    samplers: FxHashMap<(Sampler, bool), gpu::Sampler>,
    anisotropy: u32,
    white: Image,
}

impl Materials {
    pub(super) fn new(gpu: &Gpu, encoder: &mut Encoder<'_>, layout: Layout) -> Result<Self> {
        Ok(Self {
            gpu: gpu.clone(),
            layout,
            pool: Arena::new(16 << 10),
            textures: FxHashMap::default(),
            stored: FxHashMap::default(),
            samplers: FxHashMap::default(),
            anisotropy: 1,
            white: encoder.upload_image(vk::Format::R8G8B8A8_UNORM, [1, 1], &[&[u8::MAX; 4]])?,
        })
    }

    pub fn get(&self, id: MaterialId) -> Option<&StoredMaterial> {
        self.stored.get(&id.into())
    }

    fn sampler(&mut self, sampler: Sampler, filters: bool) -> Result<gpu::Sampler> {
        let vacant = match self.samplers.entry((sampler, filters)) {
            Entry::Occupied(known) => return Ok(known.get().clone()),
            Entry::Vacant(vacant) => vacant,
        };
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
        Ok(vacant.insert(gpu::Sampler::new(&self.gpu, &desc)?).clone())
    }

    fn bind(&mut self, allocation: &Allocation, maps: &Maps) -> Result<BindGroup> {
        let mut pairs = Vec::with_capacity(maps.len());
        for map in maps {
            let found = map.and_then(|(id, sampler)| Some((self.textures.get(&id.into())?.clone(), sampler)));
            // The white fallback is not filtered, which a CPU device would pay for.
            let filters = found
                .as_ref()
                .is_some_and(|(image, _)| image.desc().format != vk::Format::R32_SFLOAT || self.gpu.info().filters_f32);
            let (image, sampler) = found.unwrap_or((self.white.clone(), Sampler::CLAMP));
            pairs.push((image, self.sampler(sampler, filters)?));
        }
        let mut bindings = vec![Binding::Buffer(self.pool.buffer(allocation.chunk).slice(allocation.bytes.clone()))];
        bindings.extend(pairs.iter().map(|(image, _)| Binding::Image(image)));
        bindings.extend(pairs.iter().map(|(_, sampler)| Binding::Sampler(sampler)));
        BindGroup::new(&self.layout, &bindings)
    }

    pub(super) fn insert(
        &mut self,
        id: ResourceId,
        allocation: Allocation,
        maps: Maps,
        standard: Option<Box<Material>>,
    ) -> Result<()> {
        let group = self.bind(&allocation, &maps)?;
        self.remove(id);
        self.stored.insert(id, StoredMaterial { standard, group, maps, allocation });
        Ok(())
    }

    /// Materials that use a texture of this id use the new one from now on.
    pub(super) fn insert_texture(&mut self, id: TextureId, image: Image) -> Result<()> {
        match self.textures.insert(id.into(), image) {
            Some(_) => self.rebind(|maps| maps.iter().flatten().any(|map| map.0 == id)),
            None => Ok(()),
        }
    }

    pub(super) fn remove(&mut self, id: ResourceId) {
        self.textures.remove(&id);
        if let Some(material) = self.stored.remove(&id) {
            self.pool.free(material.allocation);
        }
    }

    pub(super) fn set_anisotropy(&mut self, anisotropy: u32) -> Result<()> {
        if std::mem::replace(&mut self.anisotropy, anisotropy) == anisotropy {
            return Ok(());
        }
        self.samplers.clear();
        self.rebind(|_| true)
    }

    fn rebind(&mut self, is_stale: impl Fn(&Maps) -> bool) -> Result<()> {
        let mut stored = std::mem::take(&mut self.stored);
        let rebound = stored.values_mut().filter(|material| is_stale(&material.maps)).try_for_each(|material| {
            material.group = self.bind(&material.allocation, &material.maps)?;
            Ok(())
        });
        self.stored = stored;
        rebound
    }
}
