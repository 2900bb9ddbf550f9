//! What the readers of binary vector formats have in common: chunks of undecoded features, and one decoded feature.

use std::io::Write;
use std::ops::Range;

use glam::DVec2;

use crate::crs::Crs;
use crate::error::{Error, Result, bail};
use crate::features::chunks::CHUNK_BYTES;
use crate::features::feature::{Point, Polygon};
use crate::features::options::FeatureOptions;
use crate::limits;

/// A column's value.
#[derive(Clone, Debug)]
pub(super) enum Value {
    Integer(i64),
    Unsigned(u64),
    Real(f64),
    /// Printed with the digits of its own precision.
    Single(f32),
    Boolean(bool),
    /// Within the bytes of its [`Values`].
    Text(Range<usize>),
}

/// Values with the indices of their columns. Null ones are left out.
#[derive(Default)]
pub(super) struct Values {
    pub items: Vec<(usize, Value)>,
    pub bytes: Vec<u8>,
}

impl Values {
    pub fn push(&mut self, column: usize, value: Value) {
        self.items.push((column, value));
    }

    pub fn push_text(&mut self, column: usize, text: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(text.trim_ascii());
        self.push(column, Value::Text(start..self.bytes.len()));
    }

    /// Appends a value as a table would hold it. A number that is not finite is empty.
    pub fn print(&self, value: &Value, out: &mut Vec<u8>) {
        let printed = match value {
            Value::Integer(number) => write!(out, "{number}"),
            Value::Unsigned(number) => write!(out, "{number}"),
            Value::Real(number) if number.is_finite() => write!(out, "{number}"),
            Value::Single(number) if number.is_finite() => write!(out, "{number}"),
            Value::Real(_) | Value::Single(_) => Ok(()),
            Value::Boolean(truth) => write!(out, "{truth}"),
            Value::Text(range) => out.write_all(&self.bytes[range.clone()]),
        };
        printed.expect("writing to memory cannot fail");
    }
}

/// Features as one thread has cut them from the file.
#[derive(Default)]
pub(super) struct Chunk {
    pub rows_before: u64,
    /// Each feature's end within `encoded`, and within the items of `values`.
    pub ends: Vec<[usize; 2]>,
    /// What the format's [`Decode`] takes.
    pub encoded: Vec<u8>,
    pub values: Values,
}

impl Chunk {
    /// Ends a feature, whose bytes and values have been appended.
    pub fn end_feature(&mut self) {
        self.ends.push([self.encoded.len(), self.values.items.len()]);
    }

    pub fn is_full(&self) -> bool {
        self.encoded.len() + self.values.bytes.len() + self.values.items.len() * 8 + self.ends.len() * 8 >= CHUNK_BYTES
    }

    /// Appends `length` bytes of a stream.
    pub fn read_encoded(&mut self, stream: &mut impl std::io::Read, length: usize) -> Result<()> {
        check_length(length)?;
        let start = self.encoded.len();
        self.encoded.resize(start + length, 0);
        stream.read_exact(&mut self.encoded[start..]).map_err(unreadable)
    }
}

pub(super) fn check_length(bytes: usize) -> Result<()> {
    if bytes > limits::FEATURE_BYTES {
        bail!("a feature is longer than the limit of {} MiB; the file may be damaged", limits::FEATURE_BYTES >> 20);
    }
    Ok(())
}

pub(super) fn unreadable(cause: std::io::Error) -> Error {
    match cause.kind() {
        std::io::ErrorKind::UnexpectedEof => Error::new("the file is cut off"),
        _ => Error::new(format!("cannot read the file: {cause}")),
    }
}

/// One feature's geometry, as far as it is of the wanted kind.
#[derive(Default)]
pub(super) struct Geometry {
    pub wants_polygons: bool,
    /// Lines and points are wanted as well as polygons.
    pub wants_all: bool,
    pub points: Vec<Point>,
    pub lines: Vec<Vec<Point>>,
    pub polygons: Vec<Polygon>,
    /// It has parts of another kind.
    pub has_others: bool,
    corners: usize,
}

impl Geometry {
    pub fn new(wants_polygons: bool, wants_all: bool) -> Self {
        Self { wants_polygons, wants_all, ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.points.clear();
        self.lines.clear();
        self.polygons.clear();
        self.has_others = false;
        self.corners = 0;
    }

    /// A point with no coordinates is how the formats write an empty one.
    #[inline]
    pub fn add_point(&mut self, point: Point) -> Result<()> {
        if self.wants_polygons && !self.wants_all {
            self.has_others = true;
        } else if self.points.len() == 1 << 16 {
            bail!("the feature has more than the limit of 65,536 points");
        } else if !point.xy.is_nan() {
            self.points.push(point);
        }
        Ok(())
    }

    /// Counts a ring's corners before they are read.
    pub fn reserve_corners(&mut self, count: usize) -> Result<()> {
        self.corners = self.corners.saturating_add(count);
        if self.corners > limits::FOOTPRINT_CORNERS {
            bail!("the footprint has more than the limit of {} corners", limits::FOOTPRINT_CORNERS);
        }
        Ok(())
    }
}

/// A height that is not a number is none.
#[inline]
pub(super) fn point(x: f64, y: f64, z: Option<f64>) -> Point {
    Point { xy: DVec2::new(x, y), z: z.filter(|z| z.is_finite()) }
}

/// Fills a chunk with the next features, and leaves it empty at the end of the file.
pub(super) type Fill = Box<dyn FnMut(&mut Chunk) -> Result<()> + Send>;

/// Decodes a feature's bytes, which may hold values too.
pub(super) type Decode = Box<dyn Fn(&[u8], &mut Geometry, &mut Values) -> Result<()> + Send + Sync>;

/// A file whose header has been read.
pub(super) struct Opened {
    pub columns: Vec<String>,
    /// The index of the column that numbers the features, and is no attribute.
    pub key_column: Option<usize>,
    /// `None` if it declares no system; the inner `None` is a local one. It is not read if the user gives one.
    pub crs: Option<Option<Crs>>,
    /// For progress; 0 if it is not known.
    pub features: u64,
    /// The features lie in the order of a spatial index.
    pub is_sorted: bool,
    pub fill: Fill,
    pub decode: Decode,
}

impl FeatureOptions {
    /// Whether a column of a vector file must be read.
    pub(super) fn needs(&self, column: &str) -> bool {
        self.attributes.includes(column) || self.meanings(column).iter().any(|field| !field.is_horizontal())
    }

    /// Reads a file's own system, unless these options override it.
    pub(super) fn declared(&self, text: Option<&str>) -> Result<Option<Option<Crs>>> {
        let text = text.filter(|text| self.crs.is_none() && !self.local && !text.trim().is_empty());
        text.map(crate::crs::read_declared).transpose()
    }

    /// The index of the layer to read.
    pub(super) fn choose_table(&self, names: &[String]) -> Result<usize> {
        let choices = names.iter().map(String::as_str);
        match (&self.table, names) {
            (_, []) => bail!("it holds no features"),
            (None, [_]) => Ok(0),
            (None, _) => Err(Error::new("it has several tables; name one with `table`").suggest("", choices)),
            (Some(wanted), _) => {
                let found = choices
                    .clone()
                    .position(|it| it == wanted)
                    .or(choices.clone().position(|it| it.eq_ignore_ascii_case(wanted)));
                found.ok_or_else(|| {
                    Error::new(format!("it has no table {}", crate::error::quoted(wanted))).suggest(wanted, choices)
                })
            }
        }
    }
}

/// Takes numbers off the front of some bytes.
pub(super) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(|| Error::new("the feature is damaged: it is shorter than it says"))
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.bytes(N)?.try_into().expect("that many were taken"))
    }
}
