//! ESRI ASCII grids.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read};

use glam::DVec2;

use super::georeference::{Georeference, checked_size};
use super::plane::Plane;
use super::sidecar;
use super::source::{Failure, Source};
use crate::text::decode_file;

const KEYS: [&str; 10] =
    ["ncols", "nrows", "xllcorner", "yllcorner", "xllcenter", "yllcenter", "cellsize", "dx", "dy", "nodata_value"];

pub(super) fn is_grid(start: &[u8]) -> bool {
    decode_file(start).split_whitespace().next().is_some_and(|word| KEYS.contains(&word.to_ascii_lowercase().as_str()))
}

/// ArcGIS writes decimal commas in countries that use them, and never groups digits.
fn number(line: usize, word: &str) -> Result<f64, String> {
    word.parse()
        .or_else(|_| word.replacen(',', ".", 1).parse())
        .map_err(|_| format!("line {line}: {:?} is not a number", word.chars().take(40).collect::<String>()))
}

pub(super) fn read(source: &mut Source, mut file: BufReader<File>) -> Result<(Plane<f32>, Georeference), Failure> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let text = decode_file(&bytes);
    let lines = (1..).zip(text.trim_end_matches(['\x1a', '\0']).lines());
    let mut words = lines.flat_map(|(line, text)| text.split_whitespace().map(move |word| (line, word))).peekable();

    let mut header = HashMap::new();
    while let Some(key) = words.peek().and_then(|(_, word)| KEYS.into_iter().find(|key| word.eq_ignore_ascii_case(key)))
    {
        let (line, word) = words.nth(1).ok_or_else(|| format!("its header gives {key} no value"))?;
        header.insert(key, number(line, word)?);
    }
    let get = |key: &str| header.get(key).copied().ok_or_else(|| format!("its header has no {key}"));
    let size = checked_size(get("ncols")? as u64, get("nrows")? as u64)?;
    let step = DVec2::new(get("dx").or(get("cellsize"))?, get("dy").or(get("cellsize"))?);
    let west = get("xllcenter").or_else(|_| get("xllcorner").map(|edge| edge + step.x * 0.5))?;
    let south = get("yllcenter").or_else(|_| get("yllcorner").map(|edge| edge + step.y * 0.5))?;
    let void = get("nodata_value").ok();

    let values =
        words.map(|(line, word)| number(line, word).map(|z| if Some(z) == void { f32::NAN } else { z as f32 }));
    let values = values.collect::<Result<Vec<_>, _>>()?;
    if values.len() != size.element_product() as usize {
        return Err(format!("it has {} heights, and its header says {} by {}", values.len(), size.x, size.y).into());
    }
    let north_west = DVec2::new(west, south + step.y * f64::from(size.y - 1));
    let to_map = Georeference::north_up(None, north_west, step).to_map;
    Ok((Plane::new(size, values), Georeference { crs: sidecar::crs(source, &to_map)?, to_map }))
}
