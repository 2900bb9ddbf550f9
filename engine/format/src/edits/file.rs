//! The edits file: a TOML table for each GUID, in order, so that it reads and merges well.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use super::{Edit, Edits, Presence, Was};
use crate::{TextError, TomlFile};

const HEADER: &str = "\
# Edits to placements, by GUID. The compiler applies each while its target still has the model and position in `was`.
# Tools rewrite this file, and do not keep comments.
";

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number, or a list of 3 numbers")]
enum Scale {
    Even(f64),
    Each(Three),
}

/// An array would let further numbers pass, such as those of decimal commas.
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
    let Some(file) = TomlFile::read(path)? else { return Ok(None) };
    let mut edits = Edits::new();
    for (key, written) in file.parse::<BTreeMap<Spanned<String>, Written>>()? {
        let (name, edit) = (key.get_ref(), Edit::from(written));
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
    Ok(Some(edits))
}

/// [Replaces](TomlFile::replace) an edits file.
pub fn write_edits(path: &Path, edits: &Edits) -> Result<(), TextError> {
    let mut text = HEADER.to_owned();
    for (guid, edit) in edits {
        let list = |numbers: [f64; 3]| format!("[{}, {}, {}]", numbers[0], numbers[1], numbers[2]);
        let was =
            |was: &Was| format!("{{ model = {}, position = {} }}", TomlFile::quote(&was.model), list(was.position));
        let lines = [
            ("was", edit.was.as_ref().map(was)),
            ("model", edit.model.as_deref().map(TomlFile::quote)),
            ("position", edit.position.map(list)),
            ("rotation", edit.rotation_deg.map(list)),
            ("scale", edit.scale.map(|it| if it == [it[0]; 3] { it[0].to_string() } else { list(it) })),
            ("axes", edit.axes.map(|axes| format!("[{}]", axes.map(list).join(", ")))),
            ("layer", edit.layer.as_deref().map(TomlFile::quote)),
            ("hidden", (edit.presence == Presence::Hidden).then(|| "true".into())),
            ("deleted", (edit.presence == Presence::Deleted).then(|| "true".into())),
        ];
        let _ = writeln!(text, "\n[{guid:016x}]");
        for (key, value) in lines {
            let _ = value.map(|value| writeln!(text, "{key} = {value}"));
        }
    }
    TomlFile::replace(path, &text)
}
