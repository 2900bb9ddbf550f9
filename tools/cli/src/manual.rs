//! Parses every command in the manual and the help, values included, without running it.

use clap::{CommandFactory, Parser};
use timberline_testkit::root;

use crate::cli::{Cli, Command};
use crate::commands::{demo::Demo, explain::Explain, view::View};
use crate::output::Failure;

/// The shell code blocks of every page.
fn shell_blocks() -> String {
    let pages = std::fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|page| page.extension().is_some_and(|it| it == "md")).chain([root().join("README.md")]);
    let text: String = pages.map(|page| std::fs::read_to_string(page).unwrap()).collect();
    text.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.strip_prefix("sh\n"))
        .collect::<String>()
        .replace("\\\n", "")
}

/// The words after `timberline`, without any comment or redirection.
fn commands(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().filter_map(|line| line.trim().strip_prefix("timberline "));
    lines.map(|words| ["  ", " # ", " > ", " | "].iter().fold(words, |words, end| words.split(end).next().unwrap()))
}

fn check(words: &str) -> Result<(), String> {
    // `{}` is where a job runner puts a number.
    let words = format!("timberline {}", words.replace("{}", "1"));
    let checked = match Cli::try_parse_from(words.split_whitespace()).map_err(|error| error.to_string())?.command {
        Command::Render(render) => render.check_usage(),
        Command::Bench(bench) => bench.check_usage(),
        Command::Demo(Demo { stage }) | Command::View(View { stage, .. }) | Command::Explain(Explain { stage, .. }) => {
            stage.check_usage()
        }
        _ => Ok(()),
    };
    checked.map_err(Failure::message)
}

#[test]
fn every_command_in_the_manual_and_the_help_is_understood() {
    let mut text = shell_blocks();
    let cli = Cli::command();
    for command in cli.get_subcommands().chain([&cli]) {
        let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        assert!(examples.contains(command.get_name()), "{} has no example", command.get_name());
        text += &format!("{examples}\n");
    }
    assert!(commands(&text).count() > 30);
    for words in commands(&text) {
        assert_eq!(check(words), Ok(()), "timberline {words}");
    }
    for wrong in
        ["render w", "render w -o x.mp4", "view w --eye 1,2", "demo --set quality=best", "bench w --plot p.png"]
    {
        assert!(check(wrong).is_err(), "{wrong}");
    }
}
