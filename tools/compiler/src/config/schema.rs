//! The tables and keys of `world.toml`. A value is `Spanned` where a later check must name its line.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use super::values::*;

/// A table whose keys are the user's own.
pub(super) type Keyed<T> = BTreeMap<Spanned<String>, Spanned<T>>;

/// One file's name, or a list of them.
pub(super) type Files = Spanned<TextOr<Vec<Spanned<Name>>>>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(super) struct Root {
    pub world: World,
    pub camera: Option<Spanned<Camera>>,
    pub environment: Environment,
    pub models: BTreeMap<String, Spanned<TextOr<Model>>>,
    pub terrain: Option<Terrain>,
    pub layers: BTreeMap<String, Layer>,
    #[serde(deserialize_with = "tables")]
    pub placements: Vec<Source>,
    #[serde(deserialize_with = "tables")]
    pub footprints: Vec<Source>,
    #[serde(deserialize_with = "tables")]
    pub maps: Vec<Map>,
    #[serde(deserialize_with = "tables")]
    pub forests: Vec<Scatter>,
    #[serde(deserialize_with = "tables")]
    pub cover: Vec<Scatter>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(super) struct World {
    pub cell_size: Option<CellSize>,
    pub origin: Option<Origin>,
    pub edits: Option<Spanned<Name>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Origin {
    pub lon: Longitude,
    pub lat: Latitude,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Camera {
    pub eye: Vector,
    pub target: Option<Vector>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(super) struct Environment {
    pub sun: Option<Sun>,
    pub sky: Option<Spanned<Name>>,
    pub sky_luminance: Option<Positive>,
    pub fog: Option<Fog>,
    pub clouds: Option<Clouds>,
    pub waves: Option<Spanned<WaveHeight>>,
    pub wind: Option<Fraction>,
    pub exposure: Option<Exposure>,
    pub tone_mapping: Option<IsNeutral>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Sun {
    pub azimuth: Option<Azimuth>,
    pub elevation: Option<Latitude>,
    pub lux: Option<NonNegative>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Fog {
    pub density: Fraction,
    pub base: Option<FogBase>,
    pub falloff: Option<FogFalloff>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Clouds {
    pub cover: Fraction,
    pub base: Option<FogBase>,
    pub thickness: Option<CloudThickness>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Model {
    pub file: Spanned<Name>,
    pub scale: Option<Positive>,
    pub height: Option<Positive>,
    pub up: Option<UpAxis>,
    pub pivot: Option<PivotName>,
    #[serde(default)]
    pub tree: bool,
    pub class: Option<Name>,
    pub light: Option<Light>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Light {
    pub lumens: NonNegative,
    pub offset: Option<Vector>,
    pub range: Option<LightRange>,
    pub color: Option<Color>,
    pub cone: Option<Cone>,
    pub direction: Option<Spanned<Vector>>,
    pub radius: Option<Spanned<LampSize>>,
    pub length: Option<Spanned<LampSize>>,
    pub size: Option<Spanned<[LampSize; 2]>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Layer {
    pub enabled: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Source {
    pub file: Spanned<Name>,
    pub name: Option<Name>,
    pub layer: Option<Name>,
    pub z_offset: Option<Number>,
    pub up: Option<Spanned<UpAxis>>,
    pub crs: Option<Spanned<CrsName>>,
    pub columns: Option<Spanned<Keyed<Name>>>,
    pub factors: Option<Spanned<Keyed<Number>>>,
    pub defaults: Option<Spanned<Keyed<toml::Value>>>,
    pub models: Option<Spanned<Keyed<Name>>>,
    pub delimiter: Option<Spanned<Delimiter>>,
    pub decimal: Option<Spanned<DecimalMark>>,
    pub at: Option<Spanned<At>>,
    pub table: Option<Spanned<Name>>,
    pub attributes: Option<Spanned<AttributeNames>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Map {
    pub file: Spanned<Name>,
    pub name: Option<Name>,
    pub layer: Option<Name>,
    pub style: Option<Spanned<Name>>,
    pub credit: Option<Name>,
    pub crs: Option<Spanned<CrsName>>,
    pub table: Option<Spanned<Name>>,
    #[serde(default)]
    pub columns: BTreeMap<String, Name>,
    #[serde(default)]
    pub defaults: BTreeMap<String, TagValue>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct At {
    pub lon: Option<Longitude>,
    pub lat: Option<Latitude>,
    pub x: Option<Number>,
    pub y: Option<Number>,
    pub z: Option<Number>,
    pub yaw: Option<Number>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Terrain {
    pub heightmap: Option<Files>,
    pub crs: Option<Spanned<CrsName>>,
    pub spacing: Option<Positive>,
    pub heights: Option<Interval>,
    pub size: Option<GridSize>,
    pub endian: Option<IsBigEndian>,
    pub imagery: Option<Files>,
    #[serde(default)]
    pub materials: GroundMaterials,
    pub sea_level: Option<Number>,
    pub snow_line: Option<Number>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(super) struct GroundMaterials {
    pub grass: Option<Spanned<TextOr<GroundMaterial>>>,
    pub rock: Option<Spanned<TextOr<GroundMaterial>>>,
    pub soil: Option<Spanned<TextOr<GroundMaterial>>>,
    pub snow: Option<Spanned<TextOr<GroundMaterial>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(super) struct GroundMaterial {
    pub color: Option<Spanned<Name>>,
    pub normal: Option<Spanned<Name>>,
    pub tile: Option<Positive>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Scatter {
    pub species: Spanned<Keyed<NonNegative>>,
    pub density: Density,
    pub altitude: Option<Interval>,
    pub max_slope: Option<Slope>,
    pub mask: Option<Spanned<Name>>,
    #[serde(default)]
    pub clear: Vec<Rectangle>,
    pub seed: Option<i64>,
    pub range: Option<Spanned<CoverRange>>,
}
