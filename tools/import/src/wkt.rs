//! Coordinate systems in well-known text, as a `.prj` file has them.

use proj4wkt::parser::{Attribute, Processor, parse};

use crate::crs::Crs;
use crate::error::{Result, bail, quoted};

/// Real systems have a few dozen nodes. The parser recurses, so a file of nothing but brackets must not reach it.
const MAX_NODES: usize = 500;

/// Parts of the names of datums that lie within two metres of WGS84.
const WGS84_DATUMS: [&str; 8] = [
    "WGS84",
    "WGS1984",
    "WORLDGEODETICSYSTEM1984",
    "NAD83",
    "NAD1983",
    "NORTHAMERICAN1983",
    "NORTHAMERICANDATUM1983",
    "ETRS",
];

/// A keyword and what its brackets hold.
#[derive(Default)]
struct Node<'a> {
    keyword: &'a str,
    values: Vec<&'a str>,
    children: Vec<Node<'a>>,
}

impl<'a> Processor<'a> for Node<'a> {
    type Err = std::io::Error;
    type Output = Self;

    fn process<I: Iterator<Item = Attribute<'a, Self>>>(
        &self,
        keyword: &'a str,
        _: usize,
        all: I,
    ) -> std::io::Result<Self> {
        let mut node = Self { keyword, ..Self::default() };
        for attribute in all {
            match attribute {
                Attribute::Quoted(value) | Attribute::Number(value) | Attribute::Label(value) => {
                    node.values.push(value)
                }
                Attribute::Keyword(_, child) => node.children.push(child),
            }
        }
        Ok(node)
    }
}

impl Node<'_> {
    fn is(&self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| keyword.eq_ignore_ascii_case(self.keyword))
    }

    fn find(&self, keywords: &[&str]) -> Option<&Self> {
        if self.is(keywords) { Some(self) } else { self.children.iter().find_map(|child| child.find(keywords)) }
    }

    fn epsg_code(&self) -> Option<u32> {
        match self.children.iter().find(|child| child.is(&["AUTHORITY", "ID"]))?.values[..] {
            [authority, code, ..] if authority.eq_ignore_ascii_case("EPSG") => code.parse().ok(),
            _ => None,
        }
    }

    fn is_on_wgs84(&self) -> bool {
        let name = self.find(&["DATUM", "GEODETICDATUM", "ENSEMBLE"]).and_then(|datum| datum.values.first());
        let name: String = name.unwrap_or(&"").to_uppercase().chars().filter(char::is_ascii_alphanumeric).collect();
        name.starts_with("EUROPEANTERRESTRIAL") || WGS84_DATUMS.iter().any(|datum| name.contains(datum))
    }
}

/// What a `.prj` file says.
pub(crate) enum Wkt {
    Known(Crs),
    /// Longitude and latitude on a datum whose shift to WGS84 is not applied.
    OtherDegrees,
    /// A local system, or a projection with no EPSG code on such a datum.
    Unknown,
}

pub(crate) fn read(text: &str) -> Result<Wkt> {
    let root = (text.matches('[').count() <= MAX_NODES).then(|| parse(text, &Node::default()).ok()).flatten();
    let Some(root) = root else { return Ok(Wkt::Unknown) };
    if let Some(projected) = root.find(&["PROJCS", "PROJCRS", "PROJECTEDCRS"]) {
        if let Some(code) = projected.epsg_code() {
            return Crs::from_epsg(code).map(Wkt::Known);
        } else if !projected.is_on_wgs84() && projected.find(&["TOWGS84"]).is_none() {
            return Ok(Wkt::Unknown);
        }
        return match proj4wkt::wkt_to_projstring(text) {
            Ok(definition) => Crs::parse(&definition).map(Wkt::Known),
            Err(cause) => {
                bail!("cannot use the coordinate system {}: {cause}", quoted(projected.values.first().unwrap_or(&"")))
            }
        };
    }
    Ok(match root.find(&["GEOGCS", "GEOGCRS", "GEOGRAPHICCRS", "GEODCRS"]) {
        Some(geographic) if geographic.is_on_wgs84() => Wkt::Known(Crs::lon_lat()),
        Some(_) => Wkt::OtherDegrees,
        None => Wkt::Unknown,
    })
}
