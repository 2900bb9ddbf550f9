//! GeoParquet, with geometry as well-known binary or in GeoArrow's columns, and plain Parquet with columns of coordinates.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use parquet::basic::{LogicalType, Type};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescPtr;
use serde_json::Value as Json;

use super::parquet_column::Leaf;
use super::record::{Chunk, Cursor, Decode, Fill, Geometry, Opened, check_length, point};
use super::wkb;
use crate::error::{Error, Result, bail, quoted};
use crate::features::field::Field;
use crate::features::options::FeatureOptions;
use crate::inputs::Inputs;

const BATCH_ROWS: usize = 1024;
const LON_LAT: &str = "OGC:CRS84";

fn damaged(cause: impl std::fmt::Display) -> Error {
    match cause.to_string() {
        text if text.contains("brotli") => {
            Error::new("its compression, Brotli, is not supported; save it with Snappy or ZSTD")
        }
        text => Error::new(format!("this is not a Parquet file, or it is damaged or cut off: {text}")),
    }
}

/// The library checks most of what it reads, and panics on the rest.
fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(damaged("its pages make no sense")))
}

/// How the geometry is stored.
#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    /// In one column.
    Binary,
    /// In columns for x, y and perhaps z, each with any number of points a row.
    Points,
    /// The same, where an entry that repeats at this level or above starts a ring, and one above that a polygon.
    Rings(i16),
    /// The same, where an entry that repeats at this level or above starts a line.
    Lines(i16),
}

struct Layout {
    encoding: Encoding,
    columns: Vec<usize>,
    crs: Option<String>,
}

fn find_geometry(leaves: &[ColumnDescPtr], geo: &Json, options: &FeatureOptions) -> Result<Layout> {
    let by_path = |path: &[&str]| leaves.iter().position(|leaf| leaf.path().parts() == path);
    if let Some(name) = geo["primary_column"].as_str() {
        let described = &geo["columns"][name];
        let crs = match described.get("crs") {
            None => Some(LON_LAT.to_owned()),
            Some(Json::Null) => None,
            Some(crs) => Some(crs.as_str().map_or_else(|| crs.to_string(), str::to_owned)),
        };
        let axis = |axis: &str| {
            leaves
                .iter()
                .position(|leaf| leaf.path().parts().first().is_some_and(|it| it == name) && leaf.name() == axis)
        };
        let axes: Vec<usize> = ["x", "y", "z"].into_iter().map_while(axis).collect();
        let (encoding, columns) = match (described["encoding"].as_str().unwrap_or("WKB"), by_path(&[name])) {
            ("WKB", Some(column)) => (Encoding::Binary, vec![column]),
            ("point" | "multipoint", _) if axes.len() >= 2 => (Encoding::Points, axes),
            ("polygon", _) if axes.len() >= 2 => (Encoding::Rings(1), axes),
            ("multipolygon", _) if axes.len() >= 2 => (Encoding::Rings(2), axes),
            ("linestring", _) if axes.len() >= 2 => (Encoding::Lines(0), axes),
            ("multilinestring", _) if axes.len() >= 2 => (Encoding::Lines(1), axes),
            (other, _) => {
                bail!("its geometry column {} is missing, or its encoding {} is not known", quoted(name), quoted(other))
            }
        };
        return Ok(Layout { encoding, columns, crs });
    }
    for (column, leaf) in leaves.iter().enumerate().filter(|(_, leaf)| leaf.physical_type() == Type::BYTE_ARRAY) {
        let crs = match leaf.logical_type_ref() {
            Some(LogicalType::Geometry(it)) => Some(it.crs.clone().unwrap_or(LON_LAT.into())),
            Some(LogicalType::Geography(it)) => Some(it.crs.clone().unwrap_or(LON_LAT.into())),
            None if ["geometry", "geom", "wkb_geometry"].iter().any(|name| leaf.name().eq_ignore_ascii_case(name)) => {
                None
            }
            _ => continue,
        };
        return Ok(Layout {
            encoding: Encoding::Binary,
            columns: vec![column],
            crs: crs.map(|crs| crs.replace("srid:", "EPSG:")),
        });
    }
    let of_field = |field| leaves.iter().position(|leaf| options.meanings(&leaf.path().string()).contains(&field));
    let pair = |first, second, crs: &str| {
        Some(Layout {
            encoding: Encoding::Points,
            columns: vec![of_field(first)?, of_field(second)?],
            crs: Some(crs.to_owned()),
        })
    };
    let grid = pair(Field::X, Field::Y, "LOCAL_CS[\"\"]");
    let degrees = pair(Field::Lon, Field::Lat, LON_LAT);
    let prefers_grid = options.crs.is_some() || options.local || options.columns.contains_key(&Field::X);
    let found = if prefers_grid { grid.or(degrees) } else { degrees.or(grid) };
    found.ok_or_else(|| Error::new("it has no geometry, and no columns x and y, or lon and lat"))
}

/// The rows of a file, one row group at a time.
struct Rows {
    file: SerializedFileReader<File>,
    layout: Layout,
    /// The index of each needed column among the leaves, and among the columns that have one value a row.
    needed: Vec<(usize, usize)>,
    next_group: usize,
    rows_left: usize,
    geometry: Vec<Leaf>,
    values: Vec<Leaf>,
}

impl Rows {
    fn fill(&mut self, chunk: &mut Chunk) -> Result<()> {
        while !chunk.is_full() {
            if self.rows_left > 0 {
                self.read_batch(chunk)?;
            } else if self.next_group < self.file.num_row_groups() {
                let group = self.file.get_row_group(self.next_group).map_err(damaged)?;
                let leaf = |index| {
                    let reader = group.get_column_reader(index).map_err(damaged)?;
                    Ok(Leaf::new(reader, group.metadata().column(index).column_descr_ptr()))
                };
                self.geometry = self.layout.columns.iter().copied().map(leaf).collect::<Result<_>>()?;
                self.values = self.needed.iter().map(|&(index, _)| leaf(index)).collect::<Result<_>>()?;
                self.rows_left = usize::try_from(group.metadata().num_rows()).map_err(damaged)?;
                self.next_group += 1;
            } else {
                break;
            }
        }
        Ok(())
    }

    fn read_batch(&mut self, chunk: &mut Chunk) -> Result<()> {
        let rows = self.rows_left.min(BATCH_ROWS);
        self.rows_left -= rows;
        self.geometry.iter_mut().chain(&mut self.values).try_for_each(|leaf| leaf.advance(rows)).map_err(damaged)?;
        for _ in 0..rows {
            let start = chunk.encoded.len();
            match &mut self.geometry[..] {
                [] => {}
                [binary] => chunk.encoded.extend_from_slice(binary.take_bytes()),
                axes => encode_points(axes, &mut chunk.encoded),
            }
            check_length(chunk.encoded.len() - start)?;
            self.values
                .iter_mut()
                .zip(&self.needed)
                .for_each(|(leaf, &(_, column))| leaf.take_value(column, &mut chunk.values));
            chunk.end_feature();
        }
        Ok(())
    }
}

/// Appends a row's points, each as its level of repetition and three numbers.
fn encode_points(axes: &mut [Leaf], encoded: &mut Vec<u8>) {
    loop {
        encoded.push(axes[0].repetition() as u8);
        for axis in 0..3 {
            encoded.extend(axes.get_mut(axis).and_then(Leaf::take_number).unwrap_or(f64::NAN).to_le_bytes());
        }
        if axes[0].repetition() == 0 {
            return;
        }
    }
}

fn decode_points(mut bytes: Cursor, encoding: Encoding, geometry: &mut Geometry) -> Result<()> {
    while !bytes.0.is_empty() {
        let level = i16::from(bytes.array::<1>()?[0]);
        let mut number = || bytes.array().map(f64::from_le_bytes);
        let point = point(number()?, number()?, Some(number()?));
        match encoding {
            Encoding::Rings(_) | Encoding::Lines(_) if point.xy.is_nan() => {}
            Encoding::Lines(_) if !geometry.wants_all => geometry.has_others = true,
            Encoding::Lines(line_level) => {
                geometry.reserve_corners(1)?;
                match geometry.lines.last_mut() {
                    Some(line) if level > line_level => line.push(point),
                    _ => geometry.lines.push(vec![point]),
                }
            }
            Encoding::Rings(_) if !geometry.wants_polygons => geometry.has_others = true,
            Encoding::Rings(ring_level) => {
                geometry.reserve_corners(1)?;
                match geometry.polygons.last_mut() {
                    Some(rings) if level > ring_level => rings.last_mut().expect("a polygon has a ring").push(point),
                    Some(rings) if level == ring_level => rings.push(vec![point]),
                    _ => geometry.polygons.push(vec![vec![point]]),
                }
            }
            _ => geometry.add_point(point)?,
        }
    }
    Ok(())
}

pub(super) fn open(path: &Path, options: &FeatureOptions, inputs: &Inputs) -> Result<Opened> {
    let (file, _) = inputs.open_with_head(path)?;
    let file = guarded(|| SerializedFileReader::new(file).map_err(damaged))?;
    let metadata = file.metadata().file_metadata();
    let geo = metadata
        .key_value_metadata()
        .into_iter()
        .flatten()
        .find(|pair| pair.key == "geo")
        .and_then(|it| it.value.as_ref());
    let geo = geo.map_or(Ok(Json::Null), |text| serde_json::from_str(text).map_err(damaged))?;
    let leaves = metadata.schema_descr().columns();
    let layout = find_geometry(leaves, &geo, options)?;
    let crs = options.declared(layout.crs.as_deref())?;

    // The members of structures are columns with dotted names. Lists and maps are left out.
    let is_single = |index: &usize| leaves[*index].max_rep_level() == 0 && !layout.columns.contains(index);
    let singles: Vec<usize> = (0..leaves.len()).filter(is_single).collect();
    let columns: Vec<String> = singles.iter().map(|&index| leaves[index].path().string()).collect();
    let needed = singles.into_iter().zip(0..).filter(|&(_, column)| options.needs(&columns[column])).collect();
    let features = metadata.num_rows().unsigned_abs();
    let encoding = layout.encoding;
    let mut rows = Rows { file, layout, needed, next_group: 0, rows_left: 0, geometry: Vec::new(), values: Vec::new() };
    let fill: Fill = Box::new(move |chunk: &mut Chunk| guarded(|| rows.fill(chunk)));
    let decode: Decode = Box::new(move |bytes, geometry, _| match encoding {
        Encoding::Binary => wkb::decode(bytes, geometry),
        _ => decode_points(Cursor(bytes), encoding, geometry),
    });
    Ok(Opened { columns, key_column: None, crs, features, is_sorted: false, fill, decode })
}
