//! Rays that walk a [`Bvh`](crate::Bvh) together.

use fearless_simd::{Simd, f32x8, prelude::*};
use glam::{Vec3, Vec3A};

use crate::set_bits;

/// The boxes or triangles that a ray is tested against at once.
pub(crate) const LANES: usize = 8;

/// A bit for each ray of a [`RayPacket`].
pub type RayMask = u32;

/// The most rays in a [`RayPacket`].
pub const PACKET_RAYS: usize = RayMask::BITS as usize;

/// The indices of a mask's rays.
#[inline(always)]
pub fn rays_in(mask: RayMask) -> impl Iterator<Item = usize> {
    set_bits(mask.into()).map(|index| index as usize % PACKET_RAYS)
}

/// Eight vectors, by axis.
pub(crate) type Vectors<S> = [f32x8<S>; 3];

#[inline(always)]
pub(crate) fn load<S: Simd>(simd: S, [x, y, z]: &[[f32; LANES]; 3]) -> Vectors<S> {
    [f32x8::load_array_ref(simd, x), f32x8::load_array_ref(simd, y), f32x8::load_array_ref(simd, z)]
}

/// A ray, with what the test of a box needs.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ray {
    pub origin: Vec3,
    pub direction: Vec3,
    /// The distance that it takes to cross a unit of each axis.
    pub per_unit: Vec3,
    pub abs_per_unit: Vec3,
    pub minus_abs_per_unit: Vec3,
    /// `origin * per_unit`.
    pub origin_distances: Vec3,
}

/// Any rays may share a packet. It is fastest if they start together and point about the same way.
#[derive(Default)]
pub struct RayPacket {
    pub(crate) rays: [Ray; PACKET_RAYS],
    /// Where each ray ends, in lengths of its direction. A hit shortens it.
    pub far: [f32; PACKET_RAYS],
}

impl RayPacket {
    /// Replaces one ray.
    #[inline(always)]
    pub fn set(&mut self, index: usize, origin: Vec3, direction: Vec3, far: f32) {
        let per_unit = Vec3::from(Vec3A::from(direction).recip().clamp(Vec3A::splat(-1e7), Vec3A::splat(1e7)));
        self.rays[index] = Ray {
            origin,
            direction,
            per_unit,
            abs_per_unit: per_unit.abs(),
            minus_abs_per_unit: -per_unit.abs(),
            origin_distances: origin * per_unit,
        };
        self.far[index] = far;
    }

    /// One ray's origin and direction.
    #[inline(always)]
    pub fn get(&self, index: usize) -> (Vec3, Vec3) {
        (self.rays[index].origin, self.rays[index].direction)
    }

    /// The rays that do not end before a distance.
    #[inline(always)]
    pub(crate) fn reaching<S: Simd>(&self, simd: S, distance: f32) -> RayMask {
        let mut mask = 0;
        for (group, far) in self.far.as_chunks::<LANES>().0.iter().enumerate() {
            mask |= (f32x8::load_array_ref(simd, far).simd_ge(distance).to_bitmask() as RayMask) << (group * LANES);
        }
        mask
    }
}
