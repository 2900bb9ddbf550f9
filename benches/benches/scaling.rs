//! What more models, more layers and a larger world cost.
//!
//! `cargo bench --bench scaling` starts from 1M placements, and a number after `--` from that many. It needs Linux, and 4 GB
//! of temporary space.

use std::path::Path;
use std::time::Instant;

use timberline_benches::contest::{Contender, measure};
use timberline_benches::culling::DrawLists;
use timberline_benches::workload::Generated;
use timberline_benches::{course, median, peak_mb, time_us};
use timberline_compiler::{Workload, WorkloadKind};
use timberline_format::Survey;
use timberline_world::World;

/// The CPU time of a frame of the flight in each world, and its late cells.
fn fly<const N: usize>(folders: [&Path; N]) -> [(f64, u64); N] {
    let flight = course::flight();
    let mut entries = folders.map(|folder| {
        let lists = DrawLists::new(folder).fading();
        (lists.world().clone(), Contender::new(lists.work(&flight)))
    });
    measure(entries.iter_mut().map(|entry| &mut entry.1).collect(), &flight);
    entries.map(|(world, contender)| (contender.warm_us(), world.stats().late))
}

/// It runs first and starts small, so that the peak of memory is that of each generation.
fn sizes(placements: u64) {
    let worlds = [placements, 100 * placements].map(|placements| {
        let start = Instant::now();
        let world = Generated::new(Workload::new(WorkloadKind::Cubes, placements));
        (start.elapsed().as_secs_f64(), peak_mb().unwrap_or(f64::NAN), world)
    });
    let flights = fly(worlds.each_ref().map(|(.., world)| world.folder()));
    println!(
        "| Cubes | Generating, s | Peak MB | Bytes each: in cells | In all | Opening, µs | Frame, µs | Late cells |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    for ((seconds, peak_mb, world), (frame_us, late)) in worlds.iter().zip(flights) {
        let placements = world.index.totals.placements;
        let in_cells = world.bytes_per_placement();
        let in_all = Survey::new(world.folder(), &world.index).bytes() as f64 / placements as f64;
        let open = |_| {
            let mut opened = None;
            time_us(|| opened = World::open(world.folder()).ok())
        };
        let open_us = median(&(0..51).map(open).collect::<Vec<_>>());
        println!(
            "| {placements} | {seconds:.1} | {peak_mb:.0} | {in_cells:.1} | {in_all:.1} | {open_us:.0} | {frame_us:.0} | {late} |"
        );
    }
}

fn variants(placements: u64) {
    println!("\n| {placements} objects | Models | Layers | Frame, µs | × the row above |\n|---|---|---|---|---|");
    for (kind, models) in [(WorkloadKind::Cubes, 64), (WorkloadKind::Mixed, 100)] {
        let workloads = [(models, 1), (10 * models, 1), (10 * models, 200)].map(|(models, layers)| {
            let mut workload = Workload::new(kind, placements);
            workload.models = models;
            workload.layers = layers;
            workload
        });
        let many = Generated::new(workloads[1]);
        let [few, layered] = [0, 2].map(|index| many.sibling(workloads[index]));
        let times_us = fly([few.folder(), many.folder(), layered.folder()]).map(|(time_us, _)| time_us);
        for (row, (Workload { models, layers, .. }, time_us)) in workloads.into_iter().zip(times_us).enumerate() {
            let ratio = row.checked_sub(1).map_or(String::new(), |above| format!("{:.2} ", time_us / times_us[above]));
            println!("| {kind:?} | {models} | {layers} | {time_us:.0} | {ratio}|");
        }
    }
}

fn main() {
    let placements = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(1_000_000);
    sizes(placements);
    variants(placements);
}
