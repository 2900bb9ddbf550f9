//! The Earth's curve.

use crate::pictures::guid;
use crate::support::Folder;

const RADIUS_M: f64 = 6_371_000.0;
const GEOGRAPHIC: &str = "[world]\norigin = { lon = 5, lat = 54 }\n";

/// A mast 200 m tall, 30 km north of the origin.
const MAST: &str = "x,y,z,scale_x,scale_y,scale_z\n0,30000,0,40,1,200\n";

/// How high a sphere hides it from an eye 2 m above the origin.
fn hidden_m() -> f64 {
    let beyond_horizon = 30_000.0 / RADIUS_M - (RADIUS_M / (RADIUS_M + 2.0)).acos();
    RADIUS_M / beyond_horizon.cos() - RADIUS_M
}

/// How much of the mast is seen.
fn seen_m(folder: &Folder, flags: &str) -> f64 {
    let (ids, _) = folder.ids(&format!("W --eye 0,0,2 --target 0,30000,60 --fov 0.6 --size 3x2000 {flags}"));
    let pixel_m = 2.0 * 30_000.0 * 0.3_f64.to_radians().tan() / 2000.0;
    ids.iter().skip(1).step_by(3).filter(|&&id| id != 0).count() as f64 * pixel_m
}

#[test]
fn the_horizon_hides_the_foot_of_a_mast_behind_the_sea_the_plain_and_the_terrain() {
    let folder = Folder::new();
    let terrain = folder.write_terrain(257, 250.0, |_, _| 0.0);
    for ground in ["[terrain]\nsea_level = 0", "[terrain]", &terrain] {
        folder.compile(&format!("{GEOGRAPHIC}{ground}"), MAST);
        for flags in ["--set culling=cpu", "--set culling=gpu --set occlusion=on"] {
            let hidden = 200.0 - seen_m(&folder, flags);
            assert!((hidden / hidden_m() - 1.0).abs() < 0.02, "{ground} {flags}: {hidden} m of {}", hidden_m());
        }
        let hit = |height_m: f64| {
            let rise_m = height_m - 2.0 - 30_000.0 * 30_000.0 / (2.0 * RADIUS_M);
            folder.lines(&format!("query W --ray 0,0,2,0,30000,{rise_m}")).remove(0)
        };
        assert_eq!(hit(hidden_m() * 0.99)["model"], "terrain");
        assert_eq!(hit(hidden_m() * 1.01)["model"], "cube");
    }
    folder.compile("[terrain]\nsea_level = 0", MAST);
    assert!((seen_m(&folder, "") - 200.0).abs() < 0.5, "a world that is not on the globe is flat");
}

#[test]
fn a_thing_is_culled_drawn_and_lit_where_the_curve_puts_it() {
    let folder = Folder::new();
    folder.compile(GEOGRAPHIC, "x,y,z,scale\n40000,0,0,20\n");
    let cube = guid(&folder.lines("query W --all")[0]);
    // It has dropped by 126 m, and the view is 70 m high.
    for (height_m, is_seen) in [(-116, true), (10, false)] {
        let camera = format!("--eye 0,0,0 --target 40000,0,{height_m} --fov 0.1 --size 32x32");
        for culling in ["cpu", "gpu"] {
            assert_eq!(folder.ids(&format!("W {camera} --set culling={culling}")).0[16 * 32 + 16] == cube, is_seen);
        }
        assert_eq!(folder.lines(&format!("query W --frustum {camera}")).len(), usize::from(is_seen));
    }
    assert_eq!(
        folder.ids("W --eye 0,0,10 --target 40000,0,10 --ortho 40 --far 50000 --size 32x32").0[16 * 32 + 16],
        cube
    );

    // A slab hangs over a floor, 20 km from the eye. Its shadow must lie where it does from close by.
    let table = "x,y,z,scale_x,scale_y,scale_z\n20000,0,0,600,600,1\n20000,0,100,100,100,1\n";
    folder.compile(&format!("{GEOGRAPHIC}[environment]\nsun = {{ azimuth = 180, elevation = 30 }}"), table);
    let brightness = |y: f64| {
        let camera = format!("--eye 0,0,8000 --target 20000,{y},-30.4 --fov 0.02 --size 8x8 --set exposure=14");
        i32::from(folder.picture(&format!("W {camera}"))[(4, 4)][0])
    };
    assert!(brightness(173.0) < brightness(-173.0) - 10, "{} against {}", brightness(173.0), brightness(-173.0));
}
