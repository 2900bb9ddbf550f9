//! The terrain manager: streams tiles, and draws them in patches whose error on screen is bounded.

mod ground;
mod meshes;
mod select;
mod tiles;

use std::sync::Arc;

use glam::{DVec2, DVec3};
use timberline_format::landscape::{Landscape, Node, PATCH_QUADS};
use timberline_scene::terrain::{DETAIL_PERIOD_M, NOISE_PERIOD_M, Patch};
use timberline_scene::{
    Batch, BatchFilter, BatchKind, Camera, Detail, DrawList, Frame, ISceneParser, SceneParseSettings, View,
};
use timberline_spatial::DAabb;

pub use ground::{Ground, GroundHit};

use crate::stream::{Client, Cost, Loaded, Priority, Stream};
use crate::trees::thinning_distance_m;
use crate::{World, version_of};
use meshes::Meshes;
use select::{Chosen, Selection};
use tiles::Tiles;

/// A world's landscape, as soon as it has loaded.
pub(crate) fn want_landscape(stream: &mut Stream<'_>) -> Option<Arc<Landscape>> {
    let file = stream.index().description.settings.landscape?;
    let cost = Cost { passing_bytes: Cost::kept(&file).kept_bytes, ..Cost::kept(&file) };
    stream.want_file(&file, Priority::HIGHEST, cost, |file| Ok(Loaded::new(Landscape::read(file)?, []))).ok()
}

/// Level ground lies this far below a level terrain, which is there only to carry forests.
const PLAIN_BELOW_TILES_M: f64 = 0.25;

/// Draws a world's ground. Where trees are too far to draw, it shades the ground as their canopy.
pub struct TerrainManager {
    client: Client,
    camera: Camera,
    landscape: Option<Arc<Landscape>>,
    meshes: Option<Arc<Meshes>>,
    tiles: Tiles,
    /// Of the picture, which may be drawn from elsewhere than it is culled for.
    eye: DVec3,
    views: Vec<View>,
    detail: Detail,
    trees_end_m: f32,
    chosen: Vec<Chosen>,
}

impl TerrainManager {
    /// A manager that draws nothing if the world has no terrain.
    pub fn new(world: &World) -> Self {
        Self {
            client: Client::new(world),
            camera: world.index().description.settings.camera.map(Camera::from).unwrap_or_default(),
            landscape: None,
            meshes: None,
            tiles: Tiles::default(),
            eye: DVec3::ZERO,
            views: Vec::new(),
            detail: Detail::default(),
            trees_end_m: 0.0,
            chosen: Vec::new(),
        }
    }

    /// Sets the camera, for when this is a scene's only or first parser.
    pub fn set_camera(&mut self, camera: Camera) {
        self.camera = camera;
    }

    /// Says how far trees are drawn: pass [`TreeManager::reach_m`](crate::TreeManager::reach_m) in each frame. Until
    /// then all forest is shaded into the ground.
    pub fn set_tree_reach(&mut self, reach_m: f32) {
        self.trees_end_m = reach_m;
    }

    /// About how far a point is from the ground, or `None` if there is none.
    pub(crate) fn clearance_m(&self, point: DVec3) -> Option<f64> {
        let landscape = self.landscape.as_ref()?;
        let Some(terrain) = landscape.terrain.as_ref().filter(|_| !landscape.flat) else { return Some(point.z.abs()) };
        let below = Node { level: 0, at: terrain.grid.quad_at(point.truncate()).0 / PATCH_QUADS };
        let bounds = terrain.patch_bounds(below);
        Some(DAabb::new(bounds.min, bounds.max.with_z(bounds.center().z)).distance(point))
    }

    /// What all patches of this frame have in common, for one whose corner is at `corner`.
    fn record(&self, landscape: &Landscape, corner: DVec3) -> Patch {
        let anchor = |period_m: f64| corner.truncate().rem_euclid(DVec2::splat(period_m)).as_vec2().into();
        Patch {
            origin: (corner - self.eye).as_vec3().into(),
            thin_m: thinning_distance_m(landscape, self.views[0].focal_px, self.detail).min(1e15),
            trees_end_m: self.trees_end_m.min(1e15),
            detail_anchor: anchor(DETAIL_PERIOD_M),
            noise_anchor: anchor(NOISE_PERIOD_M),
            ..Patch::default()
        }
    }
}

impl ISceneParser for TerrainManager {
    fn camera(&self) -> Camera {
        self.camera
    }

    fn prepare_scene(&mut self, frame: &mut Frame<'_>) {
        self.views.clear();
        self.views.extend_from_slice(frame.views);
        (self.detail, self.eye) = (frame.detail, frame.camera.eye);
        let mut stream = self.client.stream(frame);
        if stream.is_stale() {
            stream.replan();
            self.landscape = want_landscape(&mut stream);
            self.meshes = self.landscape.as_ref().and_then(|_| Meshes::want(&mut stream));
            match &self.landscape {
                Some(landscape) => self.tiles.plan(&mut stream, landscape),
                None => self.tiles = Tiles::default(),
            }
        }
        let terrain = self.landscape.as_ref().and_then(|landscape| landscape.terrain.as_ref());
        stream.count_late(terrain.is_some_and(|terrain| self.tiles.top(terrain).is_none()).into());
    }

    fn is_settled(&self) -> bool {
        self.client.is_settled()
    }

    fn has_content(&self, settings: &SceneParseSettings) -> bool {
        let shadow = settings.filter == BatchFilter::Shadow;
        settings.content.terrain
            && settings.filter != BatchFilter::Blended
            && self.landscape.as_ref().is_some_and(|landscape| !(landscape.flat && shadow))
    }

    fn shadow_version(&self, _: &View) -> Option<u64> {
        Some(version_of(self.tiles.materials().map(|tile| (tile, self.meshes.is_some(), self.detail.lod))))
    }

    fn execute_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        let (Some(landscape), Some(meshes), Some(view), true) =
            (&self.landscape, &self.meshes, self.views.get(settings.view), self.has_content(settings))
        else {
            return;
        };
        let mut push = |material, part, lod: u32, record: Patch| {
            let mut batch = Batch::new(BatchKind::TERRAIN, material, list.push_records(&[record]));
            (batch.mesh, batch.lod) = (Some((meshes.id, part)), lod as u8);
            list.push(batch);
        };
        if let Some(terrain) = &landscape.terrain {
            let selection =
                Selection { terrain, tiles: &self.tiles, view, camera: &self.views[0], detail: self.detail };
            let unmended_m = selection.choose(&mut self.chosen);
            for chosen in &self.chosen {
                let corner = terrain.patch_bounds(chosen.node).min.with_z(0.0);
                push(
                    chosen.material,
                    meshes.patch,
                    chosen.node.level,
                    chosen.record(&terrain.grid, unmended_m, self.record(landscape, corner)),
                );
            }
        }
        if let Some(material) = self.tiles.plain() {
            let depth_m = if landscape.terrain.is_some() { PLAIN_BELOW_TILES_M } else { 0.0 };
            let record = self.record(landscape, view.eye.with_z(-depth_m));
            push(material, meshes.plain, 0, Patch { quad_m: 1.0, limit: [f32::MAX; 2], ..record });
        }
    }
}
