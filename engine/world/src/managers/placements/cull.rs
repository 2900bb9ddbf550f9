//! From cells to buckets. One walk over the cells serves a camera and all its shadow views.

use glam::Vec3;
use timberline_scene::lod::ErrorBound;
use timberline_scene::ranges::CullRules;
use timberline_scene::{Detail, DrawList, Fade, InstanceRef, View};
use timberline_spatial::{Containment, Culler, LEAF_ITEMS, Run};

use super::cells::{Cells, DrawnCell, HeldCell, instances_of};
use super::tables::Tables;
use crate::managers::culling::{Buckets, Coarsest, FADING, Sorter};
use crate::streamer::ListAllowance;

/// What every view of a frame is culled against.
#[derive(Clone, Copy)]
pub(super) struct Scene<'a> {
    pub cells: &'a Cells,
    pub tables: &'a Tables,
    pub detail: Detail,
    pub culler: Culler,
}

/// True if a view may show anything of a cell.
#[inline]
pub(super) fn is_in_view(view: &View, drawn: &DrawnCell) -> bool {
    view.content.non_terrain && view.frustum.classify(&drawn.reach) != Containment::Outside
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
pub(super) struct Culled {
    pub buckets: Buckets,
    /// The slots of the cells with anything in view.
    pub blocks: Vec<u32>,
    /// The address of the next block.
    address: u32,
}

/// Culls some of the cells, for every view.
#[derive(Default)]
pub(super) struct CullJob {
    /// For each view. It only grows, and those past the frame's views are stale.
    pub views: Vec<Culled>,
    /// How many placements passed the frusta.
    pub passed: usize,
    runs: Vec<Run>,
    shown_runs: Vec<Run>,
}

impl CullJob {
    pub fn begin(&mut self, scene: Scene<'_>, views: usize) {
        self.passed = 0;
        self.views.resize_with(self.views.len().max(views), Culled::default);
        for culled in &mut self.views[..views] {
            culled.buckets.reset(scene.tables.draws.buckets());
            culled.blocks.clear();
            culled.address = 0;
        }
    }

    /// Culls a cell for the view with this index.
    pub fn cull(
        &mut self,
        scene: Scene<'_>,
        (index, view): (usize, &View),
        drawn: &DrawnCell,
        allowance: &ListAllowance,
    ) {
        let held = scene.cells.get(drawn.slot);
        let cell = &held.loaded.cell;
        if held.binding.kinds.is_empty() {
            return;
        }
        let instances = instances_of(cell);
        self.runs.clear();
        scene.culler.cull(&instances.tree, cell.origin(), &view.frustum, &mut self.runs);
        if !held.hidden.is_empty() {
            self.shown_runs.clear();
            self.shown_runs.extend(self.runs.iter().flat_map(|run| run.leaves()).map(|(start, mask)| Run {
                start,
                end: cell.len().min(start + LEAF_ITEMS),
                mask: mask & !held.hidden.of_leaf(start),
            }));
            std::mem::swap(&mut self.runs, &mut self.shown_runs);
        }
        let culled = &mut self.views[index];
        let end = culled.address + cell.instances().records().len() as u32;
        let passed: u32 = self.runs.iter().map(Run::count).sum();
        if passed == 0 || !allowance.take_at(passed, end) {
            return;
        }
        let sorter = Sorter {
            culler: scene.culler,
            instances,
            rules: rules_of(held, drawn.fade, view, scene.detail),
            kinds: &held.binding.kinds,
            lod_tables: &scene.tables.lod_tables,
            coarsest: &held.binding.coarsest,
            address: InstanceRef(culled.address).faded(drawn.fade).0,
        };
        if !(passed == cell.len() && take_groups(&sorter, held, drawn.fade, &mut culled.buckets)) {
            sorter.sort(&self.runs, &[], &mut culled.buckets);
        }
        self.passed += passed as usize;
        culled.blocks.push(drawn.slot);
        culled.address = end.next_multiple_of(DrawList::PAGE_RECORDS);
    }
}

/// Takes a cell that is all in view by its groups, if all of it has its coarsest LOD and nothing is dropped.
fn take_groups(sorter: &Sorter<'_>, held: &HeldCell, fade: Fade, buckets: &mut Buckets) -> bool {
    let groups = &held.loaded.groups;
    let suits = !groups.groups.is_empty()
        && !sorter.rules.has(CullRules::DROPS_TINY)
        && held.binding.greatest_key < sorter.first_finer_key(distances_m(held, sorter.rules.eye.into())[0]);
    if suits {
        let fading = if fade == Fade::SOLID { 0 } else { FADING };
        let stretches = groups.groups.iter().map(|group| {
            let kind = sorter.kinds[usize::from(group.kind)];
            (Coarsest::bucket_of(kind, &sorter.lod_tables[kind.lod_table as usize]) + fading, group.len.into())
        });
        buckets.push_groups(sorter.address, &groups.placements, stretches);
    }
    suits
}
