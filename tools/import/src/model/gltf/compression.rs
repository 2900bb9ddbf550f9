//! meshopt and Draco compression.

use bytemuck::{Pod, cast_slice, pod_collect_to_vec};
use draco_core::{DecodeLimits, DecoderBuffer, MeshDecoder};

use super::schema::{self, Accessor, Meshopt};
use crate::error::{Error, Result, bail};
use crate::limits;

/// Neither codec gains more than this on real meshes, so a greater claim is refused before memory is taken for it.
const GREATEST_RATIO: usize = 4096;

/// The bytes of a buffer view that is compressed as `view` says.
pub(super) fn meshopt_view(view: &Meshopt, packed: &[u8]) -> Result<Vec<u8>> {
    let Meshopt { count, byte_stride: stride, .. } = *view;
    if count.saturating_mul(stride.max(1)) > (packed.len() * GREATEST_RATIO).min(limits::ASSET_BYTES as usize) {
        bail!("{} bytes cannot hold {count} elements of {stride} bytes", packed.len());
    }
    fn bytes<T: Pod>(decoded: meshopt::Result<Vec<T>>) -> Option<Vec<u8>> {
        Some(cast_slice(&decoded.ok()?).to_vec())
    }
    let decoded = match (view.mode.as_str(), stride) {
        ("TRIANGLES", 2) if count % 3 == 0 => bytes(meshopt::decode_index_buffer::<u16>(packed, count)),
        ("TRIANGLES", 4) if count % 3 == 0 => bytes(meshopt::decode_index_buffer::<u32>(packed, count)),
        ("INDICES", 2) => bytes(meshopt::decode_index_sequence::<u16>(packed, count)),
        ("INDICES", 4) => bytes(meshopt::decode_index_sequence::<u32>(packed, count)),
        ("ATTRIBUTES", 4..=256) if stride % 4 == 0 => decode_vertices(packed, count, stride),
        (mode, _) => bail!("mode {mode} cannot have {count} elements of {stride} bytes"),
    };
    let Some(decoded) = decoded else { bail!("the compressed data is damaged") };

    fn filtered<T: Pod>(bytes: &[u8], filter: fn(&mut [T])) -> Vec<u8> {
        let mut elements = pod_collect_to_vec(bytes);
        filter(&mut elements);
        cast_slice(&elements).to_vec()
    }
    Ok(match (view.filter.as_deref().unwrap_or("NONE"), stride) {
        ("NONE", _) => decoded,
        ("OCTAHEDRAL", 4) => filtered(&decoded, meshopt::decode_filter_oct::<i8>),
        ("OCTAHEDRAL", 8) => filtered(&decoded, meshopt::decode_filter_oct::<i16>),
        ("QUATERNION", 8) => filtered(&decoded, meshopt::decode_filter_quat),
        ("EXPONENTIAL", 4..) => filtered(&decoded, meshopt::decode_filter_exp::<1>),
        ("COLOR", 4) => filtered(&decoded, meshopt::decode_filter_color::<u8>),
        ("COLOR", 8) => filtered(&decoded, meshopt::decode_filter_color::<u16>),
        (filter, _) => bail!("filter {filter} cannot have elements of {stride} bytes"),
    })
}

/// The crate's safe wrapper takes the stride from a type, and here it comes from the file.
#[expect(unsafe_code, reason = "a call into meshoptimizer's C interface")]
fn decode_vertices(packed: &[u8], count: usize, stride: usize) -> Option<Vec<u8>> {
    assert!(matches!(stride, 4..=256) && stride.is_multiple_of(4));
    let mut vertices = vec![0_u8; count.checked_mul(stride)?];
    // SAFETY: `vertices` holds `count * stride` bytes, and the stride is one that the decoder takes. It is made for
    // untrusted input, and reads no more than the length that it is given.
    let status = unsafe {
        meshopt::ffi::meshopt_decodeVertexBuffer(
            vertices.as_mut_ptr().cast(),
            count,
            stride,
            packed.as_ptr(),
            packed.len(),
        )
    };
    (status == 0).then_some(vertices)
}

/// A decoded Draco primitive.
pub(super) struct Draco<'a> {
    mesh: draco_core::Mesh,
    extension: &'a schema::Draco,
}

impl<'a> Draco<'a> {
    pub fn decode(extension: &'a schema::Draco, packed: &[u8]) -> Result<Self> {
        let most = (packed.len() * GREATEST_RATIO / 16).min(limits::TRIANGLES) as u64;
        let limits = DecodeLimits::default().with_max_faces(most).with_max_points(3 * most);
        let mut buffer = DecoderBuffer::new(packed).with_limits(limits.with_max_decoded_bytes(256 * most));
        let mut mesh = draco_core::Mesh::new();
        match MeshDecoder::new().decode(&mut buffer, &mut mesh) {
            Ok(()) => Ok(Self { mesh, extension }),
            Err(cause) => bail!("cannot decode the Draco data: {cause}"),
        }
    }

    pub fn indices(&self) -> Vec<u32> {
        self.mesh.faces().as_flattened().iter().map(|point| point.0).collect()
    }

    /// An attribute's numbers, and whether they are stored as integers. `None` if it is stored uncompressed.
    pub fn attribute(&self, name: &str, accessor: &Accessor) -> Result<Option<(Vec<f32>, bool)>> {
        let Some(&id) = self.extension.attributes.get(name) else { return Ok(None) };
        let attribute = self.mesh.attribute_by_unique_id(id);
        let attribute = attribute.ok_or_else(|| Error::new(format!("the Draco data has no attribute {id}")))?;
        let values = attribute.read_f32s(self.mesh.num_points(), accessor.element_type as usize);
        Ok(Some((values, attribute.data_type() != draco_core::DataType::Float32)))
    }
}
