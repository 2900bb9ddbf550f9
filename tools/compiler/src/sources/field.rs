//! What a column can mean, and which column means what.

use std::ops::{Index, IndexMut};

use crate::config::SourceConfig;

macro_rules! fields {
    ($($field:ident $names:tt)*) => {
        /// One meaning of a column.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum Field { $($field),* }

        impl Field {
            pub const ALL: [Self; [$(Self::$field),*].len()] = [$(Self::$field),*];

            /// The headers that stand for it without being named under `columns`. The first is its key there.
            fn names(self) -> &'static [&'static str] {
                match self { $(Self::$field => &$names),* }
            }
        }
    };
}

fields! {
    X ["x"] Y ["y"] Lon ["lon", "long", "lng", "longitude"] Lat ["lat", "latitude"] LatLon ["latlon"] Z ["z"]
    Yaw ["yaw"] Pitch ["pitch"] Roll ["roll"] Qx ["qx"] Qy ["qy"] Qz ["qz"] Qw ["qw"]
    Scale ["scale"] ScaleX ["scale_x"] ScaleY ["scale_y"] ScaleZ ["scale_z"] Height ["height"]
    Model ["model"] Id ["id"] Layer ["layer"] Tag ["tag"]
}

impl Field {
    pub fn name(self) -> &'static str {
        self.names()[0]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|field| field.names().contains(&name))
    }

    pub fn is_number(self) -> bool {
        self <= Self::Height && self != Self::LatLon
    }

    pub fn is_horizontal(self) -> bool {
        self <= Self::LatLon
    }

    pub fn has_default(self) -> bool {
        !self.is_horizontal() && self != Self::Id && !(Self::Qx..=Self::Qw).contains(&self)
    }

    pub fn applies_to_footprints(self) -> bool {
        matches!(self, Self::Z | Self::Height | Self::Id | Self::Layer | Self::Tag)
    }
}

/// One value for each field.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct PerField<T>(pub [T; Field::ALL.len()]);

impl<T> Index<Field> for PerField<T> {
    type Output = T;

    #[inline]
    fn index(&self, field: Field) -> &T {
        &self.0[field as usize]
    }
}

impl<T> IndexMut<Field> for PerField<T> {
    #[inline]
    fn index_mut(&mut self, field: Field) -> &mut T {
        &mut self.0[field as usize]
    }
}

/// A header without its case, padding and word separators.
pub(super) fn plain(header: &str) -> String {
    let trimmed =
        header.trim_matches(|c: char| c.is_whitespace() || matches!(c, '#' | '*' | ':' | '\u{feff}' | '\u{200b}'));
    let words = trimmed.split(|c: char| c.is_whitespace() || c == '_' || c == '-');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_").to_lowercase()
}

/// A plain header as its name and the unit in brackets after it.
pub(super) fn split_unit(plain: &str) -> (&str, Option<&str>) {
    match plain.strip_suffix([')', ']']).and_then(|rest| rest.rsplit_once(['(', '['])) {
        Some((name, unit)) => (name.trim_end_matches('_'), Some(unit)),
        None => (plain, None),
    }
}

/// The fields that a header stands for in a source.
pub(super) fn meanings(header: &str, source: &SourceConfig) -> Vec<Field> {
    let header = plain(header);
    let (name, unit) = split_unit(&header);
    let is_usual = |unit| matches!(unit, "m" | "metres" | "meters" | "deg" | "degrees" | "°");
    let name = if unit.is_none_or(is_usual) { name } else { &header };
    let named = source.columns.iter().filter(|(_, column)| [name, &header].contains(&plain(column).as_str()));
    let mut fields: Vec<_> = named.map(|(&field, _)| field).collect();
    if fields.is_empty() {
        fields.extend(Field::named(name).filter(|field| !source.columns.contains_key(field)));
    }
    fields
}
