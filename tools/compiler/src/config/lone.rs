//! What kind of source a file is, and the world that holds just one file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use timberline_import::features::{FeatureOptions, Features, Format, StoredColumns};
use timberline_import::map::{OSM_CREDIT, is_osm};
use timberline_import::model::{ModelFormat, refuse_other_formats};
use timberline_import::raster::is_heightmap;
use timberline_import::{Inputs, extension};

use super::types::{Config, DEFAULT_LAYER, SourceConfig, SourceKind, TerrainConfig};
use crate::{Error, Result};

pub(super) fn source_kind(path: &Path) -> Result<SourceKind> {
    refuse_other_formats(path)?;
    let known = ModelFormat::of(path).map(SourceKind::Scene).or(Format::of(path).map(SourceKind::Features));
    let error = Error::new(
        "placements come from a table (.csv), a vector file (.geojson, .shp, .gpkg, .fgb, .parquet) or a scene (.gltf, .glb, .obj, .fbx, CityJSON, tileset.json)",
    );
    known.ok_or_else(|| match extension(path).as_str() {
        _ if is_osm(path) => error.with_hint("name it under [[maps]]"),
        "xls" | "xlsx" | "ods" => error.with_hint("save the sheet as CSV"),
        "dbf" | "shx" | "prj" => error.with_hint("name the .shp file"),
        "kml" | "kmz" | "gml" | "gdb" | "dxf" => error.with_hint("convert it: ogr2ogr out.gpkg IN"),
        _ => error,
    })
}

pub(super) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// A source with every key at its default.
pub(super) fn plain_source(file: PathBuf, kind: SourceKind) -> SourceConfig {
    SourceConfig {
        name: stem(&file),
        file,
        kind,
        layer: DEFAULT_LAYER.to_owned(),
        z_offset_m: 0.0,
        up: None,
        at: None,
        options: FeatureOptions::default(),
        models: Vec::new(),
        defaults: BTreeMap::new(),
        map: Default::default(),
    }
}

/// A map with every key at its default.
pub(super) fn plain_map(file: PathBuf) -> SourceConfig {
    let mut source = plain_source(file, SourceKind::Map);
    if is_osm(&source.file) {
        source.name = "osm".into();
        source.map.credit = Some(OSM_CREDIT.into());
    }
    source
}

/// The world of one map, one scene, one heightmap, or one file of footprints on level ground.
pub(super) fn world_of(path: &Path, defaults: Config, inputs: &Inputs) -> Result<Config> {
    refuse_other_formats(path)?;
    if is_osm(path) {
        return Ok(Config { sources: vec![plain_map(path.to_owned())], ..defaults });
    } else if is_heightmap(path) {
        return Ok(Config {
            terrain: Some(TerrainConfig { heightmaps: vec![path.to_owned()], ..TerrainConfig::default() }),
            ..defaults
        });
    }
    let error = Error::new(
        "a source is a world.toml, a map (.osm.pbf, .osm), a scene (.gltf, .glb, .obj, .fbx, CityJSON, tileset.json), a heightmap (.tif, .hgt, .asc) or a vector file of footprints",
    );
    let mut source = match (source_kind(path), extension(path).as_str()) {
        (Ok(kind), _) => plain_source(path.to_owned(), kind),
        (_, "png" | "raw" | "r16" | "r32") => {
            return Err(error
                .in_file(path)
                .with_hint("name this heightmap under [terrain] in a world.toml, with its spacing and heights"));
        }
        _ => return Err(error.in_file(path)),
    };
    if matches!(source.kind, SourceKind::Scene(ModelFormat::Tileset)) {
        source.options.attributes = StoredColumns::All;
    }
    let SourceKind::Features(format) = source.kind else { return Ok(Config { sources: vec![source], ..defaults }) };
    source.options.polygons = true;
    if format == Format::Table || !Features::open(path, format, &source.options, inputs)?.schema().starts_with_wanted {
        return Err(error
            .in_file(path)
            .with_hint("name this file under [[placements]] or [[maps]] in a world.toml, and compile that"));
    }
    Ok(Config { sources: vec![source], terrain: Some(TerrainConfig::default()), ..defaults })
}
