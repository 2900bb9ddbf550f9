//! A window of every awkward size, while a world streams.

use std::ops::ControlFlow;
use std::process::Command;

use timberline::app::winit::dpi::PhysicalSize;
use timberline::app::{App, Tick, WindowOptions};
use timberline::render::LightingParser;
use timberline::render::gpu::Swapchain;
use timberline::{World, WorldScene};
use timberline_testkit::Desktop;

use crate::support::{look, renderer};

const SIZES: [[u32; 2]; 6] = [[800, 600], [0, 0], [120, 0], [1, 1], [801, 601], [0, 90]];
const FRAMES: usize = 3;

struct Resizer {
    scene: WorldScene,
    drawn: Vec<bool>,
}

impl App for Resizer {
    fn update(&mut self, tick: &mut Tick<'_>) -> ControlFlow<()> {
        let Some(size_px) = SIZES.get(self.drawn.len() / FRAMES) else { return ControlFlow::Break(()) };
        let _ = tick.window().request_inner_size(PhysicalSize::<u32>::from(size_px.map(|edge| edge.max(1))));
        self.scene.set_camera(look([self.drawn.len() as f64 * 300.0, 0.0, 30.0], [0.0, 900.0, 0.0]));
        ControlFlow::Continue(())
    }

    /// X11 has no window without an area, so the swapchain is told of one as other systems would tell it.
    fn draw(&mut self, lighting: &mut LightingParser, swapchain: &mut Swapchain) -> timberline::render::Result<bool> {
        swapchain.resize(SIZES[self.drawn.len() / FRAMES]);
        lighting.draw_window(&mut self.scene, swapchain).inspect(|&drawn| self.drawn.push(drawn))
    }
}

/// The test runs itself again, on a display of its own.
#[test]
fn no_size_crashes_or_fails_validation() {
    if let Some(folder) = std::env::var_os("WORLD_TO_SHOW") {
        let mut resizer = Resizer { scene: WorldScene::new(&World::open(folder).unwrap()), drawn: Vec::new() };
        timberline::app::run(&WindowOptions::default(), &mut renderer("culling=gpu"), &mut resizer).unwrap();
        assert!(
            resizer.drawn.chunks(FRAMES).map(|frames| frames.contains(&true)).eq(SIZES.map(|size| !size.contains(&0)))
        );
        return assert!(resizer.scene.world().stats().loads > 10);
    }
    let folder = tempfile::tempdir().unwrap();
    timberline_compiler::generate(100_000, 1, folder.path(), &Default::default(), &|_| {}).unwrap();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "window::no_size_crashes_or_fails_validation"]).env("WORLD_TO_SHOW", folder.path());
    Desktop::start(command).wait_for_exit();
}
