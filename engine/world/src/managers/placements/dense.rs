//! The placements of dense models that are near enough for their clusters: streaming those, and listing them.

use std::collections::BTreeMap;
use std::ops::Range;

use glam::{DAffine3, DVec3};
use timberline_format::{FileRef, Group};
use timberline_scene::lod::ErrorBound;
use timberline_scene::{Bucket, DrawList, Frame, View};
use timberline_spatial::{Aabb, Containment, DAabb};

use super::cells::{Cells, DenseUse, HeldCell};
use crate::managers::clusters::{ClusterCut, PREFETCH_SHARE, StreamedClusters};
use crate::stream::{Client, Focus, Priority};
use crate::world::World;

/// While a camera moves, pages are chosen again every so many frames.
const PLAN_FRAMES: u32 = 4;

/// Below cells and the coarsest meshes, which leave holes.
const PRIORITY: Priority = Priority { needed: true, px: 1e4 };

struct Placed {
    transform: DAffine3,
    scale: f32,
    /// The most pixels that one of its model's units covers.
    px_per_m: f32,
}

struct DenseModel {
    clusters: StreamedClusters,
    near: Vec<Placed>,
}

pub(super) struct Dense {
    client: Client,
    /// By hierarchy.
    models: BTreeMap<FileRef, DenseModel>,
    /// The viewpoints at the last plan, and the frames since.
    eyes: Vec<DVec3>,
    age: u32,
    is_outdated: bool,
}

impl Dense {
    pub fn new(world: &World) -> Self {
        Self { client: Client::new(world), models: BTreeMap::new(), eyes: Vec::new(), age: 0, is_outdated: false }
    }

    pub fn is_settled(&self) -> bool {
        !self.is_outdated && (self.models.is_empty() || self.client.is_settled())
    }

    /// Changes whenever the clusters of a cell's models do.
    pub fn version(&self, held: &HeldCell) -> u64 {
        let models = held.binding.dense.iter().filter_map(|used| self.models.get(&used.hierarchy));
        models.fold(0, |sum, model| sum.wrapping_add(model.clusters.version()))
    }

    /// `has_any` says whether any held cell may have a dense model, and `have_changed` that cells or their models have.
    pub fn update(&mut self, frame: &mut Frame<'_>, cells: &Cells, has_any: bool, have_changed: bool) {
        if !has_any && self.models.is_empty() {
            return;
        }
        let mut stream = self.client.stream(frame);
        let focus = stream.focus();
        let eyes = || focus.viewpoints.iter().map(|viewpoint| viewpoint.exact_eye);
        self.age = self.age.saturating_add(1);
        self.is_outdated = !eyes().eq(self.eyes.iter().copied());
        if !(have_changed || !stream.has_only_moved() || self.is_outdated && self.age >= PLAN_FRAMES) {
            return;
        }
        let _span = tracing::info_span!("plan clusters").entered();
        self.eyes.clear();
        self.eyes.extend(eyes());
        self.age = 0;
        self.is_outdated = false;

        self.models.values_mut().for_each(|model| model.near.clear());
        for (_, held) in cells.iter() {
            held.binding.dense.iter().for_each(|used| find_near(held, used, focus, &mut self.models));
        }
        self.models.retain(|_, model| !model.near.is_empty());
        stream.replan();
        for DenseModel { clusters, near } in self.models.values_mut() {
            near.sort_unstable_by(|a, b| b.px_per_m.total_cmp(&a.px_per_m));
            clusters.want(&mut stream, PRIORITY, |aabb| {
                let mut most = 0.0_f32;
                for placed in near.iter() {
                    if placed.px_per_m <= most {
                        break;
                    }
                    most = most.max(focus.exact_px_per_m(&in_world(aabb, &placed.transform)) * placed.scale);
                }
                most
            });
        }
    }

    /// Lists the clusters that a view sees of one placement. False if none have arrived.
    pub fn expand(&self, expansion: &Expansion<'_>, cut: &mut ClusterCut, list: &mut DrawList) -> bool {
        let Expansion { view, error, transform, scale, .. } = *expansion;
        let Some(DenseModel { clusters, .. }) = self.models.get(&expansion.hierarchy) else { return false };
        let is_seen = |bounds: &DAabb| view.frustum.classify(bounds) != Containment::Outside;
        let is_needed = |group: &Group| {
            let bounds = in_world(&group.aabb(), &transform);
            let allowed_m = (bounds.distance(view.eye) as f32 * error.per_m).max(error.least_m);
            group.error_m * scale >= allowed_m && is_seen(&bounds)
        };
        if !clusters.cut(cut, is_needed) {
            return false;
        }
        for (bounds, mut batch) in clusters.batches(cut).filter(|(bounds, _)| is_seen(&in_world(bounds, &transform))) {
            batch.mirrored = expansion.mirrored;
            batch.fading = expansion.fading;
            batch.words = expansion.words.clone();
            // Nothing tests a shadow view's buckets for occlusion.
            batch.bucket = (!view.is_shadow()).then(|| list.push_bucket(Bucket::new(bounds, 0.0, batch.words.clone())));
            list.push(batch);
        }
        true
    }
}

/// One placement in one view's list.
pub(super) struct Expansion<'a> {
    pub view: &'a View,
    pub error: ErrorBound,
    pub hierarchy: FileRef,
    pub transform: DAffine3,
    /// The length of its longest axis.
    pub scale: f32,
    pub mirrored: bool,
    pub fading: bool,
    /// Its one word.
    pub words: Range<u32>,
}

fn in_world(aabb: &Aabb, transform: &DAffine3) -> DAabb {
    DAabb::from(*aabb).transformed(transform)
}

/// Adds a cell's placements of one model for which its ordinary LODs are too coarse, or soon will be.
fn find_near(held: &HeldCell, used: &DenseUse, focus: &Focus, models: &mut BTreeMap<FileRef, DenseModel>) {
    let cell = &held.loaded.cell;
    // The first LOD also fades in a little early.
    let least_px = if focus.detail.lod { focus.detail.error_px * PREFETCH_SHARE * PREFETCH_SHARE } else { 0.0 };
    let px_per_m = |aabb: &Aabb| focus.exact_px_per_m(&DAabb::from(*aabb).translated(cell.origin()));
    let error_m = used.error_m * held.loaded.uses[usize::from(used.palette_index)].scale;
    let tree = cell.tree();
    let mut search = tree.search();
    while let Some(item) = search.next(&tree, |aabb| px_per_m(aabb) * error_m >= least_px) {
        if cell.kinds()[item as usize] / 2 == used.palette_index && !held.hidden.contains(item) {
            let scale = cell.instances().records()[item as usize].scale.abs();
            let placed =
                Placed { transform: cell.transform(item), scale, px_per_m: px_per_m(&tree.item_bounds(item)) * scale };
            let new = || DenseModel { clusters: StreamedClusters::new(used.hierarchy), near: Vec::new() };
            models.entry(used.hierarchy).or_insert_with(new).near.push(placed);
        }
    }
}
