//! How roads, bridges, water and buildings meet the ground.

use std::collections::HashSet;

use timberline::glam::{DVec2, DVec3};
use timberline::{Ground, World};

use crate::maps::{Osm, square};
use crate::pictures::guid;
use crate::support::Folder;
use crate::terrain::hills;

/// Of places on the carriageways of `W`, bridges aside.
#[derive(Debug, Default)]
pub struct Samples {
    pub count: usize,
    /// The terrain lies above the road.
    pub poking: usize,
    /// The road lies higher above the terrain than its sides reach down.
    pub floating: usize,
    /// Two roads lie within 5 mm of each other.
    pub fighting: usize,
}

impl Samples {
    /// With so many rays at each piece of road.
    pub fn of(folder: &Folder, rays: u32) -> Self {
        let pieces = folder.lines("query W --model road --attributes");
        let bridges: HashSet<_> =
            pieces.iter().filter(|piece| piece["attributes"]["bridge"].is_string()).map(guid).collect();
        let world = World::open(folder.path("W")).unwrap();
        let mut ground = Ground::open(&world).unwrap();
        let mut samples = Self::default();
        for piece in world.query().model("road").all().map(Result::unwrap) {
            for ray in 0..rays {
                let share = (DVec2::new(0.754_877_67, 0.569_840_29) * f64::from(ray + 1)).fract();
                let at = piece.bounds.min.truncate() + (piece.bounds.max - piece.bounds.min).truncate() * share;
                let start = at.extend(piece.bounds.max.z + 1.0);
                let hits = world.query().model("road").along_ray(start, DVec3::NEG_Z).map(Result::unwrap);
                let heights: Vec<_> = hits.map(|hit| (hit.guid, start.z - hit.distance_m.unwrap())).collect();
                let Some(&(guid, height)) = heights.first().filter(|(guid, _)| !bridges.contains(guid)) else {
                    continue;
                };
                if guid == piece.guid {
                    let gap_m = height - ground.height(at).unwrap().unwrap();
                    samples.count += 1;
                    samples.poking += usize::from(gap_m < 0.0);
                    samples.floating += usize::from(gap_m > 0.5);
                    samples.fighting += usize::from(heights.get(1).is_some_and(|below| height - below.1 < 0.005));
                }
            }
        }
        samples
    }
}

fn winding(x: f64) -> f64 {
    60.0 * (x / 70.0).sin()
}

#[test]
fn roads_on_hills_are_whole_from_eye_height() {
    let folder = Folder::new();
    let terrain = folder.write_terrain(129, 10.0, |x, y| hills(x, y) * 0.4 + 1.5 * (x / 9.0).sin() * (y / 11.0).sin());
    let main: Vec<_> = (-20..=20).map(|step| f64::from(step) * 15.0).map(|x| [x, winding(x)]).collect();
    let mut map = Osm::default();
    map.way(1, &main, "highway=secondary").way(2, &[[0.0, -200.0], main[20], [40.0, 200.0]], "highway=residential");
    map.way(3, &[main[30], [190.0, 200.0]], "highway=service").way(
        4,
        &square([-150.0, 120.0], 15.0),
        "building=yes,height=9",
    );
    map.compile(&folder, &terrain, "");
    let samples = Samples::of(&folder, 1500);
    assert!(samples.count > 1500 && samples.poking + samples.floating + samples.fighting == 0, "{samples:?}");

    for (from, to) in [(2, 4), (17, 19), (18, 20), (28, 30), (36, 38)] {
        let [eye, target] = [from, to].map(|index: usize| DVec2::from(main[index]).extend(folder.top(main[index]).1));
        let camera =
            format!("--eye {},{},{} --target {},{},{}", eye.x, eye.y, eye.z + 1.7, target.x, target.y, target.z);
        let class = folder.classes(&format!("W {camera} --fov 2 --size 16x16"));
        assert!((8 * 16..16 * 16).all(|pixel| class(pixel) == "road"), "from point {from}");
    }

    let foot = folder.lines("query W --model building")[0]["bounds"]["min"][2].as_f64().unwrap();
    assert!(square([-150.0, 120.0], 15.0).into_iter().all(|[x, y]| folder.height(x, y).unwrap() > foot));
}

#[test]
fn a_river_runs_downhill_under_a_bridge_and_a_lake_is_level() {
    let folder = Folder::new();
    // A valley that falls to the east, over bumps.
    let terrain =
        folder.write_terrain(129, 10.0, |x, y| 300.0 - 0.03 * x + 0.2 * y.abs().min(40.0) + 1.5 * (x / 20.0).sin());
    let mut map = Osm::default();
    map.way(1, &[[-300.0, 0.0], [300.0, 0.0]], "waterway=river")
        .way(2, &[[5.0, -120.0], [5.0, -35.0]], "highway=residential")
        .way(3, &[[5.0, -35.0], [5.0, 35.0]], "highway=residential,bridge=yes")
        .way(4, &[[5.0, 35.0], [5.0, 120.0]], "highway=residential")
        .way(5, &square([-150.0, 150.0], 40.0), "natural=water");
    map.compile(&folder, &terrain, "");
    let water = |at: [f64; 2]| {
        let (model, height) = folder.top(at);
        assert_eq!(model, "water", "at {at:?}");
        height
    };
    let river: Vec<_> = (-9..=9).map(|step| water([f64::from(step) * 30.0 - 10.0, 0.0])).collect();
    assert!(river.is_sorted_by(|high, low| *low <= high + 0.01) && river[0] - river[18] > 12.0, "{river:?}");
    let lake = [[-180.0, 120.0], [-150.0, 150.0], [-120.0, 180.0]].map(water);
    assert!(lake.iter().all(|height| (height - lake[0]).abs() < 0.02 && *height > 300.0), "{lake:?}");

    let deck: Vec<_> = (-8..=8).map(|step| folder.top([5.0, f64::from(step) * 5.0 + 0.3])).collect();
    assert!(deck.iter().all(|(model, _)| model == "road"), "{deck:?}");
    assert!(deck.windows(2).all(|pair| (pair[0].1 - pair[1].1).abs() < 1.0) && deck[8].1 > river[9] + 4.0, "{deck:?}");
}
