//! The walk down the index that decides which cells are wanted, and which are drawn.
//!
//! A far cell is wanted for as long as anything beneath it is, and ranks higher. It gives way only once all that
//! replaces it can be drawn. So neither loading nor shedding leaves a hole, and nothing is drawn twice.

use std::ops::Range;
use std::sync::Arc;

use glam::DVec3;
use timberline_format::{Below, CellKey, CellRecord, FileRef, Index, IndexNode, Page};
use timberline_spatial::DAabb;

use super::cells::{Cells, DrawnCell, LoadedCell};
use super::swaps::Swaps;
use crate::edits::Overrides;
use crate::stream::{Absent, Cost, Distances, Files, Item, Key, Loaded, Priority, Stream, Viewpoint};

/// A walk's result holds until the camera has moved this far.
pub(super) const SLACK_M: f32 = 24.0;
/// A far cell is drawn while its error is under this many times the error allowed to meshes. What it gets wrong is
/// single small things, scattered.
const FAR_ERROR: f32 = 2.0;
/// A far cell that is off by more pixels than this is not put up just to bridge a load.
const UGLY_PX: f32 = 32.0;
/// However little a far cell drops, its error counts as this share of its edge, so that near things are exact.
const LEAST_ERROR: f64 = 0.002;
/// Leaves a gap between a cell and its children for the ranks of the cell's models.
const CHILD_RANK: f32 = 0.9;

/// A missing cell with no far cell above it leaves a hole, so it ranks this many times higher than its largest thing.
const HOLE_RANK: f32 = 16.0;

/// The compiler gives far cells to any part of a layer that has more placements than this.
const MOST_WITHOUT_FAR_CELLS: f32 = 10_240.0;

/// Whether something can be drawn whole. A bad file counts as drawn, so that it holds nothing else back.
type Cover = Result<(), Absent>;

/// One version of the world.
pub(super) struct Tree {
    pub index: Arc<Index>,
    /// For each layer, whether it has appeared.
    shown: Vec<bool>,
    /// A copy for the shared cells, which is replaced only when that changes.
    shown_in_shared: Arc<[bool]>,
}

impl Tree {
    /// The layers that are on are shown from the start.
    pub fn new(stream: &Stream<'_>) -> Self {
        let index = stream.index().clone();
        Self {
            shown: (0..index.description.layers.len() as u32).map(|it| stream.is_layer_enabled(it)).collect(),
            shown_in_shared: Arc::default(),
            index,
        }
    }

    /// Follows the layers that lie only in shared cells, and so have nothing of their own to wait for.
    fn follow_shared(&mut self, roots: &[IndexNode], stream: &Stream<'_>) {
        let mut own = roots.iter().map(|root| root.key.layer).peekable();
        for (layer, shown) in (0..).zip(&mut self.shown) {
            if std::iter::from_fn(|| own.next_if_eq(&layer)).count() == 0 {
                *shown = stream.is_layer_enabled(layer);
            }
        }
        if *self.shown_in_shared != *self.shown {
            self.shown_in_shared = self.shown.as_slice().into();
        }
    }
}

/// What the last walk found for one viewpoint.
#[derive(Default)]
pub(super) struct Selection {
    pub drawn: Vec<DrawnCell>,
    /// Where something should be drawn and nothing is.
    pub missing: Vec<DAabb>,
    /// The squares that are not drawn as finely as the viewpoint needs, and why.
    pub absent: Vec<(CellKey, Absent)>,
    /// Where the viewpoint was.
    pub walked_at: DVec3,
    pub swaps: Swaps,
    /// For each slot of the held cells, the last plan that drew it.
    drawn_in: Vec<Option<u64>>,
    /// Where the layer that is being walked begins.
    layer_start: Mark,
}

/// The lengths of a selection's `drawn` and `missing`.
type Mark = (usize, usize);

impl Selection {
    /// Begins a walk.
    pub fn restart(&mut self, eye: DVec3) {
        self.rewind((0, 0));
        self.absent.clear();
        self.walked_at = eye;
    }

    /// Ends a walk, once the cells are swept: orders what is drawn from near to far, and starts the cross-fades.
    pub fn finish(&mut self, cells: &Cells, may_fade: bool) {
        let name = |slot| (cells.get(slot).record.key, cells.get(slot).record.file);
        let by_name = |a: &DrawnCell, b: &DrawnCell| name(a.slot).cmp(&name(b.slot));
        self.drawn.sort_unstable_by(|a, b| a.distance_m.total_cmp(&b.distance_m).then_with(|| by_name(a, b)));
        for slot in self.drawn.iter().map(|drawn| drawn.slot as usize) {
            self.drawn_in.resize(self.drawn_in.len().max(slot + 1), None);
            self.drawn_in[slot] = Some(cells.plan);
        }
        let is_drawn = |slot| cells.contains(slot).then(|| self.drawn_in.get(slot as usize) == Some(&Some(cells.plan)));
        self.swaps.follow(&mut self.drawn, is_drawn, may_fade);
    }

    pub fn was_drawn_in(&self, slot: u32, plan: u64) -> bool {
        self.drawn_in.get(slot as usize) == Some(&Some(plan))
    }

    fn mark(&self) -> Mark {
        (self.drawn.len(), self.missing.len())
    }

    fn rewind(&mut self, (drawn, missing): Mark) {
        self.drawn.truncate(drawn);
        self.missing.truncate(missing);
    }
}

/// The sun, for finding casters beyond a camera's range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Sunlight {
    pub to_sun: DVec3,
    pub shadow_distance_m: f32,
}

/// A walk for each viewpoint.
pub(super) struct Walk<'a, 's> {
    pub stream: &'a mut Stream<'s>,
    cells: &'a mut Cells,
    /// One for each viewpoint.
    selections: &'a mut [Selection],
    /// The index of the viewpoint that is being walked.
    current: usize,
    sunlight: Sunlight,
    edits: &'a Overrides,
    /// Keeps what is held and asks for no more, as for a replaced version, whose files may be gone.
    keeps_only: bool,
    /// The layers that the shared cells show, while those are walked.
    shown_in_shared: Option<Arc<[bool]>>,
    /// Needed pages, cells and models that are on their way.
    pub loading: u32,
    cell_size_m: f64,
    /// No shadow falls lower.
    floor_m: f64,
}

/// What a node inherits.
#[derive(Clone, Copy)]
struct Above {
    priority: Priority,
    /// Whether a far cell stands in for it. If so it is of no use without its siblings, and shares their rank.
    has_stand_in: bool,
    draws: bool,
}

impl<'a, 's> Walk<'a, 's> {
    pub fn new(
        stream: &'a mut Stream<'s>,
        cells: &'a mut Cells,
        selections: &'a mut [Selection],
        sunlight: Sunlight,
        edits: &'a Overrides,
    ) -> Self {
        Self {
            stream,
            cells,
            selections,
            current: 0,
            sunlight,
            edits,
            keeps_only: false,
            shown_in_shared: None,
            loading: 0,
            cell_size_m: 0.0,
            floor_m: 0.0,
        }
    }

    pub fn tree(&mut self, tree: &mut Tree) {
        self.cell_size_m = tree.index.description.cell_size_m;
        self.floor_m = tree.index.bounds().min.z.min(0.0);
        let Ok(top) = self.page(&tree.index.top, None, Priority::HIGHEST) else { return };
        for roots in top.nodes[..top.roots as usize].chunk_by(|a, b| a.key.layer == b.key.layer) {
            let layer = roots[0].key.layer;
            // They sort last, when all layers know whether they have appeared.
            if layer == CellKey::SHARED {
                if !self.keeps_only {
                    tree.follow_shared(&top.nodes[..top.roots as usize], self.stream);
                }
                self.shown_in_shared = Some(tree.shown_in_shared.clone());
                self.roots(&top, roots);
                self.shown_in_shared = None;
                continue;
            }
            let Some(shown) = tree.shown.get_mut(layer as usize) else {
                self.stream.blame(&tree.index.top, "it names a layer that is not there");
                continue;
            };
            let enabled = if self.keeps_only { *shown } else { self.stream.is_layer_enabled(layer) };
            let loading = self.loading;
            self.roots(&top, if enabled { roots } else { &[] });
            *shown = enabled && (*shown || self.loading == loading);
            if !*shown {
                self.selections.iter_mut().for_each(|selection| selection.rewind(selection.layer_start));
            }
        }
    }

    /// Walks one layer for each viewpoint.
    fn roots(&mut self, top: &Page, roots: &[IndexNode]) {
        for current in 0..self.selections.len() {
            self.current = current;
            self.selection().layer_start = self.selection().mark();
            let priority = Priority::HIGHEST.at_most(1e8);
            let above = Above { priority, has_stand_in: false, draws: self.viewpoint().is_drawn };
            for root in roots {
                let _ = self.node(top, root, above);
            }
        }
    }

    /// Draws what is held of a replaced version, in place of what has been selected so far.
    pub fn replaced_tree(&mut self, tree: &mut Tree) {
        self.selections.iter_mut().for_each(|selection| selection.rewind((0, 0)));
        self.keeps_only = true;
        self.tree(tree);
    }

    /// Keeps the cells that are fading out through this plan, if the budget allows.
    pub fn keep_outgoing(&mut self) {
        for current in 0..self.selections.len() {
            let swaps = std::mem::take(&mut self.selections[current].swaps);
            for slot in swaps.outgoing() {
                let held = self.cells.get(slot);
                let (record, priority) = (held.record, Priority { needed: false, ..held.priority });
                let _ = self.cell(&record, priority);
            }
            self.selections[current].swaps = swaps;
        }
    }

    fn viewpoint(&self) -> &'s Viewpoint {
        &self.stream.focus().viewpoints[self.current]
    }

    fn selection(&mut self) -> &mut Selection {
        &mut self.selections[self.current]
    }

    fn node(&mut self, page: &Page, node: &IndexNode, above: Above) -> Cover {
        let records = &page.cells[node.cells.start as usize..node.cells.end as usize];
        if node.key.level == 0 {
            let cell = |record: &CellRecord| {
                let reach = record.reach.get();
                let Some((own, distances)) = self.weigh(&reach, record.largest_m, record.placements as f32, above)
                else {
                    return Ok(());
                };
                let (slot, cover) = self.cell(record, own.priority);
                self.selection().absent.extend(cover.err().filter(|_| own.draws).map(|absent| (record.key, absent)));
                if !own.draws || cover == Err(Absent::Failed) {
                    return Ok(());
                }
                self.selection().drawn.extend(slot.map(|slot| DrawnCell::new(record, slot, distances.needed_m)));
                self.selection().missing.extend(cover.is_err().then_some(reach));
                cover
            };
            return records.iter().map(cell).fold(Ok(()), Cover::max);
        }

        let reach = node.reach.get();
        let count = if node.error_m > 0.0 { f32::INFINITY } else { MOST_WITHOUT_FAR_CELLS };
        let Some((own, distances)) = self.weigh(&reach, node.largest_m, count, above) else {
            return Ok(());
        };
        let detail = self.stream.focus().detail;
        let mark = self.selection().mark();
        let mut stand_in = Ok(());
        let mut failed = records.is_empty() || !detail.lod;
        let mut was_drawn = false;
        for record in records.iter().filter(|_| detail.lod) {
            let (slot, cover) = self.cell(record, own.priority);
            stand_in = stand_in.max(cover);
            failed |= cover == Err(Absent::Failed);
            if let Some(slot) = slot {
                // An edit cannot take one object out of a merged mesh.
                failed |= self.cells.get(slot).loaded.has_merged && self.edits.has_vacated(&reach);
                was_drawn |= self.selections[self.current].was_drawn_in(slot, self.cells.plan - 1);
                self.selection().drawn.push(DrawnCell::new(record, slot, distances.needed_m));
            }
        }
        if failed {
            self.selection().rewind(mark);
            let below = self.below(page, node, Above { priority: own.priority.below(), ..own });
            return below.or_else(|absent| if absent == Absent::Failed { Ok(()) } else { Err(absent) });
        }

        let error_m = node.error_m.max((self.cell_size_m * f64::from(1_u32 << node.key.level) * LEAST_ERROR) as f32);
        let error_px = [distances.needed_m, distances.prefetch_m].map(|it| self.viewpoint().px(error_m, it));
        let [is_too_coarse, for_prefetch] = error_px.map(|px| px > FAR_ERROR * detail.error_px);
        let children = self.selection().mark();
        let mut below = Err(Absent::Shed);
        // Until a far cell has arrived, whatever is held beneath it goes on being drawn.
        let descends = is_too_coarse || stand_in == Err(Absent::Loading);
        if (for_prefetch || descends) && stand_in != Err(Absent::Shed) {
            let keeps_only = self.keeps_only;
            self.keeps_only |= !for_prefetch;
            let px = error_px[0].min(own.priority.px * CHILD_RANK);
            let priority = Priority { needed: own.priority.needed && is_too_coarse, px };
            let cover = self.below(page, node, Above { priority, has_stand_in: true, draws: own.draws && descends });
            below = if descends { cover } else { below };
            self.keeps_only = keeps_only;
        }

        let absent = if is_too_coarse { below } else { stand_in }.err().filter(|_| own.draws);
        self.selection().absent.extend(absent.map(|absent| (node.key, absent)));
        // A far cell that is up stays up until its children are, even if one of its models has to be loaded again.
        let bridges = was_drawn || stand_in.is_ok() && error_px[0] < UGLY_PX;
        if !own.draws {
            self.selection().rewind(mark);
            Ok(())
        } else if below.is_ok() || below == Err(Absent::Loading) && !bridges {
            self.selection().drawn.drain(mark.0..children.0);
            below
        } else {
            self.selection().rewind(children);
            self.selection().missing.extend(stand_in.is_err().then_some(reach));
            stand_in
        }
    }

    fn below(&mut self, page: &Page, node: &IndexNode, above: Above) -> Cover {
        match &node.below {
            Below::Nodes(nodes) => self.nodes(page, nodes, above),
            Below::Page(file) => match self.page(file, Some(node.key), above.priority) {
                Ok(page) => self.nodes(&page, &(0..page.roots), Above { priority: above.priority.below(), ..above }),
                Err(_) if !above.draws => Ok(()),
                Err(absent) => {
                    self.selection().missing.extend((absent != Absent::Failed).then(|| node.reach.get()));
                    Err(absent)
                }
            },
        }
    }

    fn nodes(&mut self, page: &Page, nodes: &Range<u32>, above: Above) -> Cover {
        let nodes = &page.nodes[nodes.start as usize..nodes.end as usize];
        nodes.iter().map(|node| self.node(page, node, above)).fold(Ok(()), Cover::max)
    }

    /// How much some things in a box matter; `None` if they are out of range, or too small even all together.
    fn weigh(&self, reach: &DAabb, largest_m: f32, count: f32, above: Above) -> Option<(Above, Distances)> {
        let (viewpoint, detail) = (self.viewpoint(), self.stream.focus().detail);
        let mut distances = viewpoint.distances(reach);
        for distance_m in [&mut distances.needed_m, &mut distances.prefetch_m] {
            *distance_m = (*distance_m - SLACK_M).max(0.01);
        }
        // A little under what the cull drops, which rounds sizes.
        let least_px = if detail.lod { 0.4 * detail.error_px } else { 0.0 };
        let together_m = if count.is_finite() { largest_m * count.max(1.0).sqrt() } else { f32::INFINITY };
        let matters = |distance_m: f32| {
            viewpoint.px(together_m, distance_m) >= least_px
                && (distance_m <= viewpoint.range_m || viewpoint.sun_shadows && self.shades(reach, distance_m))
        };
        matters(distances.prefetch_m).then(|| {
            let needed = above.priority.needed && matters(distances.needed_m);
            let px =
                if above.has_stand_in { f32::MAX } else { viewpoint.px(largest_m, distances.needed_m) * HOLE_RANK };
            let priority = Priority { needed, ..above.priority }.at_most(px);
            (Above { priority, draws: above.draws && matters(distances.needed_m), ..above }, distances)
        })
    }

    /// Whether a box can cast the sun's shadow on anything near enough to show it, whichever way the camera looks.
    fn shades(&self, reach: &DAabb, distance_m: f32) -> bool {
        let (viewpoint, Sunlight { to_sun, shadow_distance_m }) = (self.viewpoint(), self.sunlight);
        if to_sun.z <= 0.0 {
            return false;
        }
        let shadow_length_m = (reach.max.z - self.floor_m) / to_sun.z;
        if viewpoint.parallel.is_some() {
            let swept = reach.union(reach.translated(-to_sun * shadow_length_m));
            return viewpoint.distances(&swept).needed_m <= SLACK_M;
        }
        let radius_m = f64::from(viewpoint.range_m.min(shadow_distance_m * 2.0));
        f64::from(distance_m) <= radius_m + shadow_length_m
            && reach.grown(radius_m + f64::from(SLACK_M)).clip_ray(viewpoint.eye, to_sun).is_some()
    }

    fn page(&mut self, file: &FileRef, parent: Option<CellKey>, priority: Priority) -> Item<Page> {
        if self.keeps_only {
            self.stream.peek::<Page>(Key::file(file)).ok_or(Absent::Loading)?;
        }
        let bytes = u64::from(file.bytes);
        let cost = Cost { kept_bytes: bytes + bytes / 4, passing_bytes: bytes + 4096, gpu_bytes: 0 };
        let parse = move |file: &_| Ok(Loaded::new(Page::read(file, parent)?, []));
        let page = self.stream.want_file(file, priority, cost, parse);
        self.loading += u32::from(priority.needed && matches!(page, Err(Absent::Loading)));
        // The page may have been read for another parent, and a walk through it need not end.
        page.and_then(|page| if page.parent == parent { Ok(page) } else { Err(Absent::Failed) })
    }

    /// Wants a cell. Gives its slot if it has loaded, and whether its models have too.
    fn cell(&mut self, record: &CellRecord, priority: Priority) -> (Option<u32>, Cover) {
        let (file, has_table) = (record.file, self.stream.focus().detail.ranges);
        let key = LoadedCell::key(&file, has_table);
        if self.keeps_only && self.stream.peek::<LoadedCell>(key).is_none() {
            return (None, Err(Absent::Loading));
        }
        let loaded = self.stream.want_with_files(key, priority, LoadedCell::cost(record, has_table), || {
            ([file], move |files: &Files| LoadedCell::parse(&files.open(&file)?, has_table))
        });
        let slot = loaded.map(|loaded| self.cells.hold(record, loaded, priority));
        if let Some((slot, shown)) = slot.ok().zip(self.shown_in_shared.as_ref()) {
            self.cells.show_layers(slot, shown);
        }
        let cover = slot.and_then(|slot| self.cells.get(slot).binding.models);
        self.loading += u32::from(priority.needed && cover == Err(Absent::Loading));
        (slot.ok(), cover)
    }
}
