//! A window of every awkward size, and one that loses its surface and its device, while a world streams.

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

/// Counts the frames that it draws: at first, after the surface is lost, and after the device is.
struct Unlucky {
    scene: WorldScene,
    drawn: [u32; 3],
    losses: usize,
    recoveries: u32,
}

impl App for Unlucky {
    fn update(&mut self, _: &mut Tick<'_>) -> ControlFlow<()> {
        if self.drawn[2] < 3 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    fn draw(&mut self, lighting: &mut LightingParser, swapchain: &mut Swapchain) -> timberline::render::Result<bool> {
        if self.drawn[self.losses] == 3 {
            self.losses += 1;
            if self.losses == 1 { swapchain.simulate_surface_loss() } else { lighting.gpu().simulate_loss() }
        }
        let is_drawn = lighting.draw_window(&mut self.scene, swapchain)?;
        self.drawn[self.losses] += u32::from(is_drawn && lighting.stats().visible > 0);
        Ok(is_drawn)
    }

    fn recovered(&mut self, _: &mut LightingParser) {
        self.recoveries += 1;
    }
}

/// The test of this name runs itself again on a display of its own, and there `show` gets a world.
fn on_a_desktop(test: &str, show: impl FnOnce(WorldScene)) {
    if let Some(folder) = std::env::var_os("WORLD_TO_SHOW") {
        return show(WorldScene::new(&World::open(folder).unwrap()));
    }
    let folder = tempfile::tempdir().unwrap();
    timberline_compiler::generate(100_000, 1, folder.path(), &Default::default(), &|_| {}).unwrap();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", &format!("window::{test}")]).env("WORLD_TO_SHOW", folder.path());
    Desktop::start(command).wait_for_exit();
}

#[test]
fn no_size_crashes_or_fails_validation() {
    on_a_desktop("no_size_crashes_or_fails_validation", |scene| {
        let mut resizer = Resizer { scene, drawn: Vec::new() };
        timberline::app::run(&WindowOptions::default(), &mut renderer("culling=gpu"), &mut resizer).unwrap();
        assert!(
            resizer.drawn.chunks(FRAMES).map(|frames| frames.contains(&true)).eq(SIZES.map(|size| !size.contains(&0)))
        );
        assert!(resizer.scene.world().stats().loads > 10);
    });
}

#[test]
fn drawing_goes_on_after_a_lost_surface_and_a_lost_device() {
    on_a_desktop("drawing_goes_on_after_a_lost_surface_and_a_lost_device", |mut scene| {
        scene.set_camera(look([0.0, 0.0, 30.0], [0.0, 900.0, 0.0]));
        let mut unlucky = Unlucky { scene, drawn: [0; 3], losses: 0, recoveries: 0 };
        let mut options = WindowOptions::default();
        options.size_px = [64, 48];
        timberline::app::run(&options, &mut renderer("shadows=off"), &mut unlucky).unwrap();
        assert_eq!((unlucky.drawn, unlucky.recoveries), ([3; 3], 1));
    });
}
