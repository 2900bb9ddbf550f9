//! CityJSON.

use image::{ImageFormat, Rgba, RgbaImage};
use serde_json::{Value, json};

use crate::gltf_writer::encoded;
use crate::mutation::{pointers, survives};
use crate::support::{Project, assert_near};

/// A house whose part has a wall with a window and a roof, and two trees of one template. It lies at 9°E on the equator.
fn city() -> Value {
    let tree = |vertex, scale| {
        let matrix = [scale, 0, 0, 0, 0, scale, 0, 0, 0, 0, scale, 0, 0, 0, 0, 1];
        json!({"type": "SolitaryVegetationObject", "geometry": [{"type": "GeometryInstance", "template": 0, "boundaries": [vertex], "transformationMatrix": matrix}]})
    };
    json!({
        "type": "CityJSON",
        "metadata": {"referenceSystem": "https://www.opengis.net/def/crs/EPSG/0/32632"},
        "transform": {"scale": [0.001, 0.001, 0.001], "translate": [500_000, 0, 400]},
        "vertices": [[0, 0, 0], [9996, 0, 0], [9996, 0, 6000], [0, 0, 6000], [2000, 0, 2000], [2000, 0, 4000], [4000, 0, 4000], [4000, 0, 2000], [0, 9996, 9000], [0, 50_000, 0]],
        "CityObjects": {
            "house": {"type": "Building", "attributes": {"year": 1901, "use": "home"}, "geometry": [{"type": "MultiSurface", "lod": "0", "boundaries": [[[0, 1, 9]]]}]},
            "wing": {"type": "BuildingPart", "parents": ["house"], "geometry": [
                {"type": "MultiSurface", "lod": "1.2", "boundaries": [[[0, 1, 9]]]},
                {
                    "type": "Solid", "lod": "2.2", "boundaries": [[[[0, 1, 2, 3], [4, 5, 6, 7]], [[3, 2, 8]]]],
                    "semantics": {"surfaces": [{"type": "WallSurface"}, {"type": "RoofSurface"}], "values": [[0, 1]]},
                    "texture": {"photo": {"values": [[[[null]], [[0, 0, 1, 2]]]]}},
                },
            ]},
            "oak": tree(9, 1),
            "elm": tree(8, 3),
        },
        "appearance": {"textures": [{"image": "appearance/roof.png"}], "vertices-texture": [[0, 0], [1, 0], [0, 1]]},
        "geometry-templates": {"templates": [{"type": "MultiSurface", "lod": "2", "boundaries": [[[0, 1, 2]]]}], "vertices-templates": [[0, 0, 0], [1, 0, 0], [0, 0, 2]]},
    })
}

fn project(name: &str) -> Project {
    let project = Project::new();
    project.write(
        "appearance/roof.png",
        encoded(&RgbaImage::from_pixel(2, 2, Rgba([200, 40, 30, 255])), ImageFormat::Png),
    );
    project.write("world.toml", format!("[[placements]]\nname = 'a'\nfile = '{name}'\nattributes = 'all'"));
    project
}

#[test]
fn a_building_is_one_placement_in_its_finest_detail_whole_or_as_a_sequence() {
    let mut header = city();
    let mut feature = json!({"type": "CityJSONFeature"});
    for key in ["CityObjects", "vertices", "appearance"] {
        feature[key] = header.as_object_mut().unwrap().remove(key).unwrap();
    }
    for (name, text) in [("a.json", city().to_string()), ("a.city.jsonl", format!("{header}\n{feature}\n"))] {
        let project = project(name);
        let world = project.write(name, text).compile("world.toml");
        assert_eq!((world.report.placements, world.report.default_origin), (3, Some([9.0, 0.0])));
        let [house, oak, elm] = ["house", "oak", "elm"].map(|id| world.find("a", id));
        assert_near(house.bounds.min, [0.0, 0.0, 400.0], 3e-3);
        assert_near(house.bounds.max, [10.0, 10.0, 409.0], 3e-3);
        let parts = world.parts(house.model, 0);
        let found: Vec<_> =
            parts.iter().map(|part| (part.triangles.len(), part.material.base_color_map.is_some())).collect();
        assert_eq!(found, [(8, false), (1, true)]);
        assert!(parts[0].triangles.iter().flatten().all(|vertex| vertex.normal.y < -0.99));
        assert_near(elm.bounds.max, [3.001, 10.0, 415.0], 3e-3);
        assert_eq!(oak.model, elm.model);
        assert_eq!(world.attributes("a", "house"), ["use=\"home\"", "year=1901"]);
    }
}

#[test]
fn degrees_are_projected_and_faults_are_named() {
    let project = project("a.json");
    let mut in_degrees = city();
    in_degrees["metadata"]["referenceSystem"] = "EPSG:6697".into();
    in_degrees["transform"] = json!({"scale": [1e-8, 1e-8, 0.001], "translate": [35.6, 139.7, 0]});
    let world = project.write("a.json", in_degrees.to_string()).compile("world.toml");
    assert_eq!(world.report.default_origin, Some([139.7, 35.6]));
    assert_near(world.find("a", "house").bounds.size(), [9.058, 11.091, 9.0], 0.01);

    let text = city().to_string();
    project
        .write("a.json", text.replace("[3,2,8]", "[3,2,80]"))
        .refuses("world.toml", &["CityObjects[\"wing\"].geometry[1]", "vertex 80"]);
    project.write("a.json", text.replace("32632", "99999")).refuses("world.toml", &["referenceSystem", "EPSG:99999"]);
    project.write("a.json", &text[..700]).refuses("world.toml", &["a.json", "cut off"]);
}

#[test]
fn damaged_files_give_errors_and_never_panics() {
    let project = project("a.city.json");
    let mut places = Vec::new();
    pointers(&city(), String::new(), &mut places);
    let values =
        [json!(null), json!([]), json!({}), json!(1), json!(-1), json!(1e300), json!(99), json!("house"), json!([[]])];
    survives(project.write("a.city.json", city().to_string()), "a.city.json", |pick| {
        let mut city = city();
        *city.pointer_mut(&places[pick(places.len())]).unwrap() = values[pick(values.len())].clone();
        city.to_string().into()
    });
}
