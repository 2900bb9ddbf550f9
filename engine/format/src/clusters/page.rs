//! The file of one group of clusters.
//!
//! Its mesh is stored without loss. An index is how far it lies back from the next unused vertex. Each number of a vertex
//! is its difference from that of a corner of the first triangle that uses it. Positions count in steps of a grid, and the
//! few that are off it are listed.

use rkyv::{Archive, Serialize};
use timberline_scene::{Bytes, Mesh, VertexStream};
use timberline_spatial::Aabb;

use super::bits::{BitReader, BitWriter};
use crate::blob::Blob;
use crate::{CheckedFile, EncodedFile, Error, FileKind, Part};

/// Triangles of one material that are culled and refined together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cluster {
    /// Its triangles in the page's mesh. Its material is one of [`Hierarchy::materials`](crate::Hierarchy::materials).
    pub part: Part,
    /// The box around them.
    pub bounds: Aabb,
    /// The group that it was simplified from, whose members replace it; `None` for a piece of the full mesh.
    pub source: Option<u32>,
}

/// The members of a group.
#[derive(Clone, Debug)]
pub struct ClusterPage {
    /// It has 16-bit indices, and its vertices are in the order of their first use.
    pub mesh: Mesh,
    /// Their parts follow one another, and together are the whole mesh.
    pub clusters: Vec<Cluster>,
}

#[derive(Archive, Serialize)]
struct StoredCluster {
    material: u32,
    triangles: u32,
    uv_per_m: f32,
    /// 0, or 1 plus its source.
    source: u32,
}

#[derive(Archive, Serialize)]
struct PageFile<'a> {
    clusters: Vec<StoredCluster>,
    /// A bit for each of `VertexStream::ALL` that the mesh has.
    streams: u32,
    step_m: f32,
    off_grid: Vec<(u32, [f32; 3])>,
    uv_ranges: [f32; 8],
    codes: Blob<'a>,
}

/// The size of each number in a stream.
fn lane_bytes(stream: VertexStream) -> usize {
    match stream {
        VertexStream::Colors => 1,
        VertexStream::Positions | VertexStream::WideUvs => 4,
        _ => 2,
    }
}

/// For each vertex, the earlier one that predicts it. The first has itself, and is predicted to be zero.
fn predictors(indices: &[u32]) -> Vec<usize> {
    let mut predictors = Vec::new();
    for triangle in indices.as_chunks::<3>().0 {
        for &index in triangle {
            if index as usize == predictors.len() {
                let known = triangle.iter().filter(|&&corner| corner < index).max();
                predictors.push(known.copied().unwrap_or(index.saturating_sub(1)) as usize);
            }
        }
    }
    predictors
}

fn write_stream(codes: &mut BitWriter, bytes: &[u8], stream: VertexStream, predictors: &[usize]) {
    let width = lane_bytes(stream);
    for lane in (0..stream.stride_bytes()).step_by(width) {
        let number = |value: &[u8]| value[lane..][..width].iter().rfold(0, |sum, &byte| sum << 8 | u32::from(byte));
        let numbers: Vec<u32> = bytes.chunks(stream.stride_bytes()).map(number).collect();
        let unused_bits = 32 - 8 * width as u32;
        let zeros = numbers.iter().fold(0, |all, number| all | number).trailing_zeros().min(31 - unused_bits);
        let difference = |(vertex, &predictor): (usize, &usize)| {
            let predicted = if vertex == 0 { 0 } else { numbers[predictor] };
            let signed = (numbers[vertex].wrapping_sub(predicted) << unused_bits) as i32 >> (unused_bits + zeros);
            (signed << 1 ^ signed >> 31) as u32
        };
        codes.field(zeros);
        codes.run(&predictors.iter().enumerate().map(difference).collect::<Vec<_>>());
    }
}

fn read_stream(codes: &mut BitReader<'_>, stream: VertexStream, predictors: &[usize]) -> Option<Vec<u32>> {
    let (width, stride) = (lane_bytes(stream), stream.stride_bytes());
    let mut words = vec![0_u32; predictors.len() * stride / 4];
    for lane in (0..stride).step_by(width) {
        let zeros = codes.field();
        let mut numbers = codes.run(predictors.len())?;
        for (vertex, &predictor) in predictors.iter().enumerate() {
            let difference = (numbers[vertex] >> 1 ^ (numbers[vertex] & 1).wrapping_neg()) << zeros;
            numbers[vertex] = difference.wrapping_add(if vertex == 0 { 0 } else { numbers[predictor] });
            words[(vertex * stride + lane) / 4] |= (numbers[vertex] & u32::MAX >> (32 - 8 * width)) << (lane % 4 * 8);
        }
    }
    Some(words)
}

impl ClusterPage {
    /// The size of its mesh's streams and indices.
    pub fn mesh_bytes(&self) -> u32 {
        let streams: usize = VertexStream::ALL.iter().map(|&stream| self.mesh.stream(stream).len()).sum();
        (streams + self.mesh.packed_indices().len()) as u32
    }

    /// Its file, which is small if nearly all positions are multiples of `step_m`, a power of two.
    ///
    /// # Panics
    /// Unless its vertices are in the order of their first use.
    pub fn encode(&self, step_m: f32) -> EncodedFile {
        let indices: Vec<u32> = self.mesh.indices().collect();
        let predictors = predictors(&indices);
        assert_eq!(predictors.len(), self.mesh.positions().len(), "vertices are in the order of their first use");
        let mut codes = BitWriter::default();
        let distances = indices.iter().scan(0, |unused, &index| {
            let distance = *unused - index;
            *unused += u32::from(distance == 0);
            Some(distance)
        });
        codes.run(&distances.collect::<Vec<_>>());

        let positions = self.mesh.positions();
        let steps: Vec<[i32; 3]> = positions.iter().map(|it| it.map(|along| (along / step_m).round() as i32)).collect();
        let is_off = |&(vertex, position): &(u32, [f32; 3])| {
            steps[vertex as usize].map(|steps| steps as f32 * step_m) != position
        };
        let off_grid = (0..).zip(positions.iter().copied()).filter(is_off).collect();
        let mut streams = 0;
        for stream in VertexStream::ALL.into_iter().filter(|&stream| !self.mesh.stream(stream).is_empty()) {
            let is_positions = stream == VertexStream::Positions;
            let bytes = if is_positions { bytemuck::cast_slice(&steps) } else { self.mesh.stream(stream) };
            write_stream(&mut codes, bytes, stream, &predictors);
            streams |= 1 << stream as u32;
        }
        let stored = |&Cluster { part, source, .. }: &Cluster| StoredCluster {
            material: part.material,
            triangles: part.index_count / 3,
            uv_per_m: part.uv_per_m,
            source: source.map_or(0, |group| group + 1),
        };
        let file = PageFile {
            clusters: self.clusters.iter().map(stored).collect(),
            streams,
            step_m,
            off_grid,
            uv_ranges: bytemuck::cast(*self.mesh.uv_ranges()),
            codes: Blob(&codes.finish()),
        };
        EncodedFile::new(FileKind::Clusters, &file)
    }

    /// The page in a file.
    pub fn read(file: &CheckedFile) -> Result<Self, Error> {
        Self::unpack(file.access()?).ok_or_else(|| file.invalid("its clusters are not triangles of its vertices"))
    }

    fn unpack(stored: &ArchivedPageFile<'_>) -> Option<Self> {
        let triangles = stored.clusters.iter().try_fold(0_u32, |sum, it| sum.checked_add(it.triangles.into()))?;
        let mut codes = BitReader::new(&stored.codes);
        let mut indices = codes.run(triangles.checked_mul(3)? as usize)?;
        let mut unused = 0_u32;
        for index in &mut indices {
            let distance = *index;
            *index = unused.checked_sub(distance)?;
            unused += u32::from(distance == 0);
        }
        let predictors = (unused as usize <= Mesh::MAX_SHORT_VERTICES).then(|| predictors(&indices))?;

        let mut streams: [Bytes; 7] = Default::default();
        for stream in VertexStream::ALL.into_iter().filter(|&it| u32::from(stored.streams) >> it as u32 & 1 != 0) {
            let mut words = read_stream(&mut codes, stream, &predictors)?;
            if stream == VertexStream::Positions {
                words.iter_mut().for_each(|word| *word = (*word as i32 as f32 * f32::from(stored.step_m)).to_bits());
                for exact in stored.off_grid.iter() {
                    let position = words.as_chunks_mut::<3>().0.get_mut(u32::from(exact.0) as usize)?;
                    *position = exact.1.map(|along| f32::from(along).to_bits());
                }
            }
            streams[stream as usize] = words.into();
        }
        let short: Vec<u16> = indices.iter().map(|&index| index as u16).collect();
        let mesh = Mesh::from_streams(streams, short.into(), bytemuck::cast(stored.uv_ranges.map(f32::from)))?;

        let mut first_index = 0;
        let cluster = |stored: &ArchivedStoredCluster| {
            let index_count = u32::from(stored.triangles) * 3;
            let corners = indices[first_index as usize..][..index_count as usize].iter();
            let bounds = Aabb::around(corners.map(|&index| mesh.positions()[index as usize].into()));
            let part =
                Part { material: stored.material.into(), first_index, index_count, uv_per_m: stored.uv_per_m.into() };
            first_index += index_count;
            let source = u32::from(stored.source).checked_sub(1);
            bounds.size().is_finite().then_some(Cluster { part, bounds, source })
        };
        let clusters = stored.clusters.iter().map(cluster).collect::<Option<_>>()?;
        Some(Self { mesh, clusters })
    }
}
