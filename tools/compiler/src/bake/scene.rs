//! A file as a scene: each of its meshes is a model of its own.

use std::collections::HashMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use timberline_format::PaletteModel;
use timberline_import::Up;
use timberline_import::model::{Document, MeshNode, Surface};
use timberline_scene::Class;

use super::clusters::{self, Neighbours};
use super::levels::levels;
use super::pack::{Packed, Shape, pack};
use super::seams::{Borders, SharedVertices, shared_vertices};
use crate::output::{Recipe, Store};
use crate::{Error, Result, limits};

/// Meshes are decoded this many at a time, and packed once they have this many triangles, so that a whole city is never in
/// memory unpacked.
const BATCH_MESHES: usize = 256;
const HELD_TRIANGLES: usize = 2_000_000;

/// The surfaces of a mesh, and then those of each of its authored levels.
type Sources = Vec<Vec<Surface>>;

pub(crate) struct BakedScene {
    /// One for each distinct mesh, in the world's axes.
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

/// The class of a type of CityJSON object.
fn city_class(name: &str) -> Class {
    match name {
        "Road" => Class::ROAD,
        "TransportSquare" => Class::PATH,
        "Railway" => Class::RAIL,
        "WaterBody" | "Waterway" => Class::WATER,
        "SolitaryVegetationObject" => Class::TREE,
        "PlantCover" => Class::COVER,
        "TINRelief" | "LandUse" => Class::GROUND,
        _ if name.starts_with("Building") => Class::BUILDING,
        _ => Class::OBJECT,
    }
}

/// `is_city` says that its meshes are named after their CityJSON types.
pub(crate) fn bake_scene(store: &Store, document: &Document, up: Up, is_city: bool) -> Result<BakedScene> {
    let scene = document.scene();
    let cached = store.cached(Recipe::new("scene", (up, document.hash())), |store| {
        let mut instances = Vec::<Vec<&MeshNode>>::new();
        let mut indices = HashMap::new();
        for node in &scene.nodes {
            let index = *indices.entry(node.geometry_key()).or_insert(instances.len());
            instances.resize_with(instances.len().max(index + 1), Vec::new);
            instances[index].push(node);
        }
        let (shared, mut decoded) = find_seams(document, &instances, up)?;
        decoded.resize_with(instances.len(), || None);

        let mut models = Vec::new();
        let mut numbers = Vec::new();
        let mut waiting = Vec::new();
        let mut triangles = 0;
        for ((batch, shared), decoded) in
            instances.chunks(BATCH_MESHES).zip(shared.chunks(BATCH_MESHES)).zip(decoded.chunks_mut(BATCH_MESHES))
        {
            let shapes = (batch, shared, decoded).into_par_iter().map(|(nodes, shared, decoded)| {
                let mut sources = decoded.take().map_or_else(|| decode(document, nodes[0], up), Ok)?;
                let name = nodes[0].mesh_name.clone();
                let class = if is_city { city_class(&name) } else { Class::OBJECT };
                sources.iter_mut().flatten().for_each(|surface| surface.material.class = class);
                let shape = match sources.len() {
                    _ if sources[0].is_empty() => return Ok(None),
                    1 => clusters::shape(store, name, sources.remove(0), Neighbours { shared, at_sides: false }),
                    _ => levels(store, &sources, false, shared).map(|levels| Shape { name, levels, dense: None }),
                };
                shape.map(Some).map_err(|error| error.in_file(document.path()))
            });
            for shape in shapes.collect::<Vec<Result<_>>>() {
                let shape = shape?;
                numbers.push(shape.as_ref().map(|_| (models.len() + waiting.len()) as u32));
                triangles += shape.as_ref().map_or(0, |shape| shape.levels[0].triangles());
                waiting.extend(shape);
            }
            if triangles > HELD_TRIANGLES || numbers.len() == instances.len() {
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

/// For each distinct mesh, the vertices that it shares with another. Also gives the first meshes as decoded for that.
fn find_seams(
    document: &Document,
    instances: &[Vec<&MeshNode>],
    up: Up,
) -> Result<(Vec<SharedVertices>, Vec<Option<Sources>>)> {
    if matches!(instances, [only] if matches!(only[..], [node] if node.transforms.len() == 1)) {
        return Ok((vec![SharedVertices::default()], Vec::new()));
    }
    let mut borders = Vec::new();
    let mut decoded = Vec::new();
    let mut triangles = 0;
    let to_file = up.to_world().inverse();
    for batch in instances.chunks(BATCH_MESHES) {
        let read = batch.par_iter().map(|nodes| {
            let sources = decode(document, nodes[0], up)?;
            let transforms = nodes.iter().flat_map(|node| &node.transforms).map(|transform| *transform * to_file);
            Ok((Borders::new(&sources[0], transforms), sources))
        });
        for result in read.collect::<Vec<Result<_>>>() {
            let (border, sources) = result?;
            triangles += sources.iter().flatten().map(|surface| surface.geometry.triangles()).sum::<usize>();
            borders.push(border);
            decoded.extend((triangles <= HELD_TRIANGLES).then_some(Some(sources)));
        }
    }
    Ok((shared_vertices(&borders), decoded))
}

/// A node's mesh in the world's axes.
fn decode(document: &Document, node: &MeshNode, up: Up) -> Result<Sources> {
    let mut sources =
        (0..node.lods.len().min(8)).map(|lod| document.surfaces(node, lod)).collect::<Result<Vec<_>>>()?;
    for surface in sources.iter_mut().flatten() {
        surface.geometry.transform(&up.to_world());
        if f64::from(surface.geometry.bounds().size().max_element()) > 2.0 * limits::COORDINATE_M {
            let error =
                Error::new(format!("a level of detail is larger than the limit of {:e} m", limits::COORDINATE_M));
            return Err(error.at(format!("nodes[{}]", node.index)).in_file(document.path()));
        }
    }
    Ok(sources)
}
