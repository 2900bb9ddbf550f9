//! Gives a coarse level back the outline that it has lost.
//!
//! Simplification keeps a subset of the vertices, so whatever is round becomes a polygon inside it. One model loses less than a
//! pixel by that, but a field of stones or a street of poles would lose a sixth of its cover.

use glam::Vec3;
use rustc_hash::{FxHashMap, FxHashSet};
use timberline_import::model::{Geometry, Surface};
use timberline_spatial::Aabb;

use super::measure::bulk;
use super::pieces::{PositionKey, key};

/// A level that has this share of the outline is left as it is.
const ENOUGH: f32 = 0.96;

/// The outward direction at each position that may move: those that are neither `shared` nor on an open border.
fn outward_directions<T>(surfaces: &[Surface<T>], shared: &FxHashSet<PositionKey>) -> FxHashMap<PositionKey, Vec3> {
    let mut sums = FxHashMap::<_, Vec3>::default();
    let mut edges = FxHashSet::default();
    for [a, b, c] in surfaces.iter().flat_map(|surface| surface.geometry.positions()) {
        let normal = (b - a).cross(c - a).normalize_or_zero();
        for [before, corner, after] in [[c, a, b], [a, b, c], [b, c, a]].into_iter().filter(|_| normal != Vec3::ZERO) {
            *sums.entry(key(corner)).or_default() += normal * (before - corner).angle_between(after - corner);
            edges.insert([key(corner), key(after)]);
        }
    }
    let open = edges.iter().filter(|&&[from, to]| !edges.contains(&[to, from])).flatten();
    let fixed: FxHashSet<_> = open.collect();
    sums.retain(|position, _| !fixed.contains(position) && !shared.contains(position));
    sums.values_mut().for_each(|sum| *sum = sum.normalize_or_zero());
    sums
}

/// Moves the vertices outwards, by at most `most_m` and within `frame`, until their [`bulk`] goes from `own` to about `wanted`.
pub(super) fn swell<T>(
    surfaces: &mut [Surface<T>],
    [own, wanted]: [f32; 2],
    most_m: f32,
    frame: &Aabb,
    shared: &FxHashSet<PositionKey>,
) {
    if own >= ENOUGH * wanted {
        return;
    }
    let directions = outward_directions(surfaces, shared);
    let swollen = |geometry: &Geometry, by_m: f32| {
        let mut geometry = geometry.clone();
        for vertex in &mut geometry.vertices {
            let outward = directions.get(&key(vertex.position)).copied().unwrap_or_default();
            vertex.position = (vertex.position + outward * by_m).clamp(frame.min, frame.max);
        }
        geometry
    };
    // The outline grows about in proportion to the distance.
    let trial_m = most_m.min(frame.size().length() * 0.01);
    let trial: Vec<_> = surfaces.iter().map(|surface| swollen(&surface.geometry, trial_m)).collect();
    let gain = bulk(&trial, frame, 1.0) - own;
    if gain > 0.0 {
        let by_m = (trial_m * (wanted - own) / gain).min(most_m);
        surfaces.iter_mut().for_each(|surface| surface.geometry = swollen(&surface.geometry, by_m));
    }
}
