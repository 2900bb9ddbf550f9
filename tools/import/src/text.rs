//! From bytes to text, and names as they are compared.

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;
use timberline_format::encoding::wide_encoding;
pub use timberline_format::encoding::{decode, decode_file};
use unicode_normalization::UnicodeNormalization;

/// Strips a byte-order mark, and turns UTF-16 into UTF-8. Other bytes pass, for [`decode`]. `head` is the stream's start.
pub(crate) fn narrowed<R: Read>(head: &[u8], stream: R) -> impl Read + use<R> {
    DecodeReaderBytesBuilder::new()
        .encoding(wide_encoding(head))
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(stream)
}

/// In Unicode's composed form (NFC), so that an accented letter has one spelling.
pub fn composed(name: &str) -> String {
    name.nfc().collect()
}

/// Composed and in lower case, for names that match in any letter case.
pub fn folded(name: &str) -> String {
    composed(&name.to_lowercase())
}
