//! The placement tables: the village, and the trees and rocks that are set by hand.

use std::fmt::Write;

use glam::{Vec2, vec2};

use crate::lanes::{LANE_LENGTH_M, LANES_M, Map, lane};
use crate::random::Random;
use crate::valley::{LAKE_M, LOOKOUT, VILLAGE, Valley};

/// The cabin behind the lookout, with what is inside it in a layer of its own.
pub const CABIN: &str =
    "id,model,x,y,z,layer\nshell,cabin,338,-2368,628.75,default\ninside,furniture,338,-2368,628.75,indoors\n";

struct Table<'a> {
    valley: &'a Valley,
    map: &'a Map,
    text: String,
    /// The centre and radius of each occupied spot.
    taken: Vec<(Vec2, f32)>,
}

impl<'a> Table<'a> {
    fn new(valley: &'a Valley, map: &'a Map) -> Self {
        Self { valley, map, text: "id,model,x,y,yaw,scale\n".into(), taken: Vec::new() }
    }

    /// Adds a row, if the spot is dry, free and off the streets.
    fn place(&mut self, model: &str, at: Vec2, radius_m: f32, yaw: f32, scale: f32) {
        let free = self.taken.iter().all(|(other, reach_m)| other.distance(at) > radius_m + reach_m);
        if free && self.valley.height(at) > LAKE_M + 0.1 * radius_m && self.map.distance_m(at) > radius_m + 1.6 {
            self.taken.push((at, radius_m));
            let id = self.taken.len();
            let yaw = yaw.to_degrees();
            writeln!(self.text, "{id},{model},{:.1},{:.1},{yaw:.0},{scale:.2}", at.x, at.y).expect("strings grow");
        }
    }
}

/// Houses on both sides of winding lanes, with lamps along them and trees between.
pub fn buildings(valley: &Valley, map: &Map) -> String {
    let mut table = Table::new(valley, map);
    let mut random = Random::new(31);
    table.place("church", VILLAGE + vec2(62.0, -8.0), 17.0, -1.9, 1.0);
    for (offset_m, reach_m) in LANES_M {
        let lane = |x: f32| lane(offset_m, x);
        for x in (0..17).map(|step| reach_m - step as f32 * LANE_LENGTH_M / 16.0) {
            let along = (lane(x + 1.0) - lane(x)).normalize();
            for side in [-1.0, 1.0] {
                let model = ["chalet", "chalet", "farmhouse", "farmhouse", "barn"][random.between(0.0, 5.0) as usize];
                let at = lane(x + random.spread(3.0)) + along.perp() * side * random.between(12.5, 15.5);
                if random.chance(0.85 + x / 500.0) {
                    table.place(
                        model,
                        at,
                        8.5,
                        (along * side).to_angle() + random.spread(0.15),
                        random.between(0.9, 1.1),
                    );
                }
            }
            table.place("lamp", lane(x + 9.0) + along.perp() * 2.5, 0.5, along.to_angle(), 1.0);
        }
    }
    for _ in 0..170 {
        let model = ["maple", "birch", "birch", "spruce", "bush"][random.between(0.0, 5.0) as usize];
        let at = VILLAGE + vec2(random.between(-330.0, 170.0), random.spread(135.0));
        table.place(model, at, 6.0, random.angle(), random.between(0.6, 1.0));
    }
    table.text
}

/// The trees and rocks around the start camera.
pub fn grounds(valley: &Valley, map: &Map) -> String {
    let mut table = Table::new(valley, map);
    let mut random = Random::new(32);
    let framing = [
        ("spruce", 31.0, 41.0, 1.3),
        ("spruce", 44.0, 47.0, 1.45),
        ("spruce", 33.0, 53.0, 0.9),
        ("birch", 21.0, 36.0, 0.62),
        ("birch", -36.0, 31.0, 1.05),
        ("maple", -31.0, 44.0, 0.6),
        ("boulder", 5.5, 13.0, 0.55),
        ("stone", 3.2, 10.5, 0.8),
        ("boulder", -12.0, 14.0, 0.6),
        ("bush", -15.5, 15.5, 0.9),
    ];
    for (model, x, y, scale) in framing {
        table.place(model, LOOKOUT + vec2(x, y), 1.0, random.angle(), scale);
    }
    for _ in 0..6000 {
        let at = LOOKOUT + vec2(random.spread(700.0), random.between(0.0, 1300.0));
        if valley.height(at) < LAKE_M + 0.9 {
            table.place("boulder", at, 1.0, random.angle(), random.between(0.3, 1.1));
        }
    }
    table.text
}
