//! A bounding volume hierarchy with eight children to a node, which packets of rays walk together.

use fearless_simd::{Simd, f32x8, prelude::*, u32x8};
use glam::Vec3;

use crate::packet::{LANES, load};
use crate::{Aabb, RayMask, RayPacket, rays_in, set_bits};

const BINS: usize = 12;
/// Set in a child that is a leaf.
const LEAF: u32 = 1 << 31;

#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Node {
    /// The middles of the children's boxes, by axis.
    centers: [[f32; LANES]; 3],
    /// Half their sizes. In this form a ray's test does not depend on the signs of its direction.
    extents: [[f32; LANES]; 3],
    children: [u32; LANES],
}

const EMPTY_NODE: Node = Node { centers: [[0.0; LANES]; 3], extents: [[-1e20; LANES]; 3], children: [0; LANES] };

impl Node {
    /// For each child, which of `rays` meet it, and the least distance at which one does; that is infinite if none does.
    #[inline(always)]
    fn meet<S: Simd>(&self, simd: S, packet: &RayPacket, rays: RayMask) -> (u32x8<S>, f32x8<S>) {
        let centers = load(simd, &self.centers);
        let extents = load(simd, &self.extents);
        let mut met_by = u32x8::splat(simd, 0);
        let mut nearest = f32x8::splat(simd, f32::INFINITY);
        for index in rays_in(rays) {
            let ray = &packet.rays[index];
            let mut enters = f32x8::splat(simd, 0.0);
            let mut leaves = f32x8::splat(simd, packet.far[index]);
            for axis in 0..3 {
                let middles = centers[axis].mul_sub(ray.per_unit[axis], ray.origin_distances[axis]);
                enters = enters.max(extents[axis].mul_add(ray.minus_abs_per_unit[axis], middles));
                leaves = leaves.min(extents[axis].mul_add(ray.abs_per_unit[axis], middles));
            }
            let is_met = enters.simd_le(leaves);
            met_by = is_met.select(met_by | (1 << index), met_by);
            nearest = is_met.select(nearest.min(enters), nearest);
        }
        (met_by, nearest)
    }
}

/// Boxes, for finding those that a ray meets.
#[derive(Default)]
pub struct Bvh {
    nodes: Vec<Node>,
}

#[derive(Clone, Copy)]
struct Visit {
    child: u32,
    /// The rays that meet its box.
    rays: RayMask,
    /// The least distance at which one does.
    enter: f32,
}

/// The children that walks have yet to visit. Keep it from packet to packet.
#[derive(Default)]
pub struct BvhStack(Vec<Visit>);

fn half_area(aabb: &Aabb) -> f32 {
    let size = aabb.size().max(Vec3::ZERO);
    size.x * size.y + size.y * size.z + size.z * size.x
}

type Item = (Aabb, u32);

fn bounds_of(items: &[Item]) -> Aabb {
    items.iter().fold(Aabb::EMPTY, |all, item| all.union(item.0))
}

/// Orders two or more items for the cheapest split by the surface area heuristic, and gives where that is.
fn split(items: &mut [Item], leaf_items: usize) -> usize {
    let centers = Aabb::around(items.iter().map(|item| item.0.center()));
    let scale = (BINS as f32 - 0.01) / centers.size().max(Vec3::splat(1e-20));
    let bin_of =
        |item: &Item| ((item.0.center() - centers.min) * scale).as_uvec3().min(glam::UVec3::splat(BINS as u32 - 1));
    let mut bins = [[(Aabb::EMPTY, 0_usize); BINS]; 3];
    for item in &*items {
        for (row, bin) in bins.iter_mut().zip(bin_of(item).to_array()) {
            let (aabb, count) = &mut row[bin as usize];
            *aabb = aabb.union(item.0);
            *count += 1;
        }
    }
    let mut best = (f32::INFINITY, 0, 0);
    for (axis, row) in bins.iter().enumerate() {
        let cost = |sum: &mut (Aabb, usize), bin: &(Aabb, usize)| {
            *sum = (sum.0.union(bin.0), sum.1 + bin.1);
            if sum.1 == 0 { f32::INFINITY } else { half_area(&sum.0) * sum.1.div_ceil(leaf_items) as f32 }
        };
        let mut sum = (Aabb::EMPTY, 0);
        let below = row.each_ref().map(|bin| cost(&mut sum, bin));
        sum = (Aabb::EMPTY, 0);
        for first_above in (1..BINS).rev() {
            let total = cost(&mut sum, &row[first_above]) + below[first_above - 1];
            if total < best.0 {
                best = (total, axis, first_above as u32);
            }
        }
    }
    if best.0 == f32::INFINITY {
        return items.len() / 2;
    }
    let mut middle = 0;
    for index in 0..items.len() {
        if bin_of(&items[index])[best.1] < best.2 {
            items.swap(middle, index);
            middle += 1;
        }
    }
    middle
}

impl Bvh {
    /// `make_leaf` is given the indices of up to `leaf_items` boxes, and gives a number below 2³¹ for walks to name them by.
    /// Boxes that are empty or not finite are left out.
    pub fn build(
        boxes: impl IntoIterator<Item = Aabb>,
        leaf_items: usize,
        mut make_leaf: impl FnMut(&mut dyn Iterator<Item = u32>) -> u32,
    ) -> Self {
        let mut items: Vec<Item> = boxes.into_iter().zip(0..).collect();
        items.retain(|(aabb, _)| !aabb.is_empty() && aabb.size().is_finite());
        let mut nodes = Vec::from_iter((!items.is_empty()).then_some(EMPTY_NODE));
        let mut pending = Vec::from_iter((!items.is_empty()).then_some((0, 0..items.len())));
        let mut parts = Vec::with_capacity(LANES);
        while let Some((node, range)) = pending.pop() {
            parts.push((bounds_of(&items[range.clone()]), range));
            while parts.len() < LANES {
                let splittable = (0..parts.len()).filter(|&part| parts[part].1.len() > leaf_items);
                let largest = splittable.max_by(|&a, &b| half_area(&parts[a].0).total_cmp(&half_area(&parts[b].0)));
                let Some((_, range)) = largest.map(|part| parts.swap_remove(part)) else { break };
                let middle = range.start + split(&mut items[range.clone()], leaf_items);
                parts.extend(
                    [range.start..middle, middle..range.end].map(|half| (bounds_of(&items[half.clone()]), half)),
                );
            }
            for (lane, (aabb, range)) in parts.drain(..).enumerate() {
                // More than rounding can lose in the test of a ray.
                let aabb = aabb.grown(aabb.min.abs().max(aabb.max.abs()).max_element() * 1e-6);
                for axis in 0..3 {
                    nodes[node].centers[axis][lane] = aabb.center()[axis];
                    nodes[node].extents[axis][lane] = aabb.size()[axis] * 0.5;
                }
                nodes[node].children[lane] = if range.len() <= leaf_items {
                    LEAF | make_leaf(&mut items[range].iter().map(|item| item.1))
                } else {
                    pending.push((nodes.len(), range));
                    nodes.push(EMPTY_NODE);
                    nodes.len() as u32 - 1
                };
            }
        }
        nodes.shrink_to_fit();
        Self { nodes }
    }

    /// The memory that it holds.
    pub fn size_bytes(&self) -> usize {
        size_of_val(&self.nodes[..])
    }

    /// Starts a walk along those of a packet's rays that are in `rays`. Walks may nest on one stack, and each must be taken to its
    /// end.
    #[inline(always)]
    pub fn walk(&self, rays: RayMask, stack: &mut BvhStack) -> BvhWalk<'_> {
        let base = stack.0.len();
        stack.0.extend(self.nodes.first().map(|_| Visit { child: 0, rays, enter: 0.0 }));
        BvhWalk { nodes: &self.nodes, base }
    }
}

/// The leaves that a packet's rays meet, about in order.
///
/// The rays share the loads of each node and the branches on it, which are most of what a lone ray pays for.
pub struct BvhWalk<'a> {
    nodes: &'a [Node],
    /// The stack's height when it started.
    base: usize,
}

impl BvhWalk<'_> {
    /// The next leaf that any ray enters before its end, and the rays that do.
    #[inline(always)]
    pub fn next_leaf<S: Simd>(&self, simd: S, packet: &RayPacket, stack: &mut BvhStack) -> Option<(u32, RayMask)> {
        let stack = &mut stack.0;
        while stack.len() > self.base {
            let mut visit = stack.pop()?;
            visit.rays &= packet.reaching(simd, visit.enter);
            while visit.rays != 0 {
                if visit.child & LEAF != 0 {
                    return Some((visit.child & !LEAF, visit.rays));
                }
                let node = &self.nodes[visit.child as usize];
                let (rays, enters) = node.meet(simd, packet, visit.rays);
                let visit_of = |lane: u32| {
                    let lane = lane as usize % LANES;
                    Visit { child: node.children[lane], rays: rays.as_slice()[lane], enter: enters.as_slice()[lane] }
                };
                let mut met = set_bits(enters.simd_lt(f32::INFINITY).to_bitmask()).map(visit_of);
                let Some(mut nearest) = met.next() else { break };
                // The nearest child is followed at once. The others wait, the nearest of them on top.
                let first = stack.len();
                for mut other in met {
                    if other.enter < nearest.enter {
                        std::mem::swap(&mut other, &mut nearest);
                    }
                    let mut at = stack.len();
                    stack.push(other);
                    while at > first && stack[at - 1].enter < other.enter {
                        stack.swap(at - 1, at);
                        at -= 1;
                    }
                }
                visit = nearest;
            }
        }
        None
    }
}
