//! meshopt and Draco compression.

use bytemuck::{Pod, cast_slice, pod_collect_to_vec};
use draco_core::{DecodeLimits, DecoderBuffer, MeshDecoder};

use super::accessor::{self, Component, Elements};
use super::json::Json;
use crate::{Result, limits};

/// Neither codec gains more than this on real meshes, so a greater claim is refused before memory is taken for it.
const GREATEST_RATIO: usize = 4096;

/// The bytes of a buffer view that is compressed as `view` says.
pub(super) fn meshopt_view(view: &Json, packed: &[u8]) -> Result<Vec<u8>> {
    let (count, stride) = (view.required("count")?.index()?, view.required("byteStride")?.index()?);
    if count.saturating_mul(stride.max(1)) > (packed.len() * GREATEST_RATIO).min(limits::ASSET_BYTES as usize) {
        return Err(view.error(format!("{} bytes cannot hold {count} elements of {stride} bytes", packed.len())));
    }
    fn bytes<T: Pod>(decoded: meshopt::Result<Vec<T>>) -> Option<Vec<u8>> {
        Some(cast_slice(&decoded.ok()?).to_vec())
    }
    // The safe decoder takes its stride from a type: blocks of 32 bytes, then words, make every stride there is.
    #[derive(Clone, Default)]
    #[repr(C)]
    struct Element<B, W>(B, W);
    fn attributes<const B: usize, const W: usize>(packed: &[u8], count: usize) -> Option<Vec<u8>>
    where
        [[u32; 8]; B]: Default,
        [u32; W]: Default,
    {
        let decoded = meshopt::decode_vertex_buffer::<Element<[[u32; 8]; B], [u32; W]>>(packed, count).ok()?;
        let mut bytes = Vec::with_capacity(count * (B * 32 + W * 4));
        for Element(blocks, words) in &decoded {
            bytes.extend_from_slice(cast_slice(blocks));
            bytes.extend_from_slice(cast_slice(words));
        }
        Some(bytes)
    }
    type Decode = fn(&[u8], usize) -> Option<Vec<u8>>;
    macro_rules! decoders {
        ($($blocks:literal)*) => { [$(decoders!(@ $blocks: 0 1 2 3 4 5 6 7)),*] };
        (@ $blocks:literal: $($words:literal)*) => { [$(attributes::<$blocks, $words> as Decode),*] };
    }
    let mode = view.required("mode")?.text()?;
    let decoded = match (mode, stride) {
        ("TRIANGLES", 2) if count % 3 == 0 => bytes(meshopt::decode_index_buffer::<u16>(packed, count)),
        ("TRIANGLES", 4) if count % 3 == 0 => bytes(meshopt::decode_index_buffer::<u32>(packed, count)),
        ("INDICES", 2) => bytes(meshopt::decode_index_sequence::<u16>(packed, count)),
        ("INDICES", 4) => bytes(meshopt::decode_index_sequence::<u32>(packed, count)),
        ("ATTRIBUTES", 4..256) if stride % 4 == 0 => {
            decoders!(0 1 2 3 4 5 6 7)[stride / 32][stride % 32 / 4](packed, count)
        }
        ("ATTRIBUTES", 256) => attributes::<8, 0>(packed, count),
        _ => return Err(view.error(format!("mode {mode} cannot have {count} elements of {stride} bytes"))),
    };
    let decoded = decoded.ok_or_else(|| view.error("the compressed data is damaged"))?;

    fn filtered<T: Pod>(bytes: &[u8], filter: fn(&mut [T])) -> Vec<u8> {
        let mut elements = pod_collect_to_vec(bytes);
        filter(&mut elements);
        cast_slice(&elements).to_vec()
    }
    Ok(match (view.text_of("filter").unwrap_or("NONE"), stride) {
        ("NONE", _) => decoded,
        ("OCTAHEDRAL", 4) => filtered(&decoded, meshopt::decode_filter_oct::<i8>),
        ("OCTAHEDRAL", 8) => filtered(&decoded, meshopt::decode_filter_oct::<i16>),
        ("QUATERNION", 8) => filtered(&decoded, meshopt::decode_filter_quat),
        ("EXPONENTIAL", 4..) => filtered(&decoded, meshopt::decode_filter_exp::<1>),
        ("COLOR", 4) => filtered(&decoded, meshopt::decode_filter_color::<u8>),
        ("COLOR", 8) => filtered(&decoded, meshopt::decode_filter_color::<u16>),
        (filter, _) => return Err(view.error(format!("filter {filter} cannot have elements of {stride} bytes"))),
    })
}

/// A decoded Draco primitive.
pub(super) struct Draco<'a> {
    mesh: draco_core::Mesh,
    extension: Json<'a>,
}

impl<'a> Draco<'a> {
    pub fn decode(extension: Json<'a>, packed: &[u8]) -> Result<Self> {
        let most = (packed.len() * GREATEST_RATIO / 16).min(limits::TRIANGLES) as u64;
        let limits = DecodeLimits::default().with_max_faces(most).with_max_points(3 * most);
        let mut buffer = DecoderBuffer::new(packed).with_limits(limits.with_max_decoded_bytes(256 * most));
        let mut mesh = draco_core::Mesh::new();
        match MeshDecoder::new().decode(&mut buffer, &mut mesh) {
            Ok(()) => Ok(Self { mesh, extension }),
            Err(cause) => Err(extension.error(format!("cannot decode the Draco data: {cause}"))),
        }
    }

    pub fn indices(&self) -> Vec<u32> {
        self.mesh.faces().as_flattened().iter().map(|point| point.0).collect()
    }

    /// `None` if the attribute is stored uncompressed.
    pub fn attribute(&self, name: &str, accessor: &Json, fractions: bool) -> Result<Option<Elements>> {
        let Some(id) = self.extension.required("attributes")?.get(name) else { return Ok(None) };
        let attribute = self.mesh.attribute_by_unique_id(id.index()? as u32);
        let attribute = attribute.ok_or_else(|| id.error("the Draco data has no such attribute"))?;
        let (component, width) = (Component::of(accessor)?, accessor::width(accessor)?);
        let mut values = attribute.read_f32s(self.mesh.num_points(), width);
        if (fractions || accessor.flag("normalized")) && attribute.data_type() != draco_core::DataType::Float32 {
            values.iter_mut().for_each(|value| *value = component.normalized((*value).into()) as f32);
        }
        Ok(Some(Elements { values, width }))
    }
}
