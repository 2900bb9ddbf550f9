//! The manager of placed objects.
//!
//! A frame goes through four steps. `tables` streams the models of the cells that are held, `select` walks the index
//! for the cells to hold and draw, `cull` sorts what each view sees into buckets, and `emit` copies those into lists.
//! For a renderer that culls, `ranges` takes the place of the last two.

mod buckets;
mod cells;
mod cull;
mod edited;
mod emit;
mod groups;
mod inspect;
mod ranges;
mod select;
mod swaps;
mod tables;
mod weather;

use std::sync::Arc;

use glam::DVec3;
use rayon::prelude::*;
use timberline_scene::{
    BatchFilter, Camera, Detail, DrawList, Frame, GlobalLighting, ISceneParser, Light, SceneParseSettings,
    ShadowProjections, ToneMapping, View,
};
use timberline_spatial::{Containment, Culler};

pub use cells::CellEvent;
pub use inspect::CellState;

use crate::stream::Client;
use crate::{World, version_of};
use cells::{Cells, DrawnCell};
use cull::{Scene, Share};
use edited::Edited;
use emit::Emitter;
use ranges::Ranger;
use select::{Selection, Sunlight, Tree, Walk};
use swaps::Swaps;
use tables::Tables;
use weather::Weather;

/// A thread takes tens of microseconds to wake, in which one could sort about this many placements.
const PLACEMENTS_PER_THREAD: usize = 100_000;
/// While the camera moves, the detail of models is reconsidered every so many frames.
const MODEL_PLAN_FRAMES: u32 = 8;

/// Streams, culls and draws a world's placements. It also gives the camera, time and lighting, so it goes first in a
/// [`Composite`](timberline_scene::Composite).
pub struct PlacementsManager {
    camera: Camera,
    time_s: f64,
    weather: Weather,
    shadow_projections: ShadowProjections,

    model_client: Client,
    tables: Tables,
    frames_since_model_plan: u32,

    cell_client: Client,
    cells: Cells,
    tree: Option<Tree>,
    /// A recompiled world that is still loading.
    next_tree: Option<Tree>,
    sunlight: Option<Sunlight>,
    /// Where the eye was at the last walk.
    walked_at: DVec3,
    selection: Selection,
    swaps: Swaps,
    edited: Edited,
    /// Whether the last frame left nothing to be planned in the next.
    settled: bool,
    /// Whether the first load is over.
    has_settled: bool,

    culler: Culler,
    max_threads: usize,
    /// For each view in turn, `shares_per_view` of them.
    shares: Vec<Share>,
    shares_per_view: usize,
    /// How many of the views the shares are for.
    sorted_views: usize,
    views: Vec<View>,
    detail: Detail,
    lights: Vec<Light>,
    emitter: Emitter,
    ranger: Ranger,
}

impl PlacementsManager {
    /// With the world's own lighting, and its own camera if it has one.
    pub fn new(world: &World) -> Self {
        let index = world.index();
        let settings = &index.description.settings;
        Self {
            camera: settings.camera.map_or_else(Camera::default, Camera::from),
            time_s: 0.0,
            weather: Weather::new(settings),
            shadow_projections: ShadowProjections::default(),
            model_client: Client::new(world),
            tables: Tables::new(),
            frames_since_model_plan: 0,
            cell_client: Client::new(world),
            cells: Cells::default(),
            tree: None,
            next_tree: None,
            sunlight: None,
            walked_at: DVec3::ZERO,
            selection: Selection::default(),
            swaps: Swaps::default(),
            edited: Edited::default(),
            settled: false,
            has_settled: false,
            culler: Culler::default(),
            max_threads: usize::MAX,
            shares: Vec::new(),
            shares_per_view: 1,
            sorted_views: 0,
            views: Vec::new(),
            detail: Detail::default(),
            lights: Vec::new(),
            emitter: Emitter::default(),
            ranger: Ranger::default(),
        }
    }

    /// Its world.
    pub fn world(&self) -> &World {
        self.cell_client.world()
    }

    /// Sets what [`camera`](ISceneParser::camera) gives.
    pub fn set_camera(&mut self, camera: Camera) {
        self.camera = camera;
    }

    /// Sets what [`time_s`](ISceneParser::time_s) gives.
    pub fn set_time_s(&mut self, time_s: f64) {
        self.time_s = time_s;
    }

    /// Sun, sky and weather. The sun also decides which casters beyond the far plane are loaded. A hot reload replaces
    /// this and the tone mapping only if it changes the world's settings.
    pub fn lighting_mut(&mut self) -> &mut GlobalLighting {
        &mut self.weather.lighting
    }

    /// Exposure and tone curve.
    pub fn tone_mapping_mut(&mut self) -> &mut ToneMapping {
        &mut self.weather.tone_mapping
    }

    /// The reach of the sun's shadows.
    pub fn shadow_projections_mut(&mut self) -> &mut ShadowProjections {
        &mut self.shadow_projections
    }

    /// Caps the threads that cull. By default a frame that is large enough to gain uses all of rayon's.
    pub fn set_max_threads(&mut self, threads: usize) {
        self.max_threads = threads.max(1);
    }

    /// The cells that came and went in the last `prepare_scene`.
    pub fn events(&self) -> &[CellEvent] {
        &self.cells.events
    }

    /// True if what the cells can draw may have changed.
    fn plan_models(&mut self, frame: &mut Frame<'_>) -> bool {
        let mut stream = self.model_client.stream(frame);
        self.frames_since_model_plan += 1;
        let outdated = stream.is_stale() && self.tables.refines;
        let due = outdated && self.frames_since_model_plan >= MODEL_PLAN_FRAMES;
        if !(due || stream.have_items_changed() || self.cells.changed || self.tables.unfinished) {
            self.settled = !outdated;
            return false;
        }
        let _span = tracing::info_span!("plan models").entered();
        self.cells.changed = false;
        stream.replan();
        (self.frames_since_model_plan, self.settled) = (0, true);
        self.tables.plan(&mut stream, &mut self.cells)
    }

    fn plan_cells(&mut self, frame: &mut Frame<'_>, models_changed: bool) {
        let to_sun = self.weather.lighting.to_sun.as_dvec3();
        let sunlight = Sunlight { to_sun, shadow_distance_m: self.shadow_projections.distance_m };
        let mut stream = self.cell_client.stream(frame);
        let strayed = stream.focus().eye.distance(self.walked_at) > select::SLACK_M.into();
        let relit = self.sunlight.replace(sunlight) != Some(sunlight) && stream.focus().range_m.is_finite();
        if strayed || relit || models_changed || stream.is_stale() && !stream.has_only_moved() {
            self.walked_at = stream.focus().eye;
            let _span = tracing::info_span!("plan cells").entered();
            stream.replan();
            let latest = stream.index().clone();
            let tree = self.tree.get_or_insert_with(|| Tree::new(&stream));
            if !Arc::ptr_eq(&self.next_tree.as_ref().unwrap_or(tree).index, &latest) {
                self.next_tree = Some(Tree::new(&stream));
            }
            self.cells.plan += 1;
            self.selection.rewind((0, 0));
            self.selection.absent.clear();
            let (cells, selection) = (&mut self.cells, &mut self.selection);
            let mut walk = Walk::new(&mut stream, cells, selection, sunlight);
            if let Some(next) = &mut self.next_tree {
                walk.tree(next);
                // With no room for both versions, the old one goes at once.
                if walk.loading == 0 || walk.stream.is_short_of_memory() {
                    self.tree = self.next_tree.take();
                } else {
                    walk.selection.rewind((0, 0));
                    walk.keeps_only = true;
                    walk.tree(tree);
                }
            } else {
                walk.tree(tree);
            }
            self.swaps.outgoing().for_each(|place| walk.keep(place));
            self.edited.hold(&stream, self.walked_at, &mut self.cells, &mut self.selection.drawn);
            self.cells.sweep();
            self.cells.iter_mut().for_each(|held| self.edited.mask(held));

            let cells = &mut self.cells;
            let name = |place| (cells.get(place).record.key, cells.get(place).record.file);
            let drawn = &mut self.selection.drawn;
            drawn.sort_unstable_by(|a, b| {
                a.distance_m.total_cmp(&b.distance_m).then_with(|| name(a.place).cmp(&name(b.place)))
            });
            drawn.iter().for_each(|drawn| cells.get_mut(drawn.place).drawn_in = Some(cells.plan));
            self.swaps.follow(drawn, cells, frame.detail.fade && self.has_settled);

            self.settled &= !self.weather.plan(&mut stream);
        }
        let in_view =
            |reach: &&_| frame.views.first().is_some_and(|it| it.frustum.classify(reach) != Containment::Outside);
        if self.has_settled {
            stream.count_late(self.selection.missing.iter().filter(in_view).count() as u64);
        }
    }

    fn cull(&mut self, frame: &Frame<'_>) {
        let _span = tracing::info_span!("cull").entered();
        frame.views.clone_into(&mut self.views);
        // Only blended surfaces need sorting when the renderer culls, and only the camera draws those.
        let sorted_views = if frame.detail.ranges { usize::from(self.tables.has_blended) } else { usize::MAX };
        (self.sorted_views, self.detail) = (sorted_views.min(frame.views.len()), frame.detail);
        let (views, drawn) = (&frame.views[..self.sorted_views], &self.selection.drawn);
        let gainful = self.shares.iter().map(|share| share.passed).sum::<usize>() / PLACEMENTS_PER_THREAD;
        let threads = match gainful.min(self.max_threads) {
            0 | 1 => 1,
            threads => threads.min(rayon::current_num_threads()),
        };
        // A view sees its cells unevenly, so there are more shares than threads.
        self.shares_per_view = if threads > 1 { (threads * 4).div_ceil(views.len().max(1)) } else { 1 };
        let (per_view, count) = (self.shares_per_view, self.shares_per_view * views.len());
        self.shares.resize_with(self.shares.len().max(count), Share::default);
        self.shares[count..].iter_mut().for_each(|share| share.passed = 0);

        let scene = Scene { cells: &self.cells, tables: &self.tables, detail: frame.detail, culler: self.culler };
        let cull = |(index, share): (usize, &mut Share)| {
            let [start, end] = [0, 1].map(|next| drawn.len() * (index % per_view + next) / per_view);
            share.cull(scene, &views[index / per_view], &drawn[start..end]);
        };
        if threads > 1 {
            self.shares[..count].par_iter_mut().enumerate().for_each(cull);
        } else {
            self.shares[..count].iter_mut().enumerate().for_each(cull);
        }
    }

    fn gather_lights(&mut self, views: &[View]) {
        self.lights.clear();
        let lit = || views.iter().filter(|view| !view.is_shadow()).map(|view| &view.frustum);
        for drawn in self.selection.drawn.iter().filter(|drawn| drawn.has_lights) {
            if lit().any(|frustum| frustum.classify(&drawn.reach) != Containment::Outside) {
                let matters = |light: &Light| lit().any(|it| it.touches_sphere(light.position, light.range_m.into()));
                let loaded = &self.cells.get(drawn.place).loaded;
                let stands = |light: &Light| loaded.is_edited || !self.edited.overrides.hides(light.id);
                self.lights.extend(loaded.cell.lights().filter(matters).filter(stands));
            }
        }
    }

    fn shares(&self, view: usize) -> &[Share] {
        if view < self.sorted_views { &self.shares[view * self.shares_per_view..][..self.shares_per_view] } else { &[] }
    }
}

impl ISceneParser for PlacementsManager {
    fn camera(&self) -> Camera {
        self.camera
    }

    fn time_s(&self) -> f64 {
        self.time_s
    }

    fn light_count(&self) -> usize {
        self.lights.len()
    }

    fn light(&self, index: usize) -> Light {
        self.lights.get(index).copied().unwrap_or_default()
    }

    fn global_lighting(&self) -> GlobalLighting {
        self.weather.lighting.clone()
    }

    fn shadow_projections(&self) -> ShadowProjections {
        self.shadow_projections
    }

    fn tone_mapping(&self) -> ToneMapping {
        self.weather.tone_mapping
    }

    fn prepare_scene(&mut self, frame: &mut Frame<'_>) {
        self.cells.events.clear();
        self.has_settled |= self.is_settled();
        // Edits that a recompile has taken in are shown until its cells are.
        let is_current = self.tree.as_ref().is_none_or(|tree| Arc::ptr_eq(&tree.index, &self.world().index()));
        let overrides = if is_current { self.world().overrides() } else { self.edited.overrides.clone() };
        let edits_changed = self.edited.follow(overrides, frame, &mut self.cells);
        let models_changed = self.plan_models(frame);
        self.plan_cells(frame, models_changed || edits_changed);
        self.swaps.advance(&mut self.selection.drawn, &mut self.cells);
        self.cull(frame);
        self.gather_lights(frame.views);
    }

    fn is_settled(&self) -> bool {
        let planned = self.settled && !self.cells.changed && !self.tables.unfinished && self.next_tree.is_none();
        planned && !self.swaps.is_active() && self.model_client.is_settled() && self.cell_client.is_settled()
    }

    fn has_content(&self, settings: &SceneParseSettings) -> bool {
        let is_sorted = || self.shares(settings.view).iter().any(|share| !share.buckets.filled().is_empty());
        settings.content.non_terrain
            && match settings.filter {
                BatchFilter::Blended => self.tables.has_blended && is_sorted(),
                _ if self.detail.ranges => settings.view < self.views.len() && !self.selection.drawn.is_empty(),
                _ => is_sorted(),
            }
    }

    fn execute_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        if !self.has_content(settings) {
            return;
        }
        let (_span, view) = (tracing::info_span!("emit").entered(), &self.views[settings.view]);
        if self.detail.ranges && settings.filter != BatchFilter::Blended {
            let scene = Scene { cells: &self.cells, tables: &self.tables, detail: self.detail, culler: self.culler };
            self.ranger.emit(scene, view, &self.selection.drawn, settings.filter, list);
        } else {
            let shares = &self.shares[settings.view * self.shares_per_view..][..self.shares_per_view];
            self.emitter.emit((&self.cells, &self.tables), shares, settings.filter, view.eye, list);
        }
    }

    fn shadow_version(&self, view: &View) -> Option<u64> {
        let casts =
            |cell: &&DrawnCell| view.content.non_terrain && view.frustum.classify(&cell.reach) != Containment::Outside;
        let cells = self.selection.drawn.iter().filter(casts).map(|cell| self.cells.get(cell.place));
        Some(version_of(cells.map(|held| {
            (
                held.loaded.id,
                &held.hidden,
                held.fade.coverage().to_bits(),
                self.tables.version(&held.binding),
                self.detail.lod,
            )
        })))
    }
}
