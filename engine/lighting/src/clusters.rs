//! Sorting lights into the cells of a grid over the camera's view.

use std::ops::RangeInclusive;

use glam::{UVec3, Vec2, Vec3};
use timberline_scene::Camera;

use crate::uniforms::LightRecord;

pub(crate) const SLICES_PER_OCTAVE: f32 = 2.0;
const SLICES: u32 = 32;
const TILE_PX: u32 = 24;
const MAX_TILES: u32 = 48;

/// Past this many entries the grid is made coarser.
const MAX_ENTRIES: u64 = 4 << 20;

/// A light whose whole reach is smaller than this on screen is only drawn as a point.
const SMALLEST_REACH_PX: f32 = 0.5;

#[derive(Default)]
pub(crate) struct Clusters {
    pub grid: UVec3,
    /// As `clusters` in `lights.wgsl`.
    pub words: Vec<u32>,
    /// A light's index, and the corners of the box of cells that it reaches.
    boxes: Vec<(u32, UVec3, UVec3)>,
}

/// The indices of each row of cells in a box.
fn rows(grid: UVec3, low: UVec3, high: UVec3) -> impl Iterator<Item = RangeInclusive<usize>> {
    let starts = (low.z..=high.z).flat_map(move |z| (low.y..=high.y).map(move |y| (z * grid.y + y) * grid.x));
    starts.map(move |start| (start + low.x) as usize..=(start + high.x) as usize)
}

impl Clusters {
    pub fn build(&mut self, lights: &[LightRecord], camera: &Camera, size_px: [u32; 2]) {
        let [columns, rows_of_tiles] = size_px.map(|edge| edge.div_ceil(TILE_PX).min(MAX_TILES));
        self.grid = if lights.is_empty() { UVec3::ONE } else { UVec3::new(columns, rows_of_tiles, SLICES) };
        while self.find_boxes(lights, camera, size_px) > MAX_ENTRIES && self.grid != UVec3::ONE {
            self.grid = (self.grid + 1) / 2;
        }

        let cells = self.grid.element_product() as usize;
        self.words.clear();
        self.words.resize(cells + 1, 0);
        for &(_, low, high) in &self.boxes {
            rows(self.grid, low, high).for_each(|row| self.words[row].iter_mut().for_each(|count| *count += 1));
        }
        // Each cell's word starts at the end of its range, and counts down to the start as the range is filled.
        let mut end = cells as u32 + 1;
        for word in &mut self.words {
            end += *word;
            *word = end;
        }
        self.words.resize(end as usize, 0);
        for &(light, low, high) in self.boxes.iter().rev() {
            for cell in rows(self.grid, low, high).flatten() {
                self.words[cell] -= 1;
                let entry = self.words[cell] as usize;
                self.words[entry] = light;
            }
        }
    }

    /// Finds each light's box, and counts the cells in them all.
    fn find_boxes(&mut self, lights: &[LightRecord], camera: &Camera, [width, height]: [u32; 2]) -> u64 {
        let rotation = camera.view_rotation();
        let at_eye_m = 2.0 * camera.half_height_m(0.0) as f32;
        let per_m = 2.0 * camera.half_height_m(1.0) as f32 - at_eye_m;
        let view_height_m = |distance_m: f32| at_eye_m + per_m * distance_m;
        let projection = camera.projection(f64::from(width) / f64::from(height));
        let uv_per_height = Vec2::new(projection.x_axis.x, projection.y_axis.y) * (0.5 * view_height_m(1.0));
        let axis_uv = 0.5 - 0.5 * projection.z_axis.truncate().truncate();
        self.boxes.clear();
        for (index, light) in (0..).zip(lights) {
            let center = rotation * Vec3::from(light.position);
            if light.range_m * (height as f32) < SMALLEST_REACH_PX * view_height_m(-center.z) {
                continue;
            }
            let reach_m = light.range_m.min(1e9);
            let distances_m = [-reach_m, reach_m].map(|offset| (offset - center.z).max(1e-3));
            let mut low = Vec3::INFINITY;
            let mut high = Vec3::NEG_INFINITY;
            for (distance_m, offset) in distances_m.into_iter().flat_map(|m| [(m, -reach_m), (m, reach_m)]) {
                let uv = (center.truncate() + offset) / view_height_m(distance_m) * uv_per_height + axis_uv;
                let cell = (uv * self.grid.truncate().as_vec2()).extend(distance_m.log2() * SLICES_PER_OCTAVE);
                low = low.min(cell);
                high = high.max(cell);
            }
            self.boxes.push((index, low.as_uvec3().min(self.grid - 1), high.as_uvec3().min(self.grid - 1)));
        }
        self.boxes.iter().map(|&(_, low, high)| u64::from((high - low + 1).element_product())).sum()
    }
}
