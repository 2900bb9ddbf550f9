//! GeoJSON: points as placements, and polygons as footprints.

mod polygons;
mod split;

use std::borrow::Cow;

use glam::DVec2;
use rustc_hash::FxHashMap;
use serde_json::Value;

use self::split::{Piece, Pieces};
use super::field::{self, Field, PerField};
use super::locate::Locator;
use super::number::Decimal;
use super::rows::{Batch, Cells, Rules};
use super::tally::Place;
use super::{Found, Reading, in_parallel};
use crate::config::SourceKind;
use crate::error::{bail, quoted};
use crate::projection::Crs;
use crate::{Error, Result, inputs};

pub(super) fn read(reading: &Reading) -> Result<Found> {
    let source = reading.source;
    if source.local && reading.target.is_none() {
        return Ok(Found::default());
    }
    let mut pieces = Pieces::new(reading.inputs.open_text(&source.file)?);
    let mut first = pieces.next()?;
    let known = properties(first.as_ref());
    let declared = |name: Option<&str>| name.filter(|_| source.crs.is_none() && !source.local).map(str::to_owned);
    let early = declared(pieces.crs());
    let crs = early.as_deref().map(Crs::parse).transpose().map_err(|error| error.at("crs"))?;
    let crs = (!source.local).then(|| source.crs.clone().or(crs).unwrap_or_else(Crs::lon_lat));

    let label =
        |field: Field| format!("property {}", quoted(source.columns.get(&field).map_or(field.name(), |name| name)));
    let rules =
        Rules::new(reading, Locator::new(crs, reading.projection), PerField(Field::ALL.map(label)), Decimal::Unknown);
    let any = first.as_ref().is_some_and(|piece| !piece.features.is_empty());
    let next = || first.take().map_or_else(|| pieces.next(), |first| Ok(Some(first)));
    let tally = in_parallel(next, |piece| parse(&rules, &piece))?;

    if let Some(late) = declared(pieces.crs()).filter(|late| Some(late) != early.as_ref())
        && !Crs::parse(&late)?.is_geographic()
    {
        let error = Error::new("the file names its coordinate system only after its features");
        return Err(error.with_hint(format!("give this source `crs = {}`", quoted(&late))));
    }
    if let Some((field, name)) =
        source.columns.iter().find(|(field, _)| any && tally.fields_seen >> **field as u32 & 1 == 0)
    {
        let error =
            Error::new(format!("no feature has the property {}, which `columns.{}` names", quoted(name), field.name()));
        return Err(error.suggest(name, known.iter().map(String::as_str)));
    }
    let wanted = if source.kind == SourceKind::Footprints { "polygons" } else { "points" };
    Ok(Found { warnings: tally.warnings(&rules.locator, "feature", wanted), tally })
}

/// The names of the first feature's properties.
fn properties(piece: Option<&Piece>) -> Vec<String> {
    let text = piece.and_then(|piece| Some(&piece.text[piece.features.first()?.0.clone()])).unwrap_or_default();
    let feature: Value = serde_json::from_str(&inputs::decode(text)).unwrap_or_default();
    feature["properties"].as_object().into_iter().flat_map(|properties| properties.keys().cloned()).collect()
}

fn parse<'a>(rules: &'a Rules<'a>, piece: &Piece) -> Result<Batch<'a>> {
    let (mut batch, mut meanings) = (Batch::new(rules, piece.features.len()), FxHashMap::default());
    for (bytes, place) in &piece.features {
        let feature = serde_json::from_str(&inputs::decode(&piece.text[bytes.clone()]));
        let feature = feature.map_err(|cause| split::syntax_error(&cause, place.line));
        if let Err(error) = feature.and_then(|feature| add(&mut batch, &mut meanings, &feature, *place)) {
            batch.reject(*place, error)?;
        }
    }
    rules.reading.stage.advance(piece.text.len() as u64);
    Ok(batch)
}

/// A property as a table would hold it.
fn as_cell(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => text.trim().into(),
        // Without the ".0" that many exporters give whole numbers, so that ids stay the same.
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string().into(),
        other => other.to_string().into(),
    }
}

fn add(batch: &mut Batch, meanings: &mut FxHashMap<String, Vec<Field>>, feature: &Value, place: Place) -> Result<()> {
    let source = batch.rules.reading.source;
    let is_bare = feature.get("coordinates").or(feature.get("geometries")).is_some();
    if !is_bare && feature.get("geometry").is_none() && feature["type"] != "Feature" {
        bail!("this is not a GeoJSON feature: it has no `geometry`");
    }
    let mut texts = PerField::<Cow<str>>::default();
    let own_id = feature.get("id").map(|id| ("id", id));
    let properties =
        feature["properties"].as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
    for (name, value) in properties.chain(own_id) {
        if !meanings.contains_key(name) {
            meanings.insert(name.to_owned(), field::meanings(name, source));
        }
        for &field in meanings[name].iter().filter(|field| !field.is_horizontal()) {
            batch.tally.fields_seen |= 1 << field as u32;
            texts[field] = match as_cell(value) {
                text if text.is_empty() => continue,
                // A JSON number has a point, whatever mark the file's strings have.
                text if value.is_number() && field.is_number() && source.decimal == Some(b',') => {
                    text.replace('.', ",").into()
                }
                text => text,
            };
        }
    }
    let cells = PerField(texts.0.each_ref().map(|text| text.as_bytes()));

    let footprints = source.kind == SourceKind::Footprints;
    let (mut found, mut others) = (Vec::new(), false);
    gather(
        if is_bare { feature } else { &feature["geometry"] },
        if footprints { "Polygon" } else { "Point" },
        &mut found,
        &mut others,
    )?;
    match (found.is_empty(), others) {
        (true, true) => batch.tally.wrong_geometry.add(place, ()),
        (true, false) => batch.tally.empty.add(place, ()),
        (false, _) if footprints => polygons::add(batch, place, &cells, &found)?,
        (false, _) => add_points(batch, place, &cells, &found)?,
    }
    Ok(())
}

/// Collects the coordinates of each geometry of the `wanted` type, and notes whether there are `others`.
fn gather<'a>(geometry: &'a Value, wanted: &str, found: &mut Vec<&'a Value>, others: &mut bool) -> Result<()> {
    let is_empty = |coordinates: &Value| {
        coordinates.as_array().map_or(coordinates.is_null(), |list| list.iter().all(Value::is_null))
    };
    let (kind, coordinates) = (geometry["type"].as_str().unwrap_or_default().trim(), &geometry["coordinates"]);
    if kind.eq_ignore_ascii_case("GeometryCollection") {
        return list(&geometry["geometries"])?.iter().try_for_each(|inner| gather(inner, wanted, found, others));
    } else if !geometry.is_null() && (!geometry.is_object() || kind.is_empty() && !is_empty(coordinates)) {
        bail!("the geometry is not an object with a `type`");
    } else if is_empty(coordinates) {
    } else if kind.eq_ignore_ascii_case(wanted) {
        found.push(coordinates);
    } else if kind.eq_ignore_ascii_case(&format!("Multi{wanted}")) {
        found.extend(list(coordinates)?.iter().filter(|coordinates| !is_empty(coordinates)));
    } else {
        *others = true;
    }
    Ok(())
}

fn malformed(value: &Value, expected: &str) -> Error {
    Error::new(format!("expected {expected}, found {}", value.to_string().chars().take(80).collect::<String>()))
        .at("geometry")
}

fn list(value: &Value) -> Result<&[Value]> {
    value.as_array().map(Vec::as_slice).ok_or_else(|| malformed(value, "a list"))
}

fn position(value: &Value) -> Result<(DVec2, Option<f64>)> {
    let number =
        |value: &Value| value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|n: &f64| n.is_finite());
    match [0, 1, 2].map(|axis| number(&value[axis])) {
        [Some(x), Some(y), z] if z.is_some() || value[2].is_null() => Ok((DVec2::new(x, y), z)),
        _ => Err(malformed(value, "a position of two or three numbers")),
    }
}

fn add_points(batch: &mut Batch, place: Place, cells: &Cells, points: &[&Value]) -> Result<()> {
    for (part, point) in points.iter().enumerate() {
        let Ok(part) = u16::try_from(part) else { bail!("the feature has more than the limit of 65,536 points") };
        let (point, z) = position(point)?;
        batch.place(place, part, cells, point, batch.rules.written(cells, Field::Z)?.or(z))?;
    }
    Ok(())
}
