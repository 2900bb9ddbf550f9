//! The scene parser of forests and ground cover.

use std::ops::Range;
use std::sync::Arc;

use glam::IVec2;
use timberline_format::landscape::{Landscape, Scatter};
use timberline_scene::{BatchFilter, Camera, DrawList, Frame, ISceneParser, SceneParseSettings, View, ViewKind};
use timberline_spatial::{Containment, Frustum};

use super::chunk::Chunk;
use super::draw::{Candidate, Emitter, Pass, candidates};
use super::forest::Forest;
use super::pages::NearPages;
use super::plots::{GrowthInputs, Plan};
use crate::edits::Overrides;
use crate::ground::{Plant, Scatterer, scatter_of};
use crate::managers::environment::start_camera;
use crate::managers::fate::Fate;
use crate::managers::landscape::want_landscape;
use crate::managers::models::StreamedSet;
use crate::managers::thinning::has_only_canopy;
use crate::stream::{Client, Key, Stream};
use crate::streamer::ListAllowance;
use crate::version_of;
use crate::world::World;

/// Draws a world's procedural forests and ground cover.
pub struct TreeManager {
    client: Client,
    /// With the world's settings revision that they are from.
    inputs: Option<(GrowthInputs, u64)>,
    pages: NearPages,
    /// One for each of the landscape's scatters.
    forests: Vec<Forest>,
    views: Vec<View>,
    allowance: ListAllowance,
    candidates: Vec<Candidate>,
    /// For each view and then each forest, its range of `candidates`.
    candidate_ranges: Vec<Range<usize>>,
    edits: Arc<Overrides>,
    uprooted: Vec<IVec2>,
    emitter: Emitter,
}

/// What chunks are grown from now, if the world has a landscape and that has loaded.
fn want_inputs(stream: &mut Stream<'_>, known: Option<(GrowthInputs, u64)>) -> Option<(GrowthInputs, u64)> {
    let (landscape, revision) = (want_landscape(stream)?, stream.settings_revision());
    let is_current = |(known, at): &(GrowthInputs, u64)| *at == revision && Arc::ptr_eq(&known.landscape, &landscape);
    known.filter(is_current).or_else(|| {
        let key = Key::file(&stream.index().description.settings.landscape?);
        let layers: Arc<[bool]> = stream.enabled_layers().into();
        Some((GrowthInputs { keys: [key, Key::of((key, &layers))], landscape: landscape.clone(), layers }, revision))
    })
}

fn plan(
    stream: &mut Stream<'_>,
    inputs: &mut Option<(GrowthInputs, u64)>,
    pages: &mut NearPages,
    forests: &mut Vec<Forest>,
) {
    let _span = tracing::info_span!("plan foliage").entered();
    // Priorities matter only when memory is short. A parallel camera has no distances to survey by.
    let is_parallel = stream.focus().viewpoints.iter().any(|viewpoint| viewpoint.parallel.is_some());
    let is_full = !stream.has_same_settings() || stream.is_short_of_memory() || is_parallel;
    stream.begin_plan();
    stream.replan_part(0);
    let old_keys = inputs.as_ref().map(|(inputs, _)| inputs.keys);
    *inputs = want_inputs(stream, inputs.take());
    forests.resize_with(inputs.as_ref().map_or(0, |(inputs, _)| inputs.landscape.scatters.len()), Forest::default);
    let mut used_parts = 1;
    if let Some((inputs, _)) = inputs {
        // Another landscape has other squares.
        if old_keys.is_some_and(|keys| keys[0] != inputs.keys[0]) {
            forests.iter_mut().for_each(|forest| forest.views.clear());
        }
        let is_full = pages.plan(stream, &inputs.landscape) || is_full || old_keys != Some(inputs.keys);
        let mut plan = Plan { stream, inputs, pages, is_full, next_part: used_parts, has_surveyed: false };
        forests.iter_mut().enumerate().for_each(|(index, forest)| forest.plan(&mut plan, index));
        used_parts = plan.next_part;
    } else if !pages.loaded.0.is_empty() {
        *pages = NearPages::default();
    }
    (used_parts..stream.parts()).for_each(|part| stream.replan_part(part));
}

impl TreeManager {
    /// A manager that draws nothing if the world has no forests.
    pub fn new(world: &World) -> Self {
        let client = Client::new(world);
        Self {
            allowance: client.list_allowance(),
            client,
            inputs: None,
            pages: NearPages::default(),
            forests: Vec::new(),
            views: Vec::new(),
            candidates: Vec::new(),
            candidate_ranges: Vec::new(),
            edits: Arc::default(),
            uprooted: Vec::new(),
            emitter: Emitter::default(),
        }
    }

    fn landscape(&self) -> Option<&Landscape> {
        self.inputs.as_ref().map(|(inputs, _)| &*inputs.landscape)
    }

    /// The scatters of trees, without those of ground cover.
    fn tree_forests(&self) -> impl Iterator<Item = &Forest> {
        let scatters = self.landscape().into_iter().flat_map(|landscape| &landscape.scatters);
        let is_trees = |(scatter, _): &(&Scatter, &Forest)| scatter.range_m.is_none();
        scatters.zip(&self.forests).filter(is_trees).map(|(_, forest)| forest)
    }

    /// For each viewpoint, the distance up to which no forest lacks trees because of the budget or a bad file.
    pub(in crate::managers) fn reaches_m(&self) -> impl Iterator<Item = f32> {
        (0..self.client.focus().viewpoints.len()).map(|viewpoint| {
            let seen = self.tree_forests().filter_map(|forest| forest.views.get(viewpoint));
            seen.map(|seen| seen.lost_from_m).fold(f32::INFINITY, f32::min)
        })
    }

    pub(in crate::managers) fn has_forests(&self) -> bool {
        self.landscape().is_some_and(|landscape| landscape.tree_height_m > 0.0)
    }

    /// Finds the chunks that each view may see, as far as the draw lists' share of the budget goes.
    fn find_candidates(&mut self) {
        if self.allowance.begin_frame() {
            self.emitter = Emitter::default();
        }
        self.candidates.clear();
        self.candidate_ranges.clear();
        let focus = self.client.focus();
        let words_per_plant = if focus.detail.ranges { ListAllowance::WORDS_PER_CANDIDATE } else { 1 };
        let landscape = self.inputs.as_ref().map(|(inputs, _)| &*inputs.landscape);
        let in_canopy = landscape.and_then(|it| it.canopy.as_ref()).map_or(0, |canopy| canopy.stands.len());
        for (index, view) in self.views.iter().enumerate() {
            let only_canopy = landscape.is_some_and(|landscape| has_only_canopy(landscape, view, focus.detail));
            for (scatter, forest) in self.forests.iter().enumerate() {
                let first = self.candidates.len();
                // Only the finest voxels could hold ground cover, so its shade would follow the camera.
                let is_cover = || landscape.is_some_and(|it| it.scatters[scatter].range_m.is_some());
                let is_left_out = only_canopy && scatter < in_canopy || view.kind == ViewKind::Voxels && is_cover();
                let is_drawn = view.content.non_terrain && !is_left_out;
                let seen = forest.views.get(focus.viewpoint_of(index)).filter(|_| is_drawn);
                let found = seen.into_iter().flat_map(|seen| candidates(seen, view, focus.detail));
                self.candidates.extend(found.filter(|it| self.allowance.take_at(it.count * words_per_plant, 0)));
                self.candidate_ranges.push(first..self.candidates.len());
            }
        }
    }

    /// Appends the plants that `settings` asks for, for a camera or for a shadow.
    pub fn execute_tree_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        let (Some((inputs, _)), true) = (&self.inputs, self.has_content(settings)) else { return };
        let focus = self.client.focus();
        let ranges = &self.candidate_ranges[settings.view * self.forests.len()..];
        for (index, (forest, range)) in self.forests.iter().zip(ranges).enumerate().filter(|it| !it.1.1.is_empty()) {
            self.uprooted.clear();
            if let Some(feet) = self.edits.uprooted.get(index) {
                let scatterer = Scatterer::new(&inputs.landscape, &inputs.layers, index);
                self.uprooted.extend(scatterer.iter().flat_map(|it| feet.iter().map(|&foot| it.cell_at(foot))));
            }
            let pass = Pass {
                forest,
                scatter: &inputs.landscape.scatters[index],
                seen: &forest.views[focus.viewpoint_of(settings.view)],
                candidates: &self.candidates[range.clone()],
                view: &self.views[settings.view],
                filter: settings.filter,
                has_tables: focus.detail.ranges,
                uprooted: &self.uprooted,
            };
            if settings.filter != BatchFilter::Blended || forest.sets.iter().any(StreamedSet::has_blended) {
                self.emitter.emit(&pass, list);
            }
        }
    }

    /// What the last frame did with a plant in its first camera's view.
    pub(crate) fn fate(&self, plant: &Plant) -> Fate {
        let found = scatter_of(plant.guid).zip(self.inputs.as_ref()).and_then(|(index, (inputs, _))| {
            let forest = self.forests.get(index)?;
            let camera = self.views.iter().find(|view| !view.is_shadow())?;
            Some((forest, forest.views.first()?, camera, Scatterer::new(&inputs.landscape, &inputs.layers, index)?))
        });
        let Some((forest, seen, camera, scatterer)) = found else { return Fate::Loading };
        let foot = plant.transform.translation;
        let distance_m = plant.bounds.center().distance(camera.eye) as f32;
        let presence = |(_, chunk): (_, &Chunk)| {
            let index = chunk.find(scatterer.cell_at(foot))?;
            Some(seen.kept.for_plants(&chunk.ranks, chunk.len()).presence(index, distance_m))
        };
        match seen.chunks_in(&Frustum::EVERYTHING).find_map(presence) {
            Some(presence) if presence > 0.0 => match forest.sets.iter().find(|set| *set.file() == plant.model_ref.set)
            {
                Some(set) => set.best_lod(plant.model_ref.index, 0).map_or_else(Fate::from, |_| Fate::Listed),
                None => Fate::Loading,
            },
            None if seen.missing.iter().any(|plot| plot.distance(foot) == 0.0) => Fate::Loading,
            None if distance_m >= seen.lost_from_m => Fate::Shed,
            _ => Fate::TooSmall,
        }
    }
}

impl ISceneParser for TreeManager {
    fn camera(&self) -> Camera {
        start_camera(self.client.world())
    }

    fn prepare_scene(&mut self, frame: &mut Frame<'_>) {
        frame.views.clone_into(&mut self.views);
        self.edits = self.client.world().overrides();
        let mut stream = self.client.stream(frame);
        if stream.is_stale() {
            plan(&mut stream, &mut self.inputs, &mut self.pages, &mut self.forests);
        }
        for (index, view) in self.views.iter().enumerate().filter(|(_, view)| !view.is_shadow()) {
            let viewpoint = stream.focus().viewpoint_of(index);
            let missing = self.forests.iter().filter_map(|it| it.views.get(viewpoint)).flat_map(|seen| &seen.missing);
            stream.count_late(missing.filter(|it| view.frustum.classify(it) != Containment::Outside).count() as u64);
        }
        drop(stream);
        self.find_candidates();
    }

    fn is_settled(&self) -> bool {
        self.client.is_settled() && self.allowance.is_settled()
    }

    fn has_content(&self, settings: &SceneParseSettings) -> bool {
        let ranges = self.candidate_ranges.iter().skip(settings.view * self.forests.len());
        let blends = |forest: &Forest| forest.sets.iter().any(StreamedSet::has_blended);
        let has_any = |(forest, range): (&Forest, &Range<usize>)| {
            !range.is_empty() && (settings.filter != BatchFilter::Blended || blends(forest))
        };
        settings.content.non_terrain && self.forests.iter().zip(ranges).any(has_any)
    }

    fn shadow_version(&self, view: &View) -> Option<u64> {
        let focus = self.client.focus();
        let viewpoint = focus.viewpoint_of(self.views.iter().position(|known| known.has_camera_of(view))?);
        // Ground cover ends before the distant cascades begin, but a lamp may stand in it.
        let has_cover = view.kind == ViewKind::LightShadow;
        let only_canopy = self.landscape().is_some_and(|landscape| has_only_canopy(landscape, view, focus.detail));
        let forests = self.forests.iter().filter(|_| has_cover).chain(self.tree_forests().filter(|_| !has_cover));
        let casters = forests.filter(|_| view.content.non_terrain && !only_canopy).flat_map(|forest| {
            let models: u64 = forest.sets.iter().map(StreamedSet::version).sum();
            let chunks = forest.views.get(viewpoint).into_iter().flat_map(|seen| seen.chunks_in(&view.frustum));
            chunks.map(move |(_, chunk)| (chunk.id, models, focus.detail.lod, self.edits.hidden_version))
        });
        // A list that was cut short may lack casters.
        self.allowance.is_settled().then(|| version_of(casters))
    }

    fn execute_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        self.execute_tree_scene(settings, list);
    }
}
