//! The light of whole worlds: against a path tracer, the almanac, and layers.

use serde_json::Value;

use crate::support::Folder;

fn mean(pixels: &[f32]) -> f64 {
    pixels.iter().map(|&it| f64::from(it)).sum::<f64>() / pixels.len() as f64
}

/// `benches/peers/run light` makes the scenes and their references.
#[test]
fn mean_luminance_is_within_15_percent_of_a_path_tracers() {
    let folder = Folder::new();
    for file in timberline_testkit::root().join("data/references/light").read_dir().unwrap().map(Result::unwrap) {
        folder.write(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
    }
    let index: Value = serde_json::from_slice(&std::fs::read(folder.path("scenes.json")).unwrap()).unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    assert_eq!(index["scenes"].as_object().unwrap().len(), 5);
    for light in ["sky", "sun"] {
        let draw = |toml: &Value, camera: &str| {
            folder.write("world.toml", format!("[environment]\n{}\n{}", text(&index["lights"][light]), text(toml)));
            mean(&folder.luminances(&format!("world.toml {camera} --size 160x120 --samples 2")))
        };
        let open_ground = draw(&index["field"], "--eye 0,-2,2 --target 0,0,0");
        for (name, scene) in index["scenes"].as_object().unwrap() {
            let ratio = draw(&scene["toml"], &text(&scene["camera"])) / open_ground / scene[light].as_f64().unwrap();
            assert!((ratio - 1.0).abs() < 0.15, "{name} under the {light}: {ratio}");
        }
    }
}

#[test]
fn a_masts_shadow_has_the_length_and_bearing_of_the_date() {
    let folder = Folder::new();
    folder.compile(
        "[world]\norigin = { lon = 7.42, lat = 43.73 }\n[terrain]",
        "x,y,scale_x,scale_y,scale_z\n0,0,0.3,0.3,20\n",
    );
    // By NREL's algorithm, as pvlib gives it.
    for (date, azimuth_deg, elevation_deg) in
        [("2026-06-21T17:30+02:00", 267.47, 37.72), ("2026-11-02T10:45+01:00", 155.53, 28.04)]
    {
        let view = "--eye 0,0,2000 --target 0,0,0 --ortho 100 --size 800x800 --samples 1";
        let pixels = folder.luminances(&format!("W {view} --date {date}"));
        let lit = mean(&pixels);
        let offset = |index: usize| [(index % 800) as f64 - 399.5, 399.5 - (index / 800) as f64].map(|px| px / 8.0);
        let shaded = (0..pixels.len()).filter(|&index| f64::from(pixels[index]) < 0.6 * lit).map(offset);
        let [x, y] = shaded.max_by(|a, b| a[0].hypot(a[1]).total_cmp(&b[0].hypot(b[1]))).unwrap();
        let length_m = 20.0 / f64::to_radians(elevation_deg).tan() + 0.15;
        assert!((x.hypot(y) / length_m - 1.0).abs() < 0.02, "{date}: {} m, not {length_m}", x.hypot(y));
        assert!(((-x).atan2(-y).to_degrees().rem_euclid(360.0) - azimuth_deg).abs() < 1.0, "{date}: {x}, {y}");
    }
    folder.says("render W -o a.png --date 2026-06-21T12:00", 2, &["offset from UTC"]);
    folder.compile("", "x,y\n0,0\n");
    folder.says("render cube.gltf -o a.png --date 2026-06-21T12:00Z", 1, &["origin"]);
}

#[test]
fn a_roof_takes_the_sky_away_only_while_its_layer_is_on() {
    let folder = Folder::new();
    let table = "x,y,z,scale_x,scale_y,scale_z,layer\n0,0,2.5,20,20,0.3,roof\n";
    folder.compile("[environment]\nsun = { elevation = -5 }\n[terrain]", table);
    let floor = |flags: &str| {
        mean(&folder.luminances(&format!("W --eye 0,0,2 --target 0,1,0 --size 32x24 --samples 1 {flags}")))
    };
    let open = floor("--set indirect=off --set shadows=off");
    assert!((floor("--disable roof") / open - 1.0).abs() < 0.03);
    ["cpu", "gpu"].into_iter().for_each(|path| assert!(floor(&format!("--set culling={path}")) < 0.2 * open));
}

#[test]
fn clouds_waves_and_shaped_lamps_come_from_world_toml() {
    let folder = Folder::new();
    let draw = |environment: &str, light: &str| {
        let models = format!(
            "[models]\ncube = {{ file = 'cube.gltf', light = {{ lumens = 1e7, offset = [0, 0, 3], {light} }} }}"
        );
        let placements = "[[placements]]\nfile = 'things.csv'\n[terrain]\nsea_level = -0.1";
        folder.write("things.csv", "model,x,y,yaw\ncube,0,0,90\n");
        folder.write("world.toml", format!("[environment]\n{environment}\n{models}\n{placements}"));
        folder.luminances("world.toml --eye 0,-12,3 --target 0,0,3 --size 48x48 --samples 1 --set indirect=off")
    };
    let plain = draw("", "range = 30");
    assert!(
        mean(&draw("clouds = { cover = 0.9, base = 800 }", "range = 30")[40 * 48..]) < 0.9 * mean(&plain[40 * 48..])
    );
    // Turned with the cube, the panel shines west.
    let panel = draw("", "range = 30, size = [2, 1], direction = [0, 1, 0]");
    assert!(panel[36 * 48 + 12] > 1.5 * panel[36 * 48 + 36]);
    folder.write(
        "world.toml",
        "[models]\ncube = { file = 'cube.gltf', light = { lumens = 1, size = [1, 1], cone = 9 } }",
    );
    folder.says("compile world.toml -o W", 1, &["world.toml", "only one of"]);

    folder.compile("[environment]\nwaves = 3\n[terrain]\nsea_level = 20", "x,y\n0,0\n");
    let depths = folder.depths("W --eye 0,0,50 --target 0,0,0 --size 64x64");
    assert!(depths.iter().any(|&depth_m| depth_m < 29.3));
}
