//! Turns a terrain that lists every tile in its root into the form that a world stores.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{Node, TILE_QUADS, Terrain, TilePage, TileRecord};
use crate::{EncodedFile, FileRef};

impl Terrain {
    /// Drops the tiles that add nothing to the one above them, as on a level sea.
    pub fn prune(&mut self) {
        let mut dropped = FxHashSet::default();
        let mut childless = FxHashSet::default();
        for node in (1..=self.grid.top_tile_level()).flat_map(|level| self.grid.nodes(level, TILE_QUADS)) {
            let Some(above) = self.root.get(node).filter(|record| record.is_featureless()) else { continue };
            let children = || node.children().into_iter().filter_map(|child| self.root.get(child));
            let adds_nothing = |child: &TileRecord| {
                child.file == above.file
                    && child.is_featureless()
                    && (child.level == 0 || childless.contains(&child.node()))
            };
            if children().all(adds_nothing) {
                dropped.extend(children().map(TileRecord::node));
                childless.insert(node);
            }
        }
        let mut records = Vec::from(std::mem::take(&mut self.root));
        records.retain(|record| !dropped.contains(&record.node()));
        self.root = records.into();
    }

    /// Moves all but the top few levels out of the root, into pages that it hands to `store`.
    pub fn split_into_pages<E>(&mut self, mut store: impl FnMut(EncodedFile) -> Result<FileRef, E>) -> Result<(), E> {
        for level in (TilePage::LEVELS..self.grid.top_tile_level()).step_by(TilePage::LEVELS as usize) {
            let mut records = Vec::from(std::mem::take(&mut self.root));
            let mut pages = BTreeMap::<[u32; 2], Vec<TileRecord>>::new();
            for record in records.extract_if(.., |record| record.level < level) {
                pages.entry(record.node().ancestor(level).at.into()).or_default().push(record);
            }
            self.root = records.into();
            for (at, below) in pages {
                let above = self.root.get_mut(Node { level, at: at.into() }).expect("a tile has one above it");
                above.page = Some(store(TilePage::from(below).encode())?);
            }
        }
        Ok(())
    }
}

impl TileRecord {
    fn is_featureless(&self) -> bool {
        self.sinks.is_none() && self.patches.iter().all(|it| it.grows == 0 && it.heights_m[0] == it.heights_m[1])
    }
}
