//! Bevy on the standard workload. It prints one JSON object, which the `compare` benchmark reads.
//!
//! ```text
//! timberline-peers visibility OBJECTS [MODE...]
//! timberline-peers draw OBJECTS PICTURE [MODE...]
//! ```

mod draw;
mod scene;
mod threads;
mod visibility;

use std::time::Instant;

/// Bevy's settings that bear on speed. Which are best depends on the measure, so `compare` tries them all.
#[derive(Clone, Copy)]
struct Modes {
    /// Bevy's CPU cull ignores the far plane. This gives each object a `VisibilityRange` in its place.
    range: bool,
    /// `NoCpuCulling`.
    gpu: bool,
    /// `OcclusionCulling`, with the depth prepass that it needs.
    occlusion: bool,
    /// `NoIndirectDrawing`.
    direct: bool,
    shadows: bool,
    /// Every object moves in every frame.
    moving: bool,
}

fn main() {
    let start = Instant::now();
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let has = |word: &str| arguments.iter().any(|argument| argument == word);
    let modes = Modes {
        range: has("range"),
        gpu: has("gpu"),
        occlusion: has("occlusion"),
        direct: has("direct"),
        shadows: has("shadows"),
        moving: has("moving"),
    };
    let figures = match &arguments[..] {
        [job, objects, ..] if job == "visibility" => visibility::measure(objects, modes),
        [job, objects, picture, ..] if job == "draw" => draw::measure(objects, picture, modes, start),
        _ => {
            eprintln!("usage: timberline-peers visibility OBJECTS [MODE...] | draw OBJECTS PICTURE [MODE...]");
            std::process::exit(2)
        }
    };
    println!("{figures}");
    // Taking a million entities apart is no part of any measure.
    std::process::exit(0)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
