//! An open glTF file.

use std::collections::BTreeSet;
use std::path::Path;

use glam::DAffine3;
use serde_json::Value;

use super::accessor::floats;
use super::container::Container;
use super::features::{Feature, FeatureIds};
use super::rig::Rigged;
use super::scene::Levels;
use super::schema::{Animation, Id, Mesh, Skin};
use super::{material, primitive, rig, scene};
use crate::error::Result;
use crate::inputs::{Blob, Inputs};
use crate::limits;
use crate::model::scene::{MeshNode, Scene};
use crate::model::surface::Surface;

pub(in crate::model) struct Gltf(Container);

impl Gltf {
    /// With its default scene, whose images are read.
    pub fn open(path: &Path, inputs: &Inputs) -> Result<(Self, Scene)> {
        Self::of(Container::parse(path, inputs.read(path, limits::ASSET_BYTES)?, inputs, false)?)
    }

    /// The same for the content of a tile. Its vertices are tagged for [`Feature::of`].
    pub fn of_tile(path: &Path, bytes: Blob, inputs: &Inputs) -> Result<(Self, Scene)> {
        Self::of(Container::parse(path, bytes, inputs, true)?)
    }

    fn of(file: Container) -> Result<(Self, Scene)> {
        let scene = scene::read(&file, Levels::Authored)?;
        load_images(&file, &scene)?;
        Ok((Self(file), scene))
    }

    pub fn hash(&self) -> u128 {
        self.0.hash()
    }

    pub fn surfaces(&self, node: &MeshNode, lod: usize) -> Result<Vec<Surface>> {
        primitive::surfaces(&self.0, node, lod, None)
    }

    pub fn json(&self) -> &Value {
        self.0.json.value()
    }

    /// The bytes of a buffer view.
    pub fn view(&self, index: usize) -> Result<Blob> {
        Ok(self.0.view(Id::new(index), "EXT_structural_metadata")?.0)
    }

    /// The feature of each of a node's instances; `None` if it is not instanced.
    pub fn instance_features(&self, node: &MeshNode) -> Result<Option<Vec<Option<Feature>>>> {
        let extensions = &self.json()["nodes"][node.index]["extensions"];
        let Some(attributes) = extensions["EXT_mesh_gpu_instancing"].get("attributes") else { return Ok(None) };
        let ids = FeatureIds::read(&extensions["EXT_instance_features"]);
        let accessor = ids.as_ref().and_then(|ids| attributes[ids.attribute.as_ref()?].as_u64());
        let path = format!("nodes[{}]", node.index);
        let given = accessor.map(|index| floats(&self.0, Id::new(index as usize), &path, false)).transpose()?;
        let id = |index: usize| given.as_ref().map_or(Some(index as f32), |all| all.values.get(index).copied());
        Ok(Some((0..node.transforms.len()).map(|index| ids.as_ref()?.feature(id(index)?)).collect()))
    }

    pub fn is_animated(&self) -> bool {
        self.0.json.len::<Animation>() + self.0.json.len::<Skin>() > 0
    }

    pub fn rigged(&self, to_model: &DAffine3) -> Result<Rigged> {
        rig::read(&self.0, &scene::read(&self.0, Levels::Finest)?, to_model)
    }

    pub fn warnings(&self) -> Vec<String> {
        self.0.warnings()
    }
}

/// Reads the images that the scene shows. They count in the hash, so no cached result can stand in for one that the path
/// policy refuses.
fn load_images(file: &Container, scene: &Scene) -> Result<()> {
    let meshes: BTreeSet<usize> =
        scene.nodes.iter().flat_map(|node| &node.lods).flatten().map(|&(mesh, _)| mesh).collect();
    let mut seen = BTreeSet::new();
    for index in meshes {
        let mesh = file.json.get(Id::<Mesh>::new(index), "")?;
        for (number, primitive) in mesh.primitives.iter().enumerate() {
            let is_drawn = primitive.has_faces() && primitive.attributes.contains_key("POSITION");
            let Some(id) = primitive.material.filter(|_| is_drawn) else { continue };
            let path = format_args!("{mesh}.primitives[{number}]");
            if seen.insert(file.json.index(id, format_args!("{path}.material"))?) {
                material::read(file, Some(id), path)?;
            }
        }
    }
    Ok(())
}
