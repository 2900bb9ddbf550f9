//! The commands, as they are typed.

use clap::{Parser, Subcommand};
use clap_complete::Shell;

use crate::commands::{bench, compile, demo, doctor, explain, info, query, render, verify, view};

/// Compiles and draws very large worlds.
#[derive(Parser)]
#[command(name = "timberline", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

const EXAMPLES: &str = "\
Examples:
  timberline demo                           Fly over the built-in valley
  timberline new valley                     Start from its sources
  timberline view valley/world.toml         Compile them and fly
  timberline render house.glb -o house.png  A picture of any model";

fn examples(commands: &[&str]) -> String {
    commands.iter().fold("Examples:".into(), |text, command| format!("{text}\n  timberline {command}"))
}

#[derive(Subcommand)]
pub enum Command {
    /// Make the built-in world and fly over it; with no display, write demo.png
    #[command(after_help = examples(&["demo", "demo --sun 330,2 --set quality=medium"]))]
    Demo(demo::Demo),
    /// Write the built-in world's sources, to start from
    #[command(after_help = examples(&["new valley"]))]
    New(demo::New),
    /// Print the built-in style of maps, to copy and change
    #[command(after_help = examples(&["style > style.toml"]))]
    Style,
    /// Compile a world.toml, a map, a scene, a heightmap or footprints into a world
    #[command(after_help = examples(&["compile world.toml -o world", "compile city.glb -o city --watch"]))]
    Compile(compile::Compile),
    /// Join the shards of a compile into one world
    #[command(after_help = examples(&["merge -o world"]))]
    Merge(compile::Merge),
    /// Make a world to measure with: cubes, or solids and trees, on rolling ground
    #[command(after_help = examples(&["generate --placements 1000000 -o cubes", "generate --kind mixed --placements 1000000 -o mixed"]))]
    Generate(compile::Generate),
    /// Say what a world holds, and what costs most in it
    #[command(after_help = examples(&["info world --json"]))]
    Info(info::Info),
    /// Check every file of a world
    #[command(after_help = examples(&["verify world"]))]
    Verify(verify::Verify),
    /// Draw one finished picture; no display is needed
    #[command(after_help = examples(&["render world.toml -o view.png --eye 0,-300,120 --target 0,0,0", "render world -o ids.npy --buffer id", "render world --path path-1.toml -o frames/####.png"]))]
    Render(render::Render),
    /// Open a window in which to fly, inspect and edit
    #[command(after_help = examples(&["view world.toml", "view world --budget-mb 256"]))]
    View(view::View),
    /// Find placements by place or identity, or the height of the ground
    ///
    /// Prints one JSON object a line. --model, --layer and --tag narrow any search, or all of the world.
    #[command(after_help = examples(&["query world --sphere 0,0,0,50", "query world --id trees:17", "query world --ray 0,0,100,0,0,-1 --procedural"]))]
    Query(query::Search),
    /// Say why a thing is not drawn
    #[command(after_help = examples(&["explain world --id trees:17 --eye 0,-300,120 --target 0,0,0"]))]
    Explain(explain::Explain),
    /// Time frames along a camera path
    #[command(after_help = examples(&["bench world --path fly --speed 300 --plot flight.svg", "bench world --no-gpu --json"]))]
    Bench(bench::Bench),
    /// List the graphics devices, check that the best one draws right, and print what a bug report needs
    #[command(after_help = examples(&["doctor", "doctor --json"]))]
    Doctor(doctor::Doctor),
    /// Print the completions for a shell
    #[command(after_help = examples(&["completions bash > ~/.local/share/bash-completion/completions/timberline"]))]
    Completions { shell: Shell },
}
