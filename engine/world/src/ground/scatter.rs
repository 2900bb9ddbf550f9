//! Where each plant stands.
//!
//! A scatter lays a lattice over the world, with one seed somewhere in each cell. A seed that has a stronger one close
//! by dies, which spaces the rest as trees space themselves. The others grow as often as the density there says. All
//! of it comes from hashes of the cell, so any part can be grown alone, and gives the same plants every time.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec2, DVec3, IVec2, Vec2, Vec3};
use timberline_format::landscape::{
    Grid, Growth, Landscape, LoadedPages, Node, Obstacle, Obstacles, PATCH_QUADS, Pyramid, Scatter, TILE_QUADS,
    Terrain, Tile, TileRecord,
};
use timberline_format::{Error, FileRef, ModelRef};
use timberline_spatial::{Aabb, DAabb};

use super::guid;
use super::pages::read_pages;
use crate::files::{FileSystem, Files};

/// The least distance between two seeds, in cells, and the share of seeds that outlive that rule.
const SPACING: f32 = 0.62;
const SURVIVAL: f64 = 0.757;

/// How far a tree leans, in radians. Ground cover also lies on the slope by the given share.
const LEAN: f32 = 0.045;
const COVER_TILT: f64 = 0.6;

/// The largest scale of any plant.
pub(crate) const MAX_SCALE: f32 = Growth::SIZES[1] * (1.0 + Growth::SIZE_SPREAD);

/// A procedural tree, bush, stone or tuft.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Plant {
    /// As in the id buffer.
    pub guid: u64,
    /// The name of its model.
    pub model: String,
    /// From its model's space to the world's.
    pub transform: DAffine3,
    /// The box around its transformed model box.
    pub bounds: DAabb,
    /// Its model's set, and its index there.
    pub model_ref: ModelRef,
}

impl Plant {
    /// The plant that a landscape grows with a GUID, for a compiler whose world has no index yet.
    pub fn find(folder: &Path, landscape: &Landscape, guid: u64) -> Result<Option<Self>, Error> {
        Scatterer::find(landscape, &[], &Files::new(folder, Arc::new(FileSystem)), guid)
    }
}

/// A seed that has grown into a plant.
#[derive(Clone, Copy)]
pub(crate) struct Seedling {
    pub guid: u64,
    pub species: usize,
    pub position: DVec3,
    pub rotation: DQuat,
    pub scale: f32,
    /// From 0 to 1. The higher it is, the sooner the plant is thinned out.
    pub rank: f32,
}

/// The cells from `first` up to `end`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CellRect {
    pub first: IVec2,
    pub end: IVec2,
}

impl CellRect {
    /// Its two halves, cut across its longer side.
    pub fn halves(self) -> [Self; 2] {
        let size = self.end - self.first;
        let axis = if size.x > size.y { IVec2::X } else { IVec2::Y };
        let half = axis * (size / 2);
        [Self { first: self.first + half, ..self }, Self { end: self.end - axis * size + half, ..self }]
    }
}

/// The tiles of one landscape that plants were grown on last, the latest first.
#[derive(Default)]
pub(crate) struct GrowthTiles(Vec<(Node, Tile, Obstacles)>);

impl GrowthTiles {
    /// Those around a corner.
    const MOST: usize = 4;
}

/// Grows one scatter's plants on its terrain.
#[derive(Clone, Copy)]
pub(crate) struct Scatterer<'a> {
    pub(crate) scatter: &'a Scatter,
    terrain: &'a Terrain,
    pyramid: Pyramid<'a>,
    uprooted: &'a [u64],
    /// For each layer, whether its objects keep plants away. Those of a layer that is not listed do not.
    layers: &'a [bool],
    pub(crate) index: usize,
    pub(crate) cell_m: f64,
    /// How far any plant reaches from its foot.
    pub(crate) reach_m: f64,
}

/// Four numbers from 0 to 1.
#[inline]
fn quarters(bits: u64) -> [f32; 4] {
    [0, 16, 32, 48].map(|shift| (f32::from((bits >> shift) as u16) + 0.5) / 65536.0)
}

impl<'a> Scatterer<'a> {
    pub fn new(landscape: &'a Landscape, layers: &'a [bool], index: usize) -> Option<Self> {
        let (scatter, terrain) = (landscape.scatters.get(index)?, landscape.terrain.as_ref()?);
        let reaches = scatter.species.iter().map(|species| {
            Vec3::from(species.bounds[0]).abs().max(Vec3::from(species.bounds[1]).abs()).length() + species.margin_m
        });
        let reach_m = f64::from(reaches.fold(0.0, f32::max) * MAX_SCALE);
        Some(Self {
            scatter,
            terrain,
            pyramid: terrain.root_pyramid(),
            uprooted: &landscape.uprooted,
            layers,
            index,
            cell_m: (SURVIVAL / f64::from(scatter.peak_per_m2)).sqrt(),
            reach_m,
        })
    }

    /// It can grow only cells whose [pages are at hand](Self::has_pages), and elsewhere its bounds are loose.
    pub(crate) fn with_pages(self, pages: &'a LoadedPages) -> Self {
        Self { pyramid: self.terrain.pyramid(pages), ..self }
    }

    pub(crate) fn has_pages(&self, cells: CellRect) -> bool {
        self.tiles_under(cells).all(|tile| self.pyramid.missing_page(tile).is_none())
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

    /// The cells that a rectangle touches, as far as they lie on the terrain.
    pub(crate) fn cells_within(&self, [min, max]: [DVec2; 2]) -> CellRect {
        let [south_west, north_east] = self.terrain.grid.corners(self.terrain.grid.top_patch(), PATCH_QUADS);
        let cell = |point: DVec2| (point / self.cell_m).floor().clamp(DVec2::splat(-1e9), DVec2::splat(1e9)).as_ivec2();
        CellRect { first: cell(min.max(south_west)), end: cell(max.min(north_east)) + 1 }
    }

    pub(crate) fn rectangle(&self, cells: CellRect) -> [DVec2; 2] {
        [cells.first, cells.end].map(|cell| cell.as_dvec2() * self.cell_m)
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
        let tiles = self.tiles_under(cells).filter_map(|tile| self.pyramid.tile(tile));
        tiles.fold((0, false), |(bytes, has_obstacles), tile| {
            // Obstacles are copied out of their file.
            let obstacle_bytes = tile.obstacles.map_or(0, |file| 2 * u64::from(file.bytes));
            (bytes + u64::from(tile.file.bytes) + obstacle_bytes, has_obstacles || obstacle_bytes > 0)
        })
    }

    fn tiles_under(&self, cells: CellRect) -> impl Iterator<Item = Node> + use<> {
        self.terrain.grid.nodes_within(self.rectangle(cells), 0, TILE_QUADS)
    }

    /// The tiles on which any of some cells can grow, each with its part of the cells.
    fn tiles(&self, cells: CellRect) -> impl Iterator<Item = (&'a TileRecord, CellRect)> {
        self.tiles_under(cells).filter_map(move |tile| {
            let on_tile = self.cells_within(self.terrain.grid.corners(tile, TILE_QUADS));
            let cells = CellRect { first: cells.first.max(on_tile.first), end: cells.end.min(on_tile.end) };
            let grows = cells.first.cmplt(cells.end).all() && self.ground_bounds(cells).is_some();
            Some((self.pyramid.tile(tile).filter(|_| grows)?, cells))
        })
    }

    /// The cell that a plant with its foot here grew in.
    pub(crate) fn cell_at(&self, foot: DVec3) -> IVec2 {
        (foot.truncate() / self.cell_m).floor().as_ivec2()
    }

    /// A cell's seed: where in the cell it lies, its strength, and its rank.
    #[inline]
    fn seed(&self, cell: IVec2) -> (u64, [f32; 4]) {
        let bits =
            guid::mix(guid::mix(self.scatter.seed) ^ (u64::from(cell.x as u32) << 32 | u64::from(cell.y as u32)));
        (bits, quarters(bits))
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

    fn grow_on_tile(
        &self,
        node: Node,
        tile: &Tile,
        obstacles: &Obstacles,
        cells: CellRect,
        ranks: &Range<f32>,
        seedlings: &mut Vec<Seedling>,
    ) {
        let (heights, growth) = (tile.heights(), tile.growth(self.index));
        if growth.is_empty() {
            return;
        }
        let width = (cells.end - cells.first).x;
        let all =
            (cells.first.y..cells.end.y).flat_map(|y| (cells.first.x..cells.end.x).map(move |x| IVec2::new(x, y)));
        // For each cell, its index in `grown`.
        let (mut indices, mut grown) = (Vec::new(), Vec::new());
        for cell in all {
            let seedling = self.germinate(cell, ranks, node, heights, growth);
            indices.push(if seedling.is_some() { grown.len() as u32 } else { u32::MAX });
            grown.extend(seedling.map(Some));
        }
        let origin = DVec2::from(self.terrain.grid.origin);
        let most_m = self.reach_m.min(Obstacle::MAX_CLEARANCE_M);
        let is_shown = |layer: u32| self.layers.get(layer as usize).copied().unwrap_or(false);
        let applies = |it: &&Obstacle| (!it.is_tree || self.scatter.range_m.is_none()) && it.layer.is_none_or(is_shown);
        for obstacle in obstacles.items.iter().filter(applies) {
            let near = self.cells_within(obstacle.reach(most_m).map(|corner| origin + corner));
            let (first, end) = (near.first.max(cells.first) - cells.first, near.end.min(cells.end) - cells.first);
            for cell in (first.y..end.y).flat_map(|y| (first.x..end.x).map(move |x| (y * width + x) as usize)) {
                let Some(slot) = grown.get_mut(indices[cell] as usize) else { continue };
                slot.take_if(|seedling| {
                    // Crowns may mingle with a placed tree's, but must not reach into a house.
                    let clearance_m = if obstacle.is_tree { 0.0 } else { self.crown_m(seedling).min(most_m) };
                    obstacles.covers(obstacle, seedling.position.truncate() - origin, clearance_m)
                });
            }
        }
        seedlings.extend(
            grown.into_iter().flatten().filter(|seedling| self.uprooted.binary_search(&seedling.guid).is_err()),
        );
    }

    fn crown_m(&self, seedling: &Seedling) -> f64 {
        f64::from(self.scatter.species[seedling.species].crown_m() * seedling.scale)
    }

    #[inline]
    fn germinate(
        &self,
        cell: IVec2,
        ranks: &Range<f32>,
        node: Node,
        heights: &[f32],
        growth: &[Growth],
    ) -> Option<Seedling> {
        let (bits, [x, y, strength, rank]) = self.seed(cell);
        if !ranks.contains(&rank) {
            return None;
        }
        let (scatter, grid) = (self.scatter, &self.terrain.grid);
        let foot = (cell.as_dvec2() + Vec2::new(x, y).as_dvec2()) * self.cell_m;
        let (quad, across) = grid.quad_at(foot);
        if quad / TILE_QUADS != node.at || !grid.covers(foot) {
            return None;
        }
        let [luck, stand_x, stand_y, purity] = quarters(guid::mix(bits ^ 1));
        let (corners, Vec2 { x: east, y: north }) = (Tile::corners(growth, quad % TILE_QUADS), across.as_vec2());
        let [sw, se, nw, ne] = corners.map(|growth| f32::from(growth.density));
        if luck * 255.0 > (sw + (se - sw) * east) * (1.0 - north) + (nw + (ne - nw) * east) * north {
            return None;
        }
        let (height, rise) = Grid::interpolate(Tile::corners(heights, quad % TILE_QUADS), across);
        let gradient = rise / grid.spacing_m;
        let cleared = |&[west, south, east, north]: &[f64; 4]| {
            (west..=east).contains(&foot.x) && (south..=north).contains(&foot.y)
        };
        let crowded = |step: IVec2| {
            let [other_x, other_y, other_strength, _] = self.seed(cell + step).1;
            other_strength > strength
                && (step.as_vec2() + Vec2::new(other_x - x, other_y - y)).length_squared() < SPACING * SPACING
        };
        if !(scatter.altitude_m[0]..=scatter.altitude_m[1]).contains(&(height as f32))
            || gradient.length() > f64::from(scatter.max_gradient)
            || scatter.clear.iter().any(cleared)
            || (0..9).any(|step| crowded(IVec2::new(step % 3 - 1, step / 3 - 1)))
        {
            return None;
        }

        // A corner by chance, the nearer the likelier, so that stands mingle along their borders.
        let own = corners[usize::from(stand_x < east) + 2 * usize::from(stand_y < north)];
        let own = if own.density > 0 { own } else { corners.into_iter().max_by_key(|it| it.density).unwrap_or(own) };
        let [kind, size, yaw, lean] = quarters(guid::mix(bits ^ 2));
        let species = scatter.species_at(if purity < Scatter::STAND_PURITY { own.stand(kind) } else { kind });
        let up = match scatter.range_m {
            Some(_) => (-gradient * COVER_TILT).extend(1.0),
            None => (Vec2::new(lean * 2.0 - 1.0, (lean * 251.0).fract() * 2.0 - 1.0) * LEAN).extend(1.0).as_dvec3(),
        };
        Some(Seedling {
            guid: guid::of(self.index, cell),
            species,
            position: foot.extend(height),
            rotation: DQuat::from_rotation_arc(DVec3::Z, up.normalize())
                * DQuat::from_rotation_z(f64::from(yaw) * std::f64::consts::TAU),
            scale: own.size() * (1.0 + Growth::SIZE_SPREAD * (size * 2.0 - 1.0)),
            rank,
        })
    }

    pub(crate) fn plant(&self, seedling: &Seedling) -> Plant {
        let species = &self.scatter.species[seedling.species];
        let scale = DVec3::splat(seedling.scale.into());
        let transform = DAffine3::from_scale_rotation_translation(scale, seedling.rotation, seedling.position);
        let bounds = DAabb::from(Aabb::new(species.bounds[0].into(), species.bounds[1].into())).transformed(&transform);
        Plant { guid: seedling.guid, model: species.name.clone(), transform, bounds, model_ref: species.model }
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
