//! The origin and the camera of a world that gives none.

use glam::DVec3;
use timberline_compiler::CompileOptions;

use crate::support::{scattered, with_table};

#[test]
fn a_chosen_origin_stays_while_the_data_grows() {
    let project = with_table("", "lon,lat,model\n8.61,44.91,oak\n");
    let first = project.compile("world.toml");
    assert_eq!(first.report.default_origin, Some([8.6, 44.9]));
    let before = first.find("rows", "1");
    let grown = "lon,lat,model\n8.61,44.91,oak\n9.41,45.5,oak\n";
    let second = project.write("rows.csv", grown).compile("world.toml");
    assert_eq!(second.find("rows", "1"), before);
    second.warns("origin = { lon = 8.6, lat = 44.9 }");

    let mut options = CompileOptions::default();
    options.default_origin = first.report.default_origin;
    let elsewhere = with_table("", grown);
    assert_eq!(elsewhere.compile_with("world.toml", &options).unwrap().find("rows", "1"), before);

    let moved = project.write("rows.csv", "lon,lat,model\n-123.1,49.2,oak\n").compile("world.toml");
    assert_eq!(moved.report.default_origin, Some([-123.1, 49.2]));
    moved.warns("the origin has moved");
}

#[test]
fn a_wide_world_of_small_things_opens_on_its_densest_group() {
    let grove: String =
        (0..100).map(|at| format!("g{at},oak,{},{},1\n", 3100 + at % 10 * 4, -2000 + at / 10 * 4)).collect();
    let project = with_table("", scattered(500, 19_000.0) + &grove);
    let camera = project.compile("world.toml").index.description.settings.camera.unwrap();
    let [eye, target] = [camera.eye, camera.target].map(DVec3::from);
    assert!(target.distance(DVec3::new(3118.0, -1982.0, 1.0)) < 20.0, "{target}");
    assert!((20.0..100.0).contains(&eye.distance(target)) && eye.z > 5.0, "{eye}");

    let small = with_table("", scattered(500, 300.0));
    assert_eq!(small.compile("world.toml").index.description.settings.camera, None);
}
