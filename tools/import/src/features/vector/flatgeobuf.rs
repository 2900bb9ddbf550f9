//! FlatGeobuf.

use std::io::{BufRead, BufReader, Read, Seek};
use std::path::Path;

use flatgeobuf::packed_r_tree::PackedRTree;
use flatgeobuf::{ColumnType, GeometryType, size_prefixed_root_as_feature, size_prefixed_root_as_header};

use super::record::{Chunk, Cursor, Decode, Fill, Geometry, Opened, Value, Values, point, unreadable};
use crate::crs::Crs;
use crate::error::{Error, Result, bail};
use crate::features::options::FeatureOptions;
use crate::inputs::Inputs;

/// Appends a flat buffer with the length before it.
fn read_buffer(stream: &mut impl Read, chunk: &mut Chunk) -> Result<()> {
    let mut length = [0; 4];
    stream.read_exact(&mut length).map_err(unreadable)?;
    chunk.encoded.extend(length);
    chunk.read_encoded(stream, u32::from_le_bytes(length) as usize)
}

/// The code or the well-known text of a system.
fn system(crs: flatgeobuf::Crs) -> Option<String> {
    let code = u32::try_from(crs.code())
        .ok()
        .filter(|&code| code != 0)
        .map(|code| format!("{}:{code}", crs.org().unwrap_or("EPSG")));
    code.clone().filter(|code| Crs::parse(code).is_ok()).or(crs.wkt().map(str::to_owned)).or(code)
}

pub(super) fn open(path: &Path, options: &FeatureOptions, inputs: &Inputs) -> Result<Opened> {
    let (file, head) = inputs.open_with_head(path)?;
    if !matches!(head[..], [b'f', b'g', b'b', 3, b'f', b'g', b'b', _, ..]) {
        bail!("this is not a FlatGeobuf file of version 3");
    }
    let file_bytes = file.metadata().map_err(unreadable)?.len();
    let mut stream = BufReader::with_capacity(1 << 16, file);
    stream.seek_relative(8).map_err(unreadable)?;
    let mut buffer = Chunk::default();
    read_buffer(&mut stream, &mut buffer)?;
    let header = size_prefixed_root_as_header(&buffer.encoded).map_err(|_| Error::new("its header is damaged"))?;
    let features = header.features_count();
    let is_sorted = header.index_node_size() > 0 && features > 0;
    if features > file_bytes || is_sorted && header.index_node_size() < 2 {
        bail!("its header is damaged, or the file is cut off: it claims {features} features in {file_bytes} bytes");
    } else if is_sorted {
        let index_bytes = PackedRTree::index_size(features as usize, header.index_node_size());
        stream.seek(std::io::SeekFrom::Current(index_bytes as i64)).map_err(unreadable)?;
    }
    let crs = options.declared(header.crs().and_then(system).as_deref())?;
    let described = || header.columns().into_iter().flatten();
    let columns = described().map(|column| column.name().to_owned()).collect();
    let kinds: Vec<_> = described().map(|column| (column.type_(), options.needs(column.name()))).collect();
    let kind = header.geometry_type();

    let mut read = 0;
    let fill: Fill = Box::new(move |chunk: &mut Chunk| {
        // A count of 0 stands for an unknown one.
        while !chunk.is_full()
            && (read < features || features == 0 && !stream.fill_buf().map_err(unreadable)?.is_empty())
        {
            read_buffer(&mut stream, chunk)?;
            chunk.end_feature();
            read += 1;
        }
        Ok(())
    });
    let decode: Decode = Box::new(move |bytes, geometry, values| {
        let feature = size_prefixed_root_as_feature(bytes).map_err(|_| Error::new("the feature is damaged"))?;
        decode_properties(Cursor(feature.properties().map_or(&[], |it| it.bytes())), &kinds, values)?;
        feature.geometry().map_or(Ok(()), |own| decode_geometry(own, kind, geometry))
    });
    Ok(Opened { columns, key_column: None, crs, features, is_sorted, fill, decode })
}

/// `kinds` has each column's type, and whether it is needed.
fn decode_properties(mut bytes: Cursor, kinds: &[(ColumnType, bool)], values: &mut Values) -> Result<()> {
    while bytes.0.len() > 1 {
        let column = usize::from(u16::from_le_bytes(bytes.array()?));
        let Some(&(kind, is_needed)) = kinds.get(column) else {
            bail!("the feature has a column that the header lacks")
        };
        let value = match kind {
            ColumnType::Bool => Value::Boolean(bytes.array()? != [0]),
            ColumnType::Byte => Value::Integer(i8::from_le_bytes(bytes.array()?).into()),
            ColumnType::UByte => Value::Integer(u8::from_le_bytes(bytes.array()?).into()),
            ColumnType::Short => Value::Integer(i16::from_le_bytes(bytes.array()?).into()),
            ColumnType::UShort => Value::Integer(u16::from_le_bytes(bytes.array()?).into()),
            ColumnType::Int => Value::Integer(i32::from_le_bytes(bytes.array()?).into()),
            ColumnType::UInt => Value::Integer(u32::from_le_bytes(bytes.array()?).into()),
            ColumnType::Long => Value::Integer(i64::from_le_bytes(bytes.array()?)),
            ColumnType::ULong => Value::Unsigned(u64::from_le_bytes(bytes.array()?)),
            ColumnType::Float => Value::Single(f32::from_le_bytes(bytes.array()?)),
            ColumnType::Double => Value::Real(f64::from_le_bytes(bytes.array()?)),
            _ => {
                let length = u32::from_le_bytes(bytes.array()?);
                let text = bytes.bytes(length as usize)?;
                if is_needed && kind != ColumnType::Binary {
                    values.push_text(column, text);
                }
                continue;
            }
        };
        if is_needed {
            values.push(column, value);
        }
    }
    Ok(())
}

/// `kind` is what the header or the enclosing geometry says it is.
fn decode_geometry(own: flatgeobuf::Geometry, kind: GeometryType, geometry: &mut Geometry) -> Result<()> {
    let kind = if own.type_() == GeometryType::Unknown { kind } else { own.type_() };
    let count = own.xy().map_or(0, |xy| xy.len() / 2);
    let at = |index: usize| {
        let xy = own.xy().expect("it has points");
        point(xy.get(index * 2), xy.get(index * 2 + 1), own.z().filter(|z| index < z.len()).map(|z| z.get(index)))
    };
    let is_wanted = if kind == GeometryType::Polygon { geometry.wants_polygons } else { geometry.wants_all };
    match kind {
        GeometryType::Point | GeometryType::MultiPoint => {
            (0..count).try_for_each(|index| geometry.add_point(at(index)))?
        }
        GeometryType::Polygon | GeometryType::LineString | GeometryType::MultiLineString if is_wanted && count > 0 => {
            geometry.reserve_corners(count)?;
            let ends = own.ends().into_iter().flatten().map(|end| end as usize);
            let bounds: Vec<usize> = [0].into_iter().chain(ends).chain([count]).collect();
            if !bounds.is_sorted() {
                bail!("the feature is damaged: its rings are out of order");
            }
            let rings = bounds.windows(2).filter(|pair| pair[0] < pair[1]);
            let rings = rings.map(|pair| (pair[0]..pair[1]).map(at).collect());
            if kind == GeometryType::Polygon {
                geometry.polygons.push(rings.collect())
            } else {
                geometry.lines.extend(rings)
            }
        }
        GeometryType::MultiPolygon | GeometryType::MultiSurface | GeometryType::GeometryCollection => {
            own.parts()
                .into_iter()
                .flatten()
                .try_for_each(|part| decode_geometry(part, GeometryType::Polygon, geometry))?;
        }
        _ => geometry.has_others |= count > 0 || own.parts().is_some(),
    }
    Ok(())
}
