//! The rules that say what tags mean. `style.toml` has the built-in ones, and describes every key.

use std::collections::BTreeMap;

use serde::Deserialize;
use timberline_import::error::quoted;
use timberline_import::map::Tags;
use timberline_import::srgb::from_srgb;
use timberline_import::{Error, Result};

use crate::feature::{Color, Facade, RoofShape, Traffic};

/// A number from `LEAST` to `MOST` hundredths.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "f64")]
pub(crate) struct Within<const LEAST: u32, const MOST: u32>(pub f64);

impl<const LEAST: u32, const MOST: u32> TryFrom<f64> for Within<LEAST, MOST> {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        let [least, most] = [LEAST, MOST].map(|hundredths| f64::from(hundredths) / 100.0);
        (least..=most)
            .contains(&number)
            .then_some(Self(number))
            .ok_or(format!("{number} is not from {least} to {most}"))
    }
}

/// A width or a height.
pub(crate) type Size = Within<1, 100_000>;

/// A colour as CSS has them.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct CssColor(pub Color);

impl TryFrom<String> for CssColor {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let [red, green, blue, _] =
            csscolorparser::parse(&text).map_err(|_| format!("{} is no colour", quoted(&text)))?.to_rgba8();
        Ok(Self(Color([red, green, blue].map(from_srgb))))
    }
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a tag's value is text in quotes, or a list of those")]
enum Values {
    One(String),
    Any(Vec<String>),
}

/// Keys, each with the values that it may have.
#[derive(Debug, Default, Deserialize)]
pub(crate) struct Condition(BTreeMap<String, Values>);

impl Condition {
    fn each<'a>(&'a self, tags: &'a Tags) -> impl Iterator<Item = bool> + 'a {
        self.0.iter().map(|(key, values)| {
            let values = match values {
                Values::One(value) => std::slice::from_ref(value),
                Values::Any(values) => values,
            };
            let is_one = |own: &str| {
                values
                    .iter()
                    .any(|it| if it == "*" { !own.eq_ignore_ascii_case("no") } else { it.eq_ignore_ascii_case(own) })
            };
            tags.get(key).is_some_and(|own| own.split(';').any(|own| is_one(own.trim())))
        })
    }
}

/// Declares lists of rules. Each rule has `match` and `unless` beside its own keys.
macro_rules! rules {
    ($($list:ident: $rule:ident { $($(#[$attribute:meta])* $field:ident: $type:ty,)* })*) => {
        $(
            #[derive(Debug, Deserialize)]
            #[serde(deny_unknown_fields)]
            pub(crate) struct $rule {
                #[serde(rename = "match")]
                all_of: Condition,
                #[serde(default)]
                unless: Condition,
                $($(#[$attribute])* pub $field: $type,)*
            }

            impl $rule {
                fn applies(&self, tags: &Tags) -> bool {
                    self.all_of.each(tags).all(|it| it) && !self.unless.each(tags).any(|it| it)
                }
            }
        )*

        /// What tags mean.
        #[derive(Debug, Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Style {
            pub(crate) surfaces: BTreeMap<String, SurfaceRule>,
            pub(crate) materials: BTreeMap<String, CssColor>,
            /// What grows on land, by name.
            pub plantings: BTreeMap<String, Planting>,
            $($list: Vec<$rule>,)*
        }

        impl Style {
            /// Whether any rule applies to an element with these tags.
            pub fn wants(&self, tags: &Tags) -> bool {
                $(self.$list(tags).is_some())||*
            }

            $(
                /// The first that applies.
                pub(crate) fn $list(&self, tags: &Tags) -> Option<&$rule> {
                    self.$list.iter().find(|rule| rule.applies(tags))
                }
            )*
        }
    };
}

rules! {
    buildings: BuildingRule {
        levels: Option<[Within<0, 30_000>; 2]>,
        roof: Option<RoofShape>,
        #[serde(default)] facade: Facade,
        #[serde(default)] colors: Vec<CssColor>,
        #[serde(default)] canopy: bool,
        #[serde(default)] part: bool,
    }
    ways: WayRule {
        class: Traffic,
        width: Size,
        surface: String,
        #[serde(default)] rank: u8,
        #[serde(default)] sidewalk: Within<0, 2000>,
        #[serde(default)] lanes: u8,
        #[serde(default)] stripes: bool,
        gauge: Option<Size>,
        #[serde(default)] sleepers: bool,
    }
    plazas: PlazaRule { class: Traffic, surface: String, }
    lakes: LakeRule { #[serde(default)] flows: bool, basin: Option<CssColor>, }
    rivers: RiverRule { width: Size, }
    coasts: CoastRule {}
    barriers: BarrierRule { height: Size, width: Size, color: CssColor, #[serde(default)] fence: bool, }
    objects: ObjectRule {
        model: String,
        height: Option<[Size; 2]>,
        #[serde(default)] faces_way: bool,
        spacing: Option<Within<10, 100_000>>,
    }
    land: LandRule {
        #[serde(default)] color: CssColor,
        #[serde(default)] opacity: Within<0, 100>,
        #[serde(default)] grows: Vec<String>,
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SurfaceRule {
    pub color: CssColor,
    #[serde(default)]
    pub slabs: bool,
}

/// A forest or a ground cover that grows where a map says.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Planting {
    species: BTreeMap<String, Within<1, 100_000_000>>,
    density: Within<1, 100_000_000>,
    range: Option<Within<100, 200_000>>,
}

impl Planting {
    /// Its models with their weights.
    pub fn species(&self) -> impl Iterator<Item = (&str, f64)> {
        self.species.iter().map(|(model, weight)| (model.as_str(), weight.0))
    }

    /// Its plants to a hectare.
    pub fn density_per_ha(&self) -> f64 {
        self.density.0
    }

    /// For ground cover, the distance at which it ends.
    pub fn range_m(&self) -> Option<f64> {
        self.range.map(|range| range.0)
    }
}

impl Style {
    /// The text of the built-in style.
    pub const BUILT_IN: &str = include_str!("style.toml");

    /// Reads a style's text.
    pub fn parse(text: &str) -> Result<Self> {
        let style: Self = toml::from_str(text).map_err(|error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start).min(text.len())];
            Error::new(error.message()).at(format!("line {}", before.split(|&byte| byte == b'\n').count()))
        })?;
        let surfaces = style.ways.iter().map(|rule| &rule.surface).chain(style.plazas.iter().map(|rule| &rule.surface));
        require(surfaces, &style.surfaces, "surfaces")?;
        require(style.land.iter().flat_map(|rule| &rule.grows), &style.plantings, "plantings")?;
        match style.plantings.iter().find(|(_, planting)| planting.species.is_empty()) {
            Some((name, _)) => Err(Error::new(format!("the planting {} has no species", quoted(name)))),
            None => Ok(style),
        }
    }

    /// Every model that it names.
    pub fn models(&self) -> impl Iterator<Item = &str> {
        let planted = self.plantings.values().flat_map(|planting| planting.species.keys());
        self.objects.iter().map(|rule| &rule.model).chain(planted).map(String::as_str)
    }
}

/// Fails unless a table has all these names.
fn require<'a, T>(mut names: impl Iterator<Item = &'a String>, known: &BTreeMap<String, T>, table: &str) -> Result<()> {
    names.find(|name| !known.contains_key(*name)).map_or(Ok(()), |name| {
        Err(Error::new(format!("{} is not under [{table}]", quoted(name)))
            .suggest(name, known.keys().map(String::as_str)))
    })
}
