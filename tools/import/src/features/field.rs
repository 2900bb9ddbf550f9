//! What a column can mean.

use std::ops::{Index, IndexMut};

use crate::text::folded;

macro_rules! fields {
    ($($field:ident $names:tt)*) => {
        /// One meaning of a column.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Field { $(#[doc = concat!("The column `", stringify!($field), "`.")] $field),* }

        impl Field {
            /// All of them, in order.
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
    /// Its key under `columns`.
    pub fn name(self) -> &'static str {
        self.names()[0]
    }

    /// The field that has this as one of its usual names.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|field| field.names().contains(&name))
    }

    /// Whether its cells hold one number.
    pub fn is_number(self) -> bool {
        self <= Self::Height && self != Self::LatLon
    }

    /// Whether its cells hold a length.
    pub(super) fn is_length(self) -> bool {
        matches!(self, Self::X | Self::Y | Self::Z | Self::Height)
    }

    /// Whether it is part of the position on the map.
    pub fn is_horizontal(self) -> bool {
        self <= Self::LatLon
    }

    /// Whether a source may give a default for it.
    pub fn has_default(self) -> bool {
        !self.is_horizontal() && self != Self::Id && !(Self::Qx..=Self::Qw).contains(&self)
    }

    /// Whether a footprint has it.
    pub fn applies_to_footprints(self) -> bool {
        matches!(self, Self::Z | Self::Height | Self::Id | Self::Layer | Self::Tag)
    }
}

/// One value for each field.
#[derive(Clone, Copy, Debug, Default)]
pub struct PerField<T>(pub [T; Field::ALL.len()]);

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
    folded(&words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_"))
}

/// A plain header as its name and the unit in brackets after it.
pub(super) fn split_unit(plain: &str) -> (&str, Option<&str>) {
    match plain.strip_suffix([')', ']']).and_then(|rest| rest.rsplit_once(['(', '['])) {
        Some((name, unit)) => (name.trim_end_matches('_'), Some(unit)),
        None => (plain, None),
    }
}
