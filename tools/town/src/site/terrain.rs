//! The heights that ways and water take from the heightmap.

use glam::DVec2;
use timberline_import::Result;
use timberline_landscape::Heightfield;

use crate::Coast;

/// The ground before it is graded.
#[derive(Clone, Copy)]
pub(crate) struct Terrain<'a> {
    pub field: &'a Heightfield,
    pub coast: Option<&'a Coast>,
}

impl Terrain<'_> {
    /// The height of a way at a point: the ground's, with the creases between its triangles rounded off. It depends on
    /// nothing but the point, so ways that meet agree.
    pub fn smooth_height(&self, point: DVec2) -> Result<f64> {
        const STEPS: [[f64; 2]; 7] =
            [[0.0, 0.0], [1.0, 0.0], [0.5, 0.87], [-0.5, 0.87], [-1.0, 0.0], [-0.5, -0.87], [0.5, -0.87]];
        let radius_m = (self.field.grid().spacing_m * 0.4).clamp(2.0, 14.0);
        let least = self.coast.map_or(f64::MIN, |coast| coast.sea_level_m + Coast::FREEBOARD_M);
        let heights = STEPS.iter().map(|&step| Ok(self.field.height(point + DVec2::from(step) * radius_m)?.max(least)));
        Ok(heights.sum::<Result<f64>>()? / STEPS.len() as f64)
    }
}
