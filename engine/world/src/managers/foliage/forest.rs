//! Streams one scatter: its chunks around each viewpoint, and its species' models.

use timberline_scene::lod::LodTable;

use super::plots::{ForestView, Plan, Subject};
use crate::ground::{MAX_SCALE, Scatterer};
use crate::managers::culling::{BUCKETS_PER_LOD, Kind};
use crate::managers::models::StreamedSet;
use crate::stream::{Priority, Stream};

#[derive(Default)]
pub(super) struct Forest {
    /// One for each viewpoint.
    pub views: Vec<ForestView>,
    /// One for each species.
    pub sets: Vec<StreamedSet>,
    /// For each species, where its buckets are.
    pub kinds: Vec<Kind>,
    /// [`LodTable::FINEST`], and then each species'.
    pub lod_tables: Vec<LodTable>,
    /// The sum of the sets' versions when those two were made.
    models_version: Option<u64>,
}

impl Forest {
    /// The buckets of one species.
    pub const SPECIES_BUCKETS: u32 = timberline_format::Model::MAX_LODS as u32 * BUCKETS_PER_LOD;

    /// Plans the scatter with this index.
    pub fn plan(&mut self, plan: &mut Plan<'_, '_>, index: usize) {
        let viewpoints = &plan.stream.focus().viewpoints;
        self.views.resize_with(viewpoints.len(), ForestView::default);
        let Some(scatterer) = Scatterer::new(&plan.inputs.landscape, &plan.inputs.layers, index) else { return };
        let scatterer = &scatterer.with_pages(&plan.pages.loaded);
        let seen = self.views.iter_mut().zip(viewpoints).filter_map(|(view, viewpoint)| {
            let nearest_m = (view.plan(plan, Subject { scatterer, viewpoint })? - scatterer.reach_m as f32).max(1.0);
            Some(if nearest_m.is_finite() { viewpoint.px(MAX_SCALE, nearest_m) } else { 0.0 })
        });
        let px_per_m = seen.reduce(f32::max);
        plan.stream.replan_part(plan.next_part);
        plan.next_part += 1;
        self.want_models(plan.stream, scatterer, px_per_m);
    }

    /// `px_per_m` is 0 while the forest is only prefetched, and `None` if nothing grows near any viewpoint.
    fn want_models(&mut self, stream: &mut Stream<'_>, scatterer: &Scatterer<'_>, px_per_m: Option<f32>) {
        let species = if px_per_m.is_some() { &scatterer.scatter.species[..] } else { &[] };
        if !self.sets.iter().map(StreamedSet::file).eq(species.iter().map(|species| &species.model.set)) {
            self.sets = species.iter().map(|species| StreamedSet::new(species.model.set)).collect();
            self.models_version = None;
        }
        let px_per_m = px_per_m.unwrap_or(0.0);
        let priority = Priority { needed: px_per_m > 0.0, px: (px_per_m * scatterer.reach_m as f32).max(1.0) };
        for (set, species) in self.sets.iter_mut().zip(species) {
            set.want(stream, priority, [(species.model.index, px_per_m)]);
        }

        let version = self.sets.iter().map(StreamedSet::version).sum();
        if self.models_version.replace(version) != Some(version) {
            let models = || self.sets.iter().zip(species).map(|(set, species)| (set, species.model.index));
            let tables = models().map(|(set, model)| set.lod_table(model, usize::MAX));
            self.lod_tables = std::iter::once(LodTable::FINEST).chain(tables).collect();
            // The first species' buckets come after those that draw nothing.
            let kind = |(number, (set, model)): (u32, (&StreamedSet, u32))| match set.best_lod(model, 0) {
                Ok(_) => Kind { bucket: number * Self::SPECIES_BUCKETS, lod_table: number },
                Err(_) => Kind::default(),
            };
            self.kinds = (1..).zip(models()).map(kind).collect();
        }
    }
}
