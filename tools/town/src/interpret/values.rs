//! Reads the values of an element's tags, and notes whether any makes no sense.

use std::cell::Cell;

use glam::{DVec2, Vec3};
use timberline_import::map::{Tags, length_m};

use crate::feature::Color;
use crate::style::CssColor;

const COMPASS: [&str; 16] =
    ["N", "NNE", "NE", "ENE", "E", "ESE", "SE", "SSE", "S", "SSW", "SW", "WSW", "W", "WNW", "NW", "NNW"];

pub(super) struct Values<'a> {
    pub tags: &'a Tags,
    has_odd: Cell<bool>,
}

impl<'a> Values<'a> {
    pub fn new(tags: &'a Tags) -> Self {
        Self { tags, has_odd: Cell::new(false) }
    }

    pub fn has_odd(&self) -> bool {
        self.has_odd.get()
    }

    /// `None` if the tag is missing, or `parse` refuses its value.
    pub fn read<T>(&self, key: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let value = parse(self.tags.get(key)?);
        self.has_odd.set(self.has_odd.get() || value.is_none());
        value
    }

    pub fn is(&self, key: &str, values: &[&str]) -> bool {
        self.tags.get(key).is_some_and(|own| values.iter().any(|value| value.eq_ignore_ascii_case(own)))
    }

    /// Whether it has a value that does not mean no.
    pub fn is_set(&self, key: &str) -> bool {
        self.tags.get(key).is_some() && !self.is(key, &["no", "false", "f", "0"])
    }

    /// In a tunnel, underground or indoors. A passage through a building is on the ground.
    pub fn is_hidden(&self) -> bool {
        self.is_set("tunnel") && !self.is("tunnel", &["building_passage", "covered"])
            || self.is("location", &["underground", "indoor"])
            || self.is_set("indoor")
    }

    /// A length or a count, from 0 to `most`.
    pub fn number(&self, key: &str, most: f64) -> Option<f64> {
        self.read(key, |text| length_m(text).filter(|&number| number <= most))
    }

    /// The same, where 0 stands for no value, as it does in many tables.
    pub fn length_m(&self, key: &str, most_m: f64) -> Option<f64> {
        self.number(key, most_m).filter(|&length_m| length_m >= 0.01)
    }

    /// A unit vector, from degrees clockwise from north or a point of the compass.
    pub fn bearing(&self, key: &str) -> Option<DVec2> {
        let named = || Some(COMPASS.iter().position(|point| self.is(key, &[point]))? as f64 * 22.5);
        let degrees = self.tags.get(key)?.parse().ok().filter(|it: &f64| it.is_finite()).or_else(named)?;
        Some(DVec2::from_angle((90.0 - degrees).to_radians()))
    }

    /// Mappers write "red" for brick and "yellow" for ochre, so a colour is made as dull as paint and stone are.
    pub fn color(&self, stem: &str) -> Option<Color> {
        let parse = |text: &str| CssColor::try_from(text.split(';').next()?.replace([' ', '_', '-'], "")).ok();
        let given = self.read(&format!("{stem}colour"), parse).or_else(|| self.read(&format!("{stem}color"), parse))?;
        let color = Vec3::from(given.0);
        let saturation = 1.0 - color.min_element() / color.max_element().max(1e-6);
        let grey = Vec3::splat(color.element_sum() / 3.0);
        Some(Color((color.lerp(grey, 0.4 * saturation * saturation) * 0.75 + 0.03).into()))
    }
}
