//! All of a world's managers as one scene parser.

use glam::DVec3;
use timberline_scene::{
    Camera, Composite, DrawList, Frame, GlobalLighting, ISceneParser, Light, SceneParseSettings, ShadowProjections,
    ToneMapping, View,
};

use crate::{PlacementsManager, TerrainManager, TreeManager, World, version_of};

/// Past this, haze hides whether a valley is in shadow.
const TERRAIN_SHADOW_M: f64 = 40_000.0;

/// How far objects cast shadows for a camera near the ground, without and with forests.
const SHADOW_M: [f64; 2] = [1000.0, 2000.0];
/// A world smaller than this is a model on a table, and gets finer shadows.
const SMALL_WORLD_M: f64 = 100.0;

/// Everything in a compiled world: its placements, its forests and its ground.
#[non_exhaustive]
pub struct WorldScene {
    /// It also holds the camera, the time and the lighting.
    pub placements: PlacementsManager,
    /// Procedural forests and ground cover.
    pub trees: TreeManager,
    /// The ground.
    pub terrain: TerrainManager,
    /// Whether each frame sets the reach of shadows by the world's size and the camera's height. It does at first.
    pub fits_shadows: bool,
    shadows_changed: bool,
}

impl WorldScene {
    /// With the world's own lighting, and its own camera if it has one.
    pub fn new(world: &World) -> Self {
        let (placements, trees, terrain) =
            (PlacementsManager::new(world), TreeManager::new(world), TerrainManager::new(world));
        Self { placements, trees, terrain, fits_shadows: true, shadows_changed: false }
    }

    /// Its world.
    pub fn world(&self) -> &World {
        self.placements.world()
    }

    /// Moves the camera.
    pub fn set_camera(&mut self, camera: Camera) {
        self.placements.set_camera(camera);
    }

    /// Sets the time that drives wind and waves.
    pub fn set_time_s(&mut self, time_s: f64) {
        self.placements.set_time_s(time_s);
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
            fitted.terrain_distance_m = (2.0 * width_m).min(TERRAIN_SHADOW_M) as f32;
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
        self.placements.camera()
    }

    fn time_s(&self) -> f64 {
        self.placements.time_s()
    }

    fn light_count(&self) -> usize {
        self.placements.light_count()
    }

    fn light(&self, index: usize) -> Light {
        self.placements.light(index)
    }

    fn global_lighting(&self) -> GlobalLighting {
        self.placements.global_lighting()
    }

    fn shadow_projections(&self) -> ShadowProjections {
        self.placements.shadow_projections()
    }

    fn tone_mapping(&self) -> ToneMapping {
        self.placements.tone_mapping()
    }

    fn prepare_scene(&mut self, frame: &mut Frame<'_>) {
        self.parts().prepare_scene(frame);
        self.terrain.set_tree_reach(self.trees.reach_m());
        let fitted = self.fits_shadows.then(|| self.fitted_shadows(frame.camera.eye));
        let shadows = self.placements.shadow_projections_mut();
        self.shadows_changed = fitted.is_some_and(|fitted| std::mem::replace(shadows, fitted) != fitted);
    }

    fn is_settled(&self) -> bool {
        !self.shadows_changed && self.placements.is_settled() && self.trees.is_settled() && self.terrain.is_settled()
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
