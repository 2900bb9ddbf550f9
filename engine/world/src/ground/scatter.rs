//! Where each plant stands.
//!
//! A scatter lays a lattice over the world, with one seed somewhere in each cell. A seed that has a stronger one close
//! by dies, which spaces the rest as trees space themselves. The others grow as often as the density there says. All
//! of it comes from hashes of the cell, so any part can be grown alone, and gives the same plants every time.

use std::ops::Range;

use glam::{DAffine3, DQuat, DVec2, DVec3, IVec2, Vec2, Vec3};
use timberline_format::ModelRef;
use timberline_format::landscape::{
    Grid, Growth, Landscape, Node, Obstacle, Obstacles, PATCH_QUADS, Pyramid, Scatter, TILE_QUADS, Terrain, Tile,
};
use timberline_spatial::{Aabb, DAabb};

use super::guid;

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

/// Grows one scatter's plants on its terrain.
#[derive(Clone, Copy)]
pub(crate) struct Scatterer<'a> {
    pub(crate) scatter: &'a Scatter,
    pub(super) terrain: &'a Terrain,
    pub(super) pyramid: Pyramid<'a>,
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

    /// The cells that a rectangle touches, as far as they lie on the terrain.
    pub(crate) fn cells_within(&self, [min, max]: [DVec2; 2]) -> CellRect {
        let [south_west, north_east] = self.terrain.grid.corners(self.terrain.grid.top_patch(), PATCH_QUADS);
        let cell = |point: DVec2| (point / self.cell_m).floor().clamp(DVec2::splat(-1e9), DVec2::splat(1e9)).as_ivec2();
        CellRect { first: cell(min.max(south_west)), end: cell(max.min(north_east)) + 1 }
    }

    pub(crate) fn rectangle(&self, cells: CellRect) -> [DVec2; 2] {
        [cells.first, cells.end].map(|cell| cell.as_dvec2() * self.cell_m)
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

    pub(super) fn grow_on_tile(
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
        let leaf_grid = self.terrain.grid.of_level(node.level);
        // For each cell, its index in `grown`.
        let (mut indices, mut grown) = (Vec::new(), Vec::new());
        for cell in all {
            let seedling = self.germinate(cell, ranks, (&leaf_grid, node), heights, growth);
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
        (leaf_grid, node): (&Grid, Node),
        heights: &[f32],
        growth: &[Growth],
    ) -> Option<Seedling> {
        let (bits, [x, y, strength, rank]) = self.seed(cell);
        if !ranks.contains(&rank) {
            return None;
        }
        let (scatter, grid) = (self.scatter, leaf_grid);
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
}
