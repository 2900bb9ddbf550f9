//! Compiles that are killed, run out of room, run in shards, or watch their sources.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Instant;

use serde_json::Value;

use crate::support::Folder;

/// Rows over 144 cells. Another `shift` changes every cell.
fn table(rows: u32, shift: u32) -> String {
    let row = |id: u32| format!("{id},{},{}\n", (id * 7919 + shift) % 6000, (id * 31) % 5987);
    "id,x,y\n".to_owned() + &(0..rows).map(row).collect::<String>()
}

/// The names and contents of all files under a folder.
fn contents(folder: &Path) -> Vec<(std::ffi::OsString, Vec<u8>)> {
    let entries = std::fs::read_dir(folder).unwrap().map(Result::unwrap);
    let files = entries.flat_map(|entry| match entry.path() {
        path if path.is_dir() => contents(&path),
        path => vec![(entry.file_name(), std::fs::read(path).unwrap())],
    });
    std::collections::BTreeSet::from_iter(files).into_iter().collect()
}

/// Killed when dropped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[cfg(unix)]
fn shell(folder: &Folder, script: &str) -> std::process::Output {
    let mut command = std::process::Command::new("sh");
    command.args(["-c", script]).current_dir(folder.path("")).env("TIMBERLINE", env!("CARGO_BIN_EXE_timberline"));
    command.env("PARALLEL_HOME", folder.path("")).output().unwrap()
}

#[test]
fn a_compile_killed_at_any_point_leaves_a_whole_world() {
    const KILLS: u32 = 40;
    let folder = Folder::new();
    folder.compile("", &table(20_000, 0));
    let start = Instant::now();
    folder.compile("", &table(20_000, 100));
    let mut duration = start.elapsed();
    let mut last = 20_000;
    let mut survived = 0;
    for kill in 1..=KILLS {
        let rows = 20_000 + kill;
        folder.write("things.csv", table(rows, kill));
        let start = Instant::now();
        let mut compile = Running(folder.command("compile world.toml -o W").stdout(Stdio::null()).spawn().unwrap());
        // From the start to a little past the end. One that finishes early shows how long they take by now.
        while start.elapsed() < duration * kill / (KILLS - 5) {
            if compile.0.try_wait().unwrap().is_some() {
                duration = start.elapsed();
                break;
            }
            std::thread::sleep(duration / 200);
        }
        drop(compile);
        folder.run("verify W");
        let placements = folder.json("info W")["placements"].as_u64().unwrap() as u32;
        assert!(placements == last || placements == rows, "{placements} is neither the old world nor the new");
        survived += u32::from(placements == last);
        last = placements;
    }
    assert!(survived > 0, "no kill came before the end");
    folder.run("compile world.toml -o W");
    folder.run("compile world.toml -o fresh");
    assert!(contents(&folder.path("W")) == contents(&folder.path("fresh")), "the next compile clears up");
}

#[test]
#[cfg(unix)]
fn a_compile_that_runs_out_of_room_leaves_the_last_world() {
    let folder = Folder::new();
    folder.compile("", &table(100, 0));
    let before = contents(&folder.path("W"));
    folder.write("things.csv", table(20_000, 1));
    // With this limit the near cells fit, and a far one fails halfway as it would on a full disk.
    let output = shell(&folder, "trap '' XFSZ; ulimit -f 30; exec \"$TIMBERLINE\" compile world.toml -o W");
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write"), "{output:?}");
    assert!(contents(&folder.path("W")) == before);
}

#[test]
#[cfg(unix)]
fn shards_under_gnu_parallel_give_the_bytes_of_one_compile() {
    let folder = Folder::new();
    folder.compile("", &table(20_000, 0));
    let output = shell(&folder, "seq 4 | parallel -j 4 \"$TIMBERLINE\" compile world.toml -o farm --shard {}/4");
    assert!(output.status.success(), "GNU parallel is needed: {output:?}");
    assert!(!folder.path("farm/world.index").exists());
    assert_eq!(folder.json("merge -o farm")["placements"], 20_000);
    assert!(contents(&folder.path("farm")) == contents(&folder.path("W")));
    folder.says("merge -o farm", 1, &["no shards"]);
    folder.says("compile world.toml -o farm --shard 5/4", 2, &["K from 1 to N"]);
}

#[test]
fn watch_compiles_on_every_save() {
    let folder = Folder::new();
    folder.compile("", &table(3, 0));
    let mut watch = Running(
        folder
            .command("compile world.toml -o W --watch --json")
            .stderr(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let mut lines = BufReader::new(watch.0.stdout.take().unwrap()).lines();
    let mut next = |key: &str| serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()[key].clone();
    assert_eq!(next("cells_written"), 0);
    folder.write("saved", table(4, 0));
    std::fs::rename(folder.path("saved"), folder.path("things.csv")).unwrap();
    assert_eq!(next("placements"), 4);
    folder.write("cube.gltf", std::fs::read_to_string(folder.path("cube.gltf")).unwrap().replace("0.8", "0.2"));
    assert_eq!(next("assets_baked"), 1);
}
