//! What a file may refer to, and what a world knows of its sources.

use std::fs;

use image::{ImageFormat, Rgba, RgbaImage};
use serde_json::json;
use timberline_compiler::{CompileOptions, Shard, compile, is_source_of, source_files};

use crate::gltf_writer::{Gltf, encoded};
use crate::support::{Project, contents};

const GRID: &str = "ncols 2\nnrows 2\nxllcenter 0\nyllcenter 0\ncellsize 10\n1 2\n3 4\n";

fn png(grey: u8) -> Vec<u8> {
    encoded(&RgbaImage::from_pixel(2, 2, Rgba([grey, grey, grey, 255])), ImageFormat::Png)
}

fn textured(uri: &str) -> Gltf {
    let mut gltf = Gltf::triangle();
    gltf.json["images"] = json!([{"uri": uri}]);
    gltf.json["textures"] = json!([{"source": 0}]);
    gltf.paint(json!({"emissiveTexture": {"index": 0}}));
    gltf
}

fn allowing(project: &Project, folder: &str) -> CompileOptions {
    let mut options = CompileOptions::default();
    options.allow = vec![project.path(folder)];
    options
}

#[test]
fn a_model_reaches_outside_its_project_only_where_that_is_allowed() {
    let project = Project::new();
    project.write("private/scan.png", png(1)).write("private/mesh.bin", Gltf::triangle().buffer);
    let absolute = project.path("private/scan.png").display().to_string();
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut models = vec![
        textured("../private/scan.png").text(),
        textured("%2E%2E/private/scan.png").text(),
        textured("..\\private\\scan.png").text(),
        textured(&absolute).text(),
        textured(&format!("file://{absolute}")).text(),
        Gltf::triangle().with_uri(Some("../private/mesh.bin")),
    ];
    project.write("site/world.toml", "models.a = 'a.gltf'");
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&absolute, project.path("site/link.png")).unwrap();
        std::os::unix::fs::symlink("../private", project.path("site/linked")).unwrap();
        models.extend(["link.png", "linked/scan.png"].map(|uri| textured(uri).text()));
    }
    for model in models {
        project.write("site/a.gltf", model);
        for source in ["site/a.gltf", "site/world.toml"] {
            assert!(project.compile_with(source, &allowing(&project, "private")).is_ok());
            // The model is in the output's cache by now.
            project.refuses(source, &["a.gltf", ".uri", "outside the project", "--allow", "private"]);
        }
    }
    assert!(
        project.compile_with("site", &allowing(&project, "nowhere")).is_err_and(|it| it.cause().contains("folder"))
    );
}

#[test]
fn a_model_may_use_its_own_folder_and_that_of_world_toml() {
    let project = Project::new();
    project.write("library/a.gltf", textured("maps/a.png").text()).write("library/maps/a.png", png(1));
    project.write("site/models/b.gltf", textured("../maps/b.png").text()).write("site/maps/b.png", png(2));
    project.write("site/world.toml", "models = { a = '../library/a.gltf', b = 'models/b.gltf' }").compile("site");
    project.refuses("site/models/b.gltf", &["--allow"]);
}

#[test]
fn an_exporters_absolute_path_is_looked_for_beside_the_model() {
    let project = Project::new();
    project.write("private/bark.png", png(1)).write("site/bark.png", png(77));
    let private = project.path("private/bark.png").display().to_string();
    for uri in ["C:\\Users\\Ann\\bark.png", "file:///C:/Users/Ann/bark.png", "/no/such/folder/bark.png", &private] {
        let world = project.write("site/a.gltf", textured(uri).text()).compile("site/a.gltf");
        assert_eq!(world.texture(world.placements()[0].model, 0).mip(0)[0], 77, "{uri}");
    }
    project.write("site/a.gltf", textured("D:/maps/leaf.png").text());
    project.refuses("site/a.gltf", &["D:/maps/leaf.png", "beside"]);
}

#[test]
#[cfg(unix)]
fn a_sidecar_obeys_the_same_policy() {
    let project = Project::new();
    project.write("private/a.prj", "LOCAL_CS[\"a\"]").write("site/dem.asc", GRID);
    std::os::unix::fs::symlink("../private/a.prj", project.path("site/dem.prj")).unwrap();
    project.write("site/world.toml", "terrain.heightmap = 'dem.asc'").refuses("site", &["dem.prj", "--allow"]);
}

#[test]
fn unused_images_and_buffers_are_not_read() {
    let mut gltf = textured("used.png");
    gltf.push("images", json!({"uri": "unused.png"}));
    let mut json: serde_json::Value = serde_json::from_str(&gltf.text()).unwrap();
    json["buffers"].as_array_mut().unwrap().push(json!({"uri": "unused.bin", "byteLength": 1}));
    let project = Project::new();
    project
        .write("a.gltf", json.to_string())
        .write("used.png", png(1))
        .write("unused.png", png(2))
        .write("unused.bin", "x");
    let files = source_files(&project.path("a.gltf"), &CompileOptions::default()).unwrap();
    assert_eq!(files, ["a.gltf", "used.png"].map(|name| project.path(name)));
    project.compile("a.gltf");
    assert!(!is_source_of(&project.path("out"), &project.path("unused.png")));
    assert_eq!(project.write("used.png", png(3)).compile("a.gltf").report.assets_baked, 2);
}

#[test]
fn a_world_knows_its_sources_and_stores_no_path() {
    let project = Project::new();
    let sources =
        ["data/rows.csv", "site/a.gltf", "site/dem.asc", "site/dem.prj", "site/maps/a.png", "site/world.toml"];
    let toml = "models.a = 'a.gltf'\nterrain.heightmap = 'dem.asc'\n[[placements]]\nfile = '../data/rows.csv'";
    let texts = [
        "x,y\n1,1\n,2".into(),
        textured("maps/a.png").text().into(),
        GRID.into(),
        "LOCAL_CS[\"a\"]".into(),
        png(1),
        toml.into(),
    ];
    sources.iter().zip(texts).for_each(|(name, text): (_, Vec<u8>)| _ = project.write(name, text));
    let listed = source_files(&project.path("site"), &CompileOptions::default()).unwrap();
    let mut listed: Vec<_> = listed.iter().map(|file| file.canonicalize().unwrap()).collect();
    listed.sort();
    assert_eq!(listed, sources.map(|name| project.path(name).canonicalize().unwrap()));

    project.compile("site").warns("rows.csv");
    let mut options = CompileOptions::default();
    options.shard = Shard::new(1, 1);
    compile(&project.path("site"), &project.path("out"), &options, &|_| {}).unwrap();
    let folder = project.path("").file_name().unwrap().to_str().unwrap().to_owned();
    for (name, bytes) in contents(&project.path("out")) {
        assert!(!String::from_utf8_lossy(&bytes).contains(&folder), "{}", name.display());
    }

    fs::rename(project.path("out"), project.path("moved")).unwrap();
    project.write("data/rows.csv", "edited").write("site/a.png", png(1)).write("other/dem.asc", GRID);
    let is_source = |name: &str| is_source_of(&project.path("moved"), &project.path(name));
    assert_eq!(sources.map(is_source), [true; 6]);
    assert_eq!(["site/a.png", "other/dem.asc", "site/new.png"].map(is_source), [false; 3]);
    fs::remove_dir_all(project.path("moved/baked")).unwrap();
    assert!(is_source("data/rows.csv"));
}

#[test]
fn accents_match_however_they_are_composed() {
    let project = Project::new();
    let toml = "models = { 'érable' = 'é.gltf', b = 'é.gltf' }\nlayers.'été'.enabled = false
        [[placements]]\nfile = 'rows.csv'\ncolumns.model = 'espèce'";
    let decomposed = |text: &str| text.replace('é', "e\u{301}").replace('è', "e\u{300}");
    project.write(&decomposed("é.gltf"), Gltf::block().text()).write("world.toml", toml);
    let world =
        project.write("rows.csv", decomposed("id,x,y,espèce,layer,tag\né,0,0,érable,été,é")).compile("world.toml");
    assert_eq!(world.report.warnings, [""; 0]);
    // An id keeps its bytes, since its GUID must not change.
    let placed = world.find("rows", &decomposed("é"));
    assert_eq!((placed.model, &placed.layer[..], placed.tag.as_deref()), (world.named("érable"), "été", Some("é")));
}
