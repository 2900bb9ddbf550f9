//! Numbers as people and spreadsheets write them.

use crate::error::{Error, Result, quoted};
use crate::text::decode;

/// What is known of a file's decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Decimal {
    /// From `world.toml`.
    Stated(u8),
    /// The file's first rows show this mark and not the other.
    Seen(u8),
    Unknown,
}

/// True for "1,234" and "12.345", where the mark may just as well set off thousands.
fn could_be_thousands(text: &[u8], mark: u8) -> bool {
    let digits = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
    let mut groups = digits.split(|&byte| byte == mark);
    let all_digits = |group: &[u8]| group.iter().all(u8::is_ascii_digit);
    groups.next().is_some_and(|first| matches!(first, [b'1'..=b'9', ..] if first.len() <= 3 && all_digits(first)))
        && digits.contains(&mark)
        && groups.all(|group| group.len() == 3 && all_digits(group))
}

/// The decimal mark, if this number alone leaves no doubt about it.
pub(super) fn evident_mark(text: &[u8]) -> Option<u8> {
    let mark = *text.iter().rfind(|&&byte| byte == b'.' || byte == b',')?;
    let single = text.iter().filter(|&&byte| byte == mark).count() == 1;
    (single && !could_be_thousands(text, mark) && parse(text, Decimal::Stated(mark)).is_ok()).then_some(mark)
}

/// `text` is trimmed and not empty. The result is finite.
#[inline]
pub(super) fn parse(text: &[u8], decimal: Decimal) -> Result<f64> {
    let usual = match decimal {
        Decimal::Stated(b',') | Decimal::Seen(b',') => parse_with_comma(text),
        _ => fast_float2::parse::<f64, _>(text).ok(),
    };
    usual.filter(|number| number.is_finite()).map_or_else(|| parse_unusual(text, decimal), Ok)
}

/// `None` if the text has a point, which may set off thousands.
fn parse_with_comma(text: &[u8]) -> Option<f64> {
    let copy = &mut [0; 32][..];
    let copy = copy.get_mut(..text.len()).filter(|_| !text.contains(&b'.'))?;
    copy.iter_mut().zip(text).for_each(|(to, &byte)| *to = if byte == b',' { b'.' } else { byte });
    fast_float2::parse(copy).ok()
}

#[cold]
fn parse_unusual(original: &[u8], decimal: Decimal) -> Result<f64> {
    let shown = decode(original);
    let unreadable = || Error::new(format!("{} is not a number", quoted(&shown)));
    // A spreadsheet's mark for text, and a degree sign, say nothing about the value.
    let bare = shown.trim().trim_start_matches('\'').trim_end_matches('°');
    let mut text = Vec::with_capacity(bare.len());
    for c in bare.chars() {
        text.push(match c {
            '\u{2212}' | '\u{2013}' => b'-',
            '\u{a0}' | '\u{2009}' | '\u{202f}' | '\'' | '’' => b' ',
            _ => u8::try_from(c).map_err(|_| unreadable())?,
        });
    }

    let mark = match (text.iter().rfind(|&&byte| byte == b'.' || byte == b','), decimal) {
        (_, Decimal::Stated(mark)) => mark,
        (None, _) => b'.',
        (Some(&last), _) if text.iter().filter(|&&byte| byte == last).count() > 1 => b'.' + b',' - last,
        (Some(&last), _) if decimal == Decimal::Seen(last) || !could_be_thousands(&text, last) => last,
        (Some(b'.'), Decimal::Unknown) | (Some(b','), Decimal::Seen(_)) => b'.',
        (Some(_), _) => {
            let error =
                Error::new(format!("{} is ambiguous: its mark may set off decimals or thousands", quoted(&shown)));
            return Err(error.with_hint("give this source `decimal = \",\"` or `decimal = \".\"`"));
        }
    };
    let whole = text.iter().position(|&byte| byte == mark).unwrap_or(text.len());
    let fraction = text.split_off(whole);
    if let Some(&separator) = text.iter().find(|&&byte| matches!(byte, b'.' | b',' | b' ')) {
        if !could_be_thousands(&text, separator) {
            return Err(unreadable());
        }
        text.retain(|&byte| byte != separator);
    }
    text.extend(fraction.iter().enumerate().map(|(at, &byte)| if at == 0 { b'.' } else { byte }));
    fast_float2::parse::<f64, _>(text).ok().filter(|number| number.is_finite()).ok_or_else(unreadable)
}

/// The latitude and the longitude in a cell that holds both.
pub(super) fn lat_lon(text: &[u8]) -> Result<[f64; 2]> {
    let shown = decode(text);
    let well_known = shown.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("point"));
    let inner = shown[if well_known { 5 } else { 0 }..].trim().trim_matches(['(', ')', '[', ']']).trim();
    let halves = [";", ", ", " ", ","].into_iter().find_map(|separator| inner.split_once(separator));
    let read = |half: &str| {
        let half = half.trim().trim_matches(',').trim();
        parse(half.as_bytes(), Decimal::Stated(if half.contains(',') { b',' } else { b'.' })).ok()
    };
    match halves.and_then(|(first, second)| read(first).zip(read(second))) {
        Some((lon, lat)) if well_known => Ok([lat, lon]),
        Some((lat, lon)) => Ok([lat, lon]),
        None => {
            Err(Error::new(format!("{} is not a latitude and a longitude, such as \"49.25, -123.14\"", quoted(&shown))))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Decimal::*;
    use super::*;

    #[test]
    fn every_spelling_gives_its_value_or_an_error() {
        let cases = [
            ("1.234", Unknown, Some(1.234)),
            ("1,234", Unknown, None),
            ("1,234", Seen(b','), Some(1.234)),
            ("1,234", Seen(b'.'), Some(1234.0)),
            ("1.234", Seen(b','), None),
            ("1.234", Stated(b','), Some(1234.0)),
            ("1.5", Seen(b','), Some(1.5)),
            ("1.5", Stated(b','), None),
            ("0,125", Unknown, Some(0.125)),
            ("-1.234.567,5", Unknown, Some(-1_234_567.5)),
            ("1,234,567", Unknown, Some(1_234_567.0)),
            ("1\u{a0}234,5", Unknown, Some(1234.5)),
            ("\u{2212}2,5E+02", Seen(b','), Some(-250.0)),
            ("12 34", Unknown, None),
            ("1.2.3", Unknown, None),
            ("NaN", Unknown, None),
            ("1e999", Unknown, None),
            ("12 m", Unknown, None),
        ];
        for (text, decimal, right) in cases {
            assert_eq!(parse(text.as_bytes(), decimal).ok(), right, "{text} under {decimal:?}");
        }
    }

    #[test]
    fn a_pair_is_read_in_every_common_form() {
        for text in ["49.25, -123.5", "(49.25,-123.5)", "49,25; -123,5", "49,25, -123,5", "POINT (-123.5 49.25)"] {
            assert_eq!(lat_lon(text.as_bytes()).unwrap(), [49.25, -123.5], "{text}");
        }
        assert!(lat_lon(b"49,25,-123,5").is_err());
    }
}
