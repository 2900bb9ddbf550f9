//! From cells to ranges that the renderer culls. The work here follows the nodes and the models in view, and not the
//! placements.

use timberline_format::Cell;
use timberline_scene::ranges::{CellKind, CellRange, Leaf, NO_BUCKET};
use timberline_scene::{Batch, BatchFilter, Bucket, Bytes, DrawList, Fade, Instance, View};
use timberline_spatial::{Containment, LEAF_ITEMS, Run};

use super::cells::DrawnCell;
use super::cull::{Scene, Sorter};
use super::emit::order;
use super::tables::{BUCKETS_PER_LOD, FADING, Kind, Tables};
use crate::edit::without;

const UNDRAWN: CellKind = CellKind { bucket: NO_BUCKET, ladder: NO_BUCKET };

/// The addresses that the table of so many placements takes.
pub(super) fn table_records(placements: u32) -> u32 {
    placements.div_ceil(LEAF_ITEMS) * (size_of::<Leaf>() / size_of::<Instance>()) as u32
}

/// What the GPU needs to cull a cell.
pub(super) fn table(cell: &Cell) -> Bytes {
    let (boxes, lanes) = cell.tree().arrays();
    let items = cell.kinds().chunks(LEAF_ITEMS as usize).zip(cell.sizes().chunks(LEAF_ITEMS as usize));
    let leaves = items.zip(boxes.iter().zip(lanes)).map(|((kinds, sizes), (bounds, lanes))| {
        let kind = |lane: usize| kinds.get(lane).map_or(0, |&kind| u32::from(kind) | u32::from(sizes[lane]) << 16);
        let [min, max] = lanes.corners();
        Leaf { bounds: bounds.map(|[x, y, z]| [x, y, z, 0.0]), min, max, kinds: std::array::from_fn(kind) }
    });
    leaves.collect::<Vec<_>>().into()
}

/// Scratch space.
#[derive(Default)]
pub(super) struct Ranger {
    runs: Vec<Run>,
    /// For each of the tables' buckets that starts a kind, where that kind goes in this list.
    places: Vec<Option<CellKind>>,
    /// The kinds that have a place.
    placed: Vec<Kind>,
    kinds: Vec<CellKind>,
    batches: Vec<(u128, Batch)>,
}

impl Ranger {
    pub fn emit(
        &mut self,
        scene: Scene<'_>,
        view: &View,
        drawn: &[DrawnCell],
        filter: BatchFilter,
        list: &mut DrawList,
    ) {
        self.places.resize(scene.tables.buckets(), None);
        let (mut lods_fade, mut cells_fade) = (false, false);
        for cell in drawn.iter().filter(|cell| view.frustum.classify(&cell.reach) != Containment::Outside) {
            let held = scene.cells.get(cell.place);
            let (cell, tree) = (&held.loaded.cell, held.loaded.cell.tree());
            self.runs.clear();
            scene.culler.cull_leaves(&tree, cell.origin(), &view.frustum, &mut self.runs);
            if self.runs.is_empty() || held.binding.kinds.is_empty() {
                continue;
            }
            let records = cell.instances().records().len() as u32;
            let Some(base) = list.use_block(held.loaded.id, cell.origin(), records + table_records(cell.len())) else {
                break;
            };

            self.kinds.clear();
            let is_used = held.loaded.uses.iter().flat_map(|used| used.windings);
            for (&kind, is_used) in held.binding.kinds.iter().zip(is_used) {
                let place = if is_used { self.place(scene.tables, kind, filter, list) } else { UNDRAWN };
                self.kinds.push(place);
            }
            let rules = CellRange {
                base: base.instance(0).faded(held.fade).0,
                table: base.instance(records).0,
                kinds: list.push_records(&self.kinds).start,
                ..Sorter::new(scene, view, held, tree, 0).rules()
            };
            for items in self.runs.iter().flat_map(|run| without(run.start..run.end, &held.hidden)) {
                list.push_cell_range(CellRange { first: items.start, count: items.len() as u32, ..rules });
            }
            (lods_fade, cells_fade) = (lods_fade || rules.fades != 0, cells_fade || held.fade != Fade::SOLID);
        }

        for kind in self.placed.drain(..) {
            let place = self.places[kind.bucket as usize].take().filter(|place| *place != UNDRAWN);
            let (Some(place), Some((set, model, _))) = (place, scene.tables.target(kind.bucket)) else { continue };
            let fades = cells_fade || lods_fade && kind.ladder != 0;
            for (lod, fading) in
                (0..scene.tables.lods(kind)).flat_map(|lod| [(lod, 0), (lod, 1)]).filter(|it| fades || it.1 == 0)
            {
                let own = kind.bucket + (lod * BUCKETS_PER_LOD) as u32 + fading * FADING;
                for (part, (material, mut batch)) in (0..).zip(set.batches(model, lod, filter, 0..0)) {
                    batch.bucket = Some(place.bucket + lod as u32 * 2 + fading);
                    (batch.mirrored, batch.fading) = (own & 1 != 0, fading != 0);
                    self.batches.push((order(material, own, set.file(), model, lod, part), batch));
                }
            }
        }
        self.batches.sort_unstable_by_key(|batch| batch.0);
        self.batches.drain(..).for_each(|(_, batch)| list.push(batch));
    }

    /// Gives a kind its buckets and its ladder in the list, the first time that it is met.
    #[inline]
    fn place(&mut self, tables: &Tables, kind: Kind, filter: BatchFilter, list: &mut DrawList) -> CellKind {
        *self.places[kind.bucket as usize].get_or_insert_with(|| {
            self.placed.push(kind);
            let Some((set, model, _)) = tables.target(kind.bucket) else { return UNDRAWN };
            let buckets = (0..tables.lods(kind)).map(|lod| set.bucket(model, lod, filter, 0..0));
            let Some(any) = buckets.clone().flatten().next() else { return UNDRAWN };
            let bucket = list.buckets().len() as u32;
            for own in buckets.flat_map(|own: Option<Bucket>| [own.clone(), own]) {
                list.push_bucket(own.unwrap_or_else(|| any.clone()));
            }
            let ladder = (kind.ladder != 0).then(|| list.push_records(&[tables.ladders[kind.ladder as usize]]).start);
            CellKind { bucket, ladder: ladder.unwrap_or(NO_BUCKET) }
        })
    }
}
