//! Writes a model as binary glTF. Its textures are files in a folder beside it, which all models share.

use glam::Vec3;
use serde_json::{Value, json};

use crate::model::{Material, Model};

const FLOAT: u32 = 5126;
const UNSIGNED_INT: u32 = 5125;

#[derive(Default)]
struct Writer {
    binary: Vec<u8>,
    views: Vec<Value>,
    accessors: Vec<Value>,
    images: Vec<Value>,
}

fn y_up(vector: Vec3) -> Vec3 {
    Vec3::new(vector.x, vector.z, -vector.y)
}

impl Writer {
    fn accessor<T: bytemuck::Pod>(&mut self, items: impl Iterator<Item = T>, component: u32, kind: &str) -> usize {
        let items: Vec<T> = items.collect();
        let (index, bytes) = (self.views.len(), bytemuck::cast_slice(&items));
        self.views.push(json!({ "buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len() }));
        self.accessors
            .push(json!({ "bufferView": index, "componentType": component, "count": items.len(), "type": kind }));
        self.binary.extend_from_slice(bytes);
        index
    }

    fn texture(&mut self, name: &str) -> Value {
        self.images.push(json!({ "uri": format!("textures/{name}.png") }));
        json!({ "index": self.images.len() - 1 })
    }

    fn material(&mut self, material: &Material) -> Value {
        let mut written = json!({
            "pbrMetallicRoughness": { "metallicFactor": 0, "roughnessFactor": material.roughness },
            "emissiveFactor": material.emissive.to_array(),
            "alphaMode": if material.cut_out { "MASK" } else { "OPAQUE" },
            "doubleSided": material.two_sided,
        });
        if let Some(name) = material.texture {
            written["pbrMetallicRoughness"]["baseColorTexture"] = self.texture(name);
        }
        if let Some(name) = material.normal_map {
            written["normalTexture"] = self.texture(name);
        }
        written
    }
}

pub fn encode(name: &str, model: &Model) -> Vec<u8> {
    let mut writer = Writer::default();
    let (mut primitives, mut materials) = (Vec::new(), Vec::new());
    for part in model.iter().filter(|part| !part.indices.is_empty()) {
        let vertices = || part.vertices.iter();
        let positions = || vertices().map(|vertex| y_up(vertex.position));
        let position = writer.accessor(positions(), FLOAT, "VEC3");
        writer.accessors[position]["min"] = json!(positions().fold(Vec3::MAX, Vec3::min).to_array());
        writer.accessors[position]["max"] = json!(positions().fold(Vec3::MIN, Vec3::max).to_array());
        primitives.push(json!({
            "attributes": {
                "POSITION": position,
                "NORMAL": writer.accessor(vertices().map(|vertex| y_up(vertex.normal)), FLOAT, "VEC3"),
                "TEXCOORD_0": writer.accessor(vertices().map(|vertex| vertex.uv), FLOAT, "VEC2"),
                "COLOR_0": writer.accessor(vertices().map(|vertex| vertex.color.min(Vec3::ONE)), FLOAT, "VEC3"),
            },
            "indices": writer.accessor(part.indices.iter().copied(), UNSIGNED_INT, "SCALAR"),
            "material": materials.len(),
        }));
        materials.push(writer.material(&part.material));
    }
    let mut document = json!({
        "asset": { "version": "2.0", "generator": "Timberline" },
        "scene": 0,
        "scenes": [{ "nodes": [0] }],
        "nodes": [{ "name": name, "mesh": 0 }],
        "meshes": [{ "name": name, "primitives": primitives }],
        "materials": materials,
        "accessors": writer.accessors,
        "bufferViews": writer.views,
        "buffers": [{ "byteLength": writer.binary.len() }],
    });
    if !writer.images.is_empty() {
        document["textures"] = (0..writer.images.len()).map(|index| json!({ "source": index })).collect();
        document["images"] = writer.images.into();
    }
    let mut text = document.to_string().into_bytes();
    text.resize(text.len().next_multiple_of(4), b' ');

    let word = |number: usize| (number as u32).to_le_bytes();
    let total = 28 + text.len() + writer.binary.len();
    let header = [*b"glTF", word(2), word(total), word(text.len()), *b"JSON"];
    [header.as_flattened(), &text, &word(writer.binary.len()), b"BIN\0", &writer.binary].concat()
}
