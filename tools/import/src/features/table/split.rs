//! Cuts delimited text into records, and records into cells.
//!
//! Finding where records end is cheap and is done in order, which gives each its line and row number before any thread
//! parses it. The `csv` crate does both in one pass and so on one thread; the tests hold this module against it.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;

use crate::error::{Error, Result};
use crate::features::chunks::CHUNK_BYTES;
use crate::limits;

#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    pub delimiter: u8,
    /// Line feed, unless lines end in a carriage return alone.
    pub newline: u8,
}

#[derive(Clone, Debug)]
pub(super) struct Record {
    pub bytes: Range<usize>,
    pub line: u64,
}

/// The records that some text holds.
pub(super) struct Cut {
    /// Without those that are blank.
    pub records: Vec<Record>,
    /// The unfinished record after them.
    pub rest: Record,
    pub in_quotes: bool,
}

impl Dialect {
    fn is_padding(self, byte: u8) -> bool {
        byte != self.delimiter && matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
    }

    /// `text` starts a record, on `line`. If it is `whole`, its last record needs no line end.
    pub fn cut(self, text: &[u8], mut line: u64, whole: bool) -> Cut {
        let mut records = Vec::new();
        let mut start = 0;
        let mut start_line = line;
        let mut keep = |bytes: Range<usize>, line| {
            let is_blank = |&byte: &u8| byte == self.delimiter || matches!(byte, b' ' | b'\t' | b'\r' | b'"' | 0x1a);
            if !text[bytes.clone()].iter().all(is_blank) {
                records.push(Record { bytes, line });
            }
        };
        let mut in_quotes = false;
        let mut closed_at = usize::MAX;
        for at in memchr::memchr2_iter(self.newline, b'"', text) {
            if text[at] == self.newline {
                line += 1;
                if !in_quotes {
                    keep(start..at, start_line);
                    start = at + 1;
                    start_line = line;
                }
            } else if in_quotes {
                in_quotes = false;
                closed_at = at;
            } else {
                // A quote opens only a cell, or is the second of a pair. Elsewhere it is text, as in 12".
                let before = text[start..at].iter().rfind(|&&byte| !self.is_padding(byte));
                in_quotes = closed_at.wrapping_add(1) == at || before.is_none_or(|&byte| byte == self.delimiter);
            }
        }
        if whole && !in_quotes {
            keep(start..text.len(), start_line);
            start = text.len();
        }
        Cut { records, rest: Record { bytes: start..text.len(), line: start_line }, in_quotes }
    }

    /// Adds the same as [`cells`](Self::cells) gives, but faster for a record that has no quotes.
    #[inline]
    pub fn split<'a>(self, record: &'a [u8], cells: &mut Vec<Cow<'a, [u8]>>) {
        if memchr::memchr(b'"', record).is_some() {
            return cells.extend(self.cells(record));
        }
        // Eight bytes at a time, with the high bit set in each that is the delimiter.
        const LOW_BITS: u64 = u64::from_le_bytes([0x7f; 8]);
        let mut start = 0;
        let (words, tail) = record.as_chunks::<8>();
        let mut cut_at = |end: usize| {
            cells.push(Cow::Borrowed(record[start..end].trim_ascii()));
            start = end + 1;
        };
        for (number, word) in words.iter().enumerate() {
            let differences = u64::from_le_bytes(*word) ^ u64::from_le_bytes([self.delimiter; 8]);
            let mut found = !(((differences & LOW_BITS) + LOW_BITS) | differences | LOW_BITS);
            while found != 0 {
                cut_at(number * 8 + found.trailing_zeros() as usize / 8);
                found &= found - 1;
            }
        }
        (record.len() - tail.len()..record.len()).filter(|&at| record[at] == self.delimiter).for_each(&mut cut_at);
        cut_at(record.len());
    }

    /// The cells of a record, without their quotes and padding.
    #[inline]
    pub fn cells(self, record: &[u8]) -> impl Iterator<Item = Cow<'_, [u8]>> {
        let mut rest = Some(record);
        std::iter::from_fn(move || {
            let mut text = rest?;
            while let [first, after @ ..] = text
                && self.is_padding(*first)
            {
                text = after;
            }
            let quoted = text.strip_prefix(b"\"").map(|inner| unquote(inner, &mut text));
            let end = text.iter().position(|&byte| byte == self.delimiter);
            rest = end.map(|end| &text[end + 1..]);
            let plain = text[..end.unwrap_or(text.len())].trim_ascii_end();
            Some(match quoted {
                None => Cow::Borrowed(plain),
                Some(Cow::Borrowed(quoted)) if plain.is_empty() => Cow::Borrowed(quoted.trim_ascii()),
                Some(quoted) => Cow::Owned([&quoted, plain].concat().trim_ascii().to_vec()),
            })
        })
    }
}

/// The text up to the closing quote. What follows that goes in `after`.
fn unquote<'a>(inner: &'a [u8], after: &mut &'a [u8]) -> Cow<'a, [u8]> {
    let mut rest = inner;
    let mut unescaped = Vec::new();
    loop {
        let end = memchr::memchr(b'"', rest).unwrap_or(rest.len());
        if rest.get(end + 1) != Some(&b'"') {
            *after = rest.get(end + 1..).unwrap_or_default();
            return if unescaped.is_empty() {
                Cow::Borrowed(&rest[..end])
            } else {
                [&unescaped, &rest[..end]].concat().into()
            };
        }
        unescaped.extend_from_slice(&rest[..=end]);
        rest = &rest[end + 2..];
    }
}

/// Some whole records.
pub(super) struct Chunk {
    pub text: Vec<u8>,
    pub records: Vec<Record>,
    pub first_row: u64,
}

/// The records of a stream, chunk by chunk.
pub(super) struct Chunks<R> {
    reader: Option<R>,
    dialect: Dialect,
    unfinished: Vec<u8>,
    in_quotes: bool,
    line: u64,
    rows: u64,
}

impl<R: Read> Chunks<R> {
    /// `reader` is at the start of a record, on `line`.
    pub fn new(reader: R, dialect: Dialect, line: u64) -> Self {
        Self { reader: Some(reader), dialect, unfinished: Vec::new(), in_quotes: false, line, rows: 0 }
    }

    pub fn next(&mut self) -> Result<Option<Chunk>> {
        let mut text = std::mem::take(&mut self.unfinished);
        let reader = self.reader.take();
        if text.len() > limits::ROW_BYTES || reader.is_none() && !text.is_empty() {
            return Err(self.endless(self.line, self.in_quotes));
        }
        let Some(mut reader) = reader else { return Ok(None) };
        text.reserve(CHUNK_BYTES);
        let read = (&mut reader).take(CHUNK_BYTES as u64).read_to_end(&mut text);
        let ended = read.map_err(|cause| Error::new(format!("cannot read the file: {cause}")))? < CHUNK_BYTES;

        let Cut { records, rest, in_quotes } = self.dialect.cut(&text, self.line, ended);
        if let Some(long) = records.iter().find(|record| record.bytes.len() > limits::ROW_BYTES) {
            return Err(self.endless(long.line, false));
        }
        let first_row = self.rows + 1;
        self.rows += records.len() as u64;
        if self.rows > limits::ROWS {
            return Err(Error::new(format!("the table has more than the limit of {} rows", limits::ROWS)));
        }
        self.unfinished = text[rest.bytes].to_vec();
        self.line = rest.line;
        self.in_quotes = in_quotes;
        self.reader = (!ended).then_some(reader);
        Ok(Some(Chunk { text, records, first_row }))
    }

    fn endless(&self, line: u64, in_quotes: bool) -> Error {
        let error = match in_quotes {
            true => {
                Error::new("a quote opens in this row and never closes").with_hint("inside quotes, write \" as \"\"")
            }
            false => Error::new(format!("the row is longer than the limit of {} MiB", limits::ROW_BYTES >> 20)),
        };
        error.at(format!("line {line}"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn what_the_csv_crate_writes_is_read_back(
            rows in prop::collection::vec(prop::collection::vec("[ab;,\" \r\n]{0,12}|[aû: ]{0,12}", 1..5), 0..30),
            crlf: bool,
        ) {
            let terminator = if crlf { csv::Terminator::CRLF } else { csv::Terminator::Any(b'\n') };
            let mut writer = csv::WriterBuilder::new().delimiter(b';').terminator(terminator).flexible(true).from_writer(vec![]);
            let rows: Vec<_> = rows.into_iter().map(|row| [vec!["id".to_owned()], row].concat()).collect();
            rows.iter().for_each(|row| writer.write_record(row).unwrap());
            let text = writer.into_inner().unwrap();

            let dialect = Dialect { delimiter: b';', newline: b'\n' };
            let mut chunks = Chunks::new(&text[..], dialect, 1);
            let mut read = Vec::new();
            while let Some(chunk) = chunks.next().unwrap() {
                prop_assert_eq!(chunk.first_row, read.len() as u64 + 1);
                for record in chunk.records {
                    let mut cells = Vec::new();
                    dialect.split(&chunk.text[record.bytes], &mut cells);
                    read.push(cells.into_iter().map(|cell| String::from_utf8(cell.into_owned()).unwrap()).collect::<Vec<_>>());
                }
            }
            let trimmed: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(|cell| cell.trim()).collect()).collect();
            prop_assert_eq!(read, trimmed);
        }
    }
}
