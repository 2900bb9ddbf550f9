//! The parts of glTF's JSON that are read.
//!
//! Exporters bend the schema: they write `null` for an absent key, `1.0` for an index, and nonsense in entries that
//! nothing uses. The `gltf` crate refuses such files, so here each entry is deserialised only when it is referred to.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::error::{Error, Result};

/// A glTF file's JSON.
pub(super) struct Json(Value);

/// An entry of one of the top-level lists.
pub(super) trait Listed: DeserializeOwned {
    const LIST: &str;
}

/// An index into the list of `T`. It is checked when it is followed.
#[derive(Deserialize)]
#[serde(transparent, bound = "")]
pub(super) struct Id<T>(i64, PhantomData<fn() -> T>);

impl<T> Id<T> {
    pub fn new(index: usize) -> Self {
        Self(index as i64, PhantomData)
    }
}

impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Id<T> {}

/// An entry with its index. It displays as its JSON path.
pub(super) struct Entry<T> {
    pub index: usize,
    data: T,
}

impl<T> Deref for Entry<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.data
    }
}

impl<T: Listed> Display for Entry<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]", T::LIST, self.index)
    }
}

/// An error at a JSON path.
pub(super) fn fault(path: impl Display, cause: impl Display) -> Error {
    Error::new(cause).at(path)
}

impl Json {
    pub fn new(mut value: Value) -> Self {
        normalize(&mut value);
        Self(value)
    }

    /// All of it, as it stands.
    pub fn value(&self) -> &Value {
        &self.0
    }

    pub fn root(&self) -> Result<Root> {
        serde_path_to_error::deserialize(&self.0).map_err(|error| match error.path().iter().len() {
            0 => Error::new(error.inner()),
            _ => fault(error.path(), error.inner()),
        })
    }

    fn list<T: Listed>(&self) -> &[Value] {
        T::LIST.split('.').fold(&self.0, |value, key| &value[key]).as_array().map_or(&[], Vec::as_slice)
    }

    pub fn len<T: Listed>(&self) -> usize {
        self.list::<T>().len()
    }

    /// The index that `id` stands for. `referrer` is the JSON path of `id`.
    pub fn index<T: Listed>(&self, id: Id<T>, referrer: impl Display) -> Result<usize> {
        let index = usize::try_from(id.0).ok().filter(|&index| index < self.len::<T>());
        index.ok_or_else(|| fault(referrer, format_args!("there is no {}[{}]", T::LIST, id.0)))
    }

    pub fn get<T: Listed>(&self, id: Id<T>, referrer: impl Display) -> Result<Entry<T>> {
        let index = self.index(id, referrer)?;
        let data = serde_path_to_error::deserialize(&self.list::<T>()[index]).map_err(|error| {
            let inner = if error.path().iter().len() == 0 { String::new() } else { format!(".{}", error.path()) };
            fault(format_args!("{}[{index}]{inner}", T::LIST), error.inner())
        })?;
        Ok(Entry { index, data })
    }

    pub fn all<T: Listed>(&self) -> impl Iterator<Item = Result<Entry<T>>> {
        (0..self.len::<T>()).map(|index| self.get(Id::new(index), T::LIST))
    }
}

/// Drops members that are null or empty lists, and makes whole numbers integers. Huge numbers become floats that fit an
/// `f32`, so that no sum of offsets overflows.
fn normalize(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null() && !member.as_array().is_some_and(Vec::is_empty));
            members.values_mut().for_each(normalize);
        }
        Value::Array(items) => items.iter_mut().for_each(normalize),
        Value::Number(number) => {
            let number = number.as_f64().unwrap_or_default().clamp(-1e29, 1e29);
            *value = if number.fract() == 0.0 && number.abs() < 1e15 { (number as i64).into() } else { number.into() };
        }
        _ => {}
    }
}

/// `true` or 1.
fn flag<'de, D: Deserializer<'de>>(input: D) -> Result<bool, D::Error> {
    Value::deserialize(input).map(|value| value == true || value == 1)
}

/// `None` for anything but text that is not empty.
fn text<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    Ok(Value::deserialize(input)?.as_str().filter(|text| !text.is_empty()).map(str::to_owned))
}

/// Some exporters give a colour an alpha, or a vector a `w`, that it should not have.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Vec<f64>")]
pub(super) struct Triple(pub glam::DVec3);

impl TryFrom<Vec<f64>> for Triple {
    type Error = String;

    fn try_from(numbers: Vec<f64>) -> Result<Self, String> {
        match numbers[..] {
            [x, y, z] | [x, y, z, _] => Ok(Self(glam::DVec3::new(x, y, z))),
            _ => Err(format!("expected a list of 3 numbers, found {}", numbers.len())),
        }
    }
}

macro_rules! listed {
    ($($entry:ident $list:literal)*) => { $(impl Listed for $entry { const LIST: &str = $list; })* };
}

listed! {
    Accessor "accessors" Animation "animations" Buffer "buffers" BufferView "bufferViews" Image "images"
    Light "extensions.KHR_lights_punctual.lights" Material "materials" Mesh "meshes" Node "nodes" Sampler "samplers"
    Scene "scenes" Skin "skins" Texture "textures"
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a glTF object")]
pub(super) struct Root {
    pub asset: Asset,
    pub scene: Option<Id<Scene>>,
    #[serde(default)]
    pub extensions_used: Vec<String>,
    #[serde(default)]
    pub extensions_required: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct Asset {
    #[serde(default, deserialize_with = "text")]
    pub version: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Buffer {
    pub uri: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct BufferView {
    pub buffer: Id<Buffer>,
    #[serde(default)]
    pub byte_offset: usize,
    pub byte_length: usize,
    #[serde(default)]
    pub byte_stride: usize,
    #[serde(default)]
    pub extensions: BufferViewExtensions,
}

#[derive(Default, Deserialize)]
pub(super) struct BufferViewExtensions {
    #[serde(rename = "EXT_meshopt_compression", alias = "KHR_meshopt_compression")]
    pub meshopt: Option<Meshopt>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Meshopt {
    pub buffer: Id<Buffer>,
    #[serde(default)]
    pub byte_offset: usize,
    pub byte_length: usize,
    pub byte_stride: usize,
    pub count: usize,
    pub mode: String,
    #[serde(default, deserialize_with = "text")]
    pub filter: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "u64")]
pub(super) enum Component {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl TryFrom<u64> for Component {
    type Error = String;

    fn try_from(code: u64) -> Result<Self, String> {
        Ok(match code {
            5120 => Self::I8,
            5121 => Self::U8,
            5122 => Self::I16,
            5123 => Self::U16,
            // Signed 32-bit indices are against the specification, and mean the same.
            5124 | 5125 => Self::U32,
            5126 => Self::F32,
            other => return Err(format!("{other} is not a component type")),
        })
    }
}

/// Each one's value is its number of components.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum ElementType {
    Scalar = 1,
    Vec2 = 2,
    Vec3 = 3,
    Vec4 = 4,
    Mat4 = 16,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Accessor {
    pub buffer_view: Option<Id<BufferView>>,
    #[serde(default)]
    pub byte_offset: usize,
    pub component_type: Component,
    #[serde(default, deserialize_with = "flag")]
    pub normalized: bool,
    pub count: usize,
    #[serde(rename = "type")]
    pub element_type: ElementType,
    pub sparse: Option<Sparse>,
}

#[derive(Deserialize)]
pub(super) struct Sparse {
    pub count: usize,
    pub indices: SparseIndices,
    pub values: SparseValues,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SparseIndices {
    pub buffer_view: Id<BufferView>,
    #[serde(default)]
    pub byte_offset: usize,
    pub component_type: Component,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SparseValues {
    pub buffer_view: Id<BufferView>,
    #[serde(default)]
    pub byte_offset: usize,
}

/// Accessors by their attributes' names.
pub(super) type Attributes = BTreeMap<String, Id<Accessor>>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Mesh {
    #[serde(deserialize_with = "text")]
    pub name: Option<String>,
    pub primitives: Vec<Primitive>,
    pub weights: Vec<f32>,
}

#[derive(Deserialize)]
pub(super) struct Primitive {
    #[serde(default)]
    pub attributes: Attributes,
    pub indices: Option<Id<Accessor>>,
    pub material: Option<Id<Material>>,
    pub mode: Option<usize>,
    #[serde(default)]
    pub targets: Vec<Attributes>,
    #[serde(default)]
    pub extensions: PrimitiveExtensions,
}

impl Primitive {
    /// Triangles, a strip or a fan, and not points or lines.
    pub fn has_faces(&self) -> bool {
        self.mode.is_none_or(|mode| mode >= 4)
    }
}

#[derive(Default, Deserialize)]
pub(super) struct PrimitiveExtensions {
    #[serde(rename = "KHR_draco_mesh_compression")]
    pub draco: Option<Draco>,
    #[serde(default, rename = "EXT_mesh_features")]
    pub features: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Draco {
    pub buffer_view: Id<BufferView>,
    pub attributes: BTreeMap<String, u32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Material {
    pub pbr_metallic_roughness: Option<MetallicRoughness>,
    pub normal_texture: Option<TextureInfo>,
    pub occlusion_texture: Option<TextureInfo>,
    pub emissive_texture: Option<TextureInfo>,
    pub emissive_factor: Option<Triple>,
    #[serde(deserialize_with = "text")]
    pub alpha_mode: Option<String>,
    pub alpha_cutoff: Option<f32>,
    #[serde(deserialize_with = "flag")]
    pub double_sided: bool,
    pub extensions: MaterialExtensions,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct MetallicRoughness {
    pub base_color_factor: Option<[f32; 4]>,
    pub base_color_texture: Option<TextureInfo>,
    pub metallic_factor: Option<f32>,
    pub roughness_factor: Option<f32>,
    pub metallic_roughness_texture: Option<TextureInfo>,
}

#[derive(Default, Deserialize)]
pub(super) struct MaterialExtensions {
    #[serde(rename = "KHR_materials_pbrSpecularGlossiness")]
    pub specular_glossiness: Option<SpecularGlossiness>,
    #[serde(rename = "KHR_materials_emissive_strength")]
    pub emissive: Option<EmissiveStrength>,
    #[serde(rename = "KHR_materials_transmission")]
    pub transmission: Option<Transmission>,
    #[serde(rename = "KHR_materials_unlit")]
    pub unlit: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Transmission {
    pub transmission_factor: Option<f32>,
    pub transmission_texture: Option<TextureInfo>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SpecularGlossiness {
    pub diffuse_factor: Option<[f32; 4]>,
    pub diffuse_texture: Option<TextureInfo>,
    pub specular_factor: Option<Triple>,
    pub glossiness_factor: Option<f32>,
    pub specular_glossiness_texture: Option<TextureInfo>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct EmissiveStrength {
    pub emissive_strength: Option<f32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TextureInfo {
    pub index: Id<Texture>,
    #[serde(default)]
    pub tex_coord: usize,
    /// Of a normal map.
    pub scale: Option<f32>,
    /// Of an occlusion map.
    pub strength: Option<f32>,
    #[serde(default)]
    pub extensions: TextureInfoExtensions,
}

#[derive(Default, Deserialize)]
pub(super) struct TextureInfoExtensions {
    #[serde(rename = "KHR_texture_transform")]
    pub transform: Option<TextureTransform>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct TextureTransform {
    pub offset: [f32; 2],
    pub rotation: f32,
    pub scale: Option<[f32; 2]>,
    pub tex_coord: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Texture {
    pub source: Option<Id<Image>>,
    pub sampler: Option<Id<Sampler>>,
    pub extensions: TextureExtensions,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct TextureExtensions {
    #[serde(rename = "EXT_texture_webp")]
    pub webp: TextureSource,
    #[serde(rename = "KHR_texture_basisu")]
    pub basis: TextureSource,
}

#[derive(Default, Deserialize)]
pub(super) struct TextureSource {
    pub source: Option<Id<Image>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Sampler {
    pub mag_filter: u64,
    pub wrap_s: u64,
    pub wrap_t: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Image {
    pub uri: Option<String>,
    pub buffer_view: Option<Id<BufferView>>,
}

#[derive(Deserialize)]
pub(super) struct Scene {
    #[serde(default)]
    pub nodes: Vec<Id<Node>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Node {
    #[serde(deserialize_with = "text")]
    pub name: Option<String>,
    pub children: Vec<Id<Node>>,
    pub matrix: Option<[f64; 16]>,
    pub scale: Option<Triple>,
    pub rotation: Option<[f64; 4]>,
    pub translation: Option<Triple>,
    pub mesh: Option<Id<Mesh>>,
    pub skin: Option<Id<Skin>>,
    pub weights: Option<Vec<f32>>,
    pub extensions: NodeExtensions,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct NodeExtensions {
    #[serde(rename = "MSFT_lod")]
    pub lod: NodeLod,
    #[serde(rename = "KHR_lights_punctual")]
    pub light: Option<NodeLight>,
    #[serde(rename = "EXT_mesh_gpu_instancing")]
    pub instancing: Instancing,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct NodeLod {
    pub ids: Vec<Id<Node>>,
}

#[derive(Deserialize)]
pub(super) struct NodeLight {
    pub light: Id<Light>,
}

#[derive(Default, Deserialize)]
pub(super) struct Instancing {
    pub attributes: Option<Attributes>,
}

#[derive(Deserialize)]
pub(super) struct Light {
    #[serde(rename = "type")]
    pub kind: String,
    pub color: Option<Triple>,
    pub intensity: Option<f32>,
    pub range: Option<f32>,
    pub spot: Option<Cone>,
    /// Where early exporters put what belongs under `spot`.
    #[serde(flatten)]
    pub cone: Cone,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Cone {
    pub inner_cone_angle: Option<f32>,
    pub outer_cone_angle: Option<f32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Skin {
    pub joints: Vec<Id<Node>>,
    pub inverse_bind_matrices: Option<Id<Accessor>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Animation {
    #[serde(deserialize_with = "text")]
    pub name: Option<String>,
    pub channels: Vec<Channel>,
    pub samplers: Vec<AnimationSampler>,
}

#[derive(Deserialize)]
pub(super) struct Channel {
    pub sampler: usize,
    pub target: ChannelTarget,
}

#[derive(Deserialize)]
pub(super) struct ChannelTarget {
    pub node: Option<Id<Node>>,
    pub path: String,
}

#[derive(Deserialize)]
pub(super) struct AnimationSampler {
    pub input: Id<Accessor>,
    pub output: Id<Accessor>,
    #[serde(default, deserialize_with = "text")]
    pub interpolation: Option<String>,
}
