//! Real data. `TIMBERLINE_CORPUS` names the folder that holds `data/` and `worlds/`.

use std::path::{Path, PathBuf};

use crate::support::{Project, assert_near, contents};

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
