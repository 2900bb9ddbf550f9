//! Solids that follow a line: walls, rails and posts.

use glam::{DVec2, DVec3};

use super::drape::Support;
use super::mesh::{Builder, Finish};
use crate::plane::line::{divided, lefts, segments, thinned};

/// The runs of a line, moved to its left by `aside_m` and laid on a support, whose points are to be kept. `keep` is also
/// given the step to the left there.
pub(super) fn runs(
    line: &[DVec2],
    aside_m: f64,
    support: Support<'_>,
    keep: impl Fn(DVec2, DVec2) -> bool,
) -> Vec<Vec<DVec3>> {
    let moved: Vec<_> = line.iter().zip(lefts(line)).map(|(point, left)| point + left * aside_m).collect();
    let points = divided(&moved, 1.0);
    if points.len() < 2 {
        return Vec::new();
    }
    let kept: Vec<_> = points
        .iter()
        .zip(lefts(&points))
        .map(|(&point, left)| keep(point, left).then(|| support.lifted(point)))
        .collect();
    let runs = kept.split(Option::is_none).filter(|run| run.len() > 1);
    runs.map(|run| thinned(&Vec::from_iter(run.iter().flatten().copied()), 0.03)).collect()
}

/// A beam along a line, between two heights above it.
pub(super) fn beam(builder: &mut Builder, finish: Finish, line: &[DVec3], width_m: f64, [low_m, high_m]: [f64; 2]) {
    let flat: Vec<_> = line.iter().map(|point| point.truncate()).collect();
    let section = |(point, left): (&DVec3, DVec2)| {
        [(-0.5, low_m), (-0.5, high_m), (0.5, high_m), (0.5, low_m)]
            .map(|(side, z)| point + (left * side * width_m).extend(z))
    };
    let sections: Vec<_> = line.iter().zip(lefts(&flat)).map(section).collect();
    // One that starts in the ground has no underside.
    for ((from, to), side) in
        segments(&sections).flat_map(|ends| (0..if low_m > 0.0 { 4 } else { 3 }).map(move |side| (ends, side)))
    {
        builder.face(finish, &[from[side], to[side], to[(side + 1) % 4], from[(side + 1) % 4]]);
    }
    let [a, b, c, d] = sections[sections.len() - 1];
    builder.face(finish, &sections[0]);
    builder.face(finish, &[d, c, b, a]);
}

/// An upright box on a point, whose length lies along a direction.
pub(super) fn post(
    builder: &mut Builder,
    finish: Finish,
    (foot, along): (DVec3, DVec2),
    size_m: DVec2,
    heights_m: [f64; 2],
) {
    let half = (along * size_m.x / 2.0).extend(0.0);
    beam(builder, finish, &[foot - half, foot + half], size_m.y, heights_m);
}
