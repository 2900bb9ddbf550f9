//! Lists, for each tile that anything grows on, the ground that placed objects take. It works from the stored cells, so
//! it comes out the same after a merge of shards.

use glam::DVec2;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use timberline_format::landscape::{Landscape, Node, Obstacle, PATCH_QUADS, TILE_QUADS, Terrain};
use timberline_format::{Cell, CellRecord, CheckedFile, EditLog, FileRef, ModelSet, Settings};
use timberline_spatial::DAabb;

use crate::Result;
use crate::output::Store;

/// The share of a placed tree's width that no other tree's trunk may stand in.
const TREE_CORE: f64 = 0.7;

fn open(store: &Store, file: &FileRef) -> Result<CheckedFile> {
    Ok(CheckedFile::open(store.path(), file)?)
}

fn reach(bounds: &DAabb) -> [DVec2; 2] {
    [bounds.min.truncate() - Obstacle::MAX_CLEARANCE_M, bounds.max.truncate() + Obstacle::MAX_CLEARANCE_M]
}

/// Replaces the landscape that `settings` names with one that knows of the cells' objects and of edited plants.
pub(crate) fn add_obstacles(store: &Store, settings: &mut Settings, cells: &[CellRecord]) -> Result<()> {
    let Some(file) = settings.landscape else { return Ok(()) };
    let mut landscape = Landscape::read(&open(store, &file)?)?;
    let Some(terrain) = &mut landscape.terrain else { return Ok(()) };
    if let Some(log) = settings.edits {
        let log = EditLog::read(&open(store, &log)?)?;
        landscape.uprooted = log.originals().filter(|(_, it)| it.layer.is_none()).map(|(guid, _)| guid).collect();
    }

    let mut by_tile = vec![Vec::new(); terrain.obstacles.len()];
    for cell in cells.iter().filter(|cell| cell.key.level == 0 && cell.placements > 0) {
        let rectangle = reach(&cell.bounds.get());
        if terrain.nodes_within(rectangle, 0, PATCH_QUADS).any(|patch| terrain.patch(patch).grows != 0) {
            for tile in terrain.nodes_within(rectangle, 0, TILE_QUADS) {
                by_tile[terrain.grid.index(tile, TILE_QUADS)].push(cell.file);
            }
        }
    }
    let tiles: Vec<Node> = terrain.grid.nodes(0, TILE_QUADS).collect();
    let files = tiles.into_par_iter().zip(by_tile).map(|(tile, mut cells)| {
        cells.sort_unstable();
        let obstacles = on_tile(store, terrain, tile, &cells)?;
        (!obstacles.is_empty()).then(|| store.put(&Obstacle::encode(obstacles))).transpose()
    });
    terrain.obstacles = files.collect::<Result<_>>()?;
    settings.landscape = Some(store.put(&landscape.encode())?);
    Ok(())
}

fn on_tile(store: &Store, terrain: &Terrain, tile: Node, cells: &[FileRef]) -> Result<Vec<Obstacle>> {
    let [south_west, north_east] = terrain.grid.corners(tile, TILE_QUADS);
    let (mut obstacles, mut sways) = (Vec::new(), FxHashMap::default());
    for file in cells {
        let cell = Cell::read(&open(store, file)?)?;
        for set in cell.sets() {
            if !sways.contains_key(set) {
                let materials = ModelSet::read(&open(store, set)?)?.materials;
                sways.insert(*set, materials.iter().any(|material| material.to_material().sway.is_some()));
            }
        }
        for placement in 0..cell.len() {
            let bounds = cell.bounds(placement);
            let [min, max] = reach(&bounds);
            if min.cmple(north_east).all() && max.cmpge(south_west).all() {
                let is_tree = sways[&cell.model(placement).model.set];
                let middle = bounds.center().truncate() - DVec2::from(terrain.grid.origin);
                let half = bounds.size().truncate() * if is_tree { 0.5 * TREE_CORE } else { 0.5 };
                let [min, max] = [middle - half, middle + half].map(|corner| corner.as_vec2());
                obstacles.push(Obstacle { rectangle: [min.x, min.y, max.x, max.y], is_tree });
            }
        }
    }
    Ok(obstacles)
}
