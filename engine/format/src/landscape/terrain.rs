//! The pyramid of tiles, as far as its pages are at hand.
//!
//! The pyramid need not be equally deep everywhere. Where a tile is not listed, the tile above it is the full detail.
//! A tile has all its children or none. One with none is a *leaf*, and only leaves say what grows on them.

use std::sync::Arc;

use glam::{DVec2, UVec2};
use rustc_hash::{FxBuildHasher, FxHashMap};
use timberline_spatial::DAabb;

use super::page::PATCHES_ACROSS;
use super::{Grid, Node, PATCH_QUADS, Patch, TILE_QUADS, TilePage, TileRecord};
use crate::FileRef;

/// Ground with a heightmap.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Terrain {
    /// Where its samples lie.
    pub grid: Grid,
    /// The patches that are coarser than any tile: the four below [`Grid::top_patch`], and then that one.
    pub top_patches: [Patch; 5],
    /// The top of the pyramid, or all of it.
    pub root: TilePage,
}

impl Terrain {
    /// A terrain with every tile in its root. `tile` and `patch` are asked only about nodes that the grid has.
    pub fn new(grid: Grid, mut tile: impl FnMut(Node) -> FileRef, patch: impl Fn(Node) -> Patch) -> Self {
        let patch = |node| if grid.has(node, PATCH_QUADS) { patch(node) } else { Patch::default() };
        let tiles = (0..=grid.top_tile_level()).flat_map(|level| grid.nodes(level, TILE_QUADS));
        let records = tiles.map(|node| TileRecord {
            level: node.level,
            at: node.at.into(),
            file: tile(node),
            patches: std::array::from_fn(|index| {
                let step = UVec2::new(index as u32 % PATCHES_ACROSS, index as u32 / PATCHES_ACROSS);
                patch(Node { at: node.at * PATCHES_ACROSS + step, ..node })
            }),
            obstacles: None,
            canopy: None,
            sinks: None,
            page: None,
        });
        let root = records.collect::<Vec<_>>().into();
        let [a, b, c, d] = grid.top_patch().children();
        Self { grid, top_patches: [a, b, c, d, grid.top_patch()].map(patch), root }
    }

    /// The pyramid that its root and some of its pages list.
    #[inline]
    pub fn pyramid<'a>(&'a self, pages: &'a LoadedPages) -> Pyramid<'a> {
        Pyramid { grid: &self.grid, terrain: self, pages, top_level: self.grid.top_tile_level() }
    }

    /// The pyramid that its root alone lists.
    pub fn root_pyramid(&self) -> Pyramid<'_> {
        static NONE: LoadedPages = LoadedPages(FxHashMap::with_hasher(FxBuildHasher));
        self.pyramid(&NONE)
    }

    pub(super) fn is_sound(&self) -> bool {
        self.grid.is_sound()
            && self.root.get(self.grid.top_tile()).is_some()
            && self.root.is_sound()
            && self.top_patches.iter().all(Patch::is_sound)
    }
}

/// Pages of one terrain, each by the tile that it lies below.
#[derive(Clone, Debug, Default)]
pub struct LoadedPages(pub FxHashMap<Node, Arc<TilePage>>);

/// Looks up the tiles and patches of a terrain. Ask it only about nodes that the grid has.
#[derive(Clone, Copy)]
pub struct Pyramid<'a> {
    /// The terrain's.
    pub grid: &'a Grid,
    terrain: &'a Terrain,
    pages: &'a LoadedPages,
    top_level: u32,
}

impl<'a> Pyramid<'a> {
    /// `None` if there is no such tile, or its page is not at hand.
    #[inline]
    pub fn tile(&self, tile: Node) -> Option<&'a TileRecord> {
        self.terrain.root.get(tile).or_else(|| {
            let above = tile.ancestor((tile.level + 1).next_multiple_of(TilePage::LEVELS));
            self.pages.0.get(&above)?.get(tile)
        })
    }

    /// A tile, or else the finest one above it that is at hand.
    #[inline]
    pub fn finest(&self, tile: Node) -> &'a TileRecord {
        let found = (tile.level..=self.top_level).find_map(|level| self.tile(tile.ancestor(level)));
        found.expect("the top tile covers the grid")
    }

    /// The finest tiles at hand that a rectangle touches, each once.
    pub fn leaves_within(self, rectangle: [DVec2; 2]) -> impl Iterator<Item = &'a TileRecord> {
        let first = self.grid.quad_at(rectangle[0]).0 / TILE_QUADS;
        self.grid.nodes_within(rectangle, 0, TILE_QUADS).filter_map(move |tile| {
            let leaf = self.finest(tile);
            (tile.at == first.max(leaf.node().at << leaf.level)).then_some(leaf)
        })
    }

    /// The next page that must be loaded to learn of a tile, with the tile that it lies below.
    pub fn missing_page(&self, tile: Node) -> Option<(Node, FileRef)> {
        let above = self.finest(tile);
        let is_missing = above.level > tile.level && !self.pages.0.contains_key(&above.node());
        Some((above.node(), above.page.filter(|_| is_missing)?))
    }

    /// A patch, or else the finest one around it that is at hand.
    #[inline]
    pub fn patch(&self, node: Node) -> Patch {
        match node.level.saturating_sub(self.top_level) {
            0 => self.finest(Node { at: node.at / PATCHES_ACROSS, ..node }).patch(node),
            1 => self.terrain.top_patches[(node.at.y * 2 + node.at.x) as usize],
            _ => self.terrain.top_patches[4],
        }
    }

    /// A box around the ground of a patch.
    #[inline]
    pub fn patch_bounds(&self, node: Node) -> DAabb {
        self.patch(node).bounds(self.grid, node)
    }
}

impl Patch {
    /// The box around its ground, if it lies at `node`.
    #[inline]
    pub fn bounds(&self, grid: &Grid, node: Node) -> DAabb {
        let [min, max] = grid.corners(node, PATCH_QUADS);
        DAabb::new(min.extend(self.heights_m[0].into()), max.extend(self.heights_m[1].into()))
    }
}
