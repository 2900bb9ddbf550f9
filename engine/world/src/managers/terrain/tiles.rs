//! Which tiles to stream, and the materials that they are drawn with.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use timberline_format::landscape::{Landscape, MAX_CANOPY_DEPTH, Node, PATCH_QUADS, TILE_QUADS, Terrain, Tile};
use timberline_format::{CheckedFile, Error};
use timberline_scene::terrain::{Constants, DETAIL_PERIOD_M};
use timberline_scene::{CustomMaterial, MaterialId, Payload, Sampler, TextureId};

use super::canopy::{CanopyMaterial, want_canopy, want_crowns};
use super::detail::{TEXEL_PX, allowed_px};
use super::surfaces::{Surfaces, want_surfaces};
use crate::managers::models::want_map;
use crate::stream::{Absent, Cost, Files, Key, Loaded, Priority, Stream, Viewpoint};

/// Ground outranks a thing of the same size on screen, since everything stands on it.
const WEIGHT: f32 = 8.0;

/// The maps of one tile: heights, surface, canopy and imagery.
struct Maps([Option<TextureId>; 4]);

/// The textures that a material has for its own tile. The plain has none.
#[derive(Default)]
struct TileMaps {
    own: Option<Arc<Maps>>,
    clearings: Option<Arc<TextureId>>,
    sinks: Option<Arc<TextureId>>,
}

struct TileMaterial {
    id: MaterialId,
    _maps: TileMaps,
    _surfaces: Surfaces,
}

/// The tiles that one viewpoint draws. Each one's parent is among them too.
#[derive(Default)]
pub(super) struct Tiles {
    /// `None` stands for the plain.
    ready: FxHashMap<Option<Node>, Arc<TileMaterial>>,
    /// Those of the last plan, while a new one is made.
    before: FxHashMap<Option<Node>, Arc<TileMaterial>>,
    canopies: FxHashMap<Node, Arc<CanopyMaterial>>,
}

/// What a plan needs at every tile.
struct Plan<'a, 's> {
    stream: &'a mut Stream<'s>,
    viewpoint: &'a Viewpoint,
    landscape: &'a Arc<Landscape>,
    surfaces: Surfaces,
    constants: Constants,
    /// Of the surfaces and the constants.
    key: Key,
}

impl Tiles {
    pub fn material(&self, tile: Node) -> Option<MaterialId> {
        self.ready.get(&Some(tile)).map(|material| material.id)
    }

    /// The material of a tile's far forest, if it has trees and that has arrived.
    pub fn canopy(&self, tile: Node) -> Option<MaterialId> {
        self.canopies.get(&tile).map(|material| material.id)
    }

    pub fn materials(&self) -> impl Iterator<Item = MaterialId> {
        self.ready.values().map(|material| material.id).chain(self.canopies.values().map(|material| material.id))
    }

    pub fn top(&self, terrain: &Terrain) -> Option<(Node, MaterialId)> {
        let tile = Node { level: terrain.grid.top_tile_level(), ..terrain.grid.top_patch() };
        Some((tile, self.material(tile)?))
    }

    pub fn plain(&self) -> Option<MaterialId> {
        self.ready.get(&None).map(|material| material.id)
    }

    pub fn plan(&mut self, stream: &mut Stream<'_>, viewpoint: &Viewpoint, landscape: &Arc<Landscape>) {
        std::mem::swap(&mut self.ready, &mut self.before);
        self.canopies.clear();
        if let Some(surfaces) = want_surfaces(stream, landscape) {
            let constants = constants(landscape, stream.index().description.settings.sea_level_m);
            let key = Key::of((surfaces.each_ref().map(|id| **id), bytemuck::bytes_of(&constants)));
            let mut plan = Plan { stream, viewpoint, landscape, surfaces, constants, key };
            let priority = Priority::HIGHEST.below().below();
            if landscape.flat {
                self.want_material(&mut plan, None, TileMaps::default(), priority);
            }
            if let Some(terrain) = &landscape.terrain {
                let top = Node { level: terrain.grid.top_tile_level(), ..terrain.grid.top_patch() };
                self.want_tile(&mut plan, terrain, top, priority, true);
            }
        }
        self.before.clear();
    }

    /// A tile that is only prefetched is not `drawn`, so that the picture does not depend on what happens to be loaded.
    fn want_tile(&mut self, plan: &mut Plan<'_, '_>, terrain: &Terrain, tile: Node, priority: Priority, drawn: bool) {
        let file = terrain.tile(tile);
        let mut cost = Cost::uploaded(&file, plan.stream.costs());
        cost.gpu_bytes += 2 * plan.stream.costs().granule_bytes;
        if plan.stream.costs().decodes_textures {
            cost.gpu_bytes *= 8;
        }
        let maps = plan.stream.want_file(&file, priority, cost, load_maps);
        let (landscape, grid) = (plan.landscape, &terrain.grid);
        let canopy = landscape.canopy.as_ref().and_then(|canopy| Some((canopy, canopy.tiles.get(grid, tile)?)));
        let crowns = canopy.map(|(_, it)| want_crowns(plan.stream, landscape, it.crowns, priority.below()));
        let [clearings, sinks] = [canopy.and_then(|(_, it)| it.clearings), landscape.sinks.get(grid, tile).copied()]
            .map(|file| file.map(|file| want_map(plan.stream, &file, priority.below())));
        // A tile waits for all its maps, or forests would blink as it took over. One that is bad or shed is done without.
        let is_loading = [&crowns, &clearings, &sinks].iter().any(|map| matches!(map, Some(Err(Absent::Loading))));
        if let (Ok(maps), true, false) = (&maps, drawn, is_loading) {
            let mut has_canopy_come = true;
            if let (Some((canopy, own)), Some(Ok(crowns)), Ok(clearings)) =
                (canopy, crowns, clearings.clone().transpose())
            {
                let heights = (maps.0[0].expect("a tile has heights"), maps.clone() as Arc<_>);
                let material = want_canopy(plan.stream, (canopy, own), heights, (crowns, clearings), priority.below());
                has_canopy_come = !matches!(material, Err(Absent::Loading));
                self.canopies.extend(material.map(|material| (tile, material)));
            }
            let maps = TileMaps {
                own: Some(maps.clone()),
                clearings: clearings.and_then(Result::ok),
                sinks: sinks.and_then(Result::ok),
            };
            self.want_material(plan, Some(tile), maps, priority.below());
            if !has_canopy_come {
                self.ready.remove(&Some(tile));
            }
        }
        if tile.level == 0 || matches!(maps, Err(Absent::Shed | Absent::Failed)) {
            return;
        }
        for child in tile.children().into_iter().filter(|&child| grid.has(child, TILE_QUADS)) {
            // What this tile lacks over the child's area: texels, and the shape that its finest patches miss.
            let area = child.as_patch();
            let finest = area.children().into_iter().filter(|&patch| grid.has(patch, PATCH_QUADS));
            let error_m = finest.map(|patch| terrain.patch(patch).error_m).fold(0.0, f32::max);
            let (viewpoint, detail) = (plan.viewpoint, plan.stream.focus().detail);
            let texel_m = grid.spacing_m as f32 * (1 << tile.level) as f32;
            let lack_m = (texel_m / TEXEL_PX).max(error_m / allowed_px(detail).max(1e-3));
            let lack =
                |distance_m: f32| if distance_m < viewpoint.range_m { viewpoint.px(lack_m, distance_m) } else { 0.0 };
            let distances = viewpoint.distances(&terrain.patch_bounds(area));
            let least = if detail.lod { 1.0 } else { 0.0 };
            if lack(distances.prefetch_m) > least {
                let needed = lack(distances.needed_m) > least;
                let wanted = Priority { needed, px: viewpoint.px(lack_m, distances.needed_m) * WEIGHT };
                let drawn = drawn && needed;
                self.want_tile(plan, terrain, child, wanted.min(priority.below().below()), drawn);
            }
        }
    }

    fn want_material(&mut self, plan: &mut Plan<'_, '_>, tile: Option<Node>, maps: TileMaps, priority: Priority) {
        let ids = maps.own.as_ref().map_or([None; 4], |maps| maps.0);
        let added = [&maps.clearings, &maps.sinks].map(|map| map.as_deref().copied());
        let cost = Cost { gpu_bytes: CustomMaterial::MAX_CONSTANT_BYTES as u64, ..Cost::default() };
        let material = plan.stream.want(Key::of((plan.key, ids[0], added)), priority, cost, || {
            let [has_heights, _, has_canopy, has_imagery] = ids.map(|id| id.is_some().into());
            let [has_clearings, has_sinks] = added.map(|id| id.is_some().into());
            let constants =
                Constants { has_heights, has_canopy, has_imagery, has_clearings, has_sinks, ..plan.constants };
            let clamped = |id: Option<TextureId>| (id.unwrap_or(*plan.surfaces[0]), Sampler::CLAMP);
            let shared = plan.surfaces.iter().map(|id| (**id, Sampler::default()));
            let textures = ids.map(clamped).into_iter().chain(shared).chain(added.map(clamped)).collect();
            let id = MaterialId::unique();
            let payload = Payload::CustomMaterial(id, CustomMaterial::new(textures, vec![constants].into()));
            let material = TileMaterial { id, _maps: maps, _surfaces: plan.surfaces.clone() };
            move |_: &Files| Ok(Loaded::new(material, [payload]))
        });
        // One with blurrier surfaces is drawn until the new one has arrived.
        let outgoing = self.before.remove(&tile).filter(|_| matches!(material, Err(Absent::Loading)));
        self.ready.extend(material.ok().or(outgoing).map(|material| (tile, material)));
    }
}

fn load_maps(file: &CheckedFile) -> Result<Loaded<Maps>, Error> {
    let textures = Tile::read(file)?.textures().map(|texture| Some((TextureId::unique(), texture?)));
    let maps = Maps(textures.each_ref().map(|texture| texture.as_ref().map(|&(id, _)| id)));
    Ok(Loaded::new(maps, textures.into_iter().flatten().map(|(id, texture)| Payload::Texture(id, texture))))
}

fn constants(landscape: &Landscape, sea_level_m: Option<f64>) -> Constants {
    let whole = |repeat_m: f32| ((DETAIL_PERIOD_M / f64::from(repeat_m)).round().max(1.0) / DETAIL_PERIOD_M) as f32;
    Constants {
        repeats_per_m: landscape.materials.each_ref().map(|material| whole(material.repeat_m)),
        snow_line_m: landscape.snow_line_m,
        shore_m: sea_level_m.unwrap_or(-1e9) as f32,
        tree_side_ratio: landscape.tree_side_ratio,
        max_canopy_depth: MAX_CANOPY_DEPTH,
        ..Constants::default()
    }
}
