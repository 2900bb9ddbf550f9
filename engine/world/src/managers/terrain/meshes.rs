//! The grids that all ground is drawn with.

use std::sync::Arc;

use glam::{UVec2, Vec2, Vec3};
use timberline_format::landscape::PATCH_QUADS;
use timberline_scene::{Mesh, MeshId, MeshPart, Payload, Vertex};

use crate::stream::{Cost, Files, Key, Loaded, Priority, Stream};

/// Counter-clockwise from the south-west.
const CORNERS: [UVec2; 4] = [UVec2::ZERO, UVec2::X, UVec2::ONE, UVec2::Y];

/// Each ring of the plain is four times as wide as the last, from 4 m to 4,000 km. One vast quad would lose its depth
/// and texture coordinates to rounding where the near plane cuts it.
const PLAIN_RINGS: u32 = 11;

/// On the curved Earth it has this many sectors, and this many rings that each are as deep as a sector is wide.
const CURVED_SECTORS: u32 = 32;
const CURVED_RINGS: u32 = 76;

/// A patch that is level is drawn with quads that are this many times as wide.
pub(super) const COARSE_STEP: u32 = 4;

/// With a flat plain, and with a curved one.
const MOST_BYTES: [u64; 2] = [80 << 10, 160 << 10];

pub(super) struct Meshes {
    pub id: MeshId,
    /// A square of quads, and then the skirt of each of its sides, which hides the cracks between levels.
    patch: MeshPart,
    /// The same from fewer of its vertices.
    coarse_patch: MeshPart,
    /// Rings around the origin.
    pub plain: MeshPart,
}

impl Meshes {
    pub fn want(stream: &mut Stream<'_>) -> Option<Arc<Self>> {
        let is_curved = stream.index().description.settings.planet_radius_m().is_some();
        let bytes = MOST_BYTES[usize::from(is_curved)];
        let cost = Cost { kept_bytes: 0, passing_bytes: bytes, gpu_bytes: bytes + 2 * stream.costs().granule_bytes };
        let job = || move |_: &Files| Ok(Self::build(is_curved));
        stream.want(Key::from(u128::from(is_curved)), Priority::HIGHEST, cost, job).ok()
    }

    /// The parts that draw a patch with skirts on some of its south, east, north and west sides.
    pub fn patch_parts(&self, is_coarse: bool, has_skirt: [bool; 4]) -> impl Iterator<Item = MeshPart> {
        let (whole, quads) =
            if is_coarse { (self.coarse_patch, PATCH_QUADS / COARSE_STEP) } else { (self.patch, PATCH_QUADS) };
        let side_indices = quads * 6;
        let surface_indices = whole.index_count - 4 * side_indices;
        // The skirts that follow the surface with no gap are drawn in one part with it.
        let joined = has_skirt.iter().take_while(|&&has| has).count() as u32;
        let surface = MeshPart { index_count: surface_indices + joined * side_indices, ..whole };
        let others = (joined..4).filter(move |&side| has_skirt[side as usize]);
        let skirt = move |side| MeshPart {
            first_index: whole.first_index + surface_indices + side * side_indices,
            index_count: side_indices,
        };
        std::iter::once(surface).chain(others.map(skirt))
    }

    fn build(is_curved: bool) -> Loaded<Self> {
        let mut points = patch_points();
        let mut indices = Vec::new();
        let mut part = |add: &mut dyn FnMut(&mut Vec<u32>)| {
            let first_index = indices.len() as u32;
            add(&mut indices);
            MeshPart { first_index, index_count: indices.len() as u32 - first_index }
        };
        let patch = part(&mut |indices| add_patch(indices, 1));
        let coarse_patch = part(&mut |indices| add_patch(indices, COARSE_STEP));
        let plain = part(&mut |indices| (if is_curved { add_curved_plain } else { add_plain })(&mut points, indices));
        let vertices: Vec<_> = points.into_iter().map(|point| Vertex::new(point, Vec3::Z)).collect();
        let id = MeshId::unique();
        Loaded::new(Self { id, patch, coarse_patch, plain }, [Payload::Mesh(id, Mesh::new(&vertices, indices))])
    }
}

fn quad(indices: &mut Vec<u32>, [a, b, c, d]: [u32; 4]) {
    indices.extend([a, b, c, a, c, d]);
}

const EDGE_VERTICES: u32 = PATCH_QUADS + 1;
const RIM_VERTICES: u32 = 4 * PATCH_QUADS;

/// The vertex so many quads along a patch's rim.
fn on_rim(quads: u32) -> UVec2 {
    let (side, along) = ((quads / PATCH_QUADS) as usize, quads % PATCH_QUADS);
    CORNERS[side % 4] * (PATCH_QUADS - along) + CORNERS[(side + 1) % 4] * along
}

/// The surface's, row by row, and then the feet of the skirts, which have a Z of 1.
fn patch_points() -> Vec<Vec3> {
    let surface = (0..EDGE_VERTICES * EDGE_VERTICES).map(|at| UVec2::new(at % EDGE_VERTICES, at / EDGE_VERTICES));
    let feet = (0..RIM_VERTICES).map(|quads| on_rim(quads).as_vec2().extend(1.0));
    surface.map(|at| at.as_vec2().extend(0.0)).chain(feet).collect()
}

/// It uses every `step`th vertex.
fn add_patch(indices: &mut Vec<u32>, step: u32) {
    const STRIP: u32 = 8;
    let index = |at: UVec2| at.y * EDGE_VERTICES + at.x;
    let quads = PATCH_QUADS / step;
    // In narrow strips, so that a row's vertices are still in the GPU's cache for the next row.
    for count in 0..quads * quads {
        let at = UVec2::new(count / (STRIP * quads) * STRIP + count % STRIP, count / STRIP % quads);
        quad(indices, CORNERS.map(|corner| index((at + corner) * step)));
    }
    let foot = |quads: u32| EDGE_VERTICES * EDGE_VERTICES + quads % RIM_VERTICES;
    for first in (0..RIM_VERTICES).step_by(step as usize) {
        quad(indices, [foot(first), foot(first + step), index(on_rim(first + step)), index(on_rim(first))]);
    }
}

fn add_plain(points: &mut Vec<Vec3>, indices: &mut Vec<u32>) {
    let first = points.len() as u32;
    quad(indices, [0, 1, 2, 3].map(|corner| first + corner));
    for ring in 0..PLAIN_RINGS {
        let outer = points.len() as u32;
        points.extend(
            CORNERS.map(|corner| ((corner.as_vec2() - Vec2::splat(0.5)) * (4 << (2 * ring)) as f32).extend(0.0)),
        );
        for (side, next) in (0..4).map(|side| (side, (side + 1) % 4)).filter(|_| ring > 0) {
            quad(indices, [outer + side, outer + next, outer - 4 + next, outer - 4 + side]);
        }
    }
}

fn add_curved_plain(points: &mut Vec<Vec3>, indices: &mut Vec<u32>) {
    let step = std::f32::consts::TAU / CURVED_SECTORS as f32;
    let middle = points.len() as u32;
    points.push(Vec3::ZERO);
    for ring in 0..CURVED_RINGS {
        let outer = points.len() as u32;
        let radius_m = 4.0 * (1.0 + step).powi(ring as i32);
        points
            .extend((0..CURVED_SECTORS).map(|sector| (Vec2::from_angle(step * sector as f32) * radius_m).extend(0.0)));
        for (own, next) in (0..CURVED_SECTORS).map(|sector| (outer + sector, outer + (sector + 1) % CURVED_SECTORS)) {
            match ring {
                0 => indices.extend([middle, own, next]),
                _ => quad(indices, [own, next, next - CURVED_SECTORS, own - CURVED_SECTORS]),
            }
        }
    }
}
