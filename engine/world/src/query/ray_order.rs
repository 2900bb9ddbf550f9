//! Sorts rays so that those in a packet start together and point about the same way.

use std::ops::Range;

use glam::{DVec3, Vec3A, Vec3Swizzles};
use timberline_spatial::PACKET_RAYS;

/// Fills in the origin and the direction of the rays that have some indices.
pub(super) type FetchRays<'a> = dyn Fn(&[usize], &mut [[DVec3; 2]]) + Sync + 'a;

const INDEX_BITS: u32 = 18;
/// The most rays that are sorted together.
pub(super) const MOST_SORTED_RAYS: usize = 1 << INDEX_BITS;
/// Of each of a direction's two coordinates.
const DIRECTION_BITS: u32 = 10;
/// Rays that start in one square of this size are sorted by their directions.
const SQUARE_M: f64 = 4.0;
/// Of the widest angle in a packet that sorting would hardly make faster: 8°.
const NARROW_COSINE: f64 = 0.99;

/// Moves each of the low 32 bits to twice its place.
fn spread_bits(mut bits: u64) -> u64 {
    const MASKS: [u64; 5] =
        [0x0000ffff0000ffff, 0x00ff00ff00ff00ff, 0x0f0f0f0f0f0f0f0f, 0x3333333333333333, 0x5555555555555555];
    for (shift, mask) in [16, 8, 4, 2, 1].into_iter().zip(MASKS) {
        bits = (bits | bits << shift) & mask;
    }
    bits
}

/// The Morton code of a ray's square, and then of its direction on an octahedral map.
#[inline(always)]
fn morton_code([origin, direction]: &[DVec3; 2]) -> u64 {
    let flat = direction.as_vec3a() / direction.as_vec3a().abs().element_sum();
    let folded = (1.0 - flat.yxz().abs()).copysign(flat);
    let mapped = Vec3A::select(flat.zzz().cmplt(Vec3A::ZERO), folded, flat);
    let heading = ((mapped * 0.4999 + 0.5) * (1 << DIRECTION_BITS) as f32).xy().as_ivec2();
    let both = (origin.xy() / SQUARE_M).as_ivec2() << DIRECTION_BITS | heading;
    spread_bits((both.x as u32).into()) | spread_bits((both.y as u32).into()) << 1
}

/// Whether most of a sample of the packets are narrow as they come, as those of a sensor or a camera are.
fn are_coherent(indices: &[usize], fetch: &FetchRays<'_>) -> bool {
    let samples = indices.chunks(PACKET_RAYS).step_by(61);
    let is_narrow = |packet: &&[usize]| {
        let mut ends = [[DVec3::ZERO; 2]; 2];
        fetch(&[packet[0], packet[packet.len() - 1]], &mut ends);
        let [[first_origin, first_direction], [last_origin, last_direction]] = ends;
        first_origin.distance(last_origin) < SQUARE_M
            && first_direction.normalize_or_zero().dot(last_direction.normalize_or_zero()) > NARROW_COSINE
    };
    samples.clone().filter(is_narrow).count() * 4 >= samples.count() * 3
}

/// Orders up to [`MOST_SORTED_RAYS`] indices.
pub(super) fn coherent_order(indices: Range<usize>, fetch: &FetchRays<'_>) -> Vec<usize> {
    let first = indices.start;
    let mut order: Vec<usize> = indices.collect();
    if are_coherent(&order, fetch) {
        return order;
    }
    let mut keys = Vec::with_capacity(order.len());
    let mut rays = [[DVec3::ZERO; 2]; PACKET_RAYS];
    for indices in order.chunks(PACKET_RAYS) {
        fetch(indices, &mut rays);
        keys.extend(
            rays.iter().zip(indices).map(|(ray, index)| morton_code(ray) << INDEX_BITS | (index - first) as u64),
        );
    }
    keys.sort_unstable();
    order.iter_mut().zip(keys).for_each(|(index, key)| *index = first + key as usize % MOST_SORTED_RAYS);
    order
}
