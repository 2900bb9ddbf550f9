//! Walk and drive through a compiled town, with dust and tyre marks.
//!
//! ```sh
//! cargo run --release --features physics,effects --example town [-- MAP]
//! ```
//!
//! MAP is any source, such as an `.osm.pbf`; by default the town is made up. W, A, S and D walk and drive, Space jumps and
//! brakes, and E gets into the car and out of it.

mod car;
mod map;
mod outing;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use timberline::World;
use timberline::game::{Game, GameOptions, Policy, Resolution, Result};
use timberline::render::{Gpu, GpuOptions, LightingParser, Settings, lighting_parser};

/// Compiles a source, or the made-up town, into a folder.
fn town(source: Option<PathBuf>, folder: &Path) -> Result<World> {
    std::fs::create_dir_all(folder)?;
    let source = source.map_or_else(|| map::write(folder), Ok)?;
    timberline_compiler::compile(&source, &folder.join("world"), &Default::default(), &|_| {})?;
    Ok(World::open(folder.join("world"))?)
}

fn game(world: &World, height_px: u32) -> Result<Game> {
    let mut options = GameOptions::default();
    options.window.title = "A drive through town".into();
    options.resolution = Resolution::new(Policy::FixedHeight, [height_px * 16 / 9, height_px]);
    let mut game = Game::new(options);
    game.present(outing::Outing::new(world)?)?;
    Ok(game)
}

fn renderer(gpu: &Gpu) -> Result<LightingParser> {
    let mut lighting = lighting_parser(gpu, Settings::default())?;
    timberline::effects::register(&mut lighting)?;
    Ok(lighting)
}

fn main() -> Result {
    let world =
        town(std::env::args_os().nth(1).map(PathBuf::from), &std::env::current_exe()?.with_file_name("town-map"))?;
    let gpu = Gpu::new(&GpuOptions::default())?;
    game(&world, if gpu.info().is_cpu { 270 } else { 1080 })?.run(&mut renderer(&gpu)?)
}
