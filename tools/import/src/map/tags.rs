//! Tags, and the lengths that mappers type into them.

use serde::{Deserialize, Serialize};

use crate::units::length_unit_m;

/// Keys with their values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tags(pub Vec<(String, String)>);

impl Tags {
    /// The first value of a key in any letter case, without padding, unless it is empty.
    pub fn get(&self, key: &str) -> Option<&str> {
        let own = self.0.iter().filter(|(own, _)| own.eq_ignore_ascii_case(key));
        own.map(|(_, value)| value.trim()).find(|value| !value.is_empty())
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Tags {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}

/// A length such as `12`, `12,5 m`, `40'` or `6'3"`, in metres if it has no unit. Of several, as in `3;4` or `3-4`, the greatest.
pub fn length_m(text: &str) -> Option<f64> {
    let one = |text: &str| {
        let mut rest = text.trim().trim_start_matches(['~', '≈', '<', '>']).trim_start();
        let mut sum_m = None;
        while !rest.is_empty() {
            let is_of_number = |letter: char| letter.is_ascii_digit() || matches!(letter, '.' | ',');
            let (number, after) = rest.split_at(rest.find(|letter| !is_of_number(letter)).unwrap_or(rest.len()));
            let (unit, after) =
                after.split_at(after.find(|letter: char| letter.is_ascii_digit()).unwrap_or(after.len()));
            let unit_m = match unit.trim() {
                "" if sum_m.is_none() && after.is_empty() => 1.0,
                // Inches may go without their sign after feet, or have two apostrophes for it.
                "" | "''" if after.is_empty() => 0.0254,
                "’" => 0.3048,
                unit => length_unit_m(unit)?,
            };
            *sum_m.get_or_insert(0.0) += number.replace(',', ".").parse::<f64>().ok()? * unit_m;
            rest = after;
        }
        sum_m
    };
    text.split([';', '-', '–']).map(one).try_fold(0.0, |most: f64, length_m| Some(most.max(length_m?)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn lengths_are_read_as_mappers_type_them() {
        let right =
            [("12", 12.0), ("12 m", 12.0), ("12,5m", 12.5), ("40'", 12.192), ("40 ft", 12.192), ("6'3\"", 1.905)];
        for (text, metres) in right.into_iter().chain([("3;4", 4.0), ("3 - 4", 4.0), ("~9", 9.0), ("6' 3", 1.905)]) {
            assert!((super::length_m(text).unwrap() - metres).abs() < 1e-9, "{text}");
        }
        for text in ["", "tall", "-5", "3 4", "12 furlongs", "1e9", "NaN", "1.2.3"] {
            assert_eq!(super::length_m(text), None, "{text}");
        }
    }
}
