//! What each view of a frame sees of the cells that are held.

use rayon::prelude::*;
use timberline_scene::{BatchFilter, Detail, DrawList, Frame, Light, SceneParseSettings, View};
use timberline_spatial::{Containment, Culler};

use super::cells::DrawnCell;
use super::cull::{CullJob, Scene};
use super::emit::Emitter;
use super::ranges::{RangeEmitter, ViewRanges};
use super::streaming::Streaming;
use crate::streamer::ListAllowance;
use crate::version_of;

/// A thread takes tens of microseconds to wake, in which one could sort about this many placements.
const PLACEMENTS_PER_THREAD: usize = 100_000;

pub(super) struct Culling {
    pub views: Vec<View>,
    pub detail: Detail,
    /// Those that may matter to any camera.
    pub lights: Vec<Light>,
    pub max_threads: usize,
    culler: Culler,
    allowance: ListAllowance,
    /// For each view in turn, `jobs_per_view` of them.
    jobs: Vec<CullJob>,
    jobs_per_view: usize,
    /// For each view, if the renderer culls.
    ranges: Vec<ViewRanges>,
    emitter: Emitter,
    range_emitter: RangeEmitter,
}

impl Culling {
    pub fn new(allowance: ListAllowance) -> Self {
        Self {
            views: Vec::new(),
            detail: Detail::default(),
            lights: Vec::new(),
            max_threads: usize::MAX,
            culler: Culler::default(),
            allowance,
            jobs: Vec::new(),
            jobs_per_view: 1,
            ranges: Vec::new(),
            emitter: Emitter::default(),
            range_emitter: RangeEmitter::default(),
        }
    }

    pub fn is_settled(&self) -> bool {
        self.allowance.is_settled()
    }

    pub fn cull(&mut self, streaming: &Streaming, frame: &Frame<'_>) {
        let _span = tracing::info_span!("cull").entered();
        frame.views.clone_into(&mut self.views);
        self.detail = frame.detail;
        if self.allowance.begin_frame() {
            self.jobs = Vec::new();
        }
        if self.detail.ranges {
            let scene = scene_of(streaming, self.detail, self.culler);
            self.ranges.resize_with(self.ranges.len().max(self.views.len()), ViewRanges::default);
            for (index, (view, ranges)) in self.views.iter().zip(&mut self.ranges).enumerate() {
                ranges.find(scene, view, streaming.drawn_for(index), &self.allowance);
            }
        }
        self.run_jobs(streaming);
        self.gather_lights(streaming);
    }

    fn run_jobs(&mut self, streaming: &Streaming) {
        let gainful = self.jobs.iter().map(|job| job.passed).sum::<usize>() / PLACEMENTS_PER_THREAD;
        let threads = match gainful.min(self.max_threads) {
            0 | 1 => 1,
            threads => threads.min(rayon::current_num_threads()),
        };
        // A view sees its cells unevenly, so there are more jobs than threads.
        self.jobs_per_view = if threads > 1 { (threads * 4).div_ceil(self.views.len().max(1)) } else { 1 };
        let (per_view, count) = (self.jobs_per_view, self.jobs_per_view * self.views.len());
        self.jobs.resize_with(self.jobs.len().max(count), CullJob::default);
        self.jobs[count..].iter_mut().for_each(|job| job.passed = 0);

        let scene = scene_of(streaming, self.detail, self.culler);
        let cull = |(index, job): (usize, &mut CullJob)| {
            let view = &self.views[index / per_view];
            // Only blended surfaces need sorting when the renderer culls, and only cameras draw those.
            if scene.detail.ranges && (view.is_shadow() || !scene.tables.has_blended) {
                return job.skip();
            }
            let drawn = streaming.drawn_for(index / per_view);
            let [start, end] = [0, 1].map(|next| drawn.len() * (index % per_view + next) / per_view);
            job.cull(scene, view, &drawn[start..end], &self.allowance);
        };
        if threads > 1 {
            self.jobs[..count].par_iter_mut().enumerate().for_each(cull);
        } else {
            self.jobs[..count].iter_mut().enumerate().for_each(cull);
        }
    }

    fn gather_lights(&mut self, streaming: &Streaming) {
        self.lights.clear();
        let cameras = || self.views.iter().enumerate().filter(|(_, view)| !view.is_shadow());
        for (index, view) in cameras() {
            let earlier = self.lights.len();
            let is_lit = |it: &&DrawnCell| it.has_lights && view.frustum.classify(&it.reach) != Containment::Outside;
            for drawn in streaming.drawn_for(index).iter().filter(is_lit) {
                let loaded = &streaming.cells.get(drawn.slot).loaded;
                let matters = |light: &Light| view.frustum.touches_sphere(light.position, light.range_m.into());
                let is_shown = |light: &Light| loaded.is_edited || !streaming.edited.overrides.hides(light.id);
                self.lights.extend(loaded.cell.lights().filter(matters).filter(is_shown));
            }
            if earlier > 0 {
                // Two cameras may see the same light.
                let name = |light: &Light| (light.id, light.position.to_array().map(f64::to_bits));
                self.lights.sort_unstable_by_key(name);
                self.lights.dedup_by_key(|light| name(light));
            }
        }
    }

    fn jobs_of(&self, view: usize) -> &[CullJob] {
        &self.jobs[view * self.jobs_per_view..][..self.jobs_per_view]
    }

    pub fn has_content(&self, streaming: &Streaming, settings: &SceneParseSettings) -> bool {
        let has_sorted = || self.jobs_of(settings.view).iter().any(|job| !job.blocks.is_empty());
        settings.content.non_terrain
            && settings.view < self.views.len()
            && match settings.filter {
                BatchFilter::Blended => streaming.tables.has_blended && has_sorted(),
                _ if self.detail.ranges => !self.ranges[settings.view].is_empty(),
                _ => has_sorted(),
            }
    }

    pub fn emit(&mut self, streaming: &Streaming, settings: &SceneParseSettings, list: &mut DrawList) {
        let _span = tracing::info_span!("emit").entered();
        let view = &self.views[settings.view];
        if self.detail.ranges && settings.filter != BatchFilter::Blended {
            let scene = scene_of(streaming, self.detail, self.culler);
            self.range_emitter.emit(scene, view, &self.ranges[settings.view], settings.filter, list);
        } else {
            let jobs = &self.jobs[settings.view * self.jobs_per_view..][..self.jobs_per_view];
            self.emitter.emit((&streaming.cells, &streaming.tables), jobs, settings.filter, view.eye, list);
        }
    }

    pub fn shadow_version(&self, streaming: &Streaming, view: &View) -> Option<u64> {
        let index = self.views.iter().position(|known| known.has_camera_of(view))?;
        let casts =
            |it: &&DrawnCell| view.content.non_terrain && view.frustum.classify(&it.reach) != Containment::Outside;
        let casters = streaming.drawn_for(index).iter().filter(casts).map(|drawn| {
            let held = streaming.cells.get(drawn.slot);
            let models = streaming.tables.version(&held.binding);
            (held.loaded.id, &held.hidden, drawn.fade.coverage().to_bits(), models, self.detail.lod)
        });
        // A list that was cut short may lack casters.
        self.is_settled().then(|| version_of(casters))
    }
}

fn scene_of(streaming: &Streaming, detail: Detail, culler: Culler) -> Scene<'_> {
    Scene { cells: &streaming.cells, tables: &streaming.tables, detail, culler }
}
