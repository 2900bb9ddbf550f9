//! Input as it came, for playing a game again.

use std::fmt;
use std::str::FromStr;

use timberline_app::InputEvent;

/// Input events, each with the number of steps that had run when it came.
///
/// As text it has a line for each, such as `12 {"KeyDown":"KeyW"}`. Blank lines and those that start with `#` are skipped.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recording(pub(crate) Vec<(u64, InputEvent)>);

/// A line of a recording that makes no sense.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct RecordingError {
    line: usize,
    cause: String,
}

impl Recording {
    /// The events, in order.
    pub fn events(&self) -> &[(u64, InputEvent)] {
        &self.0
    }
}

impl fmt::Display for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(step, event)| {
            writeln!(f, "{step} {}", serde_json::to_string(event).map_err(|_| fmt::Error)?)
        })
    }
}

impl FromStr for Recording {
    type Err = RecordingError;

    fn from_str(text: &str) -> Result<Self, RecordingError> {
        let mut events: Vec<(u64, InputEvent)> = Vec::new();
        let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
        for (line, text) in lines.filter(|(_, text)| !text.is_empty() && !text.starts_with('#')) {
            let wrong = |cause: String| RecordingError { line, cause };
            let (step, event) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
            let step =
                step.parse().map_err(|_| wrong(format!("expected the number of a step, and found {step:.40?}")))?;
            if events.last().is_some_and(|last| last.0 > step) {
                return Err(wrong("its step is before that of the line above".into()));
            }
            events.push((
                step,
                serde_json::from_str(event).map_err(|error| wrong(format!("{:.200}", error.to_string())))?,
            ));
        }
        Ok(Self(events))
    }
}
