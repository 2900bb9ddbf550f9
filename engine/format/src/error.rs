//! What can be wrong with a world's file.

use std::path::{Path, PathBuf};

/// A file that cannot be used, and why.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
#[non_exhaustive]
pub struct Error {
    /// The file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: Cause,
}

impl Error {
    /// An error in the file at `path`.
    pub fn new(path: impl AsRef<Path>, cause: impl Into<Cause>) -> Self {
        Self { path: path.as_ref().to_owned(), cause: cause.into() }
    }
}

/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// It is missing, or the system cannot read it.
    #[error("cannot be read: {0}")]
    Io(#[from] std::io::Error),
    /// It does not start as a Timberline file does.
    #[error("is damaged or is not a Timberline file: its first bytes are wrong")]
    Magic,
    /// A later release wrote it.
    #[error("has format version {found}, and this program reads up to version {newest}; use a newer Timberline")]
    Version {
        /// The version in its header.
        found: u32,
        /// The newest version of its kind that this release reads.
        newest: u32,
    },
    /// It is shorter than it should be.
    #[error("is cut off: it has {actual} bytes of {expected}")]
    CutOff {
        /// The length that it should have.
        expected: u64,
        /// The length that it has.
        actual: u64,
    },
    /// Its bytes have changed.
    #[error("is damaged: its checksum does not match")]
    Checksum,
    /// Its content makes no sense.
    #[error("is damaged: {0}")]
    Invalid(String),
}
