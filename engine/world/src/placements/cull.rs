//! From cells to buckets, for one view: cull, drop what is tiny, choose LODs.

use glam::Vec3;
use timberline_format::SizeClass;
use timberline_scene::ranges::CellRange;
use timberline_scene::{Detail, DrawList, Fade, InstanceRef, View};
use timberline_spatial::{Containment, Culler, LEAF_ITEMS, QuadTree, Run, low_bits, set_bits};

use super::buckets::{Buckets, Sink};
use super::cells::{Cells, DrawnCell, HeldCell};
use super::groups::{Group, Groups};
use super::tables::{FADE_RUNGS, FADING, IN_FADE, Kind, Ladder, RUNG_OF_ONE, RUNGS, Tables};

const LEAF: usize = LEAF_ITEMS as usize;
const TOP_RUNG: i32 = RUNGS as i32 - 1;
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
    /// The binding of a cell that fades as a whole.
    fading: Vec<Kind>,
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
                let mut sorter = Sorter::new(scene, view, held, tree, address);
                if held.fade != Fade::SOLID {
                    self.fading.clear();
                    self.fading
                        .extend(sorter.binding.iter().map(|&kind| Kind { bucket: kind.bucket + FADING, ..kind }));
                    (sorter.binding, sorter.address) = (&self.fading, InstanceRef(address).faded(held.fade).0);
                }
                let is_whole = self.runs[0].count() == cell.len() && held.hidden.is_empty();
                if !(is_whole && sorter.take_groups(&held.loaded.groups, place, &mut self.buckets)) {
                    for (first, mask) in self.runs.iter().flat_map(|run| run.leaves()) {
                        let hidden = held.hidden.iter().filter_map(|item| 1_u64.checked_shl(item.wrapping_sub(first)));
                        sorter.leaf(first, hidden.fold(mask, |mask, bit| mask & !bit), &mut self.buckets);
                    }
                }
                self.passed += self.runs.iter().map(|run| run.count() as usize).sum::<usize>();
                self.blocks.push(place);
                address = end.next_multiple_of(DrawList::PAGE_RECORDS);
            }
        }
    }
}

/// Sorts the leaves of one cell.
pub(super) struct Sorter<'a> {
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
    pub fn new(scene: Scene<'a>, view: &View, held: &'a HeldCell, tree: QuadTree<'a>, address: u32) -> Self {
        let (cell, Detail { lod, error_px, fade, .. }) = (&held.loaded.cell, scene.detail);
        // With no error allowed, everything stands on the top rung.
        let error_px = if lod { error_px } else { 0.0 };
        let mut sorter = Self {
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
            fades: lod && fade && held.fade == Fade::SOLID,
        };
        // Looking for tiny things costs more than drawing the few that only the far half of a cell would lose.
        let middle = sorter.shift(sorter.distances_m().iter().sum::<f32>() * 0.5) >> 8;
        sorter.drops &= i32::from(held.loaded.groups.least_size) + middle < 0;
        sorter
    }

    /// True if it drops a placement for being tiny.
    pub fn drops(&self, item: u32) -> bool {
        let shift = self.shift(self.tree.leaf_bounds(item).distance(self.eye)) >> 8;
        self.drops && i32::from(self.sizes[item as usize]) + shift < 0
    }

    /// The same rules, for the GPU to follow.
    pub fn rules(&self) -> CellRange {
        let (error_per_m, least_error_m) = (self.error_per_m, self.least_error_m);
        let (eye, drops, fades) = (self.eye.into(), self.drops.into(), (self.fades && self.chooses).into());
        CellRange { eye, error_per_m, least_error_m, drops, fades, ..CellRange::default() }
    }

    /// What turns a size class into a rung at this distance, in 256ths.
    #[inline(always)]
    fn shift(&self, distance_m: f32) -> i32 {
        let error_m = distance_m * self.error_per_m;
        (RUNG_OF_ONE << 8)
            - SizeClass::in_256ths(if error_m > self.least_error_m { error_m } else { self.least_error_m })
    }

    /// The nearest and the farthest that anything in the cell can be.
    fn distances_m(&self) -> [f32; 2] {
        let bounds = self.tree.bounds();
        [bounds.distance(self.eye), (bounds.min - self.eye).abs().max((bounds.max - self.eye).abs()).length()]
    }

    /// Takes a cell that is all in view by its groups, if each has one LOD throughout and nothing is dropped.
    fn take_groups(&self, groups: &Groups, place: u32, buckets: &mut Buckets) -> bool {
        let [near, far] = self.distances_m().map(|distance_m| self.shift(distance_m) >> 8);
        let near = near + if self.fades { FADE_RUNGS } else { 0 };
        let coarsest = |group: &Group| self.bucket(group.kind.into(), i32::from(group.sizes[0]) + far);
        let finest = |group: &Group| self.bucket(group.kind.into(), i32::from(group.sizes[1]) + near);
        let suits = !groups.groups.is_empty()
            && !self.drops
            && (!self.chooses || groups.groups.iter().all(|group| coarsest(group) == finest(group)));
        for group in groups.groups.iter().take_while(|_| suits) {
            buckets.push_group(finest(group), place, self.address, group.stretch.clone());
        }
        suits
    }

    #[inline]
    fn leaf(&self, first: u32, mut mask: u64, buckets: &mut Buckets) {
        let items = first as usize..self.kinds.len().min(first as usize + LEAF);
        let (kinds, sizes, address) = (&self.kinds[items.clone()], &self.sizes[items], self.address + first);
        let (binding, ladders) = (self.binding, self.ladders);
        let only_lod = |_, kind: usize| binding[kind].bucket;
        if !self.drops && !self.chooses {
            return sort(mask, kinds, address, buckets, only_lod);
        }
        let bounds = self.tree.leaf_bounds(first);
        let distance_m = bounds.distance(self.eye);
        let shift = self.shift(distance_m) >> 8;
        // The largest come first, so those too small to see are a tail.
        if self.drops && sizes.last().is_some_and(|&least| i32::from(least) + shift < 0) {
            mask &= low_bits(sizes.partition_point(|&size| i32::from(size) + shift >= 0) as u32);
        }
        if !self.chooses {
            return sort(mask, kinds, address, buckets, only_lod);
        }

        // Padded to a whole leaf, so that the loops below have a fixed length and are vectorised.
        let mut rungs = sizes.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; LEAF];
            padded[..sizes.len()].copy_from_slice(sizes);
            padded
        });
        let mut exact = [0; LEAF];
        if !self.fades && distance_m * distance_m > bounds.size().length_squared() * (FAR_LEAF * FAR_LEAF) {
            let [up, down] = [shift, -shift].map(|by| by.clamp(0, 255) as u8);
            rungs.iter_mut().for_each(|rung| *rung = rung.saturating_add(up).saturating_sub(down).min(TOP_RUNG as u8));
        } else {
            let mut distances = [0.0; LEAF];
            self.culler.distances(&self.tree, first, self.eye, &mut distances);
            self.culler.vectorized(
                #[inline(always)]
                || {
                    for lane in 0..LEAF {
                        exact[lane] = (i32::from(rungs[lane]) << 8) + self.shift(distances[lane]);
                        rungs[lane] = (exact[lane] >> 8).clamp(0, TOP_RUNG) as u8;
                    }
                },
            );
        }
        let look_up = |lane: usize, kind: usize| {
            let Kind { bucket, ladder } = binding[kind];
            (bucket, ladders[ladder as usize][usize::from(rungs[lane % LEAF]) % RUNGS])
        };
        if !self.fades {
            return sort(mask, kinds, address, buckets, |lane, kind| {
                let (bucket, step) = look_up(lane, kind);
                bucket + u32::from(step & !IN_FADE)
            });
        }

        // The few that fade are put aside without a branch, into the bucket that draws nothing.
        let mut fading = 0;
        sort(mask, kinds, address, buckets, |lane, kind| {
            let (bucket, step) = look_up(lane, kind);
            fading |= u64::from(step / IN_FADE) << lane;
            std::hint::select_unpredictable(step >= IN_FADE, Kind::default().bucket, bucket + u32::from(step))
        });
        let mut sink = buckets.sink(2 * LEAF);
        for lane in set_bits(fading) {
            self.fade(kinds[lane as usize].into(), exact[lane as usize], InstanceRef(address + lane), &mut sink);
        }
    }

    #[inline(always)]
    fn bucket(&self, kind: usize, rung: i32) -> u32 {
        let Kind { bucket, ladder } = self.binding[kind];
        bucket + u32::from(self.ladders[ladder as usize][rung.clamp(0, TOP_RUNG) as usize] & !IN_FADE)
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

/// Puts the placements of a leaf that are in `mask` into the buckets that their lanes and kinds give. It is a function
/// of its own so that all it needs stays in registers.
#[inline(never)]
fn sort(mask: u64, kinds: &[u16], address: u32, buckets: &mut Buckets, mut bucket: impl FnMut(usize, usize) -> u32) {
    let mut sink = buckets.sink(LEAF);
    let mut push = |lane: usize, kind: u16| sink.push(bucket(lane, kind.into()), address + lane as u32);
    match kinds.first_chunk::<LEAF>() {
        Some(full) if mask == u64::MAX => {
            for (first, four) in (0..).step_by(4).zip(full.as_chunks::<4>().0) {
                (0..4).for_each(|lane| push(first + lane, four[lane]));
            }
        }
        Some(full) => set_bits(mask).for_each(|lane| push(lane as usize, full[lane as usize % LEAF])),
        None => set_bits(mask).for_each(|lane| push(lane as usize, kinds[lane as usize])),
    }
}
