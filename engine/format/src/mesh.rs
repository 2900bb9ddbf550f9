//! Mesh files.

use rkyv::{Archive, Serialize};
use timberline_scene::Mesh;

use crate::blob::Blob;
use crate::{CheckedFile, EncodedFile, Error, FileKind};

#[derive(Archive, Serialize)]
struct MeshFile<'a> {
    vertices: Blob<'a>,
    indices: Blob<'a>,
    uv_ranges: [f32; 8],
}

/// The file for a mesh of under 2 GiB.
pub fn encode_mesh(mesh: &Mesh) -> EncodedFile {
    let vertices = Blob::of(mesh.vertices());
    let indices = Blob::of(mesh.indices());
    EncodedFile::new(FileKind::Mesh, &MeshFile { vertices, indices, uv_ranges: bytemuck::cast(*mesh.uv_ranges()) })
}

/// The mesh in a file, without a copy.
pub fn read_mesh(file: &CheckedFile) -> Result<Mesh, Error> {
    let mesh = file.access::<ArchivedMeshFile>()?;
    let uv_ranges = bytemuck::cast(mesh.uv_ranges.map(f32::from));
    Mesh::from_packed(file.share(&mesh.vertices), file.share(&mesh.indices), uv_ranges)
        .ok_or_else(|| file.invalid("its indices are not triangles of its vertices"))
}
