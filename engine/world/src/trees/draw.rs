//! Turns a forest's groves into batches for one view.

use glam::{Vec3, Vec4};
use timberline_format::Model;
use timberline_format::landscape::Scatter;
use timberline_scene::{BatchFilter, Detail, DrawList, Fade, InstanceRef, View};
use timberline_spatial::{Containment, Frustum};

use super::forest::Forest;
use super::grove::Grove;
use super::sow::MAX_SCALE;

/// A cross-fade takes this share of the distance at which a LOD ends, or of the rank at which a plant does.
const FADE_SHARE: f32 = 0.15;
/// A plant that is fewer texels tall than this casts no shadow.
const LEAST_SHADOW_TEXELS: f32 = 3.0;

/// What choosing a LOD needs to know of a species.
#[derive(Clone, Copy)]
struct Kind {
    /// Of the sphere around it: the height of its centre above the foot, and its radius, lean and sway included.
    center_m: f32,
    radius_m: f32,
    size_m: f32,
    /// The errors of its LODs; infinite past the last.
    errors_m: [f32; Model::MAX_LODS + 1],
    /// For each LOD, the bucket of the one that has arrived in its place.
    buckets: [Option<usize>; Model::MAX_LODS],
    last: usize,
}

/// Reused lists of instances: for each species and LOD, the solid ones and the fading ones.
#[derive(Default)]
pub(super) struct Buckets {
    lists: Vec<Vec<u32>>,
    kinds: Vec<Option<Kind>>,
}

pub(super) struct Pass<'a> {
    pub view: &'a View,
    pub filter: BatchFilter,
    pub detail: Detail,
}

impl Buckets {
    pub fn draw(&mut self, forest: &Forest, scatter: &Scatter, pass: &Pass<'_>, list: &mut DrawList) {
        self.prepare(forest, scatter, pass.detail);
        let mut visible = 0;
        for grove in &forest.groves {
            let containment = pass.view.frustum.classify(&grove.feet.grown(forest.plant_reach_m));
            if containment != Containment::Outside {
                visible += self.sort(forest, grove, containment, pass, list);
            }
        }
        list.count_visible(if pass.filter == BatchFilter::Blended { 0 } else { visible });

        for (bucket, instances) in self.lists.iter_mut().enumerate().filter(|(_, instances)| !instances.is_empty()) {
            let (species, lod) = (bucket / 2 / Model::MAX_LODS, bucket / 2 % Model::MAX_LODS);
            let words = list.push_records(instances);
            for (_, mut batch) in
                forest.sets[species].batches(scatter.species[species].model.index, lod, pass.filter, words)
            {
                batch.fading = bucket % 2 == 1;
                list.push(batch);
            }
            instances.clear();
        }
    }

    fn prepare(&mut self, forest: &Forest, scatter: &Scatter, detail: Detail) {
        self.lists.resize_with(self.lists.len().max(scatter.species.len() * Model::MAX_LODS * 2), Vec::new);
        self.kinds.clear();
        self.kinds.extend(scatter.species.iter().enumerate().map(|(index, species)| {
            let set = forest.sets.get(index)?;
            let model = set.set()?.models.get(species.model.index as usize)?;
            let (bounds, last) = (model.aabb(), if detail.lod { model.lods.len() - 1 } else { 0 });
            let center_m = bounds.center().z;
            let corner = bounds.min.abs().max(bounds.max.abs()).with_z(bounds.size().z * 0.5);
            // The sphere stays upright, and a tilted plant's middle moves out of it.
            let tilt_m = center_m.abs() * if scatter.range_m.is_some() { 1.0 } else { 0.07 };
            let arrived = |lod| set.best_lod(species.model.index, lod).ok();
            Some(Kind {
                center_m,
                radius_m: corner.length() + model.margin_m + tilt_m,
                size_m: bounds.size().max_element(),
                errors_m: std::array::from_fn(|lod| if lod <= last { model.lods[lod].error_m } else { f32::INFINITY }),
                buckets: std::array::from_fn(|lod| Some((index * Model::MAX_LODS + arrived(lod)?) * 2)),
                last,
            })
        }));
    }

    /// Puts a grove's plants in their buckets, and gives their number.
    fn sort(
        &mut self,
        forest: &Forest,
        grove: &Grove,
        containment: Containment,
        pass: &Pass<'_>,
        list: &mut DrawList,
    ) -> u64 {
        let (view, origin) = (pass.view, grove.feet.min);
        let nearest_m = grove.feet.distance(view.eye) as f32;
        let rank_step = (grove.ranks.end - grove.ranks.start) / grove.stems.len() as f32;
        let candidates =
            ((forest.thinning.kept(nearest_m * nearest_m) - grove.ranks.start) / rank_step).ceil() as usize;
        let least_m =
            if view.is_shadow() && pass.detail.lod { view.pixel_m(nearest_m) * LEAST_SHADOW_TEXELS } else { 0.0 };
        let kinds = || self.kinds.iter().flatten();
        if candidates == 0 || kinds().all(|kind| kind.size_m * MAX_SCALE < least_m) {
            return 0;
        }
        let Some(base) = list.use_block(grove.instances, origin, grove.stems.len() as u32) else { return 0 };
        // Most groves are so far that each plant in them has its last LOD.
        let allowed_m = pass.detail.error_px * view.pixel_m(nearest_m - forest.plant_reach_m as f32);
        let all_last = kinds().all(|kind| kind.errors_m[kind.last] * MAX_SCALE <= allowed_m);
        let fades = pass.detail.fade && pass.detail.lod && !view.is_shadow();

        let (mut planes, mut cutting) = ([Vec4::ZERO; Frustum::MAX_PLANES], 0);
        for plane in view.frustum.planes().iter().filter(|_| containment == Containment::Partial) {
            let (normal, half) = (plane.truncate(), grove.feet.size() * 0.5);
            let local = normal.extend(plane.w + normal.dot(origin));
            if local.w + normal.dot(half) < normal.abs().dot(half) {
                planes[cutting] = local.as_vec4();
                cutting += 1;
            }
        }

        let (eye, mut visible) = ((view.eye - origin).as_vec3(), 0);
        for (index, &stem) in grove.stems.iter().enumerate().take(candidates) {
            let foot = grove.foot(stem);
            let kept = forest.thinning.kept(foot.distance_squared(eye));
            let spare = kept - (grove.ranks.start + rank_step * (index as f32 + 0.5));
            let (true, Some(kind)) = (spare > 0.0, &self.kinds[usize::from(stem.species)]) else { continue };
            let (scale, instance) = (stem.scale(), base.instance(index as u32));
            let center = foot + Vec3::Z * kind.center_m * scale;
            let outside = |plane: &Vec4| plane.truncate().dot(center) + plane.w < -kind.radius_m * scale;
            if planes[..cutting].iter().any(outside) || kind.size_m * scale < least_m {
                continue;
            }
            let mut push = |lod: usize, fade: Option<Fade>| {
                let Some(bucket) = kind.buckets[lod] else { return };
                let InstanceRef(word) = fade.map_or(instance, |fade| instance.faded(fade));
                self.lists[bucket + usize::from(fade.is_some())].push(word);
            };
            visible += 1;
            let thinned = (fades && spare < kept * FADE_SHARE).then(|| Fade::appearing(spare / (kept * FADE_SHARE)));
            if all_last {
                push(kind.last, thinned);
                continue;
            }
            let allowed_m = pass.detail.error_px * view.pixel_m(center.distance(eye)) / scale;
            let lod = kind.errors_m[1..].iter().take_while(|&&error_m| error_m <= allowed_m).count();
            let progress = (allowed_m / kind.errors_m[lod + 1] - 1.0) / FADE_SHARE + 1.0;
            if fades && progress > 0.0 && thinned.is_none() && kind.buckets[lod] != kind.buckets[lod + 1] {
                push(lod, Some(Fade::vanishing(progress)));
                push(lod + 1, Some(Fade::appearing(progress)));
            } else {
                push(lod, thinned);
            }
        }
        visible
    }
}
