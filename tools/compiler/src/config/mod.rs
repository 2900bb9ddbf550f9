//! `world.toml`: its schema for serde, and the checked, plain data that the rest of the compiler uses.

mod errors;
mod load;
mod lone;
mod schema;
mod types;
mod values;

pub(crate) use self::load::{load, manifest};
pub(crate) use self::types::{
    Anchor, Config, DEFAULT_LAYER, Fallback, LightConfig, MapConfig, ModelConfig, ModelShape, Pivot, ScatterConfig,
    SourceConfig, SourceKind, TerrainConfig,
};
