//! A frame of moving objects: posing, culling, and the draw list.

use glam::{Affine3A, DVec3};
use timberline_format::{Model, moved_light};
use timberline_scene::lod::ErrorBound;
use timberline_scene::motion::{Record, Skin};
use timberline_scene::{BatchFilter, Bucket, Camera, DrawList, Frame, ISceneParser, Light, SceneParseSettings, View};
use timberline_spatial::set_bits;

use crate::manager::MovingManager;
use crate::pose;
use crate::transform::Transform;

/// For each LOD, the objects that are mirrored and those that are not.
const BUCKETS_PER_MODEL: usize = Model::MAX_LODS * 2;
/// A camera that has moved this far measures how large the models are seen before it draws them.
const JUMP_M: f64 = 4.0;

impl MovingManager {
    fn pose(&mut self) {
        self.bones.swap(0, 1);
        self.bones[0].clear();
        for skeleton in self.skeletons.values_mut() {
            let first = self.bones[0].len();
            skeleton.first_bone = [Some(first), skeleton.first_bone[0]];
            self.poser.pose(&skeleton.animator, self.blend, &mut self.bones[0]);
            let bounds = pose::bounds(&skeleton.animator.rig, &self.bones[0][first..]);
            skeleton.bounds = if bounds.is_empty() { skeleton.bounds } else { bounds };
        }
    }

    /// Fits the spheres of the objects that have come to rest, and of those that follow a pose or a parent.
    fn refit(&mut self) {
        let mut unfitted = std::mem::take(&mut self.drawing.unfitted);
        unfitted.extend(self.movers.take_stopped().filter(|&it| self.slots.contains(it as usize)));
        let followers = self.skeletons.keys().chain(self.attachments.keys());
        unfitted.extend(followers.filter(|&&it| self.slots[it as usize].is_derived));
        unfitted.drain(..).for_each(|index| self.fit(index, &self.drawn(index), 0.0));
        self.drawing.unfitted = unfitted;
        self.tree.refit(self.drawing.culler);
    }

    fn gather_lights(&mut self, views: &[View]) {
        let mut lights = std::mem::take(&mut self.drawing.lights);
        lights.clear();
        for (&index, light) in self.lights.iter().filter(|&(&index, _)| !self.slots[index as usize].is_hidden) {
            let mut light = moved_light(light, &self.drawn(index).affine());
            light.id = self.guids[index as usize];
            let sees =
                |view: &View| !view.is_shadow() && view.frustum.touches_sphere(light.position, light.range_m.into());
            lights.extend(views.iter().any(sees).then_some(light));
        }
        self.drawing.lights = lights;
    }

    /// Calls `visit` with each object in a view that is large enough to show, and with its distance.
    #[inline]
    fn each_in(&self, view: usize, mut visit: impl FnMut(u32, f32)) {
        let (runs, view, detail) = (&self.drawing.runs[view], &self.drawing.views[view], self.drawing.detail);
        for (first, mask) in runs.iter().flat_map(|run| run.leaves()) {
            for index in set_bits(mask & self.tree.present(first)).map(|lane| first + lane) {
                let (center, radius_m) = self.tree.sphere(index);
                let distance_m = ((center.as_dvec3() - view.eye).as_vec3().length() - radius_m).max(0.01);
                if !detail.lod || 2.0 * radius_m >= 0.5 * detail.error_px * view.pixel_m(distance_m) {
                    visit(index, distance_m);
                }
            }
        }
    }

    /// How many objects the last frame found in its first view.
    pub fn count_in_view(&self) -> usize {
        let leaves = self.drawing.runs.iter().take(1).flatten().flat_map(|run| run.leaves());
        leaves.map(|(first, mask)| (mask & self.tree.present(first)).count_ones() as usize).sum()
    }

    fn sort(&mut self, view_index: usize) {
        let mut buckets = std::mem::take(&mut self.drawing.buckets);
        let mut filled = std::mem::take(&mut self.drawing.filled);
        let mut models = std::mem::take(&mut self.models);
        let view = &self.drawing.views[view_index];
        let error = ErrorBound::new(view, self.drawing.detail);
        let mut is_outgrown = false;
        buckets.resize_with(self.spheres.len() * BUCKETS_PER_MODEL, Vec::new);
        self.each_in(view_index, |index, distance_m| {
            // It may have been removed since the frame was prepared.
            let Some(model_index) = self.slots.get(index as usize).map(|slot| slot.model as usize) else { return };
            let Some(model) = models.get_mut(model_index) else { return };
            let transform = self.drawn(index);
            let scale = transform.scale.abs().max_element();
            model.seen_px_per_m = model.seen_px_per_m.max(scale / view.pixel_m(distance_m));
            is_outgrown |= model.is_outgrown();
            let Some(lod) = model.lod(scale, || error.bin_shift(distance_m)) else { return };
            let bucket =
                model_index * BUCKETS_PER_MODEL + lod * 2 + usize::from(transform.scale.element_product() < 0.0);
            filled.extend(buckets[bucket].is_empty().then_some(bucket));
            buckets[bucket].push((index, transform));
        });
        filled.sort_unstable();
        self.drawing.is_outgrown |= is_outgrown;
        self.drawing.buckets = buckets;
        self.drawing.filled = filled;
        self.models = models;
    }

    /// Appends an object's record and, if it has one, its skin. `frame` is 0 for this one's pose and 1 for the last's.
    #[inline]
    fn push_record(
        &self,
        (index, transform): (u32, Transform),
        (skin, origin): (Option<Skin>, DVec3),
        frame: usize,
        previous: Option<u32>,
        list: &mut DrawList,
    ) -> u32 {
        let skin = skin.zip(skin.and_then(|_| self.skeletons.get(&index))).map_or(Record::RIGID, |(skin, skeleton)| {
            let frame = if skeleton.first_bone[frame].is_some() { frame } else { 0 };
            let (start, bones) =
                (list.push_records(&[skin]).start, &self.bones[frame][skeleton.first_bone[frame].unwrap_or(0)..]);
            pose::joints(&skeleton.animator.rig, bones)
                .for_each(|joint: Affine3A| _ = list.push_records(&joint.to_cols_array()));
            start
        });
        let (guid, own) = (self.guids[index as usize], list.words().len() as u32);
        list.push_records(&[Record {
            position: (transform.position - origin).as_vec3().into(),
            scale: transform.scale.into(),
            rotation: transform.rotation.into(),
            guid: [guid as u32, (guid >> 32) as u32],
            previous: previous.unwrap_or(own),
            skin,
        }]);
        own
    }

    fn emit(
        &mut self,
        bucket: usize,
        objects: &[(u32, Transform)],
        settings: &SceneParseSettings,
        list: &mut DrawList,
    ) {
        let View { eye, origin, .. } = self.drawing.views[settings.view];
        let (model, lod) = (bucket / BUCKETS_PER_MODEL, bucket / 2 % Model::MAX_LODS);
        let influences = self.models[model].influences(lod);
        let skin = influences.and_then(|(id, vertices)| {
            Some(Skin { influences: list.use_block(id, origin, vertices)?.instance(0).0, vertices })
        });
        if self.models[model].batches(lod, settings.filter).next().is_none() || skin.is_some() != influences.is_some() {
            return;
        }
        self.drawing.words.clear();
        for &(index, transform) in objects {
            // Only a renderer that blends frames reads motion vectors, and such a one asks for fades.
            let tracks = settings.filter == BatchFilter::Opaque && self.drawing.detail.fade;
            let before = tracks
                .then(|| self.drawing.see(index, transform))
                .flatten()
                .filter(|it| *it != transform || skin.is_some());
            let previous = before.map(|before| self.push_record((index, before), (skin, origin), 1, None, list));
            let record = self.push_record((index, transform), (skin, origin), 0, previous, list);
            self.drawing.words.push(record);
        }
        let words = list.push_records(&self.drawing.words);
        list.count_visible(objects.len() as u64);
        let shared = (settings.filter == BatchFilter::Opaque).then(|| {
            let own = &self.models[model];
            let posed = objects.iter().filter(|_| skin.is_some()).filter_map(|(index, _)| self.skeletons.get(index));
            let bounds = posed.fold(own.bounds, |all, skeleton| all.union(skeleton.bounds));
            list.push_bucket(Bucket::new(bounds, own.margin_m, words.clone()))
        });
        for mut batch in self.models[model].batches(lod, settings.filter) {
            batch.bucket = shared;
            batch.mirrored = bucket % 2 == 1;
            batch.words = words.clone();
            if settings.filter != BatchFilter::Blended {
                list.push(batch);
                continue;
            }
            for (word, &(index, _)) in words.clone().zip(objects) {
                batch.words = word..word + 1;
                batch.distance_m = self.tree.sphere(index).0.as_dvec3().distance(eye) as f32;
                list.push(batch.clone());
            }
        }
    }
}

impl ISceneParser for MovingManager {
    fn camera(&self) -> Camera {
        self.camera
    }

    fn light_count(&self) -> usize {
        self.drawing.lights.len()
    }

    fn light(&self, index: usize) -> Light {
        self.drawing.lights.get(index).copied().unwrap_or_default()
    }

    fn prepare_scene(&mut self, frame: &mut Frame<'_>) {
        let drawing = &mut self.drawing;
        drawing.frame += 1;
        drawing.detail = frame.detail;
        frame.views.clone_into(&mut drawing.views);
        drawing.runs.resize_with(drawing.runs.len().max(frame.views.len()), Vec::new);
        drawing.seen.resize(if frame.detail.fade { self.guids.len() } else { 0 }, Default::default());
        self.pose();
        self.refit();
        for (view, runs) in frame.views.iter().zip(&mut self.drawing.runs) {
            runs.clear();
            if view.content.non_terrain {
                self.drawing.culler.cull(&self.tree.as_tree(), DVec3::ZERO, &view.frustum, runs);
            }
        }
        self.gather_lights(frame.views);
        for (index, view) in frame.views.iter().enumerate().filter(|(_, view)| !view.is_shadow()) {
            // A still draws no list until all has arrived, so it must learn here how large the models are seen.
            if !self.client.is_settled() || self.models_changed || self.has_jumped(index, view) {
                self.sort(index);
                self.drawing.filled.drain(..).for_each(|bucket| self.drawing.buckets[bucket].clear());
            }
        }
        if self.plan(frame) {
            // The skeletons of a replaced model are new.
            self.pose();
        }
    }

    fn is_settled(&self) -> bool {
        self.client.is_settled() && !self.drawing.is_outgrown && !self.models_changed
    }

    fn has_content(&self, settings: &SceneParseSettings) -> bool {
        settings.content.non_terrain
            && settings.view < self.drawing.views.len()
            && !self.drawing.runs[settings.view].is_empty()
            && (settings.filter != BatchFilter::Blended || self.drawing.has_blended)
    }

    fn execute_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        if !self.has_content(settings) {
            return;
        }
        self.sort(settings.view);
        let mut buckets = std::mem::take(&mut self.drawing.buckets);
        let mut filled = std::mem::take(&mut self.drawing.filled);
        for bucket in filled.drain(..) {
            self.emit(bucket, &buckets[bucket], settings, list);
            buckets[bucket].clear();
        }
        self.drawing.buckets = buckets;
        self.drawing.filled = filled;
    }

    /// A cascade can stay while nothing in it is large enough to cast a shadow.
    fn shadow_version(&self, view: &View) -> Option<u64> {
        let mut casts = false;
        self.each_in(self.drawing.views.iter().position(|known| known == view)?, |_, _| casts = true);
        (!casts).then_some(0)
    }
}

impl MovingManager {
    /// True if a camera is far from where it was when this was last true, or its lens has changed.
    fn has_jumped(&mut self, index: usize, view: &View) -> bool {
        let measured_from = &mut self.drawing.measured_from;
        measured_from.resize(measured_from.len().max(index + 1), Default::default());
        let (eye, pixel_m) = measured_from[index];
        let has_jumped = eye.distance(view.eye) > JUMP_M || pixel_m != view.pixel_m(1.0);
        if has_jumped {
            measured_from[index] = (view.eye, view.pixel_m(1.0));
        }
        has_jumped
    }
}
