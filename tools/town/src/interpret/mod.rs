//! From an element's tags to its features.

mod building;
mod values;
mod way;

use glam::DVec2;
use timberline_import::map::{Element, Flaw, Outline, Tags};

use self::values::Values;
use crate::feature::{Barrier, Color, Feature, Key, Kind, Land, Object, Plaza, chance};
use crate::plane::area::{Area, edges};
use crate::plane::line::{Route, divided, meeting};
use crate::plane::{Rectangle, grown};
use crate::style::Style;

/// Lines are cut into pieces of this length, and get a point, and so a height of their own, at least this often.
const PIECE_M: f64 = 112.0;
const SEGMENT_M: f64 = 6.0;
/// Water is cut into squares of this edge.
const SHEET_M: f64 = 192.0;
/// Water reaches this far under its banks. Where it meets them is the ground's to say.
const UNDER_BANK_M: f64 = 2.0;
/// A narrower river would fall between the ground's samples.
const NARROWEST_RIVER_M: f64 = 3.6;
const LARGEST_BASIN_M2: f64 = 500.0;
const POND: Color = Color([0.02, 0.06, 0.06]);
/// Land and water are cut off this far outside their map.
const OUTSIDE_M: f64 = 2000.0;
/// The most corners among which a crossing is looked for, which takes quadratic time.
const MOST_CHECKED: usize = 200;

/// What was wrong with an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Problem {
    /// It lacks nodes or ways, and what is there is drawn.
    Shortened,
    /// It lacks so many that it is left out.
    Incomplete,
    /// Its outline was open, and is closed.
    Closed,
    /// Its outline crosses itself, and is untangled.
    Crossed,
    /// Its outline is too open or too thin, and it is left out.
    NoArea,
    /// A tag has a value that makes no sense, and is ignored.
    OddValue,
    /// It reaches far outside its map, and is left out.
    Stray,
}

struct Interpreter<'a> {
    style: &'a Style,
    values: Values<'a>,
    key: Key,
    guid: u64,
    features: Vec<Feature>,
    problems: Vec<Problem>,
}

/// The features of an element that is in the world's metres. `extent` is that of its map.
pub fn interpret(
    style: &Style,
    element: &Element,
    (source, guid): (u16, u64),
    extent: Rectangle,
) -> (Vec<Feature>, Vec<Problem>) {
    let key = Key { source, row: element.row, part: 0 };
    let values = Values::new(&element.tags);
    let mut own = Interpreter { style, values, key, guid, features: Vec::new(), problems: Vec::new() };
    let lines = match &element.outline {
        Outline::Points(line) | Outline::Loop(line) => std::slice::from_ref(line),
        Outline::Lines(lines) | Outline::Rings(lines) => lines,
    };
    // A misplaced node would draw a road across a continent.
    let [min, max] = grown(extent, (extent[1] - extent[0]).max_element().max(20_000.0));
    if !lines.iter().flatten().all(|point| point.cmpge(min).all() && point.cmple(max).all()) {
        return (Vec::new(), vec![Problem::Stray]);
    }
    let (tags, near) = (&element.tags, grown(extent, OUTSIDE_M));
    match &element.outline {
        Outline::Points(points) => points.iter().for_each(|&point| own.object(point, None)),
        Outline::Rings(rings) => {
            let as_area = Tags([&tags.0[..], &[("area".into(), "yes".into())]].concat());
            own.area(&as_area, rings, element.flaw, near);
        }
        Outline::Loop(ring) => {
            own.area(tags, lines, None, near);
            let is_only_area = own.values.is_set("area") || style.buildings(tags).is_some();
            own.line(ring, is_only_area);
        }
        Outline::Lines(_) => {
            let is_only_area = own.values.is_set("area") || style.buildings(tags).is_some();
            lines.iter().for_each(|line| own.line(line, is_only_area));
            if own.features.is_empty() {
                own.area(tags, &[lines.concat()], Some(element.flaw.unwrap_or(Flaw::BrokenRing)), near);
            } else if element.flaw.is_some() {
                own.problems.push(Problem::Shortened);
            }
        }
    }
    own.problems.extend(own.values.has_odd().then_some(Problem::OddValue));
    if own.features.len() > usize::from(u16::MAX) {
        return (Vec::new(), vec![Problem::Stray]);
    }
    (own.features, own.problems)
}

fn crosses_itself(ring: &[DVec2]) -> bool {
    let is_inside = |share: f64| (1e-5..1.0 - 1e-5).contains(&share);
    let cross = |a, b| meeting(a, b).is_some_and(is_inside) && meeting(b, a).is_some_and(is_inside);
    ring.len() <= MOST_CHECKED && edges(ring).enumerate().any(|(index, a)| edges(ring).take(index).any(|b| cross(a, b)))
}

/// Whether an open line is more than halfway round.
fn is_nearly_closed(line: &[DVec2]) -> bool {
    line.len() > 2 && line[0].distance(line[line.len() - 1]) < 0.5 * Route::new(line).length_m()
}

impl Interpreter<'_> {
    fn add(&mut self, kind: Kind, line: &[DVec2], area: Area) -> Key {
        let key = Key { part: self.features.len() as u16, ..self.key };
        self.features.push(Feature { key, guid: self.guid, kind, points: bytemuck::cast_slice(line).to_vec(), area });
        key
    }

    /// `along` is the direction of its row.
    fn object(&mut self, point: DVec2, along: Option<DVec2>) {
        let Some(rule) = self.style.objects(self.values.tags).filter(|_| !self.values.is_hidden()) else { return };
        let salt = self.features.len() as u32 * 2;
        let usual = |[low, high]: [f64; 2]| low + (high - low) * chance(self.guid, salt);
        let height_m =
            rule.height.map(|range| self.values.length_m("height", 150.0).unwrap_or(usual(range.map(|it| it.0))));
        let given = self.values.bearing("direction").map(|facing| facing.to_angle().to_degrees() - 90.0);
        let by_chance = along.map_or(0.0, |it| it.to_angle().to_degrees()) + 360.0 * chance(self.guid, salt + 1);
        let yaw_deg = if rule.faces_way { given } else { Some(by_chance) };
        self.add(Kind::Object(Object { model: rule.model.clone(), height_m, yaw_deg }), &[point], Area::default());
    }

    /// Around an area only barriers and rows are drawn.
    fn line(&mut self, line: &[DVec2], is_only_area: bool) {
        let (style, tags) = (self.style, self.values.tags);
        let line = divided(line, SEGMENT_M);
        if line.len() < 2 || style.buildings(tags).is_some() {
            return;
        }
        let route = Route::new(&line);
        let is_hidden = self.values.is_hidden();
        for piece in route.pieces(PIECE_M) {
            if let Some(rule) = style.ways(tags).filter(|_| !is_hidden && !is_only_area) {
                let way = way::of(style, rule, &self.values, piece);
                let area = Area::stroke(piece, way.width_m);
                self.add(Kind::Way(way), piece, area);
            } else if let Some(rule) = style.rivers(tags).filter(|_| !is_only_area) {
                let width_m = self.values.length_m("width", 500.0).unwrap_or(rule.width.0).max(NARROWEST_RIVER_M);
                self.add(Kind::River { width_m, is_hidden }, piece, Area::stroke(piece, width_m + 2.0 * UNDER_BANK_M));
            } else if let Some(rule) = style.barriers(tags).filter(|_| !is_hidden) {
                let height_m = self.values.length_m("height", 30.0).unwrap_or(rule.height.0);
                let barrier = Barrier { height_m, width_m: rule.width.0, color: rule.color.0, is_fence: rule.fence };
                self.add(Kind::Barrier(barrier), piece, Area::default());
            }
            if style.coasts(tags).is_some() {
                self.add(Kind::Coast, piece, Area::default());
            }
        }
        if let Some(spacing) = style.objects(tags).and_then(|rule| rule.spacing) {
            let places = route.evenly(spacing.0.min(route.length_m())).take(1 << 16).map(|along_m| route.at(along_m));
            places.for_each(|(point, along)| self.object(point, Some(along)));
        }
    }

    /// `near` is as far as land and water may reach.
    fn area(&mut self, tags: &Tags, rings: &[Vec<DVec2>], flaw: Option<Flaw>, near: Rectangle) {
        let style = self.style;
        let (building, lake, plaza, land) =
            (style.buildings(tags), style.lakes(tags), style.plazas(tags), style.land(tags));
        if building.is_none() && lake.is_none() && plaza.is_none() && land.is_none() {
            return self.problems.extend(
                flaw.filter(|&it| it == Flaw::Incomplete && rings.concat().is_empty()).map(|_| Problem::Incomplete),
            );
        }
        let rings: Vec<_> = rings.iter().filter(|ring| flaw.is_none() || is_nearly_closed(ring)).cloned().collect();
        let area = Area::new(&rings).larger_than(1e-4);
        // Part of a building would look like a whole one of another shape.
        let is_left_out = area.is_empty() || building.is_some() && flaw == Some(Flaw::Incomplete);
        self.problems.extend(match (flaw, is_left_out) {
            (Some(Flaw::Incomplete), true) => Some(Problem::Incomplete),
            (Some(Flaw::Incomplete), false) => Some(Problem::Shortened),
            (_, true) => Some(Problem::NoArea),
            (Some(Flaw::BrokenRing), false) => Some(Problem::Closed),
            (None, false) => rings.iter().any(|ring| crosses_itself(ring)).then_some(Problem::Crossed),
        });
        if is_left_out {
            return;
        } else if let Some(rule) = building {
            let own = building::of(style, rule, &self.values, &area, self.guid);
            self.add(if rule.part { Kind::Part(own) } else { Kind::Building(own) }, &[], area);
            return;
        }
        let area = area.within(near);
        let Some(middle) = area.corners().next().filter(|_| !self.values.is_hidden()) else { return };
        if let Some(rule) = lake {
            let is_small = area.size_m2() < LARGEST_BASIN_M2 && !rule.flows;
            match rule.basin.map(|color| color.0).or(is_small.then_some(POND)) {
                Some(color) => self.plazas(Plaza::Basin(area.inner_point().unwrap_or(middle).into(), color), area),
                None => {
                    let sheets = area.grown(UNDER_BANK_M).cut(SHEET_M);
                    let lake = self.add(Kind::Lake { flows: rule.flows }, &[], area);
                    sheets.into_iter().for_each(|sheet| _ = self.add(Kind::Sheet(lake), &[], sheet));
                }
            }
        } else if let Some(rule) = plaza {
            self.plazas(Plaza::Paved(rule.class, way::surface(style, &self.values, &rule.surface)), area);
        } else if let Some(rule) = land {
            self.add(
                Kind::Land(Land { color: rule.color.0, opacity: rule.opacity.0 as f32, grows: rule.grows.clone() }),
                &[],
                area,
            );
        }
    }

    fn plazas(&mut self, plaza: Plaza, area: Area) {
        area.cut(PIECE_M).into_iter().for_each(|piece| _ = self.add(Kind::Plaza(plaza), &[], piece));
    }
}
