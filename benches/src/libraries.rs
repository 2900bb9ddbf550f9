//! Culls made with other libraries, each at its best: trees are bulk-loaded, skip planes that a parent has passed where their interface
//! allows it, and take whole subtrees without tests.

use fearless_simd::{Level, Simd, dispatch, f32x8, prelude::*};
use glam::{Vec3A, Vec4};
use parry3d::partitioning::{Bvh, BvhBuildStrategy, BvhNode, TraversalAction};
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, ParentNode, RTree, RTreeNode, RTreeObject};
use timberline_scene::{Camera, View};
use timberline_spatial::{Aabb, set_bits};

use crate::contest::Work;
use crate::course::SIZE_PX;

const ALL_PLANES: u64 = 0b11_1111;

fn planes(camera: &Camera) -> [Vec4; 6] {
    let frustum = View::camera(camera, SIZE_PX).frustum;
    std::array::from_fn(|plane| frustum.planes()[plane].as_vec4())
}

/// Those of the `active` planes that cut a box; `None` if it is behind one.
#[inline]
fn cutting(planes: &[Vec4; 6], mut active: u64, min: Vec3A, max: Vec3A) -> Option<u64> {
    let (center, half) = ((min + max) * 0.5, (max - min) * 0.5);
    for index in set_bits(active) {
        let plane = planes[index as usize];
        let (distance, reach) =
            (Vec3A::from_vec4(plane).dot(center) + plane.w, Vec3A::from_vec4(plane).abs().dot(half));
        if distance < -reach {
            return None;
        }
        active &= !(u64::from(distance >= reach) << index);
    }
    Some(active)
}

/// Eight boxes: x, y and z of their least corners, then of their greatest.
type Eight = [[f32; 8]; 6];

/// Tests every box.
pub fn brute_force(boxes: &[Aabb]) -> Work {
    let pack = |eight: &[Aabb]| -> Eight {
        let value = |row: usize, aabb: &Aabb| if row < 3 { aabb.min[row] } else { aabb.max[row - 3] };
        std::array::from_fn(|row| std::array::from_fn(|lane| eight.get(lane).map_or(f32::NAN, |aabb| value(row, aabb))))
    };
    let (boxes, level, mut indices) = (boxes.chunks(8).map(pack).collect::<Vec<_>>(), Level::new(), Vec::new());
    Box::new(move |camera| {
        indices.clear();
        dispatch!(level, simd => test_all(simd, &boxes, &planes(camera), &mut indices));
        std::hint::black_box(&indices).len()
    })
}

#[inline(always)]
fn test_all<S: Simd>(simd: S, boxes: &[Eight], planes: &[Vec4; 6], indices: &mut Vec<u32>) {
    let rows = planes.map(|plane| [0, 1, 2].map(|axis| if plane[axis] >= 0.0 { axis + 3 } else { axis }));
    for (first, eight) in (0..).step_by(8).zip(boxes) {
        let mut mask = 0xff;
        for (plane, rows) in planes.iter().zip(&rows) {
            let mut distance = f32x8::splat(simd, plane.w);
            for axis in 0..3 {
                distance =
                    f32x8::from_slice(simd, &eight[rows[axis]]).mul_add(f32x8::splat(simd, plane[axis]), distance);
            }
            mask &= distance.simd_ge(f32x8::splat(simd, 0.0)).to_bitmask();
            if mask == 0 {
                break;
            }
        }
        set_bits(mask).for_each(|lane| indices.push(first + lane));
    }
}

type Entry = GeomWithData<Rectangle<[f32; 3]>, u32>;

/// With rstar's R-tree.
pub fn rstar(boxes: &[Aabb]) -> Work {
    fn take(node: &ParentNode<Entry>, indices: &mut Vec<u32>) {
        for child in node.children() {
            match child {
                RTreeNode::Leaf(entry) => indices.push(entry.data),
                RTreeNode::Parent(parent) => take(parent, indices),
            }
        }
    }

    fn cull(node: &ParentNode<Entry>, planes: &[Vec4; 6], active: u64, indices: &mut Vec<u32>) {
        for child in node.children() {
            let envelope: AABB<_> = child.envelope();
            match (cutting(planes, active, envelope.lower().into(), envelope.upper().into()), child) {
                (None, _) => {}
                (Some(_), RTreeNode::Leaf(entry)) => indices.push(entry.data),
                (Some(0), RTreeNode::Parent(parent)) => take(parent, indices),
                (Some(active), RTreeNode::Parent(parent)) => cull(parent, planes, active, indices),
            }
        }
    }

    let entry =
        |(index, aabb): (u32, &Aabb)| Entry::new(Rectangle::from_corners(aabb.min.into(), aabb.max.into()), index);
    let (tree, mut indices) = (RTree::bulk_load((0..).zip(boxes).map(entry).collect()), Vec::new());
    Box::new(move |camera| {
        indices.clear();
        cull(tree.root(), &planes(camera), ALL_PLANES, &mut indices);
        std::hint::black_box(&indices).len()
    })
}

/// With parry3d's `Bvh`.
pub fn parry(boxes: &[Aabb]) -> Work {
    let leaf =
        |aabb: &Aabb| parry3d::bounding_volume::Aabb::new(aabb.min.to_array().into(), aabb.max.to_array().into());
    let (tree, mut indices) =
        (Bvh::from_iter(BvhBuildStrategy::Binned, boxes.iter().map(leaf).enumerate()), Vec::new());
    Box::new(move |camera| {
        let planes = planes(camera);
        indices.clear();
        let mut take = |node: &BvhNode| {
            indices.extend(node.leaf_data());
            TraversalAction::Continue
        };
        tree.traverse_indexed(None, |node, index| {
            match cutting(&planes, ALL_PLANES, node.mins().to_array().into(), node.maxs().to_array().into()) {
                Some(0) => tree.traverse_indexed(Some(index), |node, _| take(node)),
                Some(_) => return take(node),
                None => {}
            }
            TraversalAction::Prune
        });
        std::hint::black_box(&indices).len()
    })
}
