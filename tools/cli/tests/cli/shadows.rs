//! Shadows, and what lies on the ground, in compiled worlds.

use crate::support::Folder;

const MODES: [&str; 2] = ["--samples 1", "--samples 1 --set quality=high --set culling=gpu"];

#[test]
fn a_tower_casts_its_shadow_through_a_long_lens_and_on_a_map() {
    let folder = Folder::new();
    let toml = "[terrain]\n[environment]\nsun = { azimuth = 90, elevation = 30 }\nexposure = 14";
    folder.compile(toml, "x,y,scale_x,scale_y,scale_z\n0,0,30,30,60\n");
    let cameras = ["--eye -60,-1500,300 --fov 6", "--eye -60,-15000,3000 --fov 0.6", "--eye -60,0,20000 --ortho 160"];
    for (camera, mode) in cameras.into_iter().zip(MODES.into_iter().cycle()) {
        let picture = folder.picture(&format!("W {camera} --target -60,0,0 --size 95x95 {mode}"));
        let [shade, sun] = [47, 70].map(|row| picture[(47, row)][1]);
        assert!(shade + 12 < sun, "{camera}: {shade} against {sun}");
    }
}

#[test]
fn lamps_in_closed_huts_leave_the_street_dark() {
    let folder = Folder::new();
    let rows: String = (0..30).map(|index| format!("{},{},5\n", index % 2 * 12 - 6, index / 2 * 8)).collect();
    folder.write("huts.csv", format!("x,y,scale\n{rows}"));
    // Each lamp hangs 20 cm from a wall.
    let toml = "[models]\nhut = { file = 'cube.gltf', light = { offset = [2.3, 0, 2], lumens = 3000, range = 15 } }\n\
             [[placements]]\nfile = 'huts.csv'\n[terrain]\n[environment]\nsun = { azimuth = 0, elevation = -30 }\nexposure = 1";
    folder.write("world.toml", toml).run("compile world.toml -o W");
    let [dark, lit] = ["", "--set shadows=off"].map(|flags| {
        MODES.map(|mode| {
            let picture = folder.picture(&format!("W --eye 0,-10,9 --target 0,8,0 --size 96x96 {mode} {flags}"));
            picture.pixels().filter(|pixel| pixel[1] > 40).count()
        })
    });
    assert!(dark.iter().all(|&count| count < 20) && lit.iter().all(|&count| count > 1000), "{dark:?} {lit:?}");
}

#[test]
fn a_mountain_twenty_kilometres_off_shades_the_valley_at_sunset() {
    let folder = Folder::new();
    let terrain = folder.write_terrain(257, 200.0, |x, y| 100.0 + (2000.0 - 0.8 * (x + 20_000.0).hypot(y)).max(0.0));
    folder.write("world.toml", terrain + "[environment]\nsun = { azimuth = 270, elevation = 3 }\nexposure = 11");
    folder.run("compile world.toml -o W");
    // The mountain is behind the camera, and its shadow is 1,200 m to each side of y = 0.
    for mode in MODES {
        let [shade, sun] = [0, 2000].map(|y| {
            let picture = folder.picture(&format!("W --eye 0,{y},130 --target 100,{y},100 --size 32x32 {mode}"));
            (0..32).map(|x| u32::from(picture[(x, 24)][0])).sum::<u32>()
        });
        assert!(shade * 3 < sun * 2, "{shade} against {sun}");
    }
}

#[test]
fn a_flat_model_on_level_ground_is_drawn_whole() {
    let folder = Folder::new();
    folder.write_boxes("cube", &[([0.0; 3], [60.0, 40.0, 1e-6], [1.0, 0.0, 0.0])]);
    for (terrain, level_m) in [("[terrain]\n".into(), 0.0), (folder.write_terrain(65, 30.0, |_, _| 2345.6), 2345.6)] {
        // The same yard half a metre up has the outline that the one on the ground should have.
        let cameras = [
            (10.0, -40.0, 25.0, ""),
            (0.0, -45.0, 1.7, ""),
            (0.0, 0.0, 300.0, ""),
            (90.0, -400.0, 200.0, "--ortho 70"),
        ];
        let [lying, lifted] = [("x,y\n0,0\n".into(), 0.0), (format!("x,y,z\n0,0,{}\n", level_m + 0.5), 0.5)].map(
            |(table, lift_m): (String, f64)| {
                folder.compile(&terrain, &table);
                cameras.map(|(x, y, z, flags)| {
                    let ground_m = level_m + lift_m;
                    let (ids, _) = folder
                        .ids(&format!("W --eye {x},{y},{} --target 0,0,{ground_m} --size 96x96 {flags}", ground_m + z));
                    ids.iter().filter(|&&id| id != 0).count()
                })
            },
        );
        assert!(
            lying.iter().zip(lifted).all(|(lying, lifted)| lifted > 100 && lying.abs_diff(lifted) <= 2),
            "{lying:?} {lifted:?}"
        );
    }
}

#[test]
fn a_heightmaps_sea_at_sea_level_is_water() {
    let folder = Folder::new();
    let terrain = folder.write_terrain(65, 30.0, |x, _| (x * 0.1).max(0.0));
    folder.write("world.toml", terrain + "sea_level = 0").run("compile world.toml -o W");
    for camera in ["--eye 0,-300,400", "--eye 0,0,3000 --ortho 600"] {
        for buffer in ["color", "albedo"] {
            let picture =
                folder.picture(&format!("W {camera} --target 0,0,0 --size 64x64 --samples 1 --buffer {buffer}"));
            let is_blue = |x, y| picture[(x, y)][2] > picture[(x, y)][1];
            assert!((16..48).all(|y| (0..28).all(|x| is_blue(x, y)) && !is_blue(56, y)), "{camera} {buffer}");
        }
    }
}
