//! The layouts that earlier releases wrote, each with its conversion to the current one.

use rkyv::{Archive, Deserialize};

use super::current::{
    Description, FileRef, GroundMaterial, Index, Landscape, Layer, ModelRef, Obstacle, Obstacles, Scatter, Settings,
    StartCamera, Terrain, Totals,
};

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
            sun_lux: None,
            sky: old.sky,
            fog: old.fog,
            wind: old.wind,
            ev100: old.ev100,
            neutral_tone_mapping: old.neutral_tone_mapping,
            landscape: old.landscape,
            terrain_bounds: old.terrain_bounds,
            sea_level_m: old.sea_level_m,
            edits: old.edits,
            attributes: None,
        }
    }
}

#[derive(Archive, Deserialize)]
pub(super) struct LandscapeV1 {
    flat: bool,
    terrain: Option<Terrain>,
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
            terrain: old.terrain,
            materials: old.materials,
            noise: old.noise,
            snow_line_m: old.snow_line_m,
            scatters: old.scatters,
            tree_height_m: old.tree_height_m,
            tree_side_ratio: old.tree_side_ratio,
            uprooted: old.uprooted,
            canopy: None,
            sinks: Vec::new(),
        }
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
