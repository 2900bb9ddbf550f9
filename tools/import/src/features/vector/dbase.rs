//! The dBASE table of a shapefile.

use std::io::Read;
use std::ops::Range;

use encoding_rs::Encoding;

use super::record::{Value, Values, unreadable};
use crate::error::{Result, bail};
use crate::text;

const END_OF_FIELDS: u8 = 0x0d;

/// The language drivers that name a code page, other than the one that writers give by default whatever they write.
const DRIVERS: [(u8, u16); 15] = [
    (0x13, 932),
    (0x26, 866),
    (0x4d, 936),
    (0x4e, 949),
    (0x4f, 950),
    (0x50, 874),
    (0x65, 866),
    (0x78, 950),
    (0x79, 949),
    (0x7a, 936),
    (0x7b, 932),
    (0xc8, 1250),
    (0xc9, 1251),
    (0xca, 1254),
    (0xcb, 1253),
];

pub(super) struct Field {
    pub name: String,
    kind: u8,
    /// Within a record.
    bytes: Range<usize>,
}

/// The layout of the records.
pub(super) struct Table {
    pub fields: Vec<Field>,
    pub records: u32,
    pub record_bytes: usize,
    encoding: Option<&'static Encoding>,
}

/// The encoding that a `.cpg` file names, as "UTF-8", "1251", "ANSI 1251" or "88591".
pub(super) fn named_encoding(name: &str) -> Option<&'static Encoding> {
    let last = name.split_whitespace().last()?;
    let iso = last.strip_prefix("8859").map(|part| format!("iso-8859-{}", part.trim_start_matches('-')));
    let by_number = || codepage::to_encoding(last.trim_start_matches(char::is_alphabetic).parse().ok()?);
    Encoding::for_label(iso.as_deref().unwrap_or(last).as_bytes()).or_else(by_number)
}

impl Table {
    /// Leaves the stream at the first record.
    pub fn read_header(stream: &mut impl Read, encoding: Option<&'static Encoding>) -> Result<Self> {
        let mut start = [0; 32];
        stream.read_exact(&mut start).map_err(unreadable)?;
        let [header_bytes, record_bytes] =
            [8, 10].map(|at| usize::from(u16::from_le_bytes([start[at], start[at + 1]])));
        let mut descriptors = vec![0; header_bytes.saturating_sub(32)];
        stream.read_exact(&mut descriptors).map_err(unreadable)?;
        let by_driver =
            DRIVERS.iter().find(|(driver, _)| *driver == start[29]).and_then(|(_, page)| codepage::to_encoding(*page));
        let records = u32::from_le_bytes([start[4], start[5], start[6], start[7]]);
        let mut table = Self { fields: Vec::new(), records, record_bytes, encoding: encoding.or(by_driver) };
        // A record starts with its mark of deletion.
        let mut end = 1;
        for descriptor in descriptors.as_chunks::<32>().0.iter().take_while(|it| it[0] != END_OF_FIELDS) {
            let name =
                table.decode(descriptor[..11].split(|&byte| byte == 0).next().unwrap_or_default()).trim().to_owned();
            let bytes = end..end + usize::from(descriptor[16]);
            end = bytes.end;
            table.fields.push(Field { name, kind: descriptor[11], bytes });
        }
        if header_bytes < 32 || end > record_bytes {
            bail!("this is not a dBASE table, or it is damaged: its fields do not fit its records");
        }
        Ok(table)
    }

    fn decode<'a>(&self, bytes: &'a [u8]) -> std::borrow::Cow<'a, str> {
        self.encoding.map_or_else(|| text::decode(bytes), |encoding| encoding.decode_without_bom_handling(bytes).0)
    }

    pub fn is_deleted(record: &[u8]) -> bool {
        record.first() == Some(&b'*')
    }

    /// Adds a field of a record, unless it is null.
    pub fn push_value(&self, record: &[u8], column: usize, values: &mut Values) {
        let Field { kind, bytes, .. } = &self.fields[column];
        let cell = record[bytes.clone()].split(|&byte| byte == 0).next().unwrap_or_default().trim_ascii();
        match (kind, cell) {
            (_, []) | (b'N' | b'F', [b'*', ..]) | (b'L', b"?") | (b'D', b"00000000") => {}
            (b'L', [letter, ..]) => values.push(column, Value::Boolean(b"TtYy".contains(letter))),
            (b'D', [year @ .., m1, m2, d1, d2]) => {
                values.push_text(column, &[year, &[b'-', *m1, *m2, b'-', *d1, *d2]].concat())
            }
            (b'N' | b'F', _) => {
                let whole = str::from_utf8(cell).ok().and_then(|text| text.parse().ok()).map(Value::Integer);
                match whole.or_else(|| fast_float2::parse(cell).ok().map(Value::Real)) {
                    Some(number) => values.push(column, number),
                    None => values.push_text(column, cell),
                }
            }
            _ => values.push_text(column, self.decode(cell).as_bytes()),
        }
    }
}
