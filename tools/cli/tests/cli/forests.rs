//! Procedural forests and ground cover.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::pictures::guid;
use crate::support::Folder;
use crate::terrain::{hills, position};

const SPECIES: &str = "[models]\ncube = 'cube.gltf'\nfir = 'fir.gltf'\nbox = 'fir.gltf'\n";

/// Compiles `world.toml`, with two species of one pillar that is 10 m tall.
fn forest(folder: &Folder, toml: &str) -> Value {
    folder.write_boxes("fir", &[([0.0; 3], [3.0, 3.0, 10.0], [0.02, 0.1, 0.02])]);
    folder.write("world.toml", format!("{toml}\n{SPECIES}")).json("compile world.toml -o W")
}

fn plants(folder: &Folder, [west, south, east, north]: [i32; 4]) -> Vec<Value> {
    let all = folder.lines(&format!("query W --procedural --box {west},{south},-1e4,{east},{north},1e4"));
    all.into_iter().filter(|found| found["model"] != "cube").collect()
}

#[test]
fn a_forest_has_its_density_its_mix_and_natural_spacing() {
    let folder = Folder::new();
    forest(
        &folder,
        &(folder.write_terrain(257, 30.0, |_, _| 5.0) + "[[forests]]\nspecies = { fir = 3, box = 1 }\ndensity = 20"),
    );
    let all = plants(&folder, [-3800, -3800, 3800, 3800]);
    let count = all.len() as f64;
    let firs = all.iter().filter(|found| found["model"] == "fir").count() as f64;
    assert!(
        (count / (760.0 * 7.6 * 20.0) - 1.0).abs() < 0.05 && (firs / count - 0.75).abs() < 0.04,
        "{firs} of {count}"
    );
    assert!((folder.json("info W")["procedural_trees"].as_f64().unwrap() / count - 1.0).abs() < 0.06);
    assert_eq!(all.iter().map(guid).collect::<BTreeSet<_>>().len(), all.len());

    let mut places: Vec<_> = all.iter().map(position).collect();
    places.sort_by(|a, b| a[0].total_cmp(&b[0]));
    for (index, a) in places.iter().enumerate() {
        assert!(
            places[index + 1..]
                .iter()
                .take_while(|b| b[0] - a[0] < 10.0)
                .all(|b| (b[0] - a[0]).hypot(b[1] - a[1]) > 10.0)
        );
    }
    let mut counts = BTreeMap::from_iter((0..38 * 38).map(|square| (square, 0)));
    places.iter().for_each(|[x, y, _]| {
        *counts.entry((y / 200.0 + 19.0) as i32 * 38 + (x / 200.0 + 19.0) as i32).or_default() += 1
    });
    assert!(
        counts.values().any(|&count| count < 10) && counts.values().any(|&count| count > 90),
        "clearings and stands"
    );
}

#[test]
fn trees_keep_their_limits_and_stand_on_the_ground() {
    let folder = Folder::new();
    image::GrayImage::from_fn(64, 64, |_, y| [if y < 16 { 0 } else { 255 }].into())
        .save(folder.path("mask.png"))
        .unwrap();
    folder.write("things.csv", "model,x,y,scale\ncube,-500,-900,60\n");
    let rules = "sea_level = 150\n[[placements]]\nfile = 'things.csv'\n[[forests]]\nspecies = { fir = 1 }\ndensity = 60\n\
                 altitude = [0, 280]\nmax_slope = 20\nmask = 'mask.png'\nclear = [[0, -700, 333, -300]]";
    forest(&folder, &(folder.write_terrain(300, 10.0, hills) + rules));
    let all: Vec<_> = plants(&folder, [-2000, -2000, 2000, 2000]).iter().map(position).collect();
    assert!(all.len() > 4000, "{}", all.len());
    for &[x, y, z] in &all {
        let slope = (hills(x + 1.0, y) - hills(x, y)).hypot(hills(x, y + 1.0) - hills(x, y)).atan().to_degrees();
        assert!(
            (150.0..=280.0).contains(&z) && (z - hills(x, y)).abs() < 0.5 && slope < 22.5 && y < 790.0,
            "{x},{y},{z}"
        );
        assert!(
            !((0.0..=333.0).contains(&x) && (-700.0..=-300.0).contains(&y))
                && (x + 500.0).abs().max((y + 900.0).abs()) > 30.7
        );
    }
    let [x, y, z] = all[all.len() / 2];
    assert!((folder.height(x, y).unwrap() - z).abs() < 1e-3);
}

#[test]
fn the_same_tree_stands_on_the_same_spot_in_queries_and_pictures_and_it_validates() {
    let folder = Folder::new();
    let toml = folder.write_terrain(300, 10.0, hills) + "[[forests]]\nspecies = { fir = 1 }\ndensity = 100\nseed = 7\n";
    forest(&folder, &toml);
    let all: BTreeMap<_, _> =
        plants(&folder, [-500, -500, 100, 100]).into_iter().map(|found| (guid(&found), found)).collect();
    let seen: BTreeSet<_> =
        folder.ids("W --eye -200,-200,520 --target -200,-200,0 --size 300x300 --validate").0.into_iter().collect();
    assert!(seen.len() > 300 && seen.iter().skip(1).all(|id| all.contains_key(id)), "{}", seen.len());
    let one = seen.last().unwrap();
    assert_eq!(folder.lines(&format!("query W --procedural --guid {one:016x}")), [all[one].clone()]);

    // A clearing elsewhere, and another kind of plant, move no tree.
    forest(&folder, &format!("{toml}clear = [[600, 600, 900, 900]]\n[[cover]]\nspecies = {{ cube = 1 }}\ndensity = 5"));
    assert!(plants(&folder, [-300, -300, -100, -100]).iter().all(|found| all[&guid(found)] == *found));
    forest(&folder, &toml.replace("seed = 7", "seed = 8"));
    assert!(plants(&folder, [-300, -300, -100, -100]).iter().all(|found| all.get(&guid(found)) != Some(found)));
}

#[test]
fn far_hills_are_never_bald_even_in_a_small_budget() {
    let folder = Folder::new();
    forest(
        &folder,
        &(folder.write_terrain(257, 40.0, |x, _| 300.0 + x * 0.05)
            + "[[forests]]\nspecies = { fir = 1 }\ndensity = 400"),
    );
    // Grass has a red of over 70, and the trees one of 39.
    for flags in ["--eye 0,-300,450", "--eye 0,-1200,900", "--eye 0,-4000,2300", "--eye 0,-1200,900 --budget-mb 5"] {
        let albedo = folder.picture(&format!("W {flags} --target 0,0,300 --fov 10 --size 110x110 --buffer albedo"));
        let red = albedo.pixels().map(|pixel| f64::from(pixel[0])).sum::<f64>() / 12_100.0;
        assert!(red < 62.0, "{flags}: {red}");
    }
}

#[test]
fn cover_ends_at_its_range_and_grows_on_level_ground() {
    let folder = Folder::new();
    forest(&folder, "[terrain]\n[[cover]]\nspecies = { cube = 1 }\ndensity = 300\nrange = 60");
    let camera = "W --eye 100,100,12 --target 100,140,0 --size 200x150";
    let ids = folder.ids(camera).0;
    let depths = folder.depths(camera);
    let farthest = ids.iter().zip(depths).filter(|(id, _)| **id != 0).map(|(_, depth)| depth).fold(0.0, f32::max);
    assert!((30.0..61.0).contains(&farthest), "{farthest}");
}

#[test]
fn a_forest_that_cannot_grow_says_so() {
    let folder = Folder::new();
    let rules = "[[forests]]\nspecies = { fir = 1 }\ndensity = 100\naltitude = [900, 1000]";
    let report = forest(&folder, &(folder.write_terrain(17, 10.0, hills) + rules));
    assert!(report["warnings"][0].as_str().unwrap().contains("[[forests]] number 1 grows nowhere"));
    folder.write("world.toml", format!("{rules}\n{SPECIES}")).says("compile world.toml -o W", 1, &["[terrain]"]);
}
