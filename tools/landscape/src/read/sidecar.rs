//! The small files beside a raster that say where it lies: a world file, and a `.prj`.

use std::io::Read;
use std::path::Path;

use glam::DAffine2;

use super::{Failure, extension, open};
use crate::{Crs, Georeference};

fn beside(path: &Path, extension: &str) -> Option<String> {
    let opened =
        [extension.to_owned(), extension.to_uppercase()].into_iter().find_map(|it| open(&path.with_extension(it)).ok());
    let mut bytes = Vec::new();
    opened?.0.take(1 << 16).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

/// What a world file (`.tfw`, `.pgw`, `.jgw`, `.wld`) says, if there is one.
pub(super) fn georeference(
    path: &Path,
    given: Option<Crs>,
    notes: &mut Vec<String>,
) -> Result<Option<Georeference>, Failure> {
    let own = extension(path);
    let short: String = own.chars().take(1).chain(own.chars().last()).chain(['w']).collect();
    let Some((name, text)) =
        [short, own + "w", "wld".into()].into_iter().find_map(|it| Some((it.clone(), beside(path, &it)?)))
    else {
        return Ok(None);
    };
    let numbers: Option<Vec<f64>> = text.split_whitespace().map(|word| word.replace(',', ".").parse().ok()).collect();
    let columns = numbers.and_then(|numbers| numbers.try_into().ok());
    let to_map = DAffine2::from_cols_array(&columns.ok_or_else(|| format!("its .{name} file is not six numbers"))?);
    Ok(Some(Georeference { crs: given.unwrap_or_else(|| crs(path, &to_map, notes)), to_map }))
}

/// The system that a `.prj` names. With none, tiny steps at a place on the globe are degrees, and all else is local.
pub(super) fn crs(path: &Path, to_map: &DAffine2, notes: &mut Vec<String>) -> Crs {
    if let Some(text) = beside(path, "prj") {
        return from_well_known_text(&text).unwrap_or_else(|| {
            notes.push("its .prj names no EPSG code, so its coordinates are taken as the world's own; give [terrain] a crs, such as crs = \"EPSG:32611\"".into());
            Crs::Local
        });
    }
    let on_globe = to_map.translation.x.abs() <= 180.5 && to_map.translation.y.abs() <= 90.5;
    if on_globe && to_map.matrix2.x_axis.length() < 0.02 { Crs::Geographic } else { Crs::Local }
}

fn from_well_known_text(text: &str) -> Option<Crs> {
    let text: String =
        text.to_ascii_uppercase().chars().filter(|c| !c.is_whitespace() && !"\"_".contains(*c)).collect();
    if text.starts_with("GEOGC") {
        return Some(Crs::Geographic);
    }
    // The code of the whole system is the last thing in it. Those of its parts are nested more deeply.
    let code =
        text.strip_suffix("]]").and_then(|rest| rest.rsplit_once("[EPSG,")).and_then(|(_, code)| code.parse().ok());
    // ESRI's dialect has no codes, but its UTM names are regular.
    let utm = || {
        let (datum, rest) = text.split_once("UTMZONE")?;
        let (digits, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        let zone = digits.parse::<u32>().ok().filter(|zone| (1..=60).contains(zone))?;
        let known = [
            ("WGS", 'N', 32600),
            ("WGS", 'S', 32700),
            ("NAD1983", 'N', 26900),
            ("NAD83", 'N', 26900),
            ("ETRS", 'N', 25800),
        ];
        known.into_iter().find(|&(name, half, _)| datum.contains(name) && rest.starts_with(half)).map(|it| it.2 + zone)
    };
    code.or_else(utm).map(Crs::Epsg)
}
