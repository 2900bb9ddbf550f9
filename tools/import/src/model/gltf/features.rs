//! What a glTF has as the content of a tile: the features that its vertices and instances belong to.

use serde_json::{Value, json};
use timberline_scene::Vertex;

/// The extensions that the reader of tilesets takes care of.
pub(super) const TILE_EXTENSIONS: [&str; 5] =
    ["CESIUM_RTC", "EXT_instance_features", "EXT_mesh_features", "EXT_structural_metadata", "KHR_techniques_webgl"];

/// A row of one of a tile's tables of attributes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::model) struct Feature {
    pub table: Option<usize>,
    pub row: usize,
}

impl Feature {
    /// The one that a vertex of a tile is tagged with.
    pub fn of(vertex: &Vertex) -> Option<Self> {
        let [row, table] = vertex.tags.map(|tag| (tag as usize).checked_sub(1));
        Some(Self { table, row: row? })
    }

    pub(super) fn tags(feature: Option<Self>) -> [f32; 2] {
        [feature.map(|it| it.row), feature.and_then(|it| it.table)].map(|it| it.map_or(0.0, |it| it as f32 + 1.0))
    }
}

/// The first set of feature ids that a primitive or a node's instances have.
pub(super) struct FeatureIds {
    /// The attribute that holds them; with none they count from 0.
    pub attribute: Option<String>,
    table: Option<usize>,
    null: Option<f64>,
}

impl FeatureIds {
    /// Those of a b3dm's primitives.
    pub fn batch() -> Self {
        Self { attribute: Some("_BATCHID".to_owned()), table: Some(0), null: None }
    }

    /// From `EXT_mesh_features` or `EXT_instance_features`. A set with attributes is preferred, and none in a texture is read.
    pub fn read(extension: &Value) -> Option<Self> {
        let sets = extension["featureIds"].as_array()?.iter().filter(|set| set.get("texture").is_none());
        let set = sets.min_by_key(|set| set.get("propertyTable").is_none())?;
        Some(Self {
            attribute: set["attribute"].as_u64().map(|number| format!("_FEATURE_ID_{number}")),
            table: set["propertyTable"].as_u64().map(|table| table as usize),
            null: set["nullFeatureId"].as_f64(),
        })
    }

    pub fn feature(&self, id: f32) -> Option<Feature> {
        (Some(id) != self.null.map(|null| null as f32)).then_some(Feature { table: self.table, row: id as usize })
    }
}

/// Gives each material that only has shaders of its own the diffuse colour or texture that it hands to those.
pub(super) fn replace_techniques(root: &mut Value) {
    for material in root.get_mut("materials").and_then(Value::as_array_mut).into_iter().flatten() {
        let values = material["extensions"]["KHR_techniques_webgl"]["values"].as_object();
        let Some(values) = values.filter(|_| material.get("pbrMetallicRoughness").is_none()) else { continue };
        let is_color = |name: &str| ["diffuse", "color", "tex"].iter().any(|word| name.to_lowercase().contains(word));
        let mut pbr = json!({ "metallicFactor": 0 });
        for (_, value) in values.iter().filter(|(name, _)| is_color(name)) {
            match value {
                Value::Object(_) => pbr["baseColorTexture"] = value.clone(),
                Value::Array(parts) if parts.len() == 4 => pbr["baseColorFactor"] = value.clone(),
                _ => {}
            }
        }
        material["pbrMetallicRoughness"] = pbr;
    }
}
