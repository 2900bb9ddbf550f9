//! What stands in for unique objects from afar: coloured boxes, and meshes merged from many objects.

use std::f64::consts::FRAC_PI_2;

use glam::{DAffine3, DMat3, DVec2, DVec3, Vec2, Vec3};

use crate::{Instance, Vertex};

/// The GUID of an instance whose mesh is merged from many objects. Each vertex has its object's GUID, as
/// [`set_vertex_guid`] puts it.
pub const MERGED_GUID: u64 = 0x4d45_5247_4544_ffff;

/// Puts a GUID in the two UV sets of a vertex, 16 bits to a number. The mesh's UV ranges must be from 0 to 1.
pub fn set_vertex_guid(vertex: &mut Vertex, guid: u64) {
    let parts: [[u16; 2]; 2] = bytemuck::cast(guid);
    vertex.uv = parts.map(|set| Vec2::from(set.map(f32::from)) / 65535.0);
}

/// The inverse of [`set_vertex_guid`].
pub fn vertex_guid(vertex: &Vertex) -> u64 {
    bytemuck::cast(vertex.uv.map(|set| set.to_array().map(|part| (part * 65535.0).round() as u16)))
}

/// The linear colours of a box, which multiply those of its model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BoxColors {
    /// Of the faces that point up.
    pub roof: Vec3,
    /// Of the others.
    pub walls: Vec3,
}

/// Set in [`Instance::rotation`], with bit 63 clear, for the box form.
const BOX: u64 = 1 << 62;
const YAW_STEPS: f64 = 256.0;

impl Instance {
    /// A record in the box form, for a model that is the same after a quarter turn. `transform` scales along the axes, and
    /// then turns about Z. Edges are kept to a 255th of the longest.
    pub fn upright_box(guid: u64, transform: &DAffine3, colors: BoxColors) -> Self {
        let DMat3 { x_axis, y_axis, z_axis } = transform.matrix3;
        let steps = (x_axis.truncate().to_angle() / FRAC_PI_2 * YAW_STEPS).round() as i64;
        let level = DVec2::new(x_axis.length(), y_axis.length());
        let edges = if steps >> 8 & 1 == 0 { level } else { DVec2::new(level.y, level.x) }.extend(z_axis.length());
        let longest = edges.max_position();
        let ratio = |after: usize| ((edges[(longest + after) % 3] / edges[longest] * 255.0).round() as u64).max(1);
        let color = |color: Vec3| {
            color
                .to_array()
                .into_iter()
                .rfold(0, |bits, part| bits << 6 | (part.clamp(0.0, 1.0).sqrt() * 63.0 + 0.5) as u64)
        };
        let shape = (longest as u64) << 60 | ratio(2) << 16 | ratio(1) << 8 | steps as u64 & 0xff;
        Self {
            position: transform.translation.as_vec3().into(),
            scale: edges[longest] as f32,
            rotation: bytemuck::cast(BOX | shape | color(colors.roof) << 42 | color(colors.walls) << 24),
            guid: bytemuck::cast(guid),
        }
    }

    #[inline]
    pub(crate) fn is_box(&self) -> bool {
        self.rotation[1] >> 30 == 1
    }

    /// Its colours, if it has the box form.
    #[inline]
    pub fn box_colors(&self) -> Option<BoxColors> {
        let bits: u64 = bytemuck::cast(self.rotation);
        let color = |first: u32| Vec3::from([0, 6, 12].map(|at| ((bits >> (first + at) & 63) as f32 / 63.0).powi(2)));
        self.is_box().then(|| BoxColors { roof: color(42), walls: color(24) })
    }

    pub(crate) fn box_matrix(&self) -> DMat3 {
        let [yaw, second, third, _] = self.rotation[0].to_le_bytes().map(f64::from);
        let mut edges = [1.0, second / 255.0, third / 255.0];
        edges.rotate_right((self.rotation[1] >> 28 & 3) as usize % 3);
        DMat3::from_rotation_z(yaw / YAW_STEPS * FRAC_PI_2)
            * DMat3::from_diagonal(DVec3::from(edges) * f64::from(self.scale))
    }
}
