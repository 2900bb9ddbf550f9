//! The tags of a road, a path or a railway.

use glam::DVec2;

use super::values::Values;
use crate::feature::{Color, Surface, Traffic, Way};
use crate::plane::area::Area;
use crate::style::{Style, WayRule};

const LANE_M: f64 = 3.1;
/// A one-way road with no other tags is this share as wide as its kind.
const ONE_WAY_SHARE: f64 = 0.72;
/// For a road whose kind has none, and whose tags say that it does.
const SIDEWALK_M: f64 = 1.8;

fn named_surface(style: &Style, name: &str) -> Option<Surface> {
    style.surfaces.get(name).map(|rule| Surface { color: rule.color.0, has_slabs: rule.slabs })
}

/// The element's own, if the style knows that.
pub(super) fn surface(style: &Style, values: &Values<'_>, usual: &str) -> Surface {
    let own = values.tags.get("surface").and_then(|name| named_surface(style, name));
    own.or_else(|| named_surface(style, usual)).expect("the style has been checked")
}

pub(super) fn of(style: &Style, rule: &WayRule, values: &Values<'_>, line: &[DVec2]) -> Way {
    let is_road = rule.class == Traffic::Road;
    let is_one_way = is_road && (values.is_set("oneway") || values.is("junction", &["roundabout"]));
    let lanes = values.length_m("lanes", 16.0).filter(|_| is_road).map(f64::round);
    let by_lanes_m = lanes.map(|lanes| (lanes * LANE_M + 0.6).max(rule.width.0 * 0.6));
    let usual_m = if is_one_way && rule.sidewalk.0 > 0.0 { rule.width.0 * ONE_WAY_SHARE } else { rule.width.0 };
    let width_m = values.length_m("width", 60.0).or(by_lanes_m).unwrap_or(usual_m).max(0.6);
    let sidewalk_m = match values.is("sidewalk", &["both", "left", "right", "yes"]) {
        true if rule.sidewalk.0 == 0.0 && is_road => SIDEWALK_M,
        _ if values.is("sidewalk", &["no", "none"]) => 0.0,
        _ => rule.sidewalk.0,
    };
    let layer = values.tags.get("layer").and_then(|layer| layer.parse::<u8>().ok()).unwrap_or(1).clamp(1, 4);
    // The gauge is in millimetres.
    let gauge_m =
        |usual_m: f64| values.length_m("gauge", 3000.0).filter(|&mm| mm > 100.0).map_or(usual_m, |mm| mm / 1e3);
    Way {
        traffic: rule.class,
        rank: rule.rank,
        width_m,
        surface: surface(style, values, &rule.surface),
        sidewalk_m,
        sidewalk: named_surface(style, "paving_stones").unwrap_or(Surface { color: Color([0.35; 3]), has_slabs: true }),
        with_sidewalks: if sidewalk_m > 0.0 { Area::stroke(line, width_m + 2.0 * sidewalk_m) } else { Area::default() },
        lanes: if rule.lanes == 0 {
            0
        } else {
            lanes.map_or(rule.lanes, |it| it as u8).min((width_m / 2.6) as u8).max(1)
        },
        is_crossing: rule.stripes,
        gauge: rule.gauge.map(|usual| (gauge_m(usual.0), rule.sleepers)),
        bridge_layer: if values.is_set("bridge") { layer } else { 0 },
    }
}
