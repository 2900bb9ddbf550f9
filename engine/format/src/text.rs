//! The small TOML files that both people and tools write: reading them with errors that name their place, and replacing
//! them in one step.

use std::fmt;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::disk::{self, Lock};
use crate::encoding::decode_file;

const MAX_BYTES: u64 = 256 << 20;

/// A text file that cannot be read or written. It displays as `file: line N: cause`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextError {
    /// The file.
    pub path: PathBuf,
    /// The line at fault, from 1.
    pub line: Option<usize>,
    /// What is wrong.
    pub cause: String,
}

impl TextError {
    /// An error about a whole file.
    pub fn new(path: &Path, cause: impl fmt::Display) -> Self {
        Self { path: path.to_owned(), line: None, cause: cause.to_string() }
    }
}

impl fmt::Display for TextError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.path.display())?;
        self.line.map_or(Ok(()), |line| write!(f, "line {line}: "))?;
        f.write_str(&self.cause)
    }
}

impl std::error::Error for TextError {}

/// The text of a TOML file.
#[derive(Clone, Debug)]
pub struct TomlFile {
    path: PathBuf,
    text: String,
}

impl TomlFile {
    /// Reads UTF-8, UTF-16 or Windows-1252, with any line ends. `None` if there is no such file.
    pub fn read(path: &Path) -> Result<Option<Self>, TextError> {
        let failed = |cause: io::Error| TextError::new(path, format_args!("cannot be read: {cause}"));
        match fs::metadata(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(cause) => return Err(failed(cause)),
            Ok(file) if !file.is_file() => return Err(TextError::new(path, "this is not an ordinary file")),
            Ok(file) if file.len() > MAX_BYTES => {
                return Err(TextError::new(path, format_args!("the file is over {} MiB", MAX_BYTES >> 20)));
            }
            Ok(_) => {}
        }
        let bytes = fs::read(path).map_err(failed)?;
        let text = decode_file(&bytes).replace("\r\n", "\n").replace('\r', "\n");
        Ok(Some(Self { path: path.to_owned(), text: text.lines().flat_map(|line| [line, "\n"]).collect() }))
    }

    /// Its text, split where the opening comments end that are about the whole file: at their last blank line.
    pub fn header_and_body(&self) -> (&str, &str) {
        let is_comment = |line: &&str| line.trim().is_empty() || line.trim().starts_with('#');
        let mut opening: Vec<_> = self.text.split_inclusive('\n').take_while(is_comment).collect();
        if opening.concat().len() < self.text.len() {
            opening.truncate(opening.iter().rposition(|line| line.trim().is_empty()).unwrap_or(0));
        }
        self.text.split_at(opening.concat().len())
    }

    /// Its content.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, TextError> {
        toml::from_str(&self.text).map_err(|error| {
            let offset = self.text.floor_char_boundary(error.span().unwrap_or_default().start);
            let start = self.text[..offset].rfind('\n').map_or(0, |end| end + 1);
            let line: String = self.text[start..].lines().next().unwrap_or_default().trim().chars().take(100).collect();
            let hint = match () {
                () if line.contains(['“', '”', '‘', '’']) => "; use straight quotes",
                () if line.contains('\u{a0}') => "; the line holds a no-break space",
                () => "",
            };
            self.error(offset, format_args!("{}, in `{line}`{hint}", error.message()))
        })
    }

    /// An error on the line that holds this byte.
    pub fn error(&self, offset: usize, cause: impl fmt::Display) -> TextError {
        let line = self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        TextError { line: Some(line), ..TextError::new(&self.path, cause) }
    }

    /// Waits until no other process is rewriting the file at `path`, and keeps them waiting. Take it before reading.
    pub fn lock(path: &Path) -> Result<Lock, TextError> {
        let target = disk::resolve(path);
        let name = target.file_name().unwrap_or_default().to_string_lossy();
        let lock_file = target.with_file_name(format!(".timberline-lock-{name}"));
        let folder = target.parent().map_or(Ok(()), disk::create_folder);
        folder.and_then(|()| Lock::transient(&lock_file)).map_err(|cause| unwritable(path, &cause))
    }

    /// Replaces the file at `path` [in one step](disk::replace).
    pub fn replace(path: &Path, text: &str) -> Result<(), TextError> {
        disk::replace(path, text.as_bytes()).map_err(|cause| unwritable(path, &cause))
    }
}

fn unwritable(path: &Path, cause: &io::Error) -> TextError {
    TextError::new(path, format_args!("cannot be written: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_that_a_release_has_read_gives_the_same_text() {
        let text = "layer = 'café'\n";
        let utf16 = |mark: &str, order: fn(u16) -> [u8; 2]| {
            mark.encode_utf16().chain(text.encode_utf16()).flat_map(order).collect::<Vec<_>>()
        };
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("edits.toml");
        for bytes in [
            format!("\u{feff}{text}").into_bytes(),
            b"layer = 'caf\xe9'\r\n".to_vec(),
            utf16("", u16::to_le_bytes),
            utf16("", u16::to_be_bytes),
            utf16("\u{feff}", u16::to_le_bytes),
        ] {
            fs::write(&path, &bytes).unwrap();
            assert_eq!(TomlFile::read(&path).unwrap().unwrap().text, text, "{bytes:?}");
        }
    }
}
