//! Finds the roads, yards and other surfaces that lie on the ground, and bakes how far the ground's coarser levels must
//! sink to stay under them.

use std::collections::hash_map::Entry;

use glam::{DVec3, UVec2, Vec3};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use timberline_format::landscape::{Grid, Node, Pyramid, TILE_QUADS, TILE_SAMPLES, Terrain, Tile, TileRecord};
use timberline_format::{Cell, CellRecord, FileRef, ModelRef, ModelSet, encode_texture, read_mesh};
use timberline_landscape::sinks::{Covered, Sinks};
use timberline_spatial::DAabb;

use super::footprint::touched_squares;
use crate::Result;
use crate::output::Store;

/// A smaller thing is gone before the ground's error could hide it, and a steeper one does not lie on the ground.
const LEAST_WIDTH_M: f64 = 2.0;
const STEEPEST: f64 = 0.6;
/// A model counts if this share of its area faces upwards or downwards, or if it is so wide that it may be a whole site.
const LEAST_LEVEL_SHARE: f32 = 0.7;
const SITE_M: f64 = 100.0;
/// Its triangles are those of the coarsest LOD that strays no more than this.
const ERROR_M: f32 = 0.1;

/// Gives the tiles that anything lies on their textures.
pub(super) fn add(store: &Store, terrain: &mut Terrain, cells: &[CellRecord]) -> Result<()> {
    let (grid, pyramid) = (terrain.grid, terrain.root_pyramid());
    let near = cells.par_iter().filter(|cell| cell.key.level == 0 && cell.placements > 0);
    let finder = || Finder { store, terrain: pyramid, sets: FxHashMap::default(), models: FxHashMap::default() };
    let covered = near.map_init(finder, |finder, cell| finder.covered_by(&cell.file));
    let covered = covered.try_reduce(Covered::default, |a, b| Ok(a.union(b)))?;
    if covered.is_empty() {
        return Ok(());
    }
    let sinks = Sinks::new(&grid, &covered, &|node| read_tile(store, pyramid, node))?;
    let tiles = terrain.root.records().par_iter().map(TileRecord::node);
    let textures = tiles.filter_map(|node| Some((node, sinks.texture(node)?)));
    let files = textures.map(|(node, texture)| Ok((node, store.put(&encode_texture(&texture))?)));
    for (node, file) in files.collect::<Result<Vec<_>>>()? {
        super::record_of(terrain, node).sinks = Some(file);
    }
    Ok(())
}

/// A tile's heights. Below a leaf they are those of its triangles.
fn read_tile(store: &Store, terrain: Pyramid<'_>, tile: Node) -> Result<Tile> {
    let record = terrain.finest(tile);
    let (leaf, shift) = (Tile::read(&store.read(&record.file)?)?, record.level - tile.level);
    if shift == 0 {
        return Ok(leaf);
    }
    let first = (tile.at - (record.node().at << shift)) * TILE_QUADS;
    let heights = (0..TILE_SAMPLES * TILE_SAMPLES).map(|index| {
        let at = (first + UVec2::new(index % TILE_SAMPLES, index / TILE_SAMPLES)).as_dvec2() / f64::from(1 << shift);
        let quad = at.as_uvec2().min(UVec2::splat(TILE_QUADS - 1));
        Grid::interpolate(Tile::corners(leaf.heights(), quad), at - quad.as_dvec2()).0 as f32
    });
    Ok(Tile { heights: Vec::from_iter(heights).into(), ..Tile::default() })
}

/// A model's triangles that face up.
#[derive(Default)]
struct Tops {
    triangles: Vec<[Vec3; 3]>,
    /// The share of its area that faces up or down.
    level_share: f32,
    has_lods: bool,
}

struct Finder<'a> {
    store: &'a Store,
    terrain: Pyramid<'a>,
    sets: FxHashMap<FileRef, ModelSet>,
    models: FxHashMap<ModelRef, Tops>,
}

fn may_lie_flat(bounds: &DAabb) -> bool {
    let width_m = bounds.size().truncate().max_element();
    width_m >= LEAST_WIDTH_M && bounds.size().z < width_m * STEEPEST
}

impl Finder<'_> {
    fn covered_by(&mut self, file: &FileRef) -> Result<Covered> {
        let Self { store, terrain, .. } = *self;
        let grid = terrain.grid;
        let cell = Cell::read(&store.read(file)?)?;
        let mut covered = Covered::default();
        let mut tiles = FxHashMap::<Node, Tile>::default();
        // A city has a model for each building, which no other cell needs.
        if self.models.len() > 4096 {
            self.models.clear();
            self.sets.clear();
        }
        for placement in (0..cell.len()).filter(|&placement| may_lie_flat(&cell.bounds(placement))) {
            let is_site = cell.bounds(placement).size().max_element() >= SITE_M;
            let tops = self.tops(cell.model(placement).model)?;
            if tops.level_share < LEAST_LEVEL_SHARE && !is_site {
                continue;
            }
            let transform = cell.transform(placement);
            for triangle in &tops.triangles {
                let corners: [DVec3; 3] = triangle.map(|corner| transform.transform_point3(corner.into()));
                let in_quads = corners.map(|corner| grid.locate(corner.truncate()).as_vec2());
                let is_on_grid = corners.iter().any(|corner| grid.covers(corner.truncate())) || is_site;
                for quad in touched_squares(in_quads, grid.last()).filter(|_| is_on_grid) {
                    let tile = match tiles.entry(Node { level: 0, at: quad / TILE_QUADS }) {
                        Entry::Occupied(read) => read.into_mut(),
                        Entry::Vacant(unread) => {
                            let tile = read_tile(store, terrain, *unread.key())?;
                            unread.insert(tile)
                        }
                    };
                    covered.add_if_near(quad, tile, corners.map(|corner| corner.z as f32), tops.has_lods);
                }
            }
        }
        Ok(covered)
    }

    fn tops(&mut self, model: ModelRef) -> Result<&Tops> {
        let unread = match self.models.entry(model) {
            Entry::Occupied(read) => return Ok(read.into_mut()),
            Entry::Vacant(unread) => unread,
        };
        let set = match self.sets.entry(model.set) {
            Entry::Occupied(read) => read.into_mut(),
            Entry::Vacant(unread) => unread.insert(ModelSet::read(&self.store.read(&model.set)?)?),
        };
        let lods = &set.models[model.index as usize].lods;
        let lod = lods.iter().rfind(|lod| lod.error_m <= ERROR_M).unwrap_or(&lods[0]);
        let mesh = read_mesh(&self.store.read(&set.meshes[lod.mesh as usize])?)?;
        let mut tops = Tops { has_lods: lods.len() > 1, ..Tops::default() };
        let mut area_m2 = 1e-12;
        let mut level_m2 = 0.0;
        for triangle @ [a, b, c] in super::footprint::triangles(&mesh, lod) {
            let normal = (b - a).cross(c - a);
            area_m2 += normal.length();
            if normal.z.abs() > 0.7 * normal.length() {
                level_m2 += normal.length();
                tops.triangles.extend((normal.z > 0.0).then_some(triangle));
            }
        }
        let lies_flat =
            lod.parts.iter().any(|part| set.materials[part.material as usize].to_material().class.lies_flat());
        tops.level_share = if lies_flat { 1.0 } else { level_m2 / area_m2 };
        Ok(unread.insert(tops))
    }
}
