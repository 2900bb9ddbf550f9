//! A bounding volume hierarchy with eight children to a node, which a ray is tested against at once.

use fearless_simd::{Simd, f32x8, prelude::*};
use glam::Vec3;

use crate::Aabb;

pub(crate) const LANES: usize = 8;
const BINS: usize = 12;
/// Set in a child that is a leaf.
const LEAF: u32 = 1 << 31;

#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Node {
    /// For each axis, the children's least and greatest coordinates.
    sides: [[[f32; LANES]; 2]; 3],
    children: [u32; LANES],
}

const EMPTY_NODE: Node = Node { sides: [[[1e30; LANES], [-1e30; LANES]]; 3], children: [0; LANES] };

/// Boxes, for finding those that a ray meets.
#[derive(Default)]
pub struct Bvh {
    nodes: Vec<Node>,
}

/// The children that walks have yet to visit, each with the distance at which the ray enters it. Keep it from ray to ray.
#[derive(Default)]
pub struct BvhStack(Vec<(u32, f32)>);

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
                    nodes[node].sides[axis][0][lane] = aabb.min[axis];
                    nodes[node].sides[axis][1][lane] = aabb.max[axis];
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

    /// Starts a walk along a ray. Walks may nest on one stack, and each must be taken to its end.
    #[inline(always)]
    pub fn walk<S: Simd>(&self, simd: S, origin: Vec3, direction: Vec3, stack: &mut BvhStack) -> BvhWalk<'_, S> {
        let per_m = direction.recip().clamp(Vec3::splat(-1e7), Vec3::splat(1e7));
        let base = stack.0.len();
        stack.0.extend(self.nodes.first().map(|_| (0, 0.0)));
        BvhWalk {
            simd,
            nodes: &self.nodes,
            per_m: [f32x8::splat(simd, per_m.x), f32x8::splat(simd, per_m.y), f32x8::splat(simd, per_m.z)],
            origin: [f32x8::splat(simd, origin.x), f32x8::splat(simd, origin.y), f32x8::splat(simd, origin.z)],
            is_falling: [per_m.x < 0.0, per_m.y < 0.0, per_m.z < 0.0],
            base,
        }
    }
}

/// The leaves that a ray meets, about in order. Distances are in lengths of its direction.
pub struct BvhWalk<'a, S: Simd> {
    simd: S,
    nodes: &'a [Node],
    per_m: [f32x8<S>; 3],
    origin: [f32x8<S>; 3],
    is_falling: [bool; 3],
    /// The stack's height when it started.
    base: usize,
}

impl<S: Simd> BvhWalk<'_, S> {
    /// The next leaf that the ray enters before `far`.
    #[inline(always)]
    pub fn next_leaf(&self, far: f32, BvhStack(stack): &mut BvhStack) -> Option<u32> {
        while stack.len() > self.base {
            let (mut child, enter) = stack.pop()?;
            if enter > far {
                continue;
            }
            loop {
                if child & LEAF != 0 {
                    return Some(child & !LEAF);
                }
                let node = &self.nodes[child as usize];
                let mut enters = f32x8::splat(self.simd, 0.0);
                let mut leaves = f32x8::splat(self.simd, far);
                for axis in 0..3 {
                    let near_side =
                        f32x8::load_array_ref(self.simd, &node.sides[axis][usize::from(self.is_falling[axis])]);
                    let far_side =
                        f32x8::load_array_ref(self.simd, &node.sides[axis][usize::from(!self.is_falling[axis])]);
                    enters = enters.max((near_side - self.origin[axis]) * self.per_m[axis]);
                    leaves = leaves.min((far_side - self.origin[axis]) * self.per_m[axis]);
                }
                let mut met = enters.simd_le(leaves).to_bitmask();
                if met == 0 {
                    break;
                }
                // The nearest child is followed at once. The others wait, the nearest of them on top.
                let enters = enters.as_slice();
                let lane = met.trailing_zeros() as usize % LANES;
                let mut nearest = (node.children[lane], enters[lane]);
                met &= met - 1;
                let first = stack.len();
                while met != 0 {
                    let lane = met.trailing_zeros() as usize % LANES;
                    let mut other = (node.children[lane], enters[lane]);
                    if other.1 < nearest.1 {
                        std::mem::swap(&mut other, &mut nearest);
                    }
                    let mut at = stack.len();
                    stack.push(other);
                    while at > first && stack[at - 1].1 < other.1 {
                        stack.swap(at - 1, at);
                        at -= 1;
                    }
                    met &= met - 1;
                }
                child = nearest.0;
            }
        }
        None
    }
}
