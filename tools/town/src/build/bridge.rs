//! What holds a deck up, and what keeps traffic on it.

use glam::{DVec2, Vec3};
use timberline_landscape::Relief;

use super::drape::{Draped, Support};
use super::look::Look;
use super::mesh::{Builder, Finish};
use super::sweep::{beam, post, runs};
use crate::feature::{Feature, Traffic, Way};
use crate::plane::area::Area;
use crate::plane::line::Route;

const SPAN_M: f64 = 24.0;
/// A deck that is nearer to the ground needs no pier.
const LOWEST_PIER_M: f64 = 1.0;
const PARAPET_M: DVec2 = DVec2::new(0.22, 1.05);

fn concrete(way: &Way) -> Finish {
    Finish { look: Look::Grain, class: way.traffic.class(), color: Vec3::new(0.46, 0.44, 0.4) }
}

fn thickness_m(way: &Way) -> f64 {
    if way.traffic == Traffic::Path { 0.35 } else { 0.7 }
}

/// The sides and the underside of one of a deck's surfaces.
pub(super) fn add_slab(
    builder: &mut Builder,
    way: &Way,
    draped: &Draped,
    (finish, lift_m): (Finish, f64),
    support: Support<'_>,
) {
    let concrete = Finish { class: finish.class, ..concrete(way) };
    draped.add_sides(builder, concrete, [-thickness_m(way), lift_m]);
    builder.only(0..2, |builder| draped.add_underside(builder, concrete, support, -thickness_m(way)));
}

/// They have gaps where one of the `others` joins the deck or runs beside it.
pub(super) fn add_parapets(
    builder: &mut Builder,
    (line, way): (&[DVec2], &Way),
    others: &[&Area],
    support: Support<'_>,
) {
    for side in [-1.0, 1.0] {
        let is_edge = |point: DVec2, left: DVec2| others.iter().all(|area| !area.contains(point + left * side * 0.5));
        for run in runs(line, side * (way.reach_m() - PARAPET_M.x / 2.0 - 0.02), support, is_edge) {
            builder.only(0..2, |builder| beam(builder, concrete(way), &run, PARAPET_M.x, [0.0, PARAPET_M.y]));
        }
    }
}

/// None stands on a way that is `near`.
pub(super) fn add_piers(
    builder: &mut Builder,
    (line, way): (&[DVec2], &Way),
    near: &[Feature],
    deck: Support<'_>,
    ground: &Relief,
) {
    let route = Route::new(line);
    let size_m = DVec2::new(thickness_m(way) * 1.5, way.reach_m() * 1.1);
    for (point, along) in route.evenly(SPAN_M).filter(|_| route.length_m() > SPAN_M).map(|along_m| route.at(along_m)) {
        let feet = [-0.5, 0.0, 0.5].map(|side| point + along.perp() * side * size_m.y);
        let is_under = |other: &Feature| other.way().is_some_and(|it| it.bridge_layer < way.bridge_layer);
        let is_in_the_way =
            near.iter().any(|other| is_under(other) && feet.iter().any(|&foot| other.area.contains(foot)));
        let top = deck.lifted(point);
        let drop_m = top.z - feet.iter().map(|&foot| ground.height(foot)).fold(f64::MAX, f64::min);
        if !is_in_the_way && drop_m > thickness_m(way) + LOWEST_PIER_M {
            post(builder, concrete(way), (top, along), size_m, [-drop_m - 1.0, -0.2]);
        }
    }
}
