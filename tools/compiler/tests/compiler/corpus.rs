//! Real data. `TIMBERLINE_CORPUS` names the folder that holds `data/` and `worlds/`.

use std::path::{Path, PathBuf};

use crate::support::{Project, World, assert_near, contents};

fn corpus(path: &str) -> PathBuf {
    Path::new(&std::env::var_os("TIMBERLINE_CORPUS").expect("TIMBERLINE_CORPUS is set")).join(path)
}

#[test]
#[ignore = "needs the corpus"]
fn street_trees() {
    let project = Project::new();
    let world = project.compile(corpus("worlds/street-trees.toml"));
    assert_eq!((world.report.placements, world.report.skipped_rows), (123_840, 22_771));
    assert_eq!(world.report.warnings.len(), 1, "{:?}", world.report.warnings);
    let spread =
        timberline_spatial::DAabb::around(world.placements().iter().map(|placed| placed.transform.translation));
    assert_near(spread.min, [-6103.11, -5479.29, 0.0], 0.01);
    assert_near(spread.max, [8952.24, 4897.13, 0.0], 0.01);
    let tree = world.find("street", "149556");
    assert_near(tree.transform.translation, [1740.222, -3584.940, 0.0], 0.002);
    assert!((tree.bounds.size().z - 6.096).abs() < 0.001);
}

#[test]
#[ignore = "needs the corpus"]
fn alessandria() {
    let project = Project::new();
    let world = project.compile(corpus("worlds/alessandria.toml"));
    assert_eq!(world.report.placements, 16_484);
    world.warns("29 repeated ids");
    // PROJ's result with EPSG's shift "Monte Mario to WGS 84 (4)". With no datum shift it gives 1600.8, -93.5.
    assert_near(world.find("alberi", "3116").transform.translation, [1572.184, -20.204, 0.0], 0.01);
}

#[test]
#[ignore = "needs the corpus"]
fn cambridge_at_night() {
    let project = Project::new();
    let world = project.compile(corpus("worlds/cambridge-night.toml"));
    assert_eq!((world.report.placements, world.index.totals.lights), (6117, 6117));
    assert_near(world.find("lamps", "1").transform.translation, [-1955.255, 2511.895, 0.0], 0.002);
}

#[test]
#[ignore = "needs the corpus"]
fn cherry_trees_and_campus_buildings() {
    let project = Project::new();
    let data = corpus("data").display().to_string();
    let cherries = format!(
        "models.tree = '{data}/models/kaykit-forest/Tree_1_A_Color1.gltf'
         [[placements]]
         file = '{data}/places/vancouver_public_trees_extract.csv'
         columns = {{ id = 'TREE_ID', latlon = 'geo_point_2d' }}"
    );
    assert_eq!(project.write("world.toml", cherries).compile("world.toml").report.placements, 13_885);
    let buildings =
        format!("[[footprints]]\nfile = '{data}/places/ubcv_buildings.geojson'\ncolumns.height = 'BLDG_HEIGHT'");
    let world = project.write("world.toml", buildings).compile("world.toml");
    assert_eq!(world.report.placements, 443);
    assert!((world.index.bounds().max.z - 70.0).abs() < 0.01);
}

#[test]
#[ignore = "needs the corpus"]
fn every_model_compiles() {
    for folder in ["data/gltf", "data/models"].map(corpus) {
        let project = Project::new();
        for name in
            contents(&folder).into_keys().filter(|name| name.extension().is_some_and(|it| it == "gltf" || it == "glb"))
        {
            let report = project.compile(folder.join(&name)).report;
            println!("{}: {} placements {:?}", name.display(), report.placements, report.warnings);
            assert!(report.placements > 0);
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn damaged_compressed_models_give_no_panic() {
    for (model, damaged) in [
        ("Box/glTF-Draco/Box.gltf", "Box.bin"),
        ("RiggedSimple/glTF-Draco/RiggedSimple.gltf", "RiggedSimple.gltf"),
        ("TextureCoordinateTest/glTF-Meshopt/TextureCoordinateTest.glb", "TextureCoordinateTest.glb"),
        ("CesiumBalloonKTX2/CesiumBalloonKTX2.glb", "CesiumBalloonKTX2.glb"),
    ] {
        let project = Project::new();
        let model = corpus("data/gltf").join(model);
        let files = contents(model.parent().unwrap());
        files.iter().for_each(|(name, bytes)| _ = project.write(name.to_str().unwrap(), bytes));
        project.write("world.toml", format!("models.a = '{}'", model.file_name().unwrap().display()));
        crate::mutation::survives(&project, damaged, |pick| crate::mutation::mutated(&files[Path::new(damaged)], pick));
    }
}

/// Compiles one source of the corpus, whose table has these further keys.
fn source(table: &str, file: &str, keys: &str) -> (Project, World) {
    let text = format!(
        "models.a = '{}'\n[[{table}]]\nname = 'a'\nfile = '{}'\n{keys}",
        corpus("data/models/kaykit-city/bench.gltf").display(),
        corpus("data").join(file).display()
    );
    let project = Project::new();
    let world = project.write("world.toml", text).compile("world.toml");
    (project, world)
}

fn origin(lon: f64, lat: f64) -> String {
    format!("[world]\norigin = {{ lon = {lon}, lat = {lat} }}")
}

#[test]
#[ignore = "needs the corpus"]
fn vector_files() {
    let mut first = None;
    for extension in ["shp", "gpkg", "fgb", "parquet"] {
        let (_project, world) = source(
            "footprints",
            &format!("gis/helsinki/helsinki_buildings.{extension}"),
            "columns.id = 'osm_id'\nattributes = ['name']",
        );
        assert_eq!(world.attributes("a", "122595198"), ["name=\"Helsingin päärautatieasema\""]);
        assert!((world.find("a", "123525580").bounds.max.z - 70.0).abs() < 0.01);
        let placements = world.placements();
        let right = first.get_or_insert(placements.clone());
        assert_eq!(placements.len(), 446);
        assert!(
            placements.iter().zip(right).all(|(a, b)| a.guid == b.guid && a.transform.abs_diff_eq(b.transform, 2e-3)),
            "{extension}"
        );
    }
    // With the origin at a corner of a file's box, that corner of the world's box is at 0.
    for (table, file, counts, [west, south]) in [
        ("placements", "alessandria_alberi.gpkg", (16_484, 0), [8.528109, 44.859717]),
        ("footprints", "poly_landmarks.fgb", (85, 0), [-74.047185, 40.679648]),
        ("footprints", "zurich_buildings.geoparquet", (5541, 0), [8.527390, 47.363241]),
        ("footprints", "overture_boston.parquet", (3, 0), [-71.074612, 42.356142]),
        ("placements", "alldatatypes.fgb", (1, 0), [0.0, 0.0]),
        ("placements", "streets.shp", (0, 293), [-111.84, 33.41]),
    ] {
        let (_project, world) =
            source(table, &format!("gis/third-party/{file}"), &format!("attributes = 'all'\n{}", origin(west, south)));
        assert_eq!((world.report.placements, world.report.skipped_rows), counts, "{file}");
        let min = world.index.bounds().min.truncate();
        // A parallel bends away from the world's x axis.
        assert!(counts.0 == 0 || min.x.abs() < 4.0 && (-4.0..30.0).contains(&min.y), "{file}: {min}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn city_models() {
    for (file, count, id, lon_lat, size) in [
        (
            "zurich_subset_lod2.city.json",
            49,
            "UUID_3cc2b88f-802c-4388-9e23-78e0e741c474",
            [8.532344, 47.382480],
            [43.82, 43.50, 27.01],
        ),
        ("3dbag_b2.city.json", 2, "NL.IMBAG.Pand.0503100000031927", [4.367796, 52.002867], [13.88, 20.53, 13.19]),
        ("3dbag_b2.city.jsonl", 2, "NL.IMBAG.Pand.0503100000031927", [4.367796, 52.002867], [13.88, 20.53, 13.19]),
        ("3dbag_small.city.jsonl", 3, "NL.IMBAG.Pand.0503100000005156", [4.363983, 52.003715], [12.14, 14.51, 10.43]),
    ] {
        let (_project, world) = source("placements", &format!("cityjson/{file}"), &origin(lon_lat[0], lon_lat[1]));
        let bounds = world.find("a", id).bounds;
        assert_eq!(world.report.placements, count);
        assert_near(bounds.center().with_z(0.0), [0.0; 3], 1.0);
        // The grid's turn widens the box.
        assert_near(bounds.size(), size, 0.7);
    }
    let (_project, world) = source("placements", "cityjson/DH_01_subs.city.json", "");
    assert_eq!(world.report.placements, 4);
    assert_near(world.index.bounds().min, [78_612.169, 457_782.107, 3.451], 0.005);
    assert_near(world.index.bounds().max, [78_695.679, 458_154.974, 14.739], 0.005);
}

#[test]
#[ignore = "needs the corpus"]
fn obj_and_fbx_models() {
    let both = [
        ("kaykit-city/building_A_withoutBase", 435, [1.207, 1.450, 1.550]),
        ("kaykit-city/streetlight", 176, [0.269, 0.069, 0.960]),
        ("quaternius-nature/Bush_Common_Flowers", 1368, [1.915, 1.965, 1.582]),
        ("quaternius-nature/Grass_Common_Tall", 326, [0.895, 0.993, 1.873]),
    ];
    let both = both
        .into_iter()
        .flat_map(|(name, triangles, size)| ["obj", "fbx"].map(|it| (format!("{it}/{name}.{it}"), triangles, size)));
    let single = [
        ("obj/kaykit-city/car_sedan.obj", 646, [0.419, 0.938, 0.338]),
        ("fbx/kaykit-city/car_sedan.fbx", 1222, [0.419, 0.938, 0.369]),
        ("fbx/kaykit-city/car_sedan_unity.fbx", 1222, [0.419, 0.938, 0.369]),
        ("fbx/exporters/blender_293_embedded_textures_7400_binary.fbx", 12, [2.0; 3]),
        ("fbx/exporters/maya_textured_cube_7500_ascii.fbx", 12, [0.01; 3]),
        ("fbx/exporters/max_geometry_transform_7700_binary.fbx", 24, [1.016; 3]),
    ];
    for (file, triangles, size) in both.chain(single.map(|(file, triangles, size)| (file.to_owned(), triangles, size)))
    {
        let project = Project::new();
        let world = project
            .write("world.toml", format!("models.a = '{}'", corpus("data").join(&file).display()))
            .compile("world.toml");
        let found: usize = world.parts(world.named("a"), 0).iter().map(|part| part.triangles.len()).sum();
        assert_eq!((found, &world.report.warnings), (triangles, &vec![]), "{file}");
        let [min, max] = world.model(world.named("a")).bounds.map(|corner| glam::Vec3::from(corner).as_dvec3());
        assert_near(max - min, size, 1e-3);
    }
}
