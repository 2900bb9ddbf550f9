//! Meshes on the device. Those with the same vertex streams share buffers, so that one call can draw many.

use rustc_hash::FxHashMap;
use timberline_gpu::{Buffer, Encoder, Heap, RenderPass, Result};
use timberline_scene::{Mesh, MeshId, ResourceId, UvRange, VertexStream};

use super::arena::{Allocation, Arena};

/// Indices of either width are allocated in words.
const WORD_BYTES: u64 = 4;

/// The size of each stream's entry in the buffer of default values.
const DEFAULT_BYTES: usize = 16;

/// Which arrays a mesh has. It depends on the mesh alone.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct MeshFormat {
    /// A bit for each [`VertexStream`].
    streams: u8,
    index_bytes: u8,
}

impl MeshFormat {
    fn of(mesh: &Mesh) -> Self {
        let has = |stream| stream == VertexStream::Positions || !mesh.stream(stream).is_empty();
        let streams = VertexStream::ALL.iter().map(|&stream| u8::from(has(stream)) << stream as u8).sum();
        Self { streams, index_bytes: mesh.index_bytes() as u8 }
    }

    fn strides(self) -> [u64; VertexStream::ALL.len()] {
        VertexStream::ALL.map(|stream| u64::from(self.streams >> stream as u8 & 1) * stream.stride_bytes() as u64)
    }
}

/// The buffers that a mesh lies in. Meshes for which this is equal can be drawn in one call.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct MeshBuffers {
    pub format: MeshFormat,
    vertex_chunk: u32,
    index_chunk: u32,
}

pub(crate) struct StoredMesh {
    format: MeshFormat,
    vertices: Allocation,
    indices: Allocation,
    pub index_count: u32,
    pub uv_ranges: [UvRange; 2],
}

impl StoredMesh {
    pub fn buffers(&self) -> MeshBuffers {
        let [vertex_chunk, index_chunk] = [self.vertices.chunk, self.indices.chunk].map(|chunk| chunk as u32);
        MeshBuffers { format: self.format, vertex_chunk, index_chunk }
    }

    pub fn first_vertex(&self) -> u32 {
        self.vertices.elements.start as u32
    }

    pub fn first_index(&self) -> u32 {
        (self.indices.elements.start * WORD_BYTES / u64::from(self.format.index_bytes)) as u32
    }
}

pub(crate) struct MeshPool {
    stored: FxHashMap<ResourceId, StoredMesh>,
    /// By [`MeshFormat::streams`].
    vertices: FxHashMap<u8, Arena>,
    indices: Arena,
    /// Bound with a stride of 0 for the streams that a mesh lacks.
    defaults: Buffer,
    /// The vertices of a mesh whose indices did not fit. Were they freed after each try, the heap would always be about
    /// to release something, and the shortage would never be reported.
    half_allocated: Option<(MeshFormat, Allocation)>,
}

impl MeshPool {
    pub(super) fn new(encoder: &mut Encoder<'_>) -> Result<Self> {
        let mut defaults = [[0; DEFAULT_BYTES]; VertexStream::ALL.len()];
        for (entry, stream) in defaults.iter_mut().zip(VertexStream::ALL) {
            entry[..stream.stride_bytes()].copy_from_slice(stream.default_value());
        }
        Ok(Self {
            stored: FxHashMap::default(),
            vertices: FxHashMap::default(),
            indices: Arena::new([WORD_BYTES]),
            defaults: encoder.upload_buffer(defaults.as_flattened())?,
            half_allocated: None,
        })
    }

    pub fn get(&self, id: MeshId) -> Option<&StoredMesh> {
        self.stored.get(&id.into())
    }

    /// Binds vertices and indices, for a pipeline with [`MESH_VERTEX`](crate::MESH_VERTEX).
    pub fn bind(&self, pass: &mut RenderPass<'_>, buffers: MeshBuffers) {
        let arena = &self.vertices[&buffers.format.streams];
        pass.set_vertex_streams(VertexStream::ALL.map(|stream| {
            match arena.plane(buffers.vertex_chunk as usize, stream as usize) {
                (.., 0) => (&self.defaults, (stream as usize * DEFAULT_BYTES) as u64, 0),
                plane => plane,
            }
        }));
        let (indices, ..) = self.indices.plane(buffers.index_chunk as usize, 0);
        if buffers.format.index_bytes == 2 { pass.set_short_indices(indices) } else { pass.set_indices(indices) }
    }

    pub(super) fn allocate(&mut self, encoder: &mut Encoder<'_>, heap: &Heap, mesh: &Mesh) -> Result<StoredMesh> {
        let format = MeshFormat::of(mesh);
        let vertex_count = mesh.positions().len() as u64;
        let is_retry = |(kept_format, kept): &(_, Allocation)| {
            *kept_format == format && kept.elements.end - kept.elements.start == vertex_count.max(1)
        };
        if !self.half_allocated.as_ref().is_some_and(is_retry) {
            self.abandon();
        }
        let arena = self.vertices.entry(format.streams).or_insert_with(|| Arena::new(format.strides()));
        let index_words = (mesh.packed_indices().len() as u64).div_ceil(WORD_BYTES);
        let vertices = match self.half_allocated.take() {
            Some((_, vertices)) => vertices,
            None => arena.allocate(encoder, heap, vertex_count)?,
        };
        match self.indices.allocate(encoder, heap, index_words) {
            Ok(indices) => {
                let index_count = mesh.indices().len() as u32;
                Ok(StoredMesh { format, vertices, indices, index_count, uv_ranges: *mesh.uv_ranges() })
            }
            Err(error) => {
                self.half_allocated = Some((format, vertices));
                Err(error)
            }
        }
    }

    /// Where one of a mesh's arrays starts. They are numbered as the streams are, and the indices come last.
    pub(super) fn destination(&self, mesh: &StoredMesh, array: usize) -> (&Buffer, u64) {
        let (arena, allocation, plane) = match array < VertexStream::ALL.len() {
            true => (&self.vertices[&mesh.format.streams], &mesh.vertices, array),
            false => (&self.indices, &mesh.indices, 0),
        };
        let (buffer, offset, stride) = arena.plane(allocation.chunk, plane);
        (buffer, offset + allocation.elements.start * stride)
    }

    pub(super) fn insert(&mut self, id: ResourceId, mesh: StoredMesh) {
        self.remove(id);
        self.stored.insert(id, mesh);
    }

    pub(super) fn remove(&mut self, id: ResourceId) {
        self.stored.remove(&id).into_iter().for_each(|mesh| self.free(mesh));
    }

    pub(super) fn free(&mut self, mesh: StoredMesh) {
        self.free_vertices(mesh.format, mesh.vertices);
        self.indices.free(mesh.indices);
    }

    /// Frees what a failed [`allocate`](Self::allocate) kept for the next try.
    pub(super) fn abandon(&mut self) {
        if let Some((format, vertices)) = self.half_allocated.take() {
            self.free_vertices(format, vertices);
        }
    }

    fn free_vertices(&mut self, format: MeshFormat, vertices: Allocation) {
        self.vertices.get_mut(&format.streams).expect("an arena is never removed").free(vertices);
    }

    pub(super) fn publish(&self, encoder: &mut Encoder<'_>) {
        self.vertices.values().chain([&self.indices]).for_each(|arena| arena.publish(encoder));
    }
}
