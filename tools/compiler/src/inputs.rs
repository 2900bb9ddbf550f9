//! Reads source files, and remembers which, so that `watch` knows what to wait for.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use encoding_rs::{Decoder, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::{Error, Result};

/// The files that a compile has read, or has tried to.
#[derive(Debug, Default)]
pub(crate) struct Inputs(Mutex<BTreeMap<PathBuf, Stamp>>);

/// A file's length and time, if it is there. It tells that the file has changed, and never reaches the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp(Option<(u64, Option<SystemTime>)>);

impl Stamp {
    pub fn of(path: &Path) -> Self {
        Self(path.metadata().ok().filter(|file| file.is_file()).map(|file| (file.len(), file.modified().ok())))
    }
}

impl Inputs {
    /// Records a file that other code reads.
    pub fn note(&self, path: &Path) {
        self.0.lock().unwrap().entry(path.to_owned()).or_insert_with(|| Stamp::of(path));
    }

    pub fn into_stamps(self) -> BTreeMap<PathBuf, Stamp> {
        self.0.into_inner().unwrap()
    }

    /// A hash of what the files hold, wherever they lie.
    pub fn fingerprint(&self) -> u128 {
        let of_file = |path: &PathBuf| {
            let (mut file, mut hash) = (io::BufReader::new(File::open(path).ok()?), xxhash_rust::xxh3::Xxh3::new());
            while let Ok(bytes @ [_, ..]) = file.fill_buf() {
                let length = bytes.len();
                hash.update(bytes);
                file.consume(length);
            }
            Some(hash.digest128())
        };
        self.0.lock().unwrap().keys().filter(|path| path.is_file()).filter_map(of_file).fold(0, u128::wrapping_add)
    }

    /// The file and its length. Devices and pipes are refused: they may never end, and some files are read twice.
    pub fn open(&self, path: &Path) -> Result<(File, u64)> {
        self.note(path);
        let failed = |cause| Error::io("read the file", path, cause);
        let metadata = path.metadata().map_err(failed)?;
        if !metadata.is_file() {
            return Err(Error::new("this is not an ordinary file").in_file(path));
        }
        Ok((File::open(path).map_err(failed)?, metadata.len()))
    }

    pub fn read(&self, path: &Path, limit_bytes: u64) -> Result<Vec<u8>> {
        let (file, length) = self.open(path)?;
        if length > limit_bytes {
            return Err(Error::new(format!("the file is over the limit of {} MiB", limit_bytes >> 20)).in_file(path));
        }
        let mut bytes = Vec::with_capacity(length as usize);
        file.take(length).read_to_end(&mut bytes).map_err(|cause| Error::io("read the file", path, cause))?;
        if bytes.starts_with(b"version https://git-lfs") {
            let error = Error::new("this is a Git LFS pointer, not the file itself").in_file(path);
            return Err(error.with_hint("run `git lfs pull`"));
        }
        Ok(bytes)
    }

    /// A stream of the file's text with no byte-order mark, in UTF-8 or in Windows-1252: see [`decode`].
    pub fn open_text(&self, path: &Path) -> Result<Box<dyn Read + Send>> {
        let (mut file, _) = self.open(path)?;
        let mut head = Vec::new();
        (&mut file).take(4).read_to_end(&mut head).map_err(|cause| Error::io("read the file", path, cause))?;
        if matches!(head[..], [0xff, 0xfe, 0, 0] | [0, 0, 0xfe, 0xff]) {
            return Err(Error::new("the file is in UTF-32").in_file(path).with_hint("save it as UTF-8"));
        }
        let (encoding, mark) = encoding_of(&head);
        let rest = io::Cursor::new(head.split_off(mark)).chain(file);
        if encoding == UTF_8 {
            return Ok(Box::new(rest));
        }
        let decoder = Some(encoding.new_decoder_without_bom_handling());
        Ok(Box::new(Transcoder { wide: rest, decoder, ready: io::Cursor::default() }))
    }
}

/// The encoding that a file's first bytes suggest, and the length of its byte-order mark.
fn encoding_of(head: &[u8]) -> (&'static Encoding, usize) {
    Encoding::for_bom(head).unwrap_or(match head {
        [1..=255, 0, 1..=255, 0, ..] => (UTF_16LE, 0),
        [0, 1..=255, 0, 1..=255, ..] => (UTF_16BE, 0),
        _ => (UTF_8, 0),
    })
}

/// UTF-8 where the bytes are that, which is never by chance, and otherwise Windows-1252.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| WINDOWS_1252.decode_without_bom_handling(bytes).0, Cow::Borrowed)
}

/// As [`decode`], for a whole file, which may also have a byte-order mark or be in UTF-16.
pub(crate) fn decode_file(bytes: &[u8]) -> Cow<'_, str> {
    match encoding_of(bytes) {
        (encoding, mark) if encoding == UTF_8 => decode(&bytes[mark..]),
        (encoding, mark) => encoding.decode_without_bom_handling(&bytes[mark..]).0,
    }
}

/// A path as a file gives it, relative to that file's `folder`. Files written on Windows have backslashes.
pub(crate) fn resolve(folder: &Path, written: &str) -> PathBuf {
    let path = folder.join(written);
    if written.contains('\\') && !path.exists() { folder.join(written.replace('\\', "/")) } else { path }
}

/// In lower case.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

struct Transcoder<R> {
    wide: R,
    decoder: Option<Decoder>,
    ready: io::Cursor<Vec<u8>>,
}

impl<R: Read> Read for Transcoder<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.ready.position() == self.ready.get_ref().len() as u64 {
            let Some(decoder) = &mut self.decoder else { break };
            let mut wide = [0; 1 << 15];
            let length = self.wide.read(&mut wide)?;
            let mut text = String::with_capacity(length * 2 + 16);
            let _ = decoder.decode_to_string(&wide[..length], &mut text, length == 0);
            self.ready = io::Cursor::new(text.into_bytes());
            if length == 0 {
                self.decoder = None;
            }
        }
        self.ready.read(into)
    }
}
