//! The terrain's scene parser.

use std::sync::Arc;

use glam::{DVec2, DVec3};
use timberline_format::landscape::{Landscape, Node, PATCH_QUADS};
use timberline_scene::terrain::{DETAIL_PERIOD_M, NOISE_PERIOD_M, Patch};
use timberline_scene::{
    Batch, BatchFilter, BatchKind, Camera, DrawList, Frame, ISceneParser, MeshId, MeshPart, SceneParseSettings, View,
    ViewKind,
};
use timberline_spatial::DAabb;

use super::select::{CanopyReach, Chosen, Selection};
use super::streamed::Streamed;
use crate::managers::environment::start_camera;
use crate::managers::foliage::TreeManager;
use crate::managers::thinning::{ForestStages, has_only_canopy};
use crate::stream::Client;
use crate::version_of;
use crate::world::World;

/// Level ground lies this far below a level terrain, which is there only to carry forests.
const PLAIN_BELOW_TILES_M: f64 = 0.25;

/// Draws a world's ground, and the canopy that stands in for trees too far to draw.
pub struct TerrainManager {
    client: Client,
    streamed: Streamed,
    /// For each viewpoint, the distance beyond which trees may be missing.
    trees_end_m: Vec<f32>,
    views: Vec<View>,
    chosen: Vec<Chosen>,
}

impl TerrainManager {
    /// A manager that draws nothing if the world has no terrain.
    pub fn new(world: &World) -> Self {
        Self {
            client: Client::new(world),
            streamed: Streamed::default(),
            trees_end_m: Vec::new(),
            views: Vec::new(),
            chosen: Vec::new(),
        }
    }

    /// Learns how far trees are drawn. Call it in each frame, once both are prepared. Until then all forest is shaded
    /// into the ground.
    pub fn follow_trees(&mut self, trees: &TreeManager) {
        self.trees_end_m.clear();
        self.trees_end_m.extend(trees.reaches_m());
    }

    /// About how far a point is from the ground, or `None` if there is none.
    pub(crate) fn clearance_m(&self, point: DVec3) -> Option<f64> {
        let landscape = self.streamed.landscape.as_ref()?;
        let Some(terrain) = landscape.terrain.as_ref().filter(|_| !landscape.flat) else { return Some(point.z.abs()) };
        let below = Node { level: 0, at: terrain.grid.quad_at(point.truncate()).0 / PATCH_QUADS };
        let pyramid = self.streamed.tiles.first().map_or(terrain.root_pyramid(), |tiles| terrain.pyramid(&tiles.pages));
        let bounds = pyramid.patch_bounds(below);
        Some(DAabb::new(bounds.min, bounds.max.with_z(bounds.center().z)).distance(point))
    }

    /// What all patches of a view have in common.
    fn common_record(&self, landscape: &Landscape, view: usize) -> Patch {
        let focus = self.client.focus();
        let viewpoint = focus.viewpoint_of(view);
        let stages = ForestStages::new(landscape, &focus.viewpoints[viewpoint], focus.detail);
        let mut trees_end_m = self.trees_end_m.get(viewpoint).map_or(0.0, |end_m| end_m.min(ForestStages::NEVER_M));
        let mut canopy_start_m = stages.canopy_start_m(trees_end_m);
        if has_only_canopy(landscape, &self.views[view], focus.detail) {
            trees_end_m = 0.0;
            canopy_start_m = 0.0;
        }
        Patch {
            thin_m: stages.thin_m,
            trees_end_m,
            canopy_m: [canopy_start_m, stages.canopy_end_m],
            clearance_px: if focus.detail.lod { focus.detail.error_px } else { 0.0 },
            ..Patch::default()
        }
    }
}

/// Completes `common` for a patch whose corner is at `corner`.
fn placed(common: Patch, view: &View, corner: DVec3) -> Patch {
    let anchor = |period_m: f64| corner.truncate().rem_euclid(DVec2::splat(period_m)).as_vec2().into();
    Patch {
        origin: (corner - view.origin).as_vec3().into(),
        detail_anchor: anchor(DETAIL_PERIOD_M),
        noise_anchor: anchor(NOISE_PERIOD_M),
        ..common
    }
}

fn push(list: &mut DrawList, mut batch: Batch, mesh: MeshId, parts: impl IntoIterator<Item = MeshPart>) {
    for part in parts {
        batch.mesh = Some((mesh, part));
        list.push(batch.clone());
    }
}

impl ISceneParser for TerrainManager {
    fn camera(&self) -> Camera {
        start_camera(self.client.world())
    }

    fn prepare_scene(&mut self, frame: &mut Frame<'_>) {
        frame.views.clone_into(&mut self.views);
        let mut stream = self.client.stream(frame);
        if stream.is_stale() {
            self.streamed.plan(&mut stream);
        }
        let terrain = self.streamed.landscape.as_ref().and_then(|landscape| landscape.terrain.as_ref());
        let is_missing =
            terrain.zip(self.streamed.tiles.first()).is_some_and(|(terrain, tiles)| tiles.top(&terrain.grid).is_none());
        stream.count_late(is_missing.into());
    }

    fn is_settled(&self) -> bool {
        self.client.is_settled()
    }

    fn has_content(&self, settings: &SceneParseSettings) -> bool {
        let is_voxels = self.views.get(settings.view).is_some_and(|view| view.kind == ViewKind::Voxels);
        let shadow = settings.filter == BatchFilter::Shadow && !is_voxels;
        let has_any = |landscape: &Arc<Landscape>| {
            (settings.content.terrain && !(landscape.flat && shadow))
                || (settings.content.non_terrain && landscape.canopy.is_some())
        };
        settings.filter != BatchFilter::Blended && self.streamed.landscape.as_ref().is_some_and(has_any)
    }

    fn shadow_version(&self, view: &View) -> Option<u64> {
        let focus = self.client.focus();
        let tiles =
            &self.streamed.tiles[focus.viewpoint_of(self.views.iter().position(|known| known.has_camera_of(view))?)];
        Some(version_of(
            tiles
                .materials()
                .chain(self.streamed.plain.ground())
                .map(|tile| (tile, self.streamed.meshes.is_some(), focus.detail.lod)),
        ))
    }

    fn execute_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        let (Some(landscape), Some(meshes), Some(view), true) = (
            &self.streamed.landscape,
            &self.streamed.meshes,
            self.views.get(settings.view),
            self.has_content(settings),
        ) else {
            return;
        };
        let focus = self.client.focus();
        let viewpoint = focus.viewpoint_of(settings.view);
        let tiles = &self.streamed.tiles[viewpoint];
        let common = self.common_record(landscape, settings.view);
        let has_ground =
            settings.content.terrain && (!(landscape.flat && view.is_shadow()) || view.kind == ViewKind::Voxels);
        if let Some(terrain) = &landscape.terrain {
            let terrain = terrain.pyramid(&tiles.pages);
            let has_canopy =
                settings.content.non_terrain && !matches!(view.kind, ViewKind::LightShadow | ViewKind::Voxels);
            let canopy = landscape.canopy.as_ref().filter(|_| has_canopy).map(|canopy| CanopyReach {
                scatter_bits: canopy.scatter_bits(),
                top_m: canopy.top_m(),
                distances_m: common.canopy_m,
            });
            let viewpoint = &focus.viewpoints[viewpoint];
            let selection =
                Selection { terrain, tiles, view, viewpoint, detail: focus.detail, canopy: canopy.unwrap_or_default() };
            let missing_detail_m = selection.choose(&mut self.chosen);
            let batch = |list: &mut DrawList, chosen: &Chosen, kind, material| {
                let mut record = placed(common, view, terrain.grid.corners(chosen.node, PATCH_QUADS)[0].extend(0.0));
                if tiles.canopy(chosen.tile).is_none() {
                    record.canopy_m = [0.0; 2];
                }
                let record = chosen.record(terrain.grid, missing_detail_m, record);
                let mut batch = Batch::new(kind, material, list.push_records(&[record]));
                batch.lod = chosen.node.level as u8;
                batch
            };
            for (chosen, material) in self.chosen.iter().filter_map(|chosen| Some((chosen, chosen.canopy?))) {
                let batch = batch(list, chosen, BatchKind::CANOPY, material);
                push(list, batch, meshes.id, meshes.patch_parts(false, [!view.is_shadow(); 4]));
            }
            for chosen in self.chosen.iter().filter(|_| has_ground) {
                let batch = batch(list, chosen, BatchKind::TERRAIN, chosen.material);
                push(list, batch, meshes.id, meshes.patch_parts(chosen.is_coarse, chosen.has_neighbours(terrain.grid)));
            }
        }
        if let Some(material) = self.streamed.plain.ground().filter(|_| has_ground) {
            let depth_m = if landscape.terrain.is_some() { PLAIN_BELOW_TILES_M } else { 0.0 };
            let record = Patch { quad_m: 1.0, limit: [f32::MAX; 2], ..placed(common, view, view.eye.with_z(-depth_m)) };
            let batch = Batch::new(BatchKind::TERRAIN, material, list.push_records(&[record]));
            push(list, batch, meshes.id, [meshes.plain]);
        }
    }
}
