//! The distance from each sample of a lattice to the edge of an area.

use glam::DVec2;
use timberline_landscape::Lattice;

use crate::plane::area::{Area, crossing_x};
use crate::plane::line::foot;
use crate::plane::{bounds, grown};

/// The index, the position and the distance of each sample that is inside an area or within `reach_m` of it. The distance is
/// negative inside, and no less than `-reach_m`.
pub(super) fn near_area(lattice: &Lattice, area: &Area, reach_m: f64) -> Vec<(usize, DVec2, f64)> {
    let mut samples: Vec<_> =
        lattice.within(grown(area.bounds(), reach_m)).map(|(index, point)| (index, point, reach_m)).collect();
    let Some(&(first, first_point, _)) = samples.first() else { return samples };
    let columns = samples.iter().take_while(|sample| sample.1.y == first_point.y).count();
    // How far the lattice's index moves from one row to the next.
    let stride = samples.get(columns).map_or(usize::MAX, |sample| sample.0 - first);
    let own = [first_point, samples[samples.len() - 1].1];
    let edges: Vec<_> = area
        .edges()
        .filter(|(a, b)| a.y.max(b.y) >= own[0].y - reach_m && a.y.min(b.y) <= own[1].y + reach_m)
        .collect();
    for &(from, to) in &edges {
        let [min, max] = grown(bounds([from, to]), reach_m);
        for (index, point) in lattice.within([min.max(own[0]), max.min(own[1])]) {
            let distance_m = &mut samples[(index - first) / stride * columns + (index - first) % stride].2;
            *distance_m = distance_m.min(point.distance(from.lerp(to, foot((from, to), point).clamp(0.0, 1.0))));
        }
    }
    for row in samples.chunks_mut(columns) {
        let mut crossings: Vec<_> = edges.iter().filter_map(|&edge| crossing_x(edge, row[0].1.y)).collect();
        crossings.sort_by(f64::total_cmp);
        for (_, _, distance_m) in row.iter_mut().filter(|it| crossings.partition_point(|&x| x < it.1.x) % 2 == 1) {
            *distance_m = -*distance_m;
        }
    }
    samples.retain(|sample| sample.2 < reach_m);
    samples
}
