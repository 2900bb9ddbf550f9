//! Numbers as people and spreadsheets write them.

use glam::DVec2;

use crate::error::{Error, Result, quoted};
use crate::text::decode;
use crate::units::length_unit_m;

/// What is known of a file's decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Decimal {
    /// From `world.toml`, or because the file's first rows set off thousands with the other mark.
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

/// The decimal mark, if this number sets off its thousands twice with the other one.
pub(super) fn implied_mark(text: &[u8]) -> Option<u8> {
    let groups = |mark: &u8| text.iter().filter(|byte| *byte == mark).count() > 1 && could_be_thousands(text, *mark);
    [b'.', b','].into_iter().find(groups).map(|separator| b'.' + b',' - separator)
}

/// Whether this is how a spreadsheet, a database or a person writes that there is no value.
#[cold]
pub(super) fn is_null(text: &[u8]) -> bool {
    const WORDS: [&str; 20] = [
        "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "<null>", "(null)", "\\n", "none", "nil", "unknown",
        "missing", "nodata", "-", "--", "–", "—", "?",
    ];
    let text = decode(text);
    WORDS.iter().any(|word| word.eq_ignore_ascii_case(text.trim()))
}

/// A number and the length of the unit that follows it, as in `22 m`. `6'3"` is in feet.
#[cold]
pub(super) fn with_length_unit(text: &[u8], decimal: Decimal) -> Option<(Result<f64>, f64)> {
    let text = decode(text);
    let (number, unit) = text.split_at(text.rfind(|letter: char| letter.is_ascii_digit())? + 1);
    let unit_m = length_unit_m(unit.trim())?;
    if let Some((feet, inches)) = number.split_once('\'').filter(|_| unit.trim() == "\"") {
        let [feet, inches] = [feet, inches].map(|part| parse(part.trim().as_bytes(), decimal).ok());
        return Some((Ok(feet? + inches? / 12.0), 0.3048));
    }
    Some((parse(number.as_bytes(), decimal), unit_m))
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

/// The longitude, the latitude and the height in a cell of well-known text, such as `POINT Z (10.4 46.6 12)`. `None` if
/// the cell holds something else.
fn well_known_point(text: &str) -> Option<(DVec2, Option<f64>)> {
    let upper = text.to_ascii_uppercase();
    let (kind, numbers) = upper.trim_start_matches("SRID=4326;").strip_prefix("POINT")?.split_once('(')?;
    let numbers = numbers.trim_end().strip_suffix(')')?.split_whitespace().map(|word| {
        let word = word.trim_end_matches(',');
        parse(word.as_bytes(), Decimal::Stated(if word.contains(',') { b',' } else { b'.' })).ok()
    });
    match (kind.trim(), &numbers.collect::<Option<Vec<_>>>()?[..]) {
        ("", &[lon, lat]) | ("M", &[lon, lat, _]) => Some((DVec2::new(lon, lat), None)),
        ("" | "Z", &[lon, lat, z]) | ("" | "ZM", &[lon, lat, z, _]) => Some((DVec2::new(lon, lat), Some(z))),
        _ => None,
    }
}

/// The longitude, the latitude and any height in a cell that holds them all.
pub(super) fn lon_lat(text: &[u8]) -> Result<(DVec2, Option<f64>)> {
    let shown = decode(text);
    let inner = shown.trim().trim_matches(['(', ')', '[', ']']).trim();
    let halves = [";", ", ", " ", ","].into_iter().find_map(|separator| inner.split_once(separator));
    let read = |half: &str| {
        let half = half.trim().trim_matches(',').trim();
        parse(half.as_bytes(), Decimal::Stated(if half.contains(',') { b',' } else { b'.' })).ok()
    };
    let pair = halves.and_then(|(lat, lon)| Some((DVec2::new(read(lon)?, read(lat)?), None)));
    pair.or_else(|| well_known_point(&shown)).ok_or_else(|| {
        Error::new(format!("{} is not a latitude and a longitude, such as \"49.25, -123.14\"", quoted(&shown)))
    })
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
            assert_eq!(lon_lat(text.as_bytes()).unwrap(), (DVec2::new(-123.5, 49.25), None), "{text}");
        }
        assert!(lon_lat(b"49,25,-123,5").is_err());
    }
}
