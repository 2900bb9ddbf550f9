//! Binary vector formats. Each reader cuts its file into chunks; what their columns and geometries mean is decided here.

mod dbase;
mod flatgeobuf;
mod geopackage;
mod parquet;
mod parquet_column;
mod record;
mod shapefile;
mod wkb;

use std::path::Path;

use timberline_format::Attribute;

use self::record::{Chunk, Decode, Fill, Geometry, Opened, Value, Values};
use super::chunks::in_parallel;
use super::feature::{Cells, Feature, Irregularity, Location, Shape, Sink};
use super::field::{Field, PerField};
use super::number::Decimal;
use super::options::{FeatureOptions, Format};
use super::probe::Probe;
use super::schema::Schema;
use crate::crs::Crs;
use crate::error::{Error, Result, bail, quoted};
use crate::inputs::Inputs;
use crate::limits;
use crate::text::decode;

struct Column {
    name: String,
    fields: Vec<Field>,
    is_stored: bool,
}

/// Turns chunks into features.
struct Parser<'a> {
    options: &'a FeatureOptions,
    columns: Vec<Column>,
    decode: Decode,
    bytes_per_feature: f64,
}

pub(super) struct Vector<'a> {
    parser: Parser<'a>,
    fill: Fill,
    first: Chunk,
    warnings: Vec<Error>,
}

/// Gives each field to one column: that spelled just as `columns` has it, or else the first that stands for it.
fn assign_fields(opened: &Opened, options: &FeatureOptions) -> Result<Vec<Column>> {
    let names = || opened.columns.iter().map(String::as_str);
    options.attributes.check(names())?;
    let column = |(index, name): (usize, &str)| {
        let is_stored = options.attributes.includes(name) && opened.key_column != Some(index);
        Column { name: name.to_owned(), fields: Vec::new(), is_stored }
    };
    let mut columns: Vec<_> = names().enumerate().map(column).collect();
    let meanings: Vec<_> = names().map(|name| options.meanings(name)).collect();
    for field in Field::ALL.into_iter().filter(|field| !field.is_horizontal()) {
        let named = options.columns.get(&field);
        let found = names().position(|name| Some(name) == named.map(String::as_str));
        match (found.or_else(|| meanings.iter().position(|fields| fields.contains(&field))), named) {
            (Some(index), _) => columns[index].fields.push(field),
            (None, Some(name)) => {
                let error =
                    Error::new(format!("there is no column {}, which `columns.{}` names", quoted(name), field.name()));
                return Err(error.suggest(name, names()));
            }
            (None, None) if field == Field::Id => {
                opened.key_column.into_iter().for_each(|key| columns[key].fields.push(field))
            }
            (None, None) => {}
        }
    }
    Ok(columns)
}

impl<'a> Vector<'a> {
    pub fn open(path: &Path, format: Format, options: &'a FeatureOptions, inputs: &Inputs) -> Result<(Self, Schema)> {
        let opened = match format {
            Format::Shapefile => shapefile::open(path, options, inputs),
            Format::GeoPackage => geopackage::open(path, options, inputs),
            Format::FlatGeobuf => flatgeobuf::open(path, options, inputs),
            _ => parquet::open(path, options, inputs),
        }?;
        let columns = assign_fields(&opened, options)?;
        let label = |field| {
            columns.iter().find(|it| it.fields.contains(&field)).map(|it| format!("column {}", quoted(&it.name)))
        };
        let labels = PerField(Field::ALL.map(|field| label(field).unwrap_or_default()));
        let bytes_per_feature = inputs.open(path)?.1 as f64 / opened.features.max(1) as f64;
        let parser = Parser { options, columns, decode: opened.decode, bytes_per_feature };
        let mut vector = Self { parser, fill: opened.fill, first: Chunk::default(), warnings: Vec::new() };
        (vector.fill)(&mut vector.first)?;
        let mut probe = Probe::default();
        vector.parser.parse(&vector.first, &mut probe)?;

        let crs = match (&options.crs, opened.crs) {
            _ if options.local => None,
            (Some(given), _) => Some(given.clone()),
            (None, Some(declared)) => declared,
            (None, None) => {
                let taken = if probe.exceeds_degrees { "the world's own metres" } else { "longitudes and latitudes" };
                let warning =
                    Error::new(format!("it names no coordinate system, so its coordinates are taken as {taken}"));
                vector.warnings.push(warning.with_hint("give this source a `crs`, such as \"EPSG:4326\" or \"local\""));
                (!probe.exceeds_degrees).then(Crs::lon_lat)
            }
        };
        if opened.is_sorted && labels[Field::Id].is_empty() {
            let warning =
                Error::new("its index sorts its features, so their numbers and GUIDs change when one is added");
            vector.warnings.push(warning.with_hint("name a column under `columns.id`"));
        }
        let mut schema = Schema::new(options, crs, false, labels, Decimal::Unknown);
        schema.has_heights = probe.has_heights;
        schema.starts_with_wanted = probe.has_features;
        Ok((vector, schema))
    }

    pub fn read<S: Sink>(self, sink: impl Fn(usize) -> S + Sync) -> Result<Vec<Error>> {
        let Self { parser, mut fill, first, warnings } = self;
        let mut rows = first.ends.len() as u64;
        let mut first = Some(first);
        let mut has_ended = false;
        let next = || {
            if first.is_some() || std::mem::replace(&mut has_ended, true) {
                return Ok(first.take());
            }
            let mut chunk = Chunk { rows_before: rows, ..Chunk::default() };
            fill(&mut chunk)?;
            rows += chunk.ends.len() as u64;
            if rows > limits::ROWS {
                bail!("there are more than the limit of {} features", limits::ROWS);
            }
            has_ended = chunk.ends.is_empty();
            Ok((!has_ended).then_some(chunk))
        };
        in_parallel(next, |chunk| parser.parse(&chunk, sink(chunk.ends.len())))?;
        Ok(warnings)
    }
}

impl Parser<'_> {
    fn parse(&self, chunk: &Chunk, mut sink: impl Sink) -> Result<()> {
        let mut geometry = Geometry::new(self.options.polygons, self.options.any_shape);
        let mut decoded = Values::default();
        let mut text = Vec::new();
        let mut spans = Vec::new();
        let mut start = [0; 2];
        for (&end, row) in chunk.ends.iter().zip(chunk.rows_before + 1..) {
            let location = Location { row: row as u32, line: 0, is_feature: true };
            let [encoded, values] = [0, 1].map(|part| start[part]..end[part]);
            start = end;
            geometry.clear();
            decoded.items.clear();
            decoded.bytes.clear();
            if let Err(error) = (self.decode)(&chunk.encoded[encoded], &mut geometry, &mut decoded) {
                sink.reject(location, error)?;
                continue;
            } else if geometry.points.is_empty() && geometry.lines.is_empty() && geometry.polygons.is_empty() {
                sink.note(
                    location,
                    if geometry.has_others { Irregularity::OtherGeometry } else { Irregularity::NoPosition },
                );
                continue;
            }

            text.clear();
            spans.clear();
            for (holder, items) in [(&chunk.values, &chunk.values.items[values]), (&decoded, &decoded.items[..])] {
                for (column, value) in items {
                    let column = &self.columns[*column];
                    let is_literal = !matches!(value, Value::Text(_));
                    let first = text.len();
                    holder.print(value, &mut text);
                    let own = first..text.len();
                    // A typed number has a point, whatever mark the file's text has.
                    if is_literal && self.options.decimal == Some(b',') && column.fields.iter().any(|it| it.is_number())
                    {
                        text.extend_from_within(own.clone());
                        text[own.end..].iter_mut().filter(|byte| **byte == b'.').for_each(|byte| *byte = b',');
                    }
                    let as_cell = text.len() - own.len()..text.len();
                    spans.push((column, own, as_cell, is_literal));
                }
            }
            let mut cells = Cells::default();
            let mut attributes = Vec::new();
            for (column, own, as_cell, is_literal) in spans.iter().filter(|(_, own, ..)| !own.is_empty()) {
                column.fields.iter().for_each(|&field| cells[field] = &text[as_cell.clone()]);
                if column.is_stored {
                    attributes.push(Attribute {
                        name: column.name.as_str().into(),
                        text: decode(&text[own.clone()]),
                        is_literal: *is_literal,
                    });
                }
            }
            let shape = if !geometry.polygons.is_empty() {
                Shape::Polygons(&geometry.polygons)
            } else if !geometry.lines.is_empty() {
                Shape::Lines(&geometry.lines)
            } else {
                Shape::Points(&geometry.points)
            };
            if let Err(error) = sink.add(Feature { location, cells: &cells, shape, attributes: &attributes }) {
                sink.reject(location, error)?;
            }
        }
        sink.finish((chunk.ends.len() as f64 * self.bytes_per_feature) as u64)
    }
}
