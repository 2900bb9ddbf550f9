//! One surface through meshoptimizer's simplifier.

use glam::Vec3;
use meshopt::{SimplifyOptions, SimplifyVertex, VertexDataAdapter};
use rustc_hash::FxHashMap;
use timberline_import::model::{Geometry, Surface};
use timberline_scene::Vertex;

use super::constraints::Constraints;
use super::pieces::key;
use super::texture::BakedTexture;

pub(crate) fn adapter(positions: &[[f32; 3]]) -> VertexDataAdapter<'_> {
    VertexDataAdapter::new(bytemuck::cast_slice(positions), 12, 0).expect("whole positions")
}

pub(crate) fn positions_of(geometry: &Geometry) -> Vec<[f32; 3]> {
    geometry.vertices.iter().map(|vertex| vertex.position.into()).collect()
}

pub(super) fn is_textured(surface: &Surface<BakedTexture>) -> bool {
    surface.material.maps().iter().any(|map| map.is_some())
}

/// A surface's vertices in the form that the simplifier takes.
#[derive(Clone)]
pub(super) struct Simplifier {
    positions: Vec<[f32; 3]>,
    /// Normal, colour, and then the skin's bend with the UV.
    attributes: Vec<[[f32; 3]; 3]>,
    /// For each vertex, the allowed error up to which it is locked, and whether it lies on a UV seam.
    flags: Vec<(f32, bool)>,
    is_textured: bool,
    is_skinned: bool,
}

impl Simplifier {
    pub fn new(surface: &Surface<BakedTexture>, constraints: &Constraints) -> Self {
        let vertices = &surface.geometry.vertices;
        let attributes = |vertex: &Vertex| {
            let color = vertex.color.truncate().clamp(Vec3::ZERO, Vec3::ONE);
            [vertex.normal.into(), color.into(), [vertex.tags[1], vertex.uv[0].x, vertex.uv[0].y]]
        };
        let mut first_uv = FxHashMap::default();
        let flags = |vertex: &Vertex| {
            let first = *first_uv.entry(key(vertex.position)).or_insert(vertex.uv[0]);
            (constraints.locked_until_m(vertex.position), first.distance(vertex.uv[0]) > 0.02)
        };
        Self {
            positions: positions_of(&surface.geometry),
            attributes: vertices.iter().map(attributes).collect(),
            flags: vertices.iter().map(flags).collect(),
            is_textured: is_textured(surface),
            is_skinned: vertices.iter().any(|vertex| vertex.tags[1] != 0.0),
        }
    }

    /// As few triangles as `budget_m` of further error allows, and the error that they add. `allowed_m` is the level's
    /// whole error, which decides the locks.
    pub fn run(
        &self,
        indices: &[u32],
        budget_m: f32,
        allowed_m: f32,
        leafy: bool,
        keep_seams: bool,
    ) -> (Vec<u32>, f32) {
        if indices.is_empty() {
            return (Vec::new(), 0.0);
        }
        // Bark is often mirrored from ring to ring of a straight trunk, and without those rings it smears into streaks.
        let uv_weight = if keep_seams && self.is_textured { 0.5 } else { 0.0 };
        let normal_weight = if leafy || !keep_seams { 0.02 } else { 0.15 };
        let bend_weight = if self.is_skinned { 0.3 } else { 0.0 };
        let weights = [[normal_weight; 3], [0.4; 3], [bend_weight, uv_weight, uv_weight]];
        // Collapses may cross creases, or a flat-shaded model could not be simplified at all. UV seams are protected.
        let lock = |&(locked_until_m, is_on_seam): &(f32, bool)| match is_on_seam && keep_seams {
            _ if allowed_m < locked_until_m => SimplifyVertex::Lock,
            true => SimplifyVertex::Protect,
            false => SimplifyVertex::None,
        };
        let mut error_m = 0.0;
        let indices = meshopt::simplify_with_attributes_and_locks(
            indices,
            &adapter(&self.positions),
            self.attributes.as_flattened().as_flattened(),
            weights.as_flattened(),
            size_of_val(&weights),
            &self.flags.iter().map(lock).collect::<Vec<_>>(),
            0,
            budget_m,
            SimplifyOptions::ErrorAbsolute | SimplifyOptions::Prune | SimplifyOptions::Permissive,
            Some(&mut error_m),
        );
        (indices, error_m.min(budget_m))
    }
}
