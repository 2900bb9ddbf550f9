//! The real extracts of OpenStreetMap.

use std::collections::BTreeMap;

use timberline::glam::DVec2;
use timberline_import::map::{Element, Map, Outline};
use timberline_import::{Crs, Inputs, Projection, Scratch};

use crate::maps_ground::Samples;
use crate::support::{Folder, corpus};

const ROADS: [&str; 8] =
    ["trunk", "primary", "secondary", "tertiary", "residential", "unclassified", "service", "living_street"];

fn right_class(element: &Element) -> Option<&'static str> {
    let tag = |key| element.tags.get(key);
    match &element.outline {
        _ if element.flaw.is_some() || tag("tunnel").is_some() => None,
        Outline::Lines(_) if tag("highway").is_some_and(|kind| ROADS.contains(&kind)) => Some("road"),
        Outline::Lines(_) if tag("highway").is_some() => Some("path"),
        Outline::Lines(_) | Outline::Points(_) => None,
        _ if tag("building").is_some_and(|kind| kind != "no") => Some("building"),
        _ => (tag("natural") == Some("water")).then_some("water"),
    }
}

/// Points every `step_m` along lines, or on a grid inside rings.
fn points_of(lines: &[Vec<DVec2>], is_area: bool, step_m: f64) -> Vec<DVec2> {
    let edges = || lines.iter().flat_map(|line| line.windows(2)).map(|ends| (ends[0], ends[1]));
    let steps = move |from: f64, to: f64| {
        ((from / step_m).ceil() as i64..(to / step_m).ceil() as i64).map(move |it| it as f64 * step_m)
    };
    if !is_area {
        return edges()
            .flat_map(|(a, b)| steps(0.0, a.distance(b)).map(move |along| a.move_towards(b, along)))
            .collect();
    }
    let (min, max) = edges().fold((DVec2::MAX, DVec2::MIN), |(min, max), (a, _)| (min.min(a), max.max(a)));
    let is_inside = |at: &DVec2| {
        let crossings = edges()
            .filter(|&(a, b)| (a.y > at.y) != (b.y > at.y) && at.x < a.x + (b.x - a.x) * (at.y - a.y) / (b.y - a.y));
        crossings.count() % 2 == 1
    };
    steps(min.x, max.x).flat_map(|x| steps(min.y, max.y).map(move |y| DVec2::new(x, y))).filter(is_inside).collect()
}

/// For each class, how many of the map's points have it in `W` from above, and how many should.
fn classes_from_above(folder: &Folder, file: &str) -> BTreeMap<&'static str, [usize; 2]> {
    let origin = &folder.json("info W")["origin"];
    let projection = Projection::new(["lon", "lat"].map(|key| origin[key].as_f64().unwrap()).into());
    let (path, lon_lat) = (corpus("data/osm").join(file), Crs::lon_lat());
    let map =
        Map::read(&path, &Default::default(), &Inputs::new([]), Scratch::new(folder.path("scratch"), 1 << 28)).unwrap();
    let (mut points, mut paths) = (Vec::new(), Vec::new());
    for element in (0..map.batches()).flat_map(|batch| map.batch(batch, |_| true).unwrap()) {
        let Some(class) = right_class(&element) else { continue };
        let mut lines = match element.outline {
            Outline::Points(line) | Outline::Loop(line) => vec![line],
            Outline::Lines(lines) | Outline::Rings(lines) => lines,
        };
        lines.iter_mut().flatten().for_each(|point| *point = projection.to_world(&lon_lat, *point).unwrap());
        if class == "path" {
            paths.extend(points_of(&lines, false, 0.5));
        } else {
            points.extend(points_of(&lines, class != "road", 2.0).into_iter().map(|point| (class, point)));
        }
    }
    // Where the map has a footbridge or a boardwalk over a pond, that is what is seen from above.
    points.retain(|(class, point)| *class != "water" || paths.iter().all(|path| path.distance_squared(*point) > 1.0));
    let footprints = points.iter().filter(|(class, _)| *class == "building");
    let (min, max) = footprints.fold((DVec2::MAX, DVec2::MIN), |(min, max), (_, at)| (min.min(*at), max.max(*at)));
    // Pixels are 1 m wide, and their centres lie on whole metres, as the points in areas do.
    let ([x, y], edge) =
        ((((min + max) / 2.0).round() + 0.5).to_array(), ((max - min).max_element() / 2.0).ceil() * 2.0 + 200.0);
    let class = folder.classes(&format!("W --eye {x},{y},2000 --target {x},{y},0 --ortho {edge} --size {edge}x{edge}"));
    let mut counts = BTreeMap::<_, [usize; 2]>::new();
    for (right, at) in points {
        let pixel = (DVec2::new(at.x - x, y - at.y) + edge / 2.0).floor();
        if pixel.min_element() >= 0.0 && pixel.max_element() < edge {
            let [found, all] = counts.entry(right).or_default();
            *found += usize::from(class((pixel.y * edge + pixel.x) as usize) == right);
            *all += 1;
        }
    }
    counts
}

#[test]
#[ignore = "needs TIMBERLINE_CORPUS"]
fn each_extract_alone_has_its_buildings_and_its_classes() {
    let folder = Folder::new();
    for (file, buildings) in [("berlin_victory_column.osm", 5), ("helsinki.osm.pbf", 446), ("monaco.osm.pbf", 1283)] {
        folder.run(&format!("compile {} -o W", corpus("data/osm").join(file).display()));
        assert_eq!(folder.lines("query W --model building").len(), buildings, "{file}");
        let counts = classes_from_above(&folder, file);
        println!("{file}: {counts:?}");
        assert!(counts.len() == 3 && counts.values().all(|[found, all]| found * 100 >= all * 95), "{file}: {counts:?}");
    }
    // libosmium assembles 23,327, and drops 5 whose outlines are mended here.
    folder.run(&format!("compile {} -o W", corpus("data/osm/monaco_region.osm.pbf").display()));
    assert_eq!(folder.lines("query W --model building").len(), 23_332);
}

#[test]
#[ignore = "needs TIMBERLINE_CORPUS"]
fn the_roads_of_monaco_lie_on_its_terrain() {
    let folder = Folder::new();
    let [heights, map] = ["N43E007.hgt.zip", "monaco.osm.pbf"].map(|file| corpus("data/osm").join(file));
    folder.write("world.toml", format!("[terrain]\nheightmap = {heights:?}\n\n[[maps]]\nfile = {map:?}\n"));
    folder.run("compile world.toml -o W");
    let samples = Samples::of(&folder, 12);
    println!("{samples:?}");
    assert!(
        samples.count > 3000 && (samples.poking + samples.floating + samples.fighting) * 1000 < samples.count,
        "{samples:?}"
    );
}
