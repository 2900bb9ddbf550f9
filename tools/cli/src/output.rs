//! Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use serde_json::{Value, json};
use timberline::DAabb;

/// Why a command stops early. `?` turns any error into one.
pub enum Failure {
    /// Bad data, or something that did not work.
    Error(String),
    /// Flags that make no sense together.
    Usage(String),
    /// Whoever read the results has stopped, as `head` does.
    PipeClosed,
}

pub type Result<T = ()> = std::result::Result<T, Failure>;

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Error(error.to_string())
    }
}

impl Failure {
    /// For something that went wrong with a file.
    pub fn in_file(path: &Path, cause: impl Display) -> Self {
        Self::Error(format!("{}: {cause}", path.display()))
    }

    pub fn message(self) -> String {
        match self {
            Self::Error(message) | Self::Usage(message) => message,
            Self::PipeClosed => String::new(),
        }
    }

    pub fn report(self) -> ExitCode {
        let code = match self {
            Self::Error(_) => 1,
            Self::Usage(_) => 2,
            Self::PipeClosed => return ExitCode::SUCCESS,
        };
        error(self.message());
        ExitCode::from(code)
    }
}

/// Names from users' files must not steer the terminal that shows them.
pub fn escaped(text: impl Display) -> String {
    let steers = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.to_string().chars().map(|c| if steers(c) { c.escape_default().to_string() } else { c.into() }).collect()
}

/// A line on standard error. If that is closed there is nobody left to tell.
pub fn note(message: impl Display) {
    let lines: Vec<String> = message.to_string().split('\n').map(escaped).collect();
    let _ = writeln!(io::stderr(), "{}", lines.join("\n"));
}

pub fn warn(message: impl Display) {
    note(format_args!("warning: {message}"));
}

pub fn error(message: impl Display) {
    note(format_args!("error: {message}"));
}

/// What a failed write of results means.
pub fn write_failure(error: io::Error) -> Failure {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::PipeClosed,
        _ => Failure::Error(format!("cannot write the results: {error}")),
    }
}

/// A line of results.
pub fn print(line: impl Display) -> Result {
    writeln!(io::stdout(), "{line}").map_err(write_failure)
}

/// Names each bad file, and fails if there is one.
pub fn fail_on(faults: &[impl Display], consequence: &str) -> Result {
    faults.iter().for_each(error);
    match faults.len() {
        0 => Ok(()),
        1 => Err(Failure::Error(format!("1 file is bad, {consequence}"))),
        count => Err(Failure::Error(format!("{count} files are bad, {consequence}"))),
    }
}

/// An empty box is given as the origin.
pub fn bounds_json(bounds: &DAabb) -> Value {
    let [min, max] = if bounds.is_empty() { [[0.0; 3]; 2] } else { [bounds.min.to_array(), bounds.max.to_array()] };
    json!({ "min": min, "max": max })
}

/// Says so if the budget was too small for all that was wanted.
pub fn warn_of_shedding(streaming: &timberline::Stats) {
    if streaming.shed > 0 {
        let shed = indicatif::DecimalBytes(streaming.shed_bytes);
        warn(format_args!("the memory budget is full, so {shed} of detail was shed; --budget-mb sets it"));
    }
}

/// Says why the renderer left something out.
pub fn warn_of_shortage(shortage: timberline::render::Shortage) {
    warn(format_args!("{shortage}, so the renderer left detail out"));
}
