//! All of a world's managers as one scene parser.

use timberline_scene::{
    Camera, Composite, DrawList, Frame, GlobalLighting, ISceneParser, Light, SceneParseSettings, ShadowProjections,
    ToneMapping,
};

use crate::{PlacementsManager, TerrainManager, TreeManager, World};

/// Past this, haze hides whether a valley is in shadow.
const TERRAIN_SHADOW_M: f64 = 40_000.0;

/// Everything in a compiled world: its placements, its forests and its ground.
#[non_exhaustive]
pub struct WorldScene {
    /// It also holds the camera, the time and the lighting.
    pub placements: PlacementsManager,
    /// Procedural forests and ground cover.
    pub trees: TreeManager,
    /// The ground.
    pub terrain: TerrainManager,
}

impl WorldScene {
    /// With the world's own lighting, and its own camera if it has one.
    pub fn new(world: &World) -> Self {
        let mut placements = PlacementsManager::new(world);
        if let Some([min, max]) = world.index().description.settings.terrain_bounds {
            let width_m = (max[0] - min[0]).hypot(max[1] - min[1]);
            placements.shadow_projections_mut().terrain_distance_m = width_m.min(TERRAIN_SHADOW_M) as f32;
        }
        Self { placements, trees: TreeManager::new(world), terrain: TerrainManager::new(world) }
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
    }

    fn is_settled(&self) -> bool {
        self.placements.is_settled() && self.trees.is_settled() && self.terrain.is_settled()
    }

    fn has_content(&self, settings: &SceneParseSettings) -> bool {
        self.placements.has_content(settings) || self.trees.has_content(settings) || self.terrain.has_content(settings)
    }

    fn execute_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        self.parts().execute_scene(settings, list);
    }

    fn execute_shadow_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        self.parts().execute_shadow_scene(settings, list);
    }
}
