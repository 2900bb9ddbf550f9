//! Frustum culling with SIMD: eight boxes at a time with AVX2, sixteen with AVX-512, four with NEON or SSE.
//!
//! One kernel tests a node's 64 children against one plane. A child is tested only against the planes that cut its
//! parent, and one that no plane cuts is taken whole.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch, f32x16, i32x8, i32x16, prelude::*};
use glam::{DVec3, Vec3, Vec4};

use crate::quad_tree::{AXIS_BITS, Node, PER_STEP, STEPS};
use crate::{Frustum, LEAF_ITEMS, NodeLanes, QuadTree, low_bits, set_bits};

/// Neighbouring items that passed a cull: a range of whole leaves, or some items of one leaf.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    /// Where the first leaf starts.
    pub start: u32,
    /// Where the last leaf ends.
    pub end: u32,
    /// Bit `i` stands for item `start + i`. All bits are set if the run is whole, however long it is.
    pub mask: u64,
}

impl Run {
    /// True if every item from `start` to `end` passed.
    #[inline]
    pub fn is_whole(&self) -> bool {
        self.mask == u64::MAX
    }

    /// How many items passed.
    #[inline]
    pub fn count(&self) -> u32 {
        if self.is_whole() { self.end - self.start } else { self.mask.count_ones() }
    }

    /// Each leaf's first item, and the mask of those that passed.
    #[inline]
    pub fn leaves(self) -> impl Iterator<Item = (u32, u64)> {
        (self.start / LEAF_ITEMS..self.end.div_ceil(LEAF_ITEMS))
            .map(move |leaf| (leaf * LEAF_ITEMS, self.mask & low_bits(self.end - leaf * LEAF_ITEMS)))
    }

    /// The items that passed.
    pub fn items(self) -> impl Iterator<Item = u32> {
        self.leaves().flat_map(|(first, mask)| set_bits(mask).map(move |lane| first + lane))
    }

    fn whole(items: Range<u32>) -> Self {
        Self { start: items.start, end: items.end, mask: u64::MAX }
    }
}

/// Culls trees with one instruction set.
#[derive(Clone, Copy, Debug)]
pub struct Culler(Level);

impl Default for Culler {
    /// The best that this processor has.
    fn default() -> Self {
        Self(Level::new())
    }
}

impl Culler {
    /// What every processor of the build's target has.
    pub fn baseline() -> Self {
        Self(Level::baseline())
    }

    /// Appends, in no particular order, the items whose stored boxes are not wholly behind one of the planes. The tree's
    /// space starts at `origin`.
    pub fn cull(self, tree: &QuadTree<'_>, origin: DVec3, frustum: &Frustum, runs: &mut Vec<Run>) {
        self.walk(tree, tree.len(), origin, frustum, true, runs);
    }

    /// As [`cull`](Self::cull), for the tree's first `count` items.
    pub fn cull_first(self, tree: &QuadTree<'_>, count: u32, origin: DVec3, frustum: &Frustum, runs: &mut Vec<Run>) {
        let earlier = runs.len();
        self.walk(tree, count, origin, frustum, true, runs);
        let cut = |run: &mut Run| {
            run.end = run.end.min(count);
            run.mask &= if run.is_whole() { u64::MAX } else { low_bits(run.end.saturating_sub(run.start)) };
            run.start >= run.end || run.mask == 0
        };
        runs.extract_if(earlier.., cut).for_each(drop);
    }

    /// As [`cull`](Self::cull), but it tests no item: every run is whole leaves.
    pub fn cull_leaves(self, tree: &QuadTree<'_>, origin: DVec3, frustum: &Frustum, runs: &mut Vec<Run>) {
        self.walk(tree, tree.len(), origin, frustum, false, runs);
    }

    /// It may leave out the items from `end` on.
    fn walk(
        self,
        tree: &QuadTree<'_>,
        end: u32,
        origin: DVec3,
        frustum: &Frustum,
        tests_items: bool,
        runs: &mut Vec<Run>,
    ) {
        let Some(root) = tree.root() else { return };
        let bounds = tree.bounds();
        let (center, half) = (bounds.center().as_dvec3(), bounds.size().as_dvec3() * 0.5);
        // More than f32 can lose in the kernel, so that rounding never drops what is in view.
        let slack = (center.abs() + half).element_sum() * 1e-6;
        let mut planes = [Vec4::ZERO; Frustum::MAX_PLANES];
        let mut cutting = 0;
        let curve = frustum.curve();
        for plane in frustum.planes() {
            let mut normal = plane.truncate();
            let mut offset = plane.w + normal.dot(origin) + slack;
            if !curve.is_flat() {
                // Across one tree the curve is a slope, and a sag towards its corners.
                let middle = (origin + center).truncate();
                let slope = curve.slope(middle);
                let sag_m = curve.drop_per_m2() * half.truncate().length_squared();
                offset +=
                    (-normal.z).max(0.0) * sag_m - normal.z * (curve.drop_m(middle) - slope.dot(center.truncate()));
                normal -= (slope * normal.z).extend(0.0);
            }
            let (distance, reach) = (normal.dot(center) + offset, normal.abs().dot(half));
            if distance < -reach {
                return;
            }
            if distance < reach {
                planes[cutting] = normal.extend(offset).as_vec4();
                cutting += 1;
            }
        }
        if cutting == 0 || root.tier == 0 && !tests_items {
            runs.push(Run::whole(0..tree.len()));
        } else {
            Walk { level: self.0, tree, end, planes: &planes, tests_items, runs }
                .descend(root, low_bits(cutting as u32));
        }
    }

    /// Writes `base` plus each item of `runs` to `indices` from `at` on, and says where they end. `indices` only ever
    /// grows, so that reusing it costs no clearing.
    pub fn write_indices(self, runs: &[Run], base: u32, indices: &mut Vec<u32>, at: usize) -> usize {
        dispatch!(self.0, simd => write_indices(simd, runs, base, indices, at))
    }

    /// Runs `work` with this instruction set enabled, for loops that the compiler can vectorise by itself.
    #[inline]
    pub fn vectorized(self, work: impl FnOnce()) {
        dispatch!(self.0, _ => work());
    }

    /// Its instruction set, for `fearless_simd`'s `dispatch`.
    #[inline]
    pub fn level(self) -> Level {
        self.0
    }
}

struct Walk<'a> {
    level: Level,
    tree: &'a QuadTree<'a>,
    end: u32,
    planes: &'a [Vec4; Frustum::MAX_PLANES],
    tests_items: bool,
    runs: &'a mut Vec<Run>,
}

impl Walk<'_> {
    fn descend(&mut self, node: Node, planes: u64) {
        dispatch!(self.level, simd => match node.tier {
            0 => self.leaf(simd, node, planes),
            _ => self.branch(simd, node, planes),
        })
    }

    #[inline(always)]
    fn leaf<S: Simd>(&mut self, simd: S, leaf: Node, planes: u64) {
        let items = self.tree.items(leaf, 0..LEAF_ITEMS);
        let mut mask = low_bits(items.end - items.start);
        for plane in set_bits(planes) {
            let plane = self.plane_in(leaf.index as usize, plane);
            mask &= !behind(simd, &self.tree.lanes[leaf.index as usize], plane, true);
        }
        if mask != 0 {
            self.runs.push(Run { start: items.start, end: items.end, mask });
        }
    }

    #[inline(always)]
    fn branch<S: Simd>(&mut self, simd: S, node: Node, planes: u64) {
        let slot = self.tree.slot(node);
        let mut touched = low_bits(self.tree.children(node));
        let (mut cut_by, mut cut) = ([0; Frustum::MAX_PLANES], 0);
        for index in set_bits(planes) {
            let plane = self.plane_in(slot, index);
            touched &= !behind(simd, &self.tree.lanes[slot], plane, true);
            cut_by[index as usize] = behind(simd, &self.tree.lanes[slot], plane, false);
            cut |= cut_by[index as usize];
        }

        if node.tier == 1 && !self.tests_items {
            cut = 0;
        }
        let mut inside = touched & !cut;
        while inside != 0 {
            let start = inside.trailing_zeros();
            let end = start + (inside >> start).trailing_ones();
            self.runs.push(Run::whole(self.tree.items(node, start..end)));
            inside &= !low_bits(end);
        }
        for lane in set_bits(touched & cut) {
            if self.tree.items(node, lane..lane + 1).start >= self.end {
                break;
            }
            let planes = set_bits(planes).fold(0, |all, plane| all | (cut_by[plane as usize] >> lane & 1) << plane);
            match node.tier {
                1 => self.leaf(simd, node.child(lane), planes),
                _ => self.descend(node.child(lane), planes),
            }
        }
    }

    /// A plane in the units of one node's corners.
    #[inline(always)]
    fn plane_in(&self, slot: usize, plane: u32) -> Vec4 {
        let (plane, [min, max]) = (self.planes[plane as usize], self.tree.boxes[slot]);
        let (normal, min, max) = (plane.truncate(), Vec3::from(min), Vec3::from(max));
        (normal * (max - min) * PER_STEP).extend(plane.w + normal.dot(min))
    }
}

/// The children that lie behind a plane: `wholly`, or with at least one corner.
#[inline(always)]
fn behind<S: Simd>(simd: S, lanes: &NodeLanes, plane: Vec4, wholly: bool) -> u64 {
    let side = |normal: f32| if (normal >= 0.0) == wholly { &lanes.max } else { &lanes.min };
    let corners = [side(plane.x), side(plane.y), side(plane.z)];
    let mut mask = 0;
    for first in (0..LEAF_ITEMS as usize).step_by(16) {
        let mut distance = f32x16::splat(simd, plane.w);
        for (axis, corners) in corners.iter().enumerate() {
            distance = field(simd, corners, first, axis).mul_add(f32x16::splat(simd, plane[axis]), distance);
        }
        mask |= distance.simd_lt(f32x16::splat(simd, 0.0)).to_bitmask() << first;
    }
    mask
}

/// One axis of sixteen corners.
#[inline(always)]
fn field<S: Simd>(simd: S, corners: &[u32; LEAF_ITEMS as usize], first: usize, axis: usize) -> f32x16<S> {
    let corners = i32x16::from_slice(simd, bytemuck::cast_slice(&corners[first..first + 16]));
    simd.cvt_f32_i32x16(corners & (STEPS << (AXIS_BITS * axis as u32)) as i32)
}

/// For each byte, the positions of its set bits.
static SET_BITS: [[i32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut entry = 0_usize;
    while entry < 256 * 8 {
        let (byte, bit) = (entry / 8, entry % 8);
        table[byte][(byte & ((1 << bit) - 1)).count_ones() as usize] = bit as i32;
        entry += 1;
    }
    table
};

/// Writes `first` plus the position of each set bit to the start of `out`, which has at least 64 places.
#[inline(always)]
pub fn write_set_bits<S: Simd>(simd: S, mask: u64, first: u32, out: &mut [u32]) {
    let out: &mut [i32] = bytemuck::cast_slice_mut(&mut out[..LEAF_ITEMS as usize]);
    let mut first = i32x8::splat(simd, first as i32);
    let mut written = 0;
    for byte in mask.to_le_bytes() {
        (first + i32x8::from_slice(simd, &SET_BITS[byte as usize])).store_slice(&mut out[written..written + 8]);
        written += byte.count_ones() as usize;
        first += 8;
    }
}

#[inline(always)]
fn write_indices<S: Simd>(simd: S, runs: &[Run], base: u32, indices: &mut Vec<u32>, at: usize) -> usize {
    let mut end = at;
    for run in runs {
        // Whole vectors are stored, so the last may reach past what counts.
        let span = (run.end - run.start).next_multiple_of(LEAF_ITEMS) as usize;
        if indices.len() < end + span {
            indices.resize((end + span).next_power_of_two(), 0);
        }
        let out: &mut [i32] = bytemuck::cast_slice_mut(&mut indices[end..end + span]);
        let mut first = i32x8::splat(simd, (base + run.start) as i32);
        if run.is_whole() {
            first += i32x8::from_slice(simd, &SET_BITS[255]);
            for eight in out.chunks_exact_mut(8) {
                first.store_slice(eight);
                first += 8;
            }
        } else {
            write_set_bits(simd, run.mask, base + run.start, bytemuck::cast_slice_mut(out));
        }
        end += run.count() as usize;
    }
    end
}
