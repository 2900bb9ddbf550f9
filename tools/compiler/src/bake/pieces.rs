//! The connected pieces of a mesh, and its open borders.

use glam::Vec3;
use rustc_hash::{FxHashMap, FxHashSet};
use timberline_import::model::Geometry;

/// The least length of a thin piece, in its own widths.
const THIN_RATIO: f32 = 6.0;

/// A position as the key of a map. Simplification never moves a vertex, so a key holds through every level.
pub(super) type PositionKey = [u32; 3];

pub(super) fn key(position: Vec3) -> PositionKey {
    // Adding zero makes -0 and 0 the same bits.
    (position + 0.0).to_array().map(f32::to_bits)
}

/// A triangle's normal, with its area as the length.
pub(super) fn area_vector([a, b, c]: [Vec3; 3]) -> Vec3 {
    (b - a).cross(c - a) / 2.0
}

/// Whether a piece is [`THIN_RATIO`] times as long as a rod of its area is wide.
pub(super) fn is_rod(length_m: f32, area_m2: f32) -> bool {
    length_m > THIN_RATIO * (area_m2 / (std::f32::consts::PI * length_m))
}

/// For each vertex, the first one at its position.
fn first_at_position(geometry: &Geometry) -> Vec<u32> {
    let mut first = FxHashMap::default();
    (0..).zip(&geometry.vertices).map(|(index, vertex)| *first.entry(key(vertex.position)).or_insert(index)).collect()
}

/// The indices of each connected piece's triangles.
pub(super) fn pieces(geometry: &Geometry) -> Vec<Vec<u32>> {
    fn root(parents: &mut [u32], mut at: u32) -> u32 {
        while parents[at as usize] != at {
            parents[at as usize] = parents[parents[at as usize] as usize];
            at = parents[at as usize];
        }
        at
    }
    let mut parents = first_at_position(geometry);
    let triangles = geometry.indices.as_chunks::<3>().0;
    for triangle in triangles {
        let [a, b, c] = triangle.map(|index| root(&mut parents, index));
        parents[b as usize] = a;
        parents[c as usize] = a;
    }
    let mut pieces = vec![Vec::new(); parents.len()];
    triangles.iter().for_each(|triangle| pieces[root(&mut parents, triangle[0]) as usize].extend(triangle));
    pieces.retain(|piece| !piece.is_empty());
    pieces
}

/// The edges that have a triangle on only one side.
pub(super) fn border_edges(geometry: &Geometry) -> Vec<[Vec3; 2]> {
    let first = first_at_position(geometry);
    let edges = || {
        let triangles = geometry.indices.as_chunks::<3>().0.iter().map(|it| it.map(|index| first[index as usize]));
        triangles.flat_map(|[a, b, c]| [[a, b], [b, c], [c, a]])
    };
    let all: FxHashSet<_> = edges().collect();
    let open = edges().filter(|&[from, to]| !all.contains(&[to, from]));
    open.map(|ends| ends.map(|index| geometry.vertices[index as usize].position)).collect()
}
