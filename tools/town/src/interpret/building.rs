//! The tags of a building or of a part of one, as OpenStreetMap's "Simple 3D Buildings" has them.

use glam::Vec3;

use super::values::Values;
use crate::feature::{Building, Color, Facade, Roof, RoofShape, chance};
use crate::plane::area::{Area, Frame};
use crate::style::{BuildingRule, Style};

const STOREY_M: f64 = 3.1;
const TALLEST_M: f64 = 1000.0;
const CANOPY_M: f64 = 0.35;

/// Linear colours of render and stone, of tiles and slates, and of roofing felt and gravel.
const WALLS: [[f32; 3]; 8] = [
    [0.74, 0.68, 0.56],
    [0.72, 0.58, 0.38],
    [0.76, 0.74, 0.69],
    [0.68, 0.48, 0.36],
    [0.6, 0.56, 0.49],
    [0.78, 0.7, 0.5],
    [0.7, 0.66, 0.6],
    [0.56, 0.4, 0.28],
];
const TILES: [[f32; 3]; 4] = [[0.42, 0.16, 0.08], [0.46, 0.21, 0.11], [0.33, 0.13, 0.08], [0.2, 0.13, 0.1]];
const FLAT_ROOFS: [[f32; 3]; 4] = [[0.3, 0.29, 0.27], [0.18, 0.18, 0.18], [0.38, 0.33, 0.27], [0.33, 0.22, 0.16]];

fn roof_shape(name: &str) -> Option<RoofShape> {
    Some(match name.to_lowercase().replace('_', "-").as_str() {
        "flat" | "many" => RoofShape::Flat,
        "gabled" | "pitched" | "gambrel" | "round" | "saltbox" | "double-saltbox" | "half-hipped" => RoofShape::Gabled,
        "hipped" | "mansard" | "side-hipped" | "quadruple-saltbox" | "crosspitched" => RoofShape::Hipped,
        "pyramidal" | "cone" | "conical" => RoofShape::Pyramidal,
        "skillion" | "lean-to" | "shed" => RoofShape::Skillion,
        "dome" | "onion" => RoofShape::Dome,
        _ => return None,
    })
}

/// The fewest and the most levels of a building of which only the size is known.
fn usual_levels(size_m2: f64) -> [f64; 2] {
    match size_m2 {
        ..45.0 => [1.0, 1.0],
        ..220.0 => [2.0, 3.0],
        ..500.0 => [3.0, 5.0],
        _ => [4.0, 6.0],
    }
}

pub(super) fn of(style: &Style, rule: &BuildingRule, values: &Values<'_>, area: &Area, guid: u64) -> Building {
    let (frame, size_m2) = (Frame::around(area), area.size_m2());
    let pick = |count: usize, salt: u32| (chance(guid, salt) * count as f64) as usize;
    let height_m = values.length_m("height", TALLEST_M).or_else(|| values.length_m("building:height", TALLEST_M));
    let given_levels = values.number("building:levels", 300.0).or_else(|| values.length_m("levels", 300.0));
    let [fewest, most] = rule.levels.map_or(usual_levels(size_m2), |range| range.map(|it| it.0));
    let levels = given_levels.unwrap_or((fewest + (most - fewest + 1.0) * chance(guid, 1)).floor());

    let is_low = height_m.map_or(levels <= 4.0, |height_m| height_m < 14.0);
    let is_house = !rule.part && is_low && (20.0..450.0).contains(&size_m2) && frame.filled_by(area) > 0.6;
    let usual = match is_house {
        true if chance(guid, 2) < 0.35 && frame.filled_by(area) > 0.85 => RoofShape::Gabled,
        true => RoofShape::Hipped,
        false => RoofShape::Flat,
    };
    let shape = values.read("roof:shape", roof_shape).or(rule.roof).unwrap_or(usual);
    let usual_m = match shape {
        RoofShape::Flat => 0.0,
        RoofShape::Dome => frame.half_m.y,
        RoofShape::Pyramidal => frame.half_m.y * 0.8,
        _ => (frame.half_m.y * 0.5).min(4.0),
    };
    let by_levels_m = values.length_m("roof:levels", 20.0).map(|levels| levels * 2.6);
    let given_roof_m = values.number("roof:height", TALLEST_M).or(by_levels_m).filter(|_| shape != RoofShape::Flat);

    let lowest_level = values.number("building:min_level", 300.0).unwrap_or(0.0);
    let top_m = height_m.unwrap_or((levels * STOREY_M + given_roof_m.unwrap_or(usual_m)).max(1.0));
    let level_m = height_m.zip(given_levels).map_or(STOREY_M, |(height_m, levels)| height_m / levels.max(1.0));
    let bottom_m = values.number("min_height", TALLEST_M).unwrap_or(lowest_level * level_m);
    let top_m = if bottom_m < top_m { top_m } else { bottom_m + if height_m.is_some() { 0.1 } else { STOREY_M } };
    let most_m = (top_m - bottom_m) * if given_roof_m.is_some() || height_m.is_none() { 1.0 } else { 0.6 };
    let roof_m = given_roof_m.unwrap_or(usual_m).min(most_m);
    let eaves_m = top_m - roof_m;
    let storeys = given_levels.filter(|levels| (2.2..6.5).contains(&(eaves_m / levels)));

    let material = |key: &str| Some(style.materials.get(&values.tags.get(key)?.to_lowercase())?.0);
    let shaded = |color: Color, salt| Color((Vec3::from(color) * (0.88 + 0.2 * chance(guid, salt) as f32)).into());
    let usual_wall = rule.colors.get(pick(rule.colors.len(), 3)).map_or(Color(WALLS[pick(WALLS.len(), 3)]), |it| it.0);
    let given_wall = values.color("building:").or_else(|| values.color("")).or_else(|| material("building:material"));
    let usual_roof = if shape == RoofShape::Flat { FLAT_ROOFS } else { TILES }[pick(4, 4)];
    // Parts are often columns and cornices, whose tops are of a piece with their sides.
    let given_roof = values.color("roof:").or_else(|| material("roof:material")).or(given_wall.filter(|_| rule.part));
    let is_across = values.is("roof:orientation", &["across"]);
    Building {
        bottom_m: if rule.canopy { (eaves_m - CANOPY_M).max(0.0) } else { bottom_m },
        eaves_m,
        storey_m: eaves_m.max(0.1) / storeys.unwrap_or((eaves_m / STOREY_M).round().max(1.0)),
        roof: Roof {
            shape: if roof_m > 0.0 { shape } else { RoofShape::Flat },
            height_m: roof_m,
            facing: values.bearing("roof:direction").or(is_across.then_some(frame.axis)).map(Into::into),
            color: given_roof.unwrap_or(shaded(Color(usual_roof), 5)),
        },
        facade: match rule.facade {
            _ if eaves_m - bottom_m < 2.3 || size_m2 < 16.0 => Facade::Plain,
            Facade::Windows if values.is("building:material", &["glass"]) => Facade::Glass,
            facade => facade,
        },
        color: given_wall.unwrap_or(shaded(usual_wall, 6)),
        is_underground: values.is("location", &["underground"]),
        is_canopy: rule.canopy,
    }
}
