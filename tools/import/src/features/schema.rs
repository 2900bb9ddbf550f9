//! What a file's header says about its features.

use super::feature::Cells;
use super::field::{Field, PerField};
use super::number::{self, Decimal};
use super::options::FeatureOptions;
use crate::crs::Crs;
use crate::error::{Error, Result, quoted};
use crate::{limits, text};

/// A file's coordinate system and columns, and how its numbers are written.
#[derive(Clone, Debug)]
pub struct Schema {
    /// `None` for the world's own metres.
    pub crs: Option<Crs>,
    /// The file has a header row, so it is known which columns it lacks.
    pub is_table: bool,
    /// Each field's column, as errors call it; empty if there is none.
    labels: PerField<String>,
    decimal: Decimal,
    /// What the user multiplies each column by.
    factors: PerField<Option<f64>>,
    /// What each column is multiplied by in the end: that, or the length of its unit.
    scales: PerField<f64>,
    /// Whether a height of 0 in a geometry is one.
    pub(super) has_heights: bool,
    /// Whether any of the first features has the wanted kind of geometry.
    pub starts_with_wanted: bool,
}

impl Schema {
    pub(super) fn new(
        options: &FeatureOptions,
        crs: Option<Crs>,
        is_table: bool,
        labels: PerField<String>,
        decimal: Decimal,
    ) -> Self {
        let factors = PerField(Field::ALL.map(|field| options.factors.get(&field).copied()));
        let scales = PerField(factors.0.map(|factor| factor.unwrap_or(1.0)));
        let mut schema = Self {
            crs,
            is_table,
            labels,
            decimal: options.decimal.map_or(decimal, Decimal::Stated),
            factors,
            scales,
            has_heights: true,
            starts_with_wanted: true,
        };
        schema.set_unit(Field::Z, schema.height_unit_m());
        schema
    }

    /// The length of the unit of the heights in its geometry.
    pub(super) fn height_unit_m(&self) -> f64 {
        self.crs.as_ref().and_then(Crs::height_unit_m).unwrap_or(1.0)
    }

    /// A height from a geometry, in metres.
    #[inline]
    pub fn geometry_height(&self, z: Option<f64>) -> Option<f64> {
        z.filter(|&z| self.has_heights || z != 0.0).map(|z| z * self.height_unit_m())
    }

    /// What converts a column of lengths from this unit to the one that it is read in.
    fn conversion(&self, field: Field, unit_m: f64) -> f64 {
        let own_m = self.crs.as_ref().and_then(Crs::unit_m).filter(|_| field.is_horizontal()).unwrap_or(1.0);
        // "ft" stands for the survey foot too.
        if (unit_m / own_m - 1.0).abs() < 1e-5 { 1.0 } else { unit_m / own_m }
    }

    /// Notes the unit of a column of lengths. The user's factor wins.
    pub(super) fn set_unit(&mut self, field: Field, unit_m: f64) {
        self.scales[field] = self.factors[field].unwrap_or(self.conversion(field, unit_m));
    }

    /// What messages call one of its features.
    pub fn noun(&self) -> &'static str {
        if self.is_table { "row" } else { "feature" }
    }

    /// False if no feature can have the field.
    pub fn may_have(&self, field: Field) -> bool {
        !self.labels[field].is_empty()
    }

    /// Names the field's column in an error.
    #[cold]
    pub fn blame(&self, field: Field, error: Error) -> Error {
        if self.may_have(field) { error.at(&self.labels[field]) } else { error }
    }

    /// An error that quotes a cell, followed by `why`.
    #[cold]
    pub fn refuse(&self, cells: &Cells, field: Field, why: &str) -> Error {
        self.blame(field, Error::new(format!("{} {why}", quoted(&text::decode(cells[field])))))
    }

    /// A cell's number times its factor, unless the cell is empty or says that it has no value.
    #[inline(always)]
    pub fn number(&self, cells: &Cells, field: Field) -> Result<Option<f64>> {
        if cells[field].is_empty() { Ok(None) } else { self.parse(cells, field) }
    }

    fn parse(&self, cells: &Cells, field: Field) -> Result<Option<f64>> {
        let number = match number::parse(cells[field], self.decimal) {
            Ok(number) => number * self.scales[field],
            Err(_) if number::is_null(cells[field]) => return Ok(None),
            Err(error) => {
                self.with_unit(cells, field).unwrap_or(Err(error)).map_err(|error| self.blame(field, error))?
            }
        };
        if number.abs() <= 10.0 * limits::COORDINATE_M {
            Ok(Some(number))
        } else {
            Err(self.refuse(cells, field, &format!("is beyond the limit of ±{:e}", limits::COORDINATE_M)))
        }
    }

    /// `None` unless the cell is a length with its unit.
    #[cold]
    fn with_unit(&self, cells: &Cells, field: Field) -> Option<Result<f64>> {
        let (number, unit_m) = number::with_length_unit(cells[field], self.decimal).filter(|_| field.is_length())?;
        let conversion = self.conversion(field, unit_m);
        Some(match self.factors[field] {
            Some(factor) if (factor / conversion - 1.0).abs() > 1e-3 => {
                Err(self.refuse(cells, field, "has a unit of its own, and `factors` gives its column another"))
            }
            _ => number.map(|number| number * conversion),
        })
    }
}
