//! Mesh files.

use bytemuck::{Pod, Zeroable};
use rkyv::{Archive, Deserialize, Serialize};
use timberline_scene::{Bytes, Mesh, VertexStream};

use crate::blob::Blob;
use crate::{CheckedFile, EncodedFile, Error, FileKind};

#[derive(Archive, Serialize)]
struct MeshFile<'a> {
    /// In the order of `VertexStream::ALL`.
    streams: [Blob<'a>; 7],
    indices: Blob<'a>,
    uv_ranges: [f32; 8],
}

/// Version 1 had interleaved vertices and 32-bit indices.
#[derive(Archive, Deserialize)]
struct MeshFileV1 {
    vertices: Vec<u8>,
    indices: Vec<u8>,
    uv_ranges: [f32; 8],
}

/// Each field is encoded as its stream is today.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct VertexV1 {
    position: [f32; 3],
    uv: [[u16; 2]; 2],
    normal: [i16; 2],
    tangent: [i16; 2],
    color: [u8; 4],
}

/// The file for a mesh of under 2 GiB.
pub fn encode_mesh(mesh: &Mesh) -> EncodedFile {
    let streams = VertexStream::ALL.map(|stream| Blob(mesh.stream(stream)));
    let indices = Blob(mesh.packed_indices());
    EncodedFile::new(FileKind::Mesh, &MeshFile { streams, indices, uv_ranges: bytemuck::cast(*mesh.uv_ranges()) })
}

/// The mesh in a file: without a copy, unless the file is of version 1.
pub fn read_mesh(file: &CheckedFile) -> Result<Mesh, Error> {
    let mesh = if file.version() == 1 {
        from_version_1(file.access::<ArchivedMeshFileV1>()?)
    } else {
        let mesh = file.access::<ArchivedMeshFile>()?;
        let streams = mesh.streams.each_ref().map(|stream| file.share(stream));
        Mesh::from_streams(streams, file.share(&mesh.indices), bytemuck::cast(mesh.uv_ranges.map(f32::from)))
    };
    mesh.ok_or_else(|| file.invalid("its indices are not triangles of its vertices"))
}

fn from_version_1(mesh: &ArchivedMeshFileV1) -> Option<Mesh> {
    fn stream<T: Pod + Send>(vertices: &[VertexV1], field: impl Fn(&VertexV1) -> T) -> Bytes {
        vertices.iter().map(field).collect::<Vec<_>>().into()
    }
    let vertices = bytemuck::try_cast_slice(&mesh.vertices).ok()?;
    let streams = [
        stream(vertices, |vertex| vertex.position),
        stream(vertices, |vertex| vertex.normal),
        stream(vertices, |vertex| vertex.tangent),
        stream(vertices, |vertex| vertex.uv[0]),
        stream(vertices, |vertex| vertex.uv[1]),
        stream(vertices, |vertex| vertex.color),
        Bytes::default(),
    ];
    let indices = bytemuck::try_cast_slice(&mesh.indices).ok()?.to_vec();
    Mesh::compacted(streams, indices, bytemuck::cast(mesh.uv_ranges.map(f32::from)))
}
