//! The result of one ray of a batch.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;
use timberline_scene::Class;

use super::ray_tile::TileHit;

/// What a ray has met.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct RayHit {
    /// Along the ray; infinite if it met nothing.
    pub distance_m: f64,
    /// As in the id buffer.
    pub guid: u64,
    /// The triangle's unit normal, on the ray's side.
    pub normal: Vec3,
    /// As in the class buffer.
    pub class: Class,
    padding: u16,
}

impl RayHit {
    /// Of a ray that met nothing.
    pub const MISS: Self =
        Self { distance_m: f64::INFINITY, guid: 0, normal: Vec3::ZERO, class: Class::SKY, padding: 0 };

    /// For a ray that starts at `height_m`, which may be below the plain.
    pub(super) fn on_plain(distance_m: f64, height_m: f64) -> Self {
        Self { distance_m, normal: Vec3::Z * height_m.signum() as f32, class: Class::GROUND, ..Self::MISS }
    }

    #[inline(always)]
    pub(super) fn new(hit: &TileHit, start_m: f64, direction: Vec3) -> Self {
        let normal = hit.normal.normalize_or(-direction);
        let normal = if normal.dot(direction) > 0.0 { -normal } else { normal };
        Self { distance_m: start_m + f64::from(hit.distance_m), guid: hit.guid, normal, class: hit.class, padding: 0 }
    }
}
