//! From cells to buckets, for one view: cull, drop what is tiny, choose LODs.

use glam::Vec3;
use timberline_format::SizeClass;
use timberline_scene::{Detail, DrawList, Fade, InstanceRef, View};
use timberline_spatial::{Containment, Culler, LEAF_ITEMS, QuadTree, Run, low_bits, set_bits};

use super::buckets::{Buckets, Sink};
use super::cells::{Cells, DrawnCell, HeldCell};
use super::tables::{FADING, Kind, Ladder, RUNG_OF_ONE, RUNGS, Tables};

const LEAF: usize = LEAF_ITEMS as usize;
const TOP_RUNG: i32 = RUNGS as i32 - 1;
/// A cross-fade spans this many rungs, a fifth of the distance. It ends where the coarser LOD's error is at its limit.
const FADE_RUNGS: i32 = 2;
/// From this many of its own diagonals away, a leaf's placements all count as being at its nearest point.
const FAR_LEAF: f32 = 4.0;

/// What every view of a frame is culled against.
#[derive(Clone, Copy)]
pub(super) struct Scene<'a> {
    pub cells: &'a Cells,
    pub tables: &'a Tables,
    pub detail: Detail,
    pub culler: Culler,
}

/// What some cells show in one view. Words are addresses among `blocks`, laid out as a [`DrawList`] will.
#[derive(Default)]
pub(super) struct Share {
    pub buckets: Buckets,
    /// The places of the cells with anything in view.
    pub blocks: Vec<u32>,
    /// How many placements passed the frustum.
    pub passed: usize,
    runs: Vec<Run>,
}

impl Share {
    pub fn cull(&mut self, scene: Scene<'_>, view: &View, drawn: &[DrawnCell]) {
        self.buckets.reset(scene.tables.buckets());
        self.blocks.clear();
        self.passed = 0;
        let mut address = 0;
        let in_view =
            |it: &&DrawnCell| view.content.non_terrain && view.frustum.classify(&it.reach) != Containment::Outside;
        for &DrawnCell { place, .. } in drawn.iter().filter(in_view) {
            let held = scene.cells.get(place);
            let (cell, tree) = (&held.loaded.cell, held.loaded.cell.tree());
            let end = address + cell.instances().records().len() as u32;
            self.runs.clear();
            if !held.binding.kinds.is_empty() && end <= 1 << InstanceRef::ADDRESS_BITS {
                scene.culler.cull(&tree, cell.origin(), &view.frustum, &mut self.runs);
            }
            if !self.runs.is_empty() {
                let sorter = Sorter::new(scene, view, held, tree, address);
                for (first, mask) in self.runs.iter().flat_map(|run| run.leaves()) {
                    sorter.leaf(first, mask, self.buckets.sink(2 * LEAF));
                }
                self.passed += self.runs.iter().map(|run| run.count() as usize).sum::<usize>();
                self.blocks.push(place);
                address = end.next_multiple_of(DrawList::PAGE_RECORDS);
            }
        }
    }
}

/// Sorts the leaves of one cell.
struct Sorter<'a> {
    culler: Culler,
    tree: QuadTree<'a>,
    kinds: &'a [u16],
    sizes: &'a [u8],
    binding: &'a [Kind],
    ladders: &'a [Ladder],
    address: u32,
    /// In the cell's space.
    eye: Vec3,
    /// The error allowed at a distance of one metre, and at any distance.
    error_per_m: f32,
    least_error_m: f32,
    drops: bool,
    chooses: bool,
    fades: bool,
}

impl<'a> Sorter<'a> {
    fn new(scene: Scene<'a>, view: &View, held: &'a HeldCell, tree: QuadTree<'a>, address: u32) -> Self {
        let (cell, Detail { lod, error_px, fade, .. }) = (&held.loaded.cell, scene.detail);
        // With no error allowed, everything stands on the top rung.
        let error_px = if lod { error_px } else { 0.0 };
        Self {
            culler: scene.culler,
            tree,
            kinds: cell.kinds(),
            sizes: cell.sizes(),
            binding: &held.binding.kinds,
            ladders: &scene.tables.ladders,
            address,
            eye: (view.eye - cell.origin()).as_vec3(),
            error_per_m: error_px / view.focal_px,
            least_error_m: error_px * view.texel_m,
            // A far cell's things stand for many others, and together they cover the ground.
            drops: lod && held.record.key.level == 0,
            chooses: held.binding.has_lods,
            fades: lod && fade,
        }
    }

    /// What turns a size class into a rung at this distance, in 256ths.
    #[inline(always)]
    fn shift(&self, distance_m: f32) -> i32 {
        let error_m = distance_m * self.error_per_m;
        (RUNG_OF_ONE << 8)
            - SizeClass::in_256ths(if error_m > self.least_error_m { error_m } else { self.least_error_m })
    }

    #[inline]
    fn leaf(&self, first: u32, mut mask: u64, mut sink: Sink<'_>) {
        let items = first as usize..self.kinds.len().min(first as usize + LEAF);
        let (kinds, sizes, address) = (&self.kinds[items.clone()], &self.sizes[items], self.address + first);
        let bounds = self.tree.leaf_bounds(first);
        let distance_m = bounds.distance(self.eye);
        let shift = self.shift(distance_m) >> 8;
        // The largest come first, so those too small to see are a tail.
        if self.drops && sizes.last().is_some_and(|&least| i32::from(least) + shift < 0) {
            mask &= low_bits(sizes.partition_point(|&size| i32::from(size) + shift >= 0) as u32);
        }

        if !self.chooses {
            each(mask, kinds, sizes, |lane, kind, _| sink.push(self.binding[kind].bucket, address + lane));
        } else if !self.fades && distance_m * distance_m > bounds.size().length_squared() * (FAR_LEAF * FAR_LEAF) {
            each(mask, kinds, sizes, |lane, kind, size| sink.push(self.bucket(kind, size + shift), address + lane));
        } else {
            let mut distances = [0.0; LEAF];
            self.culler.distances(&self.tree, first, self.eye, &mut distances);
            let shifts = distances.map(|distance_m| self.shift(distance_m));
            each(mask, kinds, sizes, |lane, kind, size| {
                let rung = (size << 8) + shifts[lane as usize % LEAF];
                match self.fades {
                    true => self.fade(kind, rung, InstanceRef(address + lane), &mut sink),
                    false => sink.push(self.bucket(kind, rung >> 8), address + lane),
                }
            });
        }
    }

    #[inline(always)]
    fn bucket(&self, kind: usize, rung: i32) -> u32 {
        let Kind { bucket, ladder } = self.binding[kind];
        bucket + u32::from(self.ladders[ladder as usize][rung.clamp(0, TOP_RUNG) as usize])
    }

    #[inline(always)]
    fn fade(&self, kind: usize, rung_256ths: i32, instance: InstanceRef, sink: &mut Sink<'_>) {
        let rung = rung_256ths >> 8;
        let (coarse, fine) = (self.bucket(kind, rung), self.bucket(kind, rung + FADE_RUNGS));
        if coarse == fine {
            return sink.push(coarse, instance.0);
        }
        let limit =
            (rung + 1..rung + FADE_RUNGS).find(|&it| self.bucket(kind, it) != coarse).unwrap_or(rung + FADE_RUNGS);
        let progress = ((limit << 8) - rung_256ths) as f32 / (FADE_RUNGS << 8) as f32;
        sink.push(coarse + FADING, instance.faded(Fade::appearing(progress)).0);
        sink.push(fine + FADING, instance.faded(Fade::vanishing(progress)).0);
    }
}

/// Visits the placements of a leaf that are in `mask`, with their lane, kind and size class.
#[inline(always)]
fn each(mask: u64, kinds: &[u16], sizes: &[u8], mut visit: impl FnMut(u32, usize, i32)) {
    match (kinds.first_chunk::<LEAF>(), sizes.first_chunk::<LEAF>()) {
        (Some(kinds), Some(sizes)) if mask == u64::MAX => {
            (0..LEAF).for_each(|lane| visit(lane as u32, kinds[lane].into(), sizes[lane].into()));
        }
        _ => set_bits(mask).for_each(|lane| visit(lane, kinds[lane as usize].into(), sizes[lane as usize].into())),
    }
}
