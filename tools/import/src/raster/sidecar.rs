//! The small files beside a raster that say where it lies: a world file, and a `.prj`.

use std::path::{Path, PathBuf};

use glam::DAffine2;

use super::georeference::Georeference;
use super::source::Source;
use crate::crs::Crs;
use crate::error::{Error, Result};
use crate::inputs::{Inputs, extension};
use crate::wkt::{self, Wkt};

const MAX_BYTES: u64 = 1 << 20;

/// For `a.png`: `pgw`, `pngw` and `wld`.
fn world_file_extensions(raster: &Path) -> [String; 3] {
    let own = extension(raster);
    [own.chars().take(1).chain(own.chars().last()).chain(['w']).collect(), own + "w", "wld".into()]
}

/// The first sidecar with one of these extensions. Those that are missing are recorded too, for whoever watches them.
fn find(raster: &Path, extensions: &[String], inputs: &Inputs) -> Option<PathBuf> {
    let spellings = extensions.iter().flat_map(|extension| [extension.clone(), extension.to_uppercase()]);
    spellings.map(|it| raster.with_extension(it)).inspect(|path| inputs.note(path)).find(|path| path.is_file())
}

/// Records a raster's sidecars in `inputs`, without reading the raster.
pub fn note_sidecars(raster: &Path, inputs: &Inputs) {
    find(raster, &world_file_extensions(raster), inputs);
    find(raster, &["prj".into()], inputs);
}

fn read(source: &Source, extensions: &[String]) -> Result<Option<(PathBuf, String)>> {
    let Some(path) = find(source.path, extensions, source.inputs) else { return Ok(None) };
    let path = source.inputs.permitted(source.path, path)?;
    let text = source.inputs.read_text(&path, MAX_BYTES)?;
    Ok(Some((path, text)))
}

pub(super) fn has_world_file(source: &Source) -> bool {
    find(source.path, &world_file_extensions(source.path), source.inputs).is_some()
}

/// What a world file says, if there is one.
pub(super) fn georeference(source: &mut Source) -> Result<Option<Georeference>> {
    let Some((path, text)) = read(source, &world_file_extensions(source.path))? else { return Ok(None) };
    let numbers: Option<Vec<f64>> = text.split_whitespace().map(|word| word.replace(',', ".").parse().ok()).collect();
    let columns = numbers.and_then(|numbers| numbers.try_into().ok());
    let to_map = DAffine2::from_cols_array(&columns.ok_or_else(|| Error::new("it is not six numbers").in_file(&path))?);
    Ok(Some(Georeference { crs: crs(source, &to_map)?, to_map }))
}

/// The given system, or that of a `.prj`. With neither, tiny steps at a point on the globe are degrees.
pub(super) fn crs(source: &mut Source, to_map: &DAffine2) -> Result<Option<Crs>> {
    if source.crs.is_some() {
        return Ok(source.crs.cloned());
    }
    let Some((path, text)) = read(source, &["prj".into()])? else {
        let on_globe = to_map.translation.x.abs() <= 180.5 && to_map.translation.y.abs() <= 90.5;
        return Ok((on_globe && to_map.matrix2.x_axis.length() < 0.02).then(Crs::lon_lat));
    };
    let (crs, doubt) = match wkt::read(&text).map_err(|error| error.in_file(&path))? {
        Wkt::Known(crs) => return Ok(Some(crs)),
        Wkt::OtherDegrees => (Some(Crs::lon_lat()), "names another datum, and its degrees are taken as those of WGS84"),
        Wkt::Unknown => (None, "names no EPSG code, so its coordinates are taken as the world's own"),
    };
    source.warnings.push(format!("its .prj {doubt}; give [terrain] a crs, such as crs = \"EPSG:32611\""));
    Ok(crs)
}
