//! Writes the glTF files that the tests read.

use base64::Engine;
use bytemuck::Pod;
use glam::Vec3;
use serde_json::{Value, json};

pub const TRIANGLE: [[f32; 3]; 3] = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];

#[derive(Clone)]
pub struct Gltf {
    pub json: Value,
    pub buffer: Vec<u8>,
}

pub fn data_uri(bytes: &[u8]) -> String {
    format!("data:application/octet-stream;base64,{}", base64::engine::general_purpose::STANDARD.encode(bytes))
}

pub fn encoded(image: &image::RgbaImage, format: image::ImageFormat) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    image.write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

impl Gltf {
    pub fn new() -> Self {
        Self { json: json!({"asset": {"version": "2.0"}}), buffer: Vec::new() }
    }

    /// One node with [`TRIANGLE`], which has UVs.
    pub fn triangle() -> Self {
        let mut gltf = Self::new();
        let positions = gltf.floats(&TRIANGLE);
        let uvs = gltf.floats(&TRIANGLE.map(|[x, y, _]| [x, 1.0 - y]));
        gltf.node_with(json!({"attributes": {"POSITION": positions, "TEXCOORD_0": uvs}}));
        gltf
    }

    /// A box that is 1 m east to west, 3 m north to south and 2 m tall, standing on its pivot.
    pub fn block() -> Self {
        let mut gltf = Self::new();
        let cube = timberline_scene::Mesh::cube();
        let corners: Vec<_> = cube.positions().iter().map(|&[x, y, z]| [x, z * 2.0, -y * 3.0]).collect();
        let positions = gltf.floats(&corners);
        let indices = gltf.accessor(&cube.indices().collect::<Vec<_>>(), 5125, "SCALAR");
        gltf.node_with(json!({"attributes": {"POSITION": positions}, "indices": indices}));
        gltf
    }

    /// Adds a smooth sphere of radius 1 around the origin, and gives its primitive.
    pub fn sphere(&mut self, rings: u32) -> Value {
        let point = |at: u32| {
            let [lat, lon] =
                [at / (2 * rings), at % (2 * rings)].map(|step| step as f32 / rings as f32 * std::f32::consts::PI);
            let radius = if at / (2 * rings) == rings { 0.0 } else { lat.sin() };
            Vec3::new(radius * lon.cos(), lat.cos(), radius * lon.sin()).to_array()
        };
        let points: Vec<_> = (0..(rings + 1) * 2 * rings).map(point).collect();
        let quad = |at: u32| {
            let next = at - at % (2 * rings) + (at + 1) % (2 * rings);
            [at, next, next + 2 * rings, at, next + 2 * rings, at + 2 * rings]
        };
        let indices: Vec<_> = (0..2 * rings * rings).flat_map(quad).collect();
        let positions = self.floats(&points);
        json!({"attributes": {"POSITION": positions, "NORMAL": positions}, "indices": self.accessor(&indices, 5125, "SCALAR")})
    }

    pub fn push(&mut self, list: &str, item: Value) -> usize {
        let list = self.json.as_object_mut().unwrap().entry(list).or_insert(json!([])).as_array_mut().unwrap();
        list.push(item);
        list.len() - 1
    }

    pub fn view<T: Pod>(&mut self, data: &[T]) -> usize {
        let view = json!({"buffer": 0, "byteOffset": self.buffer.len(), "byteLength": size_of_val(data)});
        self.buffer.extend(bytemuck::cast_slice(data));
        self.buffer.resize(self.buffer.len().next_multiple_of(4), 0);
        self.push("bufferViews", view)
    }

    pub fn accessor<T: Pod>(&mut self, data: &[T], component: u32, kind: &str) -> usize {
        let view = self.view(data);
        self.push(
            "accessors",
            json!({"bufferView": view, "componentType": component, "count": data.len(), "type": kind}),
        )
    }

    pub fn floats<const N: usize>(&mut self, data: &[[f32; N]]) -> usize {
        self.accessor(data, 5126, &if N == 16 { "MAT4".to_owned() } else { format!("VEC{N}") })
    }

    /// Gives a reference to the new texture.
    pub fn texture(&mut self, image: &image::RgbaImage) -> Value {
        let view = self.view(&encoded(image, image::ImageFormat::Png));
        let image = self.push("images", json!({"bufferView": view, "mimeType": "image/png"}));
        json!({"index": self.push("textures", json!({"source": image}))})
    }

    pub fn node_with(&mut self, primitive: Value) -> usize {
        let mesh = self.push("meshes", json!({"primitives": [primitive]}));
        self.push("nodes", json!({"mesh": mesh}))
    }

    /// Gives the last mesh this material.
    pub fn paint(&mut self, material: Value) {
        let material = self.push("materials", material);
        self.json["meshes"].as_array_mut().unwrap().last_mut().unwrap()["primitives"][0]["material"] = material.into();
    }

    pub fn with_uri(&self, uri: Option<&str>) -> String {
        let mut json = self.json.clone();
        json["buffers"] = json!([{"byteLength": self.buffer.len(), "uri": uri}]);
        json.to_string()
    }

    pub fn text(&self) -> String {
        self.with_uri(Some(&data_uri(&self.buffer)))
    }

    pub fn glb(&self) -> Vec<u8> {
        let text = self.with_uri(None);
        let text = format!("{text:width$}", width = text.len().next_multiple_of(4));
        let word = |number: usize| (number as u32).to_le_bytes();
        let total = word(28 + text.len() + self.buffer.len());
        [
            b"glTF",
            &word(2),
            &total,
            &word(text.len()),
            b"JSON",
            text.as_bytes(),
            &word(self.buffer.len()),
            b"BIN\0",
            &self.buffer,
        ]
        .concat()
    }
}
