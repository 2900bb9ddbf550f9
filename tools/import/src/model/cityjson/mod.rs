//! CityJSON and its sequences. An object with its parts is one node, in its finest level of detail.

mod schema;
mod surfaces;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use glam::{DAffine3, DMat4, DVec2, DVec3, Vec2Swizzles};
use timberline_format::Attribute;

use self::schema::{Object, Part, Shape};
use self::surfaces::Mesher;
use super::image_file::ImageFile;
use super::scene::{MeshNode, Scene};
use super::surface::Surface;
use super::texture_files::TextureFiles;
use crate::crs::{Crs, Projection};
use crate::error::{Error, Result, bail, quoted};
use crate::inputs::Inputs;
use crate::{attribute, limits, text};

/// How deeply objects may be parts of parts.
const MAX_DEPTH: usize = 32;

enum Mesh {
    /// An index into the first part's templates, and the type of the first object that uses it.
    Template(usize, String),
    /// Geometries of one part of the file, each as its object's id and its index there.
    Own { part: usize, shapes: Vec<(String, usize)>, origin: DVec3 },
}

pub(super) struct City {
    pub hash: u128,
    /// An error only if it is used.
    pub crs: Result<Option<Crs>>,
    parts: Vec<Part>,
    /// The textures of each part.
    images: Vec<Vec<Option<ImageFile>>>,
    meshes: Vec<Mesh>,
}

/// The first number in some nested lists.
fn first_index(shape: &Shape) -> Option<usize> {
    shape
        .boundaries
        .get()
        .split(|letter: char| !letter.is_ascii_digit())
        .find(|digits| !digits.is_empty())?
        .parse()
        .ok()
}

/// The id of the object that this one is a part of in the end. A group's members stay apart.
fn whole_of<'a>(objects: &'a BTreeMap<String, Object>, id: &'a str) -> &'a str {
    let parent = |id: &&str| {
        let mut parents = objects[*id].parents.iter().filter_map(|parent| objects.get_key_value(parent));
        parents.find(|(_, parent)| parent.kind != "CityObjectGroup").map(|(id, _)| id.as_str())
    };
    std::iter::successors(Some(id), parent).take(MAX_DEPTH).last().unwrap_or(id)
}

impl City {
    pub fn open(path: &Path, inputs: &Inputs, warnings: &mut BTreeSet<String>) -> Result<(Self, Scene)> {
        let bytes = inputs.read(path, limits::ASSET_BYTES)?;
        let text = text::decode_file(&bytes);
        let parts = serde_json::Deserializer::from_str(text.trim_end_matches(['\x1a', '\0'])).into_iter::<Part>();
        let parts = parts.collect::<Result<Vec<_>, _>>();
        let mut parts =
            parts.map_err(|cause| Error::new(format!("this is not CityJSON, or it is damaged or cut off: {cause}")))?;
        let Some(first) = parts.first().filter(|first| first.kind == "CityJSON") else {
            bail!("this is not CityJSON: it does not start with an object whose `type` is \"CityJSON\"");
        };
        let system = first.metadata["referenceSystem"].as_str();
        let mut crs = system.map(Crs::parse).transpose().map_err(|error| error.at("metadata.referenceSystem"));
        if let Some(transform) = first.transform {
            let real =
                |point: [f64; 3]| DVec3::from(point) * DVec3::from(transform.scale) + DVec3::from(transform.translate);
            parts.iter_mut().flat_map(|part| &mut part.vertices).for_each(|point| *point = real(*point).into());
        }
        if let Ok(Some(degrees)) = &mut crs
            && degrees.is_geographic()
        {
            *degrees = into_metres(&mut parts, degrees)?;
        }
        let mut points = parts.iter().flat_map(|part| part.vertices.iter().chain(&part.templates.vertices)).flatten();
        if !points.all(|number| number.abs() <= limits::COORDINATE_M) {
            bail!("a vertex does not lie within ±{:e}", limits::COORDINATE_M);
        }

        let mut files = TextureFiles::new(path, inputs, warnings);
        files.hash.update(&bytes.hash().to_le_bytes());
        let images =
            parts.iter().map(|part| part.appearance.textures.iter().map(|it| files.image(&it.image, &[])).collect());
        let images = images.collect::<Result<_>>()?;
        let mut city = Self { hash: files.hash.digest128(), crs, parts, images, meshes: Vec::new() };
        let scene = city.flatten()?;
        Ok((city, scene))
    }

    fn flatten(&mut self) -> Result<Scene> {
        let mut scene = Scene::default();
        let templates = &self.parts[0].templates.templates;
        let mut template_meshes = BTreeMap::new();
        for (number, part) in self.parts.iter().enumerate() {
            let mut wholes = BTreeMap::<&str, Vec<(&String, usize, &Shape)>>::new();
            let resolved = |shape| template_of(shape, templates).unwrap_or(shape);
            for (id, object) in &part.objects {
                let drawn = object
                    .geometry
                    .iter()
                    .enumerate()
                    .filter(|(_, shape)| shape.template.is_some() || shape.depth().is_some());
                let finest = drawn.clone().map(|(_, shape)| resolved(shape).lod()).fold(0.0, f64::max);
                let chosen = drawn.filter(|(_, shape)| resolved(shape).lod() == finest);
                wholes
                    .entry(whole_of(&part.objects, id))
                    .or_default()
                    .extend(chosen.map(|(at, shape)| (id, at, shape)));
            }
            for (id, mut shapes) in wholes {
                // A building often has its outline at level 0, and its parts have the rest.
                if shapes.iter().any(|(.., shape)| resolved(shape).lod() >= 1.0) {
                    shapes.retain(|(.., shape)| resolved(shape).lod() >= 1.0);
                }
                let object = &part.objects[id];
                let fault = |cause: &str| Error::new(cause).at(format!("CityObjects[{}]", quoted(id)));
                let start = |shape| first_index(shape).and_then(|at| part.vertices.get(at)).copied().map(DVec3::from);
                let mut add = |mesh, transform| {
                    let mut node =
                        MeshNode::plain(scene.nodes.len(), Some(id.to_owned()), object.kind.clone(), mesh, transform);
                    let given = object
                        .attributes
                        .iter()
                        .flatten()
                        .filter_map(|(name, value)| attribute::from_json(name, value));
                    node.attributes = given.map(Attribute::into_owned).collect();
                    scene.nodes.push(node);
                };
                let (instances, own): (Vec<_>, Vec<_>) =
                    shapes.into_iter().partition(|(.., shape)| shape.template.is_some());
                if !own.is_empty() {
                    let origin = own.iter().find_map(|(.., shape)| start(shape)).unwrap_or_default();
                    add(self.meshes.len(), DAffine3::from_translation(origin));
                    let shapes = own.into_iter().map(|(id, at, _)| (id.clone(), at)).collect();
                    self.meshes.push(Mesh::Own { part: number, shapes, origin });
                }
                for (.., shape) in instances {
                    let template = shape
                        .template
                        .filter(|&at| at < templates.len())
                        .ok_or_else(|| fault("its template is not there"))?;
                    let origin = start(shape).ok_or_else(|| fault("its reference point is not there"))?;
                    let own = shape
                        .matrix
                        .as_deref()
                        .map_or(DMat4::IDENTITY, |rows| DMat4::from_cols_array(rows).transpose());
                    if !own.to_cols_array().iter().all(|number| number.abs() <= limits::COORDINATE_M) {
                        return Err(fault("its matrix is out of range"));
                    }
                    let mesh = *template_meshes.entry(template).or_insert_with(|| {
                        self.meshes.push(Mesh::Template(template, object.kind.clone()));
                        self.meshes.len() - 1
                    });
                    add(mesh, DAffine3::from_translation(origin) * DAffine3::from_mat4(own));
                }
            }
        }
        Ok(scene)
    }

    pub fn surfaces(&self, mesh: usize) -> Result<Vec<Surface>> {
        let mesher = |part: usize, vertices, origin| Mesher {
            vertices,
            origin,
            appearance: &self.parts[part].appearance,
            images: &self.images[part],
            groups: BTreeMap::new(),
        };
        match &self.meshes[mesh] {
            Mesh::Template(index, kind) => {
                let templates = &self.parts[0].templates;
                let mut mesher = mesher(0, &templates.vertices, DVec3::ZERO);
                let shape = &templates.templates[*index];
                shape
                    .depth()
                    .map_or(Ok(()), |_| mesher.add(shape, kind))
                    .map_err(|error| error.at(format!("templates[{index}]")))?;
                mesher.finish()
            }
            Mesh::Own { part, shapes, origin } => {
                let mut mesher = mesher(*part, &self.parts[*part].vertices, *origin);
                for (id, index) in shapes {
                    let object = &self.parts[*part].objects[id];
                    let located = |error: Error| error.at(format!("CityObjects[{}].geometry[{index}]", quoted(id)));
                    mesher.add(&object.geometry[*index], &object.kind).map_err(located)?;
                }
                mesher.finish()
            }
        }
    }
}

fn template_of<'a>(shape: &Shape, templates: &'a [Shape]) -> Option<&'a Shape> {
    templates.get(shape.template?)
}

/// Projects vertices that are in degrees around the first of them, and gives the system that they are then in.
fn into_metres(parts: &mut [Part], degrees: &Crs) -> Result<Crs> {
    let first =
        parts.iter().find_map(|part| part.vertices.first()).map_or(DVec2::ZERO, |point| DVec2::from_slice(point));
    // Files have either order, and only a longitude can be beyond 90°.
    let ordered = |point: DVec2| if first.y.abs() > 90.0 { point.yx() } else { point };
    let outside = || {
        Error::new("a vertex is not a longitude and a latitude near the others, and the file's system is in degrees")
    };
    let origin =
        degrees.convert(ordered(first), &Crs::lon_lat()).filter(|it| it.x.abs() <= 180.0 && it.y.abs() <= 90.0);
    let projection = Projection::new(origin.ok_or_else(outside)?);
    for point in parts.iter_mut().flat_map(|part| &mut part.vertices) {
        projection.to_world(degrees, ordered(DVec2::from_slice(point))).ok_or_else(outside)?.write_to_slice(point);
    }
    Ok(projection.crs().clone().with_height_unit(degrees.height_unit_m()))
}
