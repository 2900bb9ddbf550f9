//! Gives a tree's coarse levels back the branches that simplification has taken.
//!
//! A branch that is thinner than a level's error collapses to a sliver or is pruned, though it may be many pixels long. Together
//! such branches darken a crown and show through it. Each comes back as a spike of three triangles with the area that it lost, and
//! so with as wide an outline on average.

use glam::Vec3;
use rustc_hash::FxHashMap;
use timberline_import::model::Geometry;
use timberline_scene::Vertex;

use super::pieces::{PositionKey, key, pieces};
use crate::random::mix;

/// A branch is at least this many times as long as it is wide.
const THIN_RATIO: f32 = 6.0;
/// No part of it lies further than this share of its length from the line between its ends.
const MOST_BEND: f32 = 0.25;
/// It is replaced once it has lost this share of its area.
const LOST_SHARE: f32 = 0.4;
/// A spike's triangles.
const SIDES: u32 = 3;

struct Twig {
    /// The thick end and the tip.
    ends: [Vertex; 2],
    area_m2: f32,
}

impl Twig {
    /// `None` unless the piece is about a straight rod.
    fn of(piece: &Geometry) -> Option<Self> {
        let farthest = |from: Vec3| {
            piece
                .vertices
                .iter()
                .copied()
                .max_by(|a, b| from.distance(a.position).total_cmp(&from.distance(b.position)))
        };
        let area_m2 = piece.area() as f32;
        let weighted = |[a, b, c]: [Vec3; 3]| (a + b + c) * (b - a).cross(c - a).length() / 6.0;
        // Most of a tapering rod's area is at its thick end.
        let tip = farthest(piece.positions().map(weighted).sum::<Vec3>() / area_m2)?;
        let base = farthest(tip.position)?;
        let (along, length_m) = (tip.position - base.position).normalize_and_length();
        let is_straight =
            |vertex: &Vertex| (vertex.position - base.position).cross(along).length() < MOST_BEND * length_m;
        let is_thin = length_m * length_m * std::f32::consts::PI > THIN_RATIO * area_m2;
        (is_thin && piece.vertices.iter().all(is_straight)).then_some(Self { ends: [base, tip], area_m2 })
    }

    /// With this area, unless its base would then have a greater radius than `most_m`.
    fn spike(&self, area_m2: f32, most_m: f32) -> Geometry {
        let [base, tip] = self.ends;
        let (along, length_m) = (tip.position - base.position).normalize_and_length();
        let radius_m = (area_m2 / (1.5 * 3.0_f32.sqrt() * length_m)).min(most_m);
        let across = along.any_orthonormal_vector();
        let outward = |sides: f32| across.rotate_axis(along, sides * std::f32::consts::TAU / SIDES as f32);
        let vertex = |mut vertex: Vertex, normal: Vec3, out_m: f32| {
            vertex.position += normal * out_m;
            vertex.normal = normal;
            vertex.tangent = along.cross(normal).extend(1.0);
            vertex
        };
        let ring = (0..SIDES).map(|side| vertex(base, outward(side as f32), radius_m));
        let tips = (0..SIDES).map(|side| vertex(tip, outward(side as f32 + 0.5), 0.0));
        let indices = (0..SIDES).flat_map(|side| [side, (side + 1) % SIDES, SIDES + side]);
        Geometry { vertices: ring.chain(tips).collect(), indices: indices.collect() }
    }
}

/// The branches of one surface of the full model.
#[derive(Default)]
pub(super) struct Twigs {
    all: Vec<Twig>,
    /// The index of the branch that each position belongs to.
    twig_at: FxHashMap<PositionKey, usize>,
}

impl Twigs {
    pub fn find(bark: &Geometry) -> Self {
        let mut twigs = Self::default();
        for indices in pieces(bark) {
            let vertices: Vec<_> = indices.iter().map(|&index| bark.vertices[index as usize]).collect();
            let piece = Geometry { indices: (0..vertices.len() as u32).collect(), vertices };
            if let Some(twig) = Twig::of(&piece) {
                twigs.twig_at.extend(piece.vertices.iter().map(|vertex| (key(vertex.position), twigs.all.len())));
                twigs.all.push(twig);
            }
        }
        twigs
    }

    /// Adds up to `most_triangles` to a level of that surface. Where that is too few, the spikes that stay thicken, by up to `error_m`.
    pub fn regrow(&self, coarse: &mut Geometry, error_m: f32, most_triangles: usize) {
        let mut lost_m2: Vec<_> = self.all.iter().map(|twig| twig.area_m2).collect();
        for [a, b, c] in coarse.positions() {
            if let Some(&twig) = self.twig_at.get(&key(a)) {
                lost_m2[twig] -= (b - a).cross(c - a).length() / 2.0;
            }
        }
        let lost = self.all.iter().zip(lost_m2).filter(|(twig, lost_m2)| *lost_m2 > LOST_SHARE * twig.area_m2);
        let mut lost: Vec<_> = (0..).zip(lost).collect();
        let all_m2: f32 = lost.iter().map(|(_, (_, lost_m2))| lost_m2).sum();
        // The larger the loss, the likelier it is to be made good.
        let rank = |&(index, (_, lost_m2)): &(u64, (&Twig, f32))| (mix(index) >> 40) as f32 / lost_m2;
        lost.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
        lost.truncate(most_triangles / SIDES as usize);
        let kept_m2: f32 = lost.iter().map(|(_, (_, lost_m2))| lost_m2).sum();
        let more_m2 = (all_m2 - kept_m2) / lost.len() as f32;
        lost.iter().for_each(|(_, (twig, lost_m2))| coarse.append(&twig.spike(lost_m2 + more_m2, 2.0 * error_m)));
    }
}
