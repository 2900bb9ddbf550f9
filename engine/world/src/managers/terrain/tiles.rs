//! Which tiles to stream, and the materials that they are drawn with.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use timberline_format::landscape::{Landscape, MAX_CANOPY_DEPTH, Node, PATCH_QUADS, TILE_QUADS, Terrain, Tile};
use timberline_format::{CheckedFile, Error, TextureChain, TextureLevel};
use timberline_scene::terrain::{Constants, DETAIL_PERIOD_M};
use timberline_scene::{CustomMaterial, MaterialId, Payload, Sampler, TextureId};

use super::detail::{LEVELS_IN_A_TILE, TEXEL_PX, allowed_px};
use crate::managers::models::want_texture;
use crate::stream::{Absent, Cost, Files, Item, Key, Loaded, Priority, Stream, Viewpoint};

/// Ground outranks a thing of the same size on screen, since everything stands on it.
const WEIGHT: f32 = 8.0;

/// The maps of one tile: heights, surface, canopy and imagery.
struct Maps([Option<TextureId>; 4]);

/// Noise, then the four materials' colours and normals.
type Surfaces = [Arc<TextureId>; 9];

struct TileMaterial {
    id: MaterialId,
    _maps: Option<Arc<Maps>>,
    _surfaces: Surfaces,
}

/// The tiles that one viewpoint draws. Each one's parent is among them too.
#[derive(Default)]
pub(super) struct Tiles {
    /// `None` stands for the plain.
    ready: FxHashMap<Option<Node>, Arc<TileMaterial>>,
    /// Those of the last plan, while a new one is made.
    before: FxHashMap<Option<Node>, Arc<TileMaterial>>,
}

/// What a plan needs at every tile.
struct Plan<'a, 's> {
    stream: &'a mut Stream<'s>,
    viewpoint: &'a Viewpoint,
    surfaces: Surfaces,
    constants: Constants,
    /// Of the surfaces and the constants.
    key: Key,
}

impl Tiles {
    pub fn material(&self, tile: Node) -> Option<MaterialId> {
        self.ready.get(&Some(tile)).map(|material| material.id)
    }

    pub fn materials(&self) -> impl Iterator<Item = MaterialId> {
        self.ready.values().map(|material| material.id)
    }

    pub fn top(&self, terrain: &Terrain) -> Option<(Node, MaterialId)> {
        let tile = Node { level: terrain.grid.top_tile_level(), ..terrain.grid.top_patch() };
        Some((tile, self.material(tile)?))
    }

    pub fn plain(&self) -> Option<MaterialId> {
        self.ready.get(&None).map(|material| material.id)
    }

    pub fn plan(&mut self, stream: &mut Stream<'_>, viewpoint: &Viewpoint, landscape: &Landscape) {
        std::mem::swap(&mut self.ready, &mut self.before);
        if let Some(surfaces) = want_surfaces(stream, landscape) {
            let constants = constants(landscape, stream.index().description.settings.sea_level_m);
            let key = Key::of((surfaces.each_ref().map(|id| **id), bytemuck::bytes_of(&constants)));
            let mut plan = Plan { stream, viewpoint, surfaces, constants, key };
            let priority = Priority::HIGHEST.below().below();
            if landscape.flat {
                self.want_material(&mut plan, None, None, priority);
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
        if let (Ok(maps), true) = (&maps, drawn) {
            self.want_material(plan, Some(tile), Some(maps.clone()), priority.below());
        }
        if tile.level == 0 || matches!(maps, Err(Absent::Shed | Absent::Failed)) {
            return;
        }
        let grid = &terrain.grid;
        for child in tile.children().into_iter().filter(|&child| grid.has(child, TILE_QUADS)) {
            // What this tile lacks over the child's area: texels, and the shape that its finest patches miss.
            let area = Node { level: child.level + LEVELS_IN_A_TILE, ..child };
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

    fn want_material(
        &mut self,
        plan: &mut Plan<'_, '_>,
        tile: Option<Node>,
        maps: Option<Arc<Maps>>,
        priority: Priority,
    ) {
        let ids = maps.as_ref().map_or([None; 4], |maps| maps.0);
        let cost = Cost { gpu_bytes: CustomMaterial::MAX_CONSTANT_BYTES as u64, ..Cost::default() };
        let material = plan.stream.want(Key::of((plan.key, ids[0])), priority, cost, || {
            let [has_heights, _, has_canopy, has_imagery] = ids.map(|id| id.is_some().into());
            let constants = Constants { has_heights, has_canopy, has_imagery, ..plan.constants };
            let own = ids.map(|id| (id.unwrap_or(*plan.surfaces[0]), Sampler::CLAMP));
            let textures = own.into_iter().chain(plan.surfaces.iter().map(|id| (**id, Sampler::default()))).collect();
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

fn want_surfaces(stream: &mut Stream<'_>, landscape: &Landscape) -> Option<Surfaces> {
    let noise = TextureLevel { file: landscape.noise, size_px: [256; 2] };
    let noise = want_texture(stream, &noise, Priority::HIGHEST.below());
    let mut chains = landscape.chains().map(|chain| want_chain(stream, chain));
    let wanted: [_; 9] = std::array::from_fn(|index| if index == 0 { Some(noise.clone()) } else { chains.next() });
    let noise = noise.ok()?;
    // Noise stands in for a texture that is bad or shed, so that the ground is still there.
    let loading = wanted.iter().flatten().any(|texture| matches!(texture, Err(Absent::Loading)));
    (!loading).then(|| wanted.map(|texture| texture.and_then(Result::ok).unwrap_or_else(|| noise.clone())))
}

/// The sharpest size that has arrived, or why the coarsest has not.
fn want_chain(stream: &mut Stream<'_>, chain: &TextureChain) -> Item<TextureId> {
    let mut priority = Priority::HIGHEST.below();
    let sizes = chain.levels.iter().map(|level| {
        let texture = want_texture(stream, level, priority);
        priority = priority.below().at_most(2048.0 / level.size_px[0].max(1) as f32);
        texture
    });
    sizes.reduce(|coarser, finer| finer.or(coarser)).unwrap_or(Err(Absent::Failed))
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
