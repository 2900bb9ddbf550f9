//! Distances to the boxes of a leaf, eight at a time.

use fearless_simd::{Simd, f32x8, i32x8, prelude::*};
use glam::Vec3;

use crate::quad_tree::{AXIS_BITS, PER_STEP, STEPS};
use crate::{LEAF_ITEMS, NodeLanes, QuadTree};

/// The stored boxes of one leaf, as seen from a point.
#[derive(Clone, Copy, Debug)]
pub struct LeafBoxes<'a> {
    lanes: &'a NodeLanes,
    step: Vec3,
    /// The leaf's least corner, from the point.
    start: Vec3,
}

impl<'a> LeafBoxes<'a> {
    /// Of the leaf that holds `item`.
    #[inline(always)]
    pub fn new(tree: &QuadTree<'a>, item: u32, point: Vec3) -> Self {
        let frame = tree.leaf_bounds(item);
        Self {
            lanes: &tree.lanes[(item / LEAF_ITEMS) as usize],
            step: frame.size() * PER_STEP,
            start: frame.min - point,
        }
    }

    /// To the nearest point of each of eight boxes, from the leaf's lane `first` on.
    #[inline(always)]
    pub fn distances<S: Simd>(&self, simd: S, first: usize) -> f32x8<S> {
        let mut squared = f32x8::splat(simd, 0.0);
        for axis in 0..3 {
            let low = field(simd, &self.lanes.min, first, axis).mul_add(self.step[axis], self.start[axis]);
            let high = field(simd, &self.lanes.max, first, axis).mul_add(self.step[axis], self.start[axis]);
            let gap = low.max(-high).max(0.0);
            squared = gap.mul_add(gap, squared);
        }
        squared.sqrt()
    }

    /// The squares of the distances to their centres.
    #[inline(always)]
    pub fn center_squares<S: Simd>(&self, simd: S, first: usize) -> f32x8<S> {
        let mut squared = f32x8::splat(simd, 0.0);
        for axis in 0..3 {
            let sum = field(simd, &self.lanes.min, first, axis) + field(simd, &self.lanes.max, first, axis);
            let center = sum.mul_add(self.step[axis] * 0.5, self.start[axis]);
            squared = center.mul_add(center, squared);
        }
        squared
    }
}

/// One axis of eight corners.
#[inline(always)]
fn field<S: Simd>(simd: S, corners: &[u32; LEAF_ITEMS as usize], first: usize, axis: usize) -> f32x8<S> {
    let corners = i32x8::from_slice(simd, bytemuck::cast_slice(&corners[first..first + 8]));
    (corners & (STEPS << (AXIS_BITS * axis as u32)) as i32).to_float()
}
