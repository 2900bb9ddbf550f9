//! An open glTF file.

use std::collections::BTreeSet;
use std::path::Path;

use glam::DAffine3;

use super::container::Container;
use super::rig::Rigged;
use super::scene::Levels;
use super::schema::{Animation, Id, Mesh, Skin};
use super::{material, primitive, rig, scene};
use crate::error::Result;
use crate::inputs::Inputs;
use crate::model::scene::{MeshNode, Scene};
use crate::model::surface::Surface;

pub(in crate::model) struct Gltf(Container);

impl Gltf {
    /// With its default scene, whose images are read.
    pub fn open(path: &Path, inputs: &Inputs) -> Result<(Self, Scene)> {
        let file = Container::open(path, inputs)?;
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
