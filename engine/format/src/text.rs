//! The small TOML files that both people and tools write: reading them with errors that name their place, and replacing
//! them in one step.

use std::fmt;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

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
        let unmarked = match bytes[..] {
            [1..=255, 0, ..] => encoding_rs::UTF_16LE,
            [0, 1..=255, ..] => encoding_rs::UTF_16BE,
            _ if str::from_utf8(&bytes).is_ok() => encoding_rs::UTF_8,
            _ => encoding_rs::WINDOWS_1252,
        };
        let text = unmarked.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n");
        Ok(Some(Self { path: path.to_owned(), text }))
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

    /// Any text as a TOML string.
    pub fn quote(text: &str) -> String {
        toml::Value::from(text).to_string()
    }

    /// Replaces the file at `path`, or the one that it links to. If the process is killed or the power fails meanwhile,
    /// the file is either the old one or the new one.
    pub fn replace(path: &Path, text: &str) -> Result<(), TextError> {
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let folder = target.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
        let write = || {
            let old = fs::metadata(&target).ok().map(|file| file.permissions());
            if old.as_ref().is_some_and(fs::Permissions::readonly) {
                return Err(io::Error::other("it is read-only"));
            }
            fs::create_dir_all(folder)?;
            // Opened here, since a temporary file would otherwise be private to its owner.
            let mut file =
                tempfile::Builder::new().prefix(".timberline-save-").make_in(folder, |it| fs::File::create_new(it))?;
            file.write_all(text.as_bytes())?;
            old.map_or(Ok(()), |permissions| file.as_file().set_permissions(permissions))?;
            file.as_file().sync_all()?;
            file.persist(&target)?;
            // Not every system can open a folder, and the file is whole either way.
            let _ = fs::File::open(folder).and_then(|folder| folder.sync_all());
            Ok(())
        };
        write().map_err(|cause| TextError::new(path, format_args!("cannot be written: {cause}")))
    }
}
