//! Errors in `world.toml`, with their line and a hint.

use std::path::Path;

use serde_path_to_error::Segment;

use crate::Error;
use crate::error::quoted;

pub(super) fn location(text: &str, offset: usize) -> String {
    let before = &text[..text.floor_char_boundary(offset)];
    let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
    format!("line {}, column {column}", before.matches('\n').count() + 1)
}

pub(super) fn missing_file(path: &Path, cause: &std::io::Error) -> Error {
    let error = Error::new(format!("cannot read {}: {cause}", path.display()));
    let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
    let names =
        std::fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|it| it.file_name().into_string().ok());
    let wanted = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    match names.filter(|name| strsim::damerau_levenshtein(&name.to_lowercase(), &wanted) <= 2).min() {
        Some(near) => error.with_hint(format!("did you mean {}?", quoted(&near))),
        None => error.with_hint("paths are relative to world.toml"),
    }
}

pub(super) fn syntax_error(text: &str, cause: &toml::de::Error) -> Error {
    let offset = text.floor_char_boundary(cause.span().unwrap_or_default().start);
    let start = text[..offset].rfind('\n').map_or(0, |end| end + 1);
    let line = text[start..].lines().next().unwrap_or_default();
    let error = Error::new(format!("{}, in `{}`", cause.message(), line.trim().chars().take(100).collect::<String>()));
    let error = error.at(location(text, offset));
    if line.contains(['“', '”', '‘', '’']) {
        error.with_hint("use straight quotes")
    } else if line.contains('\\') {
        error.with_hint("write paths with forward slashes, or in single quotes")
    } else if line.contains('\u{a0}') {
        error.with_hint("the line holds a no-break space; type it again")
    } else {
        error
    }
}

/// Rewords one of serde's messages around the key that it is about, and suggests the nearest key for an unknown one.
pub(super) fn schema_error(text: &str, cause: &serde_path_to_error::Error<toml::de::Error>) -> Error {
    // `Spanned` adds private keys to the path.
    let mut keys = cause.path().iter().rev().filter_map(|segment| match segment {
        Segment::Map { key } if !key.starts_with("$__") => Some(key.as_str()),
        _ => None,
    });
    let key = keys.next().unwrap_or_default();
    // The path does not show a `Spanned` key, only the table that it is in.
    let is_entry = cause.path().iter().any(|segment| matches!(segment, Segment::Unknown));
    let message = cause.inner().message();
    let error = if let Some((unknown, known)) =
        message.strip_prefix("unknown field `").and_then(|rest| rest.rsplit_once("`, expected "))
    {
        let within = keys.next().map_or_else(String::new, |table| format!(" in `{table}`"));
        Error::new(format!("unknown key {}{within}", quoted(unknown)))
            .suggest(unknown, known.split('`').skip(1).step_by(2))
    } else if let Some(missing) = message.strip_prefix("missing field ") {
        Error::new(format!("`{key}` needs the key {missing}"))
    } else if let Some((found, wanted)) =
        message.strip_prefix("invalid type: ").and_then(|rest| rest.rsplit_once(", expected "))
    {
        Error::new(format!(
            "`{key}` must be {}, not {found:.80}",
            if wanted == "i64" { "a whole number" } else { wanted }
        ))
    } else if is_entry {
        Error::new(format!("each value in `{key}` {message}"))
    } else {
        Error::new(format!("`{key}` {message}"))
    };
    error.at(location(text, cause.inner().span().unwrap_or_default().start))
}
