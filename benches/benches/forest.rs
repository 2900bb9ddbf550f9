//! How true a forest stays as it recedes, and what its area costs. `cargo bench --bench forest`.

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use glam::{DVec3, Vec3};
use timberline_benches::median;
use timberline_compiler::{CompileOptions, compile};
use timberline_gpu::{Gpu, GpuOptions};
use timberline_lighting::{BufferKind, Settings};
use timberline_scene::Camera;
use timberline_techniques::lighting_parser;
use timberline_world::{Ground, World, WorldScene};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const MODELS: &str = "[environment]\nsun = { azimuth = 240, elevation = 35 }\nexposure = 14\n[models]\n\
    spruce = { file = 'models/spruce.glb', tree = true }\nbirch = { file = 'models/birch.glb', tree = true }\n";
const FOREST: &str = "[[forests]]\nspecies = { spruce = 4, birch = 1 }\nseed = 5\n";

/// The stand is twice this wide, and is measured this far from its middle.
const STAND_M: f64 = 200.0;
const MEASURED_M: f64 = 150.0;

/// The middle of a 1280×720 picture with a 60° view.
const SIZE_PX: [u32; 2] = [400, 224];
const FOCAL_PX: f64 = 623.5;

/// The camera's distance in each stage, looking down by 30°.
const STAGES: [(&str, f64); 4] = [("mesh", 95.0), ("imposter", 600.0), ("thinned", 1800.0), ("in the terrain", 4800.0)];

/// Compiles into one folder, so that the trees are baked once.
fn world(folder: &Path, terrain: &str, forest: &str) -> Result<World> {
    let source = folder.join("world.toml");
    std::fs::write(&source, format!("{MODELS}[terrain]\n{terrain}\n{FOREST}{forest}"))?;
    compile(&source, &folder.join("W"), &CompileOptions::default(), &|_| {})?;
    Ok(World::open(folder.join("W"))?)
}

fn camera(distance_m: f64) -> Camera {
    let target = DVec3::Z * 8.0;
    let mut camera = Camera::look_at(target + DVec3::new(0.0, -0.866, 0.5) * distance_m, target);
    camera.fov_deg = 2.0 * (f64::from(SIZE_PX[1]) * 0.5 / FOCAL_PX).atan().to_degrees();
    camera
}

/// Draws the world that was compiled last. Gives the mean, over the pixels that look into the stand, of a buffer's colours after `decode`.
fn mean(gpu: &Gpu, folder: &Path, camera: Camera, kind: BufferKind, lod: bool, decode: fn(u8) -> f32) -> Result<Vec3> {
    let mut settings = Settings::default();
    settings.lod = lod;
    settings.wind = false;
    settings.samples = Some(1);
    let mut scene = WorldScene::new(&World::open(folder.join("W"))?);
    scene.set_camera(camera);
    let picture = lighting_parser(gpu, settings)?.still(&mut scene, SIZE_PX, kind)?;
    let within = (0..).zip(picture.rgba8().unwrap_or_default().chunks(4)).filter(|(index, _)| {
        let [right, down] = [(index % SIZE_PX[0], SIZE_PX[0]), (index / SIZE_PX[0], SIZE_PX[1])]
            .map(|(at, edge)| (f64::from(at) + 0.5 - f64::from(edge) * 0.5) / FOCAL_PX);
        let ray = camera.forward + camera.right() * right - camera.up * down;
        (camera.eye - ray * (camera.eye.z / ray.z)).abs().max_element() < MEASURED_M
    });
    let colors: Vec<_> = within.map(|(_, pixel)| Vec3::from([0, 1, 2].map(|channel| decode(pixel[channel])))).collect();
    Ok(colors.iter().sum::<Vec3>() / colors.len() as f32)
}

fn stages(gpu: &Gpu, folder: &Path) -> Result {
    let (edge, far) = (STAND_M, 11_000.0);
    let clear = [[-far, -far, -edge, far], [edge, -far, far, far], [-far, -far, far, -edge], [-far, edge, far, far]];
    let forest = format!("density = 200\nclear = {clear:?}");

    // On ground that is pure blue, what is missing of the blue is canopy. The trees' own blue is under 3%.
    image::RgbImage::from_pixel(4, 4, [0, 0, 255].into()).save(folder.join("blue.png"))?;
    let on_blue = world(folder, "imagery = 'blue.png'", &forest)?;
    println!("{} trees", Ground::open(&on_blue)?.plants(|bounds| bounds.distance(DVec3::ZERO) < 2.0 * STAND_M).count());
    let mut covers = Vec::new();
    for (_, distance_m) in STAGES {
        let linear = |byte| ((f32::from(byte) / 255.0 + 0.055) / 1.055).powf(2.4);
        let cover =
            |lod| mean(gpu, folder, camera(distance_m), BufferKind::Albedo, lod, linear).map(|mean| 1.0 - mean.z);
        covers.push([cover(true)?, cover(false)?]);
    }

    world(folder, "", &forest)?;
    println!(
        "| Stage | Distance | Cover | With LOD off | Error | Colour | With LOD off | Error |\n|---|---|---|---|---|---|---|---|"
    );
    for ((name, distance_m), [cover, true_cover]) in STAGES.into_iter().zip(covers) {
        let color = |lod| mean(gpu, folder, camera(distance_m), BufferKind::Color, lod, f32::from);
        let (color, true_color) = (color(true)?, color(false)?);
        let errors =
            [(cover / true_cover - 1.0).abs(), color.distance(true_color) / true_color.length()].map(|it| it * 100.0);
        println!(
            "| {name} | {distance_m} m | {cover:.3} | {true_cover:.3} | {:.1}% | {color:.0} | {true_color:.0} | {:.1}% |",
            errors[0], errors[1]
        );
    }
    Ok(())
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
    stages(&gpu, folder.path())?;
    let (small, large) = (frame_ms(&gpu, folder.path(), 100.0)?, frame_ms(&gpu, folder.path(), 1000.0)?);
    println!("\n| Forest | Frame ms | Of which the engine's CPU ms |\n|---|---|---|");
    println!("| 100 km² | {:.0} | {:.2} |\n| 1,000 km² | {:.0} | {:.2} |", small[0], small[1], large[0], large[1]);
    println!("| Ratio | {:.2} | {:.2} |", large[0] / small[0], large[1] / small[1]);
    Ok(())
}
