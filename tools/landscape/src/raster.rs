//! Heightmaps and pictures as their files have them.

use std::path::PathBuf;

use glam::{DAffine2, DVec2, UVec2};

use crate::Plane;

/// What a raster's coordinates mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crs {
    /// The world's own metres.
    Local,
    /// Longitude and latitude in degrees, on WGS84.
    Geographic,
    /// The system with this EPSG code.
    Epsg(u32),
}

/// Where a raster lies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Georeference {
    /// What `to_map` leads to.
    pub crs: Crs,
    /// From a column and row to the place that the value there was measured at.
    pub to_map: DAffine2,
}

impl Georeference {
    /// Rows from the north, the first value at `north_west`.
    pub(crate) fn north_up(crs: Crs, north_west: DVec2, step: DVec2) -> Self {
        let to_map = DAffine2::from_scale_angle_translation(DVec2::new(step.x, -step.y), 0.0, north_west);
        Self { crs, to_map }
    }

    /// False if it has no inverse.
    pub(crate) fn is_sound(&self) -> bool {
        self.to_map.is_finite() && self.to_map.matrix2.determinant().is_normal()
    }
}

/// Values, and where they lie. In a heightmap they are metres, and not a number at voids.
#[derive(Clone, Debug)]
pub struct Raster<T = f32> {
    /// The file, for messages.
    pub path: PathBuf,
    /// The values.
    pub values: Plane<T>,
    /// Where they lie.
    pub place: Georeference,
}

impl<T: Copy + Send + Sync> Raster<T> {
    /// The map coordinates of its middle.
    pub fn middle(&self) -> DVec2 {
        self.place.to_map.transform_point2((self.values.size() - 1).as_dvec2() * 0.5)
    }
}

/// The most values in one heightmap, in tiles joined, or in one picture: 16,384 squared and a little.
const MAX_VALUES: u64 = 270_000_000;

/// Refuses a size before anything is allocated for it.
pub(crate) fn checked_size(columns: u64, rows: u64) -> Result<UVec2, String> {
    if columns < 2 || rows < 2 {
        Err(format!("it has {columns} by {rows} samples, and at least 2 by 2 are needed"))
    } else if columns.saturating_mul(rows) > MAX_VALUES {
        Err(format!("it has {columns} by {rows} samples, over the limit of {MAX_VALUES}; crop it or scale it down"))
    } else {
        Ok(UVec2::new(columns as u32, rows as u32))
    }
}
