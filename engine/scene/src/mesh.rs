//! Triangle meshes, and the one vertex layout that they share.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec2Swizzles, Vec3, Vec3Swizzles, Vec4};

use crate::Bytes;

/// A vertex as it is authored.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Vertex {
    /// In model space.
    pub position: Vec3,
    /// A unit vector.
    pub normal: Vec3,
    /// A unit vector along u, and in `w` the sign of the bitangent, as in glTF.
    pub tangent: Vec4,
    /// Two sets of texture coordinates.
    pub uv: [Vec2; 2],
    /// Linear RGB and alpha, from 0 to 1.
    pub color: Vec4,
    /// Numbers for a tool to carry through its work on a mesh. They are not packed.
    pub tags: [f32; 2],
}

impl Vertex {
    /// A white vertex with no texture coordinates.
    pub fn new(position: Vec3, normal: Vec3) -> Self {
        let tangent = normal.normalize_or(Vec3::Z).any_orthonormal_vector().extend(1.0);
        Self { position, normal, tangent, uv: [Vec2::ZERO; 2], color: Vec4::ONE, tags: [0.0; 2] }
    }
}

/// A vertex as files and the GPU hold it: 32 bytes. Positions stay exact, since a placement may scale them up freely.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct PackedVertex {
    /// In model space.
    pub position: [f32; 3],
    /// Both sets, as fractions of the mesh's [`UvRange`]s.
    pub uv: [[u16; 2]; 2],
    /// Octahedral, with +Z in the middle.
    pub normal: [i16; 2],
    /// As `normal`. The lowest bit of the second number is set where the bitangent's sign is negative.
    pub tangent: [i16; 2],
    /// The square roots of linear red, green and blue, which keeps dark colours apart; then linear alpha.
    pub color: [u8; 4],
}

/// The rectangle that a set of 16-bit texture coordinates spans.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct UvRange {
    /// What 0 stands for.
    pub min: [f32; 2],
    /// What 65535 adds to that.
    pub size: [f32; 2],
}

impl UvRange {
    fn around(uvs: impl Iterator<Item = Vec2>) -> Self {
        let (min, max) = uvs.fold((Vec2::INFINITY, Vec2::NEG_INFINITY), |(min, max), uv| (min.min(uv), max.max(uv)));
        if (max - min).is_finite() { Self { min: min.into(), size: (max - min).into() } } else { Self::default() }
    }
}

fn pack_direction(direction: Vec3) -> [i16; 2] {
    let on_octahedron = direction / direction.abs().element_sum().max(f32::MIN_POSITIVE);
    let flat = match on_octahedron {
        upper if upper.z >= 0.0 => upper.xy(),
        lower => (1.0 - lower.yx().abs()).copysign(lower.xy()),
    };
    flat.to_array().map(|x| (x * 32767.0).round() as i16)
}

fn unpack_direction(packed: [i16; 2]) -> Vec3 {
    let flat = Vec2::from(packed.map(f32::from)) / 32767.0;
    let z = 1.0 - flat.abs().element_sum();
    (if z >= 0.0 { flat } else { (1.0 - flat.yx().abs()).copysign(flat) }).extend(z).normalize()
}

impl PackedVertex {
    fn pack(vertex: &Vertex, ranges: &[UvRange; 2]) -> Self {
        let [tangent_x, tangent_y] = pack_direction(vertex.tangent.truncate());
        let color = vertex.color.clamp(Vec4::ZERO, Vec4::ONE);
        Self {
            position: vertex.position.into(),
            uv: [0, 1].map(|set| {
                let fraction = (vertex.uv[set] - Vec2::from(ranges[set].min)) / Vec2::from(ranges[set].size);
                fraction.to_array().map(|x| (x * 65535.0).round() as u16)
            }),
            normal: pack_direction(vertex.normal),
            // -32768 would be read as -32767, which has the other lowest bit.
            tangent: [tangent_x, tangent_y.max(-32766) & !1 | i16::from(vertex.tangent.w < 0.0)],
            color: [color.x.sqrt(), color.y.sqrt(), color.z.sqrt(), color.w].map(|x| (x * 255.0).round() as u8),
        }
    }

    /// The vertex that it stands for, in a mesh with these ranges.
    pub fn unpack(&self, ranges: &[UvRange; 2]) -> Vertex {
        let [r, g, b, a] = self.color.map(|x| f32::from(x) / 255.0);
        Vertex {
            position: self.position.into(),
            normal: unpack_direction(self.normal),
            tangent: unpack_direction(self.tangent).extend(if self.tangent[1] & 1 == 0 { 1.0 } else { -1.0 }),
            uv: [0, 1].map(|set| {
                let fraction = Vec2::from(self.uv[set].map(f32::from)) / 65535.0;
                Vec2::from(ranges[set].min) + fraction * Vec2::from(ranges[set].size)
            }),
            color: Vec4::new(r * r, g * g, b * b, a),
            tags: [0.0; 2],
        }
    }
}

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
    vertices: Bytes,
    indices: Bytes,
    uv_ranges: [UvRange; 2],
}

impl Mesh {
    /// Packs `vertices`.
    ///
    /// # Panics
    /// Unless `indices` are whole triangles of them.
    pub fn new(vertices: &[Vertex], indices: Vec<u32>) -> Self {
        let uv_ranges = [0, 1].map(|set| UvRange::around(vertices.iter().map(|vertex| vertex.uv[set])));
        let packed: Vec<_> = vertices.iter().map(|vertex| PackedVertex::pack(vertex, &uv_ranges)).collect();
        Self::from_packed(packed.into(), indices.into(), uv_ranges)
            .expect("indices make whole triangles of the vertices")
    }

    /// Takes arrays of [`PackedVertex`] and `u32` as they are. `None` unless the indices are whole triangles of them.
    pub fn from_packed(vertices: Bytes, indices: Bytes, uv_ranges: [UvRange; 2]) -> Option<Self> {
        let count = vertices.cast::<PackedVertex>()?.len();
        let greatest = indices.cast::<[u32; 3]>()?.as_flattened().iter().copied().max();
        greatest.is_none_or(|index| (index as usize) < count).then_some(Self { vertices, indices, uv_ranges })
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

    /// The vertices.
    pub fn vertices(&self) -> &[PackedVertex] {
        self.vertices.cast().expect("checked when the mesh was made")
    }

    /// Three for each triangle.
    pub fn indices(&self) -> &[u32] {
        self.indices.cast().expect("checked when the mesh was made")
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
