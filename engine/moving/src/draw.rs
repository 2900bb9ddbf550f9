//! A frame of moving objects: posing, culling, and the draw list.

use glam::{Affine3A, DVec3};
use timberline_format::{Model, moved_light};
use timberline_scene::motion::{Record, Skin};
use timberline_scene::{BatchFilter, Camera, Detail, DrawList, Frame, ISceneParser, Light, SceneParseSettings, View};
use timberline_spatial::{Culler, Run, set_bits};

use crate::{MovingManager, Transform, pose};

/// For each LOD, the objects that are mirrored and those that are not.
const BUCKETS_PER_MODEL: usize = Model::MAX_LODS * 2;
/// Models are asked for at less detail, or let go, every so many frames.
const PLAN_FRAMES: u64 = 64;
const JUMP_M: f64 = 4.0;

/// What frames work in.
#[derive(Default)]
pub(crate) struct Drawing {
    culler: Culler,
    frame: u64,
    eye: DVec3,
    detail: Detail,
    views: Vec<View>,
    /// For each view, the objects in it.
    runs: Vec<Vec<Run>>,
    lights: Vec<Light>,
    /// For motion vectors: for each object, the last two frames that the camera drew it in, and where.
    seen: Vec<[(u64, Transform); 2]>,
    /// Objects, with where they are drawn.
    buckets: Vec<Vec<(u32, Transform)>>,
    filled: Vec<usize>,
    words: Vec<u32>,
    derived: Vec<u32>,
    /// A model is seen larger than it has been asked for.
    is_outgrown: bool,
    measured_from: (DVec3, f32),
}

impl Drawing {
    pub fn forget(&mut self, index: u32) {
        self.seen.get_mut(index as usize).into_iter().for_each(|seen| *seen = Default::default());
    }

    /// Notes where an object is drawn, and gives where it was in the last frame.
    #[inline]
    fn see(&mut self, index: u32, transform: Transform) -> Option<Transform> {
        let seen = &mut self.seen[index as usize];
        seen[self.frame as usize % 2] = (self.frame, transform);
        let (frame, before) = seen[(self.frame as usize + 1) % 2];
        (frame + 1 == self.frame && frame > 0).then_some(before)
    }
}

impl MovingManager {
    fn plan(&mut self, frame: &mut Frame<'_>) {
        let was_settled = self.client.is_settled();
        let mut stream = self.client.stream(frame);
        let is_due = self.drawing.frame.is_multiple_of(PLAN_FRAMES) && was_settled && !self.models.is_empty();
        if self.models_changed || self.drawing.is_outgrown || is_due || stream.is_stale() && !stream.has_only_moved() {
            stream.replan();
            self.models.iter_mut().for_each(|model| model.plan(&mut stream, is_due));
            (self.models_changed, self.drawing.is_outgrown) = (false, false);
        }
    }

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
        let mut derived = std::mem::take(&mut self.drawing.derived);
        derived.extend(
            self.skeletons.keys().chain(self.attachments.keys()).filter(|&&it| self.slots[it as usize].is_derived),
        );
        derived.drain(..).for_each(|index| self.fit(index, &self.drawn(index), 0.0));
        self.drawing.derived = derived;
    }

    fn gather_lights(&mut self, view: &View) {
        let mut lights = std::mem::take(&mut self.drawing.lights);
        lights.clear();
        for (&index, light) in self.lights.iter().filter(|&(&index, _)| !self.slots[index as usize].is_hidden) {
            let mut light = moved_light(light, &self.drawn(index).affine());
            light.id = self.guids[index as usize];
            lights.extend(view.frustum.touches_sphere(light.position, light.range_m.into()).then_some(light));
        }
        self.drawing.lights = lights;
    }

    /// Calls `visit` with each object in a view, the pixels that a metre covers there, and its radius.
    #[inline]
    fn each_in(&self, view: usize, mut visit: impl FnMut(u32, f32, f32)) {
        let (runs, view) = (&self.drawing.runs[view], &self.drawing.views[view]);
        for (first, mask) in runs.iter().flat_map(|run| run.leaves()) {
            for index in set_bits(mask & self.tree.present(first)).map(|lane| first + lane) {
                let (center, radius_m) = self.tree.sphere(index);
                let distance_m = ((center.as_dvec3() - view.eye).as_vec3().length() - radius_m).max(0.01);
                visit(index, 1.0 / view.pixel_m(distance_m), radius_m);
            }
        }
    }

    /// How many objects the last frame found in the camera's view.
    pub fn count_in_view(&self) -> usize {
        let leaves = self.drawing.runs.iter().take(1).flatten().flat_map(|run| run.leaves());
        leaves.map(|(first, mask)| (mask & self.tree.present(first)).count_ones() as usize).sum()
    }

    fn sort(&mut self, view: usize) {
        let (mut buckets, mut filled) =
            (std::mem::take(&mut self.drawing.buckets), std::mem::take(&mut self.drawing.filled));
        let (mut models, detail) = (std::mem::take(&mut self.models), self.drawing.detail);
        buckets.resize_with(models.len() * BUCKETS_PER_MODEL, Vec::new);
        self.each_in(view, |index, px_per_m, radius_m| {
            let place = self.slots[index as usize].model as usize;
            // It may have been removed since the frame was prepared.
            let Some(model) = models.get_mut(place) else { return };
            if detail.lod && 2.0 * radius_m * px_per_m < 0.5 * detail.error_px {
                return;
            }
            let transform = self.drawn(index);
            let px_per_m = px_per_m * transform.scale.abs().max_element();
            model.px_per_m[0] = model.px_per_m[0].max(px_per_m);
            let Some(lod) = model.lod(px_per_m, detail) else { return };
            let bucket = place * BUCKETS_PER_MODEL + lod * 2 + usize::from(transform.scale.element_product() < 0.0);
            filled.extend(buckets[bucket].is_empty().then_some(bucket));
            buckets[bucket].push((index, transform));
        });
        filled.sort_unstable();
        self.drawing.is_outgrown |= models.iter().any(|model| model.is_outgrown());
        (self.drawing.buckets, self.drawing.filled, self.models) = (buckets, filled, models);
    }

    /// Appends an object's record and, if it has one, its skin. `frame` is 0 for this one's pose and 1 for the last's.
    #[inline]
    fn push_record(
        &self,
        (index, transform): (u32, Transform),
        skin: Option<Skin>,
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
            position: (transform.position - self.drawing.eye).as_vec3().into(),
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
        let (place, lod) = (bucket / BUCKETS_PER_MODEL, bucket / 2 % Model::MAX_LODS);
        let influences = self.models[place].influences(lod);
        let skin = influences.and_then(|(id, vertices)| {
            Some(Skin { influences: list.use_block(id, self.drawing.eye, vertices)?.instance(0).0, vertices })
        });
        if self.models[place].batches(lod, settings.filter).next().is_none() || skin.is_some() != influences.is_some() {
            return;
        }
        self.drawing.words.clear();
        for &(index, transform) in objects {
            // Only a renderer that blends frames reads motion vectors, and such a one asks for fades.
            let tracks = settings.view == 0 && settings.filter == BatchFilter::Opaque && self.drawing.detail.fade;
            let before = tracks
                .then(|| self.drawing.see(index, transform))
                .flatten()
                .filter(|it| *it != transform || skin.is_some());
            let previous = before.map(|before| self.push_record((index, before), skin, 1, None, list));
            let record = self.push_record((index, transform), skin, 0, previous, list);
            self.drawing.words.push(record);
        }
        let words = list.push_records(&self.drawing.words);
        list.count_visible(objects.len() as u64);
        for mut batch in self.models[place].batches(lod, settings.filter) {
            (batch.mirrored, batch.words) = (bucket % 2 == 1, words.clone());
            if settings.filter != BatchFilter::Blended {
                list.push(batch);
                continue;
            }
            for (word, &(index, _)) in words.clone().zip(objects) {
                batch.words = word..word + 1;
                batch.distance_m = self.tree.sphere(index).0.as_dvec3().distance(self.drawing.eye) as f32;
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
        (drawing.frame, drawing.eye, drawing.detail) = (drawing.frame + 1, frame.camera.eye, frame.detail);
        frame.views.clone_into(&mut drawing.views);
        drawing.runs.resize_with(drawing.runs.len().max(frame.views.len()), Vec::new);
        drawing.seen.resize(if frame.detail.fade { self.slots.len() } else { 0 }, Default::default());
        self.pose();
        self.tree.refit(self.drawing.culler);
        for (view, runs) in frame.views.iter().zip(&mut self.drawing.runs) {
            runs.clear();
            if view.content.non_terrain {
                self.drawing.culler.cull(&self.tree.as_tree(), DVec3::ZERO, &view.frustum, runs);
            }
        }
        if let Some(view) = frame.views.first() {
            self.gather_lights(view);
            // A still draws no list until all has arrived, so it must learn here how large the models are seen.
            if !self.client.is_settled() || self.models_changed || self.has_jumped(view) {
                self.sort(0);
                self.drawing.filled.drain(..).for_each(|bucket| self.drawing.buckets[bucket].clear());
            }
        }
        self.plan(frame);
    }

    fn is_settled(&self) -> bool {
        self.client.is_settled() && !self.drawing.is_outgrown
    }

    fn has_content(&self, settings: &SceneParseSettings) -> bool {
        let blends = || self.models.iter().any(|model| model.users > 0 && model.has_blended());
        settings.content.non_terrain
            && settings.view < self.drawing.views.len()
            && !self.drawing.runs[settings.view].is_empty()
            && (settings.filter != BatchFilter::Blended || blends())
    }

    fn execute_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        if !self.has_content(settings) {
            return;
        }
        self.sort(settings.view);
        let (mut buckets, mut filled) =
            (std::mem::take(&mut self.drawing.buckets), std::mem::take(&mut self.drawing.filled));
        for bucket in filled.drain(..) {
            self.emit(bucket, &buckets[bucket], settings, list);
            buckets[bucket].clear();
        }
        (self.drawing.buckets, self.drawing.filled) = (buckets, filled);
    }

    /// A cascade can stay while nothing in it is large enough to cast a shadow.
    fn shadow_version(&self, view: &View) -> Option<u64> {
        let mut casts = false;
        self.each_in(self.drawing.views.iter().position(|known| known == view)?, |_, px_per_m, radius_m| {
            casts |= !self.drawing.detail.lod || 2.0 * radius_m * px_per_m >= 0.5 * self.drawing.detail.error_px;
        });
        (!casts).then_some(0)
    }
}

impl MovingManager {
    /// True if the camera is far from where it was when this was last true, or its lens has changed.
    fn has_jumped(&mut self, view: &View) -> bool {
        let (eye, focal_px) = self.drawing.measured_from;
        let has_jumped = eye.distance(view.eye) > JUMP_M || focal_px != view.focal_px;
        if has_jumped {
            self.drawing.measured_from = (view.eye, view.focal_px);
        }
        has_jumped
    }
}
