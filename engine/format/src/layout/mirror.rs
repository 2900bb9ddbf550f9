//! Conversions between a public type and the private type that defines its bytes.

use std::collections::BTreeMap;
use std::ops::Range;

/// The stored form of a `T`.
pub(crate) trait Mirror<T> {
    fn store(value: &T) -> Self;
    fn load(self) -> T;
}

/// Declares stored structs, each with the fields of its public type. If the public type gains a field, this stops
/// compiling, so a layout never changes by accident.
macro_rules! mirror_structs {
    ($(struct $name:ident for $public:path { $($field:ident: $stored:ty),* $(,)? })*) => {$(
        #[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
        pub(crate) struct $name {
            $(pub $field: $stored),*
        }

        impl Mirror<$public> for $name {
            fn store(value: &$public) -> Self {
                Self { $($field: Mirror::store(&value.$field)),* }
            }

            fn load(self) -> $public {
                $public { $($field: Mirror::load(self.$field)),* }
            }
        }
    )*};
}

/// Declares stored enums without fields. A variant is stored as its index, so a new one goes last.
macro_rules! mirror_enums {
    ($(enum $name:ident for $public:ty { $($variant:ident),* $(,)? })*) => {$(
        #[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
        pub(crate) enum $name {
            $($variant),*
        }

        impl Mirror<$public> for $name {
            fn store(value: &$public) -> Self {
                match value {
                    $(<$public>::$variant => Self::$variant),*
                }
            }

            fn load(self) -> $public {
                match self {
                    $(Self::$variant => <$public>::$variant),*
                }
            }
        }
    )*};
}

/// Declares types that are stored as they are.
macro_rules! mirror_plain {
    ($($plain:ty),*) => {$(
        impl Mirror<$plain> for $plain {
            fn store(value: &Self) -> Self {
                value.clone()
            }

            fn load(self) -> Self {
                self
            }
        }
    )*};
}

pub(super) use {mirror_enums, mirror_plain, mirror_structs};

mirror_plain!(bool, u8, u16, u32, i32, u64, f32, f64, String, Range<u32>);

impl<T, M: Mirror<T>> Mirror<Option<T>> for Option<M> {
    fn store(value: &Option<T>) -> Self {
        value.as_ref().map(M::store)
    }

    fn load(self) -> Option<T> {
        self.map(M::load)
    }
}

impl<T, M: Mirror<T>> Mirror<Vec<T>> for Vec<M> {
    fn store(value: &Vec<T>) -> Self {
        value.iter().map(M::store).collect()
    }

    fn load(self) -> Vec<T> {
        self.into_iter().map(M::load).collect()
    }
}

impl<T, M: Mirror<T>, const N: usize> Mirror<[T; N]> for [M; N] {
    fn store(value: &[T; N]) -> Self {
        value.each_ref().map(M::store)
    }

    fn load(self) -> [T; N] {
        self.map(M::load)
    }
}

impl<T, U, M: Mirror<T>, N: Mirror<U>> Mirror<(T, U)> for (M, N) {
    fn store(value: &(T, U)) -> Self {
        (M::store(&value.0), N::store(&value.1))
    }

    fn load(self) -> (T, U) {
        (self.0.load(), self.1.load())
    }
}

impl<T, M: Mirror<T>> Mirror<BTreeMap<u64, T>> for BTreeMap<u64, M> {
    fn store(value: &BTreeMap<u64, T>) -> Self {
        value.iter().map(|(&key, value)| (key, M::store(value))).collect()
    }

    fn load(self) -> BTreeMap<u64, T> {
        self.into_iter().map(|(key, value)| (key, value.load())).collect()
    }
}
