//! `render`, through the whole path from sources to pictures.

use timberline_testkit::{assert_matches_reference, difference};

use crate::pictures::guid;
use crate::support::{Folder, corpus};

#[test]
fn each_buffer_holds_what_it_says_and_validates() {
    let folder = Folder::new();
    folder.compile("[terrain]", "id,x,y,scale\nbox,-10,20,4\n");
    let camera = "W --eye -10,0,2 --target -10,20,2 --size 33x25 --validate";
    let sky = 16;
    let middle = 12 * 33 + 16;
    let ground = 24 * 33 + 16;

    let depths = folder.depths(camera);
    // A slope's depth is off by as much as the rasteriser rounds vertices, which most devices do to 8 bits.
    let coarseness = (256 >> timberline::render::Gpu::new(&Default::default()).unwrap().info().subpixel_bits) as f32;
    let to_ground_m = 2.0 / (30f32.to_radians().tan() * 24.0 / 25.0);
    assert!(
        depths[sky] == f32::INFINITY
            && (depths[middle] - 18.0).abs() < 1e-3
            && (depths[ground] - to_ground_m).abs() < 1e-3 * coarseness
    );
    let ids = folder.ids(camera).0;
    assert_eq!([ids[sky], ids[middle], ids[ground]], [0, guid(&folder.lines("query W --id things:box")[0]), 0]);

    let near = |buffer: &str, expected: [u8; 3]| {
        let pixel = folder.picture(&format!("{camera} --buffer {buffer}"))[(16, 12)];
        assert!((0..3).all(|channel| pixel[channel].abs_diff(expected[channel]) <= 1), "{buffer}: {pixel:?}");
    };
    near("albedo", [231, 149, 89]);
    near("normal", [128, 0, 128]);
    let color = folder.picture(camera);
    assert!(color[(16, 0)][2] > color[(16, 0)][0] && color[(16, 12)][0] > color[(16, 12)][2], "blue sky, orange box");
    assert_eq!(color, folder.picture(camera), "the same call gives the same bytes");
}

#[test]
fn a_source_is_compiled_and_framed_whatever_its_size() {
    let folder = Folder::new();
    for edge_m in [0.002, 3000.0] {
        folder.write_boxes("thing", &[([0.0; 3], [edge_m; 3], [0.5; 3])]);
        let ids = folder.ids("thing.gltf --size 40x30").0;
        let covered = ids.iter().filter(|&&id| id != 0).count();
        assert!(covered > 300 && ids[..40].iter().chain(&ids[29 * 40..]).all(|&id| id == 0), "{edge_m} m: {covered}");
    }
}

#[test]
fn an_empty_world_is_all_sky() {
    let folder = Folder::new();
    folder.write("world.toml", "");
    assert!(folder.depths("world.toml --size 16x16").iter().all(|&depth| depth == f32::INFINITY));
}

#[test]
fn a_scene_looks_the_same_a_thousand_kilometres_out() {
    let [near, far] = [0.0, 1e6].map(|at: f64| {
        let folder = Folder::new();
        let rows = (0..40).map(|i| {
            format!("{},{},{},{}\n", at + f64::from(i % 8) * 3.1 - 12.0, at + f64::from(i / 8) * 2.7, i * 37, 1 + i % 3)
        });
        folder.compile("[terrain]", &format!("x,y,yaw,scale\n{}", rows.collect::<String>()));
        [(0.0, "off"), (0.001, "off"), (0.0, "on")].map(|(step, indirect)| {
            folder.picture(&format!(
                "W --eye {},{},9 --target {},{at},0 --size 160x90 --samples 1 --set indirect={indirect}",
                at + step,
                at - 14.0,
                at + step
            ))
        })
    });
    // The probes of indirect light fall elsewhere among the boxes.
    for ((near, far), most) in near.iter().zip(&far).zip([0.01, 0.01, 0.04]) {
        let mean = difference([160, 90], near, far).mean;
        assert!(mean < most, "{mean}");
    }
    assert_matches_reference("boxes_on_grass", [160, 90], &near[0]);
}

#[test]
fn a_mesh_far_from_its_pivot_is_drawn_and_casts_its_shadow() {
    let folder = Folder::new();
    let pictures = [(0.0, 0.0), (200.0, -200.0)].map(|(offset, x)| {
        folder.write_boxes("cube", &[([offset, 0.0, 0.0], [2.0, 2.0, 6.0], [0.5; 3])]);
        folder.compile("[terrain]", &format!("x,y\n{x},0\n"));
        folder.picture("W --eye 0,-12,8 --target 2,0,1 --size 96x64 --samples 1")
    });
    assert!(difference([96, 64], &pictures[0], &pictures[1]).mean < 0.005);
}

#[test]
#[ignore = "needs TIMBERLINE_CORPUS"]
fn street_trees_cast_shadows_on_their_streets() {
    let folder = Folder::new();
    let report = folder.json(&format!("compile {} -o W", corpus("worlds/street-trees.toml").display()));
    assert_eq!([&report["placements"], &report["skipped_rows"]], [123_840, 22_771]);
    let camera =
        "W --eye 1700,-3640,45 --target 1745,-3580,0 --size 480x270 --samples 1 --set exposure=14.5 --validate";
    let lit = folder.picture(&format!("{camera} --set shadows=off"));
    let shaded = folder.picture(camera);
    let ids = folder.ids(camera).0;
    let darker =
        |index: &usize| u32::from(shaded.as_raw()[index * 4 + 1]) * 10 < u32::from(lit.as_raw()[index * 4 + 1]) * 8;
    assert!(ids.iter().filter(|&&id| id != 0).count() > 4000);
    assert!((0..ids.len()).filter(|&index| ids[index] == 0).filter(darker).count() > 1000);
}
