//! From cells to ranges that the renderer culls. The work here follows the nodes and the models in view, and not the
//! placements.

use std::ops::Range;

use timberline_scene::ranges::{CullRules, InstanceRange, RangeKind};
use timberline_scene::{Batch, BatchFilter, DrawList, Fade, View};
use timberline_spatial::Run;

use super::cells::DrawnCell;
use super::cull::{Scene, is_in_view, rules_of};
use super::draws::{order, variant_of};
use super::tables::Tables;
use crate::managers::culling::{FADING, Kind, MIRRORED, UNDRAWN, declare_kind, kind_batches, table_records, without};
use crate::streamer::ListAllowance;

/// The leaves that one view may see.
#[derive(Default)]
pub(super) struct ViewRanges {
    /// Each cell's slot and fade, and its range of `runs`.
    cells: Vec<(u32, Fade, Range<usize>)>,
    runs: Vec<Run>,
}

impl ViewRanges {
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    pub fn find(&mut self, scene: Scene<'_>, view: &View, drawn: &[DrawnCell], allowance: &ListAllowance) {
        self.cells.clear();
        self.runs.clear();
        let mut address = 0;
        for &DrawnCell { slot, fade, .. } in drawn.iter().filter(|drawn| is_in_view(view, drawn)) {
            let held = scene.cells.get(slot);
            let (cell, first) = (&held.loaded.cell, self.runs.len());
            if !held.binding.kinds.is_empty() && !held.is_always_listed() {
                scene.culler.cull_leaves(&cell.tree(), cell.origin(), &view.frustum, &mut self.runs);
            }
            let candidates: u32 = self.runs[first..].iter().map(Run::count).sum();
            let end = address + cell.instances().records().len() as u32 + table_records(cell.len());
            if candidates > 0 && allowance.take_at(candidates * ListAllowance::WORDS_PER_CANDIDATE, end) {
                self.cells.push((slot, fade, first..self.runs.len()));
                address = end.next_multiple_of(DrawList::PAGE_RECORDS);
            }
        }
    }
}

/// Scratch space.
#[derive(Default)]
pub(super) struct RangeEmitter {
    /// For each of the tables' buckets that starts a kind, what that kind is in this list.
    declared: Vec<Option<RangeKind>>,
    /// The kinds that are declared.
    kinds_in_list: Vec<Kind>,
    kinds_of_cell: Vec<RangeKind>,
    hidden: Vec<u32>,
    batches: Vec<(u128, Batch)>,
}

impl RangeEmitter {
    pub fn emit(
        &mut self,
        scene: Scene<'_>,
        view: &View,
        ranges: &ViewRanges,
        filter: BatchFilter,
        list: &mut DrawList,
    ) {
        self.declared.resize(scene.tables.draws.buckets(), None);
        let mut lods_fade = false;
        let mut cells_fade = false;
        for (slot, fade, runs) in &ranges.cells {
            let held = scene.cells.get(*slot);
            let cell = &held.loaded.cell;
            let records = cell.instances().records().len() as u32;
            let Some(base) = list.use_block(held.loaded.id, cell.origin(), records + table_records(cell.len())) else {
                break;
            };
            self.kinds_of_cell.clear();
            let is_used = held.loaded.uses.iter().flat_map(|used| used.windings);
            for (&kind, is_used) in held.binding.kinds.iter().zip(is_used) {
                let declared = if is_used { self.declare(scene.tables, kind, filter, list) } else { UNDRAWN };
                self.kinds_of_cell.push(declared);
            }
            let whole = InstanceRange {
                rules: rules_of(held, *fade, view, scene.detail),
                base: base.instance(0).faded(*fade).0,
                first: 0,
                count: cell.len(),
                table: base.instance(records).0,
                kinds: list.push_records(&self.kinds_of_cell).start,
            };
            self.hidden.clear();
            self.hidden.extend(held.hidden.items());
            for items in ranges.runs[runs.clone()].iter().flat_map(|run| without(run.start..run.end, &self.hidden)) {
                list.push_range(InstanceRange { first: items.start, count: items.len() as u32, ..whole });
            }
            lods_fade |= whole.rules.has(CullRules::FADES);
            cells_fade |= *fade != Fade::SOLID;
        }

        for kind in self.kinds_in_list.drain(..) {
            let declared = self.declared[kind.bucket as usize].take();
            let (Some(declared), Some((set, model))) = (declared, scene.tables.model_of(kind.bucket)) else {
                continue;
            };
            let fades = cells_fade || lods_fade && kind.lod_table != 0;
            for (material, part, mut batch) in kind_batches((set, model), declared, fades, filter) {
                batch.mirrored = kind.bucket & MIRRORED != 0;
                let bucket = kind.bucket + u32::from(batch.fading) * FADING;
                self.batches
                    .push((order(material, variant_of(bucket), set.file(), model, batch.lod.into(), part), batch));
            }
        }
        self.batches.sort_unstable_by_key(|batch| batch.0);
        self.batches.drain(..).for_each(|(_, batch)| list.push(batch));
    }

    /// Gives a kind its buckets and its LOD table in the list, the first time that it is met.
    #[inline]
    fn declare(&mut self, tables: &Tables, kind: Kind, filter: BatchFilter, list: &mut DrawList) -> RangeKind {
        *self.declared[kind.bucket as usize].get_or_insert_with(|| {
            self.kinds_in_list.push(kind);
            let lod_table = &tables.lod_tables[kind.lod_table as usize];
            let target = tables.model_of(kind.bucket);
            target.map_or(UNDRAWN, |model| declare_kind(model, lod_table, filter, list))
        })
    }
}
