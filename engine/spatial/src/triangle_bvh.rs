//! Triangles in a [`Bvh`], eight to a leaf, which a ray is tested against at once.

use fearless_simd::{Simd, f32x8, prelude::*};
use glam::{Vec2, Vec3};

use crate::packet::{LANES, Vectors, load};
use crate::{Aabb, Bvh, BvhStack, RayMask, RayPacket, rays_in, set_bits};

/// Triangles reach past their edges by this share, so that rounding lets no ray slip between neighbours.
const OVERLAP: f32 = 2e-5;

#[derive(Clone, Copy, Default)]
#[repr(C, align(32))]
struct Leaf {
    /// The first corner and the edges from it, each by axis. Lanes that are not used are all zeros, which no ray meets.
    vectors: [[[f32; LANES]; 3]; 3],
    tags: [u32; LANES],
}

/// Triangles, for finding the first that a ray meets from either side.
#[derive(Default)]
pub struct TriangleBvh {
    bvh: Bvh,
    leaves: Vec<Leaf>,
}

/// Where a ray meets a triangle.
#[derive(Clone, Copy, Debug, Default)]
pub struct TriangleHit {
    /// In lengths of the ray's direction.
    pub distance: f32,
    /// The number that the triangle was given with.
    pub tag: u32,
    /// Those of its second and its third corner.
    pub weights: Vec2,
    /// Its place among the lanes of all leaves.
    slot: u32,
}

#[inline(always)]
fn splat<S: Simd>(simd: S, it: Vec3) -> Vectors<S> {
    [f32x8::splat(simd, it.x), f32x8::splat(simd, it.y), f32x8::splat(simd, it.z)]
}

#[inline(always)]
fn cross<S: Simd>(a: Vectors<S>, b: Vectors<S>) -> Vectors<S> {
    [a[1].mul_sub(b[2], a[2] * b[1]), a[2].mul_sub(b[0], a[0] * b[2]), a[0].mul_sub(b[1], a[1] * b[0])]
}

#[inline(always)]
fn dot<S: Simd>(a: Vectors<S>, b: Vectors<S>) -> f32x8<S> {
    a[0].mul_add(b[0], a[1].mul_add(b[1], a[2] * b[2]))
}

impl TriangleBvh {
    /// Each triangle has a tag, for hits to name it by.
    pub fn build(triangles: &[([Vec3; 3], u32)]) -> Self {
        let mut leaves = Vec::new();
        let bvh = Bvh::build(triangles.iter().map(|(corners, _)| Aabb::around(*corners)), LANES, |members| {
            let mut leaf = Leaf::default();
            for (lane, index) in members.enumerate() {
                let ([a, b, c], tag) = triangles[index as usize];
                for (rows, vector) in leaf.vectors.iter_mut().zip([a, b - a, c - a]) {
                    rows.iter_mut().zip(vector.to_array()).for_each(|(row, value)| row[lane] = value);
                }
                leaf.tags[lane] = tag;
            }
            leaves.push(leaf);
            leaves.len() as u32 - 1
        });
        leaves.shrink_to_fit();
        Self { bvh, leaves }
    }

    /// The memory that it holds.
    pub fn size_bytes(&self) -> usize {
        self.bvh.size_bytes() + size_of_val(&self.leaves[..])
    }

    /// Offers `accept` each triangle that one of `rays` meets no later than its end, with the index of the ray. A hit that it
    /// accepts becomes the ray's end.
    #[inline(always)]
    pub fn cast<S: Simd>(
        &self,
        simd: S,
        packet: &mut RayPacket,
        rays: RayMask,
        stack: &mut BvhStack,
        mut accept: impl FnMut(usize, TriangleHit) -> bool,
    ) {
        let walk = self.bvh.walk(rays, stack);
        while let Some((index, rays)) = walk.next_leaf(simd, packet, stack) {
            let leaf = &self.leaves[index as usize];
            let corner = load(simd, &leaf.vectors[0]);
            let first = load(simd, &leaf.vectors[1]);
            let second = load(simd, &leaf.vectors[2]);
            for ray in rays_in(rays) {
                // Möller and Trumbore's test.
                let start = splat(simd, packet.rays[ray].origin);
                let along = splat(simd, packet.rays[ray].direction);
                let far = &mut packet.far[ray];
                let offset = [start[0] - corner[0], start[1] - corner[1], start[2] - corner[2]];
                let across_second = cross(along, second);
                let across_first = cross(offset, first);
                let per_volume = f32x8::splat(simd, 1.0) / dot(first, across_second);
                let u = dot(offset, across_second) * per_volume;
                let v = dot(along, across_first) * per_volume;
                let distances = dot(second, across_first) * per_volume;
                let is_inside = u.simd_ge(-OVERLAP) & v.simd_ge(-OVERLAP) & (u + v).simd_le(1.0 + OVERLAP);
                let met = (is_inside & distances.simd_ge(0.0) & distances.simd_le(*far)).to_bitmask();
                for lane in set_bits(met).map(|lane| lane as usize % LANES) {
                    let hit = TriangleHit {
                        distance: distances.as_slice()[lane],
                        tag: leaf.tags[lane],
                        weights: Vec2::new(u.as_slice()[lane], v.as_slice()[lane]),
                        slot: index * LANES as u32 + lane as u32,
                    };
                    if hit.distance <= *far && accept(ray, hit) {
                        *far = hit.distance;
                    }
                }
            }
        }
    }

    /// The cross product of the edges of the triangle that was hit.
    #[inline]
    pub fn normal(&self, hit: &TriangleHit) -> Vec3 {
        let vectors = &self.leaves[hit.slot as usize / LANES].vectors;
        let edge = |index: usize| Vec3::from(vectors[index].each_ref().map(|axis| axis[hit.slot as usize % LANES]));
        edge(1).cross(edge(2))
    }
}
