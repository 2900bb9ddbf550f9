//! Finds the plants in a region, by halving the terrain again and again and growing only the parts that may matter.

use std::sync::Arc;

use glam::DVec2;
use timberline_format::Error;
use timberline_format::landscape::{Landscape, LoadedPages};
use timberline_spatial::DAabb;

use super::scatter::{CellRect, Plant, Scatterer, Seedling};
use super::scatter_tiles::GrowthTiles;
use crate::files::Files;

/// The edge of the largest square of cells that is grown at once: if only part of it matters, and if all of it does.
const LEAF_CELLS: [i32; 2] = [8, 96];

pub(crate) struct PlantSearch {
    landscape: Arc<Landscape>,
    layers: Vec<bool>,
    /// The parts that are yet to be searched, each with the index of its scatter.
    parts: Vec<(usize, CellRect)>,
    /// The plants of the part that was grown last, and its scatter.
    grown: (usize, Vec<Seedling>),
    tiles: GrowthTiles,
    pages: LoadedPages,
}

impl PlantSearch {
    /// `layers` says which layers are on.
    pub fn new(landscape: Arc<Landscape>, layers: Vec<bool>) -> Self {
        let whole =
            |index| Some((index, Scatterer::new(&landscape, &layers, index)?.cells_within([DVec2::MIN, DVec2::MAX])));
        let parts = (0..landscape.scatters.len()).rev().filter_map(whole).collect();
        Self {
            landscape,
            layers,
            parts,
            grown: (0, Vec::new()),
            tiles: GrowthTiles::default(),
            pages: LoadedPages::default(),
        }
    }

    /// Leaves out ground cover.
    pub fn without_cover(mut self) -> Self {
        self.parts.retain(|&(index, _)| self.landscape.scatters[index].range_m.is_none());
        self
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
            if let Err(error) = self.search(files, index, cells, &touches) {
                return Some(Err(error));
            }
        }
    }

    /// Drops, halves or grows one part.
    fn search(
        &mut self,
        files: &Files,
        index: usize,
        cells: CellRect,
        touches: &impl Fn(&DAabb) -> bool,
    ) -> Result<(), Error> {
        let Some(scatterer) = Scatterer::new(&self.landscape, &self.layers, index) else { return Ok(()) };
        // A box around a turned box is up to √3 times as wide as the model reaches.
        let matters = |pages: &LoadedPages, cells: CellRect| {
            let bounds = scatterer.with_pages(pages).ground_bounds(cells);
            bounds.is_some_and(|bounds| touches(&bounds.grown(scatterer.reach_m * 1.74)))
        };
        if !matters(&self.pages, cells) {
            return Ok(());
        }
        let edge = (cells.end - cells.first).max_element();
        scatterer.read_pages(files, &mut self.pages, cells, edge > LEAF_CELLS[1])?;
        let matters_all_over =
            || cells.halves().into_iter().flat_map(CellRect::halves).all(|it| matters(&self.pages, it));
        if edge > LEAF_CELLS[1] || edge > LEAF_CELLS[0] && !matters_all_over() {
            self.parts.extend(cells.halves().map(|half| (index, half)));
        } else {
            self.grown = (index, scatterer.with_pages(&self.pages).grow_with(files, &mut self.tiles, cells, 0.0..1.0)?);
        }
        Ok(())
    }
}
