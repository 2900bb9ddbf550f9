//! The tree manager: forests and ground cover, grown while the world runs.
//!
//! Near plants are meshes and farther ones imposters, exactly as placed trees are. Beyond that they thin out, and the
//! terrain's shading takes over the share that is gone.

mod draw;
mod forest;
mod grove;
mod guid;
mod sow;
mod thinning;

use std::sync::Arc;

use timberline_format::landscape::Landscape;
use timberline_scene::{BatchFilter, Camera, Detail, DrawList, Frame, ISceneParser, SceneParseSettings, View};
use timberline_spatial::Containment;

pub use sow::Plant;
pub(crate) use sow::Sowing;
pub(crate) use thinning::thinning_distance_m;

use crate::edit::Overrides;
use crate::stream::{Client, Key};
use crate::terrain::want_landscape;
use crate::{Fate, StreamedSet, World, version_of};
use draw::{Buckets, Pass};
use forest::Forest;
use grove::Grove;

/// The scatter that a plant with this GUID would belong to.
pub(crate) fn scatter_of(guid: u64) -> Option<usize> {
    guid::place(guid).map(|(scatter, _)| scatter)
}

/// Draws a world's procedural forests and ground cover.
pub struct TreeManager {
    client: Client,
    camera: Camera,
    landscape: Option<Arc<Landscape>>,
    /// One for each of the landscape's scatters.
    forests: Vec<Forest>,
    views: Vec<View>,
    detail: Detail,
    edits: Arc<Overrides>,
    buckets: Buckets,
}

impl TreeManager {
    /// A manager that draws nothing if the world has no forests.
    pub fn new(world: &World) -> Self {
        Self {
            client: Client::new(world),
            camera: world.index().description.settings.camera.map(Camera::from).unwrap_or_default(),
            landscape: None,
            forests: Vec::new(),
            views: Vec::new(),
            detail: Detail::default(),
            edits: Arc::default(),
            buckets: Buckets::default(),
        }
    }

    /// Sets the camera, for when this is a scene's only or first parser.
    pub fn set_camera(&mut self, camera: Camera) {
        self.camera = camera;
    }

    /// The distance up to which no forest lacks trees because of the budget or a bad file; infinite if none does.
    pub fn reach_m(&self) -> f32 {
        let scatters = self.landscape.iter().flat_map(|landscape| &landscape.scatters);
        let forests = scatters.zip(&self.forests).filter(|(scatter, _)| scatter.range_m.is_none());
        forests.map(|(_, forest)| forest.lost_from_m).fold(f32::INFINITY, f32::min)
    }

    pub(crate) fn has_forests(&self) -> bool {
        self.landscape.as_ref().is_some_and(|landscape| landscape.tree_height_m > 0.0)
    }

    /// Appends the plants that `settings` asks for, for the camera or for a shadow.
    pub fn execute_tree_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        let (Some(landscape), Some(view), true) =
            (&self.landscape, self.views.get(settings.view), self.has_content(settings))
        else {
            return;
        };
        for (index, (forest, scatter)) in self.forests.iter().zip(&landscape.scatters).enumerate() {
            let uprooted = self.edits.uprooted.get(index).map_or(&[][..], Vec::as_slice);
            self.buckets.draw(
                forest,
                scatter,
                &Pass { view, filter: settings.filter, detail: self.detail, uprooted },
                list,
            );
        }
    }

    /// What the last frame did with a plant in its view.
    pub(crate) fn fate(&self, plant: &Plant) -> Fate {
        let (Some(forest), Some(view)) =
            (scatter_of(plant.guid).and_then(|it| self.forests.get(it)), self.views.first())
        else {
            return Fate::Loading;
        };
        let foot = plant.transform.translation;
        let distance_m = foot.distance(view.eye) as f32;
        let rank = |grove: &Arc<Grove>| Some(grove.ranks.start + grove.rank_step() * (grove.find(foot)? as f32 + 0.5));
        match forest.groves.iter().find_map(rank) {
            Some(rank) if rank < forest.thinning.kept(distance_m * distance_m) => {
                let mut sets = forest.sets.iter().filter(|set| *set.file() == plant.model_ref.set);
                sets.next().map_or(Fate::Loading, |set| {
                    set.best_lod(plant.model_ref.index, 0).map_or_else(Fate::from, |_| Fate::Listed)
                })
            }
            None if forest.missing.iter().any(|plot| plot.distance(foot) == 0.0) => Fate::Loading,
            None if distance_m >= forest.lost_from_m => Fate::Shed,
            _ => Fate::TooSmall,
        }
    }
}

impl ISceneParser for TreeManager {
    fn camera(&self) -> Camera {
        self.camera
    }

    fn prepare_scene(&mut self, frame: &mut Frame<'_>) {
        self.views.clear();
        self.views.extend_from_slice(frame.views);
        (self.detail, self.edits) = (frame.detail, self.client.world().overrides());
        let mut stream = self.client.stream(frame);
        if stream.is_stale() {
            stream.replan();
            self.landscape = want_landscape(&mut stream);
            self.forests.resize_with(self.landscape.as_ref().map_or(0, |it| it.scatters.len()), Forest::default);
            if let (Some(landscape), Some(file)) = (&self.landscape, stream.index().description.settings.landscape) {
                for (index, forest) in self.forests.iter_mut().enumerate() {
                    forest.plan(&mut stream, landscape, index, Key::file(&file));
                }
            }
        }
        let Some(camera) = self.views.first() else { return };
        let missing = self.forests.iter().flat_map(|forest| &forest.missing);
        stream.count_late(missing.filter(|bounds| camera.frustum.classify(bounds) != Containment::Outside).count() as u64);
    }

    fn is_settled(&self) -> bool {
        self.client.is_settled()
    }

    fn has_content(&self, settings: &SceneParseSettings) -> bool {
        let blends = |forest: &Forest| forest.sets.iter().any(StreamedSet::has_blended);
        let fits =
            |forest: &Forest| !forest.groves.is_empty() && (settings.filter != BatchFilter::Blended || blends(forest));
        settings.content.non_terrain && self.forests.iter().any(fits)
    }

    fn shadow_version(&self, view: &View) -> Option<u64> {
        // Ground cover ends before the distant cascades begin.
        let scatters = self.landscape.iter().flat_map(|landscape| &landscape.scatters);
        let forests =
            scatters.zip(&self.forests).filter(|(scatter, _)| view.content.non_terrain && scatter.range_m.is_none());
        Some(version_of(forests.flat_map(|(_, forest)| {
            let models: u64 = forest.sets.iter().map(StreamedSet::version).sum();
            let casts = |grove: &&Arc<Grove>| {
                view.frustum.classify(&grove.feet.grown(forest.plant_reach_m)) != Containment::Outside
            };
            forest
                .groves
                .iter()
                .filter(casts)
                .map(move |grove| (grove.instances, models, self.detail.lod, self.edits.hidden_version))
        })))
    }

    fn execute_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        self.execute_tree_scene(settings, list);
    }
}
