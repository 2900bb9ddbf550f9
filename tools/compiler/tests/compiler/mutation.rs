//! Seeded damage to every kind of source. Each result must be an error that names a file, or a world that verifies.
//!
//! `TIMBERLINE_MUTATIONS` sets the number of tries, for a longer search.

use image::{Rgba, RgbaImage};
use serde_json::{Value, json};
use timberline_compiler::CompileOptions;

use crate::gltf_writer::Gltf;
use crate::support::{Project, random, with_models, with_table};

const AWKWARD: [&str; 18] = [
    "0",
    "-1",
    "1e-40",
    "1e29",
    "99999999",
    "4294967296",
    "1e308",
    "nan",
    "2",
    "3",
    "\"",
    ",",
    "\n",
    "[",
    "}",
    "é",
    "\0",
    "\"\"",
];

pub fn mutated(original: &[u8], pick: &mut dyn FnMut(usize) -> usize) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..=pick(2) {
        let at = pick(bytes.len());
        match pick(6) {
            0 if !bytes.is_empty() => bytes[at] = pick(256) as u8,
            1 => drop(bytes.drain(at..(at + pick(12)).min(bytes.len()))),
            2 => drop(bytes.splice(at..at, AWKWARD[pick(AWKWARD.len())].bytes())),
            _ => {
                // Replacing a whole number gets past the syntax, to the checks behind it.
                let start = at + bytes[at..].iter().position(u8::is_ascii_digit).unwrap_or(0);
                let length = bytes[start..].iter().take_while(|byte| byte.is_ascii_digit() || **byte == b'.').count();
                bytes.splice(start..start + length, AWKWARD[pick(10)].bytes());
            }
        }
    }
    bytes
}

/// Damage to a binary file, which mostly keeps its length so that its offsets still lead somewhere.
pub fn damaged(original: &[u8], pick: &mut dyn FnMut(usize) -> usize) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..=pick(4) {
        let at = pick(bytes.len());
        bytes[at] = [0, 1, 0x7f, 0xff, pick(256) as u8][pick(5)];
    }
    if pick(10) == 0 {
        bytes.truncate(pick(bytes.len()));
    }
    bytes
}

pub fn survives(project: &Project, name: &str, mutate: impl Fn(&mut dyn FnMut(usize) -> usize) -> Vec<u8>) {
    let tries = std::env::var("TIMBERLINE_MUTATIONS").map_or(400, |tries| tries.parse().unwrap());
    let mut options = CompileOptions::default();
    options.jobs = Some(1);
    project.compile("world.toml");
    let mut refused = 0;
    for seed in 0..tries {
        let mut random = random(seed << 32);
        project.write(name, mutate(&mut |count| (random() * count as f64) as usize));
        options.skip_bad_rows = seed % 4 == 0;
        let result = std::panic::catch_unwind(|| project.compile_with("world.toml", &options));
        if let Err(error) = result.unwrap_or_else(|_| panic!("seed {seed} of {name}")) {
            assert!(error.file().is_some_and(|file| !file.starts_with(project.path("out"))), "seed {seed}: {error}");
            refused += 1;
        }
    }
    assert!(refused > tries / 50 && refused < tries, "{refused} of {tries} were refused");
}

#[test]
fn tables() {
    let table =
        "Title\nid;model;lon;lat;z;yaw;scale;height;tag\n1;oak;9,5;45,25;3;10;1,5;7;\"a;b\"\n2;pine;9,6;45,5;;;;;\n";
    survives(&with_table("", table), "rows.csv", |pick| mutated(table.as_bytes(), pick));
    let table = "x,y,model,qx,qy,qz,qw,scale_x,scale_z,layer\n1.5,2,oak,0,0,1,1,2,3,a\n-700,9,pine,,,,,1,1,b\n";
    survives(&with_table("", table), "rows.csv", |pick| mutated(table.as_bytes(), pick));
}

#[test]
fn geojson() {
    let polygon =
        json!([[[0, 0], [9, 0], [9, 9], [5, 12], [0, 9], [0, 0]], [[2, 2], [2, 4], [4, 4]], [[6, 6], [6, 7], [7, 7]]]);
    let text = json!({"features": [
        {"id": 1, "geometry": {"type": "Point", "coordinates": [9, 45, 3]}, "properties": {"model": "oak", "yaw": 3}},
        {"geometry": {"type": "Polygon", "coordinates": polygon}, "properties": {"height": 5}},
    ]});
    let text = text.to_string();
    let project =
        with_models("[[placements]]\nfile = 'a.json'\n[[footprints]]\nname = 'b'\nfile = 'a.json'\ncrs = 'local'");
    survives(project.write("a.json", &text), "a.json", |pick| mutated(text.as_bytes(), pick));
}

#[test]
fn world_toml() {
    let text = "[world]\ncell_size = 64\norigin = { lon = 9, lat = 45 }\n[camera]\neye = [0, 1, 2]\n[environment]\nsun.azimuth = 3
        [models]\noak = { file = 'block.gltf', height = 8, light = { offset = [0, 0, 7], lumens = 80, cone = 90 } }
        pine = { file = 'block.gltf', scale = 2 }
        [[placements]]\nfile = 'rows.csv'\ncrs = 32632\nz_offset = 1\nfactors.x = 1\ndefaults = { scale = [1, 2], z = 4, height = 3 }";
    let project = with_table("", "x,y,model\n500000,4983000,oak\n500100,4983000,pine\n");
    survives(project.write("world.toml", text), "world.toml", |pick| mutated(text.as_bytes(), pick));
}

/// Every place in a JSON value.
pub fn pointers(value: &Value, path: String, all: &mut Vec<String>) {
    value.as_object().into_iter().flatten().for_each(|(key, inner)| pointers(inner, format!("{path}/{key}"), all));
    value
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .for_each(|(at, inner)| pointers(inner, format!("{path}/{at}"), all));
    all.extend((!path.is_empty()).then_some(path));
}

#[test]
fn gltf() {
    let mut gltf = Gltf::triangle();
    let mut texture = gltf.texture(&RgbaImage::from_fn(3, 5, |x, y| Rgba([9, 9, 9, (x * y * 30) as u8])));
    texture["extensions"] = json!({"KHR_texture_transform": {"scale": [2, 2]}});
    gltf.paint(json!({"pbrMetallicRoughness": {"baseColorTexture": texture}, "normalTexture": texture, "alphaMode": "MASK", "alphaCutoff": 0.3}));
    let sphere = gltf.sphere(5);
    gltf.node_with(sphere);
    let indices = json!({"bufferView": gltf.view(&[1_u8]), "componentType": 5121});
    gltf.json["accessors"][0]["sparse"] = json!({"count": 1, "indices": indices, "values": {"bufferView": 2}});
    let extensions = json!({"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 0}}, "MSFT_lod": {"ids": [0]}, "KHR_lights_punctual": {"light": 0}});
    gltf.push(
        "nodes",
        json!({"mesh": 1, "children": [1], "scale": [1, 2, 3], "rotation": [0, 0, 1, 1], "extensions": extensions}),
    );
    gltf.push("nodes", json!({"mesh": 0, "translation": [1, 2, 3]}));
    gltf.json["extensions"] =
        json!({"KHR_lights_punctual": {"lights": [{"type": "spot", "intensity": 5, "range": 2}]}});

    let project = Project::new();
    project.write(
        "world.toml",
        "models.a = { file = 'a.glb', height = 3 }\nplacements = [{ file = 'a.glb' }, { file = 'b.csv' }]",
    );
    project.write("b.csv", "x,y\n0,0").write("a.glb", gltf.glb());
    let mut places = Vec::new();
    pointers(&gltf.json, String::new(), &mut places);
    survives(&project, "a.glb", |pick| {
        let mut gltf = gltf.clone();
        match pick(4) {
            0 => return mutated(&gltf.glb(), pick),
            1 => (0..4).for_each(|_| {
                let at = pick(gltf.buffer.len());
                gltf.buffer[at] = [0, 0x7f, 0xff, 0x4c, 1][pick(5)];
            }),
            _ => {
                let value = serde_json::from_str(AWKWARD[pick(AWKWARD.len())])
                    .unwrap_or([json!(null), json!([]), json!({}), json!(1)][pick(4)].clone());
                *gltf.json.pointer_mut(&places[pick(places.len())]).unwrap() = value;
            }
        }
        gltf.glb()
    });
}
