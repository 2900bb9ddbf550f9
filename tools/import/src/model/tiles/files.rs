//! The files of a tileset, which servers often keep gzipped under their plain names.

use std::io::Read;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::error::{Error, Result, bail, quoted};
use crate::inputs::{Blob, Inputs, resolve};
use crate::{limits, text};

pub(super) struct TileFiles {
    /// The top tileset. The others may refer to anything under its folder.
    pub root: PathBuf,
    pub inputs: Inputs,
}

impl TileFiles {
    pub fn new(root: &Path, inputs: &Inputs) -> Self {
        Self { root: root.to_owned(), inputs: inputs.clone() }
    }

    /// The file that `referrer` names by a URI.
    pub fn find(&self, referrer: &Path, uri: &str) -> Result<PathBuf> {
        if uri.contains("://") || uri.starts_with("data:") {
            let error = Error::new(format!("{} is no relative path, and only files are read", quoted(uri)));
            return Err(error.with_hint("download the whole tileset, and give its files relative paths"));
        }
        let written = percent_decode_str(uri.split(['?', '#']).next().unwrap_or(uri)).decode_utf8_lossy();
        if written.starts_with(['/', '\\']) || written.contains(':') {
            return self.inputs.referred(referrer, &written);
        }
        self.inputs.permitted(&self.root, resolve(referrer.parent().unwrap_or(Path::new("")), &written))
    }

    /// A file's path from the top tileset's folder, the same on every system.
    pub fn name(&self, path: &Path) -> String {
        let relative = path.strip_prefix(self.root.with_file_name("")).ok().or(path.file_name().map(Path::new));
        let parts = relative.into_iter().flat_map(Path::components).filter(|part| part.as_os_str() != ".");
        text::composed(&parts.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/"))
    }

    pub fn read(&self, path: &Path) -> Result<Blob> {
        let bytes = self.inputs.read(path, limits::ASSET_BYTES)?;
        if !bytes.starts_with(&[0x1f, 0x8b]) {
            return Ok(bytes);
        }
        let mut plain = Vec::new();
        let mut stream = flate2::read::GzDecoder::new(&*bytes).take(limits::UNZIPPED_TILE_BYTES + 1);
        stream.read_to_end(&mut plain).map_err(|cause| Error::io("unzip the file", path, cause))?;
        if plain.len() as u64 > limits::UNZIPPED_TILE_BYTES {
            let cause = format!("unzipped, the file is over the limit of {} MiB", limits::UNZIPPED_TILE_BYTES >> 20);
            return Err(Error::new(cause).in_file(path));
        }
        Ok(plain.into())
    }
}

/// JSON that may be padded, or empty.
pub(super) fn json(bytes: &[u8], what: &str) -> Result<Value> {
    match text::decode_file(bytes).trim_end_matches(['\0', ' ']) {
        "" => Ok(Value::Null),
        text => serde_json::from_str(text).map_err(|cause| Error::new(format!("{what} is not JSON: {cause}"))),
    }
}

/// A whole number, which may be written as `3.0`.
pub(super) fn count(value: &Value) -> Option<usize> {
    value.as_f64().filter(|number| number.fract() == 0.0 && (0.0..1e15).contains(number)).map(|number| number as usize)
}

/// A list of so many numbers; `None` if it is absent.
pub(super) fn numbers<const N: usize>(value: &Value, what: &str) -> Result<Option<[f64; N]>> {
    let list = value.as_array().and_then(|all| all.iter().map(Value::as_f64).collect::<Option<Vec<_>>>());
    match list.and_then(|list| list.try_into().ok()) {
        None if !value.is_null() => bail!("`{what}` is not a list of {N} numbers"),
        found => Ok(found),
    }
}

/// Cuts a binary file into the parts that follow one another.
pub(super) struct Sections {
    bytes: Blob,
    at: usize,
}

impl Sections {
    pub fn new(bytes: Blob) -> Self {
        Self { bytes, at: 0 }
    }

    pub fn take(&mut self, length: usize, what: &str) -> Result<Blob> {
        let Some(part) = self.at.checked_add(length).and_then(|end| self.bytes.slice(self.at..end)) else {
            bail!("the file is cut off: its {what} at byte {} should have {length} bytes", self.at);
        };
        self.at += length;
        Ok(part)
    }

    /// Some 32-bit numbers of a header.
    pub fn words<const N: usize>(&mut self) -> Result<[usize; N]> {
        let bytes = self.take(4 * N, "header")?;
        Ok(std::array::from_fn(|word| u32::from_le_bytes(bytes.as_chunks().0[word]) as usize))
    }

    pub fn rest(&self) -> Blob {
        self.bytes.slice(self.at..self.bytes.len()).expect("it never passes the end")
    }
}
