//! From the cells of a row, or the properties of a feature, to a placement.

use glam::{DQuat, DVec2, DVec3, DVec4};
use rustc_hash::FxHashMap;
use timberline_format::Guids;

use super::field::{Field, PerField};
use super::locate::Locator;
use super::number::{self, Decimal};
use super::tally::{Place, Tally};
use super::{Reading, Target};
use crate::cells::{Names, Row};
use crate::config::{Fallback, Up};
use crate::error::{bail, quoted};
use crate::{Error, Result, inputs, limits, random};

/// A row's cells, trimmed. One that is missing is empty.
pub(super) type Cells<'a> = PerField<&'a [u8]>;

/// How one source's rows are understood.
pub(super) struct Rules<'a> {
    pub reading: &'a Reading<'a>,
    pub locator: Locator<'a>,
    /// Each field's column, as errors call it.
    labels: PerField<String>,
    decimal: Decimal,
    has_ids: bool,
    /// False if no column or default can give more than a yaw, or more than one scale.
    may_tilt: bool,
    may_stretch: bool,
    guids: Guids,
    factors: PerField<f64>,
    defaults: PerField<Option<&'a Fallback>>,
    /// In lower case, the longest first.
    patterns: Vec<(String, usize)>,
}

impl<'a> Rules<'a> {
    pub fn new(reading: &'a Reading<'a>, locator: Locator<'a>, labels: PerField<String>, decimal: Decimal) -> Self {
        let source = reading.source;
        let mut patterns: Vec<_> =
            source.models.iter().map(|(text, model)| (text.trim().to_lowercase(), *model)).collect();
        patterns
            .sort_by_key(|(text, _)| std::cmp::Reverse((text.replace('*', "").chars().count(), !text.contains('*'))));
        let may_have = |fields: &[Field]| {
            fields.iter().any(|&field| !labels[field].is_empty() || source.defaults.contains_key(&field))
        };
        Self {
            may_tilt: may_have(&[Field::Pitch, Field::Roll, Field::Qx, Field::Qy, Field::Qz, Field::Qw]),
            may_stretch: may_have(&[Field::ScaleX, Field::ScaleY, Field::ScaleZ]),
            reading,
            locator,
            has_ids: !labels[Field::Id].is_empty(),
            labels,
            decimal: source.decimal.map_or(decimal, Decimal::Stated),
            guids: Guids::new(&source.name),
            factors: PerField(Field::ALL.map(|field| source.factors.get(&field).copied().unwrap_or(1.0))),
            defaults: PerField(Field::ALL.map(|field| source.defaults.get(&field))),
            patterns,
        }
    }

    #[cold]
    pub fn blame(&self, field: Field, error: Error) -> Error {
        if self.labels[field].is_empty() { error } else { error.at(&self.labels[field]) }
    }

    /// The cell's own value.
    #[inline(always)]
    pub fn written(&self, cells: &Cells, field: Field) -> Result<Option<f64>> {
        if cells[field].is_empty() { Ok(None) } else { self.parse(cells, field).map(Some) }
    }

    fn parse(&self, cells: &Cells, field: Field) -> Result<f64> {
        let number = number::parse(cells[field], self.decimal).map_err(|error| self.blame(field, error))?;
        match number * self.factors[field] {
            number if number.abs() <= 10.0 * limits::COORDINATE_M => Ok(number),
            _ => Err(self.out_of_range(cells, field, &format!("is beyond the limit of ±{:e}", limits::COORDINATE_M))),
        }
    }

    #[cold]
    fn out_of_range(&self, cells: &Cells, field: Field, why: &str) -> Error {
        self.blame(field, Error::new(format!("{} {why}", quoted(&inputs::decode(cells[field])))))
    }

    #[inline]
    fn default(&self, field: Field, guid: u64) -> Option<f64> {
        match *self.defaults[field]? {
            Fallback::Number(number) => Some(number),
            Fallback::Random(low, high) => Some(low + (high - low) * random::fraction(guid, field as u64)),
            Fallback::Text(_) => None,
        }
    }

    /// The cell's value, or the source's default.
    #[inline(always)]
    pub fn number(&self, cells: &Cells, field: Field, guid: u64) -> Result<Option<f64>> {
        Ok(self.written(cells, field)?.or_else(|| self.default(field, guid)))
    }

    /// Above 0, if there is one.
    #[inline]
    pub fn height(&self, cells: &Cells, guid: u64) -> Result<Option<f64>> {
        match self.written(cells, Field::Height)? {
            Some(..0.0) => Err(self.out_of_range(cells, Field::Height, "is a height below 0")),
            None | Some(0.0) => Ok(self.default(Field::Height, guid).filter(|&height| height > 0.0)),
            height => Ok(height),
        }
    }

    fn default_text(&self, field: Field) -> Option<&'a str> {
        match self.defaults[field]? {
            Fallback::Text(text) => Some(text),
            _ => None,
        }
    }

    #[inline]
    fn rotation(&self, cells: &Cells, guid: u64) -> Result<DQuat> {
        use Field::{Pitch, Qw, Qx, Qy, Qz, Roll, Yaw};
        if !self.may_tilt {
            return Ok(self.number(cells, Yaw, guid)?.map_or(DQuat::IDENTITY, about_z));
        }
        let given = |fields: &[Field]| fields.iter().copied().find(|&field| !cells[field].is_empty());
        if given(&[Qx, Qy, Qz, Qw]).is_none() {
            let turn = |field, about: fn(f64) -> DQuat| {
                Ok::<_, Error>(self.number(cells, field, guid)?.map_or(DQuat::IDENTITY, |deg| about(deg.to_radians())))
            };
            return Ok(turn(Yaw, DQuat::from_rotation_z)?
                * turn(Pitch, DQuat::from_rotation_x)?
                * turn(Roll, DQuat::from_rotation_y)?);
        } else if let Some(angle) = given(&[Yaw, Pitch, Roll]) {
            let error = Error::new("the row has both a quaternion and angles").with_hint("keep one of the two");
            return Err(self.blame(angle, error));
        }
        let part = |field| {
            self.written(cells, field)?.ok_or_else(|| Error::new("a quaternion needs all of qx, qy, qz and qw"))
        };
        let [x, y, z, w] = [part(Qx)?, part(Qy)?, part(Qz)?, part(Qw)?];
        let parts = if self.reading.source.up == Up::Y { DVec4::new(x, -z, y, w) } else { DVec4::new(x, y, z, w) };
        parts.try_normalize().map(DQuat::from_vec4).ok_or_else(|| Error::new("the quaternion is all zeros"))
    }

    #[inline]
    fn scale(&self, cells: &Cells, guid: u64) -> Result<DVec3> {
        let part = |field| Ok::<_, Error>(self.number(cells, field, guid)?.unwrap_or(1.0));
        if !self.may_stretch {
            return part(Field::Scale).map(DVec3::splat);
        }
        let [x, y, z] = [part(Field::ScaleX)?, part(Field::ScaleY)?, part(Field::ScaleZ)?];
        Ok(if self.reading.source.up == Up::Y { DVec3::new(x, z, y) } else { DVec3::new(x, y, z) }
            * part(Field::Scale)?)
    }

    fn model(&self, cell: &str) -> Result<u32> {
        let (models, lower) = (&self.reading.config.models, cell.trim().to_lowercase());
        let named = |name: &str| models.iter().position(|model| model.name == name);
        let matched = || self.patterns.iter().find(|(pattern, _)| matches(pattern, &lower)).map(|&(_, model)| model);
        let found = if lower.is_empty() {
            let only = || (models.len() == 1 && self.labels[Field::Model].is_empty()).then_some(0);
            self.default_text(Field::Model).and_then(named).or_else(matched).or_else(only)
        } else {
            matched()
                .or_else(|| named(cell))
                .or_else(|| models.iter().position(|model| model.name.to_lowercase() == lower))
        };
        found.map(|model| model as u32).ok_or_else(|| {
            let error = if lower.is_empty() {
                Error::new("no model is given")
                    .with_hint("name its column under `columns`, or set `defaults = { model = ... }`")
            } else {
                let error = Error::new(format!("unknown model {}", quoted(cell))).with_hint("add it under [models]");
                error.suggest(cell, models.iter().map(|model| model.name.as_str()))
            };
            self.blame(Field::Model, error)
        })
    }
}

/// Within 1e-9, which is more than a [`Row`] holds, and several times faster than the library's sine and cosine.
#[inline]
fn about_z(degrees: f64) -> DQuat {
    let turns = degrees / 360.0;
    // A whole turn more or less is the same rotation, so the half angle lies within a quarter turn of 0.
    let half = (turns - (turns + 0.5_f64.copysign(turns)) as i64 as f64) * std::f64::consts::PI;
    let series = |first: u32| {
        (0..7).rev().fold(1.0, |rest, term| {
            let power = f64::from(first + 2 * term);
            1.0 - rest * (half * half * (1.0 / (power * (power + 1.0))))
        })
    };
    DQuat::from_xyzw(0.0, 0.0, half * series(2), series(1))
}

/// Whether `text` is `pattern` with anything in the place of each `*`.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |inner, part| Some(inner.split_once(part)?.1))).is_some()
}

/// The answers for the texts that a column has held so far.
#[derive(Default)]
struct Memo<T> {
    /// Apart from the others, since comparing two empty slices can cost as much as reading the whole row.
    empty: Option<T>,
    texts: FxHashMap<Box<[u8]>, T>,
}

impl<T: Copy> Memo<T> {
    #[inline]
    fn get(&mut self, cell: &[u8], find: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        if let Some(known) = if cell.is_empty() { self.empty } else { self.texts.get(cell).copied() } {
            return Ok(known);
        }
        let found = find(&inputs::decode(cell))?;
        if cell.is_empty() {
            self.empty = Some(found);
        } else {
            self.texts.insert(cell.into(), found);
        }
        Ok(found)
    }
}

/// The placements from one piece of a file.
pub(super) struct Batch<'a> {
    pub rules: &'a Rules<'a>,
    pub tally: Tally,
    pub rows: Vec<Row>,
    models: Memo<u32>,
    layers: Memo<u16>,
    tags: Memo<u16>,
}

impl<'a> Batch<'a> {
    pub fn new(rules: &'a Rules<'a>, rows: usize) -> Self {
        let (tally, models, layers, tags) = Default::default();
        Self { rules, tally, rows: Vec::with_capacity(rows), models, layers, tags }
    }

    /// A row that has its identity, layer and tag.
    #[inline]
    pub fn identify(&mut self, target: &Target, place: Place, cells: &Cells) -> Result<Row> {
        let rules = self.rules;
        let name = |memo: &mut Memo<u16>, names: &Names, field, fallback: Option<&str>| {
            memo.get(cells[field], |text| {
                let name = Some(text).filter(|text| !text.is_empty()).or(rules.default_text(field)).or(fallback);
                name.map_or(Ok(Row::NO_TAG), |name| names.number(name).map_err(|error| rules.blame(field, error)))
            })
        };
        let guid = match cells[Field::Id] {
            [] => rules.guids.of_row(place.row.into()),
            id if id.is_ascii() => rules.guids.of_id(id, 0),
            id => rules.guids.of_id(inputs::decode(id).as_bytes(), 0),
        };
        Ok(Row {
            layer: name(&mut self.layers, &target.intake.layers, Field::Layer, Some(&rules.reading.source.layer))?,
            tag: name(&mut self.tags, &target.intake.tags, Field::Tag, None)?,
            ..Row::new(guid, rules.reading.index, place.row)
        })
    }

    /// Places a model at a point in the file's own coordinates. `part` tells apart the points of one feature.
    #[inline]
    pub fn place(&mut self, place: Place, part: u16, cells: &Cells, written: DVec2, z: Option<f64>) -> Result<()> {
        let rules = self.rules;
        let world = rules.locator.locate(written)?;
        if let Some(target) = rules.reading.target {
            let row = self.identify(target, place, cells)?;
            let model = self.models.get(cells[Field::Model], |text| rules.model(text))?;
            let bounds = target.models[model as usize].palette.bounds;
            let mut scale = rules.scale(cells, row.guid)?;
            if let Some(height_m) = rules.height(cells, row.guid)? {
                if bounds.size().z <= 0.0 {
                    return Err(
                        rules.blame(Field::Height, Error::new("the model is flat, so it cannot be given a height"))
                    );
                }
                scale *= height_m / f64::from(bounds.size().z);
            }
            let z = z.or_else(|| rules.default(Field::Z, row.guid)).unwrap_or_else(|| (target.ground)(world));
            let radius = f64::from(bounds.min.abs().max(bounds.max.abs()).max_element()).max(1e-6);
            if (scale.abs().max_element() * radius).max(z.abs()) > limits::COORDINATE_M {
                bail!("the placement reaches further than the limit of {:e} m", limits::COORDINATE_M);
            }
            self.rows.push(Row {
                position: world.extend(z + rules.reading.source.z_offset_m).into(),
                rotation: rules.rotation(cells, row.guid)?.as_quat().to_array(),
                scale: scale.as_vec3().into(),
                model,
                part,
                ..row
            });
        }
        self.tally.note_position(place, written, world);
        Ok(())
    }

    /// Deals with a row that cannot be read: it ends the compile, unless such rows are to be skipped.
    #[cold]
    pub fn reject(&mut self, place: Place, error: Error) -> Result<()> {
        // An error that names a file is about the output, not about the row.
        if error.file().is_some() {
            return Err(error);
        }
        let error = error.within(place);
        if self.rules.reading.target.is_some_and(|target| !target.skip_bad_rows) {
            return Err(if error.hint().is_some() {
                error
            } else {
                error.with_hint("--skip-bad-rows leaves such rows out")
            });
        }
        self.rows.truncate(self.rows.partition_point(|row| row.row < place.row));
        self.tally.bad.add(place, Some(error));
        Ok(())
    }

    pub fn finish(mut self) -> Result<Tally> {
        if let Some(target) = self.rules.reading.target {
            if self.rules.has_ids {
                target.ids.add(&self.rows)?;
            }
            target.intake.add(&mut self.rows)?;
        }
        Ok(self.tally)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_quick_yaw_is_the_library_s() {
        for degrees in (-2000..2000).map(|step| f64::from(step) * 0.45) {
            let (quick, plain) = (super::about_z(degrees), glam::DQuat::from_rotation_z(degrees.to_radians()));
            assert!(quick.abs_diff_eq(plain, 1e-9) || quick.abs_diff_eq(-plain, 1e-9), "{degrees}");
        }
    }

    #[test]
    fn stars_stand_for_anything() {
        let cases = [("pinus*", "pinus nigra", true), ("*", "", true), ("*a*c", "abac", true), ("ab*ba", "aba", false)];
        for (pattern, text, right) in cases.into_iter().chain([("pinus", "pinus nigra", false), ("*b*a*", "ab", false)])
        {
            assert_eq!(super::matches(pattern, text), right, "{pattern} against {text}");
        }
    }
}
