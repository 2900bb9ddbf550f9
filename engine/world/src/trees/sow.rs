//! Where each plant stands.
//!
//! A scatter lays a lattice over the world, with one seed somewhere in each cell. A seed that has a stronger one close
//! by dies, which spaces the rest as trees space themselves. The others sprout as often as the density there says. All
//! of it comes from hashes of the cell, so any part can be grown alone, and gives the same plants every time.

use std::ops::Range;
use std::path::Path;

use glam::{DAffine3, DQuat, DVec2, DVec3, IVec2, Vec2, Vec3};
use timberline_format::landscape::{
    Grid, Growth, Landscape, Node, Obstacle, PATCH_QUADS, Scatter, TILE_QUADS, Terrain, Tile,
};
use timberline_format::{Error, FileRef, ModelRef};
use timberline_spatial::{Aabb, DAabb};

use super::guid;
use crate::Options;
use crate::stream::Files;

/// The least distance between two seeds, in cells, and the share of seeds that outlive that rule.
const SPACING: f32 = 0.62;
const SURVIVAL: f64 = 0.757;

/// How far a tree leans, in radians. Ground cover also lies on the slope by the given share.
const LEAN: f32 = 0.045;
const COVER_TILT: f64 = 0.6;

/// The largest scale of any plant.
pub(super) const MAX_SCALE: f32 = Growth::SIZES[1] * (1.0 + Growth::SIZE_SPREAD);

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
    /// Its model's set and place there.
    pub model_ref: ModelRef,
}

impl Plant {
    /// The plant that a landscape grows with a GUID, for a compiler whose world has no index yet.
    pub fn find(folder: &Path, landscape: &Landscape, guid: u64) -> Result<Option<Self>, Error> {
        Sowing::find(landscape, &Files::new(folder, &Options::default()), guid)
    }
}

/// A seed that has sprouted.
#[derive(Clone, Copy)]
pub(super) struct Sprout {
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
pub(super) struct Cells {
    pub first: IVec2,
    pub end: IVec2,
}

/// One scatter on its terrain.
#[derive(Clone, Copy)]
pub(crate) struct Sowing<'a> {
    pub(super) scatter: &'a Scatter,
    terrain: &'a Terrain,
    uprooted: &'a [u64],
    index: usize,
    pub(super) cell_m: f64,
    /// How far any plant reaches from its foot.
    pub(super) reach_m: f64,
}

/// Four numbers from 0 to 1.
#[inline]
fn quarters(bits: u64) -> [f32; 4] {
    [0, 16, 32, 48].map(|shift| (f32::from((bits >> shift) as u16) + 0.5) / 65536.0)
}

impl<'a> Sowing<'a> {
    pub fn new(landscape: &'a Landscape, index: usize) -> Option<Self> {
        let (scatter, terrain) = (landscape.scatters.get(index)?, landscape.terrain.as_ref()?);
        let reaches = scatter.species.iter().map(|species| {
            Vec3::from(species.bounds[0]).abs().max(Vec3::from(species.bounds[1]).abs()).length() + species.margin_m
        });
        let reach_m = f64::from(reaches.fold(0.0, f32::max) * MAX_SCALE);
        Some(Self {
            scatter,
            terrain,
            uprooted: &landscape.uprooted,
            index,
            cell_m: (SURVIVAL / f64::from(scatter.peak_per_m2)).sqrt(),
            reach_m,
        })
    }

    pub fn all(landscape: &'a Landscape) -> impl Iterator<Item = Self> {
        (0..landscape.scatters.len()).filter_map(|index| Self::new(landscape, index))
    }

    /// The cells that a rectangle touches, as far as they lie on the terrain.
    pub(super) fn cells_within(&self, [min, max]: [DVec2; 2]) -> Cells {
        let [south_west, north_east] = self.terrain.grid.corners(self.terrain.grid.top_patch(), PATCH_QUADS);
        let cell = |place: DVec2| (place / self.cell_m).floor().clamp(DVec2::splat(-1e9), DVec2::splat(1e9)).as_ivec2();
        Cells { first: cell(min.max(south_west)), end: cell(max.min(north_east)) + 1 }
    }

    fn rectangle(&self, cells: Cells) -> [DVec2; 2] {
        [cells.first, cells.end].map(|cell| cell.as_dvec2() * self.cell_m)
    }

    /// A box around the feet of all that can grow in some cells, or `None` if nothing can.
    pub(super) fn ground_bounds(&self, cells: Cells) -> Option<DAabb> {
        let rectangle @ [min, max] = self.rectangle(cells);
        let patches = (max - min).max_element() / (self.terrain.grid.spacing_m * f64::from(PATCH_QUADS));
        let level = (patches as u32).max(1).ilog2().min(self.terrain.grid.top_patch().level);
        let patches = self.terrain.nodes_within(rectangle, level, PATCH_QUADS).map(|node| self.terrain.patch(node));
        let heights = patches.filter(|patch| patch.grows >> self.index & 1 != 0).map(|patch| patch.heights_m);
        let [low, high] = heights.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
        Some(DAabb::new(min.extend(low.into()), max.extend(high.into())))
    }

    /// The most memory that files take while some cells are grown.
    pub(super) fn tile_bytes(&self, cells: Cells) -> u64 {
        let tiles = self.terrain.nodes_within(self.rectangle(cells), 0, TILE_QUADS);
        let obstacles = |tile| self.obstacles(tile).map_or(0, |file| 2 * u64::from(file.bytes));
        tiles.map(|tile| u64::from(self.terrain.tile(tile).bytes) + obstacles(tile)).max().unwrap_or(0)
    }

    /// A cell's seed: where in the cell it lies, its strength, and its rank.
    #[inline]
    fn seed(&self, cell: IVec2) -> (u64, [f32; 4]) {
        let bits =
            guid::mix(guid::mix(self.scatter.seed) ^ (u64::from(cell.x as u32) << 32 | u64::from(cell.y as u32)));
        (bits, quarters(bits))
    }

    /// Grows the plants of some cells whose rank lies in a range, in an order that depends on nothing else.
    pub(super) fn sow(&self, files: &Files, cells: Cells, ranks: Range<f32>) -> Result<Vec<Sprout>, Error> {
        let mut sprouts = Vec::new();
        for node in self.terrain.nodes_within(self.rectangle(cells), 0, TILE_QUADS) {
            let on_tile = self.cells_within(self.terrain.grid.corners(node, TILE_QUADS));
            let cells = Cells { first: cells.first.max(on_tile.first), end: cells.end.min(on_tile.end) };
            if cells.first.cmplt(cells.end).all() && self.ground_bounds(cells).is_some() {
                let tile = Tile::read(&files.open(&self.terrain.tile(node))?)?;
                let obstacles = self.obstacles(node).map(|file| Obstacle::read(&files.open(&file)?)).transpose()?;
                self.sow_tile(node, &tile, &obstacles.unwrap_or_default(), cells, &ranks, &mut sprouts);
            }
        }
        Ok(sprouts)
    }

    fn obstacles(&self, tile: Node) -> Option<FileRef> {
        self.terrain.obstacles[self.terrain.grid.index(tile, TILE_QUADS)]
    }

    fn sow_tile(
        &self,
        node: Node,
        tile: &Tile,
        obstacles: &[Obstacle],
        cells: Cells,
        ranks: &Range<f32>,
        sprouts: &mut Vec<Sprout>,
    ) {
        let (heights, growth) = (tile.heights(), tile.growth(self.index));
        if growth.is_empty() {
            return;
        }
        let width = (cells.end - cells.first).x;
        let all =
            (cells.first.y..cells.end.y).flat_map(|y| (cells.first.x..cells.end.x).map(move |x| IVec2::new(x, y)));
        // For each cell, its place in `grown`.
        let (mut places, mut grown) = (Vec::new(), Vec::new());
        for cell in all {
            let sprout = self.sprout(cell, ranks, node, heights, growth);
            places.push(if sprout.is_some() { grown.len() as u32 } else { u32::MAX });
            grown.extend(sprout.map(Some));
        }
        let origin = DVec2::from(self.terrain.grid.origin);
        let most_m = self.reach_m.min(Obstacle::MAX_CLEARANCE_M);
        for obstacle in obstacles.iter().filter(|it| !it.is_tree || self.scatter.range_m.is_none()) {
            let [west, south, east, north] = obstacle.rectangle.map(f64::from);
            let (min, max) = (origin + DVec2::new(west, south), origin + DVec2::new(east, north));
            let near = self.cells_within([min - most_m, max + most_m]);
            let (first, end) = (near.first.max(cells.first) - cells.first, near.end.min(cells.end) - cells.first);
            for place in (first.y..end.y).flat_map(|y| (first.x..end.x).map(move |x| (y * width + x) as usize)) {
                let Some(slot) = grown.get_mut(places[place] as usize) else { continue };
                slot.take_if(|sprout| {
                    // Crowns may mingle with a placed tree's, but must not reach into a house.
                    let clearance_m = if obstacle.is_tree { 0.0 } else { self.crown_m(sprout).min(most_m) };
                    let foot = sprout.position.truncate();
                    foot.cmpge(min - clearance_m).all() && foot.cmple(max + clearance_m).all()
                });
            }
        }
        sprouts.extend(grown.into_iter().flatten().filter(|sprout| self.uprooted.binary_search(&sprout.guid).is_err()));
    }

    fn crown_m(&self, sprout: &Sprout) -> f64 {
        let [min, max] = self.scatter.species[sprout.species].bounds.map(|corner| Vec3::from(corner).truncate().abs());
        f64::from(min.max(max).max_element() * sprout.scale)
    }

    #[inline]
    fn sprout(
        &self,
        cell: IVec2,
        ranks: &Range<f32>,
        node: Node,
        heights: &[f32],
        growth: &[Growth],
    ) -> Option<Sprout> {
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
        Some(Sprout {
            guid: guid::of(self.index, cell),
            species,
            position: foot.extend(height),
            rotation: DQuat::from_rotation_arc(DVec3::Z, up.normalize())
                * DQuat::from_rotation_z(f64::from(yaw) * std::f64::consts::TAU),
            scale: own.size() * (1.0 + Growth::SIZE_SPREAD * (size * 2.0 - 1.0)),
            rank,
        })
    }

    fn plant(&self, sprout: &Sprout) -> Plant {
        let species = &self.scatter.species[sprout.species];
        let scale = DVec3::splat(sprout.scale.into());
        let transform = DAffine3::from_scale_rotation_translation(scale, sprout.rotation, sprout.position);
        let bounds = DAabb::from(Aabb::new(species.bounds[0].into(), species.bounds[1].into())).transformed(&transform);
        Plant { guid: sprout.guid, model: species.name.clone(), transform, bounds, model_ref: species.model }
    }

    /// The plants whose bounds pass `touches`, found by halving the terrain again and again.
    pub fn search(
        self,
        files: &'a Files,
        touches: impl Fn(&DAabb) -> bool + 'a,
    ) -> impl Iterator<Item = Result<Plant, Error>> + 'a {
        const LEAF_CELLS: i32 = 96;
        let (mut stack, mut sprouts) = (vec![self.cells_within([DVec2::MIN, DVec2::MAX])], Vec::new());
        std::iter::from_fn(move || {
            loop {
                if let Some(sprout) = sprouts.pop() {
                    match self.plant(&sprout) {
                        plant if touches(&plant.bounds) => return Some(Ok(plant)),
                        _ => continue,
                    }
                }
                let cells = stack.pop()?;
                // A box around a turned box is up to √3 times as wide as the model reaches.
                if !self.ground_bounds(cells).is_some_and(|bounds| touches(&bounds.grown(self.reach_m * 1.74))) {
                    continue;
                }
                let size = cells.end - cells.first;
                if size.max_element() > LEAF_CELLS {
                    let half = if size.x > size.y { IVec2::X * (size.x / 2) } else { IVec2::Y * (size.y / 2) };
                    let rest = IVec2::select(half.cmpgt(IVec2::ZERO), half, size);
                    stack.extend([
                        Cells { first: cells.first + half, ..cells },
                        Cells { end: cells.first + rest, ..cells },
                    ]);
                } else {
                    match self.sow(files, cells, 0.0..1.0) {
                        Ok(grown) => sprouts = grown,
                        Err(error) => return Some(Err(error)),
                    }
                }
            }
        })
    }

    pub fn find(landscape: &'a Landscape, files: &Files, guid: u64) -> Result<Option<Plant>, Error> {
        let Some((sowing, cell)) =
            guid::place(guid).and_then(|(index, cell)| Some((Self::new(landscape, index)?, cell)))
        else {
            return Ok(None);
        };
        Ok(sowing
            .sow(files, Cells { first: cell, end: cell + 1 }, 0.0..1.0)?
            .first()
            .map(|sprout| sowing.plant(sprout)))
    }
}
