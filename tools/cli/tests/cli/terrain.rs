//! Terrain, from heightmaps to heights, rays and pictures.

use serde_json::Value;
use timberline_testkit::assert_matches_reference;

use crate::support::{Folder, corpus};

impl Folder {
    /// Writes `dem.png`, whose 16-bit values are given from the south-west, and gives the lines of its `[terrain]`.
    /// A value is a decimetre.
    pub fn write_terrain(&self, edge: u32, spacing_m: f64, height_m: impl Fn(f64, f64) -> f64) -> String {
        let place = |index: u32| (f64::from(index) - f64::from(edge - 1) / 2.0) * spacing_m;
        let sample = |x, y| image::Luma([(height_m(place(x), -place(y)) * 10.0).round() as u16]);
        image::ImageBuffer::from_fn(edge, edge, sample).save(self.path("dem.png")).unwrap();
        format!("[terrain]\nheightmap = 'dem.png'\nspacing = {spacing_m}\nheights = [0, 6553.5]\n")
    }

    pub fn height(&self, x: f64, y: f64) -> Option<f64> {
        self.lines(&format!("query W --height {x},{y}"))[0]["height"].as_f64()
    }
}

pub fn hills(x: f64, y: f64) -> f64 {
    200.0 + 120.0 * (x / 310.0).sin() * (y / 430.0).cos() + 25.0 * (x / 67.0 + y / 91.0).sin()
}

pub fn position(found: &Value) -> [f64; 3] {
    [0, 1, 2].map(|axis| found["position"][axis].as_f64().unwrap())
}

#[test]
fn heights_rays_and_placements_agree_with_what_is_drawn_and_it_validates() {
    let folder = Folder::new();
    folder.compile(&folder.write_terrain(300, 10.0, hills), "x,y\n123.4,-567.8\n");
    let [x, y, z] = position(&folder.lines("query W --all")[0]);
    assert!((z - folder.height(x, y).unwrap()).abs() < 0.002 && (z - hills(x, y)).abs() < 0.5);
    assert_eq!(folder.height(1500.0, 0.0), None);

    for (x, y) in [(-215.0, 3.3), (1065.0, 1066.6), (-1493.0, 800.1)] {
        let height = folder.height(x, y).unwrap();
        let eye = [x + 3.0, y - 14.0, height + 19.0];
        let drawn = folder.depths(&format!(
            "W --eye {},{},{} --target {x},{y},{height} --size 65x65 --validate",
            eye[0], eye[1], eye[2]
        ));
        let cast = &folder.lines(&format!("query W --ray {},{},{},-3,14,-19", eye[0], eye[1], eye[2]))[0];
        let distance = 566f64.sqrt();
        assert!((f64::from(drawn[32 * 65 + 32]) - distance).abs() < 0.02, "{} at {x},{y}", drawn[32 * 65 + 32]);
        assert!((cast["distance"].as_f64().unwrap() - distance).abs() < 1e-3);
    }
}

#[test]
fn no_sky_shows_between_levels_around_a_spike() {
    let folder = Folder::new();
    // On the border of tiles of every level, in ground so flat that its other patches stay coarse.
    let terrain = folder.write_terrain(1025, 10.0, |x, y| if x == 0.0 && y == 30.0 { 600.0 } else { 100.0 });
    folder.write("world.toml", terrain).run("compile world.toml -o W");
    // The small budget holds back the fine tiles on one side, which puts more levels between neighbours.
    for flags in ["--eye -150,-60,700", "--eye 150,30,700", "--eye -900,200,2500", "--eye 60,-90,700 --budget-mb 4"] {
        let depths = folder.depths(&format!("W {flags} --target 0,30,100 --fov 50 --size 200x200"));
        assert!(depths.iter().all(|depth| depth.is_finite()), "{flags}");
    }
}

#[test]
fn coarse_ground_strays_by_a_few_pixels_at_most() {
    let folder = Folder::new();
    folder.write("world.toml", folder.write_terrain(513, 10.0, hills)).run("compile world.toml -o W");
    let camera = "W --eye -2500,-2500,420 --target 0,0,200 --size 240x135";
    let skyline = |flags: &str| {
        let depths = folder.depths(&format!("{camera} {flags}"));
        (0..240).map(|x| (0..135).position(|y| depths[y * 240 + x].is_finite()).unwrap_or(135)).collect::<Vec<_>>()
    };
    assert!(skyline("").iter().zip(skyline("--set lod=off")).all(|(coarse, full)| coarse.abs_diff(full) <= 3));
    assert!(folder.ids(camera).1 * 4 < folder.ids(&format!("{camera} --set lod=off")).1);
}

#[test]
fn a_ridge_shades_the_valley_far_beyond_the_objects_shadows() {
    let folder = Folder::new();
    let terrain = folder.write_terrain(257, 60.0, |x, _| (1000.0 - (x + 2000.0).abs()).max(0.0));
    folder
        .write("world.toml", terrain + "[environment]\nsun = { azimuth = 270, elevation = 20 }")
        .run("compile world.toml -o W");
    // The shadow of the crest ends at x = 747. The camera sees 1,000 m to each side of that, from 6 km away.
    let picture = folder.picture("W --eye 747,-6000,300 --target 747,0,0 --fov 5 --size 120x30 --samples 1");
    let shade = picture[(20, 15)][1];
    let sun = picture[(100, 15)][1];
    assert!(u32::from(shade) * 10 < u32::from(sun) * 9, "{shade} against {sun}");
}

#[test]
fn an_aerial_picture_lies_north_up_and_only_where_it_reaches() {
    let folder = Folder::new();
    let colors = [[255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 0]];
    let picture = image::RgbImage::from_fn(64, 64, |x, y| colors[(y / 32 * 2 + x / 32) as usize].into());
    picture.save(folder.path("aerial.png")).unwrap();
    folder.write("aerial.pgw", "10\n0\n0\n-10\n-315\n315\n");
    folder.write("world.toml", folder.write_terrain(129, 10.0, |_, _| 5.0) + "imagery = 'aerial.png'");
    let albedo = folder.picture("world.toml --eye 0,0,1000 --target 0,0,0 --size 100x100 --buffer albedo");
    for (at, color) in [(35, 35), (65, 35), (35, 65), (65, 65)].into_iter().zip(colors) {
        assert!((0..3).all(|channel| albedo[at][channel].abs_diff(color[channel]) < 8), "{:?} at {at:?}", albedo[at]);
    }
    assert!((1..150).contains(&albedo[(8, 50)][0]), "grass beyond it");
}

#[test]
fn mountains_have_grass_rock_snow_and_water() {
    let folder = Folder::new();
    let terrain =
        folder.write_terrain(257, 12.0, |x, y| hills(x * 1.5, y * 1.5) + (900.0 - x.hypot(y - 500.0) * 0.9).max(0.0));
    folder.write("world.toml", terrain + "sea_level = 160\nsnow_line = 800");
    let picture = folder.picture("world.toml --eye 300,-1300,420 --target 0,300,450 --size 256x144 --samples 2");
    assert_matches_reference("mountain", [256, 144], &picture);
}

#[test]
#[ignore = "needs TIMBERLINE_CORPUS"]
fn every_real_heightmap_imports() {
    let png = "spacing = 30\nheights = [589, 2085]";
    for (file, keys, [low, high]) in [
        ("S33W071.tif", "", [250.0, 6929.0]),
        ("N46E008.tif", "", [187.0, 4173.0]),
        ("bigtujunga.tif", "", [315.0, 2295.0]),
        ("bigtujunga_513_16bit.png", png, [589.0, 2085.0]),
        ("boulder_srtmgl3.asc", "", [1943.0, 3286.0]),
        ("hugo_site_filled.asc", "", [1660.0, 1711.0]),
    ] {
        let folder = Folder::new();
        folder.write("world.toml", format!("[terrain]\nheightmap = {:?}\n{keys}", corpus("data/terrain").join(file)));
        folder.run("compile world.toml -o W");
        let bounds = &folder.json("info W")["bounds"];
        let [min, max] = ["min", "max"].map(|corner| bounds[corner][2].as_f64().unwrap());
        assert!((min - low).abs() < 25.0 && (max - high).abs() < 25.0, "{file}: {min} to {max}");
    }
}

#[test]
#[ignore = "needs TIMBERLINE_CORPUS"]
fn vancouver_stands_on_its_terrain() {
    let folder = Folder::new();
    let report = folder.json(&format!("compile {} -o W", corpus("worlds/vancouver.toml").display()));
    assert_eq!([&report["placements"], &report["skipped_rows"]], [133_598, 22_771]);
    assert!(report["warnings"].to_string().contains("2 repeated ids"));
    for (id, expected) in [("street:149556", [1740.222, -3584.940, 47.7]), ("street:88718", [4592.175, 80.099, 56.5])] {
        let [x, y, z] = position(&folder.lines(&format!("query W --id {id}"))[0]);
        assert!(
            (x - expected[0]).hypot(y - expected[1]) < 0.01 && (z - expected[2]).abs() < 1.0,
            "{id} at {x},{y},{z}"
        );
    }
}

#[test]
#[ignore = "needs TIMBERLINE_CORPUS"]
fn the_pyrenees_hold_a_hundred_million_trees_in_a_hundred_megabytes() {
    let folder = Folder::new();
    folder.run(&format!("compile {} -o W", corpus("worlds/pyrenees.toml").display()));
    let info = folder.json("info W");
    let summit = folder.height(-8334.7, 18519.1).unwrap();
    assert!((summit - 3100.0).abs() < 25.0, "{summit}");
    assert!(info["bounds"]["min"][2].as_f64().unwrap() > 330.0 && info["bounds"]["max"][2].as_f64().unwrap() < 3125.0);
    assert!(
        info["procedural_trees"].as_u64().unwrap() > 100_000_000
            && info["bytes"]["total"].as_u64().unwrap() < 100_000_000
    );
}
