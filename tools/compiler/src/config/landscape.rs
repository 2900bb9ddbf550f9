//! `[terrain]`, `[[forests]]` and `[[cover]]`.

use std::path::PathBuf;

use super::ModelConfig;
use super::parse::model_index;
use super::value::Value;
use crate::Result;
use crate::projection::Crs;

#[derive(Clone, Debug)]
pub(crate) struct TerrainConfig {
    /// With none the ground is flat.
    pub heightmaps: Vec<PathBuf>,
    /// For a heightmap that does not say what its coordinates are.
    pub crs: Option<Crs>,
    pub spacing_m: Option<f64>,
    /// What samples of 0 and of 65535 stand for.
    pub heights_m: Option<[f64; 2]>,
    /// The columns and rows of a raw file.
    pub size: Option<[u32; 2]>,
    pub big_endian: Option<bool>,
    pub imagery: Option<PathBuf>,
    /// Grass, rock, soil and snow.
    pub materials: [Option<GroundMaterialConfig>; 4],
    pub sea_level_m: Option<f64>,
    pub snow_line_m: Option<f64>,
}

#[derive(Clone, Debug)]
pub(crate) struct GroundMaterialConfig {
    pub color: Option<PathBuf>,
    pub normal: Option<PathBuf>,
    pub tile_m: Option<f64>,
}

/// A forest or a ground cover.
#[derive(Clone, Debug)]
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
}

pub(super) fn terrain(value: Value) -> Result<TerrainConfig> {
    const GROUNDS: [&str; 4] = ["grass", "rock", "soil", "snow"];
    let keys =
        ["heightmap", "crs", "spacing", "heights", "size", "endian", "imagery", "materials", "sea_level", "snow_line"];
    let table = value.table(&keys)?;
    let mut materials = [const { None }; 4];
    if let Some(given) = table.optional("materials", |materials| materials.table(&GROUNDS))? {
        for (material, name) in materials.iter_mut().zip(GROUNDS) {
            *material = given.optional(name, ground_material)?;
        }
    }
    Ok(TerrainConfig {
        heightmaps: table.items("heightmap").into_iter().map(Value::path).collect::<Result<_>>()?,
        crs: table.optional("crs", |crs| Crs::parse(crs.text()?).map_err(|error| crs.blame(error)))?,
        spacing_m: table.optional("spacing", Value::positive)?,
        heights_m: table.optional("heights", Value::interval)?,
        size: table.optional("size", |size| {
            let edges = if size.is_list() { size.numbers()? } else { [size.number()?; 2] };
            if edges.iter().any(|edge| edge.fract() != 0.0 || *edge < 2.0) {
                return Err(size.expected("[columns, rows], each a whole number from 2"));
            }
            Ok(edges.map(|edge| edge as u32))
        })?,
        big_endian: table.optional("endian", |endian| endian.choice(&[("little", false), ("big", true)]))?,
        imagery: table.optional("imagery", Value::path)?,
        materials,
        sea_level_m: table.optional("sea_level", Value::number)?,
        snow_line_m: table.optional("snow_line", Value::number)?,
    })
}

fn ground_material(value: Value) -> Result<GroundMaterialConfig> {
    if value.as_text().is_some() {
        return Ok(GroundMaterialConfig { color: Some(value.path()?), normal: None, tile_m: None });
    }
    let table = value.table(&["color", "normal", "tile"])?;
    Ok(GroundMaterialConfig {
        color: table.optional("color", Value::path)?,
        normal: table.optional("normal", Value::path)?,
        tile_m: table.optional("tile", Value::positive)?,
    })
}

pub(super) fn scatter(value: Value, models: &[ModelConfig]) -> Result<ScatterConfig> {
    const KEYS: [&str; 8] = ["species", "density", "altitude", "max_slope", "mask", "clear", "seed", "range"];
    let table = value.table(if value.key == "cover" { &KEYS } else { &KEYS[..7] })?;
    let listed = table.required("species")?;
    let mut species = Vec::new();
    for entry in listed.entries()? {
        let model = model_index(entry.key, models).map_err(|error| entry.blame_key(error))?;
        species.push((model, entry.within(0.0..=1e9)?));
    }
    species.retain(|&(_, weight)| weight > 0.0);
    if species.is_empty() {
        return Err(listed.error("`species` needs a model with a weight above 0"));
    }
    let rectangle = |value: Value| {
        let [x0, y0, x1, y1] = value.numbers()?;
        Ok([x0.min(x1), y0.min(y1), x0.max(x1), y0.max(y1)])
    };
    Ok(ScatterConfig {
        species,
        density_per_ha: table.required("density")?.within(0.0..=1e6)?,
        altitude_m: table.optional("altitude", Value::interval)?,
        max_slope_deg: table.optional("max_slope", |slope| slope.within(0.0..=90.0))?,
        mask: table.optional("mask", Value::path)?,
        clear: table.items("clear").into_iter().map(rectangle).collect::<Result<_>>()?,
        seed: table.optional("seed", Value::integer)?.map(i64::cast_unsigned),
        range_m: table.optional("range", |range| range.within(1.0..=2000.0))?,
    })
}
