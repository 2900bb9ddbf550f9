//! The layouts that earlier releases wrote, each with its conversion to the current one.

use rkyv::{Archive, Deserialize};

use super::current::{
    Description, FileRef, Grid, GroundMaterial, Index, Landscape, Layer, Model, ModelRef, ModelSet, Obstacle,
    Obstacles, Patch, Scatter, Settings, StartCamera, Terrain, TextureChain, Totals,
};
use super::mirror::Mirror;
use crate::landscape::{self, Node, PATCH_QUADS, TILE_QUADS};
use crate::material::StoredShading;

#[derive(Archive, Deserialize)]
pub(super) struct IndexV1 {
    description: DescriptionV1,
    totals: Totals,
    top: FileRef,
}

#[derive(Archive, Deserialize)]
struct DescriptionV1 {
    cell_size_m: f64,
    settings: SettingsV1,
    layers: Vec<Layer>,
    sources: Vec<String>,
    models: Vec<(String, ModelRef)>,
    rigs: Vec<(String, FileRef)>,
}

#[derive(Archive, Deserialize)]
struct SettingsV1 {
    origin_deg: Option<[f64; 2]>,
    camera: Option<StartCamera>,
    sun_deg: Option<[f32; 2]>,
    sky: Option<FileRef>,
    fog: Option<[f32; 3]>,
    wind: Option<f32>,
    ev100: Option<f32>,
    neutral_tone_mapping: bool,
    landscape: Option<FileRef>,
    terrain_bounds: Option<[[f64; 3]; 2]>,
    sea_level_m: Option<f64>,
    edits: Option<FileRef>,
}

impl From<IndexV1> for Index {
    fn from(IndexV1 { description, totals, top }: IndexV1) -> Self {
        let DescriptionV1 { cell_size_m, settings, layers, sources, models, rigs } = description;
        let settings = settings.into();
        Self { description: Description { cell_size_m, settings, layers, sources, models, rigs }, totals, top }
    }
}

impl From<SettingsV1> for Settings {
    fn from(old: SettingsV1) -> Self {
        Self {
            origin_deg: old.origin_deg,
            camera: old.camera,
            sun_deg: old.sun_deg,
            sky: old.sky,
            fog: old.fog,
            wind: old.wind,
            ev100: old.ev100,
            neutral_tone_mapping: old.neutral_tone_mapping,
            landscape: old.landscape,
            terrain_bounds: old.terrain_bounds,
            sea_level_m: old.sea_level_m,
            edits: old.edits,
            sun_lux: None,
            cloud_cover: None,
            cloud_base_m: None,
            cloud_thickness_m: None,
            wave_height_m: None,
            attributes: None,
            classes: Vec::new(),
            credits: Vec::new(),
        }
    }
}

#[derive(Archive, Deserialize)]
pub(super) struct ModelSetV1 {
    models: Vec<Model>,
    materials: Vec<StoredShading>,
    meshes: Vec<FileRef>,
    textures: Vec<TextureChain>,
}

impl From<ModelSetV1> for ModelSet {
    fn from(ModelSetV1 { models, materials, meshes, textures }: ModelSetV1) -> Self {
        Self { models, materials: materials.into_iter().map(Into::into).collect(), meshes, textures, hierarchy: None }
    }
}

#[derive(Archive, Deserialize)]
pub(super) struct LandscapeV1 {
    flat: bool,
    terrain: Option<TerrainV1>,
    materials: [GroundMaterial; 4],
    noise: FileRef,
    snow_line_m: f32,
    scatters: Vec<Scatter>,
    tree_height_m: f32,
    tree_side_ratio: f32,
    uprooted: Vec<u64>,
}

impl From<LandscapeV1> for Landscape {
    fn from(old: LandscapeV1) -> Self {
        Self {
            flat: old.flat,
            is_painted: false,
            terrain: old.terrain.map(Terrain::from),
            materials: old.materials,
            noise: old.noise,
            snow_line_m: old.snow_line_m,
            scatters: old.scatters,
            tree_height_m: old.tree_height_m,
            tree_side_ratio: old.tree_side_ratio,
            uprooted: old.uprooted,
            canopy: None,
        }
    }
}

/// Lists every tile and patch, level by level from the finest, and row by row from the south.
#[derive(Archive, Deserialize)]
struct TerrainV1 {
    grid: Grid,
    tiles: Vec<Vec<FileRef>>,
    patches: Vec<Vec<Patch>>,
    obstacles: Vec<Option<FileRef>>,
}

impl From<TerrainV1> for Terrain {
    /// Lists that do not fill the grid give a terrain with no tiles, which its reader refuses.
    fn from(old: TerrainV1) -> Self {
        let grid: landscape::Grid = old.grid.load();
        let tiles: Vec<Vec<crate::FileRef>> = old.tiles.load();
        let patches: Vec<Vec<landscape::Patch>> = old.patches.load();
        let counts = |quads, top| (0..=top).map(move |level| grid.count(level, quads).element_product() as usize);
        let is_whole = grid.is_sound()
            && tiles.iter().map(Vec::len).eq(counts(TILE_QUADS, grid.top_tile_level()))
            && patches.iter().map(Vec::len).eq(counts(PATCH_QUADS, grid.top_patch().level));
        if !is_whole {
            return Self::store(&landscape::Terrain {
                grid,
                top_patches: Default::default(),
                root: Default::default(),
            });
        }
        let mut terrain = landscape::Terrain::new(
            grid,
            |node: Node| tiles[node.level as usize][grid.index(node, TILE_QUADS)],
            |node: Node| patches[node.level as usize][grid.index(node, PATCH_QUADS)],
        );
        for (node, obstacles) in grid.nodes(0, TILE_QUADS).zip(old.obstacles) {
            terrain.root.get_mut(node).expect("it has every tile").obstacles = obstacles.load();
        }
        Self::store(&terrain)
    }
}

/// The upright box around an object, whichever layers are on.
#[derive(Archive, Deserialize)]
pub(super) struct ObstacleV1 {
    rectangle: [f32; 4],
    is_tree: bool,
}

impl From<Vec<ObstacleV1>> for Obstacles {
    fn from(old: Vec<ObstacleV1>) -> Self {
        let convert = |ObstacleV1 { rectangle, is_tree }| Obstacle {
            rectangle,
            direction: [1.0, 0.0],
            mask_size: [0; 2],
            mask_start: 0,
            layer: None,
            is_tree,
        };
        Self { items: old.into_iter().map(convert).collect(), masks: Vec::new() }
    }
}

/// A cell with plain arrays. Its tree and sizes follow from the rest, and are not read.
#[derive(Archive)]
#[allow(dead_code, reason = "only its archived form is used")]
pub(crate) struct CellFileV1 {
    pub origin: [f64; 3],
    len: u32,
    pub sets: Vec<FileRef>,
    pub palette: Vec<u8>,
    pub lights: Vec<u8>,
    node_boxes: Vec<u8>,
    node_lanes: Vec<u8>,
    pub kinds: Vec<u8>,
    sizes: Vec<u8>,
    pub instances: Vec<u8>,
}

/// A side file with plain arrays. Its model counts and its filter follow from the cell, and are not read.
#[derive(Archive)]
#[allow(dead_code, reason = "only its archived form is used")]
pub(crate) struct SideV1 {
    uses: Vec<(ModelRef, u32)>,
    pub tag_names: Vec<String>,
    pub tags: Vec<u8>,
    pub origins: Vec<u8>,
    guid_filter: Vec<u8>,
}
