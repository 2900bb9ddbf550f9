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
    factors: PerField<f64>,
}

impl Schema {
    pub(super) fn new(
        options: &FeatureOptions,
        crs: Option<Crs>,
        is_table: bool,
        labels: PerField<String>,
        decimal: Decimal,
    ) -> Self {
        Self {
            crs,
            is_table,
            labels,
            decimal: options.decimal.map_or(decimal, Decimal::Stated),
            factors: PerField(Field::ALL.map(|field| options.factors.get(&field).copied().unwrap_or(1.0))),
        }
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

    /// A cell's number times its factor, unless the cell is empty.
    #[inline(always)]
    pub fn number(&self, cells: &Cells, field: Field) -> Result<Option<f64>> {
        if cells[field].is_empty() { Ok(None) } else { self.parse(cells, field).map(Some) }
    }

    fn parse(&self, cells: &Cells, field: Field) -> Result<f64> {
        let number = number::parse(cells[field], self.decimal).map_err(|error| self.blame(field, error))?;
        match number * self.factors[field] {
            number if number.abs() <= 10.0 * limits::COORDINATE_M => Ok(number),
            _ => Err(self.refuse(cells, field, &format!("is beyond the limit of ±{:e}", limits::COORDINATE_M))),
        }
    }
}
