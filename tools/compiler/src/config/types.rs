//! `world.toml`, checked and as plain data. Paths are already joined to the file's folder.

use std::collections::BTreeMap;
use std::path::PathBuf;

use glam::{DVec2, DVec3, Vec3};
use timberline_format::Settings;
use timberline_import::features::{FeatureOptions, Field, Format};
use timberline_import::model::ModelFormat;
use timberline_import::raster::PlainLayout;
use timberline_import::{Crs, Up};
use timberline_scene::Class;

/// The layer of placements that name none.
pub(crate) const DEFAULT_LAYER: &str = "default";

#[derive(Clone, Debug, Default)]
pub(crate) struct Config {
    pub cell_size_m: f64,
    /// Longitude and latitude.
    pub origin: Option<DVec2>,
    /// Camera and weather. The settings that name baked files are still unset.
    pub settings: Settings,
    pub sky: Option<PathBuf>,
    /// The panorama's mean, in cd/m².
    pub sky_luminance: Option<f64>,
    /// Sorted by name. Built-in ones that a map needs come after those.
    pub models: Vec<ModelConfig>,
    pub terrain: Option<TerrainConfig>,
    /// Whether each layer starts enabled.
    pub layers: BTreeMap<String, bool>,
    /// The placements, then the footprints, then the maps.
    pub sources: Vec<SourceConfig>,
    /// The edits file, which need not exist.
    pub edits: PathBuf,
    pub forests: Vec<ScatterConfig>,
    pub cover: Vec<ScatterConfig>,
}

/// The point of a model that stands at a placement's position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pivot {
    Origin,
    Base,
    Center,
}

#[derive(Clone, Debug)]
pub(crate) struct ModelConfig {
    pub name: String,
    pub file: PathBuf,
    pub shape: ModelShape,
    pub light: Option<LightConfig>,
    /// The compiler has made its file, for a map.
    pub is_built_in: bool,
}

/// Everything beside its file that a baked model depends on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ModelShape {
    pub scale: f64,
    pub height_m: Option<f64>,
    /// `None` for what the file shows.
    pub up: Option<Up>,
    pub pivot: Pivot,
    pub tree: bool,
    /// `None` for what its use suggests.
    pub class: Option<Class>,
}

impl Default for ModelShape {
    fn default() -> Self {
        Self { scale: 1.0, height_m: None, up: None, pivot: Pivot::Origin, tree: false, class: None }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct LightConfig {
    pub offset: DVec3,
    pub lumens: f32,
    pub range_m: Option<f32>,
    pub color: Vec3,
    pub spot: Option<timberline_scene::Spot>,
    pub shape: timberline_scene::LightShape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SourceKind {
    Features(Format),
    Scene(ModelFormat),
    Map,
}

/// What a field is in a row that leaves it empty.
#[derive(Clone, Debug)]
pub(crate) enum Fallback {
    Number(f64),
    /// Evenly between two values, chosen by the placement's GUID.
    Random(f64, f64),
    Text(String),
}

/// Where a scene's origin stands.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Anchor {
    pub position: DVec2,
    /// The position is a longitude and a latitude, and not the world's metres.
    pub is_geographic: bool,
    /// `None` for the height of the ground.
    pub z: Option<f64>,
    pub yaw_deg: f64,
}

/// One `[[placements]]`, `[[footprints]]` or `[[maps]]` table.
#[derive(Clone, Debug)]
pub(crate) struct SourceConfig {
    pub name: String,
    pub file: PathBuf,
    pub kind: SourceKind,
    pub layer: String,
    pub z_offset_m: f64,
    /// A scene's upward axis; `None` for what the file shows.
    pub up: Option<Up>,
    pub at: Option<Anchor>,
    /// Of these, `crs`, `local` and `attributes` apply to a scene.
    pub options: FeatureOptions,
    /// Patterns, and the models that they stand for as indices into [`Config::models`].
    pub models: Vec<(String, usize)>,
    pub defaults: BTreeMap<Field, Fallback>,
    pub map: MapConfig,
}

/// The keys that only a map has.
#[derive(Clone, Debug, Default)]
pub(crate) struct MapConfig {
    /// `None` for the built-in one.
    pub style: Option<PathBuf>,
    pub credit: Option<String>,
    /// Tags, each with the column that holds it.
    pub columns: Vec<(String, String)>,
    /// Tags, each with its value in an element that lacks it.
    pub defaults: Vec<(String, String)>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct TerrainConfig {
    /// With none the ground is flat.
    pub heightmaps: Vec<PathBuf>,
    /// Overrides what the heightmaps say. The inner `None` stands for the world's own metres.
    pub crs: Option<Option<Crs>>,
    pub layout: PlainLayout,
    pub imagery: Vec<PathBuf>,
    /// Grass, rock, soil and snow.
    pub materials: [GroundMaterialConfig; 4],
    pub sea_level_m: Option<f64>,
    pub snow_line_m: Option<f64>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct GroundMaterialConfig {
    pub color: Option<PathBuf>,
    pub normal: Option<PathBuf>,
    pub tile_m: Option<f64>,
}

/// A forest or a ground cover.
#[derive(Clone, Debug, Default)]
pub(crate) struct ScatterConfig {
    /// Indices into the models, with their weights.
    pub species: Vec<(usize, f64)>,
    pub density_per_ha: f64,
    pub altitude_m: Option<[f64; 2]>,
    pub max_slope_deg: Option<f64>,
    pub mask: Option<PathBuf>,
    /// West, south, east and north.
    pub clear: Vec<[f64; 4]>,
    pub seed: Option<u64>,
    /// Only a cover may have one.
    pub range_m: Option<f64>,
    /// Its name in a map's style, if it grows only where a map says.
    pub planting: Option<String>,
}
