//! `view`.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Args;
use timberline::app::{self, App, FlyCamera, Key, Tick, WindowOptions};
use timberline::{ISceneParser, WorldScene};
use timberline_compiler::{CompileOptions, watch};

use crate::cache;
use crate::output::{Result, error, note, print};
use crate::stage::{Stage, StageArgs};

const TITLE_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Args)]
pub struct View {
    /// A compiled world, or a world.toml, .gltf or .glb. The window follows changes to either.
    world: PathBuf,
    #[command(flatten)]
    stage: StageArgs,
}

impl View {
    pub fn run(self) -> Result {
        let mut stage = self.stage.open(&self.world, true)?;
        if cache::is_source(&self.world) {
            follow(&self.world)?;
        }
        Ok(stage.view(self.stage.camera.size)?)
    }
}

/// Compiles a source again whenever it is saved, for as long as the program runs. Being cut short does a compile no harm.
fn follow(source: &Path) -> Result {
    let (source, world) = (source.to_owned(), cache::world_for(source)?);
    std::thread::Builder::new().name("compiler".into()).spawn(move || {
        watch(&source, &world, &CompileOptions::default(), &|_| {}, |result| {
            result.err().into_iter().for_each(error);
            ControlFlow::Continue(())
        });
    })?;
    Ok(())
}

impl Stage {
    /// Opens a window to fly in, until it is closed.
    pub fn view(&mut self, size_px: [u32; 2]) -> std::result::Result<(), app::Error> {
        let (camera, bounds) = (self.scene.camera(), self.scene.world().index().bounds());
        // About ten seconds across a model, and a brisk flight over a landscape.
        let speed_m_per_s = if bounds.is_empty() { 10.0 } else { (bounds.size().length() / 10.0).min(60.0) };
        let fly = FlyCamera::new(camera, speed_m_per_s);
        let mut viewer = Viewer { scene: &mut self.scene, fly, titled: None, frames: 0 };
        let mut options = WindowOptions::default();
        options.size_px = size_px;
        app::run(&options, &mut self.lighting, &mut viewer)
    }
}

struct Viewer<'a> {
    scene: &'a mut WorldScene,
    fly: FlyCamera,
    /// When the title was last set, and the frames since.
    titled: Option<Instant>,
    frames: u32,
}

impl Viewer<'_> {
    fn retitle(&mut self, tick: &Tick<'_>) {
        let since = self.titled.get_or_insert_with(|| {
            note(format_args!("{}, P prints the camera, Escape quits", FlyCamera::HELP));
            Instant::now()
        });
        let (Some([width, height]), elapsed) = (tick.drawn_px, since.elapsed()) else { return };
        self.frames += 1;
        if elapsed > TITLE_INTERVAL {
            let (eye, visible) = (self.fly.camera.eye, tick.lighting.stats().visible);
            let frame_ms = elapsed.as_secs_f64() * 1e3 / f64::from(self.frames);
            let state = if self.scene.is_settled() { "" } else { " | loading" };
            let place = format!("{:.1},{:.1},{:.1}", eye.x, eye.y, eye.z);
            tick.set_title(&format!(
                "Timberline | {place} | {width}x{height} | {visible} objects | {frame_ms:.1} ms{state}"
            ));
            (*since, self.frames) = (Instant::now(), 0);
        }
    }
}

impl App for Viewer<'_> {
    fn update(&mut self, tick: &mut Tick<'_>) -> ControlFlow<()> {
        self.fly.steer(tick.input, tick.elapsed_s);
        self.scene.set_camera(self.fly.camera);
        self.scene.set_time_s(self.scene.time_s() + tick.elapsed_s);
        self.scene.world().take_faults().iter().for_each(error);
        self.retitle(tick);
        if tick.input.was_pressed(Key::KeyP) {
            let (eye, target) = (self.fly.camera.eye, self.fly.camera.eye + self.fly.camera.forward * 100.0);
            let [eye, target] = [eye, target].map(|point| format!("{:.2},{:.2},{:.2}", point.x, point.y, point.z));
            // A closed pipe is no reason to close the window.
            let _ = print(format_args!("--eye {eye} --target {target}"));
        }
        if tick.input.was_pressed(Key::Escape) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn draw(
        &mut self,
        lighting: &mut timberline::render::LightingParser,
        swapchain: &mut timberline::render::gpu::Swapchain,
    ) -> timberline::render::Result<bool> {
        lighting.draw_window(self.scene, swapchain)
    }
}
