//! GeoJSON points and footprints.

use glam::Vec3;
use serde_json::{Value, json};

use crate::support::{Project, assert_near, contents, with_models, with_table};

fn feature(id: u32, kind: &str, coordinates: Value, properties: Value) -> Value {
    json!({"type": "Feature", "id": id, "geometry": {"type": kind, "coordinates": coordinates}, "properties": properties})
}

fn collection(features: &[Value]) -> Value {
    json!({"type": "FeatureCollection", "features": features})
}

fn project(table: &str, keys: &str, text: impl AsRef<[u8]>) -> Project {
    let project =
        with_models(&format!("[world]\norigin = {{ lon = 9, lat = 0 }}\n[[{table}]]\nfile = 'map.geojson'\n{keys}"));
    project.write("map.geojson", text);
    project
}

fn points() -> [Value; 2] {
    [
        feature(7, "Point", json!([9.01, 0.01]), json!({"Model": "pine", "height": 10, "tag": "é ]} \"features\":["})),
        feature(8, "Point", json!([9, 0, 5]), json!({"model": "oak", "height": null})),
    ]
}

#[test]
fn every_way_to_save_points_gives_the_same_bytes() {
    let text = collection(&points()).to_string();
    let plain = project("placements", "", &text);
    let world = plain.compile("world.toml");
    assert_near(world.find("map", "7").bounds.max, [1113.195 + 2.5, 1105.743 + 7.5, 10.0], 0.002);
    assert_near(world.find("map", "8").transform.translation, [0.0, 0.0, 5.0], 0.002);
    let variants: [Vec<u8>; 7] = [
        format!("\u{feff}{:#}", collection(&points())).replace('\n', "\r\n").into(),
        text.chars().map(|c| c as u8).collect(),
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        json!(points()).to_string().into(),
        format!("{}\n{}\n", points()[0], points()[1]).into(),
        text.replace("\"id\":7", "\"id\":7.0").replace(":10", ":\" 10 \"").into(),
        text.replacen('{', r#"{"bbox":[0,0,1,1],"crs":{"properties":{"name":"urn:ogc:def:crs:OGC:1.3:CRS84"}},"#, 1)
            .into(),
    ];
    for (number, bytes) in variants.into_iter().enumerate() {
        let other = project("placements", "", bytes);
        other.compile("world.toml");
        assert!(contents(&other.path("out")) == contents(&plain.path("out")), "variant {number} gives another world");
    }
}

#[test]
fn other_geometries_and_coordinate_systems() {
    let mut map = collection(&[
        feature(1, "MultiPoint", json!([[500_000, 0], [500_999.6, 0]]), json!({})),
        feature(2, "LineString", json!([[0, 0], [1, 1]]), json!({})),
        json!({"type": "Feature", "geometry": null}),
    ]);
    map["crs"] = json!({"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32632"}});
    let project = project("placements", "defaults.model = 'oak'", map.to_string());
    let world = project.compile("world.toml");
    assert_eq!((world.report.placements, world.report.skipped_rows, world.report.warnings.len()), (2, 2, 2));
    world.warns("other than points");
    assert_near(world.index.bounds().size(), [1001.0, 3.0, 2.0], 0.002);
}

#[test]
fn faults_are_named_with_their_place() {
    let text = format!("{:#}", collection(&points()));
    let refuses = |keys, text: &str, words| project("placements", keys, text).refuses("world.toml", words);
    refuses(
        "",
        &text.replace("\"oak\"", "\"elm\""),
        &["map.geojson", "line 19, features[1]", "property \"model\"", "\"elm\""],
    );
    refuses("", &text.replace("9.01", "9.01.2"), &["malformed on line 6"]);
    refuses("", &text.replace("9.01", "\"east\""), &["features[0], geometry", "east"]);
    refuses("", &text.replace("9.01", "500000"), &["not on the Earth", "`crs`"]);
    refuses("", &text[..text.len() / 2], &["cut off"]);
    refuses("", "x,y\n", &["not GeoJSON"]);
    refuses("columns.height = 'hieght'", &text, &["no feature has the property \"hieght\"", "did you mean \"height\""]);
}

#[test]
fn footprints_get_walls_and_roofs_and_share_a_mesh() {
    let ring = |x: i32, size: i32, y: i32| json!([[x, y], [x, y + size], [x + size, y + size], [x + size, y], [x, y]]);
    let map = collection(&[
        feature(1, "Polygon", json!([ring(10, 30, 10), ring(20, 10, 20)]), json!({"H": 12})),
        feature(2, "MultiPolygon", json!([[ring(100, 10, 10)], [ring(120, 10, 10)]]), json!({"H": null})),
        feature(3, "Polygon", json!([[[0, 0], [1, 1], [2, 2]]]), json!({})),
    ]);
    let project = project("footprints", "crs = 'local'\ncolumns.height = 'H'\ndefaults.height = 5", map.to_string());
    let world = project.compile("world.toml");
    assert_eq!((world.report.placements, world.report.skipped_rows), (2, 1));
    let court = world.find("map", "1");
    let twins = world.find("map", "2");
    assert_near(court.bounds.min, [10.0, 10.0, 0.0], 1e-3);
    assert_near(twins.bounds.max, [130.0, 20.0, 5.0], 1e-3);
    assert_eq!((court.model.set, world.set(court.model).materials.len()), (twins.model.set, 1));

    // The floor lies in z = 0 and adds nothing, so this is the volume only if every face is there and looks outwards.
    for (building, right) in [(court, 800.0 * 12.0), (twins, 200.0 * 5.0)] {
        let triangles = world.parts(building.model, 0).remove(0).triangles;
        let volume: f32 = triangles.iter().map(|[a, b, c]| a.position.dot(b.position.cross(c.position)) / 6.0).sum();
        assert!((volume - right).abs() < 0.1, "{volume}");
        let facing = |[a, b, c]: &[timberline_scene::Vertex; 3]| {
            Vec3::normalize((b.position - a.position).cross(c.position - a.position))
        };
        assert!(triangles.iter().all(|triangle| facing(triangle).dot(triangle[0].normal) > 0.999));
    }
}

#[test]
fn a_bare_number_in_layer_makes_no_layer_unless_asked() {
    let point = |id, layer| feature(id, "Point", json!([9, 0]), json!({"model": "oak", "layer": layer}));
    let map = collection(&[point(1, json!(-1)), point(2, json!("2")), point(3, json!("park"))]).to_string();
    let layers = |project: Project| {
        let world = project.compile("world.toml");
        ["1", "2", "3"].map(|id| world.find("map", id).layer)
    };
    assert_eq!(layers(project("placements", "layer = 'trees'", &map)), ["trees", "trees", "park"]);
    assert_eq!(layers(project("placements", "columns.layer = 'layer'", &map)), ["-1", "2", "park"]);
    assert_eq!(layers(project("placements", "[layers.2]", &map)), ["default", "2", "park"]);
    let table =
        |position| with_table("name = 'map'", format!("{position},model,layer\n9,0,oak,-1\n9,0,oak,2\n9,0,oak,park"));
    assert_eq!(layers(table("lon,lat")), ["default", "default", "park"]);
    assert_eq!(layers(table("x,y")), ["-1", "2", "park"]);
}

#[test]
fn the_id_that_columns_names_wins_and_one_model_needs_no_naming() {
    let map = collection(&[feature(1, "Point", json!([9, 0]), json!({"id": "T7"}))]).to_string();
    for (keys, id) in [("", "1"), ("columns.id = 'id'", "T7")] {
        let project = project("placements", "", &map);
        project.write("world.toml", format!("models.oak = 'block.gltf'\n[[placements]]\nfile = 'map.geojson'\n{keys}"));
        let world = project.compile("world.toml");
        assert_eq!(world.find("map", id).model, world.named("oak"));
    }
}

#[test]
fn a_footprint_keeps_its_height_unless_that_is_0() {
    let at = |id, z| feature(id, "Polygon", json!([[[0, 0, z], [9, 0, z], [9, 9, z]]]), json!({}));
    let project =
        project("footprints", "crs = 'local'\ndefaults.z = 5", collection(&[at(1, 120), at(2, 0)]).to_string());
    let world = project.compile("world.toml");
    assert_near(world.find("map", "1").bounds.max, [9.0, 9.0, 128.0], 1e-3);
    assert_near(world.find("map", "2").bounds.min, [0.0, 0.0, 5.0], 1e-3);
}

#[test]
fn a_late_crs_on_another_datum_is_refused() {
    let features = vec![points()[1].to_string(); 12_000].join(",");
    let late = |code| format!(r#"{{"features":[{features}],"crs":{{"properties":{{"name":"EPSG:{code}"}}}}}}"#);
    project("placements", "", late(4230)).refuses("world.toml", &["after its features", "EPSG:4230"]);
    assert_eq!(project("placements", "", late(4269)).compile("world.toml").report.placements, 12_000);
}
