//! What the user says about a file of features.

use std::collections::BTreeMap;
use std::path::Path;

use super::field::{Field, plain, split_unit};
use crate::axes::Up;
use crate::crs::Crs;
use crate::inputs::extension;

/// A format that holds features.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Delimited text. It holds only points.
    Table,
    /// GeoJSON, whole or one feature a line.
    GeoJson,
}

impl Format {
    /// By the file's extension.
    pub fn of(path: &Path) -> Option<Self> {
        match extension(path).as_str() {
            "csv" | "tsv" | "txt" | "tab" => Some(Self::Table),
            "geojson" | "json" | "geojsonl" | "geojsons" | "jsonl" | "ndjson" => Some(Self::GeoJson),
            _ => None,
        }
    }
}

/// How to read a file of features.
#[derive(Clone, Debug, Default)]
pub struct FeatureOptions {
    /// Polygons are wanted, and not points.
    pub polygons: bool,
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
