//! Cuts GeoJSON into features without parsing them, so that a file of any size streams.
//!
//! It takes a feature collection, a bare list of features, and features that simply follow one another.

use std::io::{BufRead, BufReader, Read};
use std::ops::Range;

use serde_json::Value;

use crate::error::{Error, Result};
use crate::features::chunks::CHUNK_BYTES;
use crate::features::feature::Location;
use crate::limits;
use crate::text::decode;

#[derive(Default)]
pub(super) struct Chunk {
    pub text: Vec<u8>,
    pub features: Vec<(Range<usize>, Location)>,
}

pub(super) struct Chunks<R> {
    reader: BufReader<R>,
    scanner: Scanner,
    ended: bool,
}

#[derive(Default)]
struct Scanner {
    lines: u64,
    depth: usize,
    in_string: bool,
    escaped: bool,
    /// Inside the list of features, the depth between them.
    list_depth: Option<usize>,
    /// The current top-level value without its features, and the line that it starts on.
    envelope: Vec<u8>,
    envelope_line: u64,
    had_list: bool,
    values: u64,
    /// Where the current feature starts.
    feature: Option<(usize, u64)>,
    features: u64,
    chunk: Chunk,
    crs: Option<String>,
}

impl<R: Read> Chunks<R> {
    pub fn new(reader: R) -> Self {
        Self { reader: BufReader::new(reader), scanner: Scanner::default(), ended: false }
    }

    /// The name in the collection's `crs` member, if it has been passed.
    pub fn crs(&self) -> Option<&str> {
        self.scanner.crs.as_deref()
    }

    pub fn next(&mut self) -> Result<Option<Chunk>> {
        if std::mem::replace(&mut self.ended, true) {
            return Ok(None);
        }
        loop {
            let bytes = self.reader.fill_buf().map_err(|cause| Error::new(format!("cannot read the file: {cause}")))?;
            if bytes.is_empty() {
                self.scanner.finish()?;
                return Ok(Some(std::mem::take(&mut self.scanner.chunk)));
            }
            let mut used = 0;
            while used < bytes.len() && !self.scanner.is_full() {
                self.scanner.step(bytes[used])?;
                used += 1;
            }
            self.reader.consume(used);
            if self.scanner.is_full() {
                self.ended = false;
                return Ok(Some(std::mem::take(&mut self.scanner.chunk)));
            }
        }
    }
}

/// An error in JSON text that starts on `first_line` of its file.
pub(super) fn syntax_error(cause: &serde_json::Error, first_line: u64) -> Error {
    let text = cause.to_string();
    let what = text.rsplit_once(" at line ").map_or(text.as_str(), |(what, _)| what);
    Error::new(format!("the JSON is malformed on line {}: {what}", first_line + cause.line().max(1) as u64 - 1))
}

impl Scanner {
    fn is_full(&self) -> bool {
        self.feature.is_none() && self.chunk.text.len() >= CHUNK_BYTES
    }

    fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(cause).at(format!("line {}", self.lines + 1))
    }

    #[inline]
    fn step(&mut self, byte: u8) -> Result<()> {
        let was_text = self.in_string;
        if was_text {
            self.in_string = self.escaped || byte != b'"';
            self.escaped = !self.escaped && byte == b'\\';
        } else {
            match byte {
                b'"' => self.in_string = true,
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
        match (self.feature, self.list_depth) {
            (Some((start, line)), _) => {
                self.chunk.text.push(byte);
                if Some(self.depth) == self.list_depth {
                    self.feature = None;
                    self.emit(start, line)?;
                } else if self.chunk.text.len() - start > limits::FEATURE_BYTES {
                    let cause = format!("the feature is longer than the limit of {} MiB", limits::FEATURE_BYTES >> 20);
                    return Err(Error::new(cause).at(format!("line {line}")));
                }
            }
            (None, Some(_)) => self.between_features(byte)?,
            (None, None) => self.outside_list(byte, was_text)?,
        }
        self.lines += u64::from(byte == b'\n');
        Ok(())
    }

    fn emit(&mut self, start: usize, line: u64) -> Result<()> {
        self.features += 1;
        if self.features > limits::ROWS {
            return Err(self.error(format!("there are more than the limit of {} features", limits::ROWS)));
        }
        let location = Location { row: self.features as u32, line, is_feature: true };
        self.chunk.features.push((start..self.chunk.text.len(), location));
        Ok(())
    }

    fn between_features(&mut self, byte: u8) -> Result<()> {
        match byte {
            b'{' => {
                self.feature = Some((self.chunk.text.len(), self.lines + 1));
                self.chunk.text.push(byte);
            }
            b']' => {
                self.list_depth = None;
                return self.outside_list(byte, false);
            }
            b',' | b' ' | b'\t' | b'\r' | b'\n' => {}
            _ => return Err(self.error(format!("expected a feature, found {:?}", char::from(byte)))),
        }
        Ok(())
    }

    fn outside_list(&mut self, byte: u8, was_text: bool) -> Result<()> {
        if self.envelope.is_empty() {
            match byte {
                b'{' | b'[' => {
                    self.envelope_line = self.lines + 1;
                    self.had_list = false;
                }
                b' ' | b'\t' | b'\r' | b'\n' | 0x1a | 0x1e => return Ok(()),
                _ => {
                    return Err(self.error(format!("this is not GeoJSON: expected '{{', found {:?}", char::from(byte))));
                }
            }
        }
        let after_key = || {
            let key = self.envelope.trim_ascii_end().strip_suffix(b":").unwrap_or_default().trim_ascii_end();
            key.ends_with(b"\"features\"")
        };
        if !was_text && byte == b'[' && (self.depth == 1 || self.depth == 2 && after_key()) {
            self.list_depth = Some(self.depth);
            self.had_list = true;
            if self.depth == 2 {
                self.note_crs(&[&self.envelope[..], b"[]}"].concat())?;
            }
        }
        self.envelope.push(byte);
        if self.envelope.len() > limits::FEATURE_BYTES {
            return Err(self.error(format!("a value is longer than the limit of {} MiB", limits::FEATURE_BYTES >> 20)));
        } else if self.depth == 0 {
            let envelope = std::mem::take(&mut self.envelope);
            let start = self.chunk.text.len();
            self.values += 1;
            if self.had_list {
                return self.note_crs(&envelope);
            }
            self.chunk.text.extend(envelope);
            return self.emit(start, self.envelope_line);
        }
        Ok(())
    }

    fn note_crs(&mut self, envelope: &[u8]) -> Result<()> {
        let collection: Value =
            serde_json::from_str(&decode(envelope)).map_err(|cause| syntax_error(&cause, self.envelope_line))?;
        let properties = &collection["crs"]["properties"];
        let code = properties["code"].as_u64().map(|code| format!("EPSG:{code}"));
        self.crs = properties["name"].as_str().map(str::to_owned).or(code).or(self.crs.take());
        Ok(())
    }

    fn finish(&self) -> Result<()> {
        match (self.envelope.is_empty(), self.values) {
            (false, _) => {
                Err(self.error("the file ends in the middle of a value: it is cut off, or a bracket is missing"))
            }
            (true, 0) => Err(Error::new("the file is empty")),
            (true, _) => Ok(()),
        }
    }
}
