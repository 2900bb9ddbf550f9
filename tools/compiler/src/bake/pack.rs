//! Packs models into sets that share mesh files and materials, so that a model costs neither a file nor a draw call.

use std::collections::HashMap;

use glam::{Vec2, Vec4};
use serde::{Deserialize, Serialize};
use timberline_format::{FileRef, Lod, MaterialRecord, Model, ModelRef, ModelSet, PaletteModel, Part, encode_mesh};
use timberline_import::model::{Geometry, Surface, bounds};
use timberline_scene::{Material, Mesh};
use timberline_spatial::Aabb;

use super::level::Level;
use super::lod;
use super::texture::BakedTexture;
use crate::Result;
use crate::output::Store;

/// A model that is ready to be stored.
pub(crate) struct Shape {
    pub name: String,
    /// Its levels of detail. The first is never empty.
    pub levels: Vec<Level>,
    pub dense: Option<Dense>,
}

/// What a model has that is finer than its first level.
pub(crate) struct Dense {
    pub hierarchy: FileRef,
    /// Around the full mesh.
    pub bounds: Aabb,
}

/// What cells need to know of a stored model.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Packed {
    model: ModelRef,
    bounds: [[f32; 3]; 2],
    margin_m: f32,
}

impl From<Packed> for PaletteModel {
    fn from(Packed { model, bounds: [min, max], margin_m }: Packed) -> Self {
        Self { model, bounds: Aabb::new(min.into(), max.into()), margin_m }
    }
}

impl Shape {
    /// An untextured model, with its levels of detail.
    pub fn plain(name: String, geometry: Geometry, material: Material<BakedTexture>) -> Self {
        Self {
            name,
            levels: lod::generated(vec![Surface { geometry, material }], false, &Default::default()),
            dense: None,
        }
    }

    /// A mesh's UVs are quantised over those of all its models, or else are floats for them all. So models are packed
    /// with others that tile about as far: hardly, as far as 16 bits serve, or farther.
    fn uv_class(&self) -> usize {
        let uvs =
            self.levels[0].surfaces.iter().flat_map(|surface| &surface.geometry.vertices).flat_map(|vertex| vertex.uv);
        let most = uvs.fold(0.0, |most: f32, uv| most.max(uv.abs().max_element()));
        [2.0, 8.0].partition_point(|&limit| limit <= most)
    }
}

/// Stores the shapes, and says where each went.
pub(crate) fn pack(store: &Store, shapes: &[Shape]) -> Result<Vec<Packed>> {
    let mut order: Vec<_> = shapes.iter().map(Shape::uv_class).zip(0..).collect();
    order.sort_unstable();
    let mut packed = Vec::new();
    for class in order.chunk_by(|a, b| a.0 == b.0) {
        let mut set = SetBuilder::default();
        let mut members = Vec::new();
        for &(_, shape) in class {
            if !members.is_empty() && !set.has_room_for(&shapes[shape]) {
                packed.extend(members.drain(..).zip(std::mem::take(&mut set).finish(store)?));
            }
            set.add(&shapes[shape]);
            members.push(shape);
        }
        packed.extend(members.into_iter().zip(set.finish(store)?));
    }
    packed.sort_by_key(|&(shape, _)| shape);
    Ok(packed.into_iter().map(|(_, packed)| packed).collect())
}

/// Stores one shape in a set of its own. Also gives, for each of the set's meshes, the first tag of every vertex.
pub(super) fn pack_tagged(store: &Store, shape: &Shape) -> Result<(Packed, Vec<Vec<f32>>)> {
    let mut set = SetBuilder::default();
    set.add(shape);
    let tags = |mesh: &MeshBuilder| mesh.geometry.vertices.iter().map(|vertex| vertex.tags[0]).collect();
    let tags = set.meshes.iter().map(tags).collect();
    Ok((set.finish(store)?[0], tags))
}

#[derive(Default)]
struct SetBuilder {
    set: ModelSet,
    /// One mesh for each level.
    meshes: Vec<MeshBuilder>,
}

#[derive(Default)]
struct MeshBuilder {
    geometry: Geometry,
    first_indices: HashMap<u128, u32>,
}

pub(super) fn index_in<T: PartialEq>(list: &mut Vec<T>, item: T) -> u32 {
    list.iter().position(|other| *other == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    }) as u32
}

impl SetBuilder {
    /// True if its meshes would still have 16-bit indices, which also keeps the pieces that it streams in small. A
    /// dense model has a set to itself.
    fn has_room_for(&self, shape: &Shape) -> bool {
        self.set.hierarchy.is_none()
            && shape.dense.is_none()
            && shape.levels.iter().zip(&self.meshes).all(|(level, mesh)| {
                let more: usize = level.surfaces.iter().map(|surface| surface.geometry.vertices.len()).sum();
                mesh.geometry.vertices.len() + more <= Mesh::MAX_SHORT_VERTICES
            })
    }

    fn add(&mut self, shape: &Shape) {
        let full = shape.dense.as_ref().map_or_else(|| bounds(&shape.levels[0].surfaces), |dense| dense.bounds);
        let mut lods = Vec::new();
        let mut margin_m = 0.0_f32;
        for (mesh, level) in shape.levels.iter().enumerate() {
            self.meshes.resize_with(self.meshes.len().max(mesh + 1), MeshBuilder::default);
            let surfaces = || level.surfaces.iter().filter(|surface| surface.geometry.triangles() > 0);
            lods.push(Lod {
                error_m: level.error_m,
                mesh: mesh as u32,
                parts: surfaces().map(|surface| self.part(mesh, surface)).collect(),
            });
            // The shader moves an imposter's vertices, so they do not count in the margin.
            for surface in surfaces().filter(|surface| surface.material.imposter.is_none()) {
                let reach = surface.geometry.bounds();
                let outside_m = (full.min - reach.min).max(reach.max - full.max).max_element().max(0.0);
                margin_m =
                    margin_m.max(outside_m + surface.material.sway.map_or(0.0, |sway| sway.lean_m + sway.flutter_m));
            }
        }
        if let Some(dense) = &shape.dense {
            self.set.hierarchy = Some(dense.hierarchy);
            lods.insert(0, Lod { error_m: 0.0, ..lods[0].clone() });
        }
        self.set.models.push(Model {
            name: shape.name.clone(),
            bounds: [full.min.into(), full.max.into()],
            margin_m,
            lods,
        });
    }

    fn part(&mut self, mesh: usize, Surface { geometry, material }: &Surface<BakedTexture>) -> Part {
        let numbered = material.with_textures(|texture| Some(index_in(&mut self.set.textures, texture.chain.clone())));
        let mesh = &mut self.meshes[mesh];
        let mut ordered = geometry.optimized(material.alpha.is_blended());
        clear_unread_attributes(&mut ordered, material);
        let first_index = *mesh.first_indices.entry(ordered.hash()).or_insert_with(|| {
            mesh.geometry.append(&ordered);
            (mesh.geometry.indices.len() - ordered.indices.len()) as u32
        });
        Part {
            material: index_in(&mut self.set.materials, MaterialRecord::new(&numbered)),
            first_index,
            index_count: ordered.indices.len() as u32,
            uv_per_m: uv_per_m(geometry, material),
        }
    }

    fn finish(mut self, store: &Store) -> Result<Vec<Packed>> {
        for MeshBuilder { geometry, .. } in self.meshes {
            self.set.meshes.push(store.put(&encode_mesh(&Mesh::new(&geometry.vertices, geometry.indices)))?);
        }
        let set = store.put(&self.set.encode())?;
        let packed = |(index, model): (u32, &Model)| Packed {
            model: ModelRef { set, index },
            bounds: model.bounds,
            margin_m: model.margin_m,
        };
        Ok((0..).zip(&self.set.models).map(packed).collect())
    }
}

/// Zeroes the tangents and UVs that a material's maps do not need, so that a mesh can leave their streams out.
pub(super) fn clear_unread_attributes(geometry: &mut Geometry, material: &Material<BakedTexture>) {
    let reads_second_set = material.maps().into_iter().flatten().any(|map| map.uv_set == 1);
    for vertex in &mut geometry.vertices {
        if material.normal_map.is_none() {
            vertex.tangent = Vec4::ZERO;
        }
        if !reads_second_set {
            vertex.uv[1] = Vec2::ZERO;
        }
    }
}

/// The UV units per metre of the map that is stretched most.
/// It is never 0 for a textured surface, even one whose UVs all pick single texels
/// of a palette.
pub(super) fn uv_per_m(geometry: &Geometry, material: &Material<BakedTexture>) -> f32 {
    let density = |map: &timberline_scene::Map<BakedTexture>| {
        let uv_area = geometry.corners().map(|corners| {
            let [a, b, c]: [Vec2; 3] = corners.map(|corner| corner.uv[map.uv_set as usize]);
            f64::from((b - a).perp_dot(c - a).abs()) / 2.0
        });
        let ratio = uv_area.sum::<f64>() * f64::from(map.uv_transform.matrix2.determinant().abs()) / geometry.area();
        (ratio.sqrt() as f32).max(0.02 / geometry.bounds().size().length()).min(1e12)
    };
    material.maps().into_iter().flatten().map(density).reduce(f32::min).unwrap_or(0.0)
}
