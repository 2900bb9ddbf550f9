//! Timberline beside Bevy and OpenSceneGraph, on the same objects and cameras. `benches/peers/run` builds the peers and
//! runs this, and it rewrites the comparison in docs/performance.md and the README.

mod draw;
mod report;
mod runs;
#[path = "../../peers/src/threads.rs"]
mod threads;

use std::path::Path;
use std::time::Instant;

use timberline_benches::contest::{Contender, floor, measure};
use timberline_benches::course;
use timberline_benches::crowd::Crowd;
use timberline_benches::culling::{DrawLists, Indices};

use report::Results;
use runs::{Run, Stage};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// See `Modes` in the peer's own source.
const BEVY_MODES: [&str; 7] = ["", "range", "range direct", "range occlusion", "gpu", "gpu range", "gpu occlusion"];
const OUR_MODES: [&str; 4] =
    ["culling=cpu occlusion=off", "culling=cpu occlusion=on", "culling=gpu occlusion=off", "culling=gpu occlusion=on"];

/// Each mode that runs to its end, with a further word.
fn each(modes: &[&str], word: &str, run: impl Fn(&str) -> Result<Run>) -> Vec<Run> {
    let try_one = |mode| {
        let mode = format!("{mode} {word}");
        run(mode.trim()).inspect_err(|error| eprintln!("`{mode}` does not run: {error}")).ok()
    };
    modes.iter().filter_map(try_one).collect()
}

fn compare(peers: &Path) -> Result {
    let [tiny, small, standard, large] =
        [1000, 100_000, 1_000_000, 100_000_000].map(|placements| Stage::new(peers, placements));
    [&tiny, &small, &standard].into_iter().try_for_each(Stage::write_objects)?;
    // Fills the driver's cache of shaders for both, so that no first frame pays for it.
    each(&["", "direct", "occlusion", "gpu"], "shadows", |mode| tiny.bevy_draws(mode));
    each(&OUR_MODES, "shadows=on", |mode| tiny.we_draw(mode));

    let osg = standard.osg_culls()?;
    let turn = course::turn();
    let mut culls = [
        DrawLists::new(standard.world()).work(&turn),
        DrawLists::new(large.world()).work(&turn),
        floor(Indices::new(standard.world()).work(), &turn),
    ]
    .map(Contender::new);
    measure(culls.iter_mut().collect(), &turn);
    let results = Results {
        osg,
        culls,
        bevy_culls: each(&BEVY_MODES[..2], "", |mode| standard.bevy_culls(mode)),
        bevy_moves: each(&BEVY_MODES[..2], "moving", |mode| small.bevy_culls(mode)),
        we_move: Crowd::new(small.placements).time()[1],
        bevy: [(&standard, ""), (&standard, "shadows"), (&small, "shadows")]
            .map(|(stage, word)| each(&BEVY_MODES, word, |mode| stage.bevy_draws(mode))),
        ours: [(&standard, "off"), (&standard, "on"), (&small, "on"), (&large, "off"), (&large, "on")]
            .map(|(stage, shadows)| each(&OUR_MODES, &format!("shadows={shadows}"), |mode| stage.we_draw(mode))),
        compile_s: [standard.compile_s, large.compile_s],
        pictures: [
            standard.picture_of(|| standard.we_draw("shadows=off"))?,
            standard.picture_of(|| standard.bevy_draws("range"))?,
            standard.osg_draws()?,
        ],
    };
    results.publish(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/..")))
}

fn main() -> Result {
    let start = Instant::now();
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    match &arguments[..] {
        [job, world, picture, settings @ ..] if job == "draw" => {
            println!("{}", draw::measure(world, picture, settings, start)?);
            Ok(())
        }
        [peers] => compare(Path::new(peers)),
        _ => Err("run benches/peers/run".into()),
    }
}
