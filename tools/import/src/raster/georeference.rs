//! Where a raster lies, and how large it may be.

use glam::{DAffine2, DVec2, UVec2};

use crate::crs::Crs;
use crate::limits::RASTER_EDGE;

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

/// Refuses a size before anything is allocated for it.
pub fn checked_size(columns: u64, rows: u64) -> Result<UVec2, String> {
    if columns < 2 || rows < 2 {
        Err(format!("it has {columns} by {rows} samples, and at least 2 by 2 are needed"))
    } else if columns.max(rows) > RASTER_EDGE {
        Err(format!(
            "it has {columns} by {rows} samples, over the limit of {RASTER_EDGE} each way; crop it or scale it down"
        ))
    } else {
        Ok(UVec2::new(columns as u32, rows as u32))
    }
}
