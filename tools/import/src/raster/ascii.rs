//! ESRI ASCII grids.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use glam::DVec2;

use super::georeference::{Georeference, checked_size};
use super::sidecar;
use super::source::{Decoder, Failure, Opened, Source, height_or_void, put_rows};
use crate::text::{decode, decode_file, narrowed};

const KEYS: [&str; 10] =
    ["ncols", "nrows", "xllcorner", "yllcorner", "xllcenter", "yllcenter", "cellsize", "dx", "dy", "nodata_value"];

pub(super) fn is_grid(start: &[u8]) -> bool {
    decode_file(start).split_whitespace().next().is_some_and(|word| KEYS.contains(&word.to_ascii_lowercase().as_str()))
}

/// Longer than any number.
const WORD_BYTES: usize = 400;

/// The words of a stream of text.
struct Words {
    text: BufReader<Box<dyn Read>>,
    /// The word that was read last; empty at the end.
    word: Vec<u8>,
    line: u64,
}

impl Words {
    fn new(mut file: BufReader<File>) -> Result<Self, Failure> {
        let head = file.fill_buf()?.to_vec();
        let mut words = Self { text: BufReader::new(Box::new(narrowed(&head, file))), word: Vec::new(), line: 1 };
        words.advance()?;
        Ok(words)
    }

    fn advance(&mut self) -> Result<(), Failure> {
        let is_space = |byte: &u8| *byte <= b' ';
        self.word.clear();
        while self.word.len() < WORD_BYTES {
            let bytes = self.text.fill_buf()?;
            let start = if self.word.is_empty() { bytes.iter().take_while(|byte| is_space(byte)).count() } else { 0 };
            self.line += bytes[..start].iter().filter(|&&byte| byte == b'\n').count() as u64;
            let end = bytes[start..].iter().position(is_space).map_or(bytes.len(), |length| start + length);
            self.word.extend_from_slice(&bytes[start..end]);
            let is_whole = end < bytes.len() || bytes.is_empty();
            self.text.consume(end);
            if is_whole {
                break;
            }
        }
        Ok(())
    }

    /// Takes the word as a number. ArcGIS writes decimal commas in countries that use them, and never groups digits.
    fn number(&mut self) -> Result<f64, Failure> {
        let number = fast_float2::parse(&self.word).or_else(|_| {
            let word = decode(&self.word);
            let shown: String = word.chars().take(40).collect();
            word.replacen(',', ".", 1).parse().map_err(|_| format!("line {}: {shown:?} is not a number", self.line))
        })?;
        self.advance()?;
        Ok(number)
    }

    fn header(&mut self) -> Result<HashMap<&'static str, f64>, Failure> {
        let mut header = HashMap::new();
        while let Some(key) = KEYS.into_iter().find(|key| self.word.eq_ignore_ascii_case(key.as_bytes())) {
            self.advance()?;
            if self.word.is_empty() {
                return Err(format!("its header gives {key} no value").into());
            }
            header.insert(key, self.number()?);
        }
        Ok(header)
    }
}

pub(super) fn open(source: &mut Source, file: BufReader<File>) -> Result<Opened<f32>, Failure> {
    let header = Words::new(file)?.header()?;
    let get = |key: &str| header.get(key).copied().ok_or_else(|| format!("its header has no {key}"));
    let size = checked_size(get("ncols")? as u64, get("nrows")? as u64)?;
    let step = DVec2::new(get("dx").or(get("cellsize"))?, get("dy").or(get("cellsize"))?);
    let west = get("xllcenter").or_else(|_| get("xllcorner").map(|edge| edge + step.x * 0.5))?;
    let south = get("yllcenter").or_else(|_| get("yllcorner").map(|edge| edge + step.y * 0.5))?;
    let void = get("nodata_value").ok();
    let north_west = DVec2::new(west, south + step.y * f64::from(size.y - 1));
    let to_map = Georeference::north_up(None, north_west, step).to_map;
    let crs = sidecar::crs(source, &to_map)?;
    let unit_m = crs.as_ref().and_then(|crs| crs.height_unit_m()).unwrap_or(1.0);

    let decoder: Decoder<f32> = Box::new(move |file, put| {
        let mut words = Words::new(file)?;
        words.header()?;
        let miscounted = |count: u64| format!("it has {count} heights, and its header says {} by {}", size.x, size.y);
        let mut count = 0;
        put_rows(size, put, |values| {
            for _ in 0..size.x {
                if words.word.is_empty() {
                    return Err(miscounted(count).into());
                }
                let value = words.number()?;
                values.push(if Some(value) == void {
                    f32::NAN
                } else {
                    height_or_void(value as f32, (value * unit_m) as f32)
                });
                count += 1;
            }
            Ok(())
        })?;
        let expected = count;
        while !words.word.is_empty() {
            words.number()?;
            count += 1;
        }
        if count == expected { Ok(()) } else { Err(miscounted(count).into()) }
    });
    Ok(Opened { size, georeference: Georeference { crs, to_map }, decoder })
}
