//! Indexed triangles, and what makes them fit to draw.

use glam::{Affine2, DAffine3, DMat3, Vec3, Vec4};
use rustc_hash::FxHashMap;
use timberline_scene::Vertex;
use timberline_spatial::Aabb;

/// From this many triangles, a mesh with no normals is taken for a scan, which flat ones would make three times as large.
const SCAN_TRIANGLES: usize = 100_000;
/// 40 degrees.
const CREASE_COSINE: f32 = 0.766;

/// A triangle list.
#[derive(Clone, Debug, Default)]
pub struct Geometry {
    /// The vertices.
    pub vertices: Vec<Vertex>,
    /// Three for each triangle, counter-clockwise from the front.
    pub indices: Vec<u32>,
}

fn numbers(vertex: &Vertex) -> [f32; 19] {
    let mut numbers = [0.0; 19];
    vertex.position.write_to_slice(&mut numbers);
    vertex.normal.write_to_slice(&mut numbers[3..]);
    vertex.tangent.write_to_slice(&mut numbers[6..]);
    vertex.color.write_to_slice(&mut numbers[10..]);
    vertex.uv[0].write_to_slice(&mut numbers[14..]);
    vertex.uv[1].write_to_slice(&mut numbers[16..]);
    numbers[18] = vertex.tags[0];
    // Adding zero makes -0 and 0 the same bits.
    numbers.map(|number| number + 0.0)
}

impl Geometry {
    /// How many triangles it has.
    pub fn triangles(&self) -> usize {
        self.indices.len() / 3
    }

    /// Each triangle's vertices.
    pub fn corners(&self) -> impl Iterator<Item = [&Vertex; 3]> {
        self.indices.as_chunks().0.iter().map(|triangle| triangle.map(|index| &self.vertices[index as usize]))
    }

    /// Each triangle's positions.
    pub fn positions(&self) -> impl Iterator<Item = [Vec3; 3]> {
        self.corners().map(|corners| corners.map(|corner| corner.position))
    }

    /// The sum of the triangles' areas.
    pub fn area(&self) -> f64 {
        self.positions().map(|[a, b, c]| (b - a).as_dvec3().cross((c - a).as_dvec3()).length() / 2.0).sum()
    }

    /// The box around the vertices.
    pub fn bounds(&self) -> Aabb {
        Aabb::around(self.vertices.iter().map(|vertex| vertex.position))
    }

    /// A hash of the vertices and indices.
    pub fn hash(&self) -> u128 {
        let mut hash = xxhash_rust::xxh3::Xxh3::new();
        self.vertices.iter().for_each(|vertex| hash.update(bytemuck::bytes_of(&numbers(vertex))));
        hash.update(bytemuck::cast_slice(&self.indices));
        hash.digest128()
    }

    /// Adds another's triangles.
    pub fn append(&mut self, other: &Self) {
        let base = self.vertices.len() as u32;
        self.vertices.extend_from_slice(&other.vertices);
        self.indices.extend(other.indices.iter().map(|index| index + base));
    }

    /// Takes normals where `matrix` takes points, up to their length, even if it flattens them.
    pub(super) fn normal_matrix(matrix: DMat3) -> DMat3 {
        let DMat3 { x_axis, y_axis, z_axis } = matrix;
        DMat3::from_cols(y_axis.cross(z_axis), z_axis.cross(x_axis), x_axis.cross(y_axis))
            * if matrix.determinant() < 0.0 { -1.0 } else { 1.0 }
    }

    /// A mirroring transform also turns the triangles over, so that they still face outwards.
    pub fn transform(&mut self, transform: &DAffine3) {
        if *transform == DAffine3::IDENTITY {
            return;
        }
        let normals = Self::normal_matrix(transform.matrix3);
        for vertex in &mut self.vertices {
            vertex.position = transform.transform_point3(vertex.position.as_dvec3()).as_vec3();
            vertex.normal = (normals * vertex.normal.as_dvec3()).try_normalize().map_or(vertex.normal, |n| n.as_vec3());
            let tangent = (transform.matrix3 * vertex.tangent.truncate().as_dvec3()).try_normalize();
            vertex.tangent = tangent.map_or(vertex.tangent, |tangent| tangent.as_vec3().extend(vertex.tangent.w));
        }
        if transform.matrix3.determinant() < 0.0 {
            self.reverse_winding();
        }
    }

    /// Makes the triangles' backs their fronts, and flips their bitangents to match.
    pub(super) fn reverse_winding(&mut self) {
        self.indices.as_chunks_mut::<3>().0.iter_mut().for_each(|triangle| triangle.swap(1, 2));
        self.vertices.iter_mut().for_each(|vertex| vertex.tangent.w = -vertex.tangent.w);
    }

    /// Gives flat normals where they are zero, or smooth ones to a scan, and tangents likewise: MikkTSpace's, given a normal map's UV set and transform. Then
    /// joins equal vertices, and drops triangles that have two corners at one position.
    pub(super) fn complete(&mut self, normal_map_uv: Option<(usize, Affine2)>) {
        let distinct = |triangle: &[u32; 3]| {
            let [a, b, c] = triangle.map(|index| self.vertices[index as usize].position);
            a != b && b != c && c != a
        };
        self.indices = self.indices.as_chunks().0.iter().copied().filter(distinct).flatten().collect();
        for vertex in &mut self.vertices {
            vertex.normal = vertex.normal.normalize_or_zero();
            vertex.tangent = vertex.tangent.truncate().normalize_or_zero().extend(vertex.tangent.w.signum());
        }
        if self.triangles() >= SCAN_TRIANGLES && self.vertices.iter().any(|vertex| vertex.normal == Vec3::ZERO) {
            self.smooth();
        }
        let lacks = |lacking: fn(&Vertex) -> bool| self.indices.iter().any(|&at| lacking(&self.vertices[at as usize]));
        let tangent_uv = normal_map_uv.filter(|_| lacks(|vertex| vertex.tangent.truncate() == Vec3::ZERO));
        if tangent_uv.is_some() || lacks(|vertex| vertex.normal == Vec3::ZERO) {
            self.vertices = self.corners().flatten().copied().collect();
            self.indices = (0..self.vertices.len() as u32).collect();
            for corners in self.vertices.as_chunks_mut::<3>().0 {
                let [a, b, c] = corners.map(|corner| corner.position.as_dvec3());
                let flat = (b - a).cross(c - a).normalize_or(glam::DVec3::Z).as_vec3();
                corners.iter_mut().filter(|corner| corner.normal == Vec3::ZERO).for_each(|corner| corner.normal = flat);
            }
        }
        if let Some((uv_set, uv_transform)) = tangent_uv {
            let _ = bevy_mikktspace::generate_tangents(&mut Unindexed {
                corners: &mut self.vertices,
                uv_set,
                uv_transform,
            });
        }
        for vertex in self.vertices.iter_mut().filter(|vertex| !vertex.tangent.truncate().is_normalized()) {
            vertex.tangent = Vertex::new(vertex.position, vertex.normal).tangent;
        }
        self.weld();
    }

    /// Gives each vertex that has no normal the mean of its triangles', and a triangle that leans far from that a vertex of
    /// its own.
    fn smooth(&mut self) {
        let normal_of = |[a, b, c]: [Vec3; 3]| (b - a).cross(c - a);
        let mut sums = FxHashMap::<[u32; 3], Vec3>::default();
        let key = |position: Vec3| (position + 0.0).to_array().map(f32::to_bits);
        for corners in self.positions() {
            corners.iter().for_each(|&corner| *sums.entry(key(corner)).or_default() += normal_of(corners));
        }
        let lacked: Vec<bool> = self.vertices.iter().map(|vertex| vertex.normal == Vec3::ZERO).collect();
        for vertex in self.vertices.iter_mut().filter(|vertex| vertex.normal == Vec3::ZERO) {
            vertex.normal = sums.get(&key(vertex.position)).map_or(Vec3::Z, |sum| sum.normalize_or(Vec3::Z));
        }
        for triangle in self.indices.as_chunks_mut::<3>().0 {
            let Some(flat) = normal_of(triangle.map(|at| self.vertices[at as usize].position)).try_normalize() else {
                continue;
            };
            for index in triangle.iter_mut().filter(|index| lacked[**index as usize]) {
                let mut vertex = self.vertices[*index as usize];
                if std::mem::replace(&mut vertex.normal, flat).dot(flat) < CREASE_COSINE {
                    *index = self.vertices.len() as u32;
                    self.vertices.push(vertex);
                }
            }
        }
    }

    /// Joins equal vertices, and puts them in the order of their first use.
    pub fn weld(&mut self) {
        if !self.indices.is_empty() {
            let hash = |vertex| xxhash_rust::xxh3::xxh3_128(bytemuck::bytes_of(&numbers(vertex)));
            let keys: Vec<_> = self.vertices.iter().map(hash).collect();
            let (count, remap) = meshopt::generate_vertex_remap(&keys, Some(&self.indices));
            let mut first = vec![0; count];
            self.indices.iter().for_each(|&index| first[remap[index as usize] as usize] = index);
            self.indices.iter_mut().for_each(|index| *index = first[remap[*index as usize] as usize]);
        }
        let indices = std::mem::take(&mut self.indices);
        *self = self.subset(indices);
    }

    /// Some triangles of the same vertices, with only the vertices that they use, in the order of their first use.
    pub fn subset(&self, mut indices: Vec<u32>) -> Self {
        let mut renamed = vec![u32::MAX; self.vertices.len()];
        let mut vertices = Vec::with_capacity(self.vertices.len().min(indices.len()));
        for index in &mut indices {
            let name = &mut renamed[*index as usize];
            if *name == u32::MAX {
                *name = vertices.len() as u32;
                vertices.push(self.vertices[*index as usize]);
            }
            *index = *name;
        }
        Self { vertices, indices }
    }

    /// As [`subset`](Self::subset), in a time that follows the triangles and not all the vertices.
    pub(super) fn from_corners(mut indices: Vec<u32>, all: &[Vertex]) -> Self {
        let mut renamed = FxHashMap::default();
        let mut vertices = Vec::new();
        for index in &mut indices {
            *index = *renamed.entry(*index).or_insert_with(|| {
                vertices.push(all[*index as usize]);
                vertices.len() as u32 - 1
            });
        }
        Self { vertices, indices }
    }

    /// Ordered for the GPU's vertex cache. Blended triangles must keep the order that their author gave them.
    pub fn optimized(&self, keep_order: bool) -> Self {
        if keep_order || self.indices.is_empty() {
            return self.subset(self.indices.clone());
        }
        self.subset(meshopt::optimize_vertex_cache(&self.indices, self.vertices.len()))
    }
}

struct Unindexed<'a> {
    corners: &'a mut [Vertex],
    uv_set: usize,
    uv_transform: Affine2,
}

impl bevy_mikktspace::Geometry for Unindexed<'_> {
    fn num_faces(&self) -> usize {
        self.corners.len() / 3
    }

    fn num_vertices_of_face(&self, _: usize) -> usize {
        3
    }

    fn position(&self, face: usize, corner: usize) -> [f32; 3] {
        self.corners[face * 3 + corner].position.into()
    }

    fn normal(&self, face: usize, corner: usize) -> [f32; 3] {
        self.corners[face * 3 + corner].normal.into()
    }

    fn tex_coord(&self, face: usize, corner: usize) -> [f32; 2] {
        // In glTF v runs down the image, and a normal map's green points up it.
        let uv = self.uv_transform.transform_point2(self.corners[face * 3 + corner].uv[self.uv_set]);
        [uv.x, 1.0 - uv.y]
    }

    fn set_tangent(&mut self, space: Option<bevy_mikktspace::TangentSpace>, face: usize, corner: usize) {
        self.corners[face * 3 + corner].tangent = space.map_or(Vec4::ZERO, |space| space.tangent_encoded().into());
    }
}
