//! From cells to buckets, for one view.

use glam::Vec3;
use timberline_scene::lod::{ErrorBound, LodTable};
use timberline_scene::ranges::CullRules;
use timberline_scene::{Detail, DrawList, Fade, InstanceRef, View};
use timberline_spatial::{Containment, Culler, Run};

use super::cells::{Cells, DrawnCell, HeldCell, instances_of};
use super::groups::{Group, Groups};
use super::tables::Tables;
use crate::managers::culling::{Buckets, FADING, Kind, Sorter};
use crate::streamer::ListAllowance;

/// What every view of a frame is culled against.
#[derive(Clone, Copy)]
pub(super) struct Scene<'a> {
    pub cells: &'a Cells,
    pub tables: &'a Tables,
    pub detail: Detail,
    pub culler: Culler,
}

/// The cells that a view may show anything of.
pub(super) fn in_view<'a>(view: &'a View, drawn: &'a [DrawnCell]) -> impl Iterator<Item = &'a DrawnCell> {
    drawn.iter().filter(|it| view.content.non_terrain && view.frustum.classify(&it.reach) != Containment::Outside)
}

/// How a cell that has this fade as a whole is culled in a view.
pub(super) fn rules_of(held: &HeldCell, fade: Fade, view: &View, detail: Detail) -> CullRules {
    let eye = (view.eye - held.loaded.cell.origin()).as_vec3();
    let least_size = held.loaded.groups.crowded_size.into();
    let rules = CullRules { eye: eye.into(), error: ErrorBound::new(view, detail), least_size, ..CullRules::default() };
    // Looking for tiny things costs more than drawing the few that only the far half of a cell would lose.
    let middle_m = distances_m(held, eye).iter().sum::<f32>() * 0.5;
    let has_tiny = i32::from(held.loaded.groups.least_size) < rules.least_kept_size(middle_m);
    // A far cell's things stand for many others, and together they cover the ground.
    let drops = detail.lod && held.record.key.level == 0 && has_tiny;
    let fades = detail.lod && detail.fade && fade == Fade::SOLID && held.binding.has_lods;
    let flags = (u32::from(drops) * CullRules::DROPS_TINY) | (u32::from(fades) * CullRules::FADES);
    CullRules { flags, ..rules }
}

/// The nearest and the farthest that anything in a cell can be.
fn distances_m(held: &HeldCell, eye: Vec3) -> [f32; 2] {
    let bounds = held.loaded.cell.tree().bounds();
    [bounds.distance(eye), (bounds.min - eye).abs().max((bounds.max - eye).abs()).length()]
}

/// What some cells show in one view. Words are addresses among `blocks`, laid out as a [`DrawList`] will.
#[derive(Default)]
pub(super) struct CullJob {
    pub buckets: Buckets,
    /// The slots of the cells with anything in view.
    pub blocks: Vec<u32>,
    /// How many placements passed the frustum.
    pub passed: usize,
    runs: Vec<Run>,
    /// The kinds of a cell that fades as a whole.
    fading_kinds: Vec<Kind>,
}

impl CullJob {
    /// Leaves it with no blocks, so that its buckets are not read.
    pub fn skip(&mut self) {
        self.blocks.clear();
        self.passed = 0;
    }

    pub fn cull(&mut self, scene: Scene<'_>, view: &View, drawn: &[DrawnCell], allowance: &ListAllowance) {
        self.skip();
        self.buckets.reset(scene.tables.buckets());
        let mut address = 0;
        for &DrawnCell { slot, fade, .. } in in_view(view, drawn) {
            let held = scene.cells.get(slot);
            let (cell, instances) = (&held.loaded.cell, instances_of(&held.loaded.cell));
            let end = address + cell.instances().records().len() as u32;
            if held.binding.kinds.is_empty() {
                continue;
            }
            self.runs.clear();
            scene.culler.cull(&instances.tree, cell.origin(), &view.frustum, &mut self.runs);
            let passed: u32 = self.runs.iter().map(Run::count).sum();
            if passed == 0 || !allowance.take_at(passed, end) {
                continue;
            }
            let mut sorter = Sorter {
                culler: scene.culler,
                instances,
                rules: rules_of(held, fade, view, scene.detail),
                kinds: &held.binding.kinds,
                lod_tables: &scene.tables.lod_tables,
                has_lods: held.binding.has_lods,
                address: InstanceRef(address).faded(fade).0,
            };
            if fade != Fade::SOLID {
                self.fading_kinds.clear();
                self.fading_kinds
                    .extend(sorter.kinds.iter().map(|&kind| Kind { bucket: kind.bucket + FADING, ..kind }));
                sorter.kinds = &self.fading_kinds;
            }
            let is_whole = passed == cell.len() && held.hidden.is_empty();
            if !(is_whole && take_groups(&sorter, held, slot, &mut self.buckets)) {
                sorter.sort(&self.runs, &held.hidden, &mut self.buckets);
            }
            self.passed += passed as usize;
            self.blocks.push(slot);
            address = end.next_multiple_of(DrawList::PAGE_RECORDS);
        }
    }
}

/// Takes a cell that is all in view by its groups, if each has one LOD throughout and nothing is dropped.
fn take_groups(sorter: &Sorter<'_>, held: &HeldCell, slot: u32, buckets: &mut Buckets) -> bool {
    let (Groups { groups, .. }, rules) = (&held.loaded.groups, &sorter.rules);
    let [near, far] = distances_m(held, rules.eye.into()).map(|distance_m| rules.error.bin_shift(distance_m) >> 8);
    let near = near + if rules.has(CullRules::FADES) { LodTable::FADE_BINS } else { 0 };
    let coarsest = |group: &Group| sorter.bucket(group.kind.into(), i32::from(group.sizes[0]) + far);
    let finest = |group: &Group| sorter.bucket(group.kind.into(), i32::from(group.sizes[1]) + near);
    let suits = !groups.is_empty()
        && !rules.has(CullRules::DROPS_TINY)
        && (!sorter.has_lods || groups.iter().all(|group| coarsest(group) == finest(group)));
    for group in groups.iter().take_while(|_| suits) {
        buckets.push_group(finest(group), slot, sorter.address, group.range.clone());
    }
    suits
}
