//! The parts of CityJSON that are read.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

/// A whole file, or one line of a sequence.
#[derive(Deserialize)]
pub(super) struct Part {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(rename = "CityObjects", default)]
    pub objects: BTreeMap<String, Object>,
    #[serde(default)]
    pub vertices: Vec<[f64; 3]>,
    pub transform: Option<Transform>,
    #[serde(default)]
    pub metadata: Value,
    #[serde(default)]
    pub appearance: Appearance,
    #[serde(rename = "geometry-templates", default)]
    pub templates: Templates,
}

#[derive(Clone, Copy, Deserialize)]
pub(super) struct Transform {
    pub scale: [f64; 3],
    pub translate: [f64; 3],
}

#[derive(Deserialize)]
pub(super) struct Object {
    #[serde(rename = "type")]
    pub kind: String,
    pub attributes: Option<Map<String, Value>>,
    #[serde(default)]
    pub parents: Vec<String>,
    #[serde(default)]
    pub geometry: Vec<Shape>,
}

/// A geometry. Its lists stay text until its triangles are asked for, since a city's take many times their size as values.
#[derive(Deserialize)]
pub(super) struct Shape {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default)]
    pub lod: Value,
    pub boundaries: Box<RawValue>,
    pub semantics: Option<Box<RawValue>>,
    pub material: Option<Box<RawValue>>,
    pub texture: Option<Box<RawValue>>,
    pub template: Option<usize>,
    #[serde(rename = "transformationMatrix")]
    pub matrix: Option<Box<[f64; 16]>>,
}

impl Shape {
    /// How many lists lie around each of its surfaces; `None` if it has no surfaces.
    pub fn depth(&self) -> Option<u32> {
        match self.kind.as_str() {
            "MultiSurface" | "CompositeSurface" => Some(1),
            "Solid" => Some(2),
            "MultiSolid" | "CompositeSolid" => Some(3),
            _ => None,
        }
    }

    pub fn lod(&self) -> f64 {
        self.lod.as_f64().or_else(|| self.lod.as_str()?.parse().ok()).unwrap_or(0.0)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Templates {
    pub templates: Vec<Shape>,
    #[serde(rename = "vertices-templates")]
    pub vertices: Vec<[f64; 3]>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Appearance {
    pub materials: Vec<Paint>,
    pub textures: Vec<Texture>,
    #[serde(rename = "vertices-texture")]
    pub uvs: Vec<[f32; 2]>,
    #[serde(rename = "default-theme-material")]
    pub material_theme: String,
    #[serde(rename = "default-theme-texture")]
    pub texture_theme: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Paint {
    pub diffuse_color: Option<[f32; 3]>,
    pub transparency: Option<f32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Texture {
    pub image: String,
    pub wrap_mode: String,
}
