//! The kinds of value in `world.toml`. Each checks itself as it is deserialised, so an error has the value's line.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeInclusive;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer, StrDeserializer};
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use timberline_import::Up;
use timberline_import::features::StoredColumns;
use toml::Value;

use super::types::Pivot;
use crate::error::quoted;
use crate::limits::COORDINATE_M;

/// The end of a message that starts with the key.
pub(super) fn must_be(what: &str, found: &Value) -> String {
    let found = match found {
        Value::Table(_) => "a table".to_owned(),
        Value::String(text) => format!("the text {}", quoted(text)),
        other => other.to_string().chars().take(80).collect(),
    };
    format!("must be {what}, not {found}")
}

pub(super) fn within(value: &Value, range: RangeInclusive<f64>) -> Option<f64> {
    value.as_float().or(value.as_integer().map(|whole| whole as f64)).filter(|number| range.contains(number))
}

pub(super) fn number(value: &Value) -> Option<f64> {
    within(value, -COORDINATE_M..=COORDINATE_M)
}

fn numbers<const N: usize>(value: &Value) -> Option<[f64; N]> {
    value.as_array()?.iter().map(number).collect::<Option<Vec<_>>>()?.try_into().ok()
}

pub(super) fn interval(value: &Value) -> Option<[f64; 2]> {
    numbers(value).filter(|[low, high]| low <= high)
}

pub(super) fn name(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.trim().is_empty()).map(str::to_owned)
}

pub(super) fn choice<T: Copy>(value: &Value, choices: &[(&str, T)]) -> Option<T> {
    let text = value.as_str()?;
    choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|choice| choice.1)
}

fn grid_size(value: &Value) -> Option<[u32; 2]> {
    let edges = numbers(value).or_else(|| Some([number(value)?; 2]))?;
    edges.iter().all(|edge| edge.fract() == 0.0 && *edge >= 2.0).then(|| edges.map(|edge| edge as u32))
}

fn stored_columns(value: &Value) -> Option<StoredColumns> {
    let listed = || value.as_array()?.iter().map(name).collect::<Option<_>>().map(StoredColumns::Named);
    choice(value, &[("all", ())]).map(|()| StoredColumns::All).or_else(listed)
}

/// Declares types that hold a value once `$read` has accepted it.
macro_rules! checked {
    ($($name:ident($inner:ty) $what:expr, $read:expr;)*) => {$(
        #[derive(Clone, Deserialize)]
        #[serde(try_from = "Value")]
        pub(super) struct $name(pub $inner);

        impl TryFrom<Value> for $name {
            type Error = String;

            fn try_from(value: Value) -> Result<Self, String> {
                let read: fn(&Value) -> Option<$inner> = $read;
                read(&value).map(Self).ok_or_else(|| must_be($what, &value))
            }
        }
    )*};
}

macro_rules! ranges {
    ($($name:ident $low:literal $high:literal;)*) => {
        checked! { $($name(f64) &format!("a number from {} to {}", $low, $high), |it| within(it, $low..=$high);)* }
    };
}

ranges! {
    Azimuth -360.0 360.0; CellSize 1.0 16_384.0; Cone 1.0 180.0; CoverRange 1.0 2000.0; Density 0.0 1e6;
    CloudThickness 50.0 1e4; LampSize 0.001 1e3; WaveHeight 0.0 20.0;
    FogBase -1e5 1e5; FogFalloff 0.1 1e6; Fraction 0.0 1.0; Latitude -90.0 90.0; LightRange 0.01 1e5;
    Longitude -180.0 180.0; NonNegative 0.0 1e9; Slope 0.0 90.0;
}

checked! {
    Name(String) "a name in quotes", name;
    TagValue(String) "text in quotes, or a number", |it| name(it).or(number(it).map(|number| number.to_string()));
    Number(f64) "a number within ±1e8", number;
    Positive(f64) "a number above 0, up to 1e8", |it| within(it, 1e-9..=COORDINATE_M);
    Vector([f64; 3]) "a list of 3 numbers", numbers;
    Rectangle([f64; 4]) "a list of 4 numbers", numbers;
    Interval([f64; 2]) "[lowest, highest]", interval;
    GridSize([u32; 2]) "[columns, rows], each a whole number from 2", grid_size;
    Color([f64; 3]) "red, green and blue from 0 to 1",
        |it| numbers(it).filter(|rgb| rgb.iter().all(|part| (0.0..=1.0).contains(part)));
    CrsName(String) "an EPSG code or a PROJ string", |it| name(it).or(it.as_integer().map(|code| code.to_string()));
    Exposure(Option<f64>) "\"auto\" or a number from -20 to 30",
        |it| choice(it, &[("auto", None)]).or(within(it, -20.0..=30.0).map(Some));
    UpAxis(Up) "\"y\" or \"z\"", |it| choice(it, &[("y", Up::Y), ("z", Up::Z)]);
    PivotName(Pivot) "\"origin\" or \"base\" or \"center\"",
        |it| choice(it, &[("origin", Pivot::Origin), ("base", Pivot::Base), ("center", Pivot::Center)]);
    IsBigEndian(bool) "\"little\" or \"big\"", |it| choice(it, &[("little", false), ("big", true)]);
    IsNeutral(bool) "\"agx\" or \"neutral\"", |it| choice(it, &[("agx", false), ("neutral", true)]);
    Delimiter(u8) "\",\" or \";\" or \"\\t\" or \"|\"",
        |it| choice(it, &[(",", b','), (";", b';'), ("\t", b'\t'), ("|", b'|')]);
    AttributeNames(StoredColumns) "\"all\" or a list of columns", stored_columns;
    DecimalMark(u8) "\".\" or \",\"", |it| choice(it, &[(".", b'.'), (",", b',')]);
}

/// A value in a short form or a long one: `heightmap = "a.tif"` or a list, `oak = "oak.glb"` or a table. Unlike an
/// untagged enum, it keeps the lines of the errors within it.
pub(super) enum TextOr<T> {
    Text(Name),
    Other(T),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for TextOr<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Forms<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Forms<T> {
            type Value = TextOr<T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a file's name in quotes")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<TextOr<T>, E> {
                Name::deserialize(StrDeserializer::new(text)).map(TextOr::Text)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<TextOr<T>, A::Error> {
                T::deserialize(SeqAccessDeserializer::new(list)).map(TextOr::Other)
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<TextOr<T>, A::Error> {
                T::deserialize(MapAccessDeserializer::new(table)).map(TextOr::Other)
            }
        }

        input.deserialize_any(Forms(PhantomData))
    }
}

/// A list of tables. `[forests]` counts as a list of one `[[forests]]`.
pub(super) fn tables<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Vec<T>, D::Error> {
    struct Forms<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Forms<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a list of tables")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Vec<T>, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(list))
        }

        fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Vec<T>, A::Error> {
            Ok(vec![T::deserialize(MapAccessDeserializer::new(table))?])
        }
    }

    input.deserialize_any(Forms(PhantomData))
}
