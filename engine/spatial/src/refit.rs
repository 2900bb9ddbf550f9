//! A flat quad-tree over things that move.

use bytemuck::Zeroable;
use glam::{DVec3, Vec3};

use crate::quad_tree::{AXIS_BITS, STEPS};
use crate::{Culler, LEAF_ITEMS, NodeBox, NodeLanes, QuadTree};

const LEAF: usize = LEAF_ITEMS as usize;
/// What lies further out is held as if it lay here, so that it cannot make a node's box infinite.
const LIMIT_M: f32 = 1e12;

/// For x, y and z, one number for each child of a node.
type Lanes = [[f32; LEAF]; 3];

/// The spheres of one leaf.
#[derive(Clone, Debug)]
struct Leaf {
    centers: Lanes,
    radii: [f32; LEAF],
    present: u64,
    is_stale: bool,
}

/// A [`QuadTree`] over spheres that are set one by one, in constant time.
///
/// An item keeps its index, and the nodes' boxes are fitted around what they hold. Items that are neighbours in both
/// number and space are culled a leaf at a time, and others a SIMD lane at a time. Its space is the world's.
#[derive(Clone, Debug, Default)]
pub struct SphereTree {
    leaves: Vec<Leaf>,
    boxes: Vec<NodeBox>,
    lanes: Vec<NodeLanes>,
    /// The items at the last refit.
    len: u32,
}

impl SphereTree {
    /// Adds or moves an item. A sphere that is not a number is left out.
    #[inline]
    pub fn set(&mut self, item: u32, center: DVec3, radius_m: f32) {
        let (index, lane) = (item as usize / LEAF, item as usize % LEAF);
        if index >= self.leaves.len() {
            self.grow(index + 1);
        }
        let (leaf, center) = (&mut self.leaves[index], center.as_vec3());
        (leaf.centers[0][lane], leaf.centers[1][lane], leaf.centers[2][lane]) = center.into();
        leaf.radii[lane] = radius_m;
        leaf.is_stale = true;
    }

    #[cold]
    fn grow(&mut self, leaves: usize) {
        self.leaves
            .resize(leaves, Leaf { centers: [[0.0; LEAF]; 3], radii: [f32::NAN; LEAF], present: 0, is_stale: true });
    }

    /// Leaves an item out until it is set again.
    #[inline]
    pub fn clear(&mut self, item: u32) {
        self.set(item, DVec3::ZERO, f32::NAN);
    }

    /// An item's centre and radius.
    #[inline]
    pub fn sphere(&self, item: u32) -> (Vec3, f32) {
        let (leaf, lane) = (&self.leaves[item as usize / LEAF], item as usize % LEAF);
        (Vec3::new(leaf.centers[0][lane], leaf.centers[1][lane], leaf.centers[2][lane]), leaf.radii[lane])
    }

    /// The items that the last refit found in the leaf that holds `item`. A cull may pass the others too.
    #[inline]
    pub fn present(&self, item: u32) -> u64 {
        self.leaves[item as usize / LEAF].present
    }

    /// Brings the leaves in which something has changed up to date, and the nodes above them.
    pub fn refit(&mut self, culler: Culler) {
        if !self.leaves.iter().any(|leaf| leaf.is_stale) {
            return;
        }
        self.len = (self.leaves.len() * LEAF) as u32;
        self.boxes.resize(self.leaves.len(), NodeBox::default());
        self.lanes.resize(self.leaves.len(), NodeLanes::zeroed());
        culler.vectorized(
            #[inline(always)]
            || {
                for ((leaf, frame), lanes) in self.leaves.iter_mut().zip(&mut self.boxes).zip(&mut self.lanes) {
                    if std::mem::take(&mut leaf.is_stale) {
                        let [min, max] = leaf.corners();
                        *frame = fit(&min, &max, lanes);
                    }
                }
            },
        );
        let mut tier = 0..self.leaves.len();
        while tier.len() > 1 {
            for first in tier.clone().step_by(LEAF) {
                let (mut corners, mut lanes) = ([[[f32::NAN; LEAF]; 3]; 2], NodeLanes::zeroed());
                for (lane, child) in self.boxes[first..tier.end.min(first + LEAF)].iter().enumerate() {
                    (0..6).for_each(|at| corners[at / 3][at % 3][lane] = child[at / 3][at % 3]);
                }
                self.boxes.push(fit(&corners[0], &corners[1], &mut lanes));
                self.lanes.push(lanes);
            }
            tier = tier.end..self.boxes.len();
        }
    }

    /// The tree as of the last refit.
    pub fn as_tree(&self) -> QuadTree<'_> {
        QuadTree::new(self.len, &self.boxes, &self.lanes).expect("fitted to these lengths")
    }
}

impl Leaf {
    /// The least and the greatest corners. Those of an item that is left out are not numbers.
    #[inline(always)]
    fn corners(&mut self) -> [Lanes; 2] {
        let (mut corners, mut reach) = ([[[0.0; LEAF]; 3]; 2], [0.0; LEAF]);
        let ([x, y, z], mut present) = (&self.centers, 0);
        for lane in 0..LEAF {
            // The second term is more than the centre lost as an f32.
            reach[lane] = self.radii[lane] + (x[lane].abs() + y[lane].abs() + z[lane].abs()) * 3e-7;
        }
        for (lane, reach) in reach.iter().enumerate() {
            present |= u64::from(!reach.is_nan()) << lane;
        }
        self.present = present;
        for (axis, centers) in self.centers.iter().enumerate() {
            for lane in 0..LEAF {
                corners[0][axis][lane] = (centers[lane] - reach[lane]).clamp(-LIMIT_M, LIMIT_M);
                corners[1][axis][lane] = (centers[lane] + reach[lane]).clamp(-LIMIT_M, LIMIT_M);
            }
        }
        corners
    }
}

/// The number that `beats` all others, or `start`. It goes eight at a time, which the compiler vectorises.
#[inline(always)]
fn extreme(numbers: &[f32; LEAF], start: f32, beats: impl Fn(f32, f32) -> bool) -> f32 {
    let pick = |best: f32, other: f32| if beats(other, best) { other } else { best };
    let mut best = [start; 8];
    for eight in numbers.as_chunks::<8>().0 {
        best = std::array::from_fn(|lane| pick(best[lane], eight[lane]));
    }
    let four: [f32; 4] = std::array::from_fn(|lane| pick(best[lane], best[lane + 4]));
    pick(pick(four[0], four[2]), pick(four[1], four[3]))
}

/// Packs a node's children, and gives its box. A node that holds nothing is a point at the origin.
#[inline(always)]
fn fit(min: &Lanes, max: &Lanes, lanes: &mut NodeLanes) -> NodeBox {
    /// Adding this rounds a small number to a whole one, which then stands in the sum's lowest bits.
    const ROUND: f32 = (3 << 22) as f32;
    let mut frame = NodeBox::default();
    *lanes = NodeLanes::zeroed();
    for axis in 0..3 {
        let (low, high) = (extreme(&min[axis], LIMIT_M, |a, b| a < b), extreme(&max[axis], -LIMIT_M, |a, b| a > b));
        if low > high {
            continue;
        }
        frame[0][axis] = low;
        frame[1][axis] = high;
        let scale = STEPS as f32 / (high - low).max(1e-20);
        let pack = |at: f32, outwards: f32| {
            let steps = (at - low) * scale + outwards;
            let steps = if steps > 0.0 { steps } else { 0.0 };
            let steps = if steps < STEPS as f32 { steps } else { STEPS as f32 };
            ((steps + ROUND).to_bits() & STEPS) << (AXIS_BITS * axis as u32)
        };
        for lane in 0..LEAF {
            lanes.min[lane] |= pack(min[axis][lane], -0.501);
            lanes.max[lane] |= pack(max[axis][lane], 0.501);
        }
    }
    frame
}
