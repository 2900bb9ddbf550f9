//! `bench`. These tests check what it counts, and never how fast anything is.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use serde_json::Value;

use crate::support::Folder;

fn workload() -> Folder {
    let folder = Folder::new();
    folder.run("generate --placements 100000 -o W");
    folder
}

fn count(report: &Value, key: &str) -> u64 {
    report[key].as_u64().unwrap_or_else(|| panic!("no {key} in {report}"))
}

#[test]
fn a_spin_loads_nothing_more_and_reports_every_key() {
    let folder = workload();
    let report = folder.json("bench W --no-gpu --frames 64 --far 1000 --plot p.svg --trace t.json");
    // The frustum covers 1.03 km², and there is a cube to 100 m².
    assert!((10_000.0..10_800.0).contains(&report["visible_mean"].as_f64().unwrap()), "{report}");
    assert!(
        report["frames"] == 64
            && report["late_cells"] == 0
            && count(&report, "cell_loads") == count(&report, "first_cell_loads")
    );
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
    assert!(count(&flight, "cell_loads") > count(&flight, "first_cell_loads"), "{flight}");
    let storm = "bench W --no-gpu --path teleport --teleport-frames 3 --frames 60 --fps 500 --read-delay-ms 2";
    for (megabytes, bytes) in [("3", 3_000_000), ("0.01", 10_000)] {
        let report = folder.json(&format!("{storm} --budget-mb {megabytes}"));
        assert!(count(&report, "peak_resident_bytes") <= bytes && count(&report, "most_shed") > 0, "{report}");
    }
}

#[test]
fn with_a_gpu_it_draws_and_keeps_its_budget() {
    let folder = workload();
    let report =
        folder.json("bench W --path teleport --teleport-frames 2 --frames 8 --size 64x36 --far 200 --budget-mb 4");
    assert!(report["device"].is_string() && count(&report, "peak_resident_bytes") <= 4_000_000, "{report}");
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

#[test]
fn a_flight_survives_its_cells_being_overwritten_truncated_and_deleted_and_names_the_damage() {
    type Damage = fn(&std::path::Path) -> std::io::Result<()>;
    let damages: [(Damage, &str); 3] = [
        (|path| std::fs::File::options().write(true).open(path)?.write_all(&[0xff; 100_000]), "is damaged"),
        (|path| std::fs::write(path, ""), "is cut off"),
        (|path| std::fs::remove_file(path), "cannot be read"),
    ];
    for (damage, cause) in damages {
        let folder = workload();
        let mut command = folder.command("bench W --no-gpu --path fly --speed 600 --frames 120 --far 300 --json");
        let mut flight = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut stderr = BufReader::new(flight.stderr.take().unwrap());
        let mut said = String::new();
        // By then the cells around the start are in use, and those ahead are still to be read.
        while !said.contains("timing") {
            assert!(stderr.read_line(&mut said).unwrap() > 0, "{said}");
        }
        std::fs::read_dir(folder.path("W/cells")).unwrap().for_each(|cell| damage(&cell.unwrap().path()).unwrap());
        stderr.read_to_string(&mut said).unwrap();
        let output = flight.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{said}");
        assert!(said.contains(&format!(".cell: {cause}")), "{said}");
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(report["frames"] == 120 && report["visible_mean"].as_f64().unwrap() > 100.0, "{report}");
    }
}
