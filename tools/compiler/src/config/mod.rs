//! `world.toml`, checked and as plain data. Paths are already joined to the file's folder.

mod landscape;
mod parse;
mod sources;
mod value;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use glam::{DVec2, DVec3, Vec3};
use timberline_format::Settings;

pub(crate) use self::landscape::{ScatterConfig, TerrainConfig};
use crate::inputs::{self, Inputs};
use crate::projection::Crs;
use crate::sources::Field;
use crate::{Error, Result, limits};

/// The layer of whatever names none.
pub(crate) const DEFAULT_LAYER: &str = "default";

#[derive(Clone, Debug)]
pub(crate) struct Config {
    pub cell_size_m: f64,
    /// Longitude and latitude.
    pub origin: Option<DVec2>,
    /// Camera and weather. What needs baking is still unset.
    pub settings: Settings,
    pub sky: Option<PathBuf>,
    /// The panorama's mean, in cd/m².
    pub sky_luminance: Option<f64>,
    /// Sorted by name.
    pub models: Vec<ModelConfig>,
    pub terrain: Option<TerrainConfig>,
    /// Whether each starts enabled.
    pub layers: BTreeMap<String, bool>,
    /// The placements, then the footprints.
    pub sources: Vec<SourceConfig>,
    /// It need not exist.
    pub edits: PathBuf,
    pub forests: Vec<ScatterConfig>,
    pub cover: Vec<ScatterConfig>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            cell_size_m: 512.0,
            origin: None,
            settings: Settings::default(),
            sky: None,
            sky_luminance: None,
            models: Vec::new(),
            terrain: None,
            layers: BTreeMap::new(),
            sources: Vec::new(),
            edits: PathBuf::new(),
            forests: Vec::new(),
            cover: Vec::new(),
        }
    }
}

impl Config {
    /// Reads a `world.toml`, or makes the world that holds just one glTF scene.
    pub fn load(path: &Path, inputs: &Inputs) -> Result<Self> {
        if path.is_dir() {
            return Self::load(&path.join("world.toml"), inputs);
        }
        let unnamed = Self { edits: path.with_extension("edits.toml"), ..Self::default() };
        match SourceKind::of(path) {
            Ok(SourceKind::Scene) => {
                Ok(Self { sources: vec![SourceConfig::new(path.to_owned(), SourceKind::Scene)], ..unnamed })
            }
            _ if inputs::extension(path) == "toml" => {
                let bytes = inputs.read(path, limits::CONFIG_BYTES)?;
                let folder = path.parent().unwrap_or(Path::new(""));
                let text = inputs::decode_file(&bytes).replace("\r\n", "\n").replace('\r', "\n");
                parse::config(unnamed, &text, folder, inputs).map_err(|error| error.in_file(path))
            }
            other => {
                crate::gltf::refuse_other_formats(path)?;
                let error = Error::new("a source is a world.toml, a .gltf or a .glb file").in_file(path);
                Err(match other {
                    Ok(_) => error.with_hint("name this file under [[placements]] in a world.toml, and compile that"),
                    Err(_) => error,
                })
            }
        }
    }
}

/// The axis that points up in a source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Up {
    Y,
    Z,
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
}

/// Everything beside its file that a baked model depends on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ModelShape {
    pub scale: f64,
    pub height_m: Option<f64>,
    pub up: Up,
    pub pivot: Pivot,
    pub tree: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct LightConfig {
    pub offset: DVec3,
    pub lumens: f32,
    pub range_m: Option<f32>,
    pub color: Vec3,
    pub spot: Option<timberline_scene::Spot>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SourceKind {
    Table,
    Points,
    Footprints,
    Scene,
}

impl SourceKind {
    fn of(path: &Path) -> Result<Self> {
        match inputs::extension(path).as_str() {
            "csv" | "tsv" | "txt" | "tab" => Ok(Self::Table),
            "geojson" | "json" | "geojsonl" | "geojsons" | "jsonl" | "ndjson" => Ok(Self::Points),
            "gltf" | "glb" => Ok(Self::Scene),
            other => {
                crate::gltf::refuse_other_formats(path)?;
                let error = Error::new("placements come from a .csv, .tsv, .geojson, .gltf or .glb file");
                Err(match other {
                    "xls" | "xlsx" | "ods" => error.with_hint("save the sheet as CSV"),
                    "shp" | "gpkg" | "kml" | "gml" => error.with_hint("convert it: ogr2ogr out.geojson IN"),
                    _ => error,
                })
            }
        }
    }
}

/// What a field is in a row that leaves it empty.
#[derive(Clone, Debug)]
pub(crate) enum Fallback {
    Number(f64),
    /// Evenly between two values, chosen by the placement's GUID.
    Random(f64, f64),
    Text(String),
}

/// One `[[placements]]` or `[[footprints]]` table.
#[derive(Clone, Debug)]
pub(crate) struct SourceConfig {
    pub name: String,
    pub file: PathBuf,
    pub kind: SourceKind,
    pub layer: String,
    pub crs: Option<Crs>,
    /// The file is in the world's own metres, even if it is GeoJSON.
    pub local: bool,
    pub up: Up,
    pub z_offset_m: f64,
    pub delimiter: Option<u8>,
    pub decimal: Option<u8>,
    pub columns: BTreeMap<Field, String>,
    pub factors: BTreeMap<Field, f64>,
    /// Patterns, and the models that they stand for as indices into [`Config::models`].
    pub models: Vec<(String, usize)>,
    pub defaults: BTreeMap<Field, Fallback>,
}

impl SourceConfig {
    pub fn new(file: PathBuf, kind: SourceKind) -> Self {
        Self {
            name: file.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            file,
            kind,
            layer: DEFAULT_LAYER.to_owned(),
            crs: None,
            local: false,
            up: if kind == SourceKind::Scene { Up::Y } else { Up::Z },
            z_offset_m: 0.0,
            delimiter: None,
            decimal: None,
            columns: BTreeMap::new(),
            factors: BTreeMap::new(),
            models: Vec::new(),
            defaults: BTreeMap::new(),
        }
    }
}
