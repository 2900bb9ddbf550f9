//! What each view of a frame sees of the cells that are held.

use rayon::prelude::*;
use timberline_scene::{BatchFilter, Detail, DrawList, Frame, Light, SceneParseSettings, View};
use timberline_spatial::{Containment, Culler};

use super::cells::DrawnCell;
use super::cull::{CullJob, Scene, is_in_view};
use super::emit::{Emitter, Request};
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
    /// The first `listing_jobs` share the cells that are listed. If the renderer culls the others and any surface blends,
    /// as many again sort those for the blended lists.
    jobs: Vec<CullJob>,
    listing_jobs: usize,
    all_jobs: usize,
    /// Whether the jobs have sorted their own words, for several lists or to be merged.
    is_sorted: bool,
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
            listing_jobs: 0,
            all_jobs: 0,
            is_sorted: false,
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
        // The views see their cells unevenly, so there are more jobs than threads.
        let shares = if threads > 1 { threads * 4 } else { 1 };
        let has_blended = streaming.tables.has_blended;
        self.listing_jobs = shares;
        self.all_jobs = if self.detail.ranges && has_blended { 2 * shares } else { shares };
        self.is_sorted = self.all_jobs > 1 || has_blended;
        self.jobs.resize_with(self.jobs.len().max(self.all_jobs), CullJob::default);
        self.jobs[self.all_jobs..].iter_mut().for_each(|job| job.passed = 0);

        let scene = scene_of(streaming, self.detail, self.culler);
        let cull = |(number, job): (usize, &mut CullJob)| {
            let lists = number < shares;
            job.begin(scene, self.views.len());
            for (viewpoint, selection) in streaming.selections.iter().enumerate() {
                let [start, end] = [0, 1].map(|next| selection.drawn.len() * (number % shares + next) / shares);
                let own = |&(index, view): &(usize, &View)| {
                    streaming.viewpoint_of(index) == viewpoint && (lists || !view.is_shadow())
                };
                for drawn in &selection.drawn[start..end] {
                    for view in self.views.iter().enumerate().filter(own).filter(|view| is_in_view(view.1, drawn)) {
                        if lists == (!scene.detail.ranges || scene.cells.get(drawn.slot).is_always_listed()) {
                            job.cull(scene, view, drawn, &self.allowance);
                        }
                    }
                }
            }
            for culled in job.views[..self.views.len()].iter_mut() {
                if self.is_sorted { culled.buckets.sort() } else { culled.buckets.finish() }
            }
        };
        if threads > 1 {
            self.jobs[..self.all_jobs].par_iter_mut().enumerate().for_each(cull);
        } else {
            self.jobs[..self.all_jobs].iter_mut().enumerate().for_each(cull);
        }
    }

    fn gather_lights(&mut self, streaming: &Streaming) {
        self.lights.clear();
        let cameras = || self.views.iter().enumerate().filter(|(_, view)| !view.is_shadow());
        for (index, view) in cameras() {
            let earlier = self.lights.len();
            let is_lit = |it: &&DrawnCell| it.has_lights && view.frustum.classify(&it.reach) != Containment::Outside;
            for drawn in streaming.drawn_for(index).iter().filter(is_lit) {
                let held = streaming.cells.get(drawn.slot);
                let loaded = &held.loaded;
                let are_on = (0..).zip(loaded.cell.lights()).filter(|it| held.shows(loaded.cell.light_layer(it.0)));
                let matters = |light: &Light| view.frustum.touches_sphere(light.position, light.range_m.into());
                let is_shown = |light: &Light| loaded.is_edited || !streaming.edited.overrides.hides(light.id);
                self.lights.extend(are_on.map(|it| it.1).filter(matters).filter(is_shown));
            }
            if earlier > 0 {
                // Two cameras may see the same light.
                let name = |light: &Light| (light.id, light.position.to_array().map(f64::to_bits));
                self.lights.sort_unstable_by_key(name);
                self.lights.dedup_by_key(|light| name(light));
            }
        }
    }

    fn jobs_for(&self, filter: BatchFilter) -> usize {
        if filter == BatchFilter::Blended { self.all_jobs } else { self.listing_jobs }
    }

    fn has_listed(&self, settings: &SceneParseSettings) -> bool {
        self.jobs[..self.jobs_for(settings.filter)].iter().any(|job| !job.views[settings.view].blocks.is_empty())
    }

    pub fn has_content(&self, streaming: &Streaming, settings: &SceneParseSettings) -> bool {
        settings.content.non_terrain
            && settings.view < self.views.len()
            && match settings.filter {
                BatchFilter::Blended => streaming.tables.has_blended && self.has_listed(settings),
                _ => self.has_listed(settings) || self.detail.ranges && !self.ranges[settings.view].is_empty(),
            }
    }

    pub fn emit(&mut self, streaming: &Streaming, settings: &SceneParseSettings, list: &mut DrawList) {
        let _span = tracing::info_span!("emit").entered();
        let view = &self.views[settings.view];
        if self.has_listed(settings) {
            let request = Request {
                cells: &streaming.cells,
                tables: &streaming.tables,
                dense: &streaming.dense,
                view: settings.view,
                seen_from: view,
                detail: self.detail,
                filter: settings.filter,
                is_sorted: self.is_sorted,
            };
            let jobs = self.jobs_for(settings.filter);
            self.emitter.emit(&request, &mut self.jobs[..jobs], list);
        }
        if self.detail.ranges && settings.filter != BatchFilter::Blended {
            let scene = scene_of(streaming, self.detail, self.culler);
            self.range_emitter.emit(scene, view, &self.ranges[settings.view], settings.filter, list);
        }
    }

    pub fn shadow_version(&self, streaming: &Streaming, view: &View) -> Option<u64> {
        let index = self.views.iter().position(|known| known.has_camera_of(view))?;
        let casters = streaming.drawn_for(index).iter().filter(|drawn| is_in_view(view, drawn)).map(|drawn| {
            let held = streaming.cells.get(drawn.slot);
            let models = (streaming.tables.version(&held.binding), streaming.dense.version(held));
            (held.loaded.id, &held.hidden, drawn.fade.coverage().to_bits(), models, self.detail.lod)
        });
        // A list that was cut short may lack casters.
        self.is_settled().then(|| version_of(casters))
    }
}

fn scene_of(streaming: &Streaming, detail: Detail, culler: Culler) -> Scene<'_> {
    Scene { cells: &streaming.cells, tables: &streaming.tables, detail, culler }
}
