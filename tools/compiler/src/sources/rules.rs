//! What the cells of a row, or the properties of a feature, mean for its placement.

use glam::{DQuat, DVec3, DVec4};
use timberline_format::Guids;
use timberline_import::Up;
use timberline_import::features::{Cells, Field, PerField, Schema};
use timberline_import::text::{composed, decode, folded};

use crate::config::{Config, Fallback, SourceConfig};
use crate::error::quoted;
use crate::{Error, Result, random};

/// How one source's rows are understood.
pub(super) struct Rules<'a> {
    pub source: &'a SourceConfig,
    /// Among [`Config::sources`].
    pub index: u16,
    pub schema: &'a Schema,
    config: &'a Config,
    /// False if no column or default can give more than a yaw.
    may_tilt: bool,
    /// False if no column or default can give more than one scale.
    may_stretch: bool,
    guids: Guids,
    defaults: PerField<Option<&'a Fallback>>,
    /// In lower case, the longest first.
    patterns: Vec<(String, usize)>,
}

impl<'a> Rules<'a> {
    pub fn new(config: &'a Config, index: usize, schema: &'a Schema) -> Self {
        let source = &config.sources[index];
        let mut patterns: Vec<_> = source.models.iter().map(|(text, model)| (folded(text.trim()), *model)).collect();
        patterns
            .sort_by_key(|(text, _)| std::cmp::Reverse((text.replace('*', "").chars().count(), !text.contains('*'))));
        let may_have = |fields: &[Field]| {
            fields.iter().any(|&field| schema.may_have(field) || source.defaults.contains_key(&field))
        };
        Self {
            source,
            index: index as u16,
            schema,
            config,
            may_tilt: may_have(&[Field::Pitch, Field::Roll, Field::Qx, Field::Qy, Field::Qz, Field::Qw]),
            may_stretch: may_have(&[Field::ScaleX, Field::ScaleY, Field::ScaleZ]),
            guids: Guids::new(&source.name),
            defaults: PerField(Field::ALL.map(|field| source.defaults.get(&field))),
            patterns,
        }
    }

    #[inline]
    pub fn guid(&self, cells: &Cells, row: u32) -> u64 {
        match cells[Field::Id] {
            [] => self.guids.of_row(row.into()),
            id if id.is_ascii() => self.guids.of_id(id, 0),
            id => self.guids.of_id(decode(id).as_bytes(), 0),
        }
    }

    /// The layer of a row whose cell holds this.
    pub fn layer<'s>(&'s self, cell: &'s str) -> &'s str {
        // In OpenStreetMap and in GIS files made from it, a number in `layer` says what lies above what.
        let is_stacking_order = (!self.schema.is_table || self.schema.crs.is_some())
            && cell.replace(',', ".").parse::<f64>().is_ok_and(f64::is_finite)
            && !self.source.options.columns.contains_key(&Field::Layer)
            && !self.config.layers.contains_key(&composed(cell));
        if cell.is_empty() || is_stacking_order {
            self.default_text(Field::Layer).unwrap_or(&self.source.layer)
        } else {
            cell
        }
    }

    /// The tag of a row whose cell holds this.
    pub fn tag<'s>(&'s self, cell: &'s str) -> Option<&'s str> {
        if cell.is_empty() { self.default_text(Field::Tag) } else { Some(cell) }
    }

    #[inline]
    pub fn default(&self, field: Field, guid: u64) -> Option<f64> {
        match *self.defaults[field]? {
            Fallback::Number(number) => Some(number),
            Fallback::Random(low, high) => Some(low + (high - low) * random::fraction(guid, field as u64)),
            Fallback::Text(_) => None,
        }
    }

    /// The cell's value, or the source's default.
    #[inline(always)]
    fn number(&self, cells: &Cells, field: Field, guid: u64) -> Result<Option<f64>> {
        Ok(self.schema.number(cells, field)?.or_else(|| self.default(field, guid)))
    }

    /// The row's height, if it has one. It is above 0.
    #[inline]
    pub fn height(&self, cells: &Cells, guid: u64) -> Result<Option<f64>> {
        match self.schema.number(cells, Field::Height)? {
            // Exports mark an unknown height with 0, -1 or -9999.
            None | Some(..=0.0) => Ok(self.default(Field::Height, guid).filter(|&height| height > 0.0)),
            height => Ok(height),
        }
    }

    fn default_text(&self, field: Field) -> Option<&'a str> {
        match self.defaults[field]? {
            Fallback::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Whether the row says which way it faces, so that it must turn with its grid.
    #[inline]
    pub fn is_oriented(&self, cells: &Cells) -> bool {
        let is_given =
            |field: Field| !cells[field].is_empty() || matches!(self.defaults[field], Some(Fallback::Number(_)));
        is_given(Field::Yaw) || self.may_tilt && [Field::Pitch, Field::Roll, Field::Qw].into_iter().any(is_given)
    }

    #[inline]
    pub fn rotation(&self, cells: &Cells, guid: u64) -> Result<DQuat> {
        use Field::{Pitch, Qw, Qx, Qy, Qz, Roll, Yaw};
        if !self.may_tilt {
            return Ok(self.number(cells, Yaw, guid)?.map_or(DQuat::IDENTITY, about_z));
        }
        let given = |fields: &[Field]| {
            fields.iter().copied().find(|&field| !matches!(self.schema.number(cells, field), Ok(None)))
        };
        if given(&[Qx, Qy, Qz, Qw]).is_none() {
            let turn = |field, about: fn(f64) -> DQuat| {
                Ok::<_, Error>(self.number(cells, field, guid)?.map_or(DQuat::IDENTITY, |deg| about(deg.to_radians())))
            };
            return Ok(turn(Yaw, DQuat::from_rotation_z)?
                * turn(Pitch, DQuat::from_rotation_x)?
                * turn(Roll, DQuat::from_rotation_y)?);
        } else if let Some(angle) = given(&[Yaw, Pitch, Roll]) {
            let error = Error::new("the row has both a quaternion and angles").with_hint("keep one of the two");
            return Err(self.schema.blame(angle, error));
        }
        let part = |field| {
            self.schema.number(cells, field)?.ok_or_else(|| Error::new("a quaternion needs all of qx, qy, qz and qw"))
        };
        let [x, y, z, w] = [part(Qx)?, part(Qy)?, part(Qz)?, part(Qw)?];
        let parts = if self.source.options.up == Up::Y { DVec4::new(x, -z, y, w) } else { DVec4::new(x, y, z, w) };
        parts.try_normalize().map(DQuat::from_vec4).ok_or_else(|| Error::new("the quaternion is all zeros"))
    }

    #[inline]
    pub fn scale(&self, cells: &Cells, guid: u64) -> Result<DVec3> {
        let part = |field| Ok::<_, Error>(self.number(cells, field, guid)?.unwrap_or(1.0));
        if !self.may_stretch {
            return part(Field::Scale).map(DVec3::splat);
        }
        let [x, y, z] = [part(Field::ScaleX)?, part(Field::ScaleY)?, part(Field::ScaleZ)?];
        Ok(if self.source.options.up == Up::Y { DVec3::new(x, z, y) } else { DVec3::new(x, y, z) }
            * part(Field::Scale)?)
    }

    /// The index of the model of a row whose cell holds this.
    pub fn model(&self, cell: &str) -> Result<u32> {
        let models = &self.config.models[..self.config.models.partition_point(|model| !model.is_built_in)];
        let lower = folded(cell.trim());
        let named = |name: &str| models.iter().position(|model| model.name == name);
        let matched = || self.patterns.iter().find(|(pattern, _)| matches(pattern, &lower)).map(|&(_, model)| model);
        let found = if lower.is_empty() {
            let has_column = self.schema.is_table && self.schema.may_have(Field::Model)
                || self.source.options.columns.contains_key(&Field::Model);
            let only = || (models.len() == 1 && !has_column).then_some(0);
            self.default_text(Field::Model).and_then(named).or_else(matched).or_else(only)
        } else {
            matched().or_else(|| named(cell)).or_else(|| models.iter().position(|model| folded(&model.name) == lower))
        };
        found.map(|model| model as u32).ok_or_else(|| {
            let error = if lower.is_empty() {
                Error::new("no model is given")
                    .with_hint("name its column under `columns`, or set `defaults = { model = ... }`")
            } else {
                let error = Error::new(format!("unknown model {}", quoted(cell))).with_hint("add it under [models]");
                error.suggest(cell, models.iter().map(|model| model.name.as_str()))
            };
            self.schema.blame(Field::Model, error)
        })
    }
}

/// A rotation about Z by a Taylor series. It is within 1e-9, which is finer than a row stores, and several times faster than the library's sine and cosine.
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

#[cfg(test)]
mod tests {
    #[test]
    fn the_quick_yaw_is_the_library_s() {
        for degrees in (-2000..2000).map(|step| f64::from(step) * 0.45) {
            let quick = super::about_z(degrees);
            let plain = glam::DQuat::from_rotation_z(degrees.to_radians());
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
