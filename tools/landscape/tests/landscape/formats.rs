//! Each kind of file, whole and damaged.

use std::io::{Cursor, Write};

use glam::{DVec2, IVec2, dvec2};
use tiff::encoder::colortype::{ColorType, Gray32Float, GrayI16};
use tiff::encoder::{Compression, DeflateLevel, TiffEncoder, TiffValue};
use tiff::tags::Tag;
use timberline_import::raster::{PlainLayout, read_heightmap, read_mask};
use timberline_import::{Crs, Inputs};
use timberline_landscape::noise;

use crate::{Folder, ascii, join, projection, read, try_join, values};

fn png<P: image::PixelWithColorType>(image: image::ImageBuffer<P, Vec<P::Subpixel>>) -> Vec<u8>
where
    [P::Subpixel]: image::EncodableLayout,
{
    let mut bytes = Cursor::new(Vec::new());
    image.write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}

/// Four by four samples with their north-west tie point at `tie`, in strips of one row.
fn geotiff<C: ColorType>(
    samples: &[C::Inner],
    compression: Compression,
    tie: DVec2,
    step: f64,
    keys: &[[u16; 2]],
) -> Vec<u8>
where
    [C::Inner]: TiffValue,
{
    let mut bytes = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut bytes).unwrap().with_compression(compression);
    let mut image = encoder.new_image::<C>(4, 4).unwrap();
    let keys: Vec<u16> = [1, 1, 0, keys.len() as u16]
        .into_iter()
        .chain(keys.iter().flat_map(|&[id, value]| [id, 0, 1, value]))
        .collect();
    image.encoder().write_tag(Tag::ModelPixelScaleTag, &[step, step, 0.0][..]).unwrap();
    image.encoder().write_tag(Tag::ModelTiepointTag, &[0.0, 0.0, 0.0, tie.x, tie.y, 0.0][..]).unwrap();
    image.encoder().write_tag(Tag::GeoKeyDirectoryTag, &keys[..]).unwrap();
    image.encoder().write_tag(Tag::GdalNodata, "777").unwrap();
    image.rows_per_strip(1).unwrap();
    image.write_data(samples).unwrap();
    bytes.into_inner()
}

fn hgt() -> Vec<u8> {
    (0..25i16).flat_map(|index| if index == 12 { i16::MIN } else { index * 10 }.to_be_bytes()).collect()
}

fn zipped(name: &str, content: &[u8]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(content).unwrap();
    archive.finish().unwrap().into_inner()
}

const PLAIN: PlainLayout =
    PlainLayout { spacing_m: Some(30.0), heights_m: Some([100.0, 755.35]), size: None, big_endian: false };

#[test]
fn a_ramp_has_the_same_heights_as_png_and_as_raw_in_both_byte_orders() {
    let folder = Folder::new();
    let ramp = || (0..17 * 17u32).map(|index| (index % 17 * 4000 + index / 17) as u16);
    let image = image::ImageBuffer::<image::Luma<u16>, _>::from_vec(17, 17, ramp().collect()).unwrap();
    for (name, bytes, big_endian) in [
        ("ramp.png", png(image), false),
        ("little.raw", ramp().flat_map(u16::to_le_bytes).collect(), false),
        ("big.r16", ramp().flat_map(u16::to_be_bytes).collect(), true),
    ] {
        let mut warnings = Vec::new();
        let field = join(vec![
            read_heightmap(
                &folder.write(name, bytes),
                &PlainLayout { big_endian, ..PLAIN },
                None,
                &Inputs::default(),
                &mut warnings,
            )
            .unwrap(),
        ]);
        for column in (0..17).map(f64::from) {
            let [north, south] =
                [240.0, -240.0].map(|y| field.height(dvec2(column * 30.0 - 240.0, y)).unwrap() - column * 40.0);
            assert!((north - 100.0).abs() < 1e-4 && (south - 100.16).abs() < 1e-4, "{name}: {north}, {south}");
        }
        assert!(warnings.is_empty());
    }
}

#[test]
fn eight_bits_give_a_warning_and_missing_keys_an_error() {
    let folder = Folder::new();
    let mut warnings = Vec::new();
    let path = folder.write("dem.png", png(image::GrayImage::from_pixel(4, 4, [255].into())));
    assert_eq!(
        values(&read_heightmap(&path, &PLAIN, None, &Inputs::default(), &mut warnings).unwrap()).unwrap().values()[0],
        755.35
    );
    assert!(warnings[0].contains("dem.png") && warnings[0].contains("8 bits"));
    assert!(read(&path).unwrap_err().cause().contains("spacing"));
    let error =
        read_heightmap(&folder.write("dem.raw", [0; 30]), &PLAIN, None, &Inputs::default(), &mut warnings).unwrap_err();
    assert!(error.cause().contains("size = [columns, rows]"));
}

#[test]
fn a_geotiff_lies_where_its_tags_say() {
    let folder = Folder::new();
    let tie = dvec2(500_100.0, 900.0);
    let mut samples: Vec<i16> = (0..16).map(|index| index * 10 - 30).collect();
    samples[5] = 777;
    let floats: Vec<f32> = samples.iter().map(|&height| height.into()).collect();
    for compression in
        [Compression::Uncompressed, Compression::Lzw, Compression::Deflate(DeflateLevel::Fast), Compression::Packbits]
    {
        for (raster_type, first) in [(1, tie + dvec2(15.0, -15.0)), (2, tie)] {
            let keys = [[1024, 1], [1025, raster_type], [3072, 32632]];
            for bytes in [
                geotiff::<GrayI16>(&samples, compression, tie, 30.0, &keys),
                geotiff::<Gray32Float>(&floats, compression, tie, 30.0, &keys),
            ] {
                let raster = read(&folder.write("dem.tif", bytes)).unwrap();
                assert_eq!(
                    (raster.georeference.crs.clone(), raster.georeference.to_map.translation),
                    (Crs::from_epsg(32632).ok(), first)
                );
                assert!(
                    values(&raster).unwrap().values()[5].is_nan() && values(&raster).unwrap().values()[15] == 120.0
                );
            }
        }
    }
    let degrees = geotiff::<GrayI16>(&samples, Compression::Lzw, dvec2(10.0, 45.0), 0.001, &[[1024, 2], [1025, 2]]);
    let field = join(vec![read(&folder.write("dem.tif", degrees)).unwrap()]);
    // The third row of samples lies two thousandths of a degree to the south.
    let sample = projection().to_world(&Crs::lon_lat(), dvec2(10.002, 44.998)).unwrap();
    assert!((field.height(sample).unwrap() - 70.0).abs() < 2.0, "{}", field.height(sample).unwrap());
    let custom = geotiff::<GrayI16>(&samples, Compression::Lzw, tie, 30.0, &[[1024, 1], [3072, 32767]]);
    assert!(read(&folder.write("dem.tif", custom)).unwrap_err().to_string().contains("give `crs`"));
}

#[test]
fn an_srtm_tile_lies_where_its_name_says_zipped_or_not() {
    let folder = Folder::new();
    for path in [folder.write("s33w071.HGT", hgt()), folder.write("download.zip", zipped("tiles/S33W071.hgt", &hgt()))]
    {
        let raster = read(&path).unwrap();
        assert_eq!((raster.georeference.crs.clone(), raster.middle()), (Some(Crs::lon_lat()), dvec2(-70.5, -32.5)));
        assert!(values(&raster).unwrap().values()[12].is_nan() && values(&raster).unwrap().values()[24] == 240.0);
    }
    assert!(read(&folder.write("tile.hgt", hgt())).unwrap_err().cause().contains("N42E001"));
    assert!(read(&folder.write("N01E001.hgt", &hgt()[2..])).unwrap_err().cause().contains("cut off"));
}

#[test]
fn an_ascii_grid_reads_alike_however_it_was_saved() {
    let folder = Folder::new();
    let text = ascii([5.0, 5.0], 3, |x, y| x * 0.5 + y);
    let expected = read(&folder.write("dem.asc", &text)).unwrap();
    let wide: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for variant in [
        text.replace('\n', "\r\n").to_uppercase().into_bytes(),
        format!("\u{feff}\n{}\n\n", text.replace(' ', "\t ").replace('.', ",")).into_bytes(),
        text.replace("center 5", "corner 0").into_bytes(),
        wide,
    ] {
        let raster = read(&folder.write("other.txt", variant)).unwrap();
        assert_eq!(
            (values(&raster).unwrap(), &raster.georeference),
            (values(&expected).unwrap(), &expected.georeference)
        );
    }
    for (from, to, cause) in [
        ("17.5 22.5", "17.5 2x.5", "line 7: \"2x.5\""),
        ("nrows 3", "nrows 4", "9 heights"),
        ("cellsize 10\n", "", "cellsize"),
    ] {
        let error =
            read(&folder.write("bad.asc", text.replace(from, to))).and_then(|it| values(&it)).unwrap_err().to_string();
        assert!(error.contains("bad.asc") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_prj_gives_the_system_by_its_code_or_by_its_parameters() {
    let geographic = |datum: &str| {
        format!(
            r#"GEOGCS["GCS",DATUM["{datum}",SPHEROID["S",6378137.0,298.257222101]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]]"#
        )
    };
    let utm = |datum: &str| {
        format!(
            r#"PROJCS["UTM_Zone_11N",{},PROJECTION["Transverse_Mercator"],PARAMETER["False_Easting",500000.0],
            PARAMETER["False_Northing",0.0],PARAMETER["Central_Meridian",-117.0],PARAMETER["Scale_Factor",0.9996],
            PARAMETER["Latitude_Of_Origin",0.0],UNIT["Meter",1.0]]"#,
            geographic(datum)
        )
    };
    let coded = r#"PROJCS["x",GEOGCS["y",AUTHORITY["EPSG","4265"]],AUTHORITY["EPSG","3003"],AXIS["X",EAST]]"#;
    let folder = Folder::new();
    let grid = folder.write("dem.asc", ascii([5.0, 5.0], 3, |_, _| 1.0));
    let old_style = "Projection    UTM\nZone          11\nDatum         NAD83\nUnits         METERS\nParameters\n";
    let crs = |prj: &str| {
        folder.write("dem.prj", prj);
        read(&grid).map(|raster| raster.georeference.crs)
    };
    for (prj, code, point) in [
        (utm("D_North_American_1983"), 26911, dvec2(400_000.0, 4e6)),
        (old_style.to_owned(), 26911, dvec2(400_000.0, 4e6)),
        (coded.to_owned(), 3003, dvec2(1_400_000.0, 5e6)),
        (format!(r#"COMPD_CS["z",{coded},VERT_CS["h",AUTHORITY["EPSG","5214"]]]"#), 3003, dvec2(1.4e6, 5e6)),
        (geographic("D_WGS_1984"), 4326, dvec2(10.0, 45.0)),
        (geographic("D_Tokyo"), 4301, dvec2(139.0, 35.0)),
    ] {
        let same = crs(&prj).unwrap().unwrap().convert(point, &Crs::from_epsg(code).unwrap()).unwrap();
        assert!(same.distance(point) < point.x * 1e-8, "{prj}: {same}");
    }
    assert_eq!(crs(r#"LOCAL_CS["site",UNIT["metre",1]]"#).unwrap(), None);
    assert!(crs(&"A[".repeat(50_000)).unwrap_err().to_string().contains("dem.prj"));
}

#[test]
fn a_png_heightmap_has_voids_a_world_file_and_packed_heights() {
    let folder = Folder::new();
    let holed =
        image::ImageBuffer::from_fn(5, 5, |x, y| image::LumaA(if (x, y) == (2, 2) { [0, 0] } else { [u16::MAX; 2] }));
    let path = folder.write("holed.png", png(holed));
    let field = join(vec![read_heightmap(&path, &PLAIN, None, &Inputs::default(), &mut Vec::new()).unwrap()]);
    assert!((field.height(DVec2::ZERO).unwrap() - 755.35).abs() < 1e-3);

    folder.write("tile.pgw", "10\n0\n0\n-10\n1000\n2000\n");
    for (zero_m, step_m) in [(-10_000.0, 0.1), (-32_768.0, 1.0 / 256.0)] {
        let tile = image::RgbImage::from_fn(4, 4, |x, _| {
            let [_, red, green, blue] =
                (((500.5 + f64::from(x) * 40.0 - zero_m) / step_m).round() as u32).to_be_bytes();
            image::Rgb([red, green, blue])
        });
        let field = join(vec![read(&folder.write("tile.png", png(tile))).unwrap()]);
        assert_eq!([1000.0, 1020.0].map(|x| field.height(dvec2(x, 1990.0)).unwrap()), [500.5, 580.5]);
    }
}

#[test]
fn a_small_file_that_declares_a_huge_size_is_refused() {
    let folder = Folder::new();
    for (edge, cause) in [("16000", "9 heights"), ("4000000000", "limit")] {
        let text = ascii([0.0; 2], 3, |_, _| 1.0).replace("s 3", &format!("s {edge}"));
        assert!(read(&folder.write("dem.asc", text)).and_then(|it| values(&it)).unwrap_err().cause().contains(cause));
    }
}

#[test]
fn damaged_files_give_errors_and_never_panics() {
    let folder = Folder::new();
    let tiff = geotiff::<GrayI16>(&[7; 16], Compression::Lzw, dvec2(500_000.0, 0.0), 30.0, &[[1024, 1], [3072, 32632]]);
    let samples = [
        ("dem.tif", tiff),
        ("tiled.tif", crate::gdal::tiled_with_mask()),
        ("dem.asc", ascii([0.0; 2], 3, |x, _| x).into_bytes()),
        ("dem.png", png(image::GrayImage::new(4, 4))),
        ("N45E010.zip", zipped("N45E010.hgt", &hgt())),
    ];
    for (name, whole) in samples {
        let mut refused = 0;
        for round in 0..600 {
            let mut bytes = whole.clone();
            let bits = noise::hash(IVec2::new(round, 0), 1) as usize;
            match round % 4 {
                0 => bytes.truncate(bits % whole.len()),
                _ => bytes[bits % whole.len()] = (bits >> 24) as u8,
            }
            let path = folder.write(name, bytes);
            let field = read_heightmap(&path, &PLAIN, None, &Inputs::default(), &mut Vec::new())
                .and_then(|it| try_join(vec![it]));
            refused += u32::from(field.is_err());
            assert!(field.map_or_else(
                |error| error.file().is_some(),
                |it| it.bounds().as_flattened().iter().all(|x| x.is_finite())
            ));
            let _ =
                read_mask(&path, [[0.0; 3], [1.0; 3]], &Inputs::default(), &mut Vec::new()).and_then(|it| values(&it));
        }
        assert!(refused > 100, "{name}: {refused}");
    }
}
