//! The flat quad-tree's layout, and searches through it.
//!
//! The tree has no pointers. Its items are ordered so that every 64 in a row make a leaf, every 64 leaves a node of
//! the next tier, and so on: a tier is three four-way splits, stored as one node so that its children fill SIMD lanes.
//! Only the last node of a tier may be short. So each subtree owns one contiguous run of items, the depth depends on
//! the count alone, and any bytes of the right length are a tree that is safe to walk.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use glam::{UVec3, Vec3};

use crate::{Aabb, set_bits};

/// The children of a full node, and the items of a full leaf.
pub const LEAF_ITEMS: u32 = 64;

pub(crate) const AXIS_BITS: u32 = 10;
pub(crate) const STEPS: u32 = (1 << AXIS_BITS) - 1;

const FIELD: f32 = (1 << AXIS_BITS) as f32;
/// SIMD code masks a corner's fields out and does not shift them down. This scales each to a fraction of its node.
pub(crate) const PER_STEP: Vec3 =
    Vec3::new(1.0 / STEPS as f32, 1.0 / (STEPS as f32 * FIELD), 1.0 / (STEPS as f32 * FIELD * FIELD));

/// Enough for 2³² items.
const MAX_TIERS: usize = 6;

/// A node's box: the least corner, then the greatest.
pub type NodeBox = [[f32; 3]; 2];

/// The boxes of a node's children. A corner has ten bits for each of x, y and z, in 1023rds of the node's own box,
/// rounded outwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct NodeLanes {
    pub(crate) min: [u32; LEAF_ITEMS as usize],
    pub(crate) max: [u32; LEAF_ITEMS as usize],
}

impl NodeLanes {
    /// The least corners, and the greatest.
    pub fn corners(&self) -> [[u32; LEAF_ITEMS as usize]; 2] {
        [self.min, self.max]
    }
}

/// A tree over boxes, borrowed from whatever owns its arrays.
#[derive(Clone, Copy, Debug)]
pub struct QuadTree<'a> {
    pub(crate) len: u32,
    pub(crate) boxes: &'a [NodeBox],
    pub(crate) lanes: &'a [NodeLanes],
}

/// Names a node. Tier 0 holds the leaves.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Node {
    pub tier: u32,
    pub index: u32,
}

impl Node {
    #[inline]
    pub fn child(self, lane: u32) -> Self {
        Self { tier: self.tier - 1, index: self.index * LEAF_ITEMS + lane }
    }
}

/// How many nodes of a tier a tree of `len` items has.
#[inline]
fn tier_len(len: u32, tier: u32) -> u32 {
    ((u64::from(len) + (1 << (6 * tier + 6)) - 1) >> (6 * tier + 6)) as u32
}

#[inline]
fn root_tier(len: u32) -> u32 {
    (len.saturating_sub(1) | 1).ilog2() / 6
}

impl<'a> QuadTree<'a> {
    /// Takes the arrays of a tree of `len` items: leaves first, root last. `None` if their lengths do not fit.
    #[inline]
    pub fn new(len: u32, boxes: &'a [NodeBox], lanes: &'a [NodeLanes]) -> Option<Self> {
        let nodes: usize = (0..=root_tier(len)).map(|tier| tier_len(len, tier) as usize).sum();
        (boxes.len() == nodes && lanes.len() == nodes).then_some(Self { len, boxes, lanes })
    }

    /// How many items there are.
    pub fn len(&self) -> u32 {
        self.len
    }

    /// True if there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The arrays that [`new`](Self::new) takes.
    pub fn arrays(&self) -> (&'a [NodeBox], &'a [NodeLanes]) {
        (self.boxes, self.lanes)
    }

    /// How many tiers of nodes lie above an item.
    pub fn depth(&self) -> u32 {
        self.root().map_or(0, |root| root.tier + 1)
    }

    /// The box around everything.
    #[inline]
    pub fn bounds(&self) -> Aabb {
        self.boxes.last().map_or(Aabb::EMPTY, to_aabb)
    }

    /// The box around the leaf that holds an item.
    #[inline]
    pub fn leaf_bounds(&self, item: u32) -> Aabb {
        to_aabb(&self.boxes[(item / LEAF_ITEMS) as usize])
    }

    /// An item's box as stored: at most a thousandth of its leaf larger than the true one, on each side.
    #[inline]
    pub fn item_bounds(&self, item: u32) -> Aabb {
        self.child_bounds((item / LEAF_ITEMS) as usize, item % LEAF_ITEMS)
    }

    /// Starts a search. It borrows nothing, so it can be kept beside whatever owns the tree.
    pub fn search(&self) -> Search {
        let mut search = Search { path: Default::default(), depth: 0 };
        if let Some(root) = self.root() {
            search.path[0] = (root, 0..self.children(root));
            search.depth = 1;
        }
        search
    }

    /// Calls `visit` with each item whose stored box touches `aabb`, and perhaps with some that nearly do.
    pub fn touching(&self, aabb: &Aabb, visit: &mut impl FnMut(u32)) {
        self.root().into_iter().for_each(|root| self.touching_in(root, aabb, visit));
    }

    fn touching_in(&self, node: Node, aabb: &Aabb, visit: &mut impl FnMut(u32)) {
        let slot = self.slot(node);
        let (frame, lanes) = (to_aabb(&self.boxes[slot]), &self.lanes[slot]);
        if !frame.intersects(aabb) {
            return;
        }
        let steps = |corner: Vec3| (corner - frame.min) * (STEPS as f32 / frame.size().max(Vec3::splat(1e-20)));
        let [low, high] =
            [steps(aabb.min) - 1.0, steps(aabb.max) + 1.0].map(|it| it.min(Vec3::splat(STEPS as f32)).as_uvec3());
        // Each field of a corner is compared where it lies, which the compiler vectorises.
        let mut touches = [0_u8; LEAF_ITEMS as usize];
        for (touches, (&min, &max)) in touches.iter_mut().zip(lanes.min.iter().zip(&lanes.max)) {
            let along = |axis: usize| {
                let shift = AXIS_BITS * axis as u32;
                let field = |bits: u32| (bits & STEPS << shift) as i32;
                (field(min) <= (high[axis] << shift) as i32) & (field(max) >= (low[axis] << shift) as i32)
            };
            *touches = u8::from(along(0) & along(1) & along(2));
        }
        for (eighth, bytes) in (0..).zip(touches.as_chunks().0) {
            for lane in set_bits(u64::from_le_bytes(*bytes))
                .map(|bit| eighth * 8 + bit / 8)
                .filter(|&lane| lane < self.children(node))
            {
                if node.tier == 0 {
                    visit(node.index * LEAF_ITEMS + lane)
                } else {
                    self.touching_in(node.child(lane), aabb, visit)
                }
            }
        }
    }

    #[inline]
    pub(crate) fn root(&self) -> Option<Node> {
        (self.len > 0).then(|| Node { tier: root_tier(self.len), index: 0 })
    }

    /// Where a node lies in the arrays.
    #[inline]
    pub(crate) fn slot(&self, node: Node) -> usize {
        ((0..node.tier).map(|tier| tier_len(self.len, tier)).sum::<u32>() + node.index) as usize
    }

    #[inline]
    pub(crate) fn children(&self, node: Node) -> u32 {
        let below = if node.tier == 0 { self.len } else { tier_len(self.len, node.tier - 1) };
        (below - node.index * LEAF_ITEMS).min(LEAF_ITEMS)
    }

    /// The items under some children of a node.
    #[inline]
    pub(crate) fn items(&self, node: Node, lanes: Range<u32>) -> Range<u32> {
        let item = |lane| (u64::from(node.index * LEAF_ITEMS + lane) << (6 * node.tier)).min(self.len.into()) as u32;
        item(lanes.start)..item(lanes.end)
    }

    #[inline]
    fn child_bounds(&self, slot: usize, lane: u32) -> Aabb {
        let frame = to_aabb(&self.boxes[slot]);
        let step = frame.size() * (1.0 / STEPS as f32);
        let slack = frame.min.abs().max(frame.max.abs()) * 1e-6;
        let corner = |bits: u32| {
            frame.min + (UVec3::new(bits, bits >> AXIS_BITS, bits >> (2 * AXIS_BITS)) & STEPS).as_vec3() * step
        };
        let lanes = &self.lanes[slot];
        Aabb::new(corner(lanes.min[lane as usize]) - slack, corner(lanes.max[lane as usize]) + slack)
    }
}

#[inline]
fn to_aabb(&[min, max]: &NodeBox) -> Aabb {
    Aabb::new(Vec3::from(min), Vec3::from(max))
}

/// A walk through a tree that can be put down and taken up again.
#[derive(Clone, Debug)]
pub struct Search {
    path: [(Node, Range<u32>); MAX_TIERS],
    depth: usize,
}

impl Search {
    /// The next item, in order, whose stored box passes `touches`, as do those of all its ancestors. `tree` is the one
    /// that started the search.
    pub fn next(&mut self, tree: &QuadTree<'_>, mut touches: impl FnMut(&Aabb) -> bool) -> Option<u32> {
        while let Some((node, lanes)) = self.path[..self.depth].last_mut() {
            let (node, slot) = (*node, tree.slot(*node));
            match lanes.find(|&lane| touches(&tree.child_bounds(slot, lane))) {
                None => self.depth -= 1,
                Some(lane) if node.tier == 0 => return Some(node.index * LEAF_ITEMS + lane),
                Some(lane) => {
                    self.path[self.depth] = (node.child(lane), 0..tree.children(node.child(lane)));
                    self.depth += 1;
                }
            }
        }
        None
    }
}
