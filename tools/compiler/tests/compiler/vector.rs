//! Shapefile, GeoPackage, FlatGeobuf and GeoParquet, and the attributes of all sources.

use serde_json::json;

use crate::mutation::{damaged, survives};
use crate::support::{Project, assert_near, with_models, with_table};
use crate::vector_writer::{self as write, Item};

fn points(count: i64) -> Vec<Item> {
    let item = |at: i64| {
        let point = [500_000.0 + (at % 300) as f64 * 2.25, (at / 300) as f64 * 3.5];
        Item {
            id: 1000 - at * 7,
            name: ["Дуб", "elm"][at as usize % 2],
            height: (at % 3 == 0).then_some(12.5),
            rings: vec![vec![point]],
        }
    };
    (0..count).map(item).collect()
}

/// The first has a courtyard.
fn buildings() -> Vec<Item> {
    let ring = |x: f64, y: f64, size: f64| {
        [[0.0, 0.0], [0.0, size], [size, size], [size, 0.0], [0.0, 0.0]].map(|it| [5e5 + x + it[0], y + it[1]]).to_vec()
    };
    let hole = ring(20.0, 20.0, 10.0).into_iter().rev().collect();
    let mut items = points(2);
    items[0].rings = vec![ring(10.0, 10.0, 30.0), hole];
    items[1].rings = vec![ring(100.0, 10.0, 10.0)];
    items
}

fn binary_files(items: &[Item]) -> Vec<(&'static str, Vec<u8>)> {
    vec![
        ("a.shp", write::shp(items)),
        ("a.zip", write::zipped(items)),
        ("a.gpkg", write::geopackage(items, "")),
        ("a.fgb", write::flatgeobuf(items)),
        ("a.parquet", write::parquet(items, false)),
        ("a.geoparquet", write::parquet(items, true)),
    ]
}

fn project(table: &str, keys: &str, items: &[Item], name: &str, bytes: &[u8]) -> Project {
    let model = if table == "placements" { "defaults.model = 'oak'" } else { "" };
    let project = with_models(&format!(
        "[world]\norigin = {{ lon = 9, lat = 0 }}\n[[{table}]]\nfile = '{name}'\n{model}\n{keys}"
    ));
    project.write("a.dbf", write::dbf(items)).write("a.prj", write::PRJ).write("a.cpg", "ANSI 1251").write(name, bytes);
    project
}

#[test]
fn every_format_gives_the_same_points_and_attributes() {
    // Enough for several chunks, row groups and pages.
    let items = points(30_000);
    let table =
        project("placements", "crs = 32632\nattributes = ['Name', 'height']", &[], "a.csv", &write::csv(&items));
    let right = table.compile("world.toml");
    assert_near(right.find("a", "979").bounds.max, [6.75 / 0.9996 + 3.125, 9.375, 12.5], 2e-3);
    assert_eq!(right.attributes("a", "979"), ["name=\"elm\"", "height=\"12.5\""]);
    let right = right.placements();
    for (name, bytes) in binary_files(&items).into_iter().chain([("a.geojson", write::geojson(&items))]) {
        let project = project("placements", "attributes = 'all'", &items, name, &bytes);
        let world = project.compile("world.toml");
        assert_eq!((world.report.placements, &world.report.warnings), (30_000, &vec![]), "{name}");
        let is_same = |(found, right): (crate::support::Placed, &crate::support::Placed)| {
            found.guid == right.guid && found.transform.abs_diff_eq(right.transform, 1e-3)
        };
        assert!(world.placements().into_iter().zip(&right).all(is_same), "{name}");
        for (id, expected) in
            [("1000", &["height=12.5", "id=1000", "name=\"Дуб\""][..]), ("-208993", &["id=-208993", "name=\"elm\""])]
        {
            let mut found = world.attributes("a", id);
            found.sort();
            assert_eq!(found, expected, "{name}");
        }
    }
}

#[test]
fn every_format_gives_the_same_buildings_and_is_a_world_by_itself() {
    let items = buildings();
    for (name, bytes) in binary_files(&items).into_iter().chain([("a.geojson", write::geojson(&items))]) {
        let project = project("footprints", "", &items, name, &bytes);
        for source in ["world.toml", name] {
            let world = project.compile(source);
            assert_eq!(world.report.placements, 2, "{name} through {source}: {:?}", world.report.warnings);
            for (id, right) in [("1000", 800.0 * 12.5), ("993", 100.0 * 8.0)] {
                let triangles = world.parts(world.find("a", id).model, 0).remove(0).triangles;
                let volume: f32 =
                    triangles.iter().map(|[a, b, c]| a.position.dot(b.position.cross(c.position)) / 6.0).sum();
                assert!((volume * 0.9996_f32.powi(2) - right).abs() < 1.0, "{name}: {volume}");
            }
        }
        self::project("placements", "", &items, name, &bytes)
            .compile("world.toml")
            .warns("2 features with a geometry other than points");
    }
}

#[test]
fn what_a_file_lacks_is_named() {
    let items = points(3);
    let two_tables = write::geopackage(
        &items,
        "CREATE VIEW b AS SELECT * FROM a; INSERT INTO gpkg_geometry_columns VALUES ('b', 'geom', 7)",
    );
    let refuses =
        |keys, name, bytes: &[u8], words| project("placements", keys, &items, name, bytes).refuses("world.toml", words);
    refuses("", "a.gpkg", &two_tables, &["a.gpkg", "several tables", "\"a\", \"b\""]);
    refuses("table = 'b'", "a.gpkg", &two_tables, &["is a view"]);
    refuses(
        "table = 'A'\ncolumns.yaw = 'hieght'",
        "a.gpkg",
        &two_tables,
        &["no column \"hieght\"", "did you mean \"height\""],
    );
    refuses(
        "attributes = ['nmae']",
        "a.fgb",
        &write::flatgeobuf(&items),
        &["which `attributes` names", "did you mean \"name\""],
    );
    refuses("attributes = ['nmae']", "a.csv", &write::csv(&items), &["did you mean \"name\""]);
    refuses("attributes = ['nmae']", "a.geojson", &write::geojson(&items), &["did you mean \"name\""]);
    refuses(
        "columns.yaw = 'name'",
        "a.parquet",
        &write::parquet(&items, false),
        &["feature 1, column \"name\"", "\"Дуб\" is not a number"],
    );
    refuses("", "a.shp", &write::shp(&items[..2]), &["fewer shapes than its .dbf"]);

    let project = project("placements", "", &items, "a.shp", &write::shp(&items));
    std::fs::remove_file(project.path("a.prj")).unwrap();
    project
        .compile("world.toml")
        .warns("names no coordinate system, so its coordinates are taken as the world's own metres");
    std::fs::remove_file(project.path("a.dbf")).unwrap();
    project.refuses("world.toml", &["\"a.dbf\", which is missing"]);
}

#[test]
fn a_geopackage_with_no_ids_is_identified_by_its_keys_and_may_have_arcs() {
    let numbers = [0.0_f64, 0.0, 10.0, 10.0, 20.0, 0.0, 10.0, -10.0, 0.0, 0.0].map(f64::to_le_bytes);
    let circle =
        [&b"GP\0\x01\x07\0\0\0\x01\x0a\0\0\0\x01\0\0\0\x01\x08\0\0\0\x05\0\0\0"[..], numbers.as_flattened()].concat();
    let hex: String = circle.iter().map(|byte| format!("{byte:02x}")).collect();
    let file = write::geopackage(
        &points(2),
        &format!("ALTER TABLE a DROP COLUMN id; DELETE FROM a WHERE fid = 1; UPDATE a SET geom = x'{hex}'"),
    );
    let project = project("footprints", "crs = 'local'", &[], "a.gpkg", &file);
    let world = project.compile("world.toml");
    let tower = world.find("a", "2");
    assert_near(tower.bounds.size(), [20.0, 20.0, 8.0], 1e-3);
    assert_eq!(world.parts(tower.model, 0)[0].triangles.len(), 24 * 2 + 22);
}

#[test]
fn heights_that_are_all_0_are_none() {
    let heights = |given: [i32; 2]| {
        let project = with_table("", "");
        project.write(
            "world.toml",
            "models.oak = 'block.gltf'\n[[placements]]\nfile = 'a.json'\ncrs = 'local'\ndefaults.z = 7",
        );
        let world = project
            .write("a.json", json!(given.map(|z| json!({"type": "Point", "coordinates": [1, 2, z]}))).to_string())
            .compile("world.toml");
        ["1", "2"].map(|id| world.find("a", id).transform.translation.z)
    };
    assert_eq!([heights([0, 0]), heights([0, 3])], [[7.0, 7.0], [0.0, 3.0]]);
}

#[test]
fn a_file_that_is_cut_off_is_refused_and_the_last_world_stays() {
    let items = points(40);
    for (name, bytes) in binary_files(&items).into_iter().chain([("a.dbf", write::dbf(&items))]) {
        let source = name.replace("dbf", "shp");
        let project = project("placements", "", &items, &source, &write::shp(&items));
        let world = project.write(name, &bytes).compile("world.toml");
        for length in [0, 7, 120, bytes.len() / 2, bytes.len() - 600] {
            project.write(name, &bytes[..length]).refuses("world.toml", &[name]);
        }
        assert_eq!(crate::support::World::open(&project.path("out"), world.report).placements().len(), 40);
    }
}

#[test]
fn damaged_files_give_errors_and_never_panics() {
    let items = buildings();
    for (name, bytes) in binary_files(&items).into_iter().chain([("a.dbf", write::dbf(&items))]) {
        let project =
            project("footprints", "attributes = 'all'", &items, &name.replace("dbf", "shp"), &write::shp(&items));
        survives(project.write(name, &bytes), name, |pick| damaged(&bytes, pick));
    }
}

#[test]
fn every_format_gives_the_same_lines_to_a_map() {
    let mut items = points(1);
    items[0].rings = vec![vec![[500_010.0, 10.0], [500_050.0, 10.0], [500_050.0, 40.0]]];
    for (name, bytes) in binary_files(&items).into_iter().chain([("a.geojson", write::geojson(&items))]) {
        let project = project("maps", "defaults = { barrier = 'wall' }", &items, name, &bytes);
        let world = project.compile("world.toml");
        assert_eq!((world.report.placements, &world.report.warnings), (1, &vec![]), "{name}");
        assert_near(world.find("a", "1000").bounds.max, [50.2, 40.0, 12.5], 0.2);
    }
}
