//! The `timberline` command.

mod args;
mod cli;
mod commands;
#[cfg(test)]
mod manual;
mod output;
mod picture;
mod progress;
mod protected;
mod stage;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use cli::{Cli, Command};
use output::Failure;

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Demo(command) => command.run(),
        Command::Render(command) => command.run(),
        Command::View(command) => command.run(),
        Command::Query(command) => command.run(),
        Command::Bench(command) => command.run(),
        Command::New(command) => command.run(),
        Command::Style => output::print(timberline_town::Style::BUILT_IN.trim_end()),
        Command::Compile(command) => command.run(),
        Command::Merge(command) => command.run(),
        Command::Generate(command) => command.run(),
        Command::Info(command) => command.run(),
        Command::Verify(command) => command.run(),
        Command::Explain(command) => command.run(),
        Command::Doctor(command) => command.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "timberline", &mut script);
            output::print(String::from_utf8_lossy(&script).trim_end())
        }
    };
    result.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
