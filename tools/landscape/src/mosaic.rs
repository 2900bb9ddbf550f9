//! Joins rasters that are cut from one lattice, so that interpolation and void filling see across their seams.

use std::path::Path;
use std::sync::Mutex;

use bytemuck::Pod;
use glam::{DAffine2, DVec2, UVec2};
use timberline_import::limits::DECODED_SAMPLES;
use timberline_import::raster::{Georeference, Raster, checked_size};
use timberline_import::{Error, Projection, Result};

use crate::paged::{Paged, Scratch};
use crate::window::Window;

/// Tiles may span this many times their own area. Beyond that one of them is in the wrong place.
const MAX_SPARSENESS: u64 = 16;

/// Tiles of one lattice.
pub(crate) struct Mosaic<T> {
    /// Each with the column and row of its first sample.
    tiles: Vec<(UVec2, Raster<T>)>,
    pub size: UVec2,
    pub georeference: Georeference,
}

/// Where `tile`'s first sample lies among `first`'s, if the two are cut from one lattice.
fn offset_within<T>(first: &Raster<T>, tile: &Raster<T>) -> Option<DVec2> {
    let relative = first.georeference.to_map.inverse() * tile.georeference.to_map;
    let offset = relative.translation.round();
    let reach = tile.size.as_dvec2();
    let fits = |point: DVec2| relative.transform_point2(point).abs_diff_eq(offset + point, 0.05);
    (first.georeference.crs == tile.georeference.crs && [DVec2::ZERO, reach, reach * DVec2::X].into_iter().all(fits))
        .then_some(offset)
}

impl<T: Pod + Send + Sync> Mosaic<T> {
    /// One for each lattice, in the order of their first tiles.
    pub fn group(rasters: Vec<Raster<T>>, projection: Option<&Projection>) -> Result<Vec<Self>> {
        let mut lattices: Vec<Vec<(DVec2, Raster<T>)>> = Vec::new();
        for mut raster in rasters {
            // Tiles on either side of the antimeridian are neighbours.
            if let Some(projection) =
                projection.filter(|_| raster.georeference.crs.as_ref().is_some_and(|crs| crs.is_geographic()))
            {
                let turns = ((raster.middle().x - projection.origin.x) / 360.0).round();
                raster.georeference.to_map.translation.x -= turns * 360.0;
            }
            match lattices.iter_mut().find_map(|tiles| Some((offset_within(&tiles[0].1, &raster)?, tiles))) {
                Some((offset, tiles)) => tiles.push((offset, raster)),
                None => lattices.push(vec![(DVec2::ZERO, raster)]),
            }
        }
        lattices.into_iter().map(Self::new).collect()
    }

    fn new(tiles: Vec<(DVec2, Raster<T>)>) -> Result<Self> {
        let min = tiles.iter().fold(DVec2::INFINITY, |min, (offset, _)| min.min(*offset));
        let max = tiles.iter().fold(min, |max, (offset, tile)| max.max(offset + tile.size.as_dvec2()));
        let failed = |cause| Error::new(format!("joined with the other tiles, {cause}")).in_file(&tiles[0].1.path);
        let size = checked_size((max - min).x as u64, (max - min).y as u64).map_err(failed)?;
        let own: u64 = tiles.iter().map(|(_, tile)| u64::from(tile.size.x) * u64::from(tile.size.y)).sum();
        if u64::from(size.x) * u64::from(size.y) > (own * MAX_SPARSENESS).max(DECODED_SAMPLES) {
            return Err(failed(format!(
                "it has {} by {} samples, of which few are given; the tiles lie too far apart",
                size.x, size.y
            )));
        }
        let mut georeference = tiles[0].1.georeference.clone();
        georeference.to_map *= DAffine2::from_translation(min);
        let middle = georeference.to_map.transform_point2(size.as_dvec2() * 0.5);
        georeference.crs = georeference.crs.map(|crs| crs.continuous_around(middle));
        let tiles = tiles.into_iter().map(|(offset, tile)| ((offset - min).as_uvec2(), tile)).collect();
        Ok(Self { tiles, size, georeference })
    }

    /// The file that messages name.
    pub fn path(&self) -> &Path {
        &self.tiles[0].1.path
    }

    /// Decodes the tiles. Where they overlap, the later wins unless its value is blank.
    pub fn decode(&self, blank: T, is_blank: fn(&T) -> bool, scratch: &Scratch) -> Result<Paged<T>> {
        let map = Mutex::new(Paged::new(self.size, blank, scratch)?);
        for (index, (offset, tile)) in self.tiles.iter().enumerate() {
            tile.decode(|first, plane| {
                let mut block = Window { first: offset + first, plane };
                let mut map = map.lock().unwrap();
                if index > 0 && block.plane.values().iter().any(is_blank) {
                    let earlier = map.window(block.region())?;
                    let pairs = block.plane.values_mut().iter_mut().zip(earlier.plane.values());
                    pairs.filter(|(value, _)| is_blank(value)).for_each(|(value, earlier)| *value = *earlier);
                }
                map.write(&block)
            })?;
        }
        Ok(map.into_inner().unwrap())
    }
}
