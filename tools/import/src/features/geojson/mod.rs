//! GeoJSON points, lines and polygons.

mod split;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::Read;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use glam::DVec2;
use rustc_hash::FxHashMap;
use serde_json::Value;

use self::split::{Chunk, Chunks};
use super::chunks::in_parallel;
use super::feature::{Feature, Irregularity, Location, Point, Polygon, Shape, Sink};
use super::field::{Field, PerField};
use super::number::Decimal;
use super::options::{FeatureOptions, StoredColumns};
use super::probe::Probe;
use super::schema::Schema;
use crate::attribute;
use crate::crs::Crs;
use crate::error::{Error, Result, bail, quoted};
use crate::limits;
use crate::text::decode;

pub(super) struct GeoJson<'a> {
    options: &'a FeatureOptions,
    chunks: Chunks<Box<dyn Read + Send>>,
    first: Option<Chunk>,
    crs: Option<Crs>,
}

impl<'a> GeoJson<'a> {
    pub fn open(text: Box<dyn Read + Send>, options: &'a FeatureOptions) -> Result<(Self, Schema)> {
        let mut chunks = Chunks::new(text);
        let first = chunks.next()?;
        let crs = match (&options.crs, chunks.crs()) {
            _ if options.local => None,
            (Some(given), _) => Some(given.clone()),
            (None, Some(declared)) => Some(Crs::parse(declared).map_err(|error| error.at("crs"))?),
            (None, None) => Some(Crs::lon_lat()),
        };
        let label = |field: Field| {
            format!("property {}", quoted(options.columns.get(&field).map_or(field.name(), |name| name)))
        };
        let mut schema = Schema::new(options, crs.clone(), false, PerField(Field::ALL.map(label)), Decimal::Unknown);
        let mut probe = Probe::default();
        first.as_ref().map_or(Ok(()), |chunk| Parser::new(options).parse(chunk, &mut probe))?;
        schema.has_heights = probe.has_heights;
        schema.starts_with_wanted = probe.has_features;
        Ok((Self { options, chunks, first, crs }, schema))
    }

    pub fn read<S: Sink>(self, sink: impl Fn(usize) -> S + Sync) -> Result<()> {
        let Self { options, mut chunks, mut first, crs } = self;
        let known = properties(first.as_ref());
        let any = first.as_ref().is_some_and(|chunk| !chunk.features.is_empty());
        let fields_seen = AtomicU32::new(0);
        let names_seen = Mutex::new(BTreeSet::new());
        in_parallel(
            || first.take().map_or_else(|| chunks.next(), |first| Ok(Some(first))),
            |chunk| {
                let mut parser = Parser::new(options);
                parser.parse(&chunk, sink(chunk.features.len()))?;
                fields_seen.fetch_or(parser.fields_seen, Ordering::Relaxed);
                if matches!(options.attributes, StoredColumns::Named(_)) {
                    names_seen.lock().unwrap().extend(parser.meanings.into_keys());
                }
                Ok(())
            },
        )?;

        if let Some((used, name)) = crs.zip(chunks.crs()).filter(|_| options.crs.is_none()) {
            let declared = Crs::parse(name).map_err(|error| error.at("crs"))?;
            // Degrees on a datum within about three metres of the one that was assumed need no second reading.
            let probe = DVec2::new(10.0, 45.0);
            let is_alike = used.is_geographic()
                && declared.is_geographic()
                && declared.convert(probe, &used).is_some_and(|it| it.distance(probe) < 3e-5);
            if declared != used && !is_alike {
                let error = Error::new("the file names its coordinate system only after its features");
                return Err(error.with_hint(format!("give this source `crs = {}`", quoted(name))));
            }
        }
        let fields_seen = fields_seen.into_inner();
        if let Some((field, name)) = options.columns.iter().find(|(it, _)| any && fields_seen >> **it as u32 & 1 == 0) {
            let error = Error::new(format!(
                "no feature has the property {}, which `columns.{}` names",
                quoted(name),
                field.name()
            ));
            return Err(error.suggest(name, known.iter().map(String::as_str)));
        }
        if any { options.attributes.check(names_seen.into_inner().unwrap().iter().map(String::as_str)) } else { Ok(()) }
    }
}

/// The names of the first feature's properties.
fn properties(chunk: Option<&Chunk>) -> Vec<String> {
    let text = chunk.and_then(|chunk| Some(&chunk.text[chunk.features.first()?.0.clone()])).unwrap_or_default();
    let feature: Value = serde_json::from_str(&decode(text)).unwrap_or_default();
    feature["properties"].as_object().into_iter().flat_map(|properties| properties.keys().cloned()).collect()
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

/// Parses the features of one chunk.
struct Parser<'a> {
    options: &'a FeatureOptions,
    /// The fields that each property's name stands for, and whether it is kept as an attribute.
    meanings: FxHashMap<String, (Vec<Field>, bool)>,
    /// A bit for each field that some feature has a property for.
    fields_seen: u32,
}

impl<'a> Parser<'a> {
    fn new(options: &'a FeatureOptions) -> Self {
        Self { options, meanings: FxHashMap::default(), fields_seen: 0 }
    }

    fn parse(&mut self, chunk: &Chunk, mut sink: impl Sink) -> Result<()> {
        for (bytes, location) in &chunk.features {
            let feature = serde_json::from_str(&decode(&chunk.text[bytes.clone()]));
            let feature = feature.map_err(|cause| split::syntax_error(&cause, location.line));
            if let Err(error) = feature.and_then(|feature| self.add(&feature, *location, &mut sink)) {
                sink.reject(*location, error)?;
            }
        }
        sink.finish(chunk.text.len() as u64)
    }

    fn cells<'v>(&mut self, feature: &'v Value) -> PerField<Cow<'v, str>> {
        let mut texts = PerField::<Cow<str>>::default();
        let properties = feature["properties"].as_object().into_iter().flatten();
        let properties = properties.map(|(name, value)| (name.as_str(), value, false));
        for (name, value, is_own_id) in properties.chain(feature.get("id").map(|id| ("id", id, true))) {
            if !self.meanings.contains_key(name) {
                self.meanings
                    .insert(name.to_owned(), (self.options.meanings(name), self.options.attributes.includes(name)));
            }
            for &field in self.meanings[name].0.iter().filter(|field| !field.is_horizontal()) {
                self.fields_seen |= 1 << field as u32;
                texts[field] = match as_cell(value) {
                    text if text.is_empty() => continue,
                    // The feature's own id, often just a row number, yields to a property that `columns` names.
                    _ if is_own_id && !texts[field].is_empty() && self.options.columns.contains_key(&field) => continue,
                    // A JSON number has a point, whatever mark the file's strings have.
                    text if value.is_number() && field.is_number() && self.options.decimal == Some(b',') => {
                        text.replace('.', ",").into()
                    }
                    text => text,
                };
            }
        }
        texts
    }

    fn add(&mut self, feature: &Value, location: Location, sink: &mut impl Sink) -> Result<()> {
        let is_bare = feature.get("coordinates").or(feature.get("geometries")).is_some();
        if !is_bare && feature.get("geometry").is_none() && feature["type"] != "Feature" {
            bail!("this is not a GeoJSON feature: it has no `geometry`");
        }
        let texts = self.cells(feature);
        let cells = &PerField(texts.0.each_ref().map(|text| text.as_bytes()));
        let properties = feature["properties"].as_object().filter(|_| self.options.attributes != StoredColumns::None);
        let stored = properties.into_iter().flatten().filter(|(name, _)| self.meanings[*name].1);
        let attributes: &Vec<_> = &stored.filter_map(|(name, value)| attribute::from_json(name, value)).collect();
        let geometry = if is_bare { feature } else { &feature["geometry"] };
        let mut found = Vec::new();
        let mut others = false;
        let mut wanted = if self.options.polygons { "Polygon" } else { "Point" };
        gather(geometry, wanted, &mut found, &mut others)?;
        for other in ["LineString", "Point"] {
            if self.options.any_shape && found.is_empty() {
                wanted = other;
                gather(geometry, wanted, &mut found, &mut others)?;
            }
        }
        if found.is_empty() {
            sink.note(location, if others { Irregularity::OtherGeometry } else { Irregularity::NoPosition });
            Ok(())
        } else if wanted == "LineString" {
            let lines = found.into_iter().map(|line| list(line)?.iter().map(point).collect());
            sink.add(Feature { location, cells, shape: Shape::Lines(&lines.collect::<Result<Vec<_>>>()?), attributes })
        } else if wanted == "Polygon" {
            sink.add(Feature { location, cells, shape: Shape::Polygons(&polygons(&found)?), attributes })
        } else if found.len() > 1 << 16 {
            bail!("the feature has more than the limit of 65,536 points");
        } else {
            let points = found.into_iter().map(point).collect::<Result<Vec<_>>>()?;
            sink.add(Feature { location, cells, shape: Shape::Points(&points), attributes })
        }
    }
}

/// Collects the coordinates of each geometry of the `wanted` type, and notes whether there are `others`.
fn gather<'a>(geometry: &'a Value, wanted: &str, found: &mut Vec<&'a Value>, others: &mut bool) -> Result<()> {
    let is_empty = |coordinates: &Value| {
        coordinates.as_array().map_or(coordinates.is_null(), |list| list.iter().all(Value::is_null))
    };
    let kind = geometry["type"].as_str().unwrap_or_default().trim();
    let coordinates = &geometry["coordinates"];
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

fn point(value: &Value) -> Result<Point> {
    let number =
        |value: &Value| value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|n: &f64| n.is_finite());
    match [0, 1, 2].map(|axis| number(&value[axis])) {
        [Some(x), Some(y), z] if z.is_some() || value[2].is_null() => Ok(Point { xy: DVec2::new(x, y), z }),
        _ => Err(malformed(value, "a position of two or three numbers")),
    }
}

fn polygons(all: &[&Value]) -> Result<Vec<Polygon>> {
    let mut corners = 0;
    let mut ring = |ring: &Value| {
        corners += list(ring)?.len();
        if corners > limits::FOOTPRINT_CORNERS {
            bail!("the footprint has more than the limit of {} corners", limits::FOOTPRINT_CORNERS);
        }
        list(ring)?.iter().map(point).collect()
    };
    all.iter().map(|polygon| list(polygon)?.iter().map(&mut ring).collect()).collect()
}
