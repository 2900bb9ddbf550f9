//! Timberline beside Bevy, OpenSceneGraph and rstar on the same objects and cameras.
//! `benches/peers/run` builds the peers and runs this, and it rewrites its tables in docs/performance.md and the README.

mod cubes;
mod draw;
mod mixed;
mod report;
mod runs;
mod scene_file;
#[path = "../../peers/src/threads.rs"]
mod threads;

use std::path::PathBuf;
use std::time::Instant;

use draw::Frames;
use report::Pages;
use runs::Plan;
use timberline_gpu::{Gpu, GpuOptions};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

type Part = fn(&Plan, &Pages) -> Result;

const PARTS: [(&str, Part); 3] = [("mixed", mixed::run), ("cubes", cubes::run), ("pictures", mixed::pictures)];

fn compare(peers: &str, words: &[String]) -> Result {
    let has = |word: &str| words.iter().any(|it| it == word);
    let trial = words.iter().find_map(|word| word.parse::<u64>().ok());
    let is_known =
        |word: &str| word == "all-modes" || word.parse::<u64>().is_ok() || PARTS.iter().any(|it| it.0 == word);
    if let Some(word) = words.iter().find(|word| !is_known(word)) {
        return Err(format!("{word} is none of mixed, cubes, pictures, all-modes or a number").into());
    }
    let plan = Plan {
        peers: PathBuf::from(peers),
        placements: trial.unwrap_or(1_000_000),
        all_modes: has("all-modes"),
        frames: Frames::on(&Gpu::new(&GpuOptions::default())?),
    };
    let pages = Pages::new(trial.is_some())?;
    let runs_all = !PARTS.iter().any(|(name, _)| has(name));
    let mut failures = Vec::new();
    for (name, run) in PARTS.into_iter().filter(|(name, _)| runs_all || has(name)) {
        let start = Instant::now();
        failures.extend(run(&plan, &pages).err().map(|error| format!("{name}: {error}")));
        eprintln!("The part `{name}` took {:.0} s", start.elapsed().as_secs_f64());
    }
    if failures.is_empty() { Ok(()) } else { Err(failures.join("; ").into()) }
}

fn main() -> Result {
    let start = Instant::now();
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let figures = match &arguments[..] {
        [job, world, picture, words @ ..] if job == "draw" => draw::measure(world, picture, words, start)?,
        [peers, words @ ..] => return compare(peers, words),
        [] => return Err("run benches/peers/run".into()),
    };
    println!("{figures}");
    Ok(())
}
