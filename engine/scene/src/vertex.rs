//! Vertices: as they are authored, and as the quantised streams that files and the GPU hold.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec2Swizzles, Vec3, Vec3Swizzles, Vec4};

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

/// One attribute of a mesh's vertices, in an array of its own, so that a pass reads only what it needs.
///
/// A mesh leaves out any stream but the positions in which every vertex has the [default](Self::default_value).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum VertexStream {
    /// `[f32; 3]`, in model space. They stay exact: a placement may scale a model up freely, and a grid for each mesh
    /// would open the edges that it shares with others.
    Positions,
    /// `[i16; 2]`: octahedral, with +Z in the middle.
    Normals,
    /// As `Normals`. The lowest bit of the second number is set where the bitangent's sign is negative.
    Tangents,
    /// `[u16; 2]`: the first UV set, as fractions of its [`UvRange`].
    FirstUvs,
    /// The same for the second set.
    SecondUvs,
    /// `[u8; 4]`: the square roots of linear red, green and blue, which keeps dark colours apart; then linear alpha.
    Colors,
    /// `[f32; 4]`: added to both UV sets. It holds a set that spans too many repeats for 16 bits.
    WideUvs,
}

impl VertexStream {
    /// All of them, in the order of their numbers.
    pub const ALL: [Self; 7] =
        [Self::Positions, Self::Normals, Self::Tangents, Self::FirstUvs, Self::SecondUvs, Self::Colors, Self::WideUvs];

    /// What each vertex has in a mesh that lacks the stream: white for colours, and else zeros.
    pub const fn default_value(self) -> &'static [u8] {
        match self {
            Self::Positions => &[0; 12],
            Self::Colors => &[u8::MAX; 4],
            Self::WideUvs => &[0; 16],
            _ => &[0; 4],
        }
    }

    /// The size of one vertex's value.
    pub const fn stride_bytes(self) -> usize {
        self.default_value().len()
    }
}

/// The rectangle that a set of texture coordinates spans.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct UvRange {
    /// What 0 stands for.
    pub min: [f32; 2],
    /// What 65535 adds to that.
    pub size: [f32; 2],
}

impl UvRange {
    /// Over this many repeats, 16 bits still place a vertex within half a texel of a 4096-texel map.
    const WIDEST_QUANTISED: f32 = 16.0;

    /// A range that is too wide to quantise starts at 0, so that [`VertexStream::WideUvs`] holds the set as it is.
    pub(crate) fn around(uvs: impl Iterator<Item = Vec2>) -> Self {
        let (min, max) = uvs.fold((Vec2::INFINITY, Vec2::NEG_INFINITY), |(min, max), uv| (min.min(uv), max.max(uv)));
        let range = Self { min: min.into(), size: (max - min).into() };
        match (max - min).is_finite() {
            true if range.is_wide() => Self { min: [0.0; 2], ..range },
            true => range,
            false => Self::default(),
        }
    }

    fn is_wide(&self) -> bool {
        Vec2::from(self.size).max_element() > Self::WIDEST_QUANTISED
    }

    /// The quantised and the wide part of a UV. One of them is 0.
    fn pack(&self, uv: Vec2) -> ([u16; 2], [f32; 2]) {
        if self.is_wide() {
            return ([0; 2], uv.into());
        }
        let fraction = (uv - Vec2::from(self.min)) / Vec2::from(self.size);
        (fraction.to_array().map(|x| (x * 65535.0).round() as u16), [0.0; 2])
    }

    fn unpack(&self, quantised: [u16; 2], wide: [f32; 2]) -> Vec2 {
        Vec2::from(self.min) + Vec2::from(quantised.map(f32::from)) / 65535.0 * Vec2::from(self.size) + Vec2::from(wide)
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

/// One vertex's value in every stream.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct PackedVertex {
    position: [f32; 3],
    normal: [i16; 2],
    tangent: [i16; 2],
    uv: [[u16; 2]; 2],
    color: [u8; 4],
    wide_uv: [[f32; 2]; 2],
}

impl PackedVertex {
    pub fn pack(vertex: &Vertex, ranges: &[UvRange; 2]) -> Self {
        let [tangent_x, tangent_y] = pack_direction(vertex.tangent.truncate());
        let color = vertex.color.clamp(Vec4::ZERO, Vec4::ONE);
        let uvs = [0, 1].map(|set| ranges[set].pack(vertex.uv[set]));
        Self {
            position: vertex.position.into(),
            normal: pack_direction(vertex.normal),
            // -32768 would be read as -32767, which has the other lowest bit.
            tangent: [tangent_x, tangent_y.max(-32766) & !1 | i16::from(vertex.tangent.w < 0.0)],
            uv: uvs.map(|(quantised, _)| quantised),
            color: [color.x.sqrt(), color.y.sqrt(), color.z.sqrt(), color.w].map(|x| (x * 255.0).round() as u8),
            wide_uv: uvs.map(|(_, wide)| wide),
        }
    }

    pub fn unpack(&self, ranges: &[UvRange; 2]) -> Vertex {
        let [r, g, b, a] = self.color.map(|x| f32::from(x) / 255.0);
        Vertex {
            position: self.position.into(),
            normal: unpack_direction(self.normal),
            tangent: unpack_direction(self.tangent).extend(if self.tangent[1] & 1 == 0 { 1.0 } else { -1.0 }),
            uv: [0, 1].map(|set| ranges[set].unpack(self.uv[set], self.wide_uv[set])),
            color: Vec4::new(r * r, g * g, b * b, a),
            tags: [0.0; 2],
        }
    }

    /// The bytes of one stream.
    pub fn value_mut(&mut self, stream: VertexStream) -> &mut [u8] {
        use bytemuck::bytes_of_mut;
        match stream {
            VertexStream::Positions => bytes_of_mut(&mut self.position),
            VertexStream::Normals => bytes_of_mut(&mut self.normal),
            VertexStream::Tangents => bytes_of_mut(&mut self.tangent),
            VertexStream::FirstUvs => bytes_of_mut(&mut self.uv[0]),
            VertexStream::SecondUvs => bytes_of_mut(&mut self.uv[1]),
            VertexStream::Colors => &mut self.color,
            VertexStream::WideUvs => bytes_of_mut(&mut self.wide_uv),
        }
    }
}
