//! Roofs, with the gables under them.

use glam::{DVec2, DVec3};
use rustc_hash::FxHashSet;

use super::look::{BARE_WALL, Look};
use super::mesh::{Builder, Finish};
use crate::feature::{Roof, RoofShape};
use crate::plane::area::{Area, Frame};
use crate::plane::spot;

/// An outline that fills less of its rectangle gets slopes along all its edges.
const LEAST_RECTANGULAR: f64 = 0.8;
const DOME_RINGS: u32 = 6;

/// A plane over a [`Frame`]: its rise along and across that, and its height over the middle.
type Plane = DVec3;

pub(super) fn add(builder: &mut Builder, area: &Area, roof: &Roof, eaves: f64, wall: Finish) {
    let look = if matches!(roof.shape, RoofShape::Flat | RoofShape::Dome) { Look::Grain } else { Look::Tiles };
    let finish = Finish { look, color: roof.color.into(), ..wall };
    if roof.shape == RoofShape::Flat {
        return area.triangles().iter().for_each(|it| builder.face(finish, &it.map(|corner| corner.extend(eaves))));
    }
    // Its slopes face along its frame's y.
    let frame =
        roof.facing.map_or_else(|| Frame::around(area), |facing| Frame::along(area, -DVec2::from(facing).perp()));
    let (height_m, half) = (roof.height_m, frame.half_m.max(DVec2::splat(0.01)));
    let gables = [1.0, -1.0].map(|side| Plane::new(0.0, side * height_m / half.y, height_m));
    let has_courtyard = area.rings().count() > 1;
    let is_rectangular = frame.filled_by(area) > LEAST_RECTANGULAR && !has_courtyard;
    let planes = match roof.shape {
        RoofShape::Pyramidal | RoofShape::Dome if !has_courtyard => {
            return add_peak(builder, finish, area, roof, frame.middle.extend(eaves));
        }
        RoofShape::Skillion => vec![Plane::new(0.0, -height_m / half.y / 2.0, height_m / 2.0)],
        RoofShape::Gabled if !has_courtyard && frame.filled_by(area) > 0.6 => gables.to_vec(),
        RoofShape::Hipped if is_rectangular => {
            let slope = height_m / half.min_element();
            [&gables[..], &[1.0, -1.0].map(|side| Plane::new(side * slope, 0.0, slope * half.x))].concat()
        }
        _ => return add_hipped_rim(builder, finish, area, eaves, height_m),
    };
    add_planes(builder, [finish, wall], area, (&frame, &planes), eaves);
}

/// The part of a convex polygon where a linear function is not above 0.
fn clipped(polygon: &[DVec2], function: impl Fn(DVec2) -> f64) -> Vec<DVec2> {
    let mut kept = Vec::new();
    for (from, to) in crate::plane::area::edges(polygon) {
        let (start, end) = (function(from), function(to));
        kept.extend((start <= 0.0).then_some(from));
        kept.extend((start * end < 0.0).then(|| from.lerp(to, start / (start - end))));
    }
    kept
}

/// A roof that is the lowest of some planes.
fn add_planes(
    builder: &mut Builder,
    [finish, wall]: [Finish; 2],
    area: &Area,
    (frame, planes): (&Frame, &[Plane]),
    eaves: f64,
) {
    let rise = |plane: &Plane, point: DVec2| plane.dot(frame.local(point).extend(1.0));
    let top =
        |point: DVec2| point.extend(eaves + planes.iter().map(|plane| rise(plane, point)).fold(f64::MAX, f64::min));
    let under = |plane: &Plane, polygon: &[DVec2]| {
        let others = planes.iter().filter(|other| *other != plane);
        others
            .fold(polygon.to_vec(), |polygon, other| clipped(&polygon, |point| rise(plane, point) - rise(other, point)))
    };
    for (triangle, plane) in
        area.triangles().iter().flat_map(|triangle| planes.iter().map(move |plane| (triangle, plane)))
    {
        builder.face(finish, &Vec::from_iter(under(plane, triangle).into_iter().map(top)));
    }
    for (from, to) in area.edges() {
        let mut points: Vec<_> = planes.iter().flat_map(|plane| under(plane, &[from, to])).collect();
        points.sort_by(|a, b| b.distance_squared(from).total_cmp(&a.distance_squared(from)));
        points.dedup_by(|a, b| a.distance(*b) < 1e-6);
        let ridge = points.into_iter().map(top).filter(|point| point.z > eaves + 1e-3);
        let gable: Vec<_> = [from.extend(eaves), to.extend(eaves)].into_iter().chain(ridge).collect();
        builder.face_with(wall, &gable, |_, _| BARE_WALL);
    }
}

/// A pyramid or a dome: the outline shrinks towards the middle of its `base`.
fn add_peak(builder: &mut Builder, finish: Finish, area: &Area, roof: &Roof, base: DVec3) {
    let rings = if roof.shape == RoofShape::Dome { DOME_RINGS } else { 1 };
    let at = |corner: DVec2, ring: u32| {
        let (up, out) = (f64::from(ring) / f64::from(rings) * std::f64::consts::FRAC_PI_2).sin_cos();
        base + ((corner - base.truncate()) * out).extend(up * roof.height_m)
    };
    for ((from, to), ring) in area.edges().flat_map(|edge| (0..rings).map(move |ring| (edge, ring))) {
        let corners = [at(from, ring), at(to, ring), at(to, ring + 1), at(from, ring + 1)];
        builder.face(finish, &corners[..if ring + 1 == rings { 3 } else { 4 }]);
    }
}

/// Slopes that rise from every edge to a flat top. They meet in a near ridge over a narrow wing.
fn add_hipped_rim(builder: &mut Builder, finish: Finish, area: &Area, eaves: f64, height_m: f64) {
    let perimeter_m: f64 = area.edges().map(|(from, to)| from.distance(to)).sum();
    let top = area.grown(-(area.size_m2() / perimeter_m).min(height_m * 2.0)).larger_than(0.01);
    let low: FxHashSet<_> = area.corners().map(spot).collect();
    let is_low = |corner: DVec2| low.contains(&spot(corner)) || area.corners().any(|own| own.distance(corner) < 0.01);
    for triangle in area.without([&top]).triangles() {
        builder
            .face(finish, &triangle.map(|corner| corner.extend(if is_low(corner) { eaves } else { eaves + height_m })));
    }
    top.triangles().iter().for_each(|it| builder.face(finish, &it.map(|corner| corner.extend(eaves + height_m))));
}
