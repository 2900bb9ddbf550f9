//! What a forest's area costs. `cargo bench --bench forest`.

use std::error::Error;
use std::path::Path;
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
const FOREST: &str = "[[forests]]\nspecies = { spruce = 4, birch = 1 }\nseed = 5\n";

/// Compiles into one folder, so that the trees are baked once.
fn world(folder: &Path, terrain: &str, forest: &str) -> Result<World> {
    let source = folder.join("world.toml");
    std::fs::write(&source, format!("{MODELS}[terrain]\n{terrain}\n{FOREST}{forest}"))?;
    compile(&source, &folder.join("W"), &CompileOptions::default(), &|_| {})?;
    Ok(World::open(folder.join("W"))?)
}

/// The median time of a frame, in all and on the CPU, turning 150 m above the middle of a square of forested hills.
fn frame_ms(gpu: &Gpu, folder: &Path, area_km2: f64) -> Result<[f64; 2]> {
    const SPACING_M: f64 = 40.0;
    let half = (area_km2.sqrt() * 500.0 / SPACING_M).round() as u32;
    let hills = image::ImageBuffer::from_fn(2 * half + 1, 2 * half + 1, |x, y| {
        let [x, y] = [x, y].map(|index| (f64::from(index) - f64::from(half)) * SPACING_M);
        image::Luma([(32768.0 + 30000.0 * (x / 700.0).sin() * (y / 900.0).cos()) as u16])
    });
    hills.save(folder.join("hills.png"))?;
    let world =
        world(folder, &format!("heightmap = 'hills.png'\nspacing = {SPACING_M}\nheights = [0, 200]"), "density = 400")?;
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

fn main() -> Result {
    let (folder, gpu) = (tempfile::tempdir()?, Gpu::new(&GpuOptions::default())?);
    timberline_demo::write_sources(folder.path())?;
    println!("On {}", gpu.info().name);
    let (small, large) = (frame_ms(&gpu, folder.path(), 100.0)?, frame_ms(&gpu, folder.path(), 1000.0)?);
    println!("\n| Forest | Frame ms | Of which the engine's CPU ms |\n|---|---|---|");
    println!("| 100 km² | {:.0} | {:.2} |\n| 1,000 km² | {:.0} | {:.2} |", small[0], small[1], large[0], large[1]);
    println!("| Ratio | {:.2} | {:.2} |", large[0] / small[0], large[1] / small[1]);
    Ok(())
}
