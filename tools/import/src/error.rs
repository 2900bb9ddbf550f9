//! The error type of importing and compiling, and the parts of its messages.

use std::fmt;
use std::path::{Path, PathBuf};

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an import or a compile failed. It displays as `file: place: cause`, with a hint on a second line where there is a fix.
#[derive(Clone, Debug)]
pub struct Error(Box<Parts>);

#[derive(Clone, Debug)]
struct Parts {
    file: Option<PathBuf>,
    place: Option<String>,
    cause: String,
    hint: Option<String>,
}

impl Error {
    /// An error with no file, location or hint yet.
    pub fn new(cause: impl fmt::Display) -> Self {
        Self(Box::new(Parts { file: None, place: None, cause: cause.to_string(), hint: None }))
    }

    /// `action` completes "cannot ...".
    pub fn io(action: &str, file: &Path, cause: std::io::Error) -> Self {
        Self::new(format_args!("cannot {action}: {cause}")).in_file(file)
    }

    /// Names the file, unless code nearer to the fault has.
    pub fn in_file(mut self, file: &Path) -> Self {
        self.0.file.get_or_insert_with(|| file.to_owned());
        self
    }

    /// Names the location in the file, unless code nearer to the fault has named a location or a file.
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        if self.0.file.is_none() {
            self.0.place.get_or_insert_with(|| place.to_string());
        }
        self
    }

    /// Puts a wider location, such as the line, before the one already named.
    pub fn within(mut self, outer: impl fmt::Display) -> Self {
        self.0.place = Some(self.0.place.map_or_else(|| outer.to_string(), |inner| format!("{outer}, {inner}")));
        self
    }

    /// Says how to fix it.
    pub fn with_hint(mut self, hint: impl fmt::Display) -> Self {
        self.0.hint = Some(hint.to_string());
        self
    }

    /// Hints at the nearest of the `known` words, or lists them if none is near.
    pub fn suggest<'a>(self, word: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        const LISTED: usize = 20;
        let known: Vec<&str> = known.into_iter().collect();
        let word: String = word.to_lowercase().chars().take(100).collect();
        let likeness = |other: &str| {
            let other: String = other.to_lowercase().chars().take(100).collect();
            strsim::normalized_damerau_levenshtein(&word, &other).max(strsim::jaro_winkler(&word, &other) - 0.3)
        };
        match known.iter().map(|other| (likeness(other), other)).max_by(|a, b| a.0.total_cmp(&b.0)) {
            None => self,
            Some((likeness, nearest)) if likeness >= 0.5 => {
                self.with_hint(format!("did you mean {}?", quoted(nearest)))
            }
            Some(_) => {
                let list: Vec<_> = known.iter().take(LISTED).map(|word| quoted(word)).collect();
                let more = if known.len() > LISTED { ", ..." } else { "" };
                self.with_hint(format!("the choices are {}{more}", list.join(", ")))
            }
        }
    }

    /// The file at fault.
    pub fn file(&self) -> Option<&Path> {
        self.0.file.as_deref()
    }

    /// Where in the file: a line and a column, or a JSON path.
    pub fn place(&self) -> Option<&str> {
        self.0.place.as_deref()
    }

    /// What is wrong.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// How to fix it.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// The same message on one line, for a list of warnings.
    pub fn to_warning(&self) -> String {
        self.to_string().replace("\n  hint: ", "; ")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = self.file() {
            write!(f, "{}: ", escaped(&file.to_string_lossy()))?;
        }
        if let Some(place) = self.place() {
            write!(f, "{}: ", escaped(place))?;
        }
        f.write_str(&escaped(self.cause()))?;
        self.hint().map_or(Ok(()), |hint| write!(f, "\n  hint: {}", escaped(hint)))
    }
}

impl std::error::Error for Error {}

impl From<timberline_format::Error> for Error {
    fn from(error: timberline_format::Error) -> Self {
        Self::new(error.cause).in_file(&error.path)
    }
}

/// Users' text must not steer the terminal that shows it.
fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// A user's value for a message: in quotes, and cut short if it is long.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("\"{}...\"", &text[..end]),
        None => format!("\"{text}\""),
    }
}

/// A number with its noun, such as "1 row" or "22,771 rows".
pub fn counted(count: u64, noun: &str) -> String {
    let mut digits = count.to_string();
    for end in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(end, ',');
    }
    format!("{digits} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Returns an [`Error`] whose cause is formatted from the arguments.
#[macro_export]
macro_rules! bail {
    ($($argument:tt)*) => {
        return Err($crate::error::Error::new(format_args!($($argument)*)))
    };
}
pub use bail;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_shown_not_obeyed() {
        let error = Error::new(quoted("a\x1b[2J\nb")).at("column \"x\"").within("line 3").in_file(Path::new("t.csv"));
        assert_eq!(error.to_string(), r#"t.csv: line 3, column "x": "a\u{1b}[2J\nb""#);
    }

    #[test]
    fn counts_are_grouped() {
        let counts = [1, 999, 1000, 1_234_567].map(|count| counted(count, "row"));
        assert_eq!(counts, ["1 row", "999 rows", "1,000 rows", "1,234,567 rows"]);
    }
}
