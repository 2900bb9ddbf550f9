//! Far cells.

use glam::{DMat3, DVec2, DVec3, Vec3Swizzles};
use timberline_compiler::{CompileOptions, generate};

use crate::support::{Placed, Project, World, scattered, with_models, with_table};

/// How many pixels of a parallel view the unit cubes cover.
fn covered(cubes: &[Placed], elevation_deg: f64, pixel_m: f64) -> usize {
    const EDGE: usize = 500;
    let view = DMat3::from_rotation_x((elevation_deg - 90.0).to_radians()) * DMat3::from_rotation_z(0.5);
    let mut pixels = vec![false; EDGE * EDGE];
    for cube in cubes {
        let middle = (view * cube.transform.transform_point3(DVec3::Z * 0.5)).xy() / pixel_m + EDGE as f64 / 2.0;
        let axes = [0, 1, 2].map(|axis| (view * cube.transform.matrix3.col(axis)).xy() / (2.0 * pixel_m));
        let reach: DVec2 = axes.iter().map(|axis| axis.abs()).sum();
        let inside = |point: DVec2| {
            axes.iter()
                .all(|edge| edge.perp_dot(point).abs() <= axes.iter().map(|axis| edge.perp_dot(*axis).abs()).sum())
        };
        let low = (middle - reach).ceil();
        let high = (middle + reach).min(DVec2::splat(EDGE as f64 - 1.0));
        for (x, y) in
            (low.y as usize..=high.y as usize).flat_map(|y| (low.x as usize..=high.x as usize).map(move |x| (x, y)))
        {
            pixels[y * EDGE + x] |= inside(DVec2::new(x as f64, y as f64) - middle);
        }
    }
    pixels.into_iter().filter(|&pixel| pixel).count()
}

#[test]
fn every_level_covers_what_the_true_cells_cover() {
    let project = Project::new();
    // 16 squares a side, so that each level is whole.
    let report = generate(671_000, 1, &project.path("out"), &CompileOptions::default(), &|_| {}).unwrap();
    let index = timberline_format::Index::open(&project.path("out")).unwrap();
    assert!(timberline_format::Survey::new(&project.path("out"), &index).bytes() <= 40 * 671_000);
    let world = World::open(&project.path("out"), report);
    let levels = [0, 1, 2, 3].map(|level| world.placements_in(|cell| cell.key.level == level));
    assert_eq!(world.report.far_cells, 64 + 16 + 4);
    assert!(world.cells.iter().all(|cell| cell.placements < 3000));
    for elevation_deg in [90.0, 45.0, 15.0] {
        let [truth, far @ ..] = levels.each_ref().map(|cubes| covered(cubes, elevation_deg, 24.0) as f64);
        assert!(
            far.iter().all(|far| (far / truth - 1.0).abs() < 0.06),
            "{far:?} against {truth} from {elevation_deg}°"
        );
    }
    for cell in &world.cells {
        let parent = world.cells.iter().find(|other| other.key == cell.key.parent());
        assert!(parent.is_none_or(|parent| parent.error_m >= cell.error_m && parent.error_m > 0.0));
    }
}

#[test]
fn a_mast_reaches_the_top_as_it_is() {
    let table = scattered(40_000, 8000.0).replace("scale\n", "scale,scale_z\nmast,oak,900,900,0.1,1500\n");
    let project = with_table("", table);
    let world = project.compile("world.toml");
    let mast = world.find("rows", "mast");
    let top = world.cells.last().unwrap().key.level;
    let far = world.placements_in(|cell| cell.key.level == top);
    let same = far.iter().find(|placed| placed.guid == mast.guid).unwrap();
    assert!(top >= 3 && far.len() < 4 * 2561 && same.transform.abs_diff_eq(mast.transform, 0.002));
    assert!(far.iter().all(|placed| placed.bounds.min.z.abs() < 0.01), "what is swollen still stands on its base");
}

#[test]
fn a_heap_at_one_point_is_not_swollen() {
    let project = with_table("", "x,y,model\n".to_owned() + &"5,5,oak\n".repeat(10_000));
    let world = project.compile("world.toml");
    let far = world.placements_in(|cell| cell.key.level == 1);
    assert!(!far.is_empty() && far.iter().all(|placed| placed.bounds.size().z < 2.01));
}

#[test]
fn lights_are_kept_up_to_a_cap() {
    let lamp = "{ file = 'block.gltf', light = { lumens = 100, range = 40 } }";
    let project = with_models("");
    project
        .write("world.toml", format!("models = {{ oak = {lamp}, pine = {lamp} }}\n[[placements]]\nfile = 'rows.csv'"));
    for (lamps, kept) in [(4000, 4000), (6000, 4096)] {
        let world = project.write("rows.csv", scattered(lamps, 800.0).replace('-', "")).compile("world.toml");
        let top = world.cells.last().unwrap();
        assert_eq!((top.key.level, top.lights, top.error_m >= 40.0), (1, kept, kept < lamps as u32));
    }
}
