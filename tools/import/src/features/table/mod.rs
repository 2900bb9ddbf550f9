//! Tables: CSV in its many dialects.

mod header;
mod split;

use std::borrow::Cow;
use std::io::{Chain, Cursor, Read};

use glam::DVec2;
use timberline_format::Attribute;

use self::header::{Header, Position};
use self::split::{Chunk, Chunks, Record};
use super::chunks::in_parallel;
use super::feature::{Cells, Feature, Irregularity, Location, Point, Shape, Sink};
use super::field::{Field, PerField};
use super::number;
use super::options::FeatureOptions;
use super::schema::Schema;
use crate::crs::Crs;
use crate::error::{Error, Result, quoted};
use crate::limits;
use crate::text::decode;

type Text = Box<dyn Read + Send>;

pub(super) struct Table {
    header: Header,
    chunks: Chunks<Chain<Cursor<Vec<u8>>, Text>>,
}

impl Table {
    pub fn open(mut text: Text, options: &FeatureOptions) -> Result<(Self, Schema)> {
        let mut start = Vec::new();
        let read = (&mut text).take(limits::ROW_BYTES as u64).read_to_end(&mut start);
        let whole = read.map_err(|cause| Error::new(format!("cannot read the file: {cause}")))? < limits::ROW_BYTES;
        let header = Header::find(&start, whole, options)?;
        let crs = options.crs.clone().or_else(|| (!matches!(header.position, Position::Grid(_))).then(Crs::lon_lat));
        let label = |column: Option<usize>| {
            column.map_or_else(String::new, |at| format!("column {}", quoted(&header.names[at])))
        };
        let mut schema = Schema::new(options, crs, true, PerField(header.columns.0.map(label)), header.decimal);
        header.units_m.iter().for_each(|&(field, unit_m)| schema.set_unit(field, unit_m));
        let body = Cursor::new(start.split_off(header.body.bytes.start)).chain(text);
        Ok((Self { chunks: Chunks::new(body, header.dialect, header.body.line), header }, schema))
    }

    pub fn read<S: Sink>(mut self, schema: &Schema, sink: impl Fn(usize) -> S + Sync) -> Result<Vec<Error>> {
        in_parallel(|| self.chunks.next(), |chunk| parse(schema, &self.header, &chunk, sink(chunk.records.len())))?;
        Ok(self.header.warnings)
    }
}

fn parse(schema: &Schema, header: &Header, chunk: &Chunk, mut sink: impl Sink) -> Result<()> {
    let used: Vec<_> = Field::ALL.into_iter().filter_map(|field| Some((field, header.columns[field]?))).collect();
    let width = header.names.len();
    let last_used = used.iter().map(|&(_, column)| column).max().unwrap_or(0);
    let mut split = Vec::<Cow<[u8]>>::new();
    for (record, row) in chunk.records.iter().zip(chunk.first_row..) {
        let location = Location { row: row as u32, line: record.line, is_feature: false };
        split.clear();
        header.dialect.split(&chunk.text[record.bytes.clone()], &mut split);
        let mut cells = Cells::default();
        for &(field, column) in &used {
            cells[field] = split.get(column).map_or(&[], |cell| cell);
        }
        if row + 1 == chunk.first_row + chunk.records.len() as u64
            && is_labelled_total(&split)
            && sums_positions(schema, header, chunk)
        {
            continue;
        }
        let added = if split.len() > width && split[width..].iter().any(|cell| !cell.is_empty()) {
            let error = Error::new(format!("the row has {} cells, and the header has {width}", split.len()));
            let delimiter = char::from(header.dialect.delimiter);
            Err(error.with_hint(format!("a value that holds {delimiter:?} must be in quotes")))
        } else {
            let stored =
                header.stored.iter().filter_map(|&at| Some((at, split.get(at).filter(|cell| !cell.is_empty())?)));
            let attribute = |(at, cell): (usize, _)| Attribute::text(&header.names[at], decode(Cow::as_ref(cell)));
            let attributes: Vec<_> = stored.map(attribute).collect();
            add_row(&mut sink, schema, header.position, location, &cells, &attributes)
        };
        match added {
            Ok(true) if split.len() <= last_used => sink.note(location, Irregularity::ShortRow),
            Ok(true) => {}
            // A comment, or the header again where two exports were joined. Neither is a row.
            _ if split[0].starts_with(b"#") && split.len() != width => {}
            Err(_) if split.iter().map(|cell| &**cell).eq(header.names.iter().map(String::as_bytes)) => {}
            _ if is_labelled_total(&split) && !has_position(schema, &cells) => {}
            Ok(false) => sink.note(location, Irregularity::NoPosition),
            Err(error) => sink.reject(location, error)?,
        }
    }
    sink.finish(chunk.text.len() as u64)
}

/// Whether the row starts with a word that says that it sums up the others.
fn is_labelled_total(row: &[Cow<[u8]>]) -> bool {
    const LABELS: [&str; 16] = [
        "total",
        "totals",
        "grand total",
        "subtotal",
        "sum",
        "average",
        "mean",
        "count",
        "summe",
        "gesamt",
        "totale",
        "totaal",
        "somme",
        "suma",
        "итого",
        "合計",
    ];
    let first = row.iter().find(|cell| !cell.is_empty());
    first.is_some_and(|cell| LABELS.contains(&decode(cell).to_lowercase().trim_end_matches([':', ' '])))
}

/// Whether the first coordinate of the chunk's last row is the sum of those above it.
fn sums_positions(schema: &Schema, header: &Header, chunk: &Chunk) -> bool {
    let field = if header.position == Position::LonLat { Field::Lon } else { Field::X };
    let coordinate = |record: &Record| {
        let cell = header.dialect.cells(&chunk.text[record.bytes.clone()]).nth(header.columns[field]?)?;
        let mut cells = Cells::default();
        cells[field] = &cell;
        schema.number(&cells, field).ok()?
    };
    let Some((last, others)) = chunk.records.split_last().filter(|(_, others)| !others.is_empty()) else {
        return false;
    };
    let sum: f64 = others.iter().filter_map(coordinate).sum();
    coordinate(last).is_some_and(|total| (total - sum).abs() <= 0.01 + sum.abs() * 1e-9)
}

/// Whether the row has two coordinates, as a place that happens to be called "Total" does.
fn has_position(schema: &Schema, cells: &Cells) -> bool {
    let is_given = |field| matches!(schema.number(cells, field), Ok(Some(_)));
    let on_globe = || number::lon_lat(cells[Field::LatLon]).is_ok();
    is_given(Field::X) && (is_given(Field::Y) || is_given(Field::Z))
        || is_given(Field::Lon) && is_given(Field::Lat)
        || on_globe()
}

/// False if the row has no position.
#[inline]
fn add_row(
    sink: &mut impl Sink,
    schema: &Schema,
    position: Position,
    location: Location,
    cells: &Cells,
    attributes: &[Attribute],
) -> Result<bool> {
    let [east, north, up] = match position {
        Position::Grid(fields) => fields,
        Position::LonLat => [Field::Lon, Field::Lat, Field::Z],
        Position::OneCell => [Field::LatLon, Field::LatLon, Field::Z],
    };
    let (xy, own_z) = if position == Position::OneCell {
        let cell = cells[east];
        match number::lon_lat(cell) {
            Err(_) if cell.is_empty() || number::is_null(cell) || cell.eq_ignore_ascii_case(b"POINT EMPTY") => {
                return Ok(false);
            }
            point => point.map_err(|error| schema.blame(east, error))?,
        }
    } else if let (Some(x), Some(y)) = (schema.number(cells, east)?, schema.number(cells, north)?) {
        (DVec2::new(x, if north == Field::Z { 0.0 - y } else { y }), None)
    } else {
        return Ok(false);
    };
    // Exporters write a height of 0 for points that have none.
    let own_z = own_z.filter(|&z| z != 0.0).map(|z| z * schema.height_unit_m());
    let point = Point { xy, z: schema.number(cells, up)?.or(own_z) };
    sink.add(Feature { location, cells, shape: Shape::Points(&[point]), attributes }).map(|()| true)
}
