//! Writes the same features in each vector format, in UTM zone 32.

use std::io::{Cursor, Write};
use std::sync::Arc;

use flatgeobuf::geozero::{ColumnValue, GeomProcessor, GeozeroGeometry, PropertyProcessor};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use serde_json::{Value, json};

/// A point, an open line, or the rings of a polygon: the outer one clockwise, and then its holes.
#[derive(Clone)]
pub struct Item {
    pub id: i64,
    pub name: &'static str,
    pub height: Option<f64>,
    pub rings: Vec<Vec<[f64; 2]>>,
}

impl Item {
    fn is_point(&self) -> bool {
        self.rings[0].len() == 1
    }

    fn is_line(&self) -> bool {
        self.rings[0].first() != self.rings[0].last()
    }

    fn points(&self) -> impl Iterator<Item = &[f64; 2]> {
        self.rings.iter().flatten()
    }

    pub fn wkb(&self, is_big_endian: bool) -> Vec<u8> {
        let count =
            |count: usize| if is_big_endian { (count as u32).to_be_bytes() } else { (count as u32).to_le_bytes() };
        let numbers = |ring: &[[f64; 2]]| {
            ring.as_flattened()
                .iter()
                .flat_map(|it| if is_big_endian { it.to_be_bytes() } else { it.to_le_bytes() })
                .collect::<Vec<_>>()
        };
        let mut bytes = vec![u8::from(!is_big_endian)];
        if self.is_point() {
            return [&bytes, &count(1)[..], &numbers(&self.rings[0])].concat();
        }
        if self.is_line() {
            return [&bytes, &count(2)[..], &count(self.rings[0].len()), &numbers(&self.rings[0])].concat();
        }
        bytes.extend([count(3), count(self.rings.len())].concat());
        self.rings.iter().for_each(|ring| bytes.extend([&count(ring.len())[..], &numbers(ring)].concat()));
        bytes
    }
}

impl GeozeroGeometry for Item {
    fn process_geom<P: GeomProcessor>(&self, out: &mut P) -> flatgeobuf::geozero::error::Result<()> {
        if self.is_point() {
            out.point_begin(0)?;
            out.xy(self.rings[0][0][0], self.rings[0][0][1], 0)?;
            return out.point_end(0);
        }
        if self.is_line() {
            out.linestring_begin(true, self.rings[0].len(), 0)?;
            self.rings[0].iter().enumerate().try_for_each(|(at, &[x, y])| out.xy(x, y, at))?;
            return out.linestring_end(true, 0);
        }
        out.polygon_begin(true, self.rings.len(), 0)?;
        for (number, ring) in self.rings.iter().enumerate() {
            out.linestring_begin(false, ring.len(), number)?;
            ring.iter().enumerate().try_for_each(|(at, &[x, y])| out.xy(x, y, at))?;
            out.linestring_end(false, number)?;
        }
        out.polygon_end(true, 0)
    }
}

pub fn csv(items: &[Item]) -> Vec<u8> {
    let row = |it: &Item| {
        format!(
            "{},{},{},{},{}\n",
            it.id,
            it.name,
            it.height.map_or(String::new(), |it| it.to_string()),
            it.rings[0][0][0],
            it.rings[0][0][1]
        )
    };
    ("id,name,height,x,y\n".to_owned() + &items.iter().map(row).collect::<String>()).into()
}

pub fn geojson(items: &[Item]) -> Vec<u8> {
    let feature = |it: &Item| {
        let geometry = if it.is_point() {
            json!({"type": "Point", "coordinates": it.rings[0][0]})
        } else if it.is_line() {
            json!({"type": "LineString", "coordinates": it.rings[0]})
        } else {
            json!({"type": "Polygon", "coordinates": it.rings})
        };
        json!({"geometry": geometry, "properties": {"id": it.id, "name": it.name, "height": it.height}})
    };
    let features: Vec<Value> = items.iter().map(feature).collect();
    json!({"crs": {"properties": {"name": "EPSG:32632"}}, "features": features}).to_string().into()
}

pub const PRJ: &str = r#"PROJCS["WGS_1984_UTM_Zone_32N",GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137.0,298.257223563]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]],PROJECTION["Transverse_Mercator"],PARAMETER["False_Easting",500000.0],PARAMETER["False_Northing",0.0],PARAMETER["Central_Meridian",9.0],PARAMETER["Scale_Factor",0.9996],PARAMETER["Latitude_Of_Origin",0.0],UNIT["Meter",1.0]]"#;

/// Holes come before their rings, as the format allows.
pub fn shp(items: &[Item]) -> Vec<u8> {
    let mut file = [&9994_u32.to_be_bytes()[..], &[0; 96]].concat();
    for (number, item) in (1_u32..).zip(items) {
        let mut shape = (if item.is_point() {
            1_u32
        } else if item.is_line() {
            3
        } else {
            5
        })
        .to_le_bytes()
        .to_vec();
        if !item.is_point() {
            let starts = item.rings.iter().rev().scan(0, |end, ring| Some(std::mem::replace(end, *end + ring.len())));
            shape.extend([0; 32]);
            shape.extend(
                [item.rings.len(), item.points().count()]
                    .into_iter()
                    .chain(starts)
                    .flat_map(|it| (it as u32).to_le_bytes()),
            );
        }
        shape.extend(item.rings.iter().rev().flatten().flatten().flat_map(|it| it.to_le_bytes()));
        file.extend([&number.to_be_bytes()[..], &(shape.len() as u32 / 2).to_be_bytes(), &shape].concat());
    }
    let words = file.len() as u32 / 2;
    file[24..28].copy_from_slice(&words.to_be_bytes());
    file
}

/// In Windows-1251, whose letters from А to я follow one another.
pub fn dbf(items: &[Item]) -> Vec<u8> {
    let mut file = [
        &[3, 0, 0, 0][..],
        &(items.len() as u32).to_le_bytes(),
        &129_u16.to_le_bytes(),
        &55_u16.to_le_bytes(),
        &[0; 20],
    ]
    .concat();
    for (name, kind) in [("id", b'N'), ("name", b'C'), ("height", b'N')] {
        file.extend([format!("{name:\0<11}").as_bytes(), &[kind, 0, 0, 0, 0, 18], &[0; 15]].concat());
    }
    file.push(0x0d);
    for item in items {
        let height = item.height.map_or("*".repeat(18), |height| format!("{height:18.6}"));
        let record = format!(" {:18.2}{:18}{height}", item.id as f64, item.name);
        file.extend(
            record.chars().map(|letter| if letter.is_ascii() { letter as u8 } else { (letter as u32 - 0x350) as u8 }),
        );
    }
    file
}

pub fn zipped(items: &[Item]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in [
        ("d/a.shp", shp(items)),
        ("d/a.DBF", dbf(items)),
        ("d/a.prj", PRJ.into()),
        ("d/a.cpg", "1251".into()),
        ("__MACOSX/d/._a.shp", vec![0]),
    ] {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(&bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// The features are in the table `a`. `sql` is run afterwards.
pub fn geopackage(items: &[Item], sql: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.gpkg");
    let database = rusqlite::Connection::open(&path).unwrap();
    let schema = "PRAGMA page_size = 512; PRAGMA synchronous = OFF; BEGIN;
        CREATE TABLE gpkg_spatial_ref_sys (srs_id, organization, organization_coordsys_id, definition);
        INSERT INTO gpkg_spatial_ref_sys VALUES (7, 'epsg', 32632, '');
        CREATE TABLE gpkg_geometry_columns (table_name, column_name, srs_id);
        INSERT INTO gpkg_geometry_columns VALUES ('a', 'geom', 7);
        CREATE TABLE a (fid INTEGER PRIMARY KEY, geom, id, name, height)";
    database.execute_batch(schema).unwrap();
    for item in items {
        let blob = [&b"GP\0\x03\x07\0\0\0"[..], &[0; 32], &item.wkb(false)].concat();
        database.execute("INSERT INTO a VALUES (NULL, ?, ?, ?, ?)", (blob, item.id, item.name, item.height)).unwrap();
    }
    database.execute_batch(&format!("{sql}; COMMIT")).unwrap();
    std::fs::read(path).unwrap()
}

pub fn flatgeobuf(items: &[Item]) -> Vec<u8> {
    use flatgeobuf::{ColumnType, FgbCrs, FgbWriter, FgbWriterOptions, GeometryType};
    let options = FgbWriterOptions {
        crs: FgbCrs { code: 32632, ..Default::default() },
        promote_to_multi: false,
        ..Default::default()
    };
    let kind = if items[0].is_point() {
        GeometryType::Point
    } else if items[0].is_line() {
        GeometryType::LineString
    } else {
        GeometryType::Polygon
    };
    let mut writer = FgbWriter::create_with_options("a", kind, options).unwrap();
    for (name, kind) in [("id", ColumnType::Long), ("name", ColumnType::String), ("height", ColumnType::Double)] {
        writer.add_column(name, kind, |_, _| {});
    }
    for item in items {
        let values = [
            Some(ColumnValue::Long(item.id)),
            Some(ColumnValue::String(item.name)),
            item.height.map(ColumnValue::Double),
        ];
        writer
            .add_feature_geom(item.clone(), |out| {
                values.iter().flatten().enumerate().for_each(|(at, value)| _ = out.property(at, "", value))
            })
            .unwrap();
    }
    let mut file = Vec::new();
    writer.write(&mut file).unwrap();
    file
}

/// In row groups of up to 3,000. The geometry is in GeoArrow's columns, or else big-endian binary.
pub fn parquet(items: &[Item], as_columns: bool) -> Vec<u8> {
    let axes = "required double x; required double y;";
    let (encoding, geometry) = match (as_columns, items[0].is_point()) {
        (false, _) => ("WKB", "required binary geometry;".to_owned()),
        (true, true) => ("point", format!("required group geometry {{ {axes} }}")),
        (true, false) if items[0].is_line() => {
            ("linestring", format!("required group geometry {{ repeated group points {{ {axes} }} }}"))
        }
        (true, false) => (
            "polygon",
            format!("required group geometry {{ repeated group rings {{ repeated group points {{ {axes} }} }} }}"),
        ),
    };
    let schema =
        format!("message a {{ required int64 id; required binary name (UTF8); optional double height; {geometry} }}");
    let geo = json!({"primary_column": "geometry", "columns": {"geometry": {"encoding": encoding, "crs": {"id": {"authority": "EPSG", "code": 32632}}}}});
    let properties = parquet::file::properties::WriterProperties::builder()
        .set_compression(if as_columns {
            parquet::basic::Compression::ZSTD(Default::default())
        } else {
            parquet::basic::Compression::SNAPPY
        })
        .set_key_value_metadata(Some(vec![parquet::file::metadata::KeyValue::new("geo".into(), geo.to_string())]));
    let schema = Arc::new(parquet::schema::parser::parse_message_type(&schema).unwrap());
    let mut writer =
        parquet::file::writer::SerializedFileWriter::new(Vec::new(), schema, Arc::new(properties.build())).unwrap();
    for items in items.chunks(3000) {
        let mut group = writer.next_row_group().unwrap();
        macro_rules! column {
            ($kind:ty, $values:expr, $definitions:expr, $repetitions:expr) => {{
                let mut column = group.next_column().unwrap().unwrap();
                column.typed::<$kind>().write_batch(&Vec::from_iter($values), $definitions, $repetitions).unwrap();
                column.close().unwrap();
            }};
        }
        let known: Vec<i16> = items.iter().map(|it| it.height.is_some().into()).collect();
        column!(Int64Type, items.iter().map(|it| it.id), None, None);
        column!(ByteArrayType, items.iter().map(|it| ByteArray::from(it.name)), None, None);
        column!(DoubleType, items.iter().filter_map(|it| it.height), Some(&known), None);
        if as_columns {
            let depth = if encoding == "polygon" { 2 } else { 1 };
            let levels = |(number, ring): (usize, &Vec<_>)| {
                (0..ring.len()).map(move |at| if at > 0 { depth } else { i16::from(number > 0) })
            };
            let repetitions: Vec<i16> =
                items.iter().flat_map(|it| it.rings.iter().enumerate().flat_map(levels)).collect();
            let definitions = vec![depth; repetitions.len()];
            let nested = |levels| Some(levels).filter(|_| encoding != "point");
            for axis in 0..2 {
                column!(
                    DoubleType,
                    items.iter().flat_map(Item::points).map(|it| it[axis]),
                    nested(&definitions[..]),
                    nested(&repetitions[..])
                );
            }
        } else {
            column!(ByteArrayType, items.iter().map(|it| ByteArray::from(it.wkb(true))), None, None);
        }
        group.close().unwrap();
    }
    writer.into_inner().unwrap()
}
