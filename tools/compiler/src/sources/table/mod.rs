//! Tables: CSV in its many dialects.

mod header;
mod split;

use std::borrow::Cow;
use std::io::Read;

use glam::DVec2;

use self::header::{Header, Position};
use self::split::{Piece, Pieces};
use super::field::{Field, PerField};
use super::locate::Locator;
use super::rows::{Batch, Cells, Rules};
use super::tally::Place;
use super::{Found, Reading, in_parallel, number};
use crate::error::quoted;
use crate::projection::Crs;
use crate::{Error, Result, limits};

pub(super) fn read(reading: &Reading) -> Result<Found> {
    let source = reading.source;
    let (mut text, mut start) = (reading.inputs.open_text(&source.file)?, Vec::new());
    let read = (&mut text).take(limits::ROW_BYTES as u64).read_to_end(&mut start);
    let whole = read.map_err(|cause| Error::io("read the file", &source.file, cause))? < limits::ROW_BYTES;
    let header = Header::find(&start, whole, source)?;

    let crs = source.crs.clone().or_else(|| (!matches!(header.position, Position::Grid(_))).then(Crs::lon_lat));
    if crs.is_none() && reading.target.is_none() {
        return Ok(Found::default());
    }
    let label =
        |column: Option<usize>| column.map_or_else(String::new, |at| format!("column {}", quoted(&header.names[at])));
    let rules = Rules::new(
        reading,
        Locator::new(crs, reading.projection),
        PerField(header.columns.0.map(label)),
        header.decimal,
    );
    let mut pieces = Pieces::new(start[header.body.bytes.clone()].chain(text), header.dialect, header.body.line);
    let tally = in_parallel(|| pieces.next(), |piece| parse(&rules, &header, &piece))?;
    let warnings = header.warnings.into_iter().chain(tally.warnings(&rules.locator, "row", "")).collect();
    Ok(Found { tally, warnings })
}

fn parse<'a>(rules: &'a Rules<'a>, header: &Header, piece: &Piece) -> Result<Batch<'a>> {
    let used: Vec<_> = Field::ALL.into_iter().filter_map(|field| Some((field, header.columns[field]?))).collect();
    let (width, last_used) = (header.names.len(), used.iter().map(|&(_, column)| column).max().unwrap_or(0));
    let (mut batch, mut split) = (Batch::new(rules, piece.records.len()), Vec::<Cow<[u8]>>::new());
    for (record, row) in piece.records.iter().zip(piece.first_row..) {
        let place = Place { row: row as u32, line: record.line, is_feature: false };
        split.clear();
        header.dialect.split(&piece.text[record.bytes.clone()], &mut split);
        let mut cells = Cells::default();
        for &(field, column) in &used {
            cells[field] = split.get(column).map_or(&[], |cell| cell);
        }
        let placed = if split.len() > width && split[width..].iter().any(|cell| !cell.is_empty()) {
            let error = Error::new(format!("the row has {} cells, and the header has {width}", split.len()));
            let delimiter = char::from(header.dialect.delimiter);
            Err(error.with_hint(format!("a value that holds {delimiter:?} must be in quotes")))
        } else {
            place_row(&mut batch, header.position, place, &cells)
        };
        match placed {
            Ok(true) if split.len() <= last_used => batch.tally.short.add(place, ()),
            Ok(true) => {}
            // A comment, or the header again where two exports were joined. Neither is a row.
            _ if split[0].starts_with(b"#") && split.len() != width => {}
            Err(_) if split.iter().map(|cell| &**cell).eq(header.names.iter().map(String::as_bytes)) => {}
            Ok(false) => batch.tally.empty.add(place, ()),
            Err(error) => batch.reject(place, error)?,
        }
    }
    rules.reading.stage.advance(piece.text.len() as u64);
    Ok(batch)
}

/// False if the row has no position.
#[inline]
fn place_row(batch: &mut Batch, position: Position, place: Place, cells: &Cells) -> Result<bool> {
    let rules = batch.rules;
    let [east, north, up] = match position {
        Position::Grid(fields) => fields,
        Position::LonLat => [Field::Lon, Field::Lat, Field::Z],
        Position::OneCell => [Field::LatLon, Field::LatLon, Field::Z],
    };
    let point = if position == Position::OneCell && !cells[east].is_empty() {
        let [lat, lon] = number::lat_lon(cells[east]).map_err(|error| rules.blame(east, error))?;
        DVec2::new(lon, lat)
    } else if let (Some(x), Some(y)) = (rules.written(cells, east)?, rules.written(cells, north)?) {
        DVec2::new(x, if north == Field::Z { 0.0 - y } else { y })
    } else {
        return Ok(false);
    };
    batch.place(place, 0, cells, point, rules.written(cells, up)?).map(|()| true)
}
