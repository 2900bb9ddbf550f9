//! The placements' scene parser.

use timberline_scene::{Camera, DrawList, Frame, ISceneParser, Light, SceneParseSettings, View};

use super::cells::CellEvent;
use super::select::Sunlight;
use super::streaming::Streaming;
use super::views::Culling;
use crate::managers::environment::{Environment, start_camera};
use crate::world::World;

/// Streams, culls and draws a world's placements, and gives their lights.
///
/// A [`WorldScene`](crate::WorldScene) runs one beside the other managers. On its own it is seen from the world's start
/// camera, and loads shadow casters for the world's own sun.
pub struct PlacementsManager {
    pub(super) streaming: Streaming,
    pub(super) culling: Culling,
    /// For when no scene says where the sun is.
    own_sunlight: Sunlight,
}

fn sunlight_of(environment: &Environment) -> Sunlight {
    Sunlight { to_sun: environment.lighting.to_sun.as_dvec3(), shadow_distance_m: environment.shadows.distance_m }
}

impl PlacementsManager {
    /// Holds nothing until its first frame.
    pub fn new(world: &World) -> Self {
        let streaming = Streaming::new(world);
        let culling = Culling::new(streaming.list_allowance());
        Self { streaming, culling, own_sunlight: sunlight_of(&Environment::of(&world.index().description.settings)) }
    }

    /// Its world.
    pub fn world(&self) -> &World {
        self.streaming.world()
    }

    /// Caps the threads that cull. By default a frame that is large enough to gain uses all of rayon's.
    pub fn set_max_threads(&mut self, threads: usize) {
        self.culling.max_threads = threads.max(1);
    }

    /// The cells that came and went in the last `prepare_scene`.
    pub fn events(&self) -> &[CellEvent] {
        &self.streaming.cells.events
    }

    /// As [`prepare_scene`](ISceneParser::prepare_scene), under a scene's sun, which decides the shadow casters that
    /// are loaded beyond a far plane.
    pub fn prepare_in(&mut self, environment: &Environment, frame: &mut Frame<'_>) {
        self.prepare(sunlight_of(environment), frame);
    }

    fn prepare(&mut self, sunlight: Sunlight, frame: &mut Frame<'_>) {
        self.streaming.update(sunlight, frame);
        self.culling.cull(&self.streaming, frame);
    }
}

impl ISceneParser for PlacementsManager {
    fn camera(&self) -> Camera {
        start_camera(self.world())
    }

    fn light_count(&self) -> usize {
        self.culling.lights.len()
    }

    fn light(&self, index: usize) -> Light {
        self.culling.lights.get(index).copied().unwrap_or_default()
    }

    fn prepare_scene(&mut self, frame: &mut Frame<'_>) {
        self.prepare(self.own_sunlight, frame);
    }

    fn is_settled(&self) -> bool {
        self.streaming.is_settled() && self.culling.is_settled()
    }

    fn has_content(&self, settings: &SceneParseSettings) -> bool {
        self.culling.has_content(&self.streaming, settings)
    }

    fn execute_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        if self.has_content(settings) {
            self.culling.emit(&self.streaming, settings, list);
        }
    }

    fn shadow_version(&self, view: &View) -> Option<u64> {
        self.culling.shadow_version(&self.streaming, view)
    }
}
