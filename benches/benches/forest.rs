//! What a forest costs.
//!
//! `cargo bench --bench forest` compares two areas. With `-- OLD NEW`, the paths of two `timberline` commands, it compares those.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use glam::DVec3;
use timberline_benches::median;
use timberline_compiler::{CompileOptions, compile};
use timberline_gpu::{Gpu, GpuOptions};
use timberline_lighting::{BufferKind, Settings};
use timberline_scene::Camera;
use timberline_techniques::lighting_parser;
use timberline_world::{World, WorldScene};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const MODELS: &str = "[environment]\nsun = { azimuth = 240, elevation = 35 }\nexposure = 14\n[models]\n\
    spruce = { file = 'models/spruce.glb', tree = true }\nbirch = { file = 'models/birch.glb', tree = true }\n";
const FOREST: &str = "[[forests]]\nspecies = { spruce = 4, birch = 1 }\nseed = 5\ndensity = 400\n";

/// Writes a square of forested hills beside the demo's sources, and gives its `world.toml`.
fn write_hills(folder: &Path, area_km2: f64) -> Result<PathBuf> {
    const SPACING_M: f64 = 40.0;
    let half = (area_km2.sqrt() * 500.0 / SPACING_M).round() as u32;
    let hills = image::ImageBuffer::from_fn(2 * half + 1, 2 * half + 1, |x, y| {
        let [x, y] = [x, y].map(|index| (f64::from(index) - f64::from(half)) * SPACING_M);
        image::Luma([(32768.0 + 30000.0 * (x / 700.0).sin() * (y / 900.0).cos()) as u16])
    });
    hills.save(folder.join("hills.png"))?;
    let terrain = format!("[terrain]\nheightmap = 'hills.png'\nspacing = {SPACING_M}\nheights = [0, 200]\n");
    std::fs::write(folder.join("world.toml"), [MODELS, &terrain, FOREST].concat())?;
    Ok(folder.join("world.toml"))
}

/// The median time of a frame, in all and on the CPU, turning 150 m above the middle of the hills.
fn frame_ms(gpu: &Gpu, folder: &Path, area_km2: f64) -> Result<[f64; 2]> {
    // Into one folder, so that the trees are baked once.
    compile(&write_hills(folder, area_km2)?, &folder.join("W"), &CompileOptions::default(), &|_| {})?;
    let world = World::open(folder.join("W"))?;
    let (mut scene, mut lighting) = (WorldScene::new(&world), lighting_parser(gpu, Settings::default())?);
    let looking = |turn: f64| Camera::look_at(DVec3::Z * 250.0, DVec3::new(turn.sin() * 1e3, turn.cos() * 1e3, 50.0));
    scene.set_camera(looking(0.0));
    lighting.still(&mut scene, [640, 360], BufferKind::Depth)?;
    let mut times = [Vec::new(), Vec::new()];
    for frame in 0..9 {
        scene.set_camera(looking(f64::from(frame) * 0.7));
        let start = Instant::now();
        lighting.draw(&mut scene, [640, 360])?;
        lighting.finish()?;
        times[0].push(start.elapsed().as_secs_f64() * 1e3);
        times[1].push(lighting.stats().cpu_ms);
    }
    Ok(times.map(|times| median(&times)))
}

/// Each command compiles the hills and flies over them at 60 m/s. They take turns, and each figure is the median of three.
fn compare_commands(gpu: &Gpu, folder: &Path, commands: [PathBuf; 2]) -> Result {
    let run = |index: usize, words: &str| -> Result<serde_json::Value> {
        let output =
            Command::new(&commands[index]).args(words.split(' ')).arg("--json").current_dir(folder).output()?;
        serde_json::from_slice(&output.stdout).map_err(|_| String::from_utf8_lossy(&output.stderr).into())
    };
    write_hills(folder, 400.0)?;
    (0..2).try_for_each(|index| run(index, &format!("compile world.toml -o W{index}")).map(drop))?;
    let drawn = if gpu.info().is_cpu { "--size 640x360 --frames 12" } else { "--size 1920x1080 --frames 120" };
    println!("\n| | Old | New | New over old |\n|---|---|---|---|");
    let unseen = [
        ("Plants in view", "/visible_mean"),
        ("CPU ms, median", "/frame_cpu_ms/median"),
        ("CPU ms, p99", "/frame_cpu_ms/p99"),
    ];
    for (flags, rows) in [
        ("--no-gpu --size 1920x1080 --frames 600", &unseen[..]),
        (drawn, &[("Whole frame, ms", "/frame_wall_ms/median")]),
    ] {
        let fly = |turn: usize| {
            run(
                turn % 2,
                &format!("bench W{} --path fly --speed 60 --eye 0,0,250 --target 0,1000,50 {flags}", turn % 2),
            )
        };
        let reports = (0..6).map(fly).collect::<Result<Vec<_>>>()?;
        for (name, key) in rows {
            let [old, new] = [0, 1].map(|first| {
                median(&Vec::from_iter(reports[first..].iter().step_by(2).filter_map(|it| it.pointer(key)?.as_f64())))
            });
            println!("| {name} | {old:.2} | {new:.2} | {:.2} |", new / old);
        }
    }
    Ok(())
}

fn main() -> Result {
    let (folder, gpu) = (tempfile::tempdir()?, Gpu::new(&GpuOptions::default())?);
    timberline_demo::write_sources(folder.path())?;
    println!("On {}", gpu.info().name);
    if let [old, new] = &Vec::from_iter(std::env::args().skip(1).filter(|word| word != "--bench"))[..] {
        return compare_commands(&gpu, folder.path(), [std::path::absolute(old)?, std::path::absolute(new)?]);
    }
    let (small, large) = (frame_ms(&gpu, folder.path(), 100.0)?, frame_ms(&gpu, folder.path(), 1000.0)?);
    println!("\n| Forest | Frame ms | Of which the engine's CPU ms |\n|---|---|---|");
    println!("| 100 km² | {:.0} | {:.2} |\n| 1,000 km² | {:.0} | {:.2} |", small[0], small[1], large[0], large[1]);
    println!("| Ratio | {:.2} | {:.2} |", large[0] / small[0], large[1] / small[1]);
    Ok(())
}
