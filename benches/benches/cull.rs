//! Frustum culling and draw lists on both workloads, beside brute force, rstar and parry3d, on one thread.
//!
//! `cargo bench --bench cull` runs 1M placements. After `--`, `cubes` or `mixed` chooses a workload, numbers choose other
//! sizes, and other words keep only the contenders whose names contain one of them.

use timberline_benches::contest::{Contender, Work, floor, measure};
use timberline_benches::culling::{DrawLists, Indices};
use timberline_benches::workload::Generated;
use timberline_benches::{course, libraries};
use timberline_compiler::{Workload, WorkloadKind};
use timberline_scene::Camera;

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Peer,
    Ours,
    Floor,
}

type Entry = (&'static str, Side, Contender);

fn entries(world: &Generated, course: &[Camera], words: &[String]) -> Vec<Entry> {
    let lists = || DrawLists::new(world.folder());
    let all: [(_, _, &dyn Fn() -> Work); 9] = [
        ("Brute force, 8-wide SIMD", Side::Peer, &|| libraries::brute_force(&world.boxes())),
        ("parry3d `Bvh`", Side::Peer, &|| libraries::parry(&world.boxes())),
        ("rstar", Side::Peer, &|| libraries::rstar(&world.boxes())),
        ("Timberline: cull to indices", Side::Ours, &|| Indices::new(world.folder()).work()),
        ("Timberline: cull and draw list", Side::Ours, &|| lists().work(course)),
        ("The same, with cross-fades", Side::Ours, &|| lists().fading().work(course)),
        ("The same, and four cascades", Side::Ours, &|| lists().fading().with_cascades().work(course)),
        ("Timberline: ranges for the GPU to cull", Side::Ours, &|| lists().fading().ranges().work(course)),
        ("Floor: only writing as many indices", Side::Floor, &|| floor(Indices::new(world.folder()).work(), course)),
    ];
    let chosen = all.into_iter().filter(|(name, ..)| words.is_empty() || words.iter().any(|word| name.contains(word)));
    chosen.map(|(name, side, make)| (name, side, Contender::new(make()))).collect()
}

fn report(entries: &[Entry]) {
    let best = |side| {
        let times = entries.iter().filter(|entry| entry.1 == side).map(|(.., it)| [it.warm_us(), it.cold_us()]);
        times.fold([f64::NAN; 2], |best, times| [best[0].min(times[0]), best[1].min(times[1])])
    };
    let peer = best(Side::Peer);
    println!("| | Visible | Warm µs | Cold µs | × fastest peer, warm / cold |");
    println!("|---|---|---|---|---|");
    for (name, side, contender) in entries {
        let (warm, cold) = (contender.warm_us(), contender.cold_us());
        let ratios = format!("{:.1} / {:.1} ", peer[0] / warm, peer[1] / cold);
        let ratios = if *side == Side::Ours { &ratios } else { "" };
        println!("| {name} | {} | {warm:.1} | {cold:.0} | {ratios}|", contender.visible);
    }
}

fn main() {
    let mut words: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    let sizes: Vec<u64> = words.extract_if(.., |word| word.parse::<u64>().is_ok()).flat_map(|it| it.parse()).collect();
    let sizes = if sizes.is_empty() { vec![1_000_000] } else { sizes };
    let kinds: Vec<_> = words.extract_if(.., |word| word == "mixed" || word == "cubes").collect();
    let all = [("mixed", WorkloadKind::Mixed, course::flight()), ("cubes", WorkloadKind::Cubes, course::turn())];
    for (name, kind, course) in all.into_iter().filter(|it| kinds.is_empty() || kinds.iter().any(|kind| kind == it.0)) {
        let worlds: Vec<_> = sizes.iter().map(|&size| Generated::new(Workload::new(kind, size))).collect();
        let mut fields: Vec<_> = worlds.iter().map(|world| entries(world, &course, &words)).collect();
        measure(fields.iter_mut().flatten().map(|entry| &mut entry.2).collect(), &course);
        for ((size, world), entries) in sizes.iter().zip(&worlds).zip(&fields) {
            println!("\n{name}, {size} placements, {:.1} bytes each in cell files\n", world.bytes_per_placement());
            report(entries);
        }
    }
}
