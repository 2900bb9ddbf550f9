//! TOML values that know their line and column, so that every check can name its place.

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use toml::Spanned;
use toml::de::DeValue;

use crate::error::quoted;
use crate::{Error, Result, inputs, limits};

pub(super) fn place(text: &str, offset: usize) -> String {
    let before = &text[..text.floor_char_boundary(offset)];
    let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
    format!("line {}, column {column}", before.matches('\n').count() + 1)
}

/// The file that values come from.
pub(super) struct Document<'a> {
    pub text: &'a str,
    pub folder: &'a Path,
    /// The files that it has named so far, each with the offset of its name.
    pub files: RefCell<Vec<(PathBuf, usize)>>,
}

#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    document: &'a Document<'a>,
    pub key: &'a str,
    key_offset: usize,
    value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Value<'a> {
    pub fn root(document: &'a Document<'a>, value: &'a Spanned<DeValue<'a>>) -> Self {
        Self { document, key: "", key_offset: 0, value }
    }

    /// Places an error at this value.
    pub fn blame(self, error: Error) -> Error {
        error.at(place(self.document.text, self.value.span().start))
    }

    /// Places an error at this value's key.
    pub fn blame_key(self, error: Error) -> Error {
        error.at(place(self.document.text, self.key_offset))
    }

    pub fn error(self, cause: impl std::fmt::Display) -> Error {
        self.blame(Error::new(cause))
    }

    pub fn expected(self, what: &str) -> Error {
        let found = match self.value.get_ref() {
            DeValue::Table(_) => "a table".to_owned(),
            DeValue::String(text) => format!("the text {}", quoted(text)),
            _ => self.document.text.get(self.value.span()).unwrap_or_default().chars().take(80).collect(),
        };
        self.error(format!("`{}` must be {what}, not {found}", self.key))
    }

    /// The entries of a table with any keys, sorted by key.
    pub fn entries(self) -> Result<Vec<Self>> {
        let table = self.value.get_ref().as_table().ok_or_else(|| self.expected("a table"))?;
        let mut entries: Vec<_> = table
            .iter()
            .map(|(key, value)| Self { key: key.get_ref(), key_offset: key.span().start, value, ..self })
            .collect();
        entries.sort_by_key(|entry| entry.key);
        Ok(entries)
    }

    /// A table with none but these keys.
    pub fn table(self, keys: &[&str]) -> Result<Table<'a>> {
        let entries = self.entries()?;
        if let Some(unknown) = entries.iter().find(|entry| !keys.contains(&entry.key)) {
            let within = if self.key.is_empty() { String::new() } else { format!(" in `{}`", self.key) };
            let error = Error::new(format!("unknown key {}{within}", quoted(unknown.key)));
            return Err(unknown.blame_key(error.suggest(unknown.key, keys.iter().copied())));
        }
        Ok(Table { whole: self, entries })
    }

    pub fn is_list(self) -> bool {
        self.value.get_ref().is_array()
    }

    /// The items of a list. Anything else counts as a list of one.
    pub fn items(self) -> Vec<Self> {
        match self.value.get_ref().as_array() {
            Some(items) => items.iter().map(|value| Self { value, ..self }).collect(),
            None => vec![self],
        }
    }

    pub fn as_text(self) -> Option<&'a str> {
        self.value.get_ref().as_str()
    }

    pub fn text(self) -> Result<&'a str> {
        self.as_text().filter(|text| !text.trim().is_empty()).ok_or_else(|| self.expected("a name in quotes"))
    }

    pub fn path(self) -> Result<PathBuf> {
        let path = inputs::resolve(self.document.folder, self.text()?);
        self.document.files.borrow_mut().push((path.clone(), self.value.span().start));
        Ok(path)
    }

    pub fn boolean(self) -> Result<bool> {
        self.value.get_ref().as_bool().ok_or_else(|| self.expected("true or false"))
    }

    pub fn choice<T: Copy>(self, choices: &[(&str, T)]) -> Result<T> {
        let text = self.as_text().unwrap_or_default();
        choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|choice| choice.1).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(name, _)| quoted(name)).collect();
            self.expected(&names.join(" or "))
        })
    }

    pub fn integer(self) -> Result<i64> {
        let integer = self.value.get_ref().as_integer();
        let parsed = integer.and_then(|integer| i64::from_str_radix(integer.as_str(), integer.radix()).ok());
        parsed.ok_or_else(|| self.expected("a whole number"))
    }

    pub fn within(self, range: RangeInclusive<f64>) -> Result<f64> {
        let number = match self.value.get_ref() {
            DeValue::Float(float) => float.as_str().parse().unwrap_or(f64::NAN),
            DeValue::Integer(_) => self.integer()? as f64,
            _ => return Err(self.expected("a number")),
        };
        let outside = || self.expected(&format!("a number from {} to {}", range.start(), range.end()));
        Some(number).filter(|number| range.contains(number)).ok_or_else(outside)
    }

    pub fn number(self) -> Result<f64> {
        self.within(-limits::COORDINATE_M..=limits::COORDINATE_M)
    }

    pub fn positive(self) -> Result<f64> {
        Some(self.number()?).filter(|&number| number >= 1e-9).ok_or_else(|| self.expected("a number above 0"))
    }

    pub fn numbers<const N: usize>(self) -> Result<[f64; N]> {
        let wrong = || self.expected(&format!("a list of {N} numbers"));
        let items: [Self; N] = self.items().try_into().map_err(|_| wrong())?;
        let mut numbers = [0.0; N];
        for (number, item) in numbers.iter_mut().zip(items) {
            *number = item.number()?;
        }
        Ok(numbers)
    }

    /// A lower and an upper bound.
    pub fn interval(self) -> Result<[f64; 2]> {
        Some(self.numbers()?).filter(|[low, high]| low <= high).ok_or_else(|| self.expected("[lowest, highest]"))
    }
}

pub(super) struct Table<'a> {
    whole: Value<'a>,
    entries: Vec<Value<'a>>,
}

impl<'a> Table<'a> {
    pub fn get(&self, key: &str) -> Option<Value<'a>> {
        self.entries.iter().copied().find(|entry| entry.key == key)
    }

    pub fn required(&self, key: &str) -> Result<Value<'a>> {
        self.get(key).ok_or_else(|| self.whole.error(format!("`{}` needs the key `{key}`", self.whole.key)))
    }

    pub fn optional<T>(&self, key: &str, read: impl FnOnce(Value<'a>) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub fn float_or(&self, key: &str, range: RangeInclusive<f64>, default: f32) -> Result<f32> {
        Ok(self.optional(key, |value| value.within(range))?.map_or(default, |number| number as f32))
    }

    /// The items of a list that may be absent.
    pub fn items(&self, key: &str) -> Vec<Value<'a>> {
        self.get(key).map(Value::items).unwrap_or_default()
    }

    /// The entries of a table that may be absent.
    pub fn entries(&self, key: &str) -> Result<Vec<Value<'a>>> {
        Ok(self.optional(key, Value::entries)?.unwrap_or_default())
    }
}
