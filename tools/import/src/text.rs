//! From bytes to text, and names as they are compared.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use unicode_normalization::UnicodeNormalization;

/// Strips a byte-order mark, and turns UTF-16 into UTF-8. Other bytes pass, for [`decode`]. `head` is the stream's start.
pub(crate) fn narrowed<R: Read>(head: &[u8], stream: R) -> impl Read + use<R> {
    let unmarked = match head {
        [1..=255, 0, 1..=255, 0, ..] => Some(UTF_16LE),
        [0, 1..=255, 0, 1..=255, ..] => Some(UTF_16BE),
        _ => None,
    };
    DecodeReaderBytesBuilder::new()
        .encoding(unmarked)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(stream)
}

/// Valid UTF-8 as it is, and anything else as Windows-1252.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| WINDOWS_1252.decode_without_bom_handling(bytes).0, Cow::Borrowed)
}

/// As [`decode`], for a whole file, which may also have a byte-order mark or be in UTF-16.
pub fn decode_file(bytes: &[u8]) -> String {
    let mut narrow = Vec::with_capacity(bytes.len());
    narrowed(bytes, bytes).read_to_end(&mut narrow).expect("reading from memory cannot fail");
    String::from_utf8(narrow).unwrap_or_else(|other| decode(other.as_bytes()).into_owned())
}

/// In Unicode's composed form (NFC), so that an accented letter has one spelling.
pub fn composed(name: &str) -> String {
    name.nfc().collect()
}

/// Composed and in lower case, for names that match in any letter case.
pub fn folded(name: &str) -> String {
    composed(&name.to_lowercase())
}
