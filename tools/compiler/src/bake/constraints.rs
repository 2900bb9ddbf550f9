//! What simplification must leave alone, because a small error there is plain to see: borders that would open, thin parts
//! that would vanish, and markings that would sink into the surface under them.

use glam::Vec3;
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};
use rustc_hash::{FxHashMap, FxHashSet};
use timberline_import::model::Geometry;
use timberline_spatial::Aabb;

use super::pieces::{PositionKey, area_vector, border_edges, is_rod, key, pieces};

/// A thin part or a marking is protected while it is this many times as long as the allowed error, which is about a pixel.
const VISIBLE_LENGTH: f32 = 4.0;
/// The share of its area that a thin piece keeps.
const THIN_AREA_KEPT: f32 = 0.8;
/// A marking lies within this share of the model's size of the surface under it.
const MARKING_GAP: f32 = 0.005;

/// A connected piece of a surface.
struct Piece {
    surface: usize,
    triangles: Vec<[Vec3; 3]>,
    area_m2: f32,
    length_m: f32,
    /// The greatest `locked_until_m` of its vertices.
    locked_until_m: f32,
}

/// The constraints on the solid surfaces of one model.
#[derive(Default)]
pub(super) struct Constraints {
    pieces: Vec<Piece>,
    /// For each surface, the piece that each position belongs to.
    piece_at: Vec<FxHashMap<PositionKey, u32>>,
    /// The allowed error from which a vertex is free again.
    locked_until_m: FxHashMap<PositionKey, f32>,
}

impl Constraints {
    /// `solids` has `None` for leaf cards. `shared` are the vertices at which the model meets others. Under leaves only
    /// borders count, since twigs come back as spikes.
    pub fn new(solids: &[Option<&Geometry>], shared: &FxHashSet<PositionKey>, frame: &Aabb, leafy: bool) -> Self {
        let mut constraints = Self::default();
        constraints.lock_borders(solids, shared, frame, leafy);
        for (surface, geometry) in solids.iter().enumerate() {
            let mut piece_at = FxHashMap::default();
            for (geometry, indices) in
                geometry.iter().flat_map(|it| pieces(it).into_iter().map(move |piece| (it, piece)))
            {
                let position = |index: u32| geometry.vertices[index as usize].position;
                piece_at.extend(indices.iter().map(|&index| (key(position(index)), constraints.pieces.len() as u32)));
                let triangles: Vec<_> = indices.as_chunks::<3>().0.iter().map(|it| it.map(position)).collect();
                constraints.pieces.push(Piece {
                    surface,
                    area_m2: triangles.iter().map(|&triangle| area_vector(triangle).length()).sum(),
                    length_m: if leafy { 0.0 } else { Aabb::around(triangles.concat()).size().length() },
                    triangles,
                    locked_until_m: 0.0,
                });
            }
            constraints.piece_at.push(piece_at);
        }
        if !leafy {
            constraints.lock_markings(frame.size().length() * MARKING_GAP);
        }
        for piece in &mut constraints.pieces {
            let corners = std::mem::take(&mut piece.triangles).into_iter().flatten();
            let locks = corners.filter_map(|corner| constraints.locked_until_m.get(&key(corner)).copied());
            piece.locked_until_m = locks.fold(0.0, f32::max);
        }
        constraints
    }

    /// Locks the borders between materials, those shared with other meshes, and those along the sides of the model's box,
    /// where the next tile may be placed.
    fn lock_borders(
        &mut self,
        solids: &[Option<&Geometry>],
        shared: &FxHashSet<PositionKey>,
        frame: &Aabb,
        leafy: bool,
    ) {
        let size = frame.size();
        let is_on_side = |[from, to]: [Vec3; 2]| {
            let mut sides = [0, 1].into_iter().flat_map(|axis| [(axis, frame.min[axis]), (axis, frame.max[axis])]);
            sides.any(|(axis, side)| size[axis] > size.max_element() * 0.02 && from[axis] == side && to[axis] == side)
        };
        let mut first_surface = FxHashMap::default();
        for (surface, geometry) in solids.iter().enumerate() {
            for edge in geometry.map(border_edges).unwrap_or_default() {
                for end in edge.map(key) {
                    let joins_materials = *first_surface.entry(end).or_insert(surface) != surface;
                    if joins_materials || shared.contains(&end) || !leafy && is_on_side(edge) {
                        self.locked_until_m.insert(end, f32::INFINITY);
                    }
                }
            }
        }
    }

    /// Locks each piece that mostly lies just over another, together with the triangles under it. Simplified apart, the
    /// two would cut through each other.
    fn lock_markings(&mut self, gap_m: f32) {
        // A marking is a sheet, whose triangles face mostly one way.
        let is_sheet = |piece: &Piece| {
            piece.triangles.iter().map(|&it| area_vector(it)).sum::<Vec3>().length() > piece.area_m2 * 0.3
        };
        let largest_m2 = self.pieces.iter().map(|piece| piece.area_m2).fold(0.0, f32::max);
        let sheets: Vec<_> = self.pieces.iter().filter(|piece| piece.area_m2 < largest_m2 && is_sheet(piece)).collect();
        if sheets.is_empty() {
            return;
        }
        let boxed = self.pieces.iter().flat_map(|piece| {
            piece.triangles.iter().map(move |triangle| {
                let bounds = Aabb::around(*triangle);
                GeomWithData::new(
                    Rectangle::from_corners(bounds.min.to_array(), bounds.max.to_array()),
                    (piece, triangle),
                )
            })
        });
        let tree = RTree::bulk_load(boxed.collect());
        // A heap of triangles at one spot would otherwise take quadratic time.
        let mut tests_left = 64 * tree.size() + 100_000;
        for sheet in sheets {
            let mut under = Vec::new();
            let mut lying_m2 = 0.0;
            let mut free_m2 = 0.0;
            for &triangle in &sheet.triangles {
                let bounds = Aabb::around(triangle);
                let reach = AABB::from_corners((bounds.min - gap_m).to_array(), (bounds.max + gap_m).to_array());
                let near = tree.locate_in_envelope_intersecting(reach).take(tests_left).inspect(|_| tests_left -= 1);
                let found = near.map(|it| it.data).filter(|(base, it)| {
                    let looks_different = base.surface != sheet.surface || base.area_m2 > 2.0 * sheet.area_m2;
                    base.area_m2 > sheet.area_m2 && looks_different && lies_on(triangle, **it, gap_m)
                });
                let before = under.len();
                under.extend(found.map(|(_, base)| base));
                *(if under.len() > before { &mut lying_m2 } else { &mut free_m2 }) += area_vector(triangle).length();
                if free_m2 > sheet.area_m2 / 2.0 {
                    break;
                }
            }
            if lying_m2 >= free_m2 {
                for &corner in under.into_iter().chain(&sheet.triangles).flatten() {
                    let until_m = self.locked_until_m.entry(key(corner)).or_default();
                    *until_m = until_m.max(sheet.length_m / VISIBLE_LENGTH);
                }
            }
        }
    }

    /// The allowed error up to which a vertex must stay.
    pub fn locked_until_m(&self, position: Vec3) -> f32 {
        self.locked_until_m.get(&key(position)).copied().unwrap_or(0.0)
    }

    /// `simplified` indexes the vertices of `before`, a level of the surface with this index. Each piece that has lost
    /// too much in it gets its triangles from `before` again.
    pub fn restore(&self, surface: usize, before: &Geometry, simplified: &mut Vec<u32>, allowed_m: f32) {
        let is_locked = |piece: &Piece| allowed_m < piece.locked_until_m;
        let is_thin =
            |piece: &Piece| is_rod(piece.length_m, piece.area_m2) && piece.length_m > VISIBLE_LENGTH * allowed_m;
        if simplified.len() == before.indices.len()
            || !self.pieces.iter().any(|piece| piece.surface == surface && (is_locked(piece) || is_thin(piece)))
        {
            return;
        }
        let position = |index: u32| before.vertices[index as usize].position;
        let piece_of = |triangle: &[u32; 3]| self.piece_at[surface][&key(position(triangle[0]))];
        let mut areas_m2 = FxHashMap::<u32, f32>::default();
        for triangle in simplified.as_chunks::<3>().0 {
            *areas_m2.entry(piece_of(triangle)).or_default() += area_vector(triangle.map(position)).length();
        }
        let has_lost = |index: u32| {
            let piece = &self.pieces[index as usize];
            let area_m2 = areas_m2.get(&index).copied().unwrap_or(0.0);
            // Pruning takes no notice of locks.
            is_locked(piece) && area_m2 == 0.0 || is_thin(piece) && area_m2 < piece.area_m2 * THIN_AREA_KEPT
        };
        if !(0..).zip(&self.pieces).any(|(index, piece)| piece.surface == surface && has_lost(index)) {
            return;
        }
        let is_lost = |triangle: &&[u32; 3]| has_lost(piece_of(triangle));
        let kept = simplified.as_chunks::<3>().0.iter().filter(|triangle| !is_lost(triangle));
        *simplified = kept.chain(before.indices.as_chunks::<3>().0.iter().filter(is_lost)).flatten().copied().collect();
    }
}

/// Whether `top` faces the same way as `base`, overlaps it, and is within `gap_m` of it.
fn lies_on(top: [Vec3; 3], base: [Vec3; 3], gap_m: f32) -> bool {
    let normal = area_vector(base).normalize_or_zero();
    let heights = Vec3::from(top.map(|corner| (corner - base[0]).dot(normal)));
    // Two triangles overlap unless one lies wholly outside an edge of the other.
    let separates = |[a, b, c]: [Vec3; 3], other: [Vec3; 3]| {
        [(a, b), (b, c), (c, a)]
            .iter()
            .any(|&(from, to)| other.iter().all(|&it| (to - from).cross(it - from).dot(normal) <= 0.0))
    };
    area_vector(top).normalize_or_zero().dot(normal) > 0.95
        && heights.min_element() <= gap_m
        && heights.max_element() >= -gap_m
        && !separates(top, base)
        && !separates(base, top)
}
