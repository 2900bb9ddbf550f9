//! The village's map: its lanes, the road along the shore, a stream and the bridge over it.

use glam::{Vec2, vec2};
use serde_json::{Value, json};

use crate::valley::VILLAGE;

/// For each lane, how far north of the village's middle it runs and how far east it ends.
pub const LANES_M: [(f32, f32); 3] = [(-66.0, 60.0), (-8.0, 30.0), (50.0, 70.0)];
pub const LANE_LENGTH_M: f32 = 304.0;

/// The lanes meet here, and the road begins.
const FORK: Vec2 = vec2(-165.0, -2015.0);
const TO_BRIDGE: [Vec2; 6] = [
    FORK,
    vec2(-260.0, -2012.0),
    vec2(-360.0, -2030.0),
    vec2(-420.0, -2070.0),
    vec2(-445.0, -2120.0),
    vec2(-445.0, -2149.0),
];
const FROM_BRIDGE: [Vec2; 6] = [
    vec2(-445.0, -2171.0),
    vec2(-445.0, -2195.0),
    vec2(-425.0, -2240.0),
    vec2(-330.0, -2275.0),
    vec2(-100.0, -2315.0),
    vec2(120.0, -2340.0),
];
const STREAM: [Vec2; 7] = [
    vec2(-600.0, -2205.0),
    vec2(-555.0, -2180.0),
    vec2(-505.0, -2178.0),
    vec2(-460.0, -2160.0),
    vec2(-425.0, -2160.0),
    vec2(-375.0, -2143.0),
    vec2(-310.0, -2135.0),
];

/// The point of a lane that lies `x` east of the village's middle.
pub fn lane(offset_m: f32, x: f32) -> Vec2 {
    VILLAGE + vec2(x, offset_m + 13.0 * (x / 55.0 + offset_m).sin())
}

/// Chaikin's corner cutting, which keeps both ends.
fn rounded(line: &[Vec2]) -> Vec<Vec2> {
    (0..3).fold(line.to_vec(), |line, _| {
        let cuts = line.windows(2).flat_map(|ends| [0.25, 0.75].map(|share| ends[0].lerp(ends[1], share)));
        [line[0]].into_iter().chain(cuts).chain(line.last().copied()).collect()
    })
}

/// Lines, each with its tags.
pub struct Map(Vec<(Value, Vec<Vec2>)>);

impl Map {
    pub fn new() -> Self {
        let road = json!({"highway": "unclassified", "sidewalk": "no", "width": 4.6});
        let bridge = json!({"highway": "unclassified", "sidewalk": "no", "width": 4.6, "bridge": "yes"});
        let mut lines = vec![
            (road.clone(), rounded(&TO_BRIDGE)),
            (bridge, vec![TO_BRIDGE[5], FROM_BRIDGE[0]]),
            (road, rounded(&FROM_BRIDGE)),
            (json!({"waterway": "stream"}), rounded(&STREAM)),
        ];
        for (offset_m, reach_m) in LANES_M {
            let steps = (0..=16).rev().map(|step| lane(offset_m, reach_m - step as f32 * LANE_LENGTH_M / 16.0));
            let line: Vec<_> = [FORK].into_iter().chain(steps).collect();
            lines.push((json!({"highway": "service", "surface": "sett"}), rounded(&line)));
        }
        let [south, middle, north] = LANES_M.map(|(offset_m, _)| lane(offset_m, 28.0));
        lines.push((json!({"highway": "service", "surface": "gravel", "width": 3}), vec![south, middle, north]));
        Self(lines)
    }

    /// To the middle of the nearest line.
    pub fn distance_m(&self, point: Vec2) -> f32 {
        let to_segment = |ends: &[Vec2]| {
            let (along, offset) = (ends[1] - ends[0], point - ends[0]);
            offset.distance(along * (offset.dot(along) / along.length_squared()).clamp(0.0, 1.0))
        };
        self.0.iter().flat_map(|(_, line)| line.windows(2)).map(to_segment).fold(f32::MAX, f32::min)
    }

    /// With one feature on each line.
    pub fn geojson(&self) -> String {
        let feature = |(tags, line): &(Value, Vec<Vec2>)| {
            let short = |point: &Vec2| point.to_array().map(|it| (f64::from(it) * 100.0).round() / 100.0);
            let geometry = json!({"type": "LineString", "coordinates": Vec::from_iter(line.iter().map(short))});
            json!({"type": "Feature", "properties": tags, "geometry": geometry}).to_string()
        };
        let features = Vec::from_iter(self.0.iter().map(feature)).join(",\n");
        format!("{{\"type\": \"FeatureCollection\", \"features\": [\n{features}\n]}}\n")
    }
}
