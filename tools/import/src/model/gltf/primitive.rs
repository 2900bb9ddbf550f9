//! A mesh's primitives as whole, indexed triangles with normals and tangents, in their rest pose.

use glam::{DAffine3, DMat3, Vec2, Vec3, Vec4};
use timberline_scene::Vertex;

use super::accessor::{self, Elements};
use super::compression::Draco;
use super::container::Container;
use super::features::{Feature, FeatureIds};
use super::material;
use super::schema::{self, Id, Mesh, Primitive, fault};
use super::skin::Binder;
use crate::error::{Result, bail};
use crate::limits;
use crate::model::geometry::Geometry;
use crate::model::scene::MeshNode;
use crate::model::surface::Surface;

/// A primitive's attributes, wherever they are stored.
struct Attributes<'a> {
    file: &'a Container,
    /// The primitive's JSON path.
    path: &'a str,
    ids: &'a schema::Attributes,
    draco: Option<Draco<'a>>,
}

impl Attributes<'_> {
    fn get(&self, name: &str, count: usize) -> Result<Option<Elements>> {
        let Some(&id) = self.ids.get(name) else { return Ok(None) };
        let path = format_args!("{}.attributes.{name}", self.path);
        let fractions = name.starts_with("COLOR") || name.starts_with("WEIGHTS");
        let mut packed = None;
        if let Some(draco) = &self.draco {
            let accessor = self.file.json.get(id, path)?;
            packed = draco.attribute(name, &accessor)?.map(|(mut values, are_integers)| {
                if (fractions || accessor.normalized) && are_integers {
                    values.iter_mut().for_each(|it| *it = accessor.component_type.normalized((*it).into()) as f32);
                }
                Elements { values, width: accessor.element_type as usize }
            });
        }
        let mut elements = packed.map_or_else(|| accessor::floats(self.file, id, path, fractions), Ok)?;
        if elements.len() < count {
            return Err(fault(path, format!("it has {} elements for {count} vertices", elements.len())));
        }
        if name != "POSITION" {
            elements.values.iter_mut().filter(|value| !value.is_finite()).for_each(|value| *value = 0.0);
        }
        Ok(Some(elements))
    }

    /// Calls `visit` with each vertex, and its joints with their weights. `joints` is how many the skin has.
    fn skin_weights(
        &self,
        joints: usize,
        vertices: &mut [Vertex],
        mut visit: impl FnMut(&mut Vertex, &mut Vec<(usize, f32)>) -> Result<()>,
    ) -> Result<()> {
        let mut sets = Vec::new();
        let mut influences = Vec::new();
        while joints > 0
            && let Some(ids) = self.get(&format!("JOINTS_{}", sets.len()), vertices.len())?
            && let Some(weights) = self.get(&format!("WEIGHTS_{}", sets.len()), vertices.len())?
        {
            sets.push((ids, weights));
        }
        for (index, vertex) in vertices.iter_mut().enumerate() {
            let all = sets
                .iter()
                .flat_map(|(ids, weights)| ids.get(index, [0.0; 4]).into_iter().zip(weights.get(index, [0.0; 4])));
            influences.clear();
            influences.extend(all.filter(|&(_, weight)| weight > 0.0).map(|(id, weight)| (id as usize, weight)));
            if let Some((id, _)) = influences.iter().find(|&&(id, _)| id >= joints) {
                bail!("joint {id} is outside the skin's {joints}");
            }
            visit(vertex, &mut influences)?;
        }
        Ok(())
    }
}

/// The surfaces of one of a node's LOD meshes, in the node's space. With a binder, vertices stay in the bind pose and are
/// tagged with their influences.
pub(super) fn surfaces(
    file: &Container,
    node: &MeshNode,
    lod: usize,
    mut binder: Option<&mut Binder>,
) -> Result<Vec<Surface>> {
    let mut surfaces = Vec::new();
    let mut triangles = 0;
    for (index, to_node) in &node.lods[lod] {
        let mesh = file.json.get(Id::<Mesh>::new(*index), "")?;
        for (number, primitive) in mesh.primitives.iter().enumerate() {
            let path = format!("{mesh}.primitives[{number}]");
            let surface = read(file, primitive, &path, node, binder.as_deref_mut()).map_err(|error| error.at(&path))?;
            let Some(mut surface) = surface else { continue };
            triangles += surface.geometry.triangles();
            if triangles > limits::TRIANGLES {
                return Err(fault(&mesh, format!("it has more than the limit of {} triangles", limits::TRIANGLES)));
            }
            surface.geometry.transform(to_node);
            surfaces.push(surface);
        }
    }
    Ok(surfaces)
}

fn read(
    file: &Container,
    primitive: &Primitive,
    path: &str,
    node: &MeshNode,
    binder: Option<&mut Binder>,
) -> Result<Option<Surface>> {
    if !primitive.has_faces() {
        file.warn("points and lines are not drawn, and are left out");
        return Ok(None);
    }
    let draco = primitive.extensions.draco.as_ref().map(|it| Draco::decode(it, &file.view(it.buffer_view, path)?.0));
    let attributes = Attributes { file, path, ids: &primitive.attributes, draco: draco.transpose()? };
    let Some(positions) = attributes.get("POSITION", 0)? else {
        file.warn("a primitive has no positions, and is left out");
        return Ok(None);
    };
    let count = positions.len();
    let indices = match (&attributes.draco, primitive.indices) {
        (Some(draco), _) => draco.indices(),
        (None, Some(indices)) => {
            triangle_list(primitive, accessor::indices(file, indices, format_args!("{path}.indices"))?)?
        }
        (None, None) => triangle_list(primitive, (0..count as u32).collect())?,
    };
    if let Some(index) = indices.iter().find(|&&index| index as usize >= count) {
        bail!("index {index} is outside its {count} vertices");
    }

    let (material, uv_sets) = material::read(file, primitive.material, path)?;
    let normals = attributes.get("NORMAL", count)?;
    let colors = attributes.get("COLOR_0", count)?;
    let tangents = attributes.get("TANGENT", count)?.filter(|_| normals.is_some() && material.normal_map.is_some());
    let mut uvs = [None, None];
    for (uv, set) in uvs.iter_mut().zip(uv_sets) {
        *uv = attributes.get(&format!("TEXCOORD_{set}"), count)?;
    }
    let vertices = (0..count).map(|index| {
        let normal = normals.as_ref().map_or(Vec3::ZERO, |normals| normals.get(index, [0.0; 3]).into());
        let mut vertex = Vertex::new(positions.get(index, [0.0; 3]).into(), normal);
        vertex.tangent = tangents.as_ref().map_or(Vec4::ZERO, |all| all.get(index, [0.0, 0.0, 0.0, 1.0]).into());
        vertex.uv = uvs.each_ref().map(|uvs| uvs.as_ref().map_or(Vec2::ZERO, |uvs| uvs.get(index, [0.0; 2]).into()));
        vertex.color = colors.as_ref().map_or(Vec4::ONE, |colors| colors.get(index, [1.0; 4]).into());
        vertex
    });
    let mut geometry = Geometry { vertices: vertices.collect(), indices };
    drop((positions, normals, colors, tangents, uvs));
    if file.is_tile {
        tag_features(&attributes, primitive, &mut geometry.vertices)?;
    }
    morph(&attributes, primitive, &node.weights, &mut geometry.vertices)?;
    match (binder, &node.joints) {
        (Some(binder), joints) => {
            let joints = joints.as_ref().map_or(0, |joints| joints.len());
            attributes
                .skin_weights(joints, &mut geometry.vertices, |vertex, influences| binder.bind(vertex, influences))?;
        }
        (None, Some(joints)) => {
            skin(&attributes, joints, &mut geometry.vertices)?;
            // The node's transform does not move a skinned mesh, but still decides its winding.
            if node.is_mirrored {
                geometry.reverse_winding();
            }
        }
        (None, None) => {}
    }
    let beyond = |vertex: &&Vertex| !vertex.position.abs().cmple(Vec3::splat(limits::COORDINATE_M as f32)).all();
    if let Some(vertex) = geometry.indices.iter().map(|&index| &geometry.vertices[index as usize]).find(beyond) {
        let limit = limits::COORDINATE_M;
        bail!("the position {} is not within ±{limit:e}", vertex.position);
    }
    geometry.complete(material.normal_map.as_ref().map(|map| (map.uv_set as usize, map.uv_transform)));
    Ok((geometry.triangles() > 0).then_some(Surface { geometry, material }))
}

fn tag_features(attributes: &Attributes, primitive: &Primitive, vertices: &mut [Vertex]) -> Result<()> {
    let ids = FeatureIds::read(&primitive.extensions.features).unwrap_or_else(FeatureIds::batch);
    let given = ids.attribute.as_ref().map(|name| attributes.get(name, vertices.len())).transpose()?.flatten();
    for (index, vertex) in vertices.iter_mut().enumerate() {
        vertex.tags = Feature::tags(given.as_ref().and_then(|given| ids.feature(given.get(index, [0.0])[0])));
    }
    Ok(())
}

fn morph(own: &Attributes, primitive: &Primitive, weights: &[f32], vertices: &mut [Vertex]) -> Result<()> {
    for (ids, &weight) in primitive.targets.iter().zip(weights).filter(|(_, weight)| **weight != 0.0) {
        let target = Attributes { file: own.file, path: own.path, ids, draco: None };
        let positions = target.get("POSITION", vertices.len())?;
        let normals = target.get("NORMAL", vertices.len())?;
        let tangents = target.get("TANGENT", vertices.len())?;
        for (index, vertex) in vertices.iter_mut().enumerate() {
            let change =
                |all: &Option<Elements>| Vec3::from(all.as_ref().map_or([0.0; 3], |all| all.get(index, [0.0; 3])));
            vertex.position += change(&positions) * weight;
            vertex.normal += change(&normals) * weight;
            // A vertex with no tangent of its own gets a generated one later.
            if vertex.tangent != Vec4::ZERO {
                vertex.tangent += (change(&tangents) * weight).extend(0.0);
            }
        }
    }
    Ok(())
}

fn skin(attributes: &Attributes, joints: &[DAffine3], vertices: &mut [Vertex]) -> Result<()> {
    attributes.skin_weights(joints.len(), vertices, |vertex, influences| {
        let mut matrix = DMat3::ZERO;
        let mut position = glam::DVec3::ZERO;
        let mut total = 0.0;
        for (joint, weight) in influences.iter().map(|&(id, weight)| (joints[id], f64::from(weight))) {
            matrix += joint.matrix3 * weight;
            position += joint.transform_point3(vertex.position.as_dvec3()) * weight;
            total += weight;
        }
        if total > 0.0 {
            vertex.position = (position / total).as_vec3();
            vertex.normal = (Geometry::normal_matrix(matrix) * vertex.normal.as_dvec3()).normalize_or_zero().as_vec3();
            vertex.tangent = (matrix * vertex.tangent.truncate().as_dvec3()).as_vec3().extend(vertex.tangent.w);
        }
        Ok(())
    })
}

fn triangle_list(primitive: &Primitive, mut indices: Vec<u32>) -> Result<Vec<u32>> {
    let windows = indices.windows(3);
    Ok(match primitive.mode.unwrap_or(4) {
        4 => {
            indices.truncate(indices.len() / 3 * 3);
            indices
        }
        5 => windows.enumerate().flat_map(|(at, strip)| [strip[0], strip[1 + at % 2], strip[2 - at % 2]]).collect(),
        6 => windows.flat_map(|fan| [fan[1], fan[2], indices[0]]).collect(),
        mode => bail!("{mode} is not a primitive mode"),
    })
}
