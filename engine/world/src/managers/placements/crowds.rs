//! Finds small things that must be drawn however tiny each one is, because together they show.

use std::sync::LazyLock;

use glam::Vec3Swizzles;
use timberline_format::Cell;
use timberline_scene::lod::SizeClass;
use timberline_spatial::{Aabb, LEAF_ITEMS};

/// So many things that together cover this share of the largest side of the box around them.
struct Crowd {
    count: u32,
    cover: f32,
}

/// In one leaf, as the bricks of a wall are.
const DENSE: Crowd = Crowd { count: 16, cover: 0.1 };
/// In a whole cell, as cars or sheep are.
const SPARSE: Crowd = Crowd { count: 512, cover: 0.002 };

/// The least size class at which a cell's small things are a crowd.
pub(super) fn crowded_size(cell: &Cell) -> u8 {
    let tree = cell.tree();
    let mut counts = [0; 256];
    cell.sizes().iter().for_each(|&size| counts[usize::from(size)] += 1);
    let sparse = SPARSE.least_size(tree.bounds(), (0..=u8::MAX).zip(counts));
    let leaves = (0..).step_by(LEAF_ITEMS as usize).zip(cell.sizes().chunks(LEAF_ITEMS as usize));
    // A leaf's smallest come last.
    let dense = leaves
        .filter_map(|(first, sizes)| DENSE.least_size(tree.leaf_bounds(first), sizes.iter().rev().map(|&it| (it, 1))));
    dense.chain(sparse).min().unwrap_or(u8::MAX)
}

impl Crowd {
    /// `rising` has size classes from the least, each with how many things have it.
    fn least_size(&self, bounds: Aabb, rising: impl Iterator<Item = (u8, u32)>) -> Option<u8> {
        // The side of a cube with each size class as its diagonal.
        static AREAS_M2: LazyLock<[f32; 256]> =
            LazyLock::new(|| std::array::from_fn(|class| SizeClass::length_m(class as i32).powi(2) / 3.0));
        let areas_m2 = &*AREAS_M2;
        let edges = bounds.size();
        let mut uncovered_m2 = (edges * edges.yzx()).max_element() * self.cover;
        let mut total = 0;
        for (size, count) in rising {
            uncovered_m2 -= areas_m2[usize::from(size)] * count as f32;
            total += count;
            if uncovered_m2 <= 0.0 && total >= self.count {
                return Some(size);
            }
        }
        None
    }
}
