//! All of a world's managers as one scene parser.

use glam::DVec3;
use timberline_scene::{
    Camera, Composite, DrawList, Frame, GlobalLighting, ISceneParser, Light, SceneParseSettings, ShadowProjections,
    ToneMapping, View,
};

use super::environment::{Environment, WeatherStreamer, start_camera};
use super::foliage::TreeManager;
use super::placements::PlacementsManager;
use super::terrain::TerrainManager;
use crate::version_of;
use crate::world::World;

/// The terrain shades itself for twice the world's width up to the first of these, so that a camera outside a small
/// world sees that too, and for once its width up to the second.
const TERRAIN_SHADOW_M: [f64; 2] = [40_000.0, 400_000.0];

/// How far objects cast shadows for a camera near the ground, without and with forests.
const SHADOW_M: [f64; 2] = [1000.0, 2000.0];
/// A world smaller than this is a model on a table, and gets finer shadows.
const SMALL_WORLD_M: f64 = 100.0;

/// Everything in a compiled world: its placements, its forests and its ground, under one sun and one clock.
#[non_exhaustive]
pub struct WorldScene {
    /// Time, sun and weather. A hot reload replaces only the parts whose settings it changes.
    pub environment: Environment,
    /// The placed objects.
    pub placements: PlacementsManager,
    /// Procedural forests and ground cover.
    pub trees: TreeManager,
    /// The ground.
    pub terrain: TerrainManager,
    /// Whether the reach of shadows goes by the world's size and each camera's height, as it does at first, or by
    /// [`Environment::shadows`].
    pub fits_shadows: bool,
    camera: Camera,
    weather: WeatherStreamer,
    /// The fitted reach depends on the landscape, which may have arrived after the renderer asked.
    shadows_changed: bool,
}

impl WorldScene {
    /// With the world's own lighting, and its own camera if it has one.
    pub fn new(world: &World) -> Self {
        let environment = Environment::of(&world.index().description.settings);
        Self {
            weather: WeatherStreamer::new(world, environment.clone()),
            environment,
            placements: PlacementsManager::new(world),
            trees: TreeManager::new(world),
            terrain: TerrainManager::new(world),
            fits_shadows: true,
            camera: start_camera(world),
            shadows_changed: false,
        }
    }

    /// Its world.
    pub fn world(&self) -> &World {
        self.placements.world()
    }

    /// Moves the camera.
    pub fn set_camera(&mut self, camera: Camera) {
        self.camera = camera;
    }

    /// Sets the time that drives wind and waves.
    pub fn set_time_s(&mut self, time_s: f64) {
        self.environment.time_s = time_s;
    }

    /// In powers of two, since shadows shimmer while their reach changes.
    fn fitted_shadows(&self, eye: DVec3) -> ShadowProjections {
        let index = self.world().index();
        let (bounds, mut fitted) = (index.bounds(), ShadowProjections::default());
        let width_m = if bounds.is_empty() { f64::INFINITY } else { bounds.size().length() };
        let usual_m = SHADOW_M[usize::from(self.trees.has_forests())];
        let gap_m = self.terrain.clearance_m(eye).unwrap_or_else(|| bounds.distance(eye));
        let wanted_m = if width_m < SMALL_WORLD_M && !self.trees.has_forests() {
            4.0 * (bounds.distance(eye) + width_m)
        } else {
            (3.0 * gap_m).max(usual_m)
        };
        fitted.distance_m = (usual_m * (wanted_m / usual_m).log2().ceil().clamp(-16.0, 3.0).exp2()) as f32;
        if index.description.settings.terrain_bounds.is_some() {
            fitted.terrain_distance_m =
                (2.0 * width_m).min(TERRAIN_SHADOW_M[0]).max(width_m.min(TERRAIN_SHADOW_M[1])) as f32;
        }
        fitted
    }

    /// The ground comes last: it is costly to shade, and much of it is hidden by then.
    fn parts(&mut self) -> Composite<'_, 3> {
        Composite::new([&mut self.placements, &mut self.trees, &mut self.terrain])
    }
}

impl ISceneParser for WorldScene {
    fn camera(&self) -> Camera {
        self.camera
    }

    fn time_s(&self) -> f64 {
        self.environment.time_s
    }

    fn light_count(&self) -> usize {
        self.placements.light_count()
    }

    fn light(&self, index: usize) -> Light {
        self.placements.light(index)
    }

    fn global_lighting(&self) -> GlobalLighting {
        self.environment.lighting.clone()
    }

    fn shadow_projections(&self) -> ShadowProjections {
        self.shadow_projections_for(&self.camera)
    }

    fn shadow_projections_for(&self, camera: &Camera) -> ShadowProjections {
        if self.fits_shadows { self.fitted_shadows(camera.eye) } else { self.environment.shadows }
    }

    fn tone_mapping(&self) -> ToneMapping {
        self.environment.tone_mapping
    }

    fn prepare_scene(&mut self, frame: &mut Frame<'_>) {
        self.weather.update(&mut self.environment, frame);
        self.trees.prepare_scene(frame);
        self.terrain.prepare_scene(frame);
        self.terrain.follow_trees(&self.trees);
        if self.fits_shadows {
            // Casters are loaded for the camera whose shadows reach the farthest.
            let fitted = frame.views.iter().filter(|view| !view.is_shadow()).map(|view| self.fitted_shadows(view.eye));
            let fitted = fitted.max_by(|a, b| a.distance_m.total_cmp(&b.distance_m)).unwrap_or_default();
            self.shadows_changed = std::mem::replace(&mut self.environment.shadows, fitted) != fitted;
        }
        self.placements.prepare_in(&self.environment, frame);
    }

    fn is_settled(&self) -> bool {
        let managers = [self.placements.is_settled(), self.trees.is_settled(), self.terrain.is_settled()];
        !(self.fits_shadows && self.shadows_changed) && self.weather.is_settled() && managers == [true; 3]
    }

    fn has_content(&self, settings: &SceneParseSettings) -> bool {
        self.placements.has_content(settings) || self.trees.has_content(settings) || self.terrain.has_content(settings)
    }

    fn execute_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        self.parts().execute_scene(settings, list);
    }

    fn shadow_version(&self, view: &View) -> Option<u64> {
        let parts = [
            self.placements.shadow_version(view)?,
            self.trees.shadow_version(view)?,
            self.terrain.shadow_version(view)?,
        ];
        Some(version_of(parts.into_iter().enumerate()))
    }

    fn execute_shadow_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        self.parts().execute_shadow_scene(settings, list);
    }
}
