//! The pages and tiles that a scatter's cells lie on: their bounds, their files, and growing the cells from them.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use timberline_format::landscape::{
    Landscape, LoadedPages, Node, Obstacles, PATCH_QUADS, TILE_QUADS, Tile, TileRecord,
};
use timberline_format::{Error, FileRef};
use timberline_spatial::DAabb;

use super::guid;
use super::pages::read_pages;
use super::scatter::{CellRect, Plant, Scatterer, Seedling};
use crate::files::{FileSystem, Files};

impl Plant {
    /// The plant that a landscape grows with a GUID, for a compiler whose world has no index yet.
    pub fn find(folder: &Path, landscape: &Landscape, guid: u64) -> Result<Option<Self>, Error> {
        Scatterer::find(landscape, &[], &Files::new(folder, Arc::new(FileSystem)), guid)
    }
}

/// The tiles of one landscape that plants were grown on last, the latest first.
#[derive(Default)]
pub(crate) struct GrowthTiles(Vec<(Node, Tile, Obstacles)>);

impl GrowthTiles {
    /// Those around a corner.
    const MOST: usize = 4;
}

impl<'a> Scatterer<'a> {
    /// It can grow only cells whose [pages are at hand](Self::has_pages), and elsewhere its bounds are loose.
    pub(crate) fn with_pages(mut self, pages: &'a LoadedPages) -> Self {
        self.pyramid = self.terrain.pyramid(pages);
        self
    }

    pub(crate) fn has_pages(&self, cells: CellRect) -> bool {
        let mut tiles = self.terrain.grid.nodes_within(self.rectangle(cells), 0, TILE_QUADS);
        tiles.all(|tile| self.pyramid.missing_page(tile).is_none())
    }

    /// Reads the pages that growing some cells takes or, if `for_bounds`, that their bounds take.
    pub(super) fn read_pages(
        &self,
        files: &Files,
        pages: &mut LoadedPages,
        cells: CellRect,
        for_bounds: bool,
    ) -> Result<(), Error> {
        let level = if for_bounds { self.bounds_level(cells) } else { 0 };
        read_pages(files, self.terrain, pages, (self.rectangle(cells), level))
    }

    /// The level whose patches are about as wide as some cells.
    fn bounds_level(&self, cells: CellRect) -> u32 {
        let [min, max] = self.rectangle(cells);
        let patches = (max - min).max_element() / (self.terrain.grid.spacing_m * f64::from(PATCH_QUADS));
        (patches as u32).max(1).ilog2().min(self.terrain.grid.top_patch().level)
    }

    /// A box around the feet of all that can grow in some cells, or `None` if nothing can.
    pub(crate) fn ground_bounds(&self, cells: CellRect) -> Option<DAabb> {
        let rectangle @ [min, max] = self.rectangle(cells);
        let nodes = self.terrain.grid.nodes_within(rectangle, self.bounds_level(cells), PATCH_QUADS);
        let patches = nodes.map(|node| self.pyramid.patch(node));
        let heights = patches.filter(|patch| patch.grows >> self.index & 1 != 0).map(|patch| patch.heights_m);
        let [low, high] = heights.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
        Some(DAabb::new(min.extend(low.into()), max.extend(high.into())))
    }

    /// The files that growing some cells reads.
    pub(crate) fn files(&self, cells: CellRect) -> impl Iterator<Item = FileRef> {
        self.tiles(cells).flat_map(|(tile, _)| std::iter::once(tile.file).chain(tile.obstacles))
    }

    /// The most memory that those files take meanwhile, and whether any of them lists obstacles.
    pub(crate) fn file_bytes(&self, cells: CellRect) -> (u64, bool) {
        self.pyramid.leaves_within(self.rectangle(cells)).fold((0, false), |(bytes, has_obstacles), tile| {
            // Obstacles are copied out of their file.
            let obstacle_bytes = tile.obstacles.map_or(0, |file| 2 * u64::from(file.bytes));
            (bytes + u64::from(tile.file.bytes) + obstacle_bytes, has_obstacles || obstacle_bytes > 0)
        })
    }

    /// The tiles on which any of some cells can grow, each with its part of the cells.
    fn tiles(&self, cells: CellRect) -> impl Iterator<Item = (&'a TileRecord, CellRect)> {
        self.pyramid.leaves_within(self.rectangle(cells)).filter_map(move |tile| {
            let on_tile = self.cells_within(self.terrain.grid.corners(tile.node(), TILE_QUADS));
            let cells = CellRect { first: cells.first.max(on_tile.first), end: cells.end.min(on_tile.end) };
            let grows = cells.first.cmplt(cells.end).all() && self.ground_bounds(cells).is_some();
            grows.then_some((tile, cells))
        })
    }

    /// Grows the plants of some cells whose rank lies in a range, in an order that depends on nothing else.
    pub(crate) fn grow(&self, files: &Files, cells: CellRect, ranks: Range<f32>) -> Result<Vec<Seedling>, Error> {
        self.grow_with(files, &mut GrowthTiles::default(), cells, ranks)
    }

    /// The same, for one who grows many small parts.
    pub(crate) fn grow_with(
        &self,
        files: &Files,
        GrowthTiles(read): &mut GrowthTiles,
        cells: CellRect,
        ranks: Range<f32>,
    ) -> Result<Vec<Seedling>, Error> {
        let mut seedlings = Vec::new();
        for (record, cells) in self.tiles(cells) {
            let node = record.node();
            if !read.iter().any(|it| it.0 == node) {
                let tile = Tile::read(&files.open(&record.file)?)?;
                let obstacles = record.obstacles.map(|file| Obstacles::read(&files.open(&file)?)).transpose()?;
                read.truncate(GrowthTiles::MOST - 1);
                read.insert(0, (node, tile, obstacles.unwrap_or_default()));
            }
            for (_, tile, obstacles) in read.iter().filter(|it| it.0 == node) {
                self.grow_on_tile(node, tile, obstacles, cells, &ranks, &mut seedlings);
            }
        }
        Ok(seedlings)
    }

    pub fn find(
        landscape: &'a Landscape,
        layers: &'a [bool],
        files: &Files,
        guid: u64,
    ) -> Result<Option<Plant>, Error> {
        let Some((index, cell)) = guid::decode(guid) else { return Ok(None) };
        let Some(scatterer) = Self::new(landscape, layers, index) else { return Ok(None) };
        let (cells, mut pages) = (CellRect { first: cell, end: cell + 1 }, LoadedPages::default());
        scatterer.read_pages(files, &mut pages, cells, false)?;
        let seedlings = scatterer.with_pages(&pages).grow(files, cells, 0.0..1.0)?;
        Ok(seedlings.first().map(|seedling| scatterer.plant(seedling)))
    }
}
