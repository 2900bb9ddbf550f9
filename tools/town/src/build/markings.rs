//! Lane lines, edge lines and the stripes of crossings. They are cut into the road's mesh, and do not lie on it.

use glam::DVec2;

use crate::feature::{Feature, Traffic, Way};
use crate::plane::area::Area;
use crate::plane::line::{Route, lefts, meeting, segments};

const LINE_M: f64 = 0.14;
const DASH_M: f64 = 2.5;
const DASH_SPACING_M: f64 = 7.0;
/// From an edge line to the edge.
const SHOULDER_M: f64 = 0.35;
const STRIPE_M: DVec2 = DVec2::new(3.0, 0.5);

/// Rings within `area`, which is what is left of the carriageway. `others` are the features around it.
pub(super) fn of(line: &[DVec2], way: &Way, area: &Area, others: &[&Feature]) -> Vec<Vec<DVec2>> {
    if way.traffic != Traffic::Road {
        return Vec::new();
    }
    let route = Route::new(line);
    let quad = |along_m: f64, aside_m: f64, size_m: DVec2| {
        let [(from, _), (to, _)] = [-0.5, 0.5].map(|end| route.at(along_m + end * size_m.x));
        let left = (to - from).normalize_or(DVec2::X).perp();
        [(from, -0.5), (to, -0.5), (to, 0.5), (from, 0.5)]
            .map(|(end, side)| end + left * (aside_m + side * size_m.y))
            .to_vec()
    };
    let mut crossings = Vec::<f64>::new();
    for path in others.iter().filter(|other| other.way().is_some_and(|way| way.is_crossing)) {
        for ((own, start_m), other) in
            segments(line).zip(&route.distances_m).flat_map(|it| segments(path.line()).map(move |other| (it, other)))
        {
            let along_m = meeting(own, other).map(|share| start_m + share * own.0.distance(own.1));
            crossings.extend(
                along_m.filter(|along_m| crossings.iter().all(|known| (known - along_m).abs() > STRIPE_M.x + 0.5)),
            );
        }
    }
    let stripes = ((way.width_m - 0.5) / (2.0 * STRIPE_M.y)) as u32;
    let across = |stripe: u32| (f64::from(stripe) - f64::from(stripes - 1) / 2.0) * 2.0 * STRIPE_M.y;
    let mut rings: Vec<_> =
        crossings.iter().flat_map(|&at| (0..stripes).map(move |it| quad(at, across(it), STRIPE_M))).collect();

    // Lines stop at crossings and junctions.
    let roads: Vec<_> =
        others.iter().filter(|other| other.way().is_some_and(|way| way.traffic == Traffic::Road)).collect();
    let is_clear = |along_m: f64, point: DVec2, room_m: f64| {
        crossings.iter().all(|at| (at - along_m).abs() > STRIPE_M.x / 2.0 + room_m)
            && roads.iter().all(|road| !road.area.contains(point))
    };
    for lane in 1..way.lanes {
        let aside_m = (f64::from(lane) / f64::from(way.lanes) - 0.5) * way.width_m;
        let dashes =
            route.evenly(DASH_SPACING_M).map(|along_m| (along_m, quad(along_m, aside_m, DVec2::new(DASH_M, LINE_M))));
        rings.extend(
            dashes
                .filter(|(along_m, dash)| dash.iter().all(|&it| is_clear(*along_m, it, DASH_M)))
                .map(|(_, dash)| dash),
        );
    }
    for side in [-1.0, 1.0].into_iter().filter(|_| way.lanes > 0 && way.sidewalk_m == 0.0) {
        let aside_m = side * (way.width_m / 2.0 - SHOULDER_M);
        let pairs = line.iter().zip(lefts(line)).zip(&route.distances_m).map(|((point, left), &along_m)| {
            let pair = [-0.5, 0.5].map(|edge| point + left * (aside_m + edge * LINE_M));
            pair.iter().all(|&it| area.contains(it) && is_clear(along_m, it, 6.0)).then_some(pair)
        });
        for run in Vec::from_iter(pairs).split(Option::is_none).filter(|run| run.len() > 1) {
            rings
                .push(run.iter().flatten().map(|it| it[0]).chain(run.iter().flatten().rev().map(|it| it[1])).collect());
        }
    }
    rings.retain(|ring| ring.iter().all(|&corner| area.contains(corner)));
    rings
}
