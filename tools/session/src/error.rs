//! Why a call fails.

use std::fmt::Display;
use std::path::Path;

/// A message that names the cause.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Bad data, or something that did not work.
    #[error("{0}")]
    Failed(String),
    /// Arguments that make no sense.
    #[error("{0}")]
    Usage(String),
}

/// A value, or an [`Error`].
pub type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn in_file(path: &Path, cause: impl Display) -> Self {
        Self::Failed(format!("{}: {cause}", path.display()))
    }

    /// Fails with all of some bad files, if there are any.
    pub fn of_faults(faults: &[impl Display]) -> Result {
        let lines: Vec<_> = faults.iter().map(ToString::to_string).collect();
        if lines.is_empty() { Ok(()) } else { Err(Self::Failed(lines.join("\n"))) }
    }
}

macro_rules! from {
    ($($kind:ident: $source:ty,)*) => {$(
        impl From<$source> for Error {
            fn from(error: $source) -> Self {
                Self::$kind(error.to_string())
            }
        }
    )*};
}

from! {
    Failed: timberline::FileError,
    Failed: timberline::moving::Error,
    Failed: timberline::render::Error,
    Failed: timberline::render::gpu::Error,
    Failed: timberline_compiler::Error,
    Usage: timberline::UnknownLayer,
    Usage: serde_json::Error,
}
