//! Timberline's whole frames, in a process of their own, measured as Bevy's are.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use timberline_benches::course::turn;
use timberline_gpu::{Gpu, GpuOptions};
use timberline_lighting::{BufferKind, LightingParser, Settings};
use timberline_scene::ISceneParser;
use timberline_techniques::lighting_parser;
use timberline_world::{World, WorldScene};

use crate::{Result, threads};

pub const SIZE_PX: [u32; 2] = [640, 360];
const WARM_UP: usize = 6;
const FRAMES: usize = 32;

fn first_frame(gpu: &Gpu, world: &str, settings: Settings) -> Result<(LightingParser, WorldScene)> {
    let mut scene = WorldScene::new(&World::open(world)?);
    scene.set_camera(turn()[0]);
    let mut lighting = lighting_parser(gpu, settings)?;
    lighting.still(&mut scene, SIZE_PX, BufferKind::Color)?;
    Ok((lighting, scene))
}

/// The share of pixels that show the same object as with no LODs and no occlusion, over four cameras.
fn share_of_equal_ids(lighting: &mut LightingParser, scene: &mut WorldScene) -> Result<f64> {
    let mut ids = |lighting: &mut LightingParser| -> Result<Vec<u64>> {
        let mut ids = Vec::new();
        for camera in turn().into_iter().step_by(FRAMES / 4).take(4) {
            scene.set_camera(camera);
            ids.extend(lighting.still(scene, SIZE_PX, BufferKind::Id)?.ids().unwrap_or_default());
        }
        Ok(ids)
    };
    let drawn = ids(lighting)?;
    lighting.settings.lod = false;
    lighting.settings.occlusion = Some(false);
    Ok(drawn.iter().zip(ids(lighting)?).filter(|(drawn, all)| *drawn == all).count() as f64 / drawn.len() as f64)
}

pub fn measure(world: &str, picture: &str, choices: &[String], process_start: Instant) -> Result<Value> {
    let mut settings = Settings::default();
    for choice in ["quality=low", "samples=1"].into_iter().chain(choices.iter().map(String::as_str)) {
        let (key, value) = choice.split_once('=').ok_or("a setting is KEY=VALUE")?;
        settings.set(key, value)?;
    }
    threads::enrol();
    let gpu = Gpu::new(&GpuOptions::default())?;
    let (mut lighting, mut scene) = threads::enrol_started_by(|| first_frame(&gpu, world, settings))?;
    let first_frame_ms = process_start.elapsed().as_secs_f64() * 1e3;
    threads::enrol_started_by(|| -> Result {
        while scene.world().stats().prefetching > 0 || !scene.is_settled() {
            scene.world().wait(Duration::from_millis(5));
            lighting.draw(&mut scene, SIZE_PX)?;
        }
        (0..WARM_UP).try_for_each(|_| lighting.draw(&mut scene, SIZE_PX).map(drop))?;
        Ok(lighting.finish()?)
    })?;

    let (wall, cpu_ms, mut visible) = (Instant::now(), threads::own_cpu_ms(), 0);
    threads::enrol_started_by(|| -> Result {
        for camera in turn().into_iter().take(FRAMES) {
            scene.set_camera(camera);
            lighting.draw(&mut scene, SIZE_PX)?;
            visible += lighting.stats().visible;
        }
        Ok(lighting.finish()?)
    })?;
    let mut figures = json!({
        "visible": visible / FRAMES as u64,
        "frame_ms": wall.elapsed().as_secs_f64() * 1e3 / FRAMES as f64,
        "own_cpu_ms": (threads::own_cpu_ms() - cpu_ms) / FRAMES as f64,
        "first_frame_ms": first_frame_ms,
        "peak_bytes": threads::peak_process_bytes(),
        "device": lighting.stats().device,
    });

    scene.set_camera(turn()[0]);
    let still = lighting.still(&mut scene, SIZE_PX, BufferKind::Color)?;
    image::save_buffer(picture, still.rgba8().unwrap_or_default(), SIZE_PX[0], SIZE_PX[1], image::ColorType::Rgba8)?;
    figures["equal_ids"] = share_of_equal_ids(&mut lighting, &mut scene)?.into();
    Ok(figures)
}
