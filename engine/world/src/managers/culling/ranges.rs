//! What a renderer needs in order to cull a manager's instances: their table, and their models' buckets.

use std::ops::Range;

use timberline_scene::lod::LodTable;
use timberline_scene::ranges::{BoundsGroup, NONE, RangeKind};
use timberline_scene::{Batch, BatchFilter, Bucket, Bytes, DrawList, Instance};
use timberline_spatial::LEAF_ITEMS;

use super::kinds::Instances;
use crate::managers::models::StreamedSet;

/// The kind of a model that draws nothing in a list.
pub(crate) const UNDRAWN: RangeKind = RangeKind { bucket: NONE, lod_table: NONE };

/// The addresses that the table of so many instances takes.
pub(crate) fn table_records(instances: u32) -> u32 {
    instances.div_ceil(LEAF_ITEMS) * (size_of::<BoundsGroup>() / size_of::<Instance>()) as u32
}

/// The table of a block whose ranges the renderer culls.
pub(crate) fn bounds_table(instances: Instances<'_>) -> Bytes {
    let (boxes, lanes) = instances.tree.arrays();
    let items = instances.kinds.chunks(LEAF_ITEMS as usize).zip(instances.sizes.chunks(LEAF_ITEMS as usize));
    let groups = items.zip(boxes.iter().zip(lanes)).map(|((kinds, sizes), (bounds, lanes))| {
        let kind = |lane: usize| kinds.get(lane).map_or(0, |&kind| u32::from(kind) | u32::from(sizes[lane]) << 16);
        let [min, max] = lanes.corners();
        BoundsGroup { bounds: bounds.map(|[x, y, z]| [x, y, z, 0.0]), min, max, kinds: std::array::from_fn(kind) }
    });
    groups.collect::<Vec<_>>().into()
}

/// Appends a model's empty buckets to a list, and its LOD table if it has more than one LOD.
pub(crate) fn declare_kind(
    (set, model): (&StreamedSet, u32),
    lod_table: &LodTable,
    filter: BatchFilter,
    list: &mut DrawList,
) -> RangeKind {
    let lods = set.lod_count(model);
    let buckets = (0..lods).map(|lod| set.bucket(model, lod, filter, 0..0));
    let Some(any) = buckets.clone().flatten().next() else { return UNDRAWN };
    let bucket = list.buckets().len() as u32;
    for own in buckets.flat_map(|own: Option<Bucket>| [own.clone(), own]) {
        list.push_bucket(own.unwrap_or_else(|| any.clone()));
    }
    RangeKind { bucket, lod_table: if lods > 1 { list.push_records(&[*lod_table]).start } else { NONE } }
}

/// The batches that draw a declared kind's buckets, each after its material's sort key and its part's number.
pub(crate) fn kind_batches(
    (set, model): (&StreamedSet, u32),
    kind: RangeKind,
    fades: bool,
    filter: BatchFilter,
) -> impl Iterator<Item = (u64, u32, Batch)> {
    let lods = 0..if kind == UNDRAWN { 0 } else { set.lod_count(model) };
    let buckets = lods.flat_map(|lod| [(lod, false), (lod, true)]).filter(move |&(_, fading)| fades || !fading);
    buckets.flat_map(move |(lod, fading)| {
        (0..).zip(set.batches(model, lod, filter, 0..0)).map(move |(part, (material, mut batch))| {
            batch.bucket = Some(kind.bucket + lod as u32 * 2 + u32::from(fading));
            batch.fading = fading;
            (material, part, batch)
        })
    })
}

/// The parts of a range between some holes, which are in order.
#[inline]
pub(crate) fn without(range: Range<u32>, holes: &[u32]) -> impl Iterator<Item = Range<u32>> {
    let mut start = range.start;
    let ends = holes.iter().copied().filter(move |hole| (range.start..range.end).contains(hole)).chain([range.end]);
    ends.map(move |end| std::mem::replace(&mut start, end + 1)..end).filter(|part| !part.is_empty())
}
