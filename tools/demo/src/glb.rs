//! Writes a model as binary glTF. Its textures are files in a folder beside it, which all models share.

use glam::{Mat4, Vec3};
use serde_json::{Value, json};

use crate::model::{Material, Model, Rig};

const FLOAT: u32 = 5126;
const UNSIGNED_BYTE: u32 = 5121;
const UNSIGNED_INT: u32 = 5125;
const KEYS: u32 = 16;

#[derive(Default)]
struct Writer {
    binary: Vec<u8>,
    views: Vec<Value>,
    accessors: Vec<Value>,
    images: Vec<Value>,
    materials: Vec<Value>,
}

fn y_up(vector: Vec3) -> Vec3 {
    Vec3::new(vector.x, vector.z, -vector.y)
}

impl Writer {
    fn accessor<T: bytemuck::Pod>(&mut self, items: impl Iterator<Item = T>, component: u32, kind: &str) -> usize {
        let items: Vec<T> = items.collect();
        let index = self.views.len();
        let bytes = bytemuck::cast_slice(&items);
        self.views.push(json!({ "buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len() }));
        self.accessors
            .push(json!({ "bufferView": index, "componentType": component, "count": items.len(), "type": kind }));
        self.binary.extend_from_slice(bytes);
        index
    }

    /// The bones become the nodes after the mesh's.
    fn rig(&mut self, rig: &Rig, document: &mut Value) {
        let mut nodes = vec![json!({ "name": document["nodes"][0]["name"], "mesh": 0, "skin": 0 })];
        for (index, bone) in rig.bones.iter().enumerate() {
            let offset = bone.at - bone.parent.map_or(Vec3::ZERO, |parent| rig.bones[parent].at);
            nodes.push(json!({ "name": bone.name, "translation": y_up(offset).to_array() }));
            let children: Vec<_> =
                (1..).zip(&rig.bones).filter(|(_, it)| it.parent == Some(index)).map(|it| it.0).collect();
            if !children.is_empty() {
                nodes[index + 1]["children"] = json!(children);
            }
        }
        let binds = rig.bones.iter().map(|bone| Mat4::from_translation(-y_up(bone.at)).to_cols_array());
        let binds = self.accessor(binds, FLOAT, "MAT4");
        let joints: Vec<_> = (1..=rig.bones.len()).collect();
        let phases = || (0..=KEYS).map(|key| key as f32 / KEYS as f32);
        let animations = rig.clips.iter().map(|clip| {
            let times = self.accessor(phases().map(|phase| phase * clip.duration_s), FLOAT, "SCALAR");
            self.accessors[times]["min"] = json!([0]);
            self.accessors[times]["max"] = json!([clip.duration_s]);
            let channel = |bone: usize| {
                let keys =
                    phases().map(|phase| (clip.rotation)(bone, phase)).map(|it| y_up(it.xyz()).extend(it.w).to_array());
                let sampler = json!({ "input": times, "output": self.accessor(keys, FLOAT, "VEC4") });
                (sampler, json!({ "sampler": bone, "target": { "node": bone + 1, "path": "rotation" } }))
            };
            let (samplers, channels): (Vec<_>, Vec<_>) = (0..rig.bones.len()).map(channel).unzip();
            json!({ "name": clip.name, "samplers": samplers, "channels": channels })
        });
        document["animations"] = animations.collect();
        document["skins"] = json!([{ "joints": joints, "inverseBindMatrices": binds }]);
        document["nodes"] = nodes.into();
        document["scenes"][0]["nodes"] = json!([0, 1]);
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

    fn primitives(&mut self, model: &Model, rig: Option<&Rig>) -> Vec<Value> {
        let mut primitives = Vec::new();
        for part in model.iter().filter(|part| !part.indices.is_empty()) {
            let vertices = || part.vertices.iter();
            let positions = || vertices().map(|vertex| y_up(vertex.position));
            let position = self.accessor(positions(), FLOAT, "VEC3");
            self.accessors[position]["min"] = json!(positions().fold(Vec3::MAX, Vec3::min).to_array());
            self.accessors[position]["max"] = json!(positions().fold(Vec3::MIN, Vec3::max).to_array());
            primitives.push(json!({
                "attributes": {
                    "POSITION": position,
                    "NORMAL": self.accessor(vertices().map(|vertex| y_up(vertex.normal)), FLOAT, "VEC3"),
                    "TEXCOORD_0": self.accessor(vertices().map(|vertex| vertex.uv), FLOAT, "VEC2"),
                    "COLOR_0": self.accessor(vertices().map(|vertex| vertex.color.min(Vec3::ONE)), FLOAT, "VEC3"),
                },
                "indices": self.accessor(part.indices.iter().copied(), UNSIGNED_INT, "SCALAR"),
                "material": self.materials.len(),
            }));
            if let Some((rig, primitive)) = rig.zip(primitives.last_mut()) {
                let pulls = || vertices().map(|vertex| (rig.pulls)(vertex.position));
                let joints = pulls().map(|(first, second, _)| [first, second, 0, 0]);
                primitive["attributes"]["JOINTS_0"] = self.accessor(joints, UNSIGNED_BYTE, "VEC4").into();
                let weights = pulls().map(|(.., share)| [1.0 - share, share, 0.0, 0.0]);
                primitive["attributes"]["WEIGHTS_0"] = self.accessor(weights, FLOAT, "VEC4").into();
            }
            let material = self.material(&part.material);
            self.materials.push(material);
        }
        primitives
    }
}

/// `lods` has the full model, and then any coarser ones. A model with a rig has no others.
pub fn encode(name: &str, lods: &[Model], rig: Option<&Rig>) -> Vec<u8> {
    let mut writer = Writer::default();
    let meshes: Vec<_> =
        lods.iter().map(|lod| json!({ "name": name, "primitives": writer.primitives(lod, rig) })).collect();
    let nodes: Vec<_> = (0..lods.len()).map(|mesh| json!({ "name": name, "mesh": mesh })).collect();
    let mut document = json!({
        "asset": { "version": "2.0", "generator": "Timberline" },
        "scene": 0,
        "scenes": [{ "nodes": [0] }],
        "nodes": nodes,
        "meshes": meshes,
        "materials": writer.materials,
    });
    if lods.len() > 1 {
        document["extensionsUsed"] = json!(["MSFT_lod"]);
        document["nodes"][0]["extensions"] = json!({ "MSFT_lod": { "ids": Vec::from_iter(1..lods.len()) } });
    }
    rig.into_iter().for_each(|rig| writer.rig(rig, &mut document));
    document["accessors"] = writer.accessors.into();
    document["bufferViews"] = writer.views.into();
    document["buffers"] = json!([{ "byteLength": writer.binary.len() }]);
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
