//! The compiler on tables of 1M and 10M rows, beside the `csv` crate merely parsing their numbers.
//!
//! `cargo bench --bench compile [-- ROWS]`. Each measurement is a process of its own, so that its peak memory is its own.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use timberline_compiler::{CompileOptions, compile};

const ROUNDS: usize = 3;
const MODELS: [&str; 4] = ["oak", "pine", "birch", "rock"];

/// One triangle, whose corners are the three unit vectors.
const MODEL: &str = r#"{"asset":{"version":"2.0"},"nodes":[{"mesh":0}],"meshes":[{"primitives":[{"attributes":{"POSITION":0}}]}],
"accessors":[{"bufferView":0,"componentType":5126,"count":3,"type":"VEC3"}],"bufferViews":[{"buffer":0,"byteLength":36}],
"buffers":[{"byteLength":36,"uri":"data:;base64,AACAPwAAAAAAAAAAAAAAAAAAgD8AAAAAAAAAAAAAAAAAAIA/"}]}"#;

/// Rows in no order, one to 100 m². `nudge_m` raises the first.
fn write_sources(folder: &Path, rows: u64, nudge_m: f64) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join("model.gltf"), MODEL)?;
    let models = MODELS.map(|name| format!("{name} = 'model.gltf'\n")).concat();
    fs::write(folder.join("world.toml"), format!("[models]\n{models}[[placements]]\nfile = 'rows.csv'\n"))?;
    let (mut table, side_m) = (BufWriter::new(File::create(folder.join("rows.csv"))?), (rows as f64 * 100.0).sqrt());
    let mut state = 1_u64;
    let mut random = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 11) as f64 / (1_u64 << 53) as f64
    };
    writeln!(table, "id,model,x,y,z,yaw,scale")?;
    for id in 1..=rows {
        let (model, x, y) = (MODELS[(random() * 4.0) as usize], (random() - 0.5) * side_m, (random() - 0.5) * side_m);
        let z = random() * 40.0 + if id == 1 { nudge_m } else { 0.0 };
        writeln!(table, "{id},{model},{x:.3},{y:.3},{z:.2},{:.1},{:.2}", random() * 360.0, 20.0_f64.powf(random()))?;
    }
    table.flush()
}

fn parse_with_csv(folder: &Path) {
    let mut reader = csv::ReaderBuilder::new().buffer_capacity(1 << 16).from_path(folder.join("rows.csv")).unwrap();
    let (mut record, mut sum) = (csv::StringRecord::new(), 0.0);
    while reader.read_record(&mut record).unwrap() {
        sum += record[0].parse::<u64>().unwrap() as f64;
        sum += record.iter().skip(2).map(|cell| cell.parse::<f64>().unwrap()).sum::<f64>();
    }
    std::hint::black_box(sum);
}

/// Prints wall seconds, CPU seconds, peak megabytes, cells written and assets baked. Only Linux tells CPU time and memory.
fn child(task: &str, folder: &Path) {
    let start = Instant::now();
    let mut options = CompileOptions::default();
    options.jobs = task.parse().ok();
    let report = match task {
        "csv" => {
            parse_with_csv(folder);
            Default::default()
        }
        _ => compile(&folder.join("world.toml"), &folder.join("out"), &options, &|_| {}).unwrap(),
    };
    let wall_s = start.elapsed().as_secs_f64();
    let stat = fs::read_to_string("/proc/self/stat").unwrap_or_default();
    let ticks: f64 = stat.split(' ').skip(13).take(2).filter_map(|ticks| ticks.parse::<f64>().ok()).sum();
    let peak_mb = timberline_benches::peak_mb().unwrap_or(f64::NAN);
    println!("{wall_s} {} {peak_mb} {} {}", ticks / 100.0, report.cells_written, report.assets_baked);
}

fn measure(task: &str, folder: &Path) -> [f64; 5] {
    let output = Command::new(std::env::current_exe().unwrap()).args(["--child", task]).arg(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let figures = String::from_utf8(output.stdout).unwrap();
    figures.split_whitespace().map(|figure| figure.parse().unwrap()).collect::<Vec<_>>().try_into().unwrap()
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if let [flag, task, folder] = &arguments[..]
        && flag == "--child"
    {
        return child(task, folder.as_ref());
    }
    let most: u64 = arguments.iter().find_map(|argument| argument.parse().ok()).unwrap_or(10_000_000);
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    println!("Medians of {ROUNDS} rounds, on {} threads.\n", std::thread::available_parallelism().unwrap());
    println!("| Rows | Task | Wall s | CPU s | ns a row | Times `csv` | Peak MB | Cells written | Assets baked |");
    println!("|---|---|---|---|---|---|---|---|---|");
    for rows in [most / 10, most] {
        let folder = scratch.path().join(rows.to_string());
        write_sources(&folder, rows, 0.0).unwrap();
        let tasks = [("csv", "`csv` parses the numbers"), ("1", "Compile, one thread"), ("all", "Compile")];
        let mut rounds = [const { Vec::new() }; 4];
        for _ in 0..ROUNDS {
            for ((task, _), rounds) in tasks.iter().zip(&mut rounds) {
                let _ = fs::remove_dir_all(folder.join("out"));
                rounds.push(measure(task, &folder));
            }
        }
        write_sources(&folder, rows, 0.5).unwrap();
        rounds[3].push(measure("all", &folder));

        let medians = rounds.map(|mut rounds| {
            rounds.sort_by(|a, b| a[0].total_cmp(&b[0]));
            rounds[rounds.len() / 2]
        });
        let names = tasks.iter().map(|(_, name)| *name).chain(["Again, with one row moved"]);
        for (name, [wall_s, cpu_s, peak_mb, cells, assets]) in names.zip(medians) {
            let (ns, ratio) = (wall_s * 1e9 / rows as f64, wall_s / medians[0][0]);
            println!(
                "| {rows} | {name} | {wall_s:.2} | {cpu_s:.2} | {ns:.0} | {ratio:.2} | {peak_mb:.0} | {cells} | {assets} |"
            );
        }
        fs::remove_dir_all(folder).unwrap();
    }
}
