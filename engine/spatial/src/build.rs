//! Building a flat quad-tree.

use bytemuck::Zeroable;
use glam::{UVec3, Vec3};

use crate::quad_tree::{AXIS_BITS, STEPS};
use crate::{Aabb, LEAF_ITEMS, NodeBox, NodeLanes, QuadTree};

const LEAF: usize = LEAF_ITEMS as usize;

/// A [`QuadTree`] that owns its arrays.
#[derive(Clone, Debug, Default)]
pub struct QuadTreeBuf {
    len: u32,
    boxes: Vec<NodeBox>,
    lanes: Vec<NodeLanes>,
}

#[derive(Clone, Copy)]
struct Item {
    center: [u32; 3],
    index: u32,
}

impl QuadTreeBuf {
    /// Builds a tree over finite boxes. Also gives, for each of the tree's items, its index in `boxes`.
    ///
    /// Within a leaf, items are in order of `rank`, which is given that index.
    pub fn build(boxes: &[Aabb], rank: impl Fn(u32) -> u32) -> (Self, Vec<u32>) {
        let order = Self::order(boxes, rank);
        (Self::in_order(order.iter().map(|&index| boxes[index as usize]).collect()), order)
    }

    /// Only the order that [`build`](Self::build) gives.
    pub fn order(boxes: &[Aabb], rank: impl Fn(u32) -> u32) -> Vec<u32> {
        let spread = Aabb::around(boxes.iter().map(Aabb::center));
        let scale = (1 << 30) as f32 / spread.size().max_element().max(1e-6);
        let center = |aabb: &Aabb| ((aabb.center() - spread.min) * scale).as_uvec3().to_array();
        let mut items: Vec<_> = (0..).zip(boxes).map(|(index, aabb)| Item { center: center(aabb), index }).collect();
        split(&mut items);

        let mut order = Vec::with_capacity(items.len());
        for leaf in items.chunks(LEAF) {
            let keys = &mut [0; LEAF][..leaf.len()];
            for (key, item) in keys.iter_mut().zip(leaf) {
                *key = u64::from(rank(item.index)) << 32 | u64::from(item.index);
            }
            keys.sort_unstable();
            order.extend(keys.iter().map(|&key| key as u32));
        }
        order
    }

    /// Builds a tree whose items are these finite boxes in this order. Its nodes are tight only if neighbours in the
    /// order are near each other.
    pub fn in_order(boxes: Vec<Aabb>) -> Self {
        let len = u32::try_from(boxes.len()).expect("a tree has fewer than 2³² items");
        let nodes = Self::node_count(len);
        let mut tree = Self { len, boxes: Vec::with_capacity(nodes), lanes: Vec::with_capacity(nodes) };
        let mut tier = boxes;
        loop {
            tier = tier.chunks(LEAF).map(|children| tree.push_node(children)).collect();
            if tier.len() <= 1 {
                return tree;
            }
        }
    }

    /// The memory that a tree of so many items takes.
    pub fn bytes(len: u32) -> u64 {
        (Self::node_count(len) * (size_of::<NodeBox>() + size_of::<NodeLanes>())) as u64
    }

    fn node_count(len: u32) -> usize {
        let leaves = len.div_ceil(LEAF_ITEMS);
        std::iter::successors(Some(leaves), |&nodes| (nodes > 1).then(|| nodes.div_ceil(LEAF_ITEMS))).sum::<u32>()
            as usize
    }

    /// The tree.
    #[inline]
    pub fn as_tree(&self) -> QuadTree<'_> {
        QuadTree { len: self.len, boxes: &self.boxes, lanes: &self.lanes }
    }

    fn push_node(&mut self, children: &[Aabb]) -> Aabb {
        let frame = children.iter().fold(Aabb::EMPTY, |all, child| all.union(*child));
        let scale = STEPS as f32 / frame.size().max(Vec3::splat(1e-20));
        let pack = |steps: UVec3| {
            let steps = steps.min(UVec3::splat(STEPS));
            steps.x | steps.y << AXIS_BITS | steps.z << (2 * AXIS_BITS)
        };
        let mut lanes = NodeLanes::zeroed();
        for (lane, child) in children.iter().enumerate() {
            lanes.min[lane] = pack(((child.min - frame.min) * scale).as_uvec3());
            lanes.max[lane] = pack(((child.max - frame.min) * scale).as_uvec3() + 1);
        }
        self.boxes.push([frame.min.into(), frame.max.into()]);
        self.lanes.push(lanes);
        frame
    }
}

/// Halves the items across their longest extent, between whole subtrees. Two halvings of level ground give its four
/// quadrants; a tower or a stack of floors is cut on Z as well. Counts decide where, so no pile of items at one point
/// can make the tree deep.
fn split(items: &mut [Item]) {
    if items.len() <= LEAF {
        return;
    }
    let subtree = 1 << ((items.len() - 1).ilog2() / 6 * 6);
    let middle = items.len().div_ceil(subtree) / 2 * subtree;
    let (min, max) = items
        .iter()
        .fold((UVec3::MAX, UVec3::ZERO), |(min, max), item| (min.min(item.center.into()), max.max(item.center.into())));
    let axis = (max - min).max_position();
    // The index breaks ties, so that the halves do not depend on how the standard library selects.
    items.select_nth_unstable_by_key(middle, |item| u64::from(item.center[axis]) << 32 | u64::from(item.index));
    let (low, high) = items.split_at_mut(middle);
    split(low);
    split(high);
}
