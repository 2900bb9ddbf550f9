//! Tells apart the ways in which a coordinate system is written.

use std::collections::HashMap;

use super::definition::{Conversion, Definition, Geodetic};
use super::system::{Crs, height_unit_of, refusal};
use super::{projjson, wkt};
use crate::error::{Error, Result, quoted};

impl Crs {
    /// Takes `EPSG:3003`, a compound `EPSG:25832+5783`, their URNs and URLs, the bare number, a PROJ string, WKT or
    /// PROJJSON.
    pub fn parse(text: &str) -> Result<Self> {
        read_declared(text)?.ok_or_else(|| refusal(text, "it has no place on the globe"))
    }
}

/// The system that a file declares; `None` for a local one in metres.
pub(crate) fn read_declared(text: &str) -> Result<Option<Crs>> {
    let text = text.trim_matches(|letter: char| letter.is_whitespace() || matches!(letter, '\0' | '\x1a'));
    let upper = text.to_uppercase();
    if text.starts_with('+') {
        Crs::from_proj_string(text, text).map(Some)
    } else if text.starts_with('{') {
        projjson::read(&serde_json::from_str(text).map_err(|cause| refusal(text, cause))?)
    } else if text.contains('[') {
        wkt::read(text)
    } else if upper.starts_with("PROJECTION") {
        arc_info(&upper).map(Some)
    } else {
        by_code(text, &upper).map(Some)
    }
}

fn by_code(text: &str, upper: &str) -> Result<Crs> {
    let named =
        [("CRS84", 4326), ("CRS84H", 4326), ("WGS84", 4326), ("WGS 84", 4326), ("CRS83", 4269), ("CRS27", 4267)];
    if let Some(&(_, code)) = named.iter().find(|(name, _)| upper.ends_with(name)) {
        return Crs::from_epsg(code);
    }
    // URNs and URLs also hold the registry's version, such as 6.12 or 0, and number the parts of a compound system.
    let words = upper.split([':', '/', ' ', '+', ',', '&', '=', '?', '#']);
    let codes: Vec<u32> = words.filter_map(|word| word.parse().ok()).filter(|&code| code >= 1000).collect();
    let is_esri = upper.contains("ESRI");
    let is_coded = upper.contains("EPSG") || is_esri || text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'+');
    let horizontal = |code| match code {
        102_100 | 102_113 | 900_913 => Crs::from_epsg(3857),
        32_768.. if is_esri => Err(refusal(text, "ESRI's own codes are not known; its well-known text is")),
        _ => Crs::from_epsg(code),
    };
    match codes[..] {
        [code] if is_coded => horizontal(code),
        [code, heights] if is_coded => {
            let unit_m = height_unit_of(heights)
                .ok_or_else(|| refusal(text, format!("{heights} is not a system of heights")))?;
            Ok(horizontal(code)?.with_height_unit(Some(unit_m)))
        }
        _ => Err(Error::new(format!("{} is not a coordinate system", quoted(text)))
            .with_hint("give an EPSG code such as \"EPSG:3003\", a PROJ string, or well-known text")),
    }
}

/// The keys and values that ArcInfo writes beside its grids.
fn arc_info(text: &str) -> Result<Crs> {
    let pairs = text.lines().filter_map(|line| line.trim().split_once(char::is_whitespace));
    let keys: HashMap<&str, &str> = pairs.map(|(key, value)| (key, value.trim())).collect();
    let get = |key| keys.get(key).copied().unwrap_or_default();
    let unit = if get("UNITS") == "FEET" { 1200.0 / 3937.0 } else { 1.0 };
    let conversion = match (get("PROJECTION"), get("ZONE").parse::<i32>()) {
        ("GEOGRAPHIC", _) if matches!(get("UNITS"), "DD" | "") => None,
        ("UTM", Ok(zone)) => {
            Some(Conversion::utm(zone.unsigned_abs(), zone < 0 || get("YSHIFT").starts_with("10000000")))
        }
        (other, _) => return Err(refusal(other, "of ArcInfo's projections, only UTM and GEOGRAPHIC are supported")),
    };
    let known = [("WGS84", 4326), ("NAD83", 4269), ("NAD27", 4267), ("ETRS89", 4258), ("GDA94", 4283), ("ED50", 4230)];
    let code = known.into_iter().find(|&(name, _)| name == get("DATUM")).map(|(_, code)| code);
    let geodetic = Geodetic { codes: [code, None], datum_name: get("DATUM").to_owned(), ..Geodetic::default() };
    let crs =
        Definition { name: format!("{} {}", get("PROJECTION"), get("DATUM")), geodetic, conversion, unit }.to_crs()?;
    Ok(crs.with_height_unit((get("ZUNITS") == "FEET").then_some(0.3048)))
}
