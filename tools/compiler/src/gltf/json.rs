//! JSON values that know their path, so that every check can name its place.
//!
//! The reader goes by this and not by a typed schema because exporters bend the schema: they write `null` for an absent
//! key, `1.0` for an index, and nonsense in parts that nobody reads.

use std::fmt::Display;

use serde_json::Value;

use crate::{Error, Result};

#[derive(Clone)]
pub(super) struct Json<'a> {
    value: &'a Value,
    pub path: String,
}

impl<'a> Json<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self { value, path: String::new() }
    }

    pub fn error(&self, cause: impl Display) -> Error {
        if self.path.is_empty() { Error::new(cause) } else { Error::new(cause).at(&self.path) }
    }

    fn expected(&self, what: &str) -> Error {
        let found = match self.value {
            Value::Object(_) => "an object".to_owned(),
            other => other.to_string().chars().take(80).collect(),
        };
        self.error(format!("expected {what}, found {found}"))
    }

    pub fn get(&self, key: &str) -> Option<Self> {
        let value = self.value.get(key).filter(|value| !value.is_null())?;
        Some(Self { value, path: if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) } })
    }

    pub fn required(&self, key: &str) -> Result<Self> {
        self.get(key).ok_or_else(|| self.error(format!("`{key}` is missing")))
    }

    pub fn extension(&self, name: &str) -> Option<Self> {
        self.get("extensions")?.get(name)
    }

    /// The items of a list that may be absent.
    pub fn items(&self, key: &str) -> Result<Vec<Self>> {
        let Some(list) = self.get(key) else { return Ok(Vec::new()) };
        let items = list.value.as_array().ok_or_else(|| list.expected("a list"))?.iter().enumerate();
        Ok(items.map(|(index, value)| Self { value, path: format!("{}[{index}]", list.path) }).collect())
    }

    /// The item of the list `key` that `reference` gives the index of.
    pub fn item(&self, key: &str, reference: &Json) -> Result<Self> {
        let index = reference.index()?;
        let missing = || reference.error(format!("there is no {key}[{index}]"));
        let list = self.get(key).ok_or_else(missing)?;
        let value = list.value.get(index).filter(|value| value.is_object()).ok_or_else(missing)?;
        Ok(Self { value, path: format!("{}[{index}]", list.path) })
    }

    pub fn index(&self) -> Result<usize> {
        let number = self.value.as_f64().filter(|number| number.fract() == 0.0 && (0.0..1e15).contains(number));
        number.map(|number| number as usize).ok_or_else(|| self.expected("a whole number from 0"))
    }

    pub fn index_or(&self, key: &str, default: usize) -> Result<usize> {
        self.get(key).map_or(Ok(default), |value| value.index())
    }

    pub fn number(&self) -> Result<f64> {
        self.value.as_f64().filter(|number| number.abs() < 1e30).ok_or_else(|| self.expected("a number"))
    }

    pub fn number_or(&self, key: &str, default: f32) -> Result<f32> {
        self.get(key).map_or(Ok(default), |value| Ok(value.number()? as f32))
    }

    pub fn numbers_or<const N: usize>(&self, key: &str, mut numbers: [f64; N]) -> Result<[f64; N]> {
        let Some(list) = self.get(key) else { return Ok(numbers) };
        let wrong = || list.expected(&format!("a list of {N} numbers"));
        // Some exporters give a colour an alpha that it should not have.
        let items = list.value.as_array().filter(|items| items.len() == N || (N, items.len()) == (3, 4));
        for (number, item) in numbers.iter_mut().zip(items.ok_or_else(wrong)?) {
            *number = item.as_f64().filter(|number| number.abs() < 1e30).ok_or_else(wrong)?;
        }
        Ok(numbers)
    }

    pub fn floats_or<const N: usize>(&self, key: &str, default: [f32; N]) -> Result<[f32; N]> {
        Ok(self.numbers_or(key, default.map(f64::from))?.map(|number| number as f32))
    }

    pub fn text(&self) -> Result<&'a str> {
        self.value.as_str().ok_or_else(|| self.expected("text"))
    }

    /// `None` unless the key holds text that is not empty.
    pub fn text_of(&self, key: &str) -> Option<&'a str> {
        self.value.get(key)?.as_str().filter(|text| !text.is_empty())
    }

    pub fn flag(&self, key: &str) -> bool {
        self.value.get(key).is_some_and(|value| value == true || value == 1)
    }
}
