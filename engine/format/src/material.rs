//! Materials as they are stored. The record is apart from [`Material`], so that the one can grow while files stay as
//! they are.

use glam::Affine2;
use rkyv::{Archive, Deserialize, Serialize};
use timberline_scene::{AlphaMode, Class, Imposter, Map, Material, Sway, Wrap};

#[derive(Clone, Copy, Debug, PartialEq, Archive, Serialize, Deserialize)]
enum StoredAlpha {
    Opaque,
    Mask(f32),
    Blend,
    Premultiplied,
    Additive,
}

const WRAPS: [Wrap; 3] = [Wrap::Repeat, Wrap::Mirror, Wrap::Clamp];

#[derive(Clone, Copy, Debug, PartialEq, Archive, Serialize, Deserialize)]
struct StoredMap {
    texture: u32,
    wrap: [u8; 2],
    nearest: bool,
    second_uv: bool,
    uv_transform: [f32; 6],
}

impl StoredMap {
    fn new(map: &Map<u32>) -> Self {
        Self {
            texture: map.texture,
            wrap: map.sampler.wrap.map(|wrap| WRAPS.iter().position(|&known| known == wrap).unwrap_or(0) as u8),
            nearest: map.sampler.nearest,
            second_uv: map.uv_set != 0,
            uv_transform: map.uv_transform.to_cols_array(),
        }
    }

    fn to_map(self) -> Map<u32> {
        let mut map = Map::new(self.texture);
        map.sampler.wrap = self.wrap.map(|code| WRAPS.get(usize::from(code)).copied().unwrap_or_default());
        map.sampler.nearest = self.nearest;
        map.uv_set = self.second_uv.into();
        map.uv_transform = Affine2::from_cols_array(&self.uv_transform);
        map
    }
}

/// A stored [`Material`], whose textures are indices into its [`ModelSet`](crate::ModelSet)'s.
#[derive(Clone, Debug, PartialEq)]
pub struct MaterialRecord(pub(crate) StoredMaterial);

#[derive(Clone, Debug, PartialEq, Archive, Serialize, Deserialize)]
pub(crate) struct StoredMaterial {
    shading: StoredShading,
    class: u16,
    emits_at_night: bool,
}

/// All that format version 1 has of a material.
#[derive(Clone, Debug, PartialEq, Archive, Serialize, Deserialize)]
pub(crate) struct StoredShading {
    base_color: [f32; 4],
    metallic: f32,
    roughness: f32,
    emissive: [f32; 3],
    normal_scale: f32,
    occlusion_strength: f32,
    translucency: f32,
    color_variation: f32,
    alpha: StoredAlpha,
    double_sided: bool,
    unlit: bool,
    depth_test: bool,
    depth_write: Option<bool>,
    /// Height, lean and flutter.
    sway: Option<[f32; 3]>,
    /// Frames; centre, half height and radius.
    imposter: Option<(u32, [f32; 5])>,
    /// In the order of [`Material::maps`].
    maps: [Option<StoredMap>; 5],
}

impl From<StoredShading> for StoredMaterial {
    fn from(shading: StoredShading) -> Self {
        let class = if shading.sway.is_some() || shading.imposter.is_some() { Class::TREE } else { Class::OBJECT };
        Self { shading, class: class.0, emits_at_night: false }
    }
}

impl MaterialRecord {
    /// The record of a material.
    pub fn new(material: &Material<u32>) -> Self {
        let shading = StoredShading {
            base_color: material.base_color.into(),
            metallic: material.metallic,
            roughness: material.roughness,
            emissive: material.emissive.into(),
            normal_scale: material.normal_scale,
            occlusion_strength: material.occlusion_strength,
            translucency: material.translucency,
            color_variation: material.color_variation,
            alpha: match material.alpha {
                AlphaMode::Mask(cutoff) => StoredAlpha::Mask(cutoff),
                AlphaMode::Blend => StoredAlpha::Blend,
                AlphaMode::Premultiplied => StoredAlpha::Premultiplied,
                AlphaMode::Additive => StoredAlpha::Additive,
                _ => StoredAlpha::Opaque,
            },
            double_sided: material.double_sided,
            unlit: material.unlit,
            depth_test: material.depth_test,
            depth_write: material.depth_write,
            sway: material.sway.map(|sway| [sway.height_m, sway.lean_m, sway.flutter_m]),
            imposter: material
                .imposter
                .map(|it| (it.frames, [it.center.x, it.center.y, it.center.z, it.half_height_m, it.radius_m])),
            maps: material.maps().map(|map| map.as_ref().map(StoredMap::new)),
        };
        Self(StoredMaterial { shading, class: material.class.0, emits_at_night: material.emits_at_night })
    }

    /// The material.
    pub fn to_material(&self) -> Material<u32> {
        let (mut material, shading) = (Material::default(), &self.0.shading);
        material.class = Class(self.0.class);
        material.emits_at_night = self.0.emits_at_night;
        material.base_color = shading.base_color.into();
        material.metallic = shading.metallic;
        material.roughness = shading.roughness;
        material.emissive = shading.emissive.into();
        material.normal_scale = shading.normal_scale;
        material.occlusion_strength = shading.occlusion_strength;
        material.translucency = shading.translucency;
        material.color_variation = shading.color_variation;
        material.alpha = match shading.alpha {
            StoredAlpha::Opaque => AlphaMode::Opaque,
            StoredAlpha::Mask(cutoff) => AlphaMode::Mask(cutoff),
            StoredAlpha::Blend => AlphaMode::Blend,
            StoredAlpha::Premultiplied => AlphaMode::Premultiplied,
            StoredAlpha::Additive => AlphaMode::Additive,
        };
        material.double_sided = shading.double_sided;
        material.unlit = shading.unlit;
        material.depth_test = shading.depth_test;
        material.depth_write = shading.depth_write;
        material.sway = shading.sway.map(|[height_m, lean_m, flutter_m]| Sway::new(height_m, lean_m, flutter_m));
        material.imposter = shading.imposter.map(|(frames, [x, y, z, half_height_m, radius_m])| {
            Imposter::new(frames, [x, y, z].into(), half_height_m, radius_m)
        });
        [
            material.base_color_map,
            material.metallic_roughness_map,
            material.normal_map,
            material.occlusion_map,
            material.emissive_map,
        ] = shading.maps.map(|map| map.map(StoredMap::to_map));
        material
    }

    /// The indices of the textures that it uses.
    pub fn textures(&self) -> impl Iterator<Item = u32> + '_ {
        self.0.shading.maps.iter().flatten().map(|map| map.texture)
    }

    /// The same record with other texture indices.
    pub(crate) fn renumbered(&self, mut number: impl FnMut(u32) -> u32) -> StoredMaterial {
        let maps = self.0.shading.maps.map(|map| map.map(|map| StoredMap { texture: number(map.texture), ..map }));
        StoredMaterial { shading: StoredShading { maps, ..self.0.shading.clone() }, ..self.0 }
    }
}
