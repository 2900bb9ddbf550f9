//! Reads the edits file, which has a TOML table for each GUID.

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use super::{Edit, Edits, Presence, Was};
use crate::{TextError, TomlFile};

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number, or a list of 3 numbers")]
enum Scale {
    Even(f64),
    Each(Three),
}

/// Exactly three numbers. A plain array would ignore further ones, such as those that decimal commas make.
struct Three([f64; 3]);

impl<'de> Deserialize<'de> for Three {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        three(from).map(Self)
    }
}

fn three<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<[T; 3], D::Error> {
    let wrong = |list: Vec<T>| D::Error::custom(format_args!("expected a list of 3, and found {}", list.len()));
    Vec::deserialize(from)?.try_into().map_err(wrong)
}

#[derive(Deserialize)]
struct Axes(#[serde(deserialize_with = "three")] [Three; 3]);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `model` and `position`")]
struct WrittenWas {
    model: String,
    position: Three,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table under a GUID, such as [00c0ffee00c0ffee]")]
struct Written {
    was: Option<WrittenWas>,
    model: Option<String>,
    position: Option<Three>,
    rotation: Option<Three>,
    scale: Option<Scale>,
    axes: Option<Axes>,
    layer: Option<String>,
    #[serde(default)]
    hidden: bool,
    #[serde(default)]
    deleted: bool,
}

impl From<Written> for Edit {
    fn from(written: Written) -> Self {
        Self {
            was: written.was.map(|was| Was { model: was.model, position: was.position.0 }),
            model: written.model,
            position: written.position.map(|it| it.0),
            rotation_deg: written.rotation.map(|it| it.0),
            scale: written.scale.map(|scale| match scale {
                Scale::Even(scale) => [scale; 3],
                Scale::Each(Three(scale)) => scale,
            }),
            axes: written.axes.map(|it| it.0.map(|axis| axis.0)),
            layer: written.layer,
            presence: match (written.deleted, written.hidden) {
                (true, _) => Presence::Deleted,
                (false, true) => Presence::Hidden,
                (false, false) => Presence::Shown,
            },
        }
    }
}

/// The edits in a file; `None` if there is no such file.
pub fn read_edits(path: &Path) -> Result<Option<Edits>, TextError> {
    TomlFile::read(path)?.as_ref().map(parse).transpose()
}

pub(super) fn parse(file: &TomlFile) -> Result<Edits, TextError> {
    let mut edits = Edits::new();
    for (key, written) in file.parse::<BTreeMap<Spanned<String>, Written>>()? {
        let name = key.get_ref();
        let edit = Edit::from(written);
        let wrong = |cause: &str| file.error(key.span().start, format_args!("{name:.40}: {cause}"));
        let is_hex = name.len() == 16 && name.bytes().all(|digit| digit.is_ascii_hexdigit());
        let guid = u64::from_str_radix(name, 16).ok().filter(|&guid| is_hex && guid != 0);
        let guid = guid.ok_or_else(|| wrong("a GUID is 16 hex digits, not all of them 0"))?;
        if let Some(fault) = edit.fault() {
            return Err(wrong(fault));
        } else if edits.insert(guid, edit).is_some() {
            return Err(wrong("this GUID has two edits"));
        }
    }
    Ok(edits)
}
