//! Frustum culling and draw lists on the standard workload, beside brute force, rstar and parry3d, on one thread.
//!
//! `cargo bench --bench cull` runs 1M and 10M placements. After `--`, numbers choose other sizes, and words keep only the
//! contenders whose names contain one of them.

mod peers;

use timberline_benches::contest::{Contender, Work, floor, measure};
use timberline_benches::culling::{DrawLists, Indices};
use timberline_benches::workload::Workload;

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Peer,
    Ours,
    Floor,
}

type Entry = (&'static str, Side, Contender);

fn entries(workload: &Workload, words: &[String]) -> Vec<Entry> {
    let all: [(_, _, &dyn Fn() -> Work); 10] = [
        ("Brute force, 8-wide SIMD", Side::Peer, &|| peers::brute_force(&workload.boxes())),
        ("parry3d `Bvh`", Side::Peer, &|| peers::parry(&workload.boxes())),
        ("rstar", Side::Peer, &|| peers::rstar(&workload.boxes())),
        ("Timberline: cull to indices", Side::Ours, &|| Indices::new(workload.folder()).work()),
        ("Timberline: cull and draw list", Side::Ours, &|| DrawLists::new(workload.folder()).work(0.0)),
        ("The same, moving 5 m a frame", Side::Ours, &|| DrawLists::new(workload.folder()).work(5.0)),
        ("The same, still, three LODs a model", Side::Ours, &|| DrawLists::new(workload.with_lods()).work(0.0)),
        ("The same, with cross-fades", Side::Ours, &|| DrawLists::new(workload.with_lods()).fading().work(0.0)),
        ("Timberline: ranges for the GPU to cull", Side::Ours, &|| {
            DrawLists::new(workload.folder()).ranges().work(0.0)
        }),
        ("Floor: only writing as many indices", Side::Floor, &|| floor(Indices::new(workload.folder()).work())),
    ];
    let chosen = all.into_iter().filter(|(name, ..)| words.is_empty() || words.iter().any(|word| name.contains(word)));
    chosen.map(|(name, side, make)| (name, side, Contender::new(make()))).collect()
}

fn report(placements: u64, workload: &Workload, entries: &[Entry]) {
    let best = |side| {
        let times = entries.iter().filter(|entry| entry.1 == side).map(|(.., it)| [it.warm_us(), it.cold_us()]);
        times.fold([f64::NAN; 2], |best, times| [best[0].min(times[0]), best[1].min(times[1])])
    };
    let (peer, floor) = (best(Side::Peer), best(Side::Floor));
    println!("\n{placements} placements, {:.1} bytes each in cell files\n", workload.bytes_per_placement());
    println!("| | Visible | Warm µs | Cold µs | × fastest peer, warm / cold | × floor, warm / cold |");
    println!("|---|---|---|---|---|---|");
    for (name, side, contender) in entries {
        let (warm, cold) = (contender.warm_us(), contender.cold_us());
        let ratios =
            format!("{:.1} / {:.1} | {:.1} / {:.1}", peer[0] / warm, peer[1] / cold, warm / floor[0], cold / floor[1]);
        let ratios = if *side == Side::Ours { &ratios } else { "|" };
        println!("| {name} | {} | {warm:.1} | {cold:.0} | {ratios} |", contender.visible);
    }
}

fn main() {
    let arguments = std::env::args().skip(1).filter(|argument| !argument.starts_with("--"));
    let (sizes, words): (Vec<_>, Vec<_>) = arguments.partition(|argument| argument.parse::<u64>().is_ok());
    let sizes: Vec<u64> = sizes.iter().flat_map(|size| size.parse()).collect();
    let sizes = if sizes.is_empty() { vec![1_000_000, 10_000_000] } else { sizes };
    let workloads: Vec<_> = sizes.iter().map(|&placements| Workload::generate(placements)).collect();
    let mut fields: Vec<_> = workloads.iter().map(|workload| entries(workload, &words)).collect();
    measure(fields.iter_mut().flatten().map(|entry| &mut entry.2).collect());
    for ((placements, workload), entries) in sizes.into_iter().zip(&workloads).zip(&fields) {
        report(placements, workload, entries);
    }
}
