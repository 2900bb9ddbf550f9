//! Coordinate systems in well-known text: versions 1 and 2, and ESRI's dialect.

use proj4wkt::parser::{Attribute, Processor, parse};

use super::definition::{Conversion, Definition, Geodetic, plain, unit_in_degrees};
use super::system::{Crs, refusal};
use crate::error::{Error, Result, quoted};

/// Real systems have a few dozen nodes. The parser recurses, so a file of nothing but brackets must not reach it.
const MAX_NODES: usize = 500;

const PROJECTED: &[&str] = &["PROJCS", "PROJCRS", "PROJECTEDCRS"];
const GEOGRAPHIC: &[&str] =
    &["GEOGCS", "GEOGCRS", "GEOGRAPHICCRS", "GEODCRS", "GEODETICCRS", "BASEGEOGCRS", "BASEGEODCRS"];
const VERTICAL: &[&str] = &["VERT_CS", "VERTCS", "VERTCRS", "VERTICALCRS"];
const LOCAL: &[&str] = &["LOCAL_CS", "ENGCRS", "ENGINEERINGCRS"];
const UNIT: &[&str] = &["UNIT", "LENGTHUNIT", "ANGLEUNIT"];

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

    fn child(&self, keywords: &[&str]) -> Option<&Self> {
        self.children.iter().find(|child| child.is(keywords))
    }

    fn name(&self) -> &str {
        self.values.first().unwrap_or(&"")
    }

    fn number(&self, index: usize) -> Option<f64> {
        self.values.get(index)?.parse().ok()
    }

    fn epsg_code(&self) -> Option<u32> {
        match self.child(&["AUTHORITY", "ID"])?.values[..] {
            [authority, code, ..] if authority.eq_ignore_ascii_case("EPSG") => code.parse().ok(),
            _ => None,
        }
    }

    /// In metres or radians. Version 2 may give it with each axis.
    fn unit(&self) -> Option<f64> {
        self.child(UNIT).or_else(|| self.child(&["AXIS"])?.child(UNIT))?.number(1)
    }

    fn parameters(&self) -> impl Iterator<Item = (&Self, f64)> {
        self.children.iter().filter(|child| child.is(&["PARAMETER"])).filter_map(|it| Some((it, it.number(1)?)))
    }

    /// Whether its first two axes point these ways.
    fn has_axes(&self, directions: [&str; 2]) -> bool {
        let axes = self.children.iter().filter(|child| child.is(&["AXIS"]));
        axes.filter_map(|axis| axis.values.get(1)).map(|direction| plain(direction)).eq(directions)
    }
}

fn geodetic(root: &Node, geographic: &Node) -> Geodetic {
    let datum = geographic.child(&["DATUM", "GEODETICDATUM", "TRF", "ENSEMBLE"]);
    let ellipsoid = geographic.find(&["SPHEROID", "ELLIPSOID"]);
    let prime = geographic.child(&["PRIMEM", "PRIMEMERIDIAN"]);
    let listed = geographic.find(&["TOWGS84"]).map(|shift| (0..7).map_while(|index| shift.number(index)).collect());
    Geodetic {
        codes: [geographic.epsg_code(), datum.and_then(Node::epsg_code)],
        datum_name: datum.map_or("", Node::name).to_owned(),
        ellipsoid: ellipsoid.and_then(|it| Some([it.number(1)? * it.unit().unwrap_or(1.0), it.number(2)?])),
        prime_name: prime.map_or("", Node::name).to_owned(),
        prime_deg: prime.and_then(|it| Some(it.number(1)? * it.unit().map_or(1.0, unit_in_degrees))).unwrap_or(0.0),
        shift: listed.or_else(|| root.find(&["ABRIDGEDTRANSFORMATION"]).map(bound_shift)).unwrap_or_default(),
    }
}

/// The shift of a `BOUNDCRS`, as `TOWGS84` would list it.
fn bound_shift(transformation: &Node) -> Vec<f64> {
    let mut shift: Vec<f64> = transformation.parameters().map(|(_, value)| value).collect();
    if let [_, _, _, rotation @ .., scale] = &mut shift[..] {
        *scale = (*scale - 1.0) * 1e6;
        if transformation.child(&["METHOD"]).is_some_and(|method| plain(method.name()).starts_with("coordinateframe")) {
            rotation.iter_mut().for_each(|angle| *angle = -*angle);
        }
    }
    shift
}

fn conversion(projected: &Node, unit_m: f64, unit_deg: f64) -> Conversion {
    let holder = projected.child(&["CONVERSION"]).unwrap_or(projected);
    let method = holder.child(&["PROJECTION", "METHOD"]).map_or("", Node::name);
    let is_turned = plain(method) == "krovak" && projected.has_axes(["east", "north"]);
    let method = if is_turned { "Krovak (North Orientated)" } else { method };
    let mut conversion = Conversion { method: method.to_owned(), ..Conversion::default() };
    for (parameter, value) in holder.parameters() {
        let own = parameter.unit();
        conversion.set(parameter.name(), value, own.unwrap_or(unit_m), own.map_or(unit_deg, unit_in_degrees));
    }
    conversion
}

fn horizontal(root: &Node, system: &Node) -> Result<Crs> {
    if let Some(crs) = system.epsg_code().and_then(|code| Crs::from_epsg(code).ok()) {
        return Ok(crs);
    } else if let Some(&["PROJ4", text]) = system.child(&["EXTENSION"]).map(|extension| &extension.values[..]) {
        return Crs::from_proj_string(text, text);
    } else if system.child(&["CS"]).is_some_and(|it| system.is(GEOGRAPHIC) && plain(it.name()) != "ellipsoidal") {
        return Err(refusal(system.name(), "it is not a map projection"));
    }
    let geographic = system.find(GEOGRAPHIC).ok_or_else(|| refusal(system.name(), "it has no datum"))?;
    let unit_deg = geographic.unit().map_or(1.0, unit_in_degrees);
    let unit = if system.is(PROJECTED) { system.unit().unwrap_or(1.0) } else { unit_deg };
    let conversion = system.is(PROJECTED).then(|| conversion(system, unit, unit_deg));
    Definition { name: system.name().to_owned(), geodetic: geodetic(root, geographic), conversion, unit }.to_crs()
}

/// `None` for a local system in metres, which has no place on the globe.
pub(super) fn read(text: &str) -> Result<Option<Crs>> {
    // ESRI writes a compound system as two, side by side.
    let wrapped = format!("ROOT[{}]", text.replace("]VERTCS", "],VERTCS"));
    let root = (text.matches('[').count() <= MAX_NODES).then(|| parse(&wrapped, &Node::default()).ok()).flatten();
    let malformed = || {
        Error::new(format!("{} is not a coordinate system in well-known text; it may be cut off", quoted(text)))
            .with_hint("name the system with `crs`, such as crs = \"EPSG:32611\"")
    };
    let root = root.ok_or_else(malformed)?;
    let source = root.find(&["SOURCECRS"]).unwrap_or(&root);
    if let Some(derived) = source.find(&["DERIVINGCONVERSION", "GEOCCS", "FITTED_CS"]) {
        return Err(refusal(derived.name(), "it is not a map projection"));
    } else if let Some(system) = source.find(PROJECTED).or_else(|| source.find(GEOGRAPHIC)) {
        return Ok(Some(horizontal(&root, system)?.with_height_unit(root.find(VERTICAL).and_then(Node::unit))));
    }
    match source.find(LOCAL) {
        Some(local) if local.unit().is_none_or(|unit_m| unit_m == 1.0) => Ok(None),
        Some(local) => Err(refusal(local.name(), "it is a local system whose unit is not the metre")),
        None => Err(malformed()),
    }
}
