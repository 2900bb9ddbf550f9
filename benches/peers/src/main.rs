//! Bevy on the workloads. It prints one JSON object, which the `compare` benchmark reads.
//!
//! ```text
//! timberline-peers visibility SCENE [MODE...]
//! timberline-peers draw SCENE PICTURE [MODE...]
//! ```

mod draw;
mod scene;
mod scene_file;
mod threads;
mod visibility;

use std::time::Instant;

/// Bevy's settings that bear on speed. Which are best depends on the measure, so `compare` tries them all.
#[derive(Clone, Copy)]
struct Modes {
    /// Bevy's CPU cull ignores the far plane. This gives each object a `VisibilityRange` in its place, which also
    /// chooses its LOD.
    range: bool,
    /// `NoCpuCulling`.
    gpu: bool,
    /// `OcclusionCulling`, with the depth prepass that it needs.
    occlusion: bool,
    /// `NoIndirectDrawing`.
    direct: bool,
    shadows: bool,
    /// Four cascades to 1,000 m, where the default reach is 150 m.
    far_shadows: bool,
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
        far_shadows: has("far-shadows"),
        moving: has("moving"),
    };
    let figures = match &arguments[..] {
        [job, scene, ..] if job == "visibility" => visibility::measure(scene, modes),
        [job, scene, picture, ..] if job == "draw" => draw::measure(scene, picture, modes, start),
        _ => {
            eprintln!("usage: timberline-peers visibility SCENE [MODE...] | draw SCENE PICTURE [MODE...]");
            std::process::exit(2)
        }
    };
    println!("{figures}");
    // Taking a million entities apart is no part of any measure.
    std::process::exit(0)
}
