//! A small game: a menu, a walk through the built-in valley to a cabin, and a pause screen.
//!
//! ```sh
//! cargo run --release --example game [-- RECORDING]
//! ```
//!
//! With a file's name it writes the input there as it ends.

mod menu;
#[cfg(test)]
mod tests;
mod walk;

use std::path::PathBuf;

use timberline::World;
use timberline::game::{Game, GameOptions, Policy, Resolution, Result};
use timberline::render::{Gpu, GpuOptions, Settings, lighting_parser};

/// Makes and compiles the valley beside the program. Only the first time takes long.
fn valley() -> Result<PathBuf> {
    let folder = std::env::current_exe()?.with_file_name("valley");
    std::fs::create_dir_all(&folder)?;
    let turn = std::fs::File::create(folder.join("lock"))?;
    turn.lock()?;
    let source = timberline_demo::write_sources(&folder)?;
    timberline_compiler::compile(&source, &folder.join("world"), &Default::default(), &|_| {})?;
    Ok(folder.join("world"))
}

/// The picture is this tall, and as wide as the window's shape makes it.
fn game(world: World, height_px: u32) -> Result<Game> {
    let mut options = GameOptions::default();
    options.window.title = "A walk in the valley".into();
    options.resolution = Resolution::new(Policy::FixedHeight, [height_px * 16 / 9, height_px]);
    let mut game = Game::new(options);
    game.context().services.insert(world);
    game.present(menu::Menu::title())?;
    Ok(game)
}

fn main() -> Result {
    let gpu = Gpu::new(&GpuOptions::default())?;
    let mut game = game(World::open(valley()?)?, if gpu.info().is_cpu { 270 } else { 1080 })?;
    game.record();
    game.run(&mut lighting_parser(&gpu, Settings::default())?)?;
    if let Some((file, recording)) = std::env::args_os().nth(1).zip(game.recording()) {
        std::fs::write(file, recording.to_string())?;
    }
    Ok(())
}
