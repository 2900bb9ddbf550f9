//! Gives a tree's coarse levels back the branches that simplification has taken.
//!
//! A branch that is thinner than a level's error collapses to a sliver or is pruned, though it may be many pixels long. Together
//! such branches darken a crown and show through it. Each comes back as a spike of three triangles with the area that it had, and
//! so with as wide an outline on average.

use glam::Vec3;
use rustc_hash::{FxHashMap, FxHashSet};
use timberline_import::model::Geometry;
use timberline_scene::Vertex;
use timberline_spatial::Aabb;

use super::pieces::{PositionKey, area_vector, is_rod, key, pieces};
use crate::random::mix;

/// No part of a branch lies further than this share of its length from the line between its ends.
const MOST_BEND: f32 = 0.25;
/// It is replaced once it has less than this share of its area.
const LEAST_SHARE: f32 = 0.6;
/// That may take out a bend of this many times the level's error.
const STRAIGHTENED: f32 = 4.0;
/// A spike is at most this many times as wide as its branch. Most of those that it stands for are hidden by leaves.
const MOST_GROWTH: f32 = 1.5;
/// A spike's triangles.
const SIDES: u32 = 3;

struct Twig {
    /// The thick end and the tip.
    ends: [Vertex; 2],
    area_m2: f32,
    /// How far it strays from the line between those.
    bend_m: f32,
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
        let weighted = |[a, b, c]: [Vec3; 3]| (a + b + c) * area_vector([a, b, c]).length() / 3.0;
        // Most of a tapering rod's area is at its thick end.
        let tip = farthest(piece.positions().map(weighted).sum::<Vec3>() / area_m2)?;
        let base = farthest(tip.position)?;
        let (along, length_m) = (tip.position - base.position).normalize_and_length();
        let aside_m = |vertex: &Vertex| (vertex.position - base.position).cross(along).length();
        let bend_m = piece.vertices.iter().map(aside_m).fold(0.0, f32::max);
        let is_thin = area_m2 > 0.0 && is_rod(length_m, area_m2);
        (is_thin && bend_m < MOST_BEND * length_m).then_some(Self { ends: [base, tip], area_m2, bend_m })
    }

    /// With `growth` times its area, and within `frame`.
    fn spike(&self, growth: f32, frame: &Aabb) -> Geometry {
        let [base, tip] = self.ends;
        let (along, length_m) = (tip.position - base.position).normalize_and_length();
        let radius_m = growth * self.area_m2 / (1.5 * 3.0_f32.sqrt() * length_m);
        let across = along.any_orthonormal_vector();
        let outward = |sides: f32| across.rotate_axis(along, sides * std::f32::consts::TAU / SIDES as f32);
        let vertex = |mut vertex: Vertex, normal: Vec3, out_m: f32| {
            vertex.position = (vertex.position + normal * out_m).clamp(frame.min, frame.max);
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

    /// Replaces the branches that a level of that surface has lost, with up to `most_triangles`. Where that is too few, the spikes thicken.
    pub fn regrow(&self, coarse: &mut Geometry, error_m: f32, most_triangles: usize, frame: &Aabb) {
        let twig_of = |corners: &[Vec3; 3]| self.twig_at.get(&key(corners[0])).copied();
        let mut left_m2 = vec![0.0; self.all.len()];
        for (twig, corners) in coarse.positions().filter_map(|corners| Some((twig_of(&corners)?, corners))) {
            left_m2[twig] += area_vector(corners).length();
        }
        let is_lost = |&index: &usize| {
            let Twig { area_m2, bend_m, .. } = self.all[index];
            // What is left of a bent branch is nearer the truth than a straight spike.
            left_m2[index] == 0.0 || left_m2[index] < LEAST_SHARE * area_m2 && bend_m < STRAIGHTENED * error_m
        };
        let mut lost: Vec<_> = (0..self.all.len()).filter(is_lost).collect();
        // The larger a branch, the likelier it is to come back.
        let rank = |index: usize| (mix(index as u64) >> 40) as f32 / self.all[index].area_m2;
        lost.sort_by(|&a, &b| rank(a).total_cmp(&rank(b)));
        let (chosen, others) = lost.split_at(lost.len().min(most_triangles / SIDES as usize));
        let missing_m2: f32 = others.iter().map(|&index| self.all[index].area_m2 - left_m2[index]).sum();
        let chosen_m2: f32 = chosen.iter().map(|&index| self.all[index].area_m2).sum();
        let growth = (1.0 + missing_m2 / chosen_m2).min(MOST_GROWTH);

        let replaced: FxHashSet<_> = chosen.iter().collect();
        let triangles = coarse.indices.as_chunks::<3>().0.iter().zip(coarse.positions());
        let kept = triangles.filter(|(_, corners)| twig_of(corners).is_none_or(|twig| !replaced.contains(&twig)));
        *coarse = coarse.subset(kept.flat_map(|(indices, _)| *indices).collect());
        chosen.iter().for_each(|&index| coarse.append(&self.all[index].spike(growth, frame)));
    }
}
