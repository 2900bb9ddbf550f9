//! An open model file.

use std::collections::BTreeSet;
use std::path::Path;

use glam::DAffine3;

use super::container::Container;
use super::rig::Rigged;
use super::scene::{MeshNode, Scene};
use super::schema::{Animation, Id, Mesh, Skin};
use super::{material, primitive, rig, scene};
use crate::error::{Error, Result};
use crate::inputs::{Inputs, extension};
use crate::model::surface::Surface;

/// Says how to convert a model in a format that is not read.
pub fn refuse_other_formats(path: &Path) -> Result<()> {
    let extension = extension(path);
    let tool = match extension.as_str() {
        "obj" => "`obj2gltf -i model.obj -o model.glb`",
        "fbx" => "`FBX2glTF --binary model.fbx`",
        "dae" | "stl" | "ply" | "3ds" | "blend" | "usd" | "usdz" => "`assimp export MODEL model.glb`",
        _ => return Ok(()),
    };
    let error = Error::new(format!("{} files are not read; models must be glTF", extension.to_uppercase()));
    Err(error.in_file(path).with_hint(format!("convert it in Blender (File > Export > glTF 2.0), or with {tool}")))
}

/// A model file, with the files that its default scene needs. Geometry is decoded only when it is asked for.
pub struct Document {
    file: Container,
    scene: Scene,
    hash: u128,
}

impl Document {
    /// Reads a `.gltf` or `.glb` file.
    pub fn open(path: &Path, inputs: &Inputs) -> Result<Self> {
        refuse_other_formats(path)?;
        let open = || {
            let file = Container::open(path, inputs)?;
            let scene = scene::read(&file)?;
            load_images(&file, &scene)?;
            Ok(Self { hash: file.hash(), file, scene })
        };
        open().map_err(|error: Error| error.in_file(path))
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.file.path
    }

    /// Of the contents of all the files that it uses, wherever they lie.
    pub fn hash(&self) -> u128 {
        self.hash
    }

    /// Its default scene.
    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    /// The surfaces of one of a node's levels of detail, in the node's space.
    pub fn surfaces(&self, node: &MeshNode, lod: usize) -> Result<Vec<Surface>> {
        primitive::surfaces(&self.file, node, lod, None).map_err(|error| error.in_file(self.path()))
    }

    /// Whether it has skins or animations.
    pub fn is_animated(&self) -> bool {
        self.file.json.len::<Animation>() + self.file.json.len::<Skin>() > 0
    }

    /// The default scene as one skinned model. `to_model` turns, evenly scales and moves it.
    pub fn rigged(&self, to_model: &DAffine3) -> Result<Rigged> {
        rig::read(&self.file, &self.scene, to_model).map_err(|error| error.in_file(self.path()))
    }

    /// Adds a warning.
    pub fn warn(&self, warning: impl Into<String>) {
        self.file.warn(warning);
    }

    /// The warnings so far, sorted. They do not name the file, so they can be cached wherever it lies.
    pub fn warnings(&self) -> Vec<String> {
        self.file.warnings()
    }
}

/// Reads the images that the scene shows. They count in the hash, so no cached result can stand in for one that the path
/// policy refuses.
fn load_images(file: &Container, scene: &Scene) -> Result<()> {
    let meshes: BTreeSet<usize> = scene.nodes.iter().flat_map(|node| &node.lods).map(|&(mesh, _)| mesh).collect();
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
