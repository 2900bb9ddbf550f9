//! The encoding of a text file that does not declare one.
//!
//! Edits and camera paths are stored data, which must go on opening in each encoding that a release has read.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// UTF-16, if a file that starts with these bytes has its mark, or has no mark and starts with a Latin letter in it.
pub fn wide_encoding(start: &[u8]) -> Option<&'static Encoding> {
    match start {
        [0xff, 0xfe, ..] | [1..=255, 0, ..] => Some(UTF_16LE),
        [0xfe, 0xff, ..] | [0, 1..=255, ..] => Some(UTF_16BE),
        _ => None,
    }
}

/// Valid UTF-8 as it is, and anything else as Windows-1252.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| WINDOWS_1252.decode_without_bom_handling(bytes).0, Cow::Borrowed)
}

/// As [`decode`], for a whole file, which may also have a byte-order mark or be in UTF-16.
pub fn decode_file(bytes: &[u8]) -> Cow<'_, str> {
    match wide_encoding(bytes) {
        Some(wide) => wide.decode_with_bom_removal(bytes).0,
        None => decode(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)),
    }
}
