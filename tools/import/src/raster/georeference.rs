//! Heightmaps and pictures as their files have them.

use std::path::PathBuf;

use glam::{DAffine2, DVec2, UVec2};

use super::plane::Plane;
use crate::crs::Crs;
use crate::limits::RASTER_SAMPLES;

/// Where a raster lies.
#[derive(Clone, Debug, PartialEq)]
pub struct Georeference {
    /// What `to_map` leads to; `None` for the world's own metres.
    pub crs: Option<Crs>,
    /// From a column and row to the map coordinates of that sample.
    pub to_map: DAffine2,
}

impl Georeference {
    /// Rows from the north, the first value at `north_west`.
    pub(crate) fn north_up(crs: Option<Crs>, north_west: DVec2, step: DVec2) -> Self {
        let to_map = DAffine2::from_scale_angle_translation(DVec2::new(step.x, -step.y), 0.0, north_west);
        Self { crs, to_map }
    }

    pub(crate) fn is_invertible(&self) -> bool {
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
    pub georeference: Georeference,
}

impl<T: Copy + Send + Sync> Raster<T> {
    /// The map coordinates of its middle.
    pub fn middle(&self) -> DVec2 {
        self.georeference.to_map.transform_point2((self.values.size() - 1).as_dvec2() * 0.5)
    }
}

/// Refuses a size before anything is allocated for it.
pub fn checked_size(columns: u64, rows: u64) -> Result<UVec2, String> {
    if columns < 2 || rows < 2 {
        Err(format!("it has {columns} by {rows} samples, and at least 2 by 2 are needed"))
    } else if columns.saturating_mul(rows) > RASTER_SAMPLES {
        Err(format!("it has {columns} by {rows} samples, over the limit of {RASTER_SAMPLES}; crop it or scale it down"))
    } else {
        Ok(UVec2::new(columns as u32, rows as u32))
    }
}
