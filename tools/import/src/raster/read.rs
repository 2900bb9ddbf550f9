//! Picks the reader for a raster, by its first bytes and its name.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use super::georeference::{Georeference, Raster};
use super::plain::PlainLayout;
use super::plane::Plane;
use super::source::{COMMON_VOID, Failure, Source, decode_image};
use super::{ascii, geotiff, hgt, plain, sidecar};
use crate::crs::Crs;
use crate::error::{Error, Result};
use crate::inputs::{Inputs, extension};

/// No ground on Earth or Mars lies outside this. Values beyond it mark voids, whether or not a file says so.
const HEIGHTS_M: std::ops::RangeInclusive<f32> = -12_000.0..=30_000.0;

fn is_tiff(start: &[u8]) -> bool {
    [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"].iter().any(|magic| start.starts_with(*magic))
}

/// Runs `decode` on the open file and its first bytes, and names the file in its errors and warnings.
fn read<T>(
    mut source: Source,
    warnings: &mut Vec<String>,
    decode: impl FnOnce(&mut Source, BufReader<File>, &[u8]) -> Result<(Plane<T>, Georeference), Failure>,
) -> Result<Raster<T>> {
    let path = source.path;
    let (file, start) = source.inputs.open_with_head(path)?;
    let (values, georeference) = decode(&mut source, BufReader::new(file), &start)
        .map_err(|cause| cause.downcast::<Error>().map_or_else(Error::new, |error| *error).in_file(path))?;
    warnings.extend(source.warnings.iter().map(|warning| Error::new(warning).in_file(path).to_warning()));
    if !georeference.is_invertible() {
        return Err(Error::new("its georeference gives its samples no size").in_file(path));
    }
    Ok(Raster { path: path.to_owned(), values, georeference })
}

/// Reads GeoTIFF, SRTM (also zipped), ESRI ASCII, PNG or raw heights. `crs` overrides what the file says.
pub fn read_heightmap(
    path: &Path,
    layout: &PlainLayout,
    crs: Option<&Crs>,
    inputs: &Inputs,
    warnings: &mut Vec<String>,
) -> Result<Raster> {
    read(Source { path, inputs, crs, warnings: Vec::new() }, warnings, |source, file, start| {
        let (mut values, georeference) = match extension(path).as_str() {
            "raw" | "r16" | "r32" => return plain::read_raw(file, layout),
            "hgt" if !start.starts_with(b"PK\x03\x04") => hgt::read(path, file)?,
            _ if start.starts_with(b"PK\x03\x04") => hgt::read_zipped(file)?,
            _ if is_tiff(start) => match geotiff::read_heights(source, file)? {
                (values, _, Some(georeference)) => (values, georeference),
                (values, white, None) => return layout.centred(values, white),
            },
            _ if ascii::is_grid(start) => ascii::read(source, file)?,
            _ if image::guess_format(start).is_ok() => return plain::read_image(source, file, layout),
            _ if layout.size.is_some() => return plain::read_raw(file, layout),
            _ => {
                return Err(
                    "is not a heightmap that can be read: use GeoTIFF, .hgt, ESRI ASCII, 16-bit PNG or .raw".into()
                );
            }
        };
        let is_void = |height: f32| !HEIGHTS_M.contains(&height) || height == COMMON_VOID;
        values.values_mut().iter_mut().filter(|height| is_void(**height)).for_each(|height| *height = f32::NAN);
        Ok((values, georeference))
    })
}

/// Reads an aerial picture or a mask, as sRGB and alpha. One that does not say where it lies spans the box `span`.
pub fn read_picture(
    path: &Path,
    span: [[f64; 3]; 2],
    inputs: &Inputs,
    warnings: &mut Vec<String>,
) -> Result<Raster<[u8; 4]>> {
    read(Source { path, inputs, crs: None, warnings: Vec::new() }, warnings, |source, file, start| {
        let (values, georeference) = if is_tiff(start) {
            geotiff::read_colors(source, file)?
        } else {
            let (size, image) = decode_image(file)?;
            let values = Plane::new(size, bytemuck::cast_slice(image.into_rgba8().as_raw()).to_vec());
            (values, sidecar::georeference(source)?)
        };
        let georeference = georeference.unwrap_or_else(|| {
            let [min, max] = span.map(|[x, y, _]| glam::DVec2::new(x, y));
            let step = (max - min) / values.size().as_dvec2();
            Georeference::north_up(None, glam::DVec2::new(min.x + step.x * 0.5, max.y - step.y * 0.5), step)
        });
        Ok((values, georeference))
    })
}
