//! What every reader of features hands out.

use std::fmt;

use glam::DVec2;
use timberline_format::Attribute;

use super::field::PerField;
use crate::error::{Error, Result};

/// A feature's cells as text, trimmed. One that is missing is empty. [`Schema`](super::Schema) reads their numbers.
pub type Cells<'a> = PerField<&'a [u8]>;

/// Where a feature is in its file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    /// From 1, leaving out a table's header and blank rows.
    pub row: u32,
    /// 0 in a file that is not text.
    pub(super) line: u64,
    pub(super) is_feature: bool,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.line == 0 {
            return write!(f, "feature {}", self.row);
        }
        write!(f, "line {}", self.line)?;
        if self.is_feature { write!(f, ", features[{}]", self.row - 1) } else { Ok(()) }
    }
}

/// A position in the file's coordinate system.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    /// East and north.
    pub xy: DVec2,
    /// The height, if the file gives one.
    pub z: Option<f64>,
}

/// An outer ring, and then its holes.
pub type Polygon = Vec<Vec<Point>>;

/// A feature's geometry. It has at least one part.
#[derive(Clone, Copy, Debug)]
pub enum Shape<'a> {
    /// At most 65,536.
    Points(&'a [Point]),
    /// With at most [`FOOTPRINT_CORNERS`](crate::limits::FOOTPRINT_CORNERS) in all.
    Polygons(&'a [Polygon]),
    /// With as many at most.
    Lines(&'a [Vec<Point>]),
}

/// A row of a table, or a feature of a vector file.
#[derive(Clone, Copy, Debug)]
pub struct Feature<'a> {
    /// Where it is in the file.
    pub location: Location,
    /// Its columns.
    pub cells: &'a Cells<'a>,
    /// Its geometry.
    pub shape: Shape<'a>,
    /// The columns that are to be stored, without those that are empty.
    pub attributes: &'a [Attribute<'a>],
}

/// Something about a feature that is worth a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Irregularity {
    /// It has no position, and was skipped.
    NoPosition,
    /// Its geometry is not of the wanted kind, and it was skipped.
    OtherGeometry,
    /// It has fewer cells than the header.
    ShortRow,
}

/// Takes the features of one chunk of a file, in order.
pub trait Sink {
    /// Takes a feature. An error comes back through [`reject`](Self::reject).
    fn add(&mut self, feature: Feature<'_>) -> Result<()>;

    /// Is told of a feature that cannot be read. An error ends the reading.
    fn reject(&mut self, location: Location, error: Error) -> Result<()>;

    /// Is told of an irregular feature.
    fn note(&mut self, location: Location, irregularity: Irregularity);

    /// Ends the chunk, which took about `bytes` of the file.
    fn finish(self, bytes: u64) -> Result<()>;
}
