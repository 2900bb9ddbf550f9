//! The `timberline` command.

mod args;
mod cache;
mod commands;
mod output;
mod picture;
mod progress;
mod stage;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use commands::{bench, compile, demo, info, query, render, verify, view};
use output::Failure;

/// Compiles and draws very large worlds.
#[derive(Parser)]
#[command(name = "timberline", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  timberline demo                           Fly over the built-in valley
  timberline new valley                     Start from its sources
  timberline view valley/world.toml         Compile them and fly
  timberline render house.glb -o house.png  A picture of any glTF file";

#[derive(Subcommand)]
enum Command {
    /// Make the built-in world and fly over it; with no display, write demo.png
    Demo(demo::Demo),
    /// Write the built-in world's sources, to start from
    New(demo::New),
    /// Compile a world.toml, .gltf or .glb into a world
    Compile(compile::Compile),
    /// Join the shards of a compile into one world
    Merge(compile::Merge),
    /// Make the standard workload: cubes on rolling ground
    Generate(compile::Generate),
    /// Say what a world holds, and what costs most in it
    Info(info::Info),
    /// Check every file of a world
    Verify(verify::Verify),
    /// Draw one finished picture; no display is needed
    Render(render::Render),
    /// Open a window to fly in
    View(view::View),
    /// Find placements by place or identity, or the height of the ground
    Query(query::Search),
    /// Time frames along a camera path
    Bench(bench::Bench),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Demo(command) => command.run(),
        Command::Render(command) => command.run(),
        Command::View(command) => command.run(),
        Command::Query(command) => command.run(),
        Command::Bench(command) => command.run(),
        Command::New(command) => command.run(),
        Command::Compile(command) => command.run(),
        Command::Merge(command) => command.run(),
        Command::Generate(command) => command.run(),
        Command::Info(command) => command.run(),
        Command::Verify(command) => command.run(),
    };
    result.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
