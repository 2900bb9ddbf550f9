//! ESRI shapefiles, loose or zipped. The `.shp` and the `.dbf` are read side by side, so the `.shx` is not needed.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use glam::DVec2;

use super::dbase::{Table, named_encoding};
use super::record::{Chunk, Cursor, Decode, Fill, Geometry, Opened, point, unreadable};
use crate::error::{Error, Result, bail, quoted};
use crate::features::feature::Point;
use crate::features::options::FeatureOptions;
use crate::inputs::Inputs;
use crate::text::decode_file;

const FILE_CODE: [u8; 4] = 9994_u32.to_be_bytes();
const HEADER_BYTES: u64 = 100;
const SIDECAR_BYTES: u64 = 1 << 20;

type Stream = BufReader<Box<dyn Read + Send>>;

/// Where the files of a shapefile lie.
enum Parts<'a> {
    Loose {
        path: &'a Path,
        inputs: &'a Inputs,
    },
    /// `stem` is the path within the archive, without its extension.
    Zipped {
        path: &'a Path,
        inputs: &'a Inputs,
        archive: zip::ZipArchive<std::fs::File>,
        names: Vec<String>,
        stem: String,
    },
}

/// A member of an archive, which fails at its end unless it has the right checksum.
struct Checked<R> {
    stream: flate2::CrcReader<R>,
    checksum: u32,
}

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.stream.read(buffer)? {
            0 if !buffer.is_empty() && self.stream.crc().sum() != self.checksum => {
                Err(io::Error::other("its checksum is wrong"))
            }
            count => Ok(count),
        }
    }
}

fn damaged_archive(cause: zip::result::ZipError) -> Error {
    Error::new(format!("the archive is damaged or cut off: {cause}"))
}

impl<'a> Parts<'a> {
    fn find(path: &'a Path, options: &FeatureOptions, inputs: &'a Inputs) -> Result<Self> {
        let (file, head) = inputs.open_with_head(path)?;
        if !head.starts_with(b"PK") {
            return Ok(Self::Loose { path, inputs });
        }
        let mut archive = zip::ZipArchive::new(file).map_err(damaged_archive)?;
        let names = (0..archive.len())
            .map(|index| Ok(crate::text::decode(archive.by_index_raw(index)?.name_raw()).into_owned()));
        let names = names.collect::<Result<Vec<_>, _>>().map_err(damaged_archive)?;
        let last_part = |name: &str| name.rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
        // macOS adds a hidden resource fork of each file.
        let shapes = names
            .iter()
            .filter(|name| name.to_ascii_lowercase().ends_with(".shp") && !last_part(name).starts_with('.'));
        let mut stems: Vec<String> = shapes.map(|name| name[..name.len() - 4].to_owned()).collect();
        if stems.is_empty() {
            return Err(Error::new("the archive holds no .shp file").with_hint("unpack other formats"));
        }
        let stem = stems.swap_remove(options.choose_table(&stems.iter().map(|it| last_part(it)).collect::<Vec<_>>())?);
        Ok(Self::Zipped { path, inputs, archive, names, stem })
    }

    /// The file with this extension, if there is one, and the path that its errors name.
    fn open(&mut self, extension: &str) -> Result<Option<(Stream, PathBuf)>> {
        let buffered = |stream: Box<dyn Read + Send>| BufReader::with_capacity(1 << 16, stream);
        match self {
            Self::Loose { path, inputs } => {
                let found =
                    if extension == "shp" { Some(path.to_path_buf()) } else { inputs.sidecar(path, &[extension])? };
                found.map(|path| Ok((buffered(Box::new(inputs.open_with_head(&path)?.0)), path))).transpose()
            }
            Self::Zipped { path, inputs, archive, names, stem } => {
                let wanted = format!("{stem}.{extension}");
                let Some(index) = names.iter().position(|name| name.eq_ignore_ascii_case(&wanted)) else {
                    return Ok(None);
                };
                // Two members are read at once, so each gets a handle of its own.
                let member = archive.by_index(index).map_err(damaged_archive)?;
                let mut file = inputs.open(path)?.0;
                file.seek(SeekFrom::Start(member.data_start().unwrap_or(0))).map_err(unreadable)?;
                let packed = file.take(member.compressed_size());
                let stream: Box<dyn Read + Send> = match member.compression() {
                    zip::CompressionMethod::Stored => Box::new(packed),
                    _ => Box::new(flate2::read::DeflateDecoder::new(packed)),
                };
                let checked = Checked { stream: flate2::CrcReader::new(stream), checksum: member.crc32() };
                Ok(Some((buffered(Box::new(checked)), path.to_path_buf())))
            }
        }
    }

    fn text(&mut self, extension: &str) -> Result<Option<(String, PathBuf)>> {
        let Some((stream, path)) = self.open(extension)? else { return Ok(None) };
        let mut bytes = Vec::new();
        stream.take(SIDECAR_BYTES).read_to_end(&mut bytes).map_err(|cause| unreadable(cause).in_file(&path))?;
        Ok(Some((decode_file(&bytes).into_owned(), path)))
    }
}

pub(super) fn open(path: &Path, options: &FeatureOptions, inputs: &Inputs) -> Result<Opened> {
    let mut parts = Parts::find(path, options, inputs)?;
    let (mut shapes, _) = parts.open("shp")?.expect("it was found");
    let mut header = [0; HEADER_BYTES as usize];
    shapes.read_exact(&mut header).map_err(unreadable)?;
    if !header.starts_with(&FILE_CODE) {
        bail!("this is not a shapefile");
    }
    let words = u32::from_be_bytes([header[24], header[25], header[26], header[27]]);
    let mut bytes_left = (u64::from(words) * 2).saturating_sub(HEADER_BYTES);
    let crs =
        parts.text("prj")?.map(|(text, path)| options.declared(Some(&text)).map_err(|error| error.in_file(&path)));
    let crs = crs.transpose()?.flatten();
    let encoding = parts.text("cpg")?.and_then(|(name, _)| named_encoding(&name));
    let Some((mut records, table_path)) = parts.open("dbf")? else {
        let name = path.with_extension("dbf");
        let error = Error::new(format!(
            "its columns are in {}, which is missing",
            quoted(&name.file_name().unwrap_or_default().to_string_lossy())
        ));
        return Err(error.with_hint("keep the .shp, .dbf and .prj files together"));
    };
    let table = Table::read_header(&mut records, encoding).map_err(|error| error.in_file(&table_path))?;

    let columns: Vec<String> = table.fields.iter().map(|field| field.name.clone()).collect();
    let needed: Vec<usize> = (0..columns.len()).filter(|&column| options.needs(&columns[column])).collect();
    let features = u64::from(table.records);
    let record_bytes = table.record_bytes;
    let mut records_left = features;
    let fill: Fill = Box::new(move |chunk: &mut Chunk| {
        while bytes_left > 0 && !chunk.is_full() {
            let start = chunk.encoded.len();
            let Some(fewer) = records_left.checked_sub(1) else {
                bail!("it has more shapes than its .dbf has records")
            };
            records_left = fewer;
            chunk.read_encoded(&mut records, record_bytes).map_err(|error| error.in_file(&table_path))?;
            let mut header = [0; 8];
            shapes.read_exact(&mut header).map_err(unreadable)?;
            let length = u32::from_be_bytes([header[4], header[5], header[6], header[7]]) as usize * 2;
            chunk.read_encoded(&mut shapes, length)?;
            bytes_left = bytes_left.saturating_sub(8 + length as u64);
            if Table::is_deleted(&chunk.encoded[start..]) { chunk.encoded.truncate(start) } else { chunk.end_feature() }
        }
        if bytes_left == 0 && records_left > 0 {
            bail!("it has fewer shapes than its .dbf has records");
        } else if bytes_left == 0 {
            // An archive's checksums are compared at the ends of its members.
            for stream in [&mut shapes, &mut records] {
                io::copy(&mut stream.take(SIDECAR_BYTES), &mut io::sink()).map_err(unreadable)?;
            }
        }
        Ok(())
    });
    let decode: Decode = Box::new(move |bytes, geometry, values| {
        let (record, shape) = bytes.split_at(record_bytes);
        needed.iter().for_each(|&column| table.push_value(record, column, values));
        decode_shape(Cursor(shape), geometry)
    });
    Ok(Opened { columns, key_column: None, crs, features, is_sorted: false, fill, decode })
}

fn decode_shape(mut bytes: Cursor, geometry: &mut Geometry) -> Result<()> {
    let count = |bytes: &mut Cursor| bytes.array().map(|it| u32::from_le_bytes(it) as usize);
    let number = |bytes: &mut Cursor| bytes.array().map(f64::from_le_bytes);
    let kind = count(&mut bytes)?;
    let has_z = kind / 10 == 1;
    let (is_polygon, is_line) = (matches!(kind, 5 | 15 | 25), matches!(kind, 3 | 13 | 23));
    match kind {
        0 => return Ok(()),
        1 | 11 | 21 => {
            return geometry.add_point(point(
                number(&mut bytes)?,
                number(&mut bytes)?,
                has_z.then(|| number(&mut bytes)).transpose()?,
            ));
        }
        3 | 13 | 23 | 8 | 18 | 28 if geometry.wants_all => {}
        5 | 15 | 25 | 8 | 18 | 28 if is_polygon == geometry.wants_polygons => {}
        3 | 13 | 23 | 31 | 5 | 15 | 25 | 8 | 18 | 28 => {
            geometry.has_others = true;
            return Ok(());
        }
        _ => bail!("the shape is of type {kind}, which is not one of the format's"),
    }
    // Its box.
    bytes.bytes(32)?;
    let rings = if is_polygon || is_line { count(&mut bytes)? } else { 0 };
    let points = count(&mut bytes)?;
    let starts = bytes.bytes(rings.saturating_mul(4))?.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it) as usize);
    let coordinates = bytes.bytes(points.saturating_mul(16))?.as_chunks::<8>().0;
    // The heights follow their range.
    let heights = if has_z { &bytes.bytes(16 + points * 8)?.as_chunks::<8>().0[2..] } else { &[] };
    let at = |index: usize| {
        let [x, y] = [0, 1].map(|axis| f64::from_le_bytes(coordinates[index * 2 + axis]));
        point(x, y, heights.get(index).copied().map(f64::from_le_bytes))
    };
    if !is_polygon && !is_line {
        return (0..points).try_for_each(|index| geometry.add_point(at(index)));
    }
    geometry.reserve_corners(points)?;
    let bounds: Vec<usize> = starts.chain([points]).collect();
    if !bounds.is_sorted() {
        bail!("the shape is damaged: its rings are out of order");
    }
    let rings = bounds.windows(2).filter(|pair| pair[0] < pair[1]).map(|pair| (pair[0]..pair[1]).map(at).collect());
    if is_line {
        geometry.lines.extend(rings)
    } else {
        nest_rings(rings.collect(), geometry)
    }
    Ok(())
}

fn edges(ring: &[Point]) -> impl Iterator<Item = (DVec2, DVec2)> {
    ring.iter().zip(ring.iter().cycle().skip(1)).map(|(from, to)| (from.xy, to.xy))
}

/// Above 0 for a ring that runs anticlockwise.
fn twice_area(ring: &[Point]) -> f64 {
    edges(ring).map(|(from, to)| (from - ring[0].xy).perp_dot(to - ring[0].xy)).sum()
}

fn encloses(ring: &[Point], point: DVec2) -> bool {
    let crosses = |&(from, to): &(DVec2, DVec2)| {
        (from.y > point.y) != (to.y > point.y)
            && point.x < from.x + (point.y - from.y) / (to.y - from.y) * (to.x - from.x)
    };
    edges(ring).filter(crosses).count() % 2 == 1
}

/// A shape lists its rings in any order: outer ones clockwise, and holes anticlockwise. A hole belongs to the smallest
/// ring around it, and one that lies in none was only wound the wrong way.
fn nest_rings(rings: Vec<Vec<Point>>, geometry: &mut Geometry) {
    let (holes, outer): (Vec<_>, Vec<_>) = rings.into_iter().partition(|ring| twice_area(ring) > 0.0);
    geometry.polygons.extend(outer.into_iter().map(|ring| vec![ring]));
    for hole in holes {
        // The middle of an edge, since a hole may touch its ring at a corner.
        let probe = (hole[0].xy + hole[1].xy) / 2.0;
        let around = geometry.polygons.iter_mut().filter(|polygon| encloses(&polygon[0], probe));
        match around.min_by(|a, b| twice_area(&a[0]).abs().total_cmp(&twice_area(&b[0]).abs())) {
            Some(polygon) => polygon.push(hole),
            None => geometry.polygons.push(vec![hole]),
        }
    }
}
