//! Attributes from JSON.

use serde_json::Value;
use timberline_format::Attribute;

/// `None` if the value is null or empty.
pub(crate) fn from_json<'a>(name: &'a str, value: &'a Value) -> Option<Attribute<'a>> {
    match value {
        Value::Null => None,
        Value::String(text) => (!text.is_empty()).then(|| Attribute::text(name, text.into())),
        other => Some(Attribute::literal(name, other.to_string().into())),
    }
}
