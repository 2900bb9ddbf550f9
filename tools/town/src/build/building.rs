//! Buildings: their parts, how they stand on the ground, and their walls.

use glam::{DVec2, DVec3, Vec2};
use timberline_import::Result;
use timberline_landscape::FineField;
use timberline_scene::Class;

use super::look::{BARE_WALL, BAYS, Look};
use super::mesh::{Builder, Finish, Mesh};
use super::roof;
use super::sweep::post;
use crate::feature::{Building, Facade, Feature, Group, Kind, chance};
use crate::plane::area::Area;
use crate::plane::line::divided;
use crate::{Coast, Site};

const BAY_M: f64 = 3.2;
/// On a slope, walls reach this far under the lowest ground.
const FOOTING_M: f64 = 0.4;
/// The least height of the eaves over the highest ground.
const HEADROOM_M: f64 = 2.2;
/// An outline is built beside its parts if they leave this share of it.
const LEAST_REST: f64 = 0.25;
/// Parts often share a wall, so each is smaller than the last by this, over a cycle of eight.
const PART_GAP_M: f64 = 0.008;

/// The building that a part belongs to: the smallest that it lies in, unless the part is much larger than that.
fn owner(site: &Site<'_>, part: &Feature) -> Result<Option<Feature>> {
    let Some(point) = part.area.inner_point() else { return Ok(None) };
    let around = site.town.near([point; 2], &[Group::Building])?.into_iter().filter(|it| it.area.contains(point));
    let fitting = around.map(|it| (it.area.size_m2(), it)).filter(|(size_m2, _)| *size_m2 > part.area.size_m2() * 0.5);
    Ok(fitting.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, building)| building))
}

/// The heights of the ground floor and of the foot of the walls.
fn footing(site: &Site<'_>, area: &Area, own: &Building, ground: &FineField<'_>) -> Result<[f64; 2]> {
    let relief = ground.relief(area.bounds())?;
    let outline = area.edges().flat_map(|(from, to)| divided(&[from, to], 3.0));
    let (low, high) =
        outline.map(|it| relief.height(it)).fold((f64::MAX, f64::MIN), |(low, high), z| (low.min(z), high.max(z)));
    if own.is_underground {
        return Ok([low - own.eaves_m - own.roof.height_m - 1.0; 2]);
    }
    let dry = site.terrain.coast.map_or(f64::MIN, |coast| coast.sea_level_m + Coast::FREEBOARD_M);
    let floor = ((low.max(dry) + high) / 2.0).max(high + HEADROOM_M.min(own.eaves_m) - own.eaves_m).max(dry);
    Ok([floor, if floor - low > 0.01 { low - FOOTING_M } else { low }])
}

pub(super) fn build(site: &Site<'_>, feature: &Feature, ground: &FineField<'_>) -> Result<Option<Mesh>> {
    let (own, name) = match &feature.kind {
        Kind::Building(own) => (own, "building"),
        Kind::Part(own) if owner(site, feature)?.is_none() => (own, "building_part"),
        _ => return Ok(None),
    };
    let bounds @ [min, max] = feature.bounds();
    let mut parts = Vec::new();
    for part in site.town.near(bounds, if name == "building" { &[Group::Part] } else { &[] })? {
        parts.extend(owner(site, &part)?.is_some_and(|owner| owner.key == feature.key).then_some(part));
    }
    let heights @ [floor, _] = footing(site, &feature.area, own, ground)?;
    let mut builder = Builder::new(((min + max) / 2.0).extend(floor), 1);
    let rest =
        feature.area.without(parts.iter().map(|part| &part.area)).larger_than(if parts.is_empty() { 0.0 } else { 4.0 });
    if rest.size_m2() > LEAST_REST * feature.area.size_m2() {
        add_block(&mut builder, &rest, own, heights, feature.guid);
    }
    for (index, part) in (0_u32..).zip(&parts) {
        let Kind::Part(block) = &part.kind else { continue };
        let ([min, max], gap_m) = (part.bounds(), f64::from(index % 8 + 1) * PART_GAP_M);
        let (middle, scale) = ((min + max) / 2.0, 1.0 - (2.0 * gap_m / (max - min).min_element()).min(0.05));
        let mut block = block.clone();
        block.facade = if own.facade == Facade::Plain { Facade::Plain } else { block.facade };
        block.eaves_m = (block.eaves_m - gap_m / 4.0).max(block.bottom_m);
        add_block(&mut builder, &part.area.moved(|point| middle.lerp(point, scale)), &block, heights, part.guid);
    }
    Ok(builder.finish(name))
}

fn add_block(builder: &mut Builder, area: &Area, block: &Building, [floor, foot]: [f64; 2], guid: u64) {
    let look = if block.facade == Facade::Glass { Look::Glass } else { Look::Windows };
    let wall = Finish { look, class: Class::BUILDING, color: block.color.into() };
    let (bottom, eaves) = (if block.bottom_m > 0.0 { floor + block.bottom_m } else { foot }, floor + block.eaves_m);
    // Each building starts at a bay and a storey of its own, so that other windows are lit.
    let mut bay = (chance(guid, 20) * f64::from(BAYS)).floor();
    let first_storey = (chance(guid, 21) * f64::from(BAYS)).floor();
    for (from, to) in area.edges() {
        let length_m = from.distance(to);
        let bays =
            if block.facade == Facade::Plain || length_m < BAY_M * 0.6 { 0.0 } else { (length_m / BAY_M).round() };
        let uv = |corner: DVec3, _| match bays {
            0.0 => BARE_WALL,
            _ => {
                let across = if corner.truncate() == from { bay } else { bay + bays };
                Vec2::new(across as f32, (first_storey - (corner.z - floor) / block.storey_m) as f32) / BAYS
            }
        };
        builder.face_with(wall, &[from.extend(bottom), to.extend(bottom), to.extend(eaves), from.extend(eaves)], uv);
        bay = (bay + bays) % f64::from(BAYS);
    }
    if block.bottom_m > 0.0 {
        for [a, b, c] in area.triangles() {
            builder.face_with(wall, &[a, c, b].map(|corner| corner.extend(bottom)), |_, _| BARE_WALL);
        }
    }
    if block.is_canopy {
        let (corners, [min, max]) = (Vec::from_iter(area.corners()), area.bounds());
        for corner in corners.iter().step_by(corners.len().div_ceil(8)) {
            let place = corner.move_towards((min + max) / 2.0, 0.3).extend(foot);
            post(
                builder,
                Finish { look: Look::Grain, ..wall },
                (place, DVec2::X),
                DVec2::splat(0.18),
                [0.0, bottom - foot],
            );
        }
    }
    roof::add(builder, area, &block.roof, eaves, wall);
}
