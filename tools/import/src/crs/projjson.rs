//! Coordinate systems in PROJJSON, as GeoParquet has them.

use serde_json::Value;

use super::definition::{Conversion, Definition, Geodetic, unit_in_degrees};
use super::system::{Crs, refusal};
use crate::error::Result;

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn epsg_code(object: &Value) -> Option<u32> {
    let code = &object["id"]["code"];
    let code = code.as_u64().or_else(|| code.as_str()?.parse().ok())?;
    (object["id"]["authority"] == "EPSG").then_some(code as u32)
}

/// In metres or degrees. Those two are written by name alone.
fn unit(unit: &Value) -> f64 {
    let factor = unit["conversion_factor"].as_f64();
    factor.map_or(1.0, |factor| if unit["type"] == "AngularUnit" { unit_in_degrees(factor) } else { factor })
}

/// A bare number, or an object with a value and a unit.
fn measure(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| Some(value["value"].as_f64()? * unit(&value["unit"])))
}

fn axis_unit(system: &Value) -> f64 {
    unit(&system["coordinate_system"]["axis"][0]["unit"])
}

fn geodetic(system: &Value) -> Geodetic {
    let datum = system.get("datum").unwrap_or(&system["datum_ensemble"]);
    let ellipsoid = &datum["ellipsoid"];
    let ellipsoid = measure(&ellipsoid["semi_major_axis"]).or(measure(&ellipsoid["radius"])).map(|semi_major| {
        let from_axes = measure(&ellipsoid["semi_minor_axis"]).map(|semi_minor| semi_major / (semi_major - semi_minor));
        [semi_major, ellipsoid["inverse_flattening"].as_f64().or(from_axes).unwrap_or(0.0)]
    });
    Geodetic {
        codes: [epsg_code(system), epsg_code(datum)],
        datum_name: text(&datum["name"]),
        ellipsoid,
        prime_name: text(&datum["prime_meridian"]["name"]),
        prime_deg: measure(&datum["prime_meridian"]["longitude"]).unwrap_or(0.0),
        shift: Vec::new(),
    }
}

fn conversion(given: &Value) -> Conversion {
    let mut conversion = Conversion { method: text(&given["method"]["name"]), ..Conversion::default() };
    for parameter in given["parameters"].as_array().into_iter().flatten() {
        conversion.set(&text(&parameter["name"]), measure(parameter).unwrap_or(0.0), 1.0, 1.0);
    }
    conversion
}

/// `None` for a local system, which has no place on the globe.
pub(super) fn read(system: &Value) -> Result<Option<Crs>> {
    if let Some(crs) = epsg_code(system).and_then(|code| Crs::from_epsg(code).ok()) {
        return Ok(Some(crs));
    }
    let name = text(&system["name"]);
    let (geodetic, conversion) = match system["type"].as_str().unwrap_or_default() {
        "CompoundCRS" => {
            let heights = system["components"].get(1).map(axis_unit);
            return Ok(read(&system["components"][0])?.map(|crs| crs.with_height_unit(heights)));
        }
        "BoundCRS" => return read(&system["source_crs"]),
        "EngineeringCRS" if axis_unit(system) == 1.0 => return Ok(None),
        "ProjectedCRS" => (geodetic(&system["base_crs"]), Some(conversion(&system["conversion"]))),
        "GeographicCRS" => (geodetic(system), None),
        _ => return Err(refusal(&name, "it is not a map projection")),
    };
    Definition { name, geodetic, conversion, unit: axis_unit(system) }.to_crs().map(Some)
}
