//! Triangle meshes.

use std::sync::Arc;

use bytemuck::Zeroable;
use glam::{Vec2, Vec3, Vec3Swizzles};

use crate::vertex::PackedVertex;
use crate::{Bytes, UvRange, Vertex, VertexStream};

const STREAMS: usize = VertexStream::ALL.len();

/// A range of a mesh's indices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MeshPart {
    /// Where it starts.
    pub first_index: u32,
    /// Three for each triangle.
    pub index_count: u32,
}

/// Vertices, and triangles that are counter-clockwise from the front. One mesh may hold the parts of many models.
///
/// Every index names a vertex: the constructors check that, so a renderer need not.
#[derive(Clone, Debug)]
pub struct Mesh {
    /// In the order of [`VertexStream::ALL`]. One that the mesh lacks is empty.
    streams: Arc<[Bytes; STREAMS]>,
    indices: Bytes,
    uv_ranges: [UvRange; 2],
}

impl Mesh {
    /// A mesh with at most this many vertices has 16-bit indices, and any other 32-bit ones.
    pub const MAX_SHORT_VERTICES: usize = u16::MAX as usize;

    /// Packs `vertices`.
    ///
    /// # Panics
    /// Unless `indices` are whole triangles of them.
    pub fn new(vertices: &[Vertex], indices: Vec<u32>) -> Self {
        let uv_ranges = [0, 1].map(|set| UvRange::around(vertices.iter().map(|vertex| vertex.uv[set])));
        let mut streams: [Vec<u32>; STREAMS] = Default::default();
        for vertex in vertices {
            let mut packed = PackedVertex::pack(vertex, &uv_ranges);
            for (words, stream) in streams.iter_mut().zip(VertexStream::ALL) {
                words.extend(packed.value_mut(stream).as_chunks().0.iter().copied().map(u32::from_ne_bytes));
            }
        }
        Self::compacted(streams.map(Bytes::from), indices, uv_ranges)
            .expect("indices make whole triangles of the vertices")
    }

    /// As [`from_streams`](Self::from_streams), but it drops the streams that hold only their default, and narrows the
    /// indices if they fit.
    pub fn compacted(mut streams: [Bytes; STREAMS], indices: Vec<u32>, uv_ranges: [UvRange; 2]) -> Option<Self> {
        for (bytes, stream) in streams.iter_mut().zip(VertexStream::ALL).skip(1) {
            if bytes.chunks(stream.stride_bytes()).all(|value| value == stream.default_value()) {
                *bytes = Bytes::default();
            }
        }
        let indices = match streams[0].len() / VertexStream::Positions.stride_bytes() <= Self::MAX_SHORT_VERTICES {
            true => indices.into_iter().map(u16::try_from).collect::<Result<Vec<_>, _>>().ok()?.into(),
            false => indices.into(),
        };
        Self::from_streams(streams, indices, uv_ranges)
    }

    /// Takes arrays as they are: the streams in the order of [`VertexStream::ALL`], and indices of the width that
    /// [`MAX_SHORT_VERTICES`](Self::MAX_SHORT_VERTICES) gives. `None` unless each stream is empty or has a value for
    /// every position, and the indices are whole triangles of the vertices.
    pub fn from_streams(streams: [Bytes; STREAMS], indices: Bytes, uv_ranges: [UvRange; 2]) -> Option<Self> {
        let count = streams[0].cast::<[f32; 3]>()?.len();
        let fits = |(bytes, stream): (&Bytes, VertexStream)| [0, count * stream.stride_bytes()].contains(&bytes.len());
        let greatest = match count <= Self::MAX_SHORT_VERTICES {
            true => indices.cast::<[u16; 3]>()?.as_flattened().iter().copied().max().map(u32::from),
            false => indices.cast::<[u32; 3]>()?.as_flattened().iter().copied().max(),
        };
        let is_whole =
            streams.iter().zip(VertexStream::ALL).all(fits) && greatest.is_none_or(|index| (index as usize) < count);
        is_whole.then_some(Self { streams: streams.into(), indices, uv_ranges })
    }

    /// A cube one metre wide, standing on z = 0 around the Z axis.
    pub fn cube() -> Self {
        let mut vertices = Vec::new();
        for normal in [Vec3::X, Vec3::Y, Vec3::Z, Vec3::NEG_X, Vec3::NEG_Y, Vec3::NEG_Z] {
            let (right, up) = (normal.yzx().abs(), normal.cross(normal.yzx().abs()));
            for uv in [Vec2::Y, Vec2::ONE, Vec2::X, Vec2::ZERO] {
                let position = (normal + Vec3::Z) * 0.5 + right * (uv.x - 0.5) + up * (0.5 - uv.y);
                vertices.push(Vertex { tangent: right.extend(1.0), uv: [uv; 2], ..Vertex::new(position, normal) });
            }
        }
        Self::new(&vertices, (0..6).flat_map(|face| [0, 1, 2, 0, 2, 3].map(|corner| face * 4 + corner)).collect())
    }

    /// Each vertex's position, in model space.
    pub fn positions(&self) -> &[[f32; 3]] {
        self.streams[0].cast().expect("checked when the mesh was made")
    }

    /// One vertex, unpacked.
    ///
    /// # Panics
    /// If there are not that many.
    pub fn vertex(&self, index: u32) -> Vertex {
        assert!((index as usize) < self.positions().len(), "the mesh has no vertex {index}");
        let mut packed = PackedVertex::zeroed();
        for (bytes, stream) in self.streams.iter().zip(VertexStream::ALL) {
            let value = bytes.chunks(stream.stride_bytes()).nth(index as usize);
            packed.value_mut(stream).copy_from_slice(value.unwrap_or(stream.default_value()));
        }
        packed.unpack(&self.uv_ranges)
    }

    /// All the vertices, unpacked.
    pub fn vertices(&self) -> impl ExactSizeIterator<Item = Vertex> + '_ {
        (0..self.positions().len() as u32).map(|index| self.vertex(index))
    }

    /// Three for each triangle.
    pub fn indices(&self) -> impl ExactSizeIterator<Item = u32> + '_ {
        (0..self.indices.len() / self.index_bytes()).map(|at| self.index(at))
    }

    /// The indices of each of a part's triangles. `None` if the part reaches past the end.
    pub fn triangles(&self, part: MeshPart) -> Option<impl ExactSizeIterator<Item = [u32; 3]> + '_> {
        let first = part.first_index as usize;
        let count = part.index_count as usize;
        let triangle = move |number: usize| [0, 1, 2].map(|corner| self.index(first + 3 * number + corner));
        (first + count <= self.indices().len()).then(|| (0..count / 3).map(triangle))
    }

    #[inline]
    fn index(&self, at: usize) -> u32 {
        match self.index_bytes() {
            2 => u16::from_ne_bytes(self.indices.as_chunks().0[at]).into(),
            _ => u32::from_ne_bytes(self.indices.as_chunks().0[at]),
        }
    }

    /// The size of one index: 2 or 4.
    #[inline]
    pub fn index_bytes(&self) -> usize {
        if self.streams[0].len() <= Self::MAX_SHORT_VERTICES * VertexStream::Positions.stride_bytes() { 2 } else { 4 }
    }

    /// The indices as they are stored.
    pub fn packed_indices(&self) -> &[u8] {
        &self.indices
    }

    /// One stream as it is stored; empty if the mesh lacks it.
    pub fn stream(&self, stream: VertexStream) -> &[u8] {
        &self.streams[stream as usize]
    }

    /// What the vertices' two UV sets span.
    pub fn uv_ranges(&self) -> &[UvRange; 2] {
        &self.uv_ranges
    }

    /// All its triangles.
    pub fn whole(&self) -> MeshPart {
        MeshPart { first_index: 0, index_count: self.indices().len() as u32 }
    }
}
