//! Writes files, with errors that name them.

use std::fs;
use std::io;
use std::path::Path;

pub fn named(path: &Path, error: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("{}: cannot be written: {error}", path.display()))
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    fs::write(path, content).map_err(|error| named(path, error))
}

pub fn save(image: impl Into<image::DynamicImage>, path: &Path) -> io::Result<()> {
    image.into().save(path).map_err(|error| named(path, error))
}
