//! Timberline's whole frames, in a process of their own, measured as Bevy's are.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use timberline_benches::course;
use timberline_gpu::{Gpu, GpuOptions};
use timberline_lighting::{BufferKind, LightingParser, Settings};
use timberline_scene::{Camera, ISceneParser};
use timberline_techniques::lighting_parser;
use timberline_world::{World, WorldScene};

use crate::{Result, threads};

const WARM_UP: usize = 3;

/// The frames that are timed.
#[derive(Clone, Copy)]
pub struct Frames {
    pub size_px: [u32; 2],
    count: usize,
}

impl Frames {
    pub const SMALL: Self = Self { size_px: [640, 360], count: 16 };

    pub fn on(gpu: &Gpu) -> Self {
        if gpu.info().is_cpu { Self::SMALL } else { Self { size_px: [1920, 1080], count: 64 } }
    }

    pub fn cameras(self, flies: bool) -> Vec<Camera> {
        let mut course = if flies { course::flight() } else { course::turn() };
        course.truncate(self.count);
        course
    }
}

/// The share of pixels that show the same object with no occlusion. Cubes are also compared with no LODs, which on the
/// mixed workload would take minutes.
fn share_of_equal_ids(
    lighting: &mut LightingParser,
    scene: &mut WorldScene,
    size_px: [u32; 2],
    keeps_lods: bool,
) -> Result<f64> {
    let mut ids = |lighting: &mut LightingParser| -> Result<Vec<u64>> {
        Ok(lighting.still(scene, size_px, BufferKind::Id)?.ids().unwrap_or_default().to_vec())
    };
    let drawn = ids(lighting)?;
    lighting.settings.lod = keeps_lods;
    lighting.settings.occlusion = Some(false);
    Ok(drawn.iter().zip(ids(lighting)?).filter(|(drawn, all)| *drawn == all).count() as f64 / drawn.len() as f64)
}

/// `words` are settings, and perhaps `flight` and `small`.
pub fn measure(world: &str, picture: &str, words: &[String], process_start: Instant) -> Result<Value> {
    let flies = words.iter().any(|word| word == "flight");
    let mut settings = Settings::default();
    settings.samples = Some(1);
    for (key, value) in words.iter().filter_map(|word| word.split_once('=')) {
        settings.set(key, value)?;
    }
    threads::enrol();
    let gpu = Gpu::new(&GpuOptions::default())?;
    let frames = if words.iter().any(|word| word == "small") { Frames::SMALL } else { Frames::on(&gpu) };
    let (size_px, cameras) = (frames.size_px, frames.cameras(flies));
    let (mut lighting, mut scene, still) = threads::enrol_started_by(|| -> Result<_> {
        let mut scene = WorldScene::new(&World::open(world)?);
        scene.set_camera(cameras[0]);
        let mut lighting = lighting_parser(&gpu, settings)?;
        let still = lighting.still(&mut scene, size_px, BufferKind::Color)?;
        Ok((lighting, scene, still))
    })?;
    let first_frame_ms = process_start.elapsed().as_secs_f64() * 1e3;
    threads::enrol_started_by(|| -> Result {
        lighting.draw(&mut scene, size_px)?;
        while scene.world().stats().prefetching > 0 || !scene.is_settled() {
            scene.world().wait(Duration::from_secs(1));
            lighting.draw(&mut scene, size_px)?;
        }
        (0..WARM_UP).try_for_each(|_| lighting.draw(&mut scene, size_px).map(drop))?;
        Ok(lighting.finish()?)
    })?;

    let mut visible = 0;
    let cpu_ms = threads::own_cpu_ms();
    let wall = Instant::now();
    threads::enrol_started_by(|| -> Result {
        for &camera in &cameras {
            scene.set_camera(camera);
            scene.environment.time_s += 1.0 / 60.0;
            lighting.draw(&mut scene, size_px)?;
            visible += lighting.stats().visible;
        }
        Ok(lighting.finish()?)
    })?;
    let mut figures = json!({
        "visible": visible / frames.count as u64,
        "frame_ms": wall.elapsed().as_secs_f64() * 1e3 / frames.count as f64,
        "own_cpu_ms": (threads::own_cpu_ms() - cpu_ms) / frames.count as f64,
        "first_frame_ms": first_frame_ms,
        "peak_bytes": threads::peak_process_bytes(),
        "device": lighting.stats().device,
    });

    image::save_buffer(picture, still.rgba8().unwrap_or_default(), size_px[0], size_px[1], image::ColorType::Rgba8)?;
    figures["equal_ids"] = share_of_equal_ids(&mut lighting, &mut scene, size_px, flies)?.into();
    Ok(figures)
}
