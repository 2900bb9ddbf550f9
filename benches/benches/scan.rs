//! One mesh of 20M triangles: its compile, and its frames beside Open3D's of the same file.
//!
//! `benches/peers/run scan` installs Open3D and runs this. The arguments are the Python that has it, and a folder for pictures.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use glam::DVec3;
use serde_json::json;
use timberline_benches::{median, peak_mb};
use timberline_compiler::{CompileOptions, compile};
use timberline_gpu::{Gpu, GpuOptions};
use timberline_lighting::{BufferKind, Settings};
use timberline_scene::{Camera, ISceneParser};
use timberline_techniques::lighting_parser;
use timberline_testkit::Scan;
use timberline_world::{Budget, Options, World, WorldScene};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const SIZE_PX: [u32; 2] = [1280, 720];
const BUDGET_BYTES: u64 = 128_000_000;
const CAMERAS: u32 = 9;

/// A spiral from 60 m down to about 1 m above the scan. Every camera looks at its middle.
fn eyes() -> Vec<DVec3> {
    let eye = |step: u32| {
        let share = f64::from(step) / f64::from(CAMERAS - 1);
        let (east, north) = (share * 3.0).sin_cos();
        DVec3::new(east, north, 0.3).normalize() * (10.0 + 50.0 * 0.05_f64.powf(share))
    };
    (0..CAMERAS).map(eye).collect()
}

/// The time of a frame from each eye, once all that it needs has loaded.
fn our_frames_ms(world: &World, gpu: &Gpu, picture: &Path) -> Result<Vec<f64>> {
    let mut settings = Settings::default();
    // Open3D's frames have no shadows, occlusion or reflections either.
    [("quality", "low"), ("shadows", "off")].iter().try_for_each(|(key, value)| settings.set(key, value))?;
    let (mut scene, mut lighting) = (WorldScene::new(world), lighting_parser(gpu, settings)?);
    let mut times_ms = Vec::new();
    for eye in eyes() {
        scene.set_camera(Camera::look_at(eye, DVec3::ZERO));
        for _ in 0..2 {
            lighting.draw(&mut scene, SIZE_PX)?;
            while !scene.is_settled() {
                world.wait(Duration::from_secs(1));
                lighting.draw(&mut scene, SIZE_PX)?;
            }
        }
        lighting.finish()?;
        let start = Instant::now();
        lighting.draw(&mut scene, SIZE_PX)?;
        lighting.finish()?;
        times_ms.push(start.elapsed().as_secs_f64() * 1e3);
        eprintln!("From {:.1} m: {} triangles", eye.length(), lighting.stats().triangles);
    }
    let still = lighting.still(&mut scene, SIZE_PX, BufferKind::Color)?;
    image::save_buffer(picture, still.rgba8().unwrap_or_default(), SIZE_PX[0], SIZE_PX[1], image::ColorType::Rgba8)?;
    Ok(times_ms)
}

fn open3d_frames_ms(python: &str, scan: &Path, picture: &Path) -> Result<Vec<f64>> {
    // The file has Y up.
    let eyes: Vec<_> = eyes().iter().map(|eye| [eye.x, eye.z, -eye.y]).collect();
    let job = json!({ "mesh": scan, "picture": picture, "size": SIZE_PX, "eyes": eyes });
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/peers/open3d_frames.py");
    let output = Command::new(python).args([script, &job.to_string()]).env("EGL_PLATFORM", "surfaceless").output()?;
    let times = String::from_utf8_lossy(&output.stdout).lines().find_map(|line| serde_json::from_str(line).ok());
    Ok(times.ok_or_else(|| format!("Open3D drew nothing: {}", String::from_utf8_lossy(&output.stderr)))?)
}

fn main() -> Result {
    let [python, pictures] = &Vec::from_iter(std::env::args().skip(1).filter(|word| word != "--bench"))[..] else {
        return Err("run benches/peers/run scan".into());
    };
    let (folder, pictures) = (tempfile::tempdir()?, Path::new(pictures));
    let (scan, compiled) = (folder.path().join("scan.glb"), folder.path().join("W"));
    Scan { triangles: 20_000_000, texture_px: None }.write(&scan);
    let start = Instant::now();
    compile(&scan, &compiled, &CompileOptions::default(), &|_| {})?;
    println!("The compile takes {:.0} s and {:.0} MB", start.elapsed().as_secs_f64(), peak_mb().unwrap_or(f64::NAN));

    let gpu = Gpu::new(&GpuOptions::default())?;
    let mut options = Options::default();
    options.budget = Budget::total(BUDGET_BYTES);
    let world = World::open_with(&compiled, options)?;
    let ours = our_frames_ms(&world, &gpu, &pictures.join("scan-timberline.png"))?;
    println!("On {}: {:?}", gpu.info().name, world.stats());
    let theirs = open3d_frames_ms(python, &scan, &pictures.join("scan-open3d.png"))?;
    println!("\n| From the middle | Open3D, ms | Timberline, ms | Times better |\n|---|---|---|---|");
    let row =
        |name: &str, theirs: f64, ours: f64| println!("| {name} | {theirs:.0} | {ours:.0} | {:.1} |", theirs / ours);
    for ((eye, &theirs), &ours) in eyes().iter().zip(&theirs).zip(&ours) {
        row(&format!("{:.1} m", eye.length()), theirs, ours);
    }
    row("Median", median(&theirs), median(&ours));
    Ok(())
}
