//! Frustum culling and draw lists on the standard workload, beside brute force, rstar and parry3d, on one thread.
//!
//! `cargo bench --bench cull` runs 1M and 10M placements. After `--`, numbers choose other sizes, and words keep only the
//! contenders whose names contain one of them.

mod engine;
mod peers;
mod workload;

use std::hint::black_box;
use std::time::{Duration, Instant};

use timberline_scene::Camera;

use engine::{DrawLists, Indices};
use workload::Workload;

const ROUNDS: usize = 15;
/// A contender that has run for this long sits out the remaining rounds.
const PATIENCE: Duration = Duration::from_secs(3);
const SWEEP_BYTES: usize = 96 << 20;

/// Does one frame's work, and says how many objects it found.
type Work<'a> = Box<dyn FnMut(&Camera) -> usize + 'a>;

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Peer,
    Ours,
    Floor,
}

struct Contender<'a> {
    name: &'static str,
    side: Side,
    work: Work<'a>,
    /// For each camera, its times in microseconds.
    warm_us: Vec<Vec<f64>>,
    cold_us: Vec<f64>,
    visible: usize,
    spent: Duration,
}

impl Contender<'_> {
    fn time_us(&mut self, camera: &Camera) -> f64 {
        let start = Instant::now();
        black_box((self.work)(black_box(camera)));
        self.spent += start.elapsed();
        start.elapsed().as_secs_f64() * 1e6
    }

    /// The mean over cameras of the median over rounds, which leaves out frames that the system interrupted.
    fn warm(&self) -> f64 {
        self.warm_us.iter().map(|times| median(times)).sum::<f64>() / self.warm_us.len() as f64
    }
}

fn median(times: &[f64]) -> f64 {
    let mut times = times.to_vec();
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn contenders<'a>(workload: &'a Workload, words: &[String]) -> Vec<Contender<'a>> {
    let all: [(_, _, &dyn Fn() -> Work<'a>); 9] = [
        ("Brute force, 8-wide SIMD", Side::Peer, &|| peers::brute_force(&workload.boxes())),
        ("parry3d `Bvh`", Side::Peer, &|| peers::parry(&workload.boxes())),
        ("rstar", Side::Peer, &|| peers::rstar(&workload.boxes())),
        ("Timberline: cull to indices", Side::Ours, &|| Indices::new(workload.folder()).work()),
        ("Timberline: cull and draw list", Side::Ours, &|| DrawLists::new(workload.folder()).work(0.0)),
        ("The same, moving 5 m a frame", Side::Ours, &|| DrawLists::new(workload.folder()).work(5.0)),
        ("The same, still, three LODs a model", Side::Ours, &|| DrawLists::new(workload.with_lods()).work(0.0)),
        ("The same, with cross-fades", Side::Ours, &|| DrawLists::new(workload.with_lods()).fading().work(0.0)),
        ("Floor: only writing as many indices", Side::Floor, &|| floor(Indices::new(workload.folder()).work())),
    ];
    let chosen = all.into_iter().filter(|(name, ..)| words.is_empty() || words.iter().any(|word| name.contains(word)));
    let enter = |(name, side, make): (_, _, &dyn Fn() -> Work<'a>)| {
        let (warm_us, cold_us) = (vec![Vec::new(); workload::YAWS], Vec::new());
        Contender { name, side, work: make(), warm_us, cold_us, visible: 0, spent: Duration::ZERO }
    };
    chosen.map(enter).collect()
}

fn floor(cull: Work<'_>) -> Work<'static> {
    let mut indices = vec![0_u32; mean_visible(&mut { cull })];
    Box::new(move |_| {
        (0..).zip(&mut indices).for_each(|(index, place)| *place = index);
        black_box(&indices).len()
    })
}

fn mean_visible(work: &mut Work<'_>) -> usize {
    workload::cameras().map(|camera| work(&camera)).sum::<usize>() / workload::YAWS
}

fn measure(mut contenders: Vec<&mut Contender<'_>>) {
    let cameras: Vec<_> = workload::cameras().collect();
    // Contenders of all sizes take turns, so that a busy machine slows them alike. A turn's first lap warms the caches.
    for round in 0..ROUNDS {
        for contender in contenders.iter_mut().filter(|contender| round < 3 || contender.spent < PATIENCE) {
            contender.visible = mean_visible(&mut contender.work);
            for (yaw, camera) in cameras.iter().enumerate() {
                let time_us = contender.time_us(camera);
                contender.warm_us[yaw].push(time_us);
            }
        }
    }
    let mut sweep = vec![0_u8; SWEEP_BYTES];
    for camera in &cameras {
        for contender in &mut contenders {
            sweep.iter_mut().step_by(64).for_each(|byte| *byte = byte.wrapping_add(1));
            black_box(&sweep);
            let time_us = contender.time_us(camera);
            contender.cold_us.push(time_us);
        }
    }
}

fn report(placements: u64, workload: &Workload, contenders: &[Contender<'_>]) {
    let best = |side| {
        let times = contenders.iter().filter(|it| it.side == side).map(|it| [it.warm(), median(&it.cold_us)]);
        times.fold([f64::NAN; 2], |best, times| [best[0].min(times[0]), best[1].min(times[1])])
    };
    let (peer, floor) = (best(Side::Peer), best(Side::Floor));
    println!("\n{placements} placements, {:.1} bytes each in cell files\n", workload.bytes_per_placement());
    println!("| | Visible | Warm µs | Cold µs | × fastest peer, warm / cold | × floor, warm / cold |");
    println!("|---|---|---|---|---|---|");
    for contender in contenders {
        let (warm, cold) = (contender.warm(), median(&contender.cold_us));
        let ratios =
            format!("{:.1} / {:.1} | {:.1} / {:.1}", peer[0] / warm, peer[1] / cold, warm / floor[0], cold / floor[1]);
        let ratios = if contender.side == Side::Ours { &ratios } else { "|" };
        println!("| {} | {} | {warm:.1} | {cold:.0} | {ratios} |", contender.name, contender.visible);
    }
}

fn main() {
    let arguments = std::env::args().skip(1).filter(|argument| !argument.starts_with("--"));
    let (sizes, words): (Vec<_>, Vec<_>) = arguments.partition(|argument| argument.parse::<u64>().is_ok());
    let sizes: Vec<u64> = sizes.iter().flat_map(|size| size.parse()).collect();
    let sizes = if sizes.is_empty() { vec![1_000_000, 10_000_000] } else { sizes };
    let workloads: Vec<_> = sizes.iter().map(|&placements| Workload::generate(placements)).collect();
    let mut fields: Vec<_> = workloads.iter().map(|workload| contenders(workload, &words)).collect();
    measure(fields.iter_mut().flatten().collect());
    for ((placements, workload), contenders) in sizes.into_iter().zip(&workloads).zip(&fields) {
        report(placements, workload, contenders);
    }
}
