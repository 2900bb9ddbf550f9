//! Writes the edits file. What has not changed stays as the user typed it, and no comment is lost.

use std::path::Path;

use toml_edit::{Array, Decor, DocumentMut, InlineTable, Item, Key, RawString, Table, TableLike, Value};

use super::read::parse;
use super::{Edit, Edits, Presence, Retargeting};
use crate::{TextError, TomlFile};

const HEADER: &str =
    "# Edits to placements, by GUID. The compiler applies each to the thing with the model and position in `was`.\n";
/// A line of the header that version 0.1.0 wrote, which is no longer true.
const OUTDATED_LINE: &str = "# Tools rewrite this file, and do not keep comments.\n";

fn number(number: f64) -> Value {
    if number.fract() == 0.0 { (number as i64).into() } else { number.into() }
}

fn list(numbers: [f64; 3]) -> Value {
    Array::from_iter(numbers.map(number)).into()
}

fn fields(edit: &Edit) -> [(&'static str, Option<Value>); 9] {
    let was = edit.was.as_ref().map(|was| [("model", Value::from(&was.model)), ("position", list(was.position))]);
    [
        ("was", was.map(|was| InlineTable::from_iter(was).into())),
        ("model", edit.model.as_ref().map(Value::from)),
        ("position", edit.position.map(list)),
        ("rotation", edit.rotation_deg.map(list)),
        ("scale", edit.scale.map(|it| if it == [it[0]; 3] { number(it[0]) } else { list(it) })),
        ("axes", edit.axes.map(|axes| Array::from_iter(axes.map(list)).into())),
        ("layer", edit.layer.as_ref().map(Value::from)),
        ("hidden", (edit.presence == Presence::Hidden).then(|| true.into())),
        ("deleted", (edit.presence == Presence::Deleted).then(|| true.into())),
    ]
}

fn text(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
}

/// The comments in and around something that is about to be removed, a line each.
#[derive(Default)]
struct Comments(String);

impl Comments {
    fn add(&mut self, space: &str) {
        space.lines().map(str::trim).filter(|line| !line.is_empty()).for_each(|line| self.0.extend([line, "\n"]));
    }

    fn add_decor(&mut self, decor: &Decor) {
        self.add(text(decor.prefix()));
        self.add(text(decor.suffix()));
    }

    fn add_entry(&mut self, key: &Key, item: &Item) {
        self.add_decor(key.leaf_decor());
        if let Item::Value(value) = item {
            self.add_decor(value.decor());
            self.add_inside(value);
        } else if let Item::Table(table) = item {
            self.add_decor(table.decor());
            self.add_table(table);
        }
    }

    fn add_table(&mut self, table: &dyn TableLike) {
        let entries = table.iter().filter_map(|(name, _)| table.get_key_value(name));
        entries.for_each(|(key, item)| self.add_entry(key, item));
    }

    fn add_inside(&mut self, value: &Value) {
        if let Value::Array(array) = value {
            for element in array {
                self.add_decor(element.decor());
                self.add_inside(element);
            }
            self.add(text(Some(array.trailing())));
        } else if let Value::InlineTable(table) = value {
            self.add_table(table);
            self.add(text(Some(table.trailing())));
        }
    }
}

/// Rewrites the fields in which `new` differs from `old`. The comments of those that go move above the table.
fn update(table: &mut Table, old: &Edit, new: &Edit) {
    let mut comments = Comments::default();
    let is_changed = old != new;
    for ((name, old), (_, new)) in fields(old).into_iter().zip(fields(new)) {
        // `deleted` overrides `hidden`, so the file may hold a flag that `old` does not show.
        let is_stray_flag = is_changed && new.is_none() && table.get(name).and_then(Item::as_bool) == Some(true);
        if old.as_ref().map(Value::to_string) == new.as_ref().map(Value::to_string) && !is_stray_flag {
            continue;
        }
        match (table.get_mut(name), new) {
            (Some(Item::Value(value)), Some(mut new)) => {
                comments.add_inside(value);
                *new.decor_mut() = value.decor().clone();
                *value = new;
            }
            (_, new) => {
                table.remove_entry(name).inspect(|(key, item)| comments.add_entry(key, item));
                table.extend(new.map(|new| (name, new)));
            }
        }
    }
    prepend_comments(table, &comments);
}

fn prepend_comments(table: &mut Table, comments: &Comments) {
    if !comments.0.is_empty() {
        let prefix = table.decor().prefix().map_or("\n", |prefix| text(Some(prefix)));
        let prefix = format!("{prefix}{}", comments.0);
        table.decor_mut().set_prefix(prefix);
    }
}

/// An edit may have been typed inline, or with dotted keys. It is written under a heading.
fn under_heading(key: &Key, item: Item) -> Table {
    let mut comments = Comments::default();
    if item.is_value() {
        comments.add_entry(key, &item);
    }
    let mut table = item.into_table().unwrap_or_default();
    table.set_dotted(false);
    table.set_implicit(false);
    prepend_comments(&mut table, &comments);
    table
}

fn place(table: &mut Table, position: isize) {
    table.set_position(Some(position));
    table.iter_mut().filter_map(|(_, item)| item.as_table_mut()).for_each(|inner| place(inner, position));
}

/// [Replaces](TomlFile::replace) an edits file. `retargeting` gives the new GUIDs of the edits that it has now.
///
/// Hold the file's [lock](TomlFile::lock) from reading it until this returns.
pub fn write_edits(path: &Path, edits: &Edits, retargeting: &Retargeting) -> Result<(), TextError> {
    let file = TomlFile::read(path)?;
    let old_edits = file.as_ref().map(parse).transpose()?.unwrap_or_default();
    let (header, body) = file.as_ref().map_or((HEADER, ""), TomlFile::header_and_body);
    let mut document: DocumentMut = body.parse().map_err(|error| TextError::new(path, error))?;

    let mut orphans = Comments::default();
    let mut tables = Vec::new();
    let old_document = std::mem::take(document.as_table_mut());
    for (key, item) in old_document.iter().filter_map(|(name, _)| old_document.get_key_value(name)) {
        let old_guid = u64::from_str_radix(key.get(), 16).expect("the file has been checked");
        let guid = retargeting.guid(old_guid);
        if let Some(edit) = edits.get(&guid) {
            let mut table = under_heading(key, item.clone());
            update(&mut table, &old_edits[&old_guid], edit);
            tables.push((guid, table));
        } else {
            orphans.add_entry(key, item);
        }
    }
    let old_edits = retargeting.apply(old_edits);
    for (&guid, edit) in edits.iter().filter(|(guid, _)| !old_edits.contains_key(guid)) {
        let mut table = Table::new();
        table.decor_mut().set_prefix("\n");
        update(&mut table, &Edit::default(), edit);
        tables.push((guid, table));
    }
    // In order of GUID, two people's additions seldom touch the same lines.
    tables.sort_by_key(|&(guid, _)| guid);
    for (position, (guid, mut table)) in (1..).zip(tables) {
        place(&mut table, position);
        document.insert(&format!("{guid:016x}"), Item::Table(table));
    }

    let gap = if orphans.0.is_empty() { "" } else { "\n" };
    TomlFile::replace(path, &format!("{}{document}{gap}{}", header.replace(OUTDATED_LINE, ""), orphans.0))
}
