//! What a search does with attributes: narrowing by them, and giving them.

use std::collections::BTreeSet;
use std::str::FromStr;

use serde_json::{Map, Value};
use timberline::{Attribute, Attributes, FileError, World};
use timberline_format::Origin;

use crate::error::{Error, Result};

/// `KEY=VALUE`.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(from = "(String, String)")]
pub struct Condition {
    key: String,
    value: String,
}

impl FromStr for Condition {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let (key, value) =
            text.split_once('=').filter(|(key, _)| !key.trim().is_empty()).ok_or("write it as KEY=VALUE")?;
        Ok((key.to_owned(), value.to_owned()).into())
    }
}

impl From<(String, String)> for Condition {
    fn from((key, value): (String, String)) -> Self {
        Self { key: key.trim().to_lowercase(), value: value.trim().to_owned() }
    }
}

impl Condition {
    /// The key may be in any letter case, and a number in any spelling. An empty value stands for none.
    fn holds(&self, attributes: &[Attribute]) -> bool {
        let found = attributes.iter().find(|attribute| attribute.name.to_lowercase() == self.key);
        let text = found.map_or("", |attribute| &attribute.text);
        // Long ids must not meet in the same float.
        let number = |text: &str| text.parse::<f64>().ok().filter(|number| number.abs() < 1e15);
        text == self.value || number(text).is_some_and(|found| Some(found) == number(&self.value))
    }
}

fn open(world: &World) -> Result<Attributes<'_>> {
    Ok(Attributes::open(&world.index().description.settings, |file| world.files().open(file))?)
}

/// A test of whether a row meets all the conditions.
pub(crate) fn rows_where(world: &World, conditions: &[Condition]) -> Result<impl Fn(Origin) -> bool + use<>> {
    let mut names = BTreeSet::new();
    let rows = open(world)?.rows_where(|row| {
        for attribute in row {
            if !names.contains(&*attribute.name) {
                names.insert(attribute.name.to_string());
            }
        }
        conditions.iter().all(|condition| condition.holds(row))
    })?;
    if let Some(Condition { key, .. }) =
        conditions.iter().find(|it| names.iter().all(|name| name.to_lowercase() != it.key))
    {
        let known: Vec<_> = names.iter().take(40).collect();
        return Err(Error::Failed(format!(
            "no placement has the attribute {key:?}; the world has {known:?}, and a source's `attributes` key stores more"
        )));
    }
    let key = |origin: &Origin| (origin.source, origin.row);
    Ok(move |origin: Origin| rows.binary_search_by_key(&key(&origin), key).is_ok())
}

/// Finds the attributes to give.
pub(crate) struct Lookup<'a> {
    /// `None` unless they are asked for.
    attributes: Option<Attributes<'a>>,
}

impl<'a> Lookup<'a> {
    pub fn new(world: &'a World, is_asked: bool) -> Result<Self> {
        Ok(Self { attributes: is_asked.then(|| open(world)).transpose()? })
    }

    /// `None` unless attributes are asked for.
    pub fn object(&mut self, origin: Option<Origin>) -> std::result::Result<Option<Map<String, Value>>, FileError> {
        let Some(attributes) = &mut self.attributes else { return Ok(None) };
        let member = |Attribute { name, text, is_literal }| {
            let literal = is_literal.then(|| serde_json::from_str(&text).ok()).flatten();
            (name.into_owned(), literal.unwrap_or_else(|| Value::String(text.into_owned())))
        };
        Ok(Some(origin.map_or(Ok(Vec::new()), |origin| attributes.of(origin))?.into_iter().map(member).collect()))
    }
}
