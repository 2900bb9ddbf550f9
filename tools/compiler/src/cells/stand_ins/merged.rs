//! Merges the objects that boxes do not fit.

use glam::Vec3;
use meshopt::{SimplifyOptions, SimplifyVertex};
use timberline_format::{Lod, MaterialRecord, Model, ModelRef, ModelSet, PaletteModel, Part, encode_mesh};
use timberline_import::model::Geometry;
use timberline_scene::proxy::{set_vertex_guid, vertex_guid};
use timberline_scene::{Bytes, Mesh, UvRange, VertexStream};

use super::piece::Finish;
use crate::Result;
use crate::bake::{adapter, positions_of};
use crate::output::Store;

/// Positions are rounded to this, which joins the borders that objects share.
const STEP_M: f32 = 1.0 / 32.0;

/// Each model is culled by itself, and has 16-bit indices.
const MODEL_TRIANGLES: usize = 8192;

/// For the normal and the colour, as a change of 1 counts in edges.
const WEIGHTS: [f32; 6] = [0.3, 0.3, 0.3, 1.0, 1.0, 1.0];

pub(super) fn add(all: &mut Geometry, guid: u64, mut object: Geometry) {
    for vertex in &mut object.vertices {
        vertex.position = (vertex.position / STEP_M).round() * STEP_M + Vec3::ZERO;
        set_vertex_guid(vertex, guid);
    }
    object.weld();
    all.append(&object);
}

/// Simplifies by half of `error_m`. Open borders stay, since the next cell may go on from them.
pub(super) fn store(store: &Store, all: Geometry, finish: Finish, error_m: f32) -> Result<Vec<PaletteModel>> {
    let positions = positions_of(&all);
    let attributes = all.vertices.iter().flat_map(|it| [it.normal, it.color.truncate().map(f32::sqrt)]);
    let indices = meshopt::simplify_with_attributes_and_locks(
        &all.indices,
        &adapter(&positions),
        &attributes.flat_map(|it| it.to_array()).collect::<Vec<_>>(),
        &WEIGHTS,
        size_of_val(&WEIGHTS),
        &vec![SimplifyVertex::None; positions.len()],
        0,
        error_m / 2.0,
        SimplifyOptions::ErrorAbsolute | SimplifyOptions::Permissive | SimplifyOptions::LockBorder,
        None,
    );
    let mut material = finish.material();
    material.double_sided = true;
    let mut set = ModelSet { materials: vec![MaterialRecord::new(&material)], ..ModelSet::default() };
    for indices in meshopt::spatial_sort_triangles(&indices, &adapter(&positions)).chunks(3 * MODEL_TRIANGLES) {
        let geometry = all.subset(indices.to_vec()).optimized(false);
        let bounds = geometry.bounds();
        let part = Part { material: 0, first_index: 0, index_count: indices.len() as u32, uv_per_m: 0.0 };
        set.models.push(Model {
            name: Model::STAND_IN.to_owned(),
            bounds: [bounds.min.into(), bounds.max.into()],
            margin_m: 0.0,
            lods: vec![Lod { error_m: 0.0, mesh: set.meshes.len() as u32, parts: vec![part] }],
        });
        set.meshes.push(store.put(&encode_mesh(&with_exact_guids(geometry)))?);
    }
    let file = store.put(&set.encode())?;
    let entry = |(index, model): (u32, &Model)| PaletteModel {
        model: ModelRef { set: file, index },
        bounds: model.aabb(),
        margin_m: 0.0,
    };
    Ok((0..).zip(&set.models).map(entry).collect())
}

/// [`Mesh::new`] would fit the UVs' ranges to the GUIDs, and so round them.
fn with_exact_guids(geometry: Geometry) -> Mesh {
    let mesh = Mesh::new(&geometry.vertices, geometry.indices.clone());
    let half = |shift: u32| geometry.vertices.iter().map(|it| (vertex_guid(it) >> shift) as u32).collect::<Vec<_>>();
    let stream = |stream| -> Bytes {
        match stream {
            VertexStream::FirstUvs => half(0),
            VertexStream::SecondUvs => half(32),
            _ => bytemuck::pod_collect_to_vec(mesh.stream(stream)),
        }
        .into()
    };
    let ranges = [UvRange { min: [0.0; 2], size: [1.0; 2] }; 2];
    Mesh::compacted(VertexStream::ALL.map(stream), geometry.indices, ranges).expect("it was a mesh")
}
