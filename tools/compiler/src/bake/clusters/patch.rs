//! A cluster while it is being baked.

use rayon::prelude::*;
use timberline_import::model::Geometry;
use timberline_scene::Vertex;
use timberline_spatial::Aabb;

use crate::bake::simplify::{adapter, positions_of};

const MOST_TRIANGLES: usize = 256;
const MOST_VERTICES: usize = 255;

/// A surface is first cut into regions of this many triangles, one for each thread to split.
const REGION_TRIANGLES: usize = 1 << 18;

/// What the baker keeps in a vertex's tags.
pub(super) trait Tags {
    fn set_tags(&mut self, material: u32, position_id: u32);
    /// An index into the baker's materials.
    fn material(&self) -> u32;
    /// The same for all vertices at one position.
    fn position_id(&self) -> u32;
}

impl Tags for Vertex {
    fn set_tags(&mut self, material: u32, position_id: u32) {
        self.tags = [material as f32, f32::from_bits(position_id)];
    }

    fn material(&self) -> u32 {
        self.tags[0] as u32
    }

    fn position_id(&self) -> u32 {
        self.tags[1].to_bits()
    }
}

/// Triangles of one material.
pub(super) struct Patch {
    pub geometry: Geometry,
    /// The group that it was simplified from.
    pub source: Option<u32>,
    pub error_m: f32,
    /// The box around all that it stands for.
    pub reach: Aabb,
    /// Whether its error is so large that a texture's overview is sharp enough.
    pub takes_overviews: bool,
}

impl Patch {
    pub fn material(&self) -> u32 {
        self.geometry.vertices[0].material()
    }

    pub fn reach_of(patches: &[Self]) -> Aabb {
        patches.iter().fold(Aabb::EMPTY, |all, patch| all.union(patch.reach))
    }

    /// The clusters of a surface of the full mesh.
    pub fn leaves(mut surface: Geometry) -> Vec<Self> {
        if surface.triangles() > REGION_TRIANGLES {
            surface.indices = meshopt::spatial_sort_triangles(&surface.indices, &adapter(&positions_of(&surface)));
        }
        let regions = surface.indices.par_chunks(3 * REGION_TRIANGLES);
        let clusters = regions.flat_map_iter(|indices| split(&surface.subset(indices.to_vec())));
        let leaf = |geometry: Geometry| Self {
            reach: geometry.bounds(),
            geometry,
            source: None,
            error_m: 0.0,
            takes_overviews: false,
        };
        clusters.map(leaf).collect()
    }
}

/// Cuts triangles into compact clusters.
pub(super) fn split(geometry: &Geometry) -> Vec<Geometry> {
    let positions = positions_of(geometry);
    let meshlets = meshopt::build_meshlets(&geometry.indices, &adapter(&positions), MOST_VERTICES, MOST_TRIANGLES, 0.0);
    let cluster = |meshlet: meshopt::Meshlet<'_>| Geometry {
        vertices: meshlet.vertices.iter().map(|&index| geometry.vertices[index as usize]).collect(),
        indices: meshlet.triangles.iter().map(|&index| index.into()).collect(),
    };
    meshlets.iter().map(cluster).collect()
}
