//! Streams the maps of one tile, and the materials that it is drawn with.

use std::sync::Arc;

use timberline_format::landscape::{Landscape, MAX_CANOPY_DEPTH, Tile, TileRecord};
use timberline_format::{CheckedFile, Error};
use timberline_scene::terrain::{Constants, DETAIL_PERIOD_M};
use timberline_scene::{CustomMaterial, MaterialId, Payload, Sampler, TextureId};

use super::canopy::{CanopyMaterial, want_canopy, want_crowns};
use super::surfaces::{Surfaces, want_surfaces};
use crate::managers::models::want_map;
use crate::stream::{Absent, Cost, Files, Key, Loaded, Priority, Stream};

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

/// What a tile, or the plain, is drawn with.
#[derive(Default)]
pub(super) struct Materials {
    ground: Option<Arc<TileMaterial>>,
    canopy: Option<Arc<CanopyMaterial>>,
}

impl Materials {
    pub fn ground(&self) -> Option<MaterialId> {
        self.ground.as_ref().map(|material| material.id)
    }

    /// That of its far forest, if it has trees.
    pub fn canopy(&self) -> Option<MaterialId> {
        self.canopy.as_ref().map(|material| material.id)
    }
}

/// What all the materials of a landscape have in common.
pub(super) struct Shared<'a> {
    landscape: &'a Arc<Landscape>,
    surfaces: Surfaces,
    constants: Constants,
    /// Of the surfaces and the constants.
    pub key: Key,
}

impl<'a> Shared<'a> {
    pub fn want(stream: &mut Stream<'_>, landscape: &'a Arc<Landscape>) -> Option<Self> {
        let surfaces = want_surfaces(stream, landscape)?;
        let constants = constants(landscape, stream.index().description.settings.sea_level_m);
        let key = Key::of((surfaces.each_ref().map(|id| **id), bytemuck::bytes_of(&constants)));
        Some(Self { landscape, surfaces, constants, key })
    }

    pub fn want_plain(&self, stream: &mut Stream<'_>, priority: Priority, materials: &mut Materials) {
        self.want_material(stream, TileMaps::default(), priority, materials);
    }

    /// Wants a tile's maps and, if it is needed, its materials. A tile that is only prefetched has none, so that the picture
    /// does not depend on what happens to be loaded. False if the tile is bad or shed.
    pub fn want_tile(
        &self,
        stream: &mut Stream<'_>,
        tile: &TileRecord,
        priority: Priority,
        materials: &mut Materials,
    ) -> bool {
        let mut cost = Cost::uploaded(&tile.file, stream.costs());
        cost.gpu_bytes += 2 * stream.costs().granule_bytes;
        if stream.costs().decodes_textures {
            cost.gpu_bytes *= 8;
        }
        let maps = stream.want_file(&tile.file, priority, cost, load_maps);
        let canopy = self.landscape.canopy.as_ref().zip(tile.canopy.as_ref());
        let crowns = canopy.map(|(_, it)| want_crowns(stream, self.landscape, it.crowns, priority.below()));
        let [clearings, sinks] = [canopy.and_then(|(_, it)| it.clearings), tile.sinks]
            .map(|file| file.map(|file| want_map(stream, &file, priority.below())));
        // A tile waits for all its maps, or forests would blink as it took over. One that is bad or shed is done without.
        let is_loading = [&crowns, &clearings, &sinks].iter().any(|map| matches!(map, Some(Err(Absent::Loading))));
        let (Ok(maps), true, false) = (&maps, priority.needed, is_loading) else {
            *materials = Materials::default();
            return !matches!(maps, Err(Absent::Shed | Absent::Failed));
        };
        let forest = canopy.zip(crowns.and_then(Result::ok)).zip(clearings.clone().transpose().ok());
        let forest = forest.map(|((canopy, crowns), clearings)| {
            let heights = (maps.0[0].expect("a tile has heights"), maps.clone() as Arc<_>);
            want_canopy(stream, canopy, heights, (crowns, clearings), priority.below())
        });
        let (clearings, sinks) = (clearings.and_then(Result::ok), sinks.and_then(Result::ok));
        self.want_material(stream, TileMaps { own: Some(maps.clone()), clearings, sinks }, priority.below(), materials);
        materials.ground.take_if(|_| matches!(forest, Some(Err(Absent::Loading))));
        materials.canopy = forest.and_then(Result::ok);
        true
    }

    fn want_material(&self, stream: &mut Stream<'_>, maps: TileMaps, priority: Priority, materials: &mut Materials) {
        let ids = maps.own.as_ref().map_or([None; 4], |maps| maps.0);
        let added = [&maps.clearings, &maps.sinks].map(|map| map.as_deref().copied());
        let cost = Cost { gpu_bytes: CustomMaterial::MAX_CONSTANT_BYTES as u64, ..Cost::default() };
        let material = stream.want(Key::of((self.key, ids[0], added)), priority, cost, || {
            let [has_heights, _, has_canopy, has_imagery] = ids.map(|id| id.is_some().into());
            let [has_clearings, has_sinks] = added.map(|id| id.is_some().into());
            let constants =
                Constants { has_heights, has_canopy, has_imagery, has_clearings, has_sinks, ..self.constants };
            let clamped = |id: Option<TextureId>| (id.unwrap_or(*self.surfaces[0]), Sampler::CLAMP);
            let shared = self.surfaces.iter().map(|id| (**id, Sampler::default()));
            let textures = ids.map(clamped).into_iter().chain(shared).chain(added.map(clamped)).collect();
            let id = MaterialId::unique();
            let payload = Payload::CustomMaterial(id, CustomMaterial::new(textures, vec![constants].into()));
            let material = TileMaterial { id, _maps: maps, _surfaces: self.surfaces.clone() };
            move |_: &Files| Ok(Loaded::new(material, [payload]))
        });
        // One with blurrier surfaces is drawn until the new one has arrived.
        if !matches!(material, Err(Absent::Loading)) {
            materials.ground = material.ok();
        }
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
        is_painted: landscape.is_painted.into(),
        tree_side_ratio: landscape.tree_side_ratio,
        max_canopy_depth: MAX_CANOPY_DEPTH,
        ..Constants::default()
    }
}
