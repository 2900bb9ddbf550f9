//! A glTF file as a scene: each of its meshes is a model of its own.

use std::collections::HashMap;

use glam::DAffine3;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use timberline_format::PaletteModel;
use timberline_import::Up;
use timberline_import::model::{Document, MeshNode};

use super::levels::levels;
use super::pack::{Packed, Shape, pack};
use crate::output::{Recipe, Store};
use crate::{Error, Result, limits};

pub(crate) struct BakedScene {
    /// In the world's axes.
    pub models: Vec<PaletteModel>,
    /// For each of the scene's mesh nodes its index in `models`, unless it has no triangles.
    pub node_models: Vec<Option<u32>>,
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Cached {
    models: Vec<Packed>,
    node_models: Vec<Option<u32>>,
    warnings: Vec<String>,
}

pub(crate) fn bake_scene(store: &Store, document: &Document, up: Up) -> Result<BakedScene> {
    let scene = document.scene();
    let cached = store.cached(Recipe::new("scene", (up, document.hash())), |store| {
        let (mut distinct, mut indices) = (Vec::new(), HashMap::new());
        for node in &scene.nodes {
            indices.entry(node.geometry_key()).or_insert_with(|| {
                distinct.push(node);
                distinct.len() - 1
            });
        }
        // A few meshes at a time, so that a whole city is never in memory unpacked.
        let (mut models, mut numbers) = (Vec::new(), Vec::new());
        let (mut waiting, mut triangles) = (Vec::new(), 0);
        for nodes in distinct.chunks(256) {
            let shapes: Vec<_> = nodes.par_iter().map(|node| shape(store, document, node, &up.to_world())).collect();
            for shape in shapes {
                let shape = shape?;
                numbers.push(shape.as_ref().map(|_| (models.len() + waiting.len()) as u32));
                triangles += shape.as_ref().map_or(0, |shape| shape.levels[0].triangles());
                waiting.extend(shape);
            }
            if triangles > 2_000_000 || numbers.len() == distinct.len() {
                models.extend(pack(store, &std::mem::take(&mut waiting))?);
                triangles = 0;
            }
        }
        let node_models = scene.nodes.iter().map(|node| numbers[indices[&node.geometry_key()]]).collect();
        Ok(Cached { models, node_models, warnings: document.warnings() })
    })?;
    Ok(BakedScene {
        models: cached.models.into_iter().map(Into::into).collect(),
        node_models: cached.node_models,
        warnings: cached.warnings.iter().map(|it| Error::new(it).in_file(document.path()).to_warning()).collect(),
    })
}

fn shape(store: &Store, document: &Document, node: &MeshNode, to_world: &DAffine3) -> Result<Option<Shape>> {
    let mut sources =
        (0..node.lods.len().min(8)).map(|lod| document.surfaces(node, lod)).collect::<Result<Vec<_>>>()?;
    if sources[0].is_empty() {
        return Ok(None);
    }
    for surface in sources.iter_mut().flatten() {
        surface.geometry.transform(to_world);
        if f64::from(surface.geometry.bounds().size().max_element()) > 2.0 * limits::COORDINATE_M {
            let error =
                Error::new(format!("a level of detail is larger than the limit of {:e} m", limits::COORDINATE_M));
            return Err(error.at(format!("nodes[{}]", node.index)).in_file(document.path()));
        }
    }
    Ok(Some(Shape { name: node.mesh_name.clone(), levels: levels(store, &sources, false)? }))
}
