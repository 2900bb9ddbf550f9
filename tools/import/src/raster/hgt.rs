//! SRTM tiles: a square of big-endian 16-bit heights that spans the degree that the file is named after.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use glam::{DVec2, UVec2};

use super::georeference::{Georeference, checked_size};
use super::source::{Decoder, Failure, Opened, check_plausible, height_or_void, put_packed};
use crate::crs::Crs;

/// The longitude and latitude in a name such as `N42E001.SRTMGL1.hgt`.
fn south_west(name: &str) -> Option<DVec2> {
    name.to_ascii_uppercase().as_bytes().windows(7).find_map(|part| {
        let degrees = |text: &[u8], [positive, negative]: [u8; 2], most: f64| {
            let digit = |sum: f64, &byte: &u8| byte.is_ascii_digit().then(|| sum * 10.0 + f64::from(byte - b'0'));
            let value = text[1..].iter().try_fold(0.0, digit).filter(|&value| value <= most)?;
            [(positive, value), (negative, -value)].into_iter().find(|&(letter, _)| letter == text[0]).map(|it| it.1)
        };
        Some(DVec2::new(degrees(&part[3..], *b"EW", 180.0)?, degrees(&part[..3], *b"NS", 90.0)?))
    })
}

fn height(bytes: [u8; 2]) -> f32 {
    let value = f32::from(i16::from_be_bytes(bytes));
    height_or_void(value, value)
}

fn describe(name: &str, length: u64) -> Result<(UVec2, Georeference), Failure> {
    let corner =
        south_west(name).ok_or("an SRTM tile's name says where it lies, as N42E001.hgt does, and this one does not")?;
    let edge = (length / 2).isqrt();
    if edge * edge * 2 != length {
        return Err(format!("its {length} bytes are not a square of 16-bit samples; it may be cut off").into());
    }
    let size = checked_size(edge, edge)?;
    let step = DVec2::splat(1.0 / (edge - 1) as f64);
    Ok((size, Georeference::north_up(Some(Crs::lon_lat()), corner + DVec2::Y, step)))
}

pub(super) fn open(path: &Path, file: BufReader<File>) -> Result<Opened<f32>, Failure> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (size, georeference) = describe(&name, file.get_ref().metadata()?.len())?;
    Ok(Opened { size, georeference, decoder: Box::new(move |file, put| put_packed(file, size, put, height)) })
}

pub(super) fn open_zipped(file: BufReader<File>) -> Result<Opened<f32>, Failure> {
    let file_bytes = file.get_ref().metadata()?.len();
    let mut archive = zip::ZipArchive::new(file)?;
    let mut tiles = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index)?;
        let name = String::from_utf8_lossy(entry.name_raw()).rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
        // macOS adds a hidden resource fork of each file.
        if name.to_ascii_lowercase().ends_with(".hgt") && !name.starts_with('.') {
            tiles.push((index, name));
        }
    }
    let [(index, name)] = &tiles[..] else {
        return Err(format!("it holds {} .hgt files, and one is needed; unpack it", tiles.len()).into());
    };
    let index = *index;
    let (size, georeference) = describe(name, archive.by_index(index)?.size())?;
    check_plausible(size, file_bytes)?;
    let decoder: Decoder<f32> = Box::new(move |file, put| {
        let mut archive = zip::ZipArchive::new(file)?;
        let mut entry = archive.by_index(index)?;
        put_packed(&mut entry, size, put, height)?;
        // The checksum is compared at the entry's end.
        if std::io::Read::read(&mut entry, &mut [0])? > 0 { Err("it is not as long as it says".into()) } else { Ok(()) }
    });
    Ok(Opened { size, georeference, decoder })
}
