//! `bench`. These tests check what it counts, and never how fast anything is.

use serde_json::Value;

use crate::support::Folder;

fn workload() -> Folder {
    let folder = Folder::new();
    folder.run("generate --placements 100000 -o W");
    folder
}

#[test]
fn a_spin_loads_nothing_more_and_reports_every_key() {
    let folder = workload();
    let report = folder.json("bench W --no-gpu --frames 64 --far 1000 --plot p.svg --trace t.json");
    // The frustum covers 1.03 km², and there is a cube to 100 m².
    assert!((10_000.0..10_800.0).contains(&report["visible_mean"].as_f64().unwrap()), "{report}");
    assert!(report["frames"] == 64 && report["late_cells"] == 0 && report["cell_loads"] == report["first_cell_loads"]);
    for times in [&report["frame_cpu_ms"], &report["frame_wall_ms"]] {
        assert!(["median", "p99", "max"].map(|key| times[key].as_f64().unwrap()).is_sorted());
    }
    assert!(report["open_ms"].as_f64() > Some(0.0) && report["peak_resident_bytes"].as_u64() > Some(1_000_000));

    assert_eq!(std::fs::read_to_string(folder.path("p.svg")).unwrap().matches("<polyline").count(), 4);
    let trace: Vec<Value> = serde_json::from_slice(&std::fs::read(folder.path("t.json")).unwrap()).unwrap();
    assert!(["frame", "cull", "load"].iter().all(|name| trace.iter().any(|event| event["name"] == *name)));
}

#[test]
fn a_flight_loads_cells_and_a_storm_keeps_its_budget() {
    let folder = workload();
    let flight = folder.json("bench W --no-gpu --path fly --speed 1500 --frames 50 --far 200");
    assert!(flight["cell_loads"].as_u64() > flight["first_cell_loads"].as_u64(), "{flight}");
    let storm = "bench W --no-gpu --path teleport --teleport-frames 3 --frames 60 --fps 500 --read-delay-ms 2";
    for (megabytes, bytes) in [("3", 3_000_000), ("0.01", 10_000)] {
        let report = folder.json(&format!("{storm} --budget-mb {megabytes}"));
        assert!(report["peak_resident_bytes"].as_u64() <= Some(bytes) && report["most_shed"] != 0, "{report}");
    }
}

#[test]
fn with_a_gpu_it_draws_and_keeps_its_budget() {
    let folder = workload();
    let report =
        folder.json("bench W --path teleport --teleport-frames 2 --frames 8 --size 64x36 --far 200 --budget-mb 4");
    assert!(report["device"].is_string() && report["peak_resident_bytes"].as_u64() <= Some(4_000_000), "{report}");
    assert!(report["visible_mean"].as_f64() > Some(20.0), "{report}");
}

#[test]
fn wrong_usage_and_bad_files_are_refused() {
    let folder = Folder::new();
    folder.compile("", "x,y\n0,0\n");
    for flags in ["--frames 0", "--path walk", "--speed=-1", "--plot p.png"] {
        folder.says(&format!("bench W --no-gpu {flags}"), 2, &["error"]);
    }
    folder.says("bench W --no-gpu --trace nowhere/t.json", 1, &["nowhere/t.json"]);
    std::fs::remove_dir_all(folder.path("W/cells")).unwrap();
    folder.says("bench W --no-gpu --frames 1", 1, &[".cell", "cannot be read"]);
}
