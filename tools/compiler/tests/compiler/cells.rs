//! Partitioning, and the standard workload.

use std::collections::HashSet;

use timberline_compiler::{CompileOptions, Workload, WorkloadKind, generate};

use crate::support::{Project, World, assert_near, scattered, with_table};

#[test]
fn an_empty_world_compiles() {
    assert_eq!(Project::new().write("world.toml", "").compile("world.toml").report.cells, 0);
    with_table("", "x,y\n").compile("world.toml").warns("nothing in the file has a position");
}

#[test]
fn a_placement_on_a_border_is_in_exactly_one_cell() {
    let rows: String = [-512.0, -0.0, 511.999, 512.0, -512.001].map(|at| format!("{at},{at},oak\n")).concat();
    let project = with_table("", format!("x,y,model\n{rows}"));
    let world = project.compile("world.toml");
    let near = world.cells.iter().filter(|cell| cell.key.level == 0);
    let squares: Vec<_> = near.map(|cell| (cell.key.square, cell.placements)).collect();
    assert_eq!(squares, [([-2, -2], 1), ([-1, -1], 1), ([0, 0], 2), ([1, 1], 1)]);
}

#[test]
fn many_small_layers_share_cells_unless_they_start_switched_off() {
    let layer = |row: u32| if row.is_multiple_of(2) { "big".to_owned() } else { format!("small{}", row / 2 % 200) };
    let rows: String = (1..=12_000).map(|row| format!("{},{},oak,{}\n", row % 997, row % 491, layer(row))).collect();
    let project = with_table("[layers]\nsmall7 = { enabled = false }", format!("x,y,model,layer\n{rows}"));
    let world = project.compile("world.toml");
    assert_eq!((world.report.cells, world.index.description.layers.len()), (2 * 3, 201));
    let guids = timberline_format::Guids::new("rows");
    let layers: std::collections::HashMap<_, _> =
        (1..=12_000).map(|row| (guids.of_row(row.into()), layer(row))).collect();
    assert_eq!(world.placements().len(), 12_000);
    assert!(world.cells.iter().any(|cell| cell.key.is_shared() && cell.key.level > 0));
    assert!(world.placements_in(|_| true).iter().all(|placed| placed.layer == layers[&placed.guid]));
}

#[test]
fn a_huge_placement_far_out_is_within_two_millimetres() {
    let project = with_table("", "x,y,yaw,scale,model\n1000000.123,-1000000.456,33,1700,oak\n");
    let corner =
        project.compile("world.toml").find("rows", "1").transform.transform_point3(glam::DVec3::new(0.0, 1.5, 2.0));
    let (sin, cos) = 33.0_f64.to_radians().sin_cos();
    assert_near(corner, [1_000_000.123 - 2550.0 * sin, -1_000_000.456 + 2550.0 * cos, 3400.0], 0.002);
}

#[test]
fn a_square_too_full_for_memory_is_split_the_same_way_on_any_threads() {
    let heap = "x,y,model\n".to_owned() + &"5,5,oak\n".repeat(140_000);
    for table in [heap, scattered(140_000, 400.0).replace('-', "")] {
        let project = with_table("", table);
        let worlds = [1, 3].map(|jobs| {
            let mut options = CompileOptions::default();
            options.jobs = Some(jobs);
            project.compile_with("world.toml", &options).unwrap()
        });
        assert_eq!(worlds[1].placements().iter().map(|placed| placed.guid).collect::<HashSet<_>>().len(), 140_000);
        assert!((5..=16).contains(&worlds[0].report.cells), "{}", worlds[0].report.cells);
        assert_eq!(worlds[1].report.cells_written, 0);
    }
}

#[test]
fn the_standard_workload_is_as_described() {
    let project = Project::new();
    let make = |seed| {
        let report = generate(20_011, seed, &project.path("out"), &CompileOptions::default(), &|_| {}).unwrap();
        World::open(&project.path("out"), report)
    };
    let world = make(1);
    let cubes = world.placements();
    let half_m = 2_001_100.0_f64.sqrt() / 2.0;
    assert_eq!((cubes.len(), cubes.iter().map(|cube| cube.model).collect::<HashSet<_>>().len()), (20_011, 64));
    for cube in &cubes {
        let at = cube.transform.translation;
        assert!(at.abs().max_element() <= half_m + 0.001 && (0.999..20.001).contains(&cube.bounds.size().z));
        assert!((cube.bounds.min.z - 20.0 * (at.x / 500.0).sin() * (at.y / 700.0).cos()).abs() < 0.002);
    }
    let share = |holds: &dyn Fn(&crate::support::Placed) -> bool| {
        cubes.iter().filter(|cube| holds(cube)).count() as f64 / 20_011.0
    };
    assert!((share(&|cube| cube.bounds.size().z < 20.0_f64.sqrt()) - 0.5).abs() < 0.02);
    assert!((share(&|cube| cube.transform.translation.x > half_m * 0.8) - 0.1).abs() < 0.01);
    assert!(world.index.totals.cell_bytes <= 26 * 20_011);
    assert_eq!(make(1).report.cells_written, 0);
    assert_ne!(make(2).placements(), cubes);
}

#[test]
fn the_mixed_workload_has_the_cubes_places_with_solids_trees_and_ground() {
    let project = Project::new();
    let make = |workload: Workload, name| {
        let report = workload.generate(&project.path(name), &CompileOptions::default(), &|_| {}).unwrap();
        World::open(&project.path(name), report)
    };
    let mut workload = Workload::new(WorkloadKind::Mixed, 5000);
    workload.models = 4;
    let mixed = make(workload, "mixed");
    let cubes = make(Workload::new(WorkloadKind::Cubes, 5000), "cubes");
    for id in ["1", "2500", "5000"] {
        let [mixed, cube] = [mixed.find("mixed", id), cubes.find("cubes", id)].map(|it| it.transform);
        assert!(mixed.abs_diff_eq(cube, 0.002));
    }
    let placements = mixed.placements();
    let share = |name: &str| placements.iter().filter(|it| it.model == mixed.named(name)).count() as f64 / 5000.0;
    for rank in 1..=4 {
        let name = format!("solid{:05}", rank - 1);
        assert!((share(&name) - 0.7 * 12.0 / 25.0 / f64::from(rank)).abs() < 0.02, "{name}");
        let lods = mixed.model(mixed.named(&name)).lods;
        assert_eq!(lods.iter().map(|lod| lod.parts[0].index_count / 3).collect::<Vec<_>>(), [2028, 588, 192, 48]);
    }
    for name in (0..8).map(|number| format!("tree{number}")) {
        assert!((share(&name) - 0.3 / 8.0).abs() < 0.01, "{name}");
        assert_eq!(mixed.model(mixed.named(&name)).lods.last().unwrap().parts[0].index_count, 6);
    }
    assert!(mixed.index.description.settings.terrain_bounds.is_some());
}

#[test]
fn every_yaw_at_every_size_is_within_two_millimetres() {
    let cases = || (0..400).map(|at| (f64::from(at) * 3.75 - 720.0, [0.01, 25.0, 26.0, 900.0, -3.0][at as usize % 5]));
    let rows: String = cases().map(|(yaw, scale)| format!("0,0,{yaw},{scale},oak\n")).collect();
    let project = with_table("", format!("x,y,yaw,scale,model\n{rows}"));
    let placements = project.compile("world.toml").placements();
    for (row, (yaw, scale)) in (1..).zip(cases()) {
        let guid = timberline_format::Guids::new("rows").of_row(row);
        let placed = placements.iter().find(|it| it.guid == guid).unwrap();
        let corner = glam::DVec3::new(0.5, 1.5, 2.0);
        let right = glam::DQuat::from_rotation_z(yaw.to_radians()) * corner * scale;
        assert_near(placed.transform.transform_point3(corner), right.into(), 0.002_f64.min(1e-4 * scale.abs()));
    }
}
