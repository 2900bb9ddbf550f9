//! Picks the reader for a file of features.

use std::path::Path;

use super::feature::Sink;
use super::geojson::GeoJson;
use super::options::{FeatureOptions, Format};
use super::schema::Schema;
use super::table::Table;
use super::vector::Vector;
use crate::error::{Error, Result};
use crate::inputs::Inputs;

/// A file of features whose header has been read.
pub struct Features<'a> {
    path: &'a Path,
    schema: Schema,
    reader: Reader<'a>,
}

enum Reader<'a> {
    Table(Box<Table>),
    GeoJson(Box<GeoJson<'a>>),
    Vector(Box<Vector<'a>>),
}

impl<'a> Features<'a> {
    /// Reads the file's header.
    pub fn open(path: &'a Path, format: Format, options: &'a FeatureOptions, inputs: &Inputs) -> Result<Self> {
        let opened = match format {
            Format::Table => {
                Table::open(inputs.open_text(path)?, options).map(|(it, schema)| (Reader::Table(it.into()), schema))
            }
            Format::GeoJson => {
                GeoJson::open(inputs.open_text(path)?, options).map(|(it, schema)| (Reader::GeoJson(it.into()), schema))
            }
            _ => Vector::open(path, format, options, inputs).map(|(it, schema)| (Reader::Vector(it.into()), schema)),
        };
        let (reader, schema) = opened.map_err(|error| error.in_file(path))?;
        Ok(Self { path, schema, reader })
    }

    /// What the header says.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Reads every feature, on all threads. `sink` makes the sink of a chunk, given its number of features. Returns the
    /// warnings about the file as a whole.
    pub fn read<S: Sink>(self, sink: impl Fn(usize) -> S + Sync) -> Result<Vec<Error>> {
        let warnings = match self.reader {
            Reader::Table(table) => table.read(&self.schema, sink),
            Reader::GeoJson(geojson) => geojson.read(sink).map(|()| Vec::new()),
            Reader::Vector(vector) => vector.read(sink),
        };
        warnings.map_err(|error| error.in_file(self.path))
    }
}
