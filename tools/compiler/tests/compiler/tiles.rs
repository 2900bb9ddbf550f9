//! 3D Tiles.

use std::io::Write;

use glam::{DMat4, DVec3};
use serde_json::{Value, json};

use crate::gltf_writer::Gltf;
use crate::support::{Project, World, assert_near, random};

const LON_LAT: [f64; 2] = [135.5, 34.7];

/// From east, north and up at a height over `LON_LAT`, to Earth-centred coordinates.
fn on_globe(height_m: f64) -> DMat4 {
    let [lon, lat] = LON_LAT.map(f64::to_radians);
    let up = DVec3::new(lat.cos() * lon.cos(), lat.cos() * lon.sin(), lat.sin());
    let east = DVec3::new(-lon.sin(), lon.cos(), 0.0);
    let squashed = (6_356_752.314_245_f64 / 6_378_137.0).powi(2);
    let normal_m = 6_378_137.0 / (lat.cos().powi(2) + squashed * lat.sin().powi(2)).sqrt();
    let point = up * normal_m * DVec3::new(1.0, 1.0, squashed) + up * height_m;
    DMat4::from_cols(east.extend(0.0), up.cross(east).extend(0.0), up.extend(0.0), point.extend(1.0))
}

fn tileset(mut root: Value) -> String {
    root["boundingVolume"] = json!({ "sphere": [0, 0, 0, 1000] });
    json!({ "asset": { "version": "1.1" }, "geometricError": 1e100, "root": root }).to_string()
}

/// A tile of version 1.0: its sections' lengths, any further words of its header, and the sections.
fn legacy(magic: &str, sections: [&[u8]; 4], words: &[u32], body: &[u8]) -> Vec<u8> {
    let lengths = sections.map(|section| section.len() as u32);
    let total = 28 + 4 * words.len() as u32 + lengths.iter().sum::<u32>() + body.len() as u32;
    [magic.as_bytes(), bytemuck::cast_slice(&[&[1, total], &lengths[..], words].concat()), &sections.concat(), body]
        .concat()
}

/// Two level triangles, 1 m and 2 m up, the second 10 m further east. `attribute` numbers them.
fn two_features(attribute: &str) -> Gltf {
    let mut gltf = Gltf::new();
    let triangle = |x: f32, up: f32| [[x, up, 0.0], [x + 2.0, up, 0.0], [x, up, -4.0]];
    let positions = gltf.floats(&[triangle(0.0, 1.0), triangle(10.0, 2.0)].concat());
    let ids = gltf.accessor(&[0_u16, 0, 0, 1, 1, 1], 5123, "SCALAR");
    gltf.node_with(json!({ "attributes": { "POSITION": positions, attribute: ids } }));
    gltf
}

fn b3dm() -> Vec<u8> {
    let features = br#"{"BATCH_LENGTH":2,"RTC_CENTER":[100,200,0]} "#;
    let batch = br#"{"gml_id":["hall","shed"],"height":{"byteOffset":0,"componentType":"FLOAT","type":"SCALAR"}}"#;
    legacy("b3dm", [features, &[], batch, bytemuck::cast_slice(&[1.1_f32, 2.0])], &[], &two_features("_BATCHID").glb())
}

fn i3dm() -> Vec<u8> {
    let features = json!({
        "INSTANCES_LENGTH": 2, "POSITION": { "byteOffset": 0 }, "SCALE": { "byteOffset": 24 },
        "NORMAL_RIGHT": { "byteOffset": 32 }, "NORMAL_UP": { "byteOffset": 56 },
    });
    let numbers = [5.0_f32, 0., 0., -50., 0., 3., 1., 2., 1., 0., 0., 0., 1., 0., 0., 1., 0., -1., 0., 0.];
    let sections =
        [features.to_string().into_bytes(), bytemuck::cast_slice(&numbers).to_vec(), br#"{"kind":["a","b"]}"#.to_vec()];
    legacy("i3dm", [&sections[0], &sections[1], &sections[2], &[]], &[0], b"block.glb  ")
}

fn cmpt() -> Vec<u8> {
    let inner = [b3dm(), i3dm()].concat();
    [b"cmpt", bytemuck::cast_slice(&[1, 16 + inner.len() as u32, 2]), &inner].concat()
}

fn with_metadata() -> Vec<u8> {
    let mut gltf = two_features("_FEATURE_ID_0");
    let columns = json!({
        "name": { "values": gltf.view("京橋<b>".as_bytes()), "stringOffsets": gltf.view(&[0_u32, 6, 9]) },
        "use": { "values": gltf.view(&[7_u16, 3]) },
        "floors": { "values": gltf.view(&[i64::MIN, 12]) },
        "listed": { "values": gltf.view(&[0b10_u8]) },
        "doors": { "values": gltf.view(&[4_u8, 5, 6]), "arrayOffsets": gltf.view(&[0_u32, 1, 3]) },
        "share": { "values": gltf.view(&[0_u8, 255]) },
    });
    let properties = json!({
        "name": { "type": "STRING" },
        "use": { "type": "ENUM", "enumType": "uses" },
        "floors": { "type": "SCALAR", "componentType": "INT64", "noData": i64::MIN },
        "listed": { "type": "BOOLEAN" },
        "doors": { "type": "SCALAR", "componentType": "UINT8", "array": true },
        "share": { "type": "SCALAR", "componentType": "UINT8", "normalized": true, "scale": 100, "offset": 1 },
    });
    let uses = json!({ "values": [{ "name": "shop", "value": 3 }, { "name": "home", "value": 7 }] });
    gltf.json["extensions"] = json!({ "EXT_structural_metadata": {
        "schema": { "classes": { "building": { "properties": properties } }, "enums": { "uses": uses } },
        "propertyTables": [{ "class": "building", "count": 2, "properties": columns }],
    } });
    let ids = json!({ "featureIds": [{ "featureCount": 2, "attribute": 0, "propertyTable": 0 }] });
    gltf.json["meshes"][0]["primitives"][0]["extensions"] = json!({ "EXT_mesh_features": ids });
    gltf.glb()
}

/// A project whose tileset is one tile, 40 m above the ellipsoid.
fn with_content(name: &str, content: &[u8]) -> Project {
    let project = Project::new();
    let root =
        json!({ "transform": on_globe(40.0).to_cols_array(), "content": { "uri": name.replace(' ', "%20") + "?v=2" } });
    project.write("tileset.json", tileset(root)).write(name, content).write("block.glb", Gltf::block().glb());
    project
}

#[track_caller]
fn assert_spans(world: &World, id: &str, min: [f64; 3], max: [f64; 3]) {
    let bounds = world.find("tileset", id).bounds;
    assert_near(bounds.min, min, 0.006);
    assert_near(bounds.max, max, 0.006);
}

#[test]
fn a_gzipped_composite_stands_upright_on_the_globe_with_a_placement_for_each_feature_and_instance() {
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    zipped.write_all(&cmpt()).unwrap();
    let project = with_content("all in.cmpt", &zipped.finish().unwrap());
    let world = project.compile("tileset.json");
    assert_eq!((world.index.description.settings.origin_deg, world.placements().len()), (Some(LON_LAT), 4));
    assert_spans(&world, "hall", [100.0, 200.0, 41.0], [102.0, 204.0, 41.0]);
    assert_spans(&world, "shed", [110.0, 200.0, 42.0], [112.0, 204.0, 42.0]);
    assert_spans(&world, "all in.cmpt/2#0", [4.5, -1.5, 40.0], [5.5, 1.5, 42.0]);
    assert_spans(&world, "all in.cmpt/2#1", [-53.0, -1.0, 43.0], [-47.0, 1.0, 47.0]);
    assert_eq!(world.attributes("tileset", "hall"), [r#"gml_id="hall""#, "height=1.1"]);
    assert_eq!(world.attributes("tileset", "all in.cmpt/2#1"), [r#"kind="b""#]);
}

#[test]
fn property_tables_give_each_feature_its_attributes() {
    let project = with_content("a.glb", &with_metadata());
    let world = project.compile("tileset.json");
    let sorted = |id| {
        let mut attributes = world.attributes("tileset", id);
        attributes.sort();
        attributes.join(" ")
    };
    assert_eq!(sorted("a.glb#0"), r#"doors=[4] listed=false name="京橋" share=1.0 use="home""#);
    assert_eq!(sorted("a.glb#1"), r#"doors=[5,6] floors=12 listed=true name="<b>" share=101.0 use="shop""#);
    assert_eq!(world.report.warnings.len(), 1, "only the origin is warned of: {:?}", world.report.warnings);
}

#[test]
fn only_content_that_nothing_replaces_is_read_also_through_other_tilesets() {
    let project = Project::new();
    let at = |x: f64, uri: &str| json!({ "transform": DMat4::from_translation(DVec3::X * x).to_cols_array(), "content": { "url": uri } });
    let mut added = at(10.0, "a.glb");
    added["refine"] = "ADD".into();
    added["children"] = json!([at(10.0, "inner/more.json")]);
    let root =
        json!({ "refine": "REPLACE", "content": { "uri": "coarse.glb" }, "children": [added, { "children": [] }] });
    project
        .write("tileset.json", tileset(root))
        .write("a.glb", Gltf::block().glb())
        .write("b.glb", Gltf::block().glb());
    project.write("inner/more.json", format!("\u{feff}{}", tileset(at(5.0, "../b.glb"))));
    let world = project.compile("tileset.json");
    assert_eq!((world.index.description.settings.origin_deg, world.placements().len()), (None, 2));
    assert_spans(&world, "a.glb", [9.5, -1.5, 0.0], [10.5, 1.5, 2.0]);
    assert_spans(&world, "inner/../b.glb", [24.5, -1.5, 0.0], [25.5, 1.5, 2.0]);

    project.write("inner/more.json", tileset(at(0.0, "../tileset.json"))).refuses("tileset.json", &["includes itself"]);
    project
        .write("inner/more.json", tileset(at(0.0, "gone.b3dm")))
        .refuses("tileset.json", &["gone.b3dm", "cannot read"]);
    let address = tileset(at(0.0, "https://tiles.invalid/a.glb"));
    project.write("inner/more.json", address).refuses("tileset.json", &["more.json", "root", "only files are read"]);
    let outside = Project::new();
    outside.write("private.glb", Gltf::block().glb());
    let private = outside.path("private.glb");
    project.write("inner/more.json", tileset(at(0.0, private.to_str().unwrap()))).refuses("tileset.json", &["--allow"]);
}

#[test]
fn an_implicit_quadtree_is_followed_through_its_subtrees() {
    let project = Project::new();
    let tiling = json!({
        "subdivisionScheme": "QUADTREE", "subtreeLevels": 2, "availableLevels": 3, "subtrees": { "uri": "{level}.{x}.{y}.subtree" },
    });
    let root = json!({ "refine": "REPLACE", "implicitTiling": tiling, "content": { "uri": "{level}.{x}.{y}.glb" } });
    // The root has the children 1, 0 and 0, 1. The second has the child 1, 3, whose Morton index is 11.
    let top = json!({
        "buffers": [{ "byteLength": 3 }],
        "bufferViews": [{ "buffer": 0, "byteOffset": 0, "byteLength": 1 }, { "buffer": 0, "byteOffset": 1, "byteLength": 2 }],
        "tileAvailability": { "bitstream": 0 }, "contentAvailability": [{ "bitstream": 0 }],
        "childSubtreeAvailability": { "bitstream": 1 },
    });
    let top = top.to_string().into_bytes();
    let header = [1, top.len() as u32, 0, 3, 0];
    project.write("0.0.0.subtree", [b"subt", bytemuck::cast_slice(&header), &top, &[0b01101, 0, 1 << 3]].concat());
    let all = json!({ "tileAvailability": { "constant": 1 }, "contentAvailability": [{ "constant": 1 }] });
    project.write("2.1.3.subtree", all.to_string()).write("tileset.json", tileset(root));
    let names = ["1.1.0.glb", "2.1.3.glb"];
    names.iter().for_each(|name| _ = project.write(name, Gltf::block().glb()));
    let world = project.compile("tileset.json");
    assert_eq!(world.placements().len(), 2);
    names.iter().for_each(|name| assert_spans(&world, name, [-0.5, -1.5, 0.0], [0.5, 1.5, 2.0]));
}

#[test]
fn cut_off_and_damaged_tiles_are_refused_by_name_or_give_a_whole_world() {
    let mut random = random(17);
    for (name, whole) in [("a.cmpt", cmpt()), ("a.glb", with_metadata())] {
        let project = with_content(name, &whole);
        project.write(name, &whole[..whole.len() - 5]).refuses("tileset.json", &[name, "cut off"]);
        for _ in 0..150 {
            let mut damaged = whole.clone();
            damaged[(random() * whole.len() as f64) as usize] = b"\0\xff9-\"[e"[(random() * 7.0) as usize];
            if let Err(error) = project.write(name, damaged).compile_with("tileset.json", &Default::default()) {
                assert!(error.file().is_some(), "{error}");
            }
        }
    }
}

#[test]
#[ignore = "needs TIMBERLINE_CORPUS"]
fn real_tilesets_stand_where_their_sources_say() {
    let compile = |name: &str| {
        let folder = std::path::PathBuf::from(std::env::var_os("TIMBERLINE_CORPUS").expect("TIMBERLINE_CORPUS is set"));
        let project = Project::new();
        let world = project.compile(folder.join("data/3dtiles").join(name).join("tileset.json"));
        (project, world)
    };
    let triangles = |world: &World| {
        let survey = timberline_format::Survey::new(&world.folder, &world.index);
        survey.models.iter().map(|model| model.placements * model.triangles).sum::<u64>()
    };
    let lon_lat = |world: &World, point: DVec3| {
        let map = timberline_import::Projection::new(world.index.description.settings.origin_deg.unwrap().into());
        map.to_source(&timberline_import::Crs::lon_lat(), point.truncate()).unwrap()
    };
    for (name, placements, count) in [
        ("samples/1.1/MetadataGranularities", 20, 10_868),
        ("samples/1.1/MultipleContents", 1, 2048),
        ("samples/1.1/SparseImplicitQuadtree", 32, 64),
        ("samples/1.1/SparseImplicitOctree", 31, 372),
        // Of a tree's triangles 120 have no area.
        ("samples/1.0/TilesetWithTreeBillboards", 25, 25 * (2076 - 120)),
    ] {
        let (_project, world) = compile(name);
        assert_eq!((world.placements().len(), triangles(&world)), (placements, count), "{name}");
    }
    let (_project, cube) = compile("samples/1.1/BoundingBoxTests/2_0_0-4_1_1");
    assert_near(cube.index.bounds().min, [2.0, 0.0, 0.0], 1e-4);
    assert_near(cube.index.bounds().max, [4.0, 1.0, 1.0], 1e-4);

    let (_project, trees) = compile("samples/1.0/TilesetWithTreeBillboards");
    let first = trees.find("tileset", "tree.i3dm#0");
    assert!(lon_lat(&trees, first.transform.translation).distance([-75.613_031, 40.041_810].into()) < 2e-6);
    assert!(first.transform.matrix3.z_axis.z > 0.999 && trees.attributes("tileset", "tree.i3dm#0") == ["Height=20"]);

    let (_project, city) = compile("samples/1.0/TilesetWithRequestVolume");
    let [least, most] = [city.index.bounds().min, city.index.bounds().max].map(|corner| lon_lat(&city, corner));
    assert!(least.cmpgt([-75.614_45, 40.040_71].into()).all() && most.cmplt([-75.609_74, 40.044_35].into()).all());
    assert_eq!(city.placements().len(), 41);
    city.warns("point clouds");

    let (_project, osaka) = compile("osaka-kyobashi");
    assert_eq!((osaka.placements().len(), triangles(&osaka)), (701, 12_071));
    let bounds = osaka.index.bounds();
    assert!((bounds.min.z + 0.71).abs() < 0.01 && (bounds.max.z - 171.08).abs() < 0.01, "{bounds:?}");
    assert!(lon_lat(&osaka, bounds.min).distance([135.524_865, 34.691_405].into()) < 1e-5);
    assert!(lon_lat(&osaka, bounds.max).distance([135.537_671, 34.694_824].into()) < 1e-5);
}
