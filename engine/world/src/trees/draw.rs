//! Turns a forest's groves into batches for one view.

use glam::{DVec3, Vec3, Vec4};
use timberline_format::Model;
use timberline_format::landscape::Scatter;
use timberline_scene::ranges::{GroveRange, NO_BUCKET, Species};
use timberline_scene::{BatchFilter, Bucket, Detail, DrawList, Fade, InstanceRef, View};
use timberline_spatial::{Aabb, Containment, Frustum};

use super::forest::Forest;
use super::grove::{Grove, Stem};
use super::sow::MAX_SCALE;
use crate::edit::without;

const FADE_SHARE: f32 = GroveRange::FADE_SHARE;
/// A plant that is fewer texels tall than this casts no shadow.
const LEAST_SHADOW_TEXELS: f32 = 3.0;

/// Stands for a species whose model has not arrived.
const ABSENT: Species = Species {
    center_m: 0.0,
    radius_m: 0.0,
    size_m: 0.0,
    errors_m: [f32::MAX; 9],
    buckets: [NO_BUCKET; Model::MAX_LODS],
};
/// For each LOD, the solid plants and the fading ones.
const BUCKETS_PER_SPECIES: usize = Model::MAX_LODS * 2;

/// Scratch space.
#[derive(Default)]
pub(super) struct Buckets {
    lists: Vec<Vec<u32>>,
    /// Their buckets are places in `lists` or, if the renderer culls, in the draw list.
    species: Vec<Species>,
    /// The greatest among them: of size, and of the last LOD's error.
    greatest_m: [f32; 2],
    uprooted: Vec<u32>,
}

pub(super) struct Pass<'a> {
    pub view: &'a View,
    pub filter: BatchFilter,
    pub detail: Detail,
    /// The feet of the forest's plants that edits have taken out since the last compile.
    pub uprooted: &'a [DVec3],
}

impl Buckets {
    pub fn draw(&mut self, forest: &Forest, scatter: &Scatter, pass: &Pass<'_>, list: &mut DrawList) {
        let (view, detail) = (pass.view, pass.detail);
        let hands_over = detail.ranges && pass.filter != BatchFilter::Blended;
        let first_bucket = if hands_over { list.buckets().len() } else { 0 };
        self.prepare(forest, scatter, detail, first_bucket);
        let fades = detail.fade && detail.lod && !view.is_shadow();
        let (mut visible, mut species_words) = (0, None);
        for grove in &forest.groves {
            let containment = view.frustum.classify(&grove.feet.grown(forest.plant_reach_m));
            if containment == Containment::Outside {
                continue;
            }
            let (origin, nearest_m) = (grove.feet.min, grove.feet.distance(view.eye) as f32);
            let (plants, thinning) = (grove.stems.len() as u32, forest.thinning);
            let rank_step = grove.rank_step();
            let count =
                (((thinning.kept(nearest_m * nearest_m) - grove.ranks.start) / rank_step).ceil() as u32).min(plants);
            let least_size_m =
                if view.is_shadow() && detail.lod { view.pixel_m(nearest_m) * LEAST_SHADOW_TEXELS } else { 0.0 };
            if count == 0 || self.greatest_m[0] * MAX_SCALE < least_size_m {
                continue;
            }
            let Some(base) = list.use_block(grove.instances, origin, Grove::addresses(plants)) else { break };
            let mut range = GroveRange {
                eye: (view.eye - origin).as_vec3().into(),
                base: base.instance(0).0,
                step_m: grove.step_m.into(),
                scale_step: Stem::SCALE_STEP,
                count,
                table: base.instance(plants).0,
                species: 0,
                fades: fades.into(),
                error_per_m: detail.error_px / view.focal_px,
                least_error_m: detail.error_px * view.texel_m,
                first_rank: grove.ranks.start,
                rank_step,
                kept: [thinning.over_m2, thinning.less],
                least_size_m,
                first: 0,
            };
            if hands_over {
                range.species = *species_words.get_or_insert_with(|| list.push_records(&self.species).start);
            }
            self.uprooted.clear();
            self.uprooted.extend(pass.uprooted.iter().filter_map(|&foot| grove.find(foot)));
            self.uprooted.sort_unstable();
            let uprooted = std::mem::take(&mut self.uprooted);
            for plants in without(0..count, &uprooted) {
                (range.first, range.count) = (plants.start, plants.len() as u32);
                if hands_over {
                    list.push_grove_range(range);
                } else {
                    visible += self.sort(forest, grove, &range, view, containment);
                }
            }
            self.uprooted = uprooted;
        }
        list.count_visible(if pass.filter == BatchFilter::Blended { 0 } else { visible });

        let buckets = self.lists.iter_mut().take(self.species.len() * BUCKETS_PER_SPECIES).enumerate();
        for (bucket, instances) in buckets.filter(|(_, instances)| species_words.is_some() || !instances.is_empty()) {
            let (species, lod, fading) = (bucket / BUCKETS_PER_SPECIES, bucket / 2 % Model::MAX_LODS, bucket % 2 == 1);
            let (set, model, words) =
                (forest.sets.get(species), scatter.species[species].model.index, list.push_records(instances));
            instances.clear();
            // Every bucket that a species can name takes its place, drawn or not.
            let shared = set.and_then(|set| set.bucket(model, lod, pass.filter, words.clone()));
            let shared = list.push_bucket(shared.unwrap_or(Bucket::new(Aabb::new(Vec3::ZERO, Vec3::ZERO), 0.0, 0..0)));
            let is_named = self.species[species].buckets.contains(&((first_bucket + bucket / 2 * 2) as u32));
            for set in set.into_iter().filter(|_| is_named && (fades || !fading)) {
                for (_, mut batch) in set.batches(model, lod, pass.filter, words.clone()) {
                    (batch.fading, batch.bucket) = (fading, Some(shared));
                    list.push(batch);
                }
            }
        }
    }

    fn prepare(&mut self, forest: &Forest, scatter: &Scatter, detail: Detail, first_bucket: usize) {
        self.lists.resize_with(self.lists.len().max(scatter.species.len() * BUCKETS_PER_SPECIES), Vec::new);
        self.species.clear();
        self.greatest_m = [0.0; 2];
        for (index, species) in scatter.species.iter().enumerate() {
            let set = forest.sets.get(index);
            let Some((set, model)) =
                set.and_then(|set| Some((set, set.set()?.models.get(species.model.index as usize)?)))
            else {
                self.species.push(ABSENT);
                continue;
            };
            let (bounds, last) = (model.aabb(), if detail.lod { model.lods.len() - 1 } else { 0 });
            let (center_m, size_m) = (bounds.center().z, bounds.size().max_element());
            let corner = bounds.min.abs().max(bounds.max.abs()).with_z(bounds.size().z * 0.5);
            // The sphere stays upright, and a tilted plant's middle moves out of it.
            let tilt_m = center_m.abs() * if scatter.range_m.is_some() { 1.0 } else { 0.07 };
            let bucket = |arrived: usize| (first_bucket + index * BUCKETS_PER_SPECIES + arrived * 2) as u32;
            self.species.push(Species {
                center_m,
                radius_m: corner.length() + model.margin_m + tilt_m,
                size_m,
                errors_m: std::array::from_fn(|lod| if lod <= last { model.lods[lod].error_m } else { f32::MAX }),
                buckets: std::array::from_fn(|lod| {
                    set.best_lod(species.model.index, lod.min(last)).map_or(NO_BUCKET, bucket)
                }),
            });
            self.greatest_m = [self.greatest_m[0].max(size_m), self.greatest_m[1].max(model.lods[last].error_m)];
        }
    }

    /// Does with a range what a renderer that culls would: puts its plants in their buckets, and gives their number.
    fn sort(
        &mut self,
        forest: &Forest,
        grove: &Grove,
        range: &GroveRange,
        view: &View,
        containment: Containment,
    ) -> u64 {
        let (origin, eye, fades) = (grove.feet.min, Vec3::from(range.eye), range.fades != 0);
        let allowed_m = |distance_m: f32| (distance_m * range.error_per_m).max(range.least_error_m);
        // Most groves are so far that each plant in them has its last LOD.
        let all_last =
            self.greatest_m[1] * MAX_SCALE <= allowed_m((grove.feet.distance(view.eye) - forest.plant_reach_m) as f32);
        let (mut planes, mut cutting) = ([Vec4::ZERO; Frustum::MAX_PLANES], 0);
        for plane in view.frustum.planes().iter().filter(|_| containment == Containment::Partial) {
            let (normal, half) = (plane.truncate(), grove.feet.size() * 0.5);
            let local = normal.extend(plane.w + normal.dot(origin));
            if local.w + normal.dot(half) < normal.abs().dot(half) {
                planes[cutting] = local.as_vec4();
                cutting += 1;
            }
        }

        let mut visible = 0;
        for (index, &stem) in (range.first..range.first + range.count).zip(&grove.stems[range.first as usize..]) {
            let foot = grove.foot(stem) - eye;
            let kept = forest.thinning.kept(foot.length_squared());
            let spare = kept - (range.first_rank + range.rank_step * (index as f32 + 0.5));
            if spare <= 0.0 {
                continue;
            }
            let (species, scale) = (&self.species[usize::from(stem.species)], stem.scale());
            let center = foot + Vec3::Z * (species.center_m * scale);
            let outside = |plane: &Vec4| plane.truncate().dot(center + eye) + plane.w < -species.radius_m * scale;
            if planes[..cutting].iter().any(outside) || species.size_m * scale < range.least_size_m {
                continue;
            }
            let mut push = |lod: usize, fade: Option<Fade>| {
                let (bucket, instance) = (species.buckets[lod] as usize, InstanceRef(range.base + index));
                if let Some(list) = self.lists.get_mut(bucket.saturating_add(fade.is_some().into())) {
                    list.push(fade.map_or(instance, |fade| instance.faded(fade)).0);
                }
            };
            visible += u64::from(species.buckets[0] != NO_BUCKET);
            let thinned = (fades && spare < kept * FADE_SHARE).then(|| Fade::appearing(spare / (kept * FADE_SHARE)));
            if all_last {
                push(Model::MAX_LODS - 1, thinned);
                continue;
            }
            let allowed_m = allowed_m(center.length()) / scale;
            let lod = species.errors_m[1..].iter().take_while(|&&error_m| error_m <= allowed_m).count();
            let progress = (allowed_m / species.errors_m[lod + 1] - 1.0) / FADE_SHARE + 1.0;
            if fades && progress > 0.0 && thinned.is_none() && species.buckets[lod] != species.buckets[lod + 1] {
                push(lod, Some(Fade::vanishing(progress)));
                push(lod + 1, Some(Fade::appearing(progress)));
            } else {
                push(lod, thinned);
            }
        }
        visible
    }
}
