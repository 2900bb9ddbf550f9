//! A mesh's primitives as whole, indexed triangles with normals and tangents, in their rest pose.

use glam::{DAffine3, DMat3, Vec2, Vec3, Vec4};
use timberline_scene::Vertex;

use super::accessor::Elements;
use super::compression::Draco;
use super::json::Json;
use super::rig::Binder;
use super::{Document, MeshNode};
use crate::bake::{Geometry, Surface};
use crate::{Result, limits};

/// A primitive's attributes, wherever they are stored.
struct Attributes<'a> {
    document: &'a Document,
    names: Json<'a>,
    draco: Option<Draco<'a>>,
}

impl Attributes<'_> {
    fn get(&self, name: &str, count: usize) -> Result<Option<Elements>> {
        let Some(reference) = self.names.get(name) else { return Ok(None) };
        let fractions = name.starts_with("COLOR") || name.starts_with("WEIGHTS");
        let accessor = self.document.root().item("accessors", &reference)?;
        let packed = self.draco.as_ref().map(|draco| draco.attribute(name, &accessor, fractions)).transpose()?;
        let mut elements = packed.flatten().map_or_else(|| self.document.floats(&reference, fractions), Ok)?;
        if elements.len() < count {
            return Err(reference.error(format!("it has {} elements for {count} vertices", elements.len())));
        }
        if name != "POSITION" {
            elements.values.iter_mut().filter(|value| !value.is_finite()).for_each(|value| *value = 0.0);
        }
        Ok(Some(elements))
    }

    /// Calls `visit` with each vertex, and the joints that pull it with their weights. Without `joints` none does.
    fn pulls(
        &self,
        joints: usize,
        vertices: &mut [Vertex],
        mut visit: impl FnMut(&mut Vertex, &mut Vec<(usize, f32)>) -> Result<()>,
    ) -> Result<()> {
        let (mut sets, mut pulls) = (Vec::new(), Vec::new());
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
            pulls.clear();
            pulls.extend(all.filter(|&(_, weight)| weight > 0.0).map(|(id, weight)| (id as usize, weight)));
            if let Some((id, _)) = pulls.iter().find(|&&(id, _)| id >= joints) {
                return Err(self.names.error(format!("joint {id} is outside the skin's {joints}")));
            }
            visit(vertex, &mut pulls)?;
        }
        Ok(())
    }
}

impl Document {
    /// The surfaces of one of a node's LOD meshes, in the node's space.
    pub fn surfaces(&self, node: &MeshNode, lod: usize) -> Result<Vec<Surface>> {
        self.bound_surfaces(node, lod, None)
    }

    /// With a binder, vertices stay unbent and are tagged with their influences.
    pub(super) fn bound_surfaces(
        &self,
        node: &MeshNode,
        lod: usize,
        mut binder: Option<&mut Binder>,
    ) -> Result<Vec<Surface>> {
        let (index, to_node) = node.lods[lod];
        let index = index.into();
        let mut read = || {
            let mesh = self.root().item("meshes", &Json::root(&index))?;
            let (mut surfaces, mut triangles) = (Vec::new(), 0);
            for primitive in mesh.items("primitives")? {
                let Some(mut surface) = self.primitive(&primitive, node, binder.as_deref_mut())? else { continue };
                triangles += surface.geometry.triangles();
                if triangles > limits::TRIANGLES {
                    return Err(mesh.error(format!("it has more than the limit of {} triangles", limits::TRIANGLES)));
                }
                surface.geometry.transform(&to_node);
                surfaces.push(surface);
            }
            Ok(surfaces)
        };
        read().map_err(|error| error.in_file(&self.path))
    }

    fn primitive(&self, primitive: &Json, node: &MeshNode, binder: Option<&mut Binder>) -> Result<Option<Surface>> {
        let mode = primitive.index_or("mode", 4)?;
        if mode < 4 {
            self.warn("points and lines are not drawn, and are left out");
            return Ok(None);
        }
        let draco = primitive.extension("KHR_draco_mesh_compression").map(|extension| {
            let (packed, _) = self.view(&extension.required("bufferView")?)?;
            Draco::decode(extension, packed)
        });
        let attributes =
            Attributes { document: self, names: primitive.required("attributes")?, draco: draco.transpose()? };
        let Some(positions) = attributes.get("POSITION", 0)? else {
            self.warn("a primitive has no positions, and is left out");
            return Ok(None);
        };
        let count = positions.len();
        let indices = match (&attributes.draco, primitive.get("indices")) {
            (Some(draco), _) => draco.indices(),
            (None, Some(indices)) => triangle_list(primitive, mode, self.indices(&indices)?)?,
            (None, None) => triangle_list(primitive, mode, (0..count as u32).collect())?,
        };
        if let Some(index) = indices.iter().find(|&&index| index as usize >= count) {
            return Err(primitive.error(format!("index {index} is outside its {count} vertices")));
        }

        let (material, uv_sets) = self.material(primitive.get("material"))?;
        let (normals, colors) = (attributes.get("NORMAL", count)?, attributes.get("COLOR_0", count)?);
        let tangents = attributes.get("TANGENT", count)?.filter(|_| normals.is_some() && material.normal_map.is_some());
        let mut uvs = [None, None];
        for (uv, set) in uvs.iter_mut().zip(uv_sets) {
            *uv = attributes.get(&format!("TEXCOORD_{set}"), count)?;
        }
        let vertices = (0..count).map(|index| {
            let normal = normals.as_ref().map_or(Vec3::ZERO, |normals| normals.get(index, [0.0; 3]).into());
            let mut vertex = Vertex::new(positions.get(index, [0.0; 3]).into(), normal);
            vertex.tangent = tangents.as_ref().map_or(Vec4::ZERO, |all| all.get(index, [0.0, 0.0, 0.0, 1.0]).into());
            vertex.uv =
                uvs.each_ref().map(|uvs| uvs.as_ref().map_or(Vec2::ZERO, |uvs| uvs.get(index, [0.0; 2]).into()));
            vertex.color = colors.as_ref().map_or(Vec4::ONE, |colors| colors.get(index, [1.0; 4]).into());
            vertex
        });
        let mut geometry = Geometry { vertices: vertices.collect(), indices };
        self.morph(primitive, &node.weights, &mut geometry.vertices)?;
        match (binder, &node.joints) {
            (Some(binder), joints) => {
                let joints = joints.as_ref().map_or(0, |joints| joints.len());
                attributes.pulls(joints, &mut geometry.vertices, |vertex, pulls| binder.bind(vertex, pulls))?;
            }
            (None, Some(joints)) => skin(&attributes, joints, &mut geometry.vertices)?,
            (None, None) => {}
        }
        let beyond = |vertex: &&Vertex| !vertex.position.abs().cmple(Vec3::splat(limits::COORDINATE_M as f32)).all();
        if let Some(vertex) = geometry.indices.iter().map(|&index| &geometry.vertices[index as usize]).find(beyond) {
            let limit = limits::COORDINATE_M;
            return Err(primitive.error(format!("the position {} is not within ±{limit:e}", vertex.position)));
        }
        geometry.complete(material.normal_map.as_ref().map(|map| map.uv_set as usize));
        Ok((geometry.triangles() > 0).then_some(Surface { geometry, material }))
    }

    fn morph(&self, primitive: &Json, weights: &[f32], vertices: &mut [Vertex]) -> Result<()> {
        for (names, &weight) in
            primitive.items("targets")?.into_iter().zip(weights).filter(|(_, weight)| **weight != 0.0)
        {
            let target = Attributes { document: self, names, draco: None };
            let [moves, turns] = ["POSITION", "NORMAL"].map(|name| target.get(name, vertices.len()));
            let (moves, turns) = (moves?, turns?);
            for (index, vertex) in vertices.iter_mut().enumerate() {
                let change = |all: &Option<Elements>| all.as_ref().map_or([0.0; 3], |all| all.get(index, [0.0; 3]));
                vertex.position += Vec3::from(change(&moves)) * weight;
                vertex.normal += Vec3::from(change(&turns)) * weight;
            }
        }
        Ok(())
    }
}

fn skin(attributes: &Attributes, joints: &[DAffine3], vertices: &mut [Vertex]) -> Result<()> {
    attributes.pulls(joints.len(), vertices, |vertex, pulls| {
        let (mut matrix, mut position, mut total) = (DMat3::ZERO, glam::DVec3::ZERO, 0.0);
        for (joint, weight) in pulls.iter().map(|&(id, weight)| (joints[id], f64::from(weight))) {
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

fn triangle_list(primitive: &Json, mode: usize, mut indices: Vec<u32>) -> Result<Vec<u32>> {
    let windows = indices.windows(3);
    Ok(match mode {
        4 => {
            indices.truncate(indices.len() / 3 * 3);
            indices
        }
        5 => windows.enumerate().flat_map(|(at, strip)| [strip[0], strip[1 + at % 2], strip[2 - at % 2]]).collect(),
        6 => windows.flat_map(|fan| [fan[1], fan[2], indices[0]]).collect(),
        _ => return Err(primitive.error(format!("{mode} is not a primitive mode"))),
    })
}
