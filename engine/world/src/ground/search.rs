//! Finds the plants in a region, by halving the terrain again and again and growing only the parts that may matter.

use std::sync::Arc;

use glam::DVec2;
use timberline_format::Error;
use timberline_format::landscape::Landscape;
use timberline_spatial::DAabb;

use super::scatter::{CellRect, Plant, Scatterer, Seedling};
use crate::files::Files;

/// The edge of the largest square of cells that is grown at once.
const LEAF_CELLS: i32 = 96;

pub(crate) struct PlantSearch {
    landscape: Arc<Landscape>,
    layers: Vec<bool>,
    /// The parts that are yet to be searched, each with the index of its scatter.
    parts: Vec<(usize, CellRect)>,
    /// The plants of the part that was grown last, and its scatter.
    grown: (usize, Vec<Seedling>),
}

impl PlantSearch {
    /// `layers` says which layers are on.
    pub fn new(landscape: Arc<Landscape>, layers: Vec<bool>) -> Self {
        let whole =
            |index| Some((index, Scatterer::new(&landscape, &layers, index)?.cells_within([DVec2::MIN, DVec2::MAX])));
        let parts = (0..landscape.scatters.len()).rev().filter_map(whole).collect();
        Self { landscape, layers, parts, grown: (0, Vec::new()) }
    }

    /// The next plant whose bounds pass `touches`.
    pub fn next(&mut self, files: &Files, touches: impl Fn(&DAabb) -> bool) -> Option<Result<Plant, Error>> {
        loop {
            if !self.grown.1.is_empty() {
                let scatterer = Scatterer::new(&self.landscape, &self.layers, self.grown.0)?;
                let mut plants = std::iter::from_fn(|| self.grown.1.pop()).map(|seedling| scatterer.plant(&seedling));
                if let Some(plant) = plants.find(|plant| touches(&plant.bounds)) {
                    return Some(Ok(plant));
                }
            }
            let (index, cells) = self.parts.pop()?;
            let scatterer = Scatterer::new(&self.landscape, &self.layers, index)?;
            // A box around a turned box is up to √3 times as wide as the model reaches.
            if !scatterer.ground_bounds(cells).is_some_and(|bounds| touches(&bounds.grown(scatterer.reach_m * 1.74))) {
                continue;
            }
            if (cells.end - cells.first).max_element() > LEAF_CELLS {
                self.parts.extend(cells.halves().map(|half| (index, half)));
                continue;
            }
            match scatterer.grow(files, cells, 0.0..1.0) {
                Ok(seedlings) => self.grown = (index, seedlings),
                Err(error) => return Some(Err(error)),
            }
        }
    }
}
