//! Roads, sidewalks, paths, railways and plazas.
//!
//! Where two surfaces overlap, the one of lower rank is cut away. So a junction is one sheet with no layers that could
//! flicker, kerbs follow its corners, and each way still has its own GUID.

use std::cmp::Reverse;

use glam::{DVec2, DVec3, FloatExt, Vec2, Vec3};
use timberline_import::Result;
use timberline_landscape::FineField;
use timberline_scene::Class;

use super::drape::{Support, drape};
use super::look::Look;
use super::mesh::{Builder, ERRORS_M, Finish, Mesh};
use super::sweep::{beam, runs};
use super::{bridge, markings};
use crate::Site;
use crate::feature::{Feature, Group, Key, Kind, Plaza, Surface, Traffic, Way, chance};
use crate::plane::area::Area;
use crate::plane::line::{lefts, nearest, segments};
use crate::plane::{ease, grown, spot};

/// How far a carriageway lies above the ground, which is more than draping lets it dip; and how far a pavement does.
const LIFT_M: f64 = 0.08;
pub(super) const KERB_LIFT_M: f64 = 0.19;
/// A surface's sides reach this far into the ground.
const SKIRT_M: f64 = -0.25;
/// Over this distance from its abutment a deck leaves the ground.
const LANDING_M: [f64; 2] = [1.0, 5.0];

const SIDEWALK_RANK: u8 = 10;
const BASIN_RANK: u8 = 8;
const PLAZA_RANK: u8 = 2;

const PAINT: Vec3 = Vec3::splat(0.8);
const STEEL: Vec3 = Vec3::new(0.2, 0.18, 0.17);
const COPING: Vec3 = Vec3::new(0.55, 0.53, 0.48);

/// One surface of a feature.
struct Slab<'a> {
    area: &'a Area,
    rank: (u8, Reverse<Key>),
    finish: Finish,
    lift_m: f64,
}

fn slabs(feature: &Feature) -> Vec<Slab<'_>> {
    let paved = |area, rank: u8, traffic: Traffic, surface: Surface| Slab {
        area,
        rank: (rank, Reverse(feature.key)),
        finish: Finish {
            look: if surface.has_slabs { Look::Slabs } else { Look::Grain },
            class: traffic.class(),
            color: surface.color.into(),
        },
        lift_m: if traffic == Traffic::Path && surface.has_slabs { KERB_LIFT_M } else { LIFT_M },
    };
    match &feature.kind {
        Kind::Way(way) => {
            let sidewalk =
                paved(&way.with_sidewalks, SIDEWALK_RANK.min(way.rank.saturating_sub(1)), Traffic::Path, way.sidewalk);
            [paved(&feature.area, way.rank, way.traffic, way.surface), sidewalk]
                .into_iter()
                .filter(|it| !it.area.is_empty())
                .collect()
        }
        &Kind::Plaza(Plaza::Paved(traffic, surface)) => vec![paved(&feature.area, PLAZA_RANK, traffic, surface)],
        &Kind::Plaza(Plaza::Basin(_, color)) => {
            let finish = Finish { look: Look::Water, class: Class::WATER, color: color.into() };
            vec![Slab { area: &feature.area, rank: (BASIN_RANK, Reverse(feature.key)), finish, lift_m: LIFT_M }]
        }
        _ => Vec::new(),
    }
}

fn layer(feature: &Feature) -> u8 {
    feature.way().map_or(0, |way| way.bridge_layer)
}

/// The surfaces of others that may take ground from a feature, each with its rank. A way on another level counts only around a
/// point that the two share.
fn rivals(feature: &Feature, near: &[Feature]) -> Vec<((u8, Reverse<Key>), Area)> {
    let reach_m = |feature: &Feature| feature.way().map_or(0.0, Way::reach_m);
    let mut rivals = Vec::new();
    for other in near {
        if layer(other) == layer(feature) {
            rivals.extend(slabs(other).into_iter().map(|slab| (slab.rank, slab.area.clone())));
            continue;
        }
        for &joint in other.line().iter().filter(|&&point| feature.line().iter().any(|&own| spot(own) == spot(point))) {
            let around = grown([joint; 2], reach_m(feature).max(reach_m(other)) + 0.5);
            rivals.extend(slabs(other).into_iter().map(|slab| (slab.rank, slab.area.within(around))));
        }
    }
    rivals
}

pub(super) fn build(site: &Site<'_>, feature: &Feature, ground: &FineField<'_>) -> Result<Option<Mesh>> {
    let bounds @ [min, max] = feature.bounds();
    let relief = ground.relief(grown(bounds, 2.0))?;
    let near = site.town.near(bounds, &[Group::Way, Group::Bridge, Group::Plaza])?;
    let mut rivals = rivals(feature, &near);
    // Squares are often mapped with no hole for their pond.
    let lakes = site.town.near(bounds, if feature.way().is_none() { &[Group::Lake] } else { &[] })?;
    let ponds = lakes.into_iter().filter(|lake| lake.area.size_m2() < feature.area.size_m2());
    rivals.extend(ponds.map(|pond| ((BASIN_RANK, Reverse(pond.key)), pond.area)));
    let deck = (layer(feature) > 0).then(|| site.profile(feature)).transpose()?;
    let own_level = near.iter().filter(|other| layer(other) > 0).flat_map(Feature::line);
    let abutments: Vec<_> = own_level.filter(|&&point| deck.is_some() && site.is_abutment(point)).collect();
    let height = |point: DVec2| {
        let ground = relief.height(point);
        let Some(deck) = &deck else { return ground };
        // At its ends a deck is the ground, as the way that it joins is.
        let middle = nearest(deck, point);
        let along_m = abutments.iter().map(|end| end.distance(middle.truncate())).fold(f64::MAX, f64::min);
        ground.lerp(
            middle.z.max(ground),
            ease(LANDING_M[0], LANDING_M[1], along_m).max(ease(0.4, 0.8, middle.z - ground)),
        )
    };
    let support =
        Support { height: &height, grid: (deck.is_some() || !relief.is_level()).then_some(relief.lattice.grid) };
    let mut builder = Builder::new(support.lifted((min + max) / 2.0), ERRORS_M.len());

    for (index, slab) in slabs(feature).into_iter().enumerate() {
        let higher = rivals.iter().filter(|(rank, _)| *rank > slab.rank).map(|(_, area)| area);
        let area = slab.area.without(higher).larger_than(if slab.finish.class == Class::ROAD { 0.005 } else { 0.2 });
        if area.is_empty() {
            continue;
        }
        let level: Vec<_> =
            near.iter().filter(|other| other.key != feature.key && layer(other) == layer(feature)).collect();
        let markings = feature
            .way()
            .filter(|_| index == 0)
            .map_or(Vec::new(), |way| markings::of(feature.line(), way, &area, &level));
        let draped = drape(&area, &markings, support);
        draped.add_top(&mut builder, slab.finish, PAINT, support, slab.lift_m);
        match feature.way().filter(|_| deck.is_some()) {
            Some(way) => bridge::add_slab(&mut builder, way, &draped, (slab.finish, slab.lift_m), support),
            None if slab.finish.class == Class::WATER => {
                let coping = Finish { look: Look::Grain, class: Class::OBJECT, color: COPING };
                let closed = draped.rims.iter().map(|rim| [&rim[..], &rim[..1]].concat());
                builder.only(0..1, |builder| {
                    closed.for_each(|rim| beam(builder, coping, &rim, 0.25, [SKIRT_M, KERB_LIFT_M + 0.08]))
                });
            }
            None => builder.only(0..1, |builder| draped.add_sides(builder, slab.finish, [SKIRT_M, slab.lift_m])),
        }
    }
    let Some(way) = feature.way() else {
        let is_basin = matches!(feature.kind, Kind::Plaza(Plaza::Basin(..)));
        return Ok(builder.finish(if is_basin { "water" } else { "plaza" }));
    };
    if let Some(gauge) = way.gauge {
        add_track(&mut builder, feature, (way, gauge), &near, support);
    }
    if deck.is_some() {
        let others = rivals.iter().filter(|((_, key), _)| key.0 != feature.key).map(|(_, area)| area);
        bridge::add_parapets(&mut builder, (feature.line(), way), &Vec::from_iter(others), support);
        bridge::add_piers(&mut builder, (feature.line(), way), &near, support, &relief);
    }
    Ok(builder.finish(Class::BUILT_IN[usize::from(way.traffic.class().0)]))
}

/// Two rails and, away from level crossings, their sleepers.
fn add_track(
    builder: &mut Builder,
    feature: &Feature,
    (way, (gauge_m, has_sleepers)): (&Way, (f64, bool)),
    near: &[Feature],
    support: Support<'_>,
) {
    // Tracks overlap at their switches, so each has a height of its own.
    let top_m = LIFT_M + 0.07 + 0.03 * chance(feature.guid, u32::from(feature.key.part));
    let steel = Finish { look: Look::Grain, class: Class::RAIL, color: STEEL };
    let rail_m = if has_sleepers { top_m + 0.14 } else { top_m - 0.045 };
    builder.only(0..1, |builder| {
        for run in
            [-0.5, 0.5].into_iter().flat_map(|side| runs(feature.line(), side * (gauge_m + 0.07), support, |_, _| true))
        {
            beam(builder, steel, &run, 0.07, [0.0, rail_m]);
        }
    });
    let is_road = |other: &&Feature| {
        layer(other) == way.bridge_layer && other.way().is_some_and(|it| it.traffic == Traffic::Road)
    };
    let roads: Vec<_> = near.iter().filter(is_road).collect();
    let sleepers = Finish { look: Look::Track, class: Class::RAIL, color: way.surface.color.into() };
    for run in runs(feature.line(), 0.0, support, |point, _| {
        has_sleepers && roads.iter().all(|road| !road.area.contains(point))
    }) {
        let flat: Vec<_> = run.iter().map(|point| point.truncate()).collect();
        let across =
            |(point, left): (&DVec3, DVec2)| [-0.9, 0.9].map(|side| point + (left * side * gauge_m).extend(top_m));
        let sections: Vec<_> = run.iter().zip(lefts(&flat)).map(across).collect();
        let mut along = -6.0;
        for ([a, d], [b, c]) in segments(&sections) {
            let end = along + (a.distance(b) / Look::Track.repeat_m()) as f32;
            let uv = |corner: DVec3, _| {
                Vec2::new(f32::from(corner == c || corner == d), if corner == a || corner == d { along } else { end })
            };
            builder.only(0..2, |builder| builder.face_with(sleepers, &[a, b, c, d], uv));
            along = end;
        }
    }
}
