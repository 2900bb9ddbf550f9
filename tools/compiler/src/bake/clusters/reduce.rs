//! Halves the triangles of one group.

use std::collections::BTreeMap;

use glam::{Vec2, Vec3, Vec4};
use meshopt::{SimplifyOptions, SimplifyVertex};
use rustc_hash::FxHashMap;
use timberline_import::model::Geometry;
use timberline_scene::Vertex;
use timberline_spatial::Aabb;

use super::materials::Materials;
use super::patch::{Patch, Tags, split};
use crate::bake::pieces::{area_vector, pieces};
use crate::bake::simplify::{adapter, positions_of};

/// A group that keeps more than this share of its triangles counts as stuck.
const MOST_KEPT: f32 = 0.75;

/// A change of 1 in an attribute counts as moving a vertex by this many edges.
const NORMAL_WEIGHT: f32 = 0.12;
const COLOR_WEIGHT: f32 = 1.0;
/// Greater weights drown the error in rounding.
const MOST_UV_WEIGHT: f32 = 32.0;

/// The errors of two rounds add under this norm: 1 would have both at their worst in one place, and 2 independent.
const ERROR_NORM: f32 = 1.5;

/// The error of putting textures into the vertices, in edges: it shows from about three pixels an edge.
const PAINT_ERROR: f32 = 0.35;

/// A thin piece keeps this share of its area, for as long as it is the second times as long as the error.
const THIN_AREA_KEPT: f32 = 0.85;
const VISIBLE_LENGTH: f32 = 4.0;

/// A level that has moved a neighbour's border or lost thin pieces has at least this share of the model's size as its error.
const LAST_RESORT_ERROR: f32 = 1.0 / 64.0;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lock {
    Free,
    /// Another group has the position too.
    Border,
    /// Another model may have it.
    Neighbour,
}

pub(super) struct Reducer<'a> {
    pub materials: &'a Materials,
    /// By position id.
    pub lock_of: &'a (dyn Fn(u32) -> Lock + Sync),
    /// Set once a whole round has been stuck.
    pub is_last_resort: bool,
    /// The model's diagonal.
    pub size_m: f32,
}

fn area_m2(corners: [Vec3; 3]) -> f32 {
    area_vector(corners).length()
}

/// The edge of the triangle that a random point of the surface lies in.
fn usual_edge_m(geometry: &Geometry) -> f32 {
    let sums = geometry.positions().map(area_m2).map(|area| Vec2::new(area * (2.0 * area).sqrt(), area)).sum::<Vec2>();
    sums.x / sums.y.max(f32::MIN_POSITIVE)
}

impl Reducer<'_> {
    /// The coarser patches, all with one error. `None` if the group is stuck.
    pub fn reduce(&self, members: &[Patch]) -> Option<Vec<Patch>> {
        let mut geometry = Geometry::default();
        members.iter().for_each(|patch| geometry.append(&patch.geometry));
        geometry.weld();
        let mut least_m = 0.0;
        let mut halved = self.halve(&geometry, false);
        // A scan's texture is many small charts, whose seams soon are all the edges that are left.
        if halved.is_none() && members.iter().any(|patch| self.materials.may_paint(patch.material())) {
            if members.iter().any(|patch| self.materials.is_textured(patch.material())) {
                least_m = usual_edge_m(&geometry) * PAINT_ERROR;
            }
            self.paint(&mut geometry);
            halved = self.halve(&geometry, false);
        }
        if halved.is_none() && self.is_last_resort {
            least_m = least_m.max(self.size_m * LAST_RESORT_ERROR);
            halved = self.halve(&geometry, true);
        }
        let (indices, added_m) = halved?;

        let mut by_material = BTreeMap::<u32, Vec<u32>>::new();
        for triangle in indices.as_chunks::<3>().0 {
            by_material.entry(geometry.vertices[triangle[0] as usize].material()).or_default().extend(triangle);
        }
        let surface = |(material, indices): (u32, Vec<u32>)| {
            let mut surface = geometry.subset(indices);
            surface.vertices.iter_mut().for_each(|vertex| vertex.set_tags(material, vertex.position_id()));
            surface
        };
        let surfaces: Vec<_> = by_material.into_iter().map(surface).collect();
        let before_m = members.iter().map(|patch| patch.error_m).fold(0.0, f32::max);
        let sum_m = (before_m.powf(ERROR_NORM) + added_m.powf(ERROR_NORM)).powf(ERROR_NORM.recip());
        let mut error_m = sum_m.max(least_m).max(self.size_m * 1e-7);
        let overviews: Vec<_> = surfaces.iter().filter_map(|surface| self.materials.overview(surface)).collect();
        let texel_m = overviews.iter().map(|overview| overview.texel_m).fold(0.0, f32::max);
        if overviews.iter().any(|overview| overview.is_needed) {
            error_m = error_m.max(texel_m);
        }
        let reach = Patch::reach_of(members);
        let patch = |geometry| Patch { geometry, source: None, error_m, reach, takes_overviews: error_m >= texel_m };
        Some(surfaces.iter().flat_map(split).map(patch).collect())
    }

    /// The triangles that are left, and the error that they add.
    fn halve(&self, geometry: &Geometry, is_reckless: bool) -> Option<(Vec<u32>, f32)> {
        let vertices = &geometry.vertices;
        let mut firsts = FxHashMap::<u32, (&Vertex, bool)>::default();
        for vertex in vertices {
            let (first, is_seam) = firsts.entry(vertex.position_id()).or_insert((vertex, false));
            *is_seam |= first.material() != vertex.material()
                || first.uv != vertex.uv && self.materials.is_textured(vertex.material());
        }
        let flag = |vertex: &Vertex| match (self.lock_of)(vertex.position_id()) {
            Lock::Border => SimplifyVertex::Lock,
            Lock::Neighbour if !is_reckless => SimplifyVertex::Lock,
            _ if firsts[&vertex.position_id()].1 => SimplifyVertex::Protect,
            _ => SimplifyVertex::None,
        };
        let uv_edge =
            geometry.corners().map(|[a, b, _]| a.uv[0].distance(b.uv[0])).sum::<f32>() / geometry.triangles() as f32;
        let uv_weight = (1.0 / uv_edge).min(MOST_UV_WEIGHT);
        let attributes = |vertex: &Vertex| {
            let color = vertex.color.truncate().clamp(Vec3::ZERO, Vec3::ONE).map(f32::sqrt);
            let is_textured = self.materials.is_textured(vertex.material());
            let uv = if is_textured { vertex.uv[0] - vertices[0].uv[0] } else { Vec2::ZERO };
            let normal = if self.materials.is_unlit(vertex.material()) { Vec3::ZERO } else { vertex.normal };
            [normal.x, normal.y, normal.z, color.x, color.y, color.z, uv.x, uv.y]
        };
        let weights = [[NORMAL_WEIGHT; 3].as_slice(), &[COLOR_WEIGHT; 3], &[uv_weight; 2]].concat();
        let mut error_m = 0.0;
        let mut indices = meshopt::simplify_with_attributes_and_locks(
            &geometry.indices,
            &adapter(&positions_of(geometry)),
            vertices.iter().map(attributes).collect::<Vec<_>>().as_flattened(),
            &weights,
            size_of_val(&weights[..]),
            &vertices.iter().map(flag).collect::<Vec<_>>(),
            geometry.triangles() / 2 * 3,
            f32::MAX,
            SimplifyOptions::ErrorAbsolute | SimplifyOptions::Permissive,
            Some(&mut error_m),
        );
        if !is_reckless {
            restore_thin_pieces(geometry, &mut indices, error_m);
        }
        let kept = indices.len() as f32 / geometry.indices.len() as f32;
        (kept > 0.0 && kept <= MOST_KEPT && error_m.is_finite()).then_some((indices, error_m))
    }

    /// Puts the colours of materials and textures into the vertices, so that one material serves and no seam is left.
    fn paint(&self, geometry: &mut Geometry) {
        let mut sums = FxHashMap::<u32, Vec4>::default();
        for corners in geometry.corners() {
            let Some(albedo) = self.materials.albedo(corners[0].material()) else { continue };
            let color = albedo.of_triangle(corners);
            let weight = area_m2(corners.map(|corner| corner.position)).max(f32::MIN_POSITIVE);
            for corner in corners {
                *sums.entry(corner.position_id()).or_default() +=
                    (color * corner.color.truncate()).extend(1.0) * weight;
            }
        }
        for vertex in geometry.vertices.iter_mut().filter(|vertex| self.materials.albedo(vertex.material()).is_some()) {
            vertex.color = sums.get(&vertex.position_id()).map_or(vertex.color, |sum| sum / sum.w);
            vertex.uv = [Vec2::ZERO; 2];
            vertex.tangent = Vec4::ZERO;
            vertex.set_tags(self.materials.painted(), vertex.position_id());
        }
        geometry.weld();
    }
}

/// The simplifier measures how far surfaces move sideways, so to it a lost pole is an error of the pole's width. This puts
/// back each such piece as it was.
fn restore_thin_pieces(geometry: &Geometry, indices: &mut Vec<u32>, error_m: f32) {
    let position = |index: u32| geometry.vertices[index as usize].position;
    let area_of = |triangle: &[u32; 3]| area_m2(triangle.map(position));
    let pieces = pieces(geometry);
    let mut piece_of = vec![0; geometry.vertices.len()];
    pieces.iter().enumerate().for_each(|(number, piece)| piece.iter().for_each(|&at| piece_of[at as usize] = number));
    let mut kept_m2 = vec![0.0; pieces.len()];
    indices.as_chunks().0.iter().for_each(|it: &[u32; 3]| kept_m2[piece_of[it[0] as usize]] += area_of(it));
    let is_lost = |(piece, kept_m2): (&Vec<u32>, f32)| {
        let length_m = Aabb::around(piece.iter().map(|&index| position(index))).size().length();
        let whole_m2: f32 = piece.as_chunks().0.iter().map(area_of).sum();
        length_m * length_m > 4.0 * whole_m2
            && length_m > VISIBLE_LENGTH * error_m
            && kept_m2 < whole_m2 * THIN_AREA_KEPT
    };
    let lost: Vec<bool> = pieces.iter().zip(kept_m2).map(is_lost).collect();
    let others = indices.as_chunks::<3>().0.iter().filter(|triangle| !lost[piece_of[triangle[0] as usize]]).flatten();
    let restored = pieces.iter().zip(&lost).filter(|(_, is_lost)| **is_lost).flat_map(|(piece, _)| piece);
    *indices = others.chain(restored).copied().collect();
}
