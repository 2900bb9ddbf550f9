//! Picks the reader for a raster, by its first bytes and its name.

use std::io::BufReader;
use std::path::{Path, PathBuf};

use glam::{DVec2, UVec2};

use super::georeference::Georeference;
use super::geotiff::Colors;
use super::plain::PlainLayout;
use super::plane::Plane;
use super::source::{Decoder, Failure, Opened, Raster, Source, check_decodable, decode_image, in_file, open_image};
use super::{ascii, geotiff, hgt, plain, sidecar};
use crate::crs::Crs;
use crate::error::{Error, Result};
use crate::inputs::{Inputs, extension};

fn is_tiff(start: &[u8]) -> bool {
    [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"].iter().any(|magic| start.starts_with(*magic))
}

/// Whether the name is that of a heightmap which can say for itself where it lies and how high it is.
pub fn is_heightmap(path: &Path) -> bool {
    let is_zipped_tile = extension(path) == "zip" && extension(&path.with_extension("")) == "hgt";
    is_zipped_tile || matches!(extension(path).as_str(), "tif" | "tiff" | "hgt" | "asc")
}

/// Names the file in a reader's errors and warnings.
fn finish<T>(source: Source, opened: Result<Opened<T>, Failure>, warnings: &mut Vec<String>) -> Result<Raster<T>> {
    let path = source.path;
    let Opened { size, georeference, decoder } = opened.map_err(|cause| in_file(cause, path))?;
    warnings.extend(source.warnings.iter().map(|warning| Error::new(warning).in_file(path).to_warning()));
    if !georeference.is_invertible() {
        return Err(Error::new("its georeference gives its samples no size").in_file(path));
    }
    Ok(Raster { path: path.to_owned(), size, georeference, decoder, inputs: source.inputs.clone() })
}

/// Opens GeoTIFF, SRTM (also zipped), ESRI ASCII, PNG or raw heights. `crs` overrides what the file says; its inner
/// `None` stands for the world's own metres.
pub fn read_heightmap(
    path: &Path,
    layout: &PlainLayout,
    crs: Option<Option<&Crs>>,
    inputs: &Inputs,
    warnings: &mut Vec<String>,
) -> Result<Raster> {
    let mut source = Source { path, inputs, crs, warnings: Vec::new() };
    let (file, start) = inputs.open_with_head(path)?;
    let file = BufReader::new(file);
    let opened = match (extension(path).as_str(), image::guess_format(&start)) {
        ("raw" | "r16" | "r32", _) => plain::open_raw(file, layout),
        _ if start.starts_with(b"PK\x03\x04") => hgt::open_zipped(file),
        ("hgt", _) => hgt::open(path, file),
        _ if is_tiff(&start) => geotiff::open_heights(&mut source, layout),
        _ if ascii::is_grid(&start) => ascii::open(&mut source, file),
        (_, Ok(format)) => plain::open_heights(&mut source, file, layout, format == image::ImageFormat::Png),
        _ if layout.size.is_some() => plain::open_raw(file, layout),
        _ => Err("is not a heightmap that can be read: use GeoTIFF, .hgt, ESRI ASCII, 16-bit PNG or .raw".into()),
    };
    finish(source, opened, warnings)
}

/// A picture's header.
enum Picture {
    Tiff(Colors),
    Image(UVec2, Option<Georeference>),
}

impl Picture {
    fn open(source: &mut Source) -> Result<Self, Failure> {
        let (file, start) = source.inputs.open_with_head(source.path)?;
        if is_tiff(&start) {
            return Colors::open(source).map(Self::Tiff);
        }
        let (size, _) = open_image(BufReader::new(file))?;
        check_decodable(size)?;
        Ok(Self::Image(size, sidecar::georeference(source)?))
    }

    /// `white` is for samples of more than 8 bits.
    fn opened(self, span: Option<[[f64; 3]; 2]>, white: Option<f32>) -> Result<Opened<[u8; 4]>, Failure> {
        let (size, georeference, decoder): (_, _, Decoder<_>) = match self {
            Self::Tiff(colors) => {
                let white = white.filter(|_| !(2.0..=255.0).contains(&colors.full_scale)).unwrap_or(colors.full_scale);
                (colors.size, colors.georeference.clone(), colors.into_decoder(white))
            }
            Self::Image(size, georeference) => {
                let decoder: Decoder<_> = Box::new(move |file, put| {
                    let texels = decode_image(file, size)?.into_rgba8().as_chunks().0.to_vec();
                    Ok(put(UVec2::ZERO, Plane::new(size, texels))?)
                });
                (size, georeference, decoder)
            }
        };
        let spanning = span.map(|span| {
            let [min, max] = span.map(|[x, y, _]| DVec2::new(x, y));
            let step = (max - min) / size.as_dvec2();
            Georeference::north_up(None, DVec2::new(min.x + step.x * 0.5, max.y - step.y * 0.5), step)
        });
        let georeference =
            georeference.or(spanning).ok_or("it is one of several, and has no world file to say where it lies")?;
        Ok(Opened { size, georeference, decoder })
    }
}

/// Opens aerial pictures, as sRGB and alpha. Those of more than 8 bits are stretched, all alike. A single one that does
/// not say where it lies spans the box `span`.
pub fn read_pictures(
    paths: &[PathBuf],
    span: [[f64; 3]; 2],
    inputs: &Inputs,
    warnings: &mut Vec<String>,
) -> Result<Vec<Raster<[u8; 4]>>> {
    let mut pictures = Vec::new();
    let mut white = 1.0_f32;
    for path in paths {
        let mut source = Source { path, inputs, crs: None, warnings: Vec::new() };
        let picture = Picture::open(&mut source).map_err(|cause| in_file(cause, path))?;
        if let Picture::Tiff(colors) = &picture {
            white = white.max(colors.measure_white().map_err(|cause| in_file(cause, path))?);
        }
        pictures.push((source, picture));
    }
    let span = (paths.len() == 1).then_some(span);
    pictures.into_iter().map(|(source, picture)| finish(source, picture.opened(span, Some(white)), warnings)).collect()
}

/// Opens a picture whose levels count as they are. If it does not say where it lies, it spans the box `span`.
pub fn read_mask(
    path: &Path,
    span: [[f64; 3]; 2],
    inputs: &Inputs,
    warnings: &mut Vec<String>,
) -> Result<Raster<[u8; 4]>> {
    let mut source = Source { path, inputs, crs: None, warnings: Vec::new() };
    let opened = Picture::open(&mut source).and_then(|picture| picture.opened(Some(span), None));
    finish(source, opened, warnings)
}
