//! A tile's map of where `clear` areas and placed objects leave no trees. It is finer than the terrain, so that a road
//! or a house in a far forest is seen through its gap.

use glam::{DVec2, UVec2};
use timberline_format::landscape::{Grid, Node, Obstacle, Obstacles, Scatter, Species, TILE_QUADS, Tile};
use timberline_import::raster::Plane;
use timberline_scene::{Texture, TextureFormat};

/// On level 0 its squares are no smaller than this, and no more than the second across one quad.
const SQUARE_M: f64 = 3.5;
const MOST_PER_QUAD: u32 = 8;
/// The squares across a tile of another level, whose quads are only a pixel or two wide.
const COARSE_EDGE: u32 = 2 * TILE_QUADS;

/// How far most of a crown reaches, as a share of its box.
const OVERHANG: f64 = 0.6;

/// For each square, the share of its trees that are left, of 255.
pub struct Clearings(Plane<u8>);

impl Clearings {
    /// For a leaf, in the [grid of its level](Grid::of_level); `None` if nothing takes trees from it. `layers` says which layers are on.
    pub fn new(
        (grid, node): (&Grid, Node),
        tile: &Tile,
        forests: &[Scatter],
        obstacles: &Obstacles,
        layers: &[bool],
    ) -> Option<Self> {
        let per_quad = 1 << ((grid.spacing_m / SQUARE_M) as u32).clamp(1, MOST_PER_QUAD).ilog2();
        let squares = Squares {
            corner: grid.position(node.first_sample(TILE_QUADS)),
            edge_m: grid.spacing_m / f64::from(per_quad),
            per_quad,
        };
        let mut left = Plane::filled(UVec2::splat(squares.count()), u8::MAX);
        let crown_m = mean_crown_m(forests);
        let has_trees = |quad: UVec2| densities(tile, forests, quad).any(|per_m2| per_m2 > 0.0);
        let quads = (0..TILE_QUADS * TILE_QUADS).map(|index| UVec2::new(index % TILE_QUADS, index / TILE_QUADS));
        if forests.iter().any(|forest| !forest.clear.is_empty()) {
            quads.for_each(|quad| clear_areas(&mut left, &squares, quad, tile, forests, crown_m));
        }

        let origin = DVec2::from(grid.origin);
        let is_shown = |it: &&Obstacle| it.layer.is_none_or(|layer| layers.get(layer as usize) == Some(&true));
        for obstacle in obstacles.items.iter().filter(is_shown) {
            let clearance_m = if obstacle.is_tree { 0.0 } else { crown_m };
            for at in squares.within(obstacle.reach(clearance_m).map(|corner| origin + corner)) {
                if obstacles.covers(obstacle, squares.middle(at) - origin, clearance_m) && has_trees(at / per_quad) {
                    left.values_mut()[squares.index(at)] = 0;
                }
            }
        }
        left.values().iter().any(|&share| share < u8::MAX).then_some(Self(left))
    }

    /// For the tile above some, which are in the order of `Node::children`.
    pub fn above(children: &[Option<Self>; 4]) -> Option<Self> {
        const HALF: u32 = COARSE_EDGE / 2;
        let mean = |at: UVec2| {
            let Some(Self(child)) = &children[(at.y / HALF * 2 + at.x / HALF) as usize] else { return u8::MAX };
            let factor = child.size().x / HALF;
            let parts = (0..factor * factor).map(|it| child[at % HALF * factor + UVec2::new(it % factor, it / factor)]);
            (parts.map(u32::from).sum::<u32>() / (factor * factor)) as u8
        };
        children.iter().any(Option::is_some).then(|| Self(Plane::from_fn(UVec2::splat(COARSE_EDGE), mean)))
    }

    /// The map that [`texture`](Self::texture) gave.
    pub fn from_texture(texture: &Texture) -> Self {
        let edge = texture.size_px[0];
        let share = |at: UVec2| texture.data[((at.y / 2 * edge + at.x / 2) * 4 + at.y % 2 * 2 + at.x % 2) as usize];
        Self(Plane::from_fn(UVec2::splat(edge * 2), share))
    }

    /// As it is drawn.
    pub fn texture(&self) -> Texture {
        let packed = Plane::from_fn(self.0.size() / 2, |at| {
            [UVec2::ZERO, UVec2::X, UVec2::Y, UVec2::ONE].map(|step| self.0[at * 2 + step])
        });
        let texture = Texture::new(TextureFormat::Rgba8, packed.size().into(), 1, packed.values().to_vec().into());
        texture.expect("it has a texel for each four squares")
    }
}

/// Where a tile's squares lie.
struct Squares {
    corner: DVec2,
    edge_m: f64,
    per_quad: u32,
}

impl Squares {
    fn count(&self) -> u32 {
        TILE_QUADS * self.per_quad
    }

    fn index(&self, at: UVec2) -> usize {
        (at.y * self.count() + at.x) as usize
    }

    fn middle(&self, at: UVec2) -> DVec2 {
        self.corner + (at.as_dvec2() + 0.5) * self.edge_m
    }

    /// Those whose middles lie in a rectangle.
    fn within(&self, corners: [DVec2; 2]) -> impl Iterator<Item = UVec2> + use<> {
        let most = UVec2::splat(self.count());
        let [first, end] = corners.map(|corner| ((corner - self.corner) / self.edge_m + 0.5).as_uvec2().min(most));
        (first.y..end.y).flat_map(move |y| (first.x..end.x).map(move |x| UVec2::new(x, y)))
    }
}

/// Each forest's trees to a square metre on a quad.
fn densities<'a>(tile: &'a Tile, forests: &'a [Scatter], quad: UVec2) -> impl Iterator<Item = f32> + 'a {
    forests.iter().enumerate().map(move |(index, forest)| match tile.growth(index) {
        [] => 0.0,
        map => Tile::corners(map, quad).iter().map(|it| f32::from(it.density)).sum::<f32>() * forest.peak_per_m2,
    })
}

/// Takes each forest's part of the trees from the squares of a quad that its `clear` areas cover.
fn clear_areas(left: &mut Plane<u8>, squares: &Squares, quad: UVec2, tile: &Tile, forests: &[Scatter], crown_m: f64) {
    // Crowns overhang the edge of an area.
    let reach_m = squares.edge_m * 0.5 + crown_m * OVERHANG;
    let total: f32 = densities(tile, forests, quad).sum();
    let quad_m = squares.edge_m * f64::from(squares.per_quad);
    let corners @ [min, max] = [quad, quad + 1].map(|sample| squares.corner + sample.as_dvec2() * quad_m);
    for (forest, density) in forests.iter().zip(densities(tile, forests, quad)).filter(|it| it.1 > 0.0) {
        let areas = forest.clear.iter().map(|area| [DVec2::from_slice(&area[..2]), DVec2::from_slice(&area[2..])]);
        let areas: Vec<_> =
            areas.filter(|[low, high]| low.cmplt(max + reach_m).all() && high.cmpgt(min - reach_m).all()).collect();
        for at in squares.within(corners).take_while(|_| !areas.is_empty()) {
            let [low, high] = [-reach_m, reach_m].map(|side_m| squares.middle(at) + side_m);
            let overlap = |area: &[DVec2; 2]| (high.min(area[1]) - low.max(area[0])).max(DVec2::ZERO).element_product();
            let cleared = (areas.iter().map(overlap).sum::<f64>() / (2.0 * reach_m).powi(2)).min(1.0) as f32;
            let share = &mut left.values_mut()[squares.index(at)];
            *share = share.saturating_sub((cleared * density / total * 255.0 + 0.5) as u8);
        }
    }
}

/// How far the average tree keeps from an obstacle.
fn mean_crown_m(forests: &[Scatter]) -> f64 {
    let crowns = forests.iter().flat_map(|forest| {
        let weighted = |it: &Species| DVec2::new(it.crown_m().into(), 1.0) * f64::from(it.share * forest.peak_per_m2);
        forest.species.iter().map(weighted)
    });
    let sum: DVec2 = crowns.sum();
    (sum.x / sum.y.max(1e-12)).min(Obstacle::MAX_CLEARANCE_M)
}
