//! What the user says about a file of features.

use std::collections::BTreeMap;
use std::path::Path;

use super::field::{Field, plain, split_unit};
use crate::axes::Up;
use crate::crs::Crs;
use crate::error::{Error, Result, quoted};
use crate::inputs::extension;

/// A format that holds features.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Delimited text. It holds only points.
    Table,
    /// GeoJSON, whole or one feature a line.
    GeoJson,
    /// A `.shp` with the files beside it, or all of them zipped.
    Shapefile,
    /// GeoPackage.
    GeoPackage,
    /// FlatGeobuf.
    FlatGeobuf,
    /// GeoParquet, or Parquet with columns of coordinates.
    Parquet,
}

impl Format {
    /// By the file's extension.
    pub fn of(path: &Path) -> Option<Self> {
        match extension(path).as_str() {
            "csv" | "tsv" | "txt" | "tab" => Some(Self::Table),
            "geojson" | "json" | "geojsonl" | "geojsons" | "jsonl" | "ndjson" => Some(Self::GeoJson),
            "shp" | "zip" | "shz" => Some(Self::Shapefile),
            "gpkg" => Some(Self::GeoPackage),
            "fgb" => Some(Self::FlatGeobuf),
            "parquet" | "geoparquet" => Some(Self::Parquet),
            _ => None,
        }
    }
}

/// The columns that are kept as attributes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum StoredColumns {
    /// None.
    #[default]
    None,
    /// Every column.
    All,
    /// Those with these names, in any letter case.
    Named(Vec<String>),
}

impl StoredColumns {
    /// Whether the column with this name is kept.
    pub fn includes(&self, column: &str) -> bool {
        match self {
            Self::None => false,
            Self::All => !column.is_empty(),
            Self::Named(names) => names.iter().any(|name| plain(name) == plain(column)),
        }
    }

    /// Fails if it names a column that is not among the file's.
    pub fn check<'a>(&self, columns: impl Iterator<Item = &'a str> + Clone) -> Result<()> {
        let Self::Named(names) = self else { return Ok(()) };
        names.iter().find(|name| columns.clone().all(|column| plain(column) != plain(name))).map_or(Ok(()), |name| {
            Err(Error::new(format!("there is no column {}, which `attributes` names", quoted(name)))
                .suggest(name, columns))
        })
    }
}

/// How to read a file of features.
#[derive(Clone, Debug, Default)]
pub struct FeatureOptions {
    /// Polygons are wanted, and not points.
    pub polygons: bool,
    /// With `polygons`: a feature that has none gives its lines, or else its points.
    pub any_shape: bool,
    /// Overrides what the file says.
    pub crs: Option<Crs>,
    /// The file is in the world's own metres, even if it is GeoJSON.
    pub local: bool,
    /// Of a table.
    pub up: Up,
    /// Of a table; by default it is detected.
    pub delimiter: Option<u8>,
    /// The decimal mark; by default it is detected.
    pub decimal: Option<u8>,
    /// The headers of columns that do not have their field's usual name.
    pub columns: BTreeMap<Field, String>,
    /// What the numbers in a column are multiplied by.
    pub factors: BTreeMap<Field, f64>,
    /// The layer to read, of a file that has several.
    pub table: Option<String>,
    /// The columns that features carry as attributes.
    pub attributes: StoredColumns,
}

impl FeatureOptions {
    /// The fields that a header stands for.
    pub(super) fn meanings(&self, header: &str) -> Vec<Field> {
        let header = plain(header);
        let (name, unit) = split_unit(&header);
        let is_usual = |unit| matches!(unit, "m" | "metres" | "meters" | "deg" | "degrees" | "°");
        let name = if unit.is_none_or(is_usual) { name } else { &header };
        let named = self.columns.iter().filter(|(_, column)| [name, &header].contains(&plain(column).as_str()));
        let mut fields: Vec<_> = named.map(|(&field, _)| field).collect();
        if fields.is_empty() {
            fields.extend(Field::named(name).filter(|field| !self.columns.contains_key(field)));
        }
        fields
    }
}
