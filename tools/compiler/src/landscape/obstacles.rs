//! Lists, for each tile that anything grows on, the ground that placed objects take.

use std::collections::hash_map::Entry;

use glam::{DVec2, UVec2};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use timberline_format::landscape::{Grid, Node, Obstacle, Obstacles, PATCH_QUADS, TILE_QUADS, Terrain};
use timberline_format::{Cell, CellRecord, FileRef, ModelRef, ModelSet, read_mesh};
use timberline_scene::Mesh;
use timberline_spatial::DAabb;

use super::footprint::{Outline, triangles};
use crate::Result;
use crate::output::Store;

/// The share of a placed tree's width that no other tree's trunk may stand in.
const TREE_CORE: f64 = 0.7;

/// An object that is narrower than this takes the upright box around it, which is as good as its footprint.
const SMALL_M: f64 = 4.0;
/// A footprint is taken from the coarsest LOD that strays no more than this.
const FOOTPRINT_ERROR_M: f64 = 0.25;

fn reach(bounds: &DAabb) -> [DVec2; 2] {
    [bounds.min.truncate() - Obstacle::MAX_CLEARANCE_M, bounds.max.truncate() + Obstacle::MAX_CLEARANCE_M]
}

/// Gives the leaves their files of obstacles.
pub(super) fn add(store: &Store, terrain: &mut Terrain, cells: &[CellRecord]) -> Result<()> {
    let (grid, pyramid) = (terrain.grid, terrain.root_pyramid());
    let mut by_tile = FxHashMap::<Node, Vec<_>>::default();
    for cell in cells.iter().filter(|cell| cell.key.level == 0 && cell.placements > 0) {
        let rectangle = reach(&cell.bounds.get());
        if grid.nodes_within(rectangle, 0, PATCH_QUADS).any(|patch| pyramid.patch(patch).grows != 0) {
            for tile in pyramid.leaves_within(rectangle) {
                by_tile.entry(tile.node()).or_default().push((cell.file, cell.key.layer));
            }
        }
    }
    let files = by_tile.into_par_iter().map(|(tile, mut cells)| {
        cells.sort_unstable();
        let obstacles = on_tile(store, &grid, tile, &cells)?;
        Ok((tile, (!obstacles.items.is_empty()).then(|| store.put(&obstacles.encode())).transpose()?))
    });
    for (tile, file) in files.collect::<Result<Vec<_>>>()? {
        super::record_of(terrain, tile).obstacles = file;
    }
    Ok(())
}

/// `cells` are files, each with its layer.
fn on_tile(store: &Store, grid: &Grid, tile: Node, cells: &[(FileRef, u32)]) -> Result<Obstacles> {
    let [south_west, north_east] = grid.corners(tile, TILE_QUADS);
    let origin = DVec2::from(grid.origin);
    let mut collector = Collector {
        store,
        origin,
        obstacles: Obstacles::default(),
        sets: FxHashMap::default(),
        mesh: None,
        masks: FxHashMap::default(),
    };
    for (file, layer) in cells {
        let cell = Cell::read(&store.read(file)?)?;
        for placement in 0..cell.len() {
            let [min, max] = reach(&cell.bounds(placement));
            if min.cmple(north_east).all() && max.cmpge(south_west).all() {
                collector.add(&cell, placement, cell.layer(placement).unwrap_or(*layer))?;
            }
        }
    }
    Ok(collector.obstacles)
}

/// A model and an [`Outline::shape`].
type Shape = (ModelRef, (UVec2, [[i16; 3]; 2]));

/// Gathers one tile's obstacles.
struct Collector<'a> {
    store: &'a Store,
    /// Of the terrain's grid.
    origin: DVec2,
    obstacles: Obstacles,
    /// Each with whether it sways, as a tree does.
    sets: FxHashMap<FileRef, (ModelSet, bool)>,
    /// The one that was read last. The buildings of a cell share theirs.
    mesh: Option<(FileRef, Mesh)>,
    /// Where each shape's mask starts; `None` for one that fills its rectangle.
    masks: FxHashMap<Shape, Option<u32>>,
}

impl Collector<'_> {
    fn add(&mut self, cell: &Cell, placement: u32, layer: u32) -> Result<()> {
        let (entry, bounds) = (cell.model(placement), cell.bounds(placement));
        if let Entry::Vacant(unread) = self.sets.entry(entry.model.set) {
            let set = ModelSet::read(&self.store.read(&entry.model.set)?)?;
            let sways = set.materials.iter().any(|material| material.to_material().sway.is_some());
            unread.insert((set, sways));
        }
        let is_tree = self.sets[&entry.model.set].1;
        let mut obstacle = Obstacle {
            rectangle: [0.0; 4],
            direction: [1.0, 0.0],
            mask_size: [0; 2],
            mask_start: 0,
            layer: Some(layer),
            is_tree,
        };
        let [min, max] = if is_tree || bounds.size().truncate().max_element() < SMALL_M {
            let middle = bounds.center().truncate() - self.origin;
            let half = bounds.size().truncate() * if is_tree { 0.5 * TREE_CORE } else { 0.5 };
            [middle - half, middle + half]
        } else {
            let transform = cell.transform(placement);
            let outline = Outline::new(entry.bounds, transform.matrix3);
            let scale = transform.matrix3.to_cols_array().into_iter().map(f64::abs).fold(0.0, f64::max);
            if let Some(start) = self.mask(entry.model, &outline, scale)? {
                obstacle.mask_start = start;
                obstacle.mask_size = outline.size.to_array().map(|squares| squares as u16);
            }
            obstacle.direction = outline.direction.as_vec2().into();
            let pivot = transform.translation.truncate() - self.origin;
            outline
                .corners
                .map(|corner| corner + DVec2::new(pivot.dot(outline.direction), pivot.dot(outline.direction.perp())))
        };
        obstacle.rectangle = [min.x, min.y, max.x, max.y].map(|coordinate| coordinate as f32);
        self.obstacles.items.push(obstacle);
        Ok(())
    }

    fn mask(&mut self, model: ModelRef, outline: &Outline, scale: f64) -> Result<Option<u32>> {
        let Entry::Vacant(unknown) = self.masks.entry((model, outline.shape())) else {
            return Ok(self.masks[&(model, outline.shape())]);
        };
        let set = &self.sets[&model.set].0;
        let lods = &set.models[model.index as usize].lods;
        let lod = lods.iter().rfind(|lod| f64::from(lod.error_m) * scale <= FOOTPRINT_ERROR_M).unwrap_or(&lods[0]);
        let file = set.meshes[lod.mesh as usize];
        let mesh = match self.mesh.take().filter(|(read, _)| *read == file) {
            Some((_, mesh)) => mesh,
            None => read_mesh(&self.store.read(&file)?)?,
        };
        let mask = outline.mask(triangles(&mesh, lod));
        self.mesh = Some((file, mesh));
        let start = mask.is_some().then_some(self.obstacles.masks.len() as u32);
        self.obstacles.masks.extend(mask.into_iter().flatten());
        Ok(*unknown.insert(start))
    }
}
