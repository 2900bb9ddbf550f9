//! Materials.

use glam::{Affine2, Vec3, Vec4};

use crate::{BatchKind, Bytes, Class, Sampler, TextureId};

/// What a surface's alpha means.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum AlphaMode {
    /// Nothing.
    #[default]
    Opaque,
    /// The surface is cut away where alpha is below this value.
    Mask(f32),
    /// How much of the background it hides.
    Blend,
    /// As `Blend`, for colours that are already multiplied by alpha.
    Premultiplied,
    /// How much of its light is added to the background.
    Additive,
}

impl AlphaMode {
    /// True if it is drawn under [`BatchFilter::Blended`](crate::BatchFilter::Blended).
    pub fn is_blended(self) -> bool {
        !matches!(self, Self::Opaque | Self::Mask(_))
    }
}

/// A material's use of a texture.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Map<T = TextureId> {
    /// The texture.
    pub texture: T,
    /// How it is sampled.
    pub sampler: Sampler,
    /// Which of a vertex's two UVs it uses.
    pub uv_set: u32,
    /// Applied to that UV.
    pub uv_transform: Affine2,
}

impl<T> Map<T> {
    /// The texture, repeated over the first UV set.
    pub fn new(texture: T) -> Self {
        Self { texture, sampler: Sampler::default(), uv_set: 0, uv_transform: Affine2::IDENTITY }
    }
}

/// How a plant moves in the wind, in its model's units. The model stands on z = 0.
///
/// No vertex moves further than `lean_m + flutter_m`, so that is the margin for culling.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sway {
    /// The height of its top.
    pub height_m: f32,
    /// How far the top leans in the strongest wind.
    pub lean_m: f32,
    /// How far leaves tremble beside that.
    pub flutter_m: f32,
}

impl Sway {
    /// See the fields.
    pub fn new(height_m: f32, lean_m: f32, flutter_m: f32) -> Self {
        Self { height_m, lean_m, flutter_m }
    }
}

/// The layout of an imposter's atlases: pictures of a model from directions on a hemi-octahedral grid.
///
/// The base colour map holds albedo, and in alpha the share of `translucency` that applies.
/// The metallic-roughness map holds coverage in red and nearness in green. The normal
/// map holds an octahedral normal, with X right, Y up and Z towards the picture's viewer.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Imposter {
    /// The pictures along each edge of the atlas.
    pub frames: u32,
    /// The point in model space that they look at.
    pub center: Vec3,
    /// The half height and the radius of the upright cylinder around the model.
    pub half_height_m: f32,
    /// See `half_height_m`.
    pub radius_m: f32,
}

impl Imposter {
    /// See the fields.
    pub fn new(frames: u32, center: Vec3, half_height_m: f32, radius_m: f32) -> Self {
        Self { frames, center, half_height_m, radius_m }
    }
}

/// glTF's metallic-roughness material. `T` is how it names its textures.
///
/// The default is a white, rough dielectric.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Material<T = TextureId> {
    /// Linear RGB and alpha, multiplied by the map and the vertex colour.
    pub base_color: Vec4,
    /// From 0 for a dielectric to 1 for a metal.
    pub metallic: f32,
    /// Perceptual roughness.
    pub roughness: f32,
    /// glTF's emissive factor times its strength.
    pub emissive: Vec3,
    /// It emits only between dusk and dawn, and only where it is upright, as windows do.
    pub emits_at_night: bool,
    /// What the class buffer says of it.
    pub class: Class,
    /// Multiplies the normal map's X and Y.
    pub normal_scale: f32,
    /// How much of the occlusion map applies.
    pub occlusion_strength: f32,
    /// The share of light that passes through a thin surface, such as a leaf.
    pub translucency: f32,
    /// How far each instance's colour strays from the others', as chosen by its GUID; 0 for not at all.
    pub color_variation: f32,
    /// What alpha means.
    pub alpha: AlphaMode,
    /// Whether back faces are drawn.
    pub double_sided: bool,
    /// Shows the base colour as it is.
    pub unlit: bool,
    /// Whether nearer surfaces hide it.
    pub depth_test: bool,
    /// Whether it hides farther surfaces. `None` is yes unless it blends.
    pub depth_write: Option<bool>,
    /// How it moves in the wind.
    pub sway: Option<Sway>,
    /// Makes it an imposter's material, drawn as [`BatchKind::IMPOSTER`].
    pub imposter: Option<Imposter>,
    /// sRGB colour and alpha.
    pub base_color_map: Option<Map<T>>,
    /// Roughness in green, metalness in blue.
    pub metallic_roughness_map: Option<Map<T>>,
    /// A tangent-space normal's X and Y, in red and green.
    pub normal_map: Option<Map<T>>,
    /// Ambient occlusion in red.
    pub occlusion_map: Option<Map<T>>,
    /// sRGB emission.
    pub emissive_map: Option<Map<T>>,
}

impl<T> Default for Material<T> {
    fn default() -> Self {
        Self {
            base_color: Vec4::ONE,
            metallic: 0.0,
            roughness: 0.8,
            emissive: Vec3::ZERO,
            emits_at_night: false,
            class: Class::OBJECT,
            normal_scale: 1.0,
            occlusion_strength: 1.0,
            translucency: 0.0,
            color_variation: 0.0,
            alpha: AlphaMode::Opaque,
            double_sided: false,
            unlit: false,
            depth_test: true,
            depth_write: None,
            sway: None,
            imposter: None,
            base_color_map: None,
            metallic_roughness_map: None,
            normal_map: None,
            occlusion_map: None,
            emissive_map: None,
        }
    }
}

impl<T> Material<T> {
    /// An opaque dielectric of one linear colour.
    pub fn colored(color: Vec3) -> Self {
        Self { base_color: color.extend(1.0), ..Self::default() }
    }

    /// The kind of batch that draws it.
    pub fn batch_kind(&self) -> BatchKind {
        if self.imposter.is_some() { BatchKind::IMPOSTER } else { BatchKind::MESH }
    }

    /// The maps, in the order base colour, metallic-roughness, normal, occlusion, emissive.
    pub fn maps(&self) -> [&Option<Map<T>>; 5] {
        [&self.base_color_map, &self.metallic_roughness_map, &self.normal_map, &self.occlusion_map, &self.emissive_map]
    }

    /// The same material with its textures named another way. A map for which `rename` gives `None` is left out.
    pub fn with_textures<U>(&self, mut rename: impl FnMut(&T) -> Option<U>) -> Material<U> {
        let [base_color_map, metallic_roughness_map, normal_map, occlusion_map, emissive_map] =
            self.maps().map(|map| {
                let &Map { ref texture, sampler, uv_set, uv_transform } = map.as_ref()?;
                Some(Map { texture: rename(texture)?, sampler, uv_set, uv_transform })
            });
        Material {
            base_color: self.base_color,
            metallic: self.metallic,
            roughness: self.roughness,
            emissive: self.emissive,
            emits_at_night: self.emits_at_night,
            class: self.class,
            normal_scale: self.normal_scale,
            occlusion_strength: self.occlusion_strength,
            translucency: self.translucency,
            color_variation: self.color_variation,
            alpha: self.alpha,
            double_sided: self.double_sided,
            unlit: self.unlit,
            depth_test: self.depth_test,
            depth_write: self.depth_write,
            sway: self.sway,
            imposter: self.imposter,
            base_color_map,
            metallic_roughness_map,
            normal_map,
            occlusion_map,
            emissive_map,
        }
    }
}

/// Textures and constants whose meaning is up to the technique that draws with them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CustomMaterial {
    /// At most [`MAX_TEXTURES`](Self::MAX_TEXTURES), in the order of the shader's bindings.
    pub textures: Vec<(TextureId, Sampler)>,
    /// At most [`MAX_CONSTANT_BYTES`](Self::MAX_CONSTANT_BYTES), laid out as the shader's uniform block.
    pub constants: Bytes,
}

impl CustomMaterial {
    /// The most textures.
    pub const MAX_TEXTURES: usize = 16;
    /// The most bytes of constants.
    pub const MAX_CONSTANT_BYTES: usize = 256;

    /// # Panics
    /// Past either limit.
    pub fn new(textures: Vec<(TextureId, Sampler)>, constants: Bytes) -> Self {
        assert!(textures.len() <= Self::MAX_TEXTURES && constants.len() <= Self::MAX_CONSTANT_BYTES);
        Self { textures, constants }
    }
}
