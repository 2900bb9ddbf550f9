//! The small files beside a raster that say where it lies: a world file, a `.prj`, and GDAL's `.aux.xml` and `.msk`.

use std::path::{Path, PathBuf};

use glam::{DAffine2, DVec2};

use super::georeference::Georeference;
use super::source::Source;
use crate::crs::{Crs, read_declared};
use crate::error::{Error, Result};
use crate::inputs::{Inputs, extension};

const MAX_BYTES: u64 = 1 << 20;

/// For `a.png`: `pgw`, `pngw` and `wld`.
fn world_file_extensions(raster: &Path) -> [String; 3] {
    let own = extension(raster);
    [own.chars().take(1).chain(own.chars().last()).chain(['w']).collect(), own + "w", "wld".into()]
}

/// GDAL adds to a raster's whole name.
fn after_own(raster: &Path, suffix: &str) -> [String; 1] {
    [format!("{}.{suffix}", raster.extension().unwrap_or_default().to_string_lossy())]
}

/// Records a raster's sidecars in `inputs`, without reading the raster.
pub fn note_sidecars(raster: &Path, inputs: &Inputs) {
    let others = [["prj".into()], after_own(raster, "aux.xml"), after_own(raster, "msk")];
    for extensions in others.iter().map(|it| &it[..]).chain([&world_file_extensions(raster)[..]]) {
        let _ = inputs.sidecar(raster, extensions);
    }
}

fn read(source: &Source, extensions: &[String]) -> Result<Option<(PathBuf, String)>> {
    let Some(path) = source.inputs.sidecar(source.path, extensions)? else { return Ok(None) };
    let text = source.inputs.read_text(&path, MAX_BYTES)?;
    Ok(Some((path, text)))
}

pub(super) fn has_world_file(source: &Source) -> bool {
    !matches!(source.inputs.sidecar(source.path, &world_file_extensions(source.path)), Ok(None))
}

/// The TIFF file that says which samples count, if there is one.
pub(super) fn mask_file(source: &Source) -> Result<Option<PathBuf>> {
    source.inputs.sidecar(source.path, &after_own(source.path, "msk"))
}

/// The attributes and the text of each element of this name, in the flat XML that GDAL writes.
pub(super) fn elements<'a>(xml: &'a str, name: &str) -> Vec<(&'a str, String)> {
    let found = xml.split('<').filter_map(|element| element.strip_prefix(name)?.split_once('>'));
    let found = found.filter(|(attributes, _)| attributes.is_empty() || attributes.starts_with(' '));
    found.map(|(attributes, text)| (attributes, text.trim().replace("&quot;", "\"").replace("&amp;", "&"))).collect()
}

/// The text of an element of the `.aux.xml`.
fn auxiliary(source: &Source, name: &str) -> Result<Option<(PathBuf, String)>> {
    let file = read(source, &after_own(source.path, "aux.xml"))?;
    Ok(file.and_then(|(path, xml)| Some((path, elements(&xml, name).into_iter().next()?.1))))
}

fn six_numbers<'a>(words: impl Iterator<Item = &'a str>, path: &Path) -> Result<[f64; 6]> {
    let numbers: Option<Vec<f64>> = words.map(|word| word.trim().replace(',', ".").parse().ok()).collect();
    numbers.and_then(|numbers| numbers.try_into().ok()).ok_or_else(|| Error::new("it is not six numbers").in_file(path))
}

/// What a world file or the `.aux.xml` says, if there is one.
pub(super) fn georeference(source: &mut Source) -> Result<Option<Georeference>> {
    let to_map = if let Some((path, text)) = read(source, &world_file_extensions(source.path))? {
        DAffine2::from_cols_array(&six_numbers(text.trim_end_matches('\x1a').split_whitespace(), &path)?)
    } else if let Some((path, text)) = auxiliary(source, "GeoTransform")? {
        let [x, xx, xy, y, yx, yy] = six_numbers(text.split(','), &path)?;
        DAffine2::from_cols_array(&[xx, yx, xy, yy, x, y]) * DAffine2::from_translation(DVec2::splat(0.5))
    } else {
        return Ok(None);
    };
    Ok(Some(Georeference { crs: crs(source, &to_map)?, to_map }))
}

/// The given system, or that of a `.prj` or `.aux.xml`. With none, tiny steps at a point on the globe are degrees.
pub(super) fn crs(source: &mut Source, to_map: &DAffine2) -> Result<Option<Crs>> {
    if let Some(given) = source.crs {
        return Ok(given.cloned());
    }
    let prj = read(source, &["prj".into()])?.filter(|(_, text)| !text.trim().is_empty());
    let Some((path, text)) = prj.map_or_else(|| auxiliary(source, "SRS"), |prj| Ok(Some(prj)))? else {
        let on_globe = to_map.translation.x.abs() <= 180.5 && to_map.translation.y.abs() <= 90.5;
        return Ok((on_globe && to_map.matrix2.x_axis.length() < 0.02).then(Crs::lon_lat));
    };
    read_declared(&text).map_err(|error| error.in_file(&path))
}
