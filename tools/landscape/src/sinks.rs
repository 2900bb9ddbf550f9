//! How far the vertices of the ground's coarser levels must sink, to stay under what lies on the true ground.
//!
//! A coarse quad and the true ground are both linear between samples, and their diagonals agree. So if all of a quad's
//! corners sink by the most that it rises above any covered sample, it is nowhere above what covers them.

use glam::UVec2;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use timberline_format::landscape::{Grid, Node, TILE_QUADS, TILE_SAMPLES, Tile};
use timberline_scene::terrain::encode_sink;
use timberline_scene::{Texture, TextureFormat};

/// A surface lies on the ground if it is no further than this above or below it.
const ABOVE_M: f32 = 1.5;
const BELOW_M: f32 = 0.1;
/// A rise that is less than this is a rounding error.
const LEAST_RISE_M: f32 = 1e-3;

const CORNERS: [UVec2; 4] = [UVec2::ZERO, UVec2::X, UVec2::Y, UVec2::ONE];

/// The quads of the finest level that something lies on, by tile. Each has whether that thing has LODs, which may dip.
#[derive(Default)]
pub struct Covered(FxHashMap<UVec2, FxHashMap<UVec2, bool>>);

impl Covered {
    /// Adds a quad of `tile`, if a triangle over it, whose corners have these heights, comes near it.
    pub fn add_if_near(&mut self, quad: UVec2, tile: &Tile, heights_m: [f32; 3], has_lods: bool) {
        let ground_m = Tile::corners(tile.heights(), quad % TILE_QUADS);
        let comes_down = heights_m.iter().any(|&own| ground_m.iter().any(|&ground| own < ground + ABOVE_M));
        let comes_up = heights_m.iter().any(|&own| ground_m.iter().any(|&ground| own > ground - BELOW_M));
        if comes_down && comes_up {
            self.add(quad, has_lods);
        }
    }

    fn add(&mut self, quad: UVec2, has_lods: bool) {
        *self.0.entry(quad / TILE_QUADS).or_default().entry(quad).or_default() |= has_lods;
    }

    /// All that either has.
    #[must_use]
    pub fn union(mut self, other: Self) -> Self {
        other.0.into_values().flatten().for_each(|(quad, has_lods)| self.add(quad, has_lods));
        self
    }

    /// True if nothing lies on the ground.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// For each level of patches, the vertices that sink and by how much, by the tile of that level that they start in.
pub struct Sinks(Vec<FxHashMap<UVec2, FxHashMap<UVec2, f32>>>);

impl Sinks {
    /// `read` gives any tile of the grid.
    pub fn new<E: Send>(
        grid: &Grid,
        covered: &Covered,
        read: &(dyn Fn(Node) -> Result<Tile, E> + Sync),
    ) -> Result<Self, E> {
        let levels = grid.top_patch().level + 1;
        let by_tile = covered.0.par_iter().map(|(&at, quads)| {
            let finest = read(Node { level: 0, at })?;
            let on_level = |level: u32| {
                let tile_level = level.min(grid.top_tile_level());
                let node = Node { level: tile_level, at: at >> tile_level };
                Ok(rises(grid, level, quads, &finest, (node, &read(node)?)))
            };
            (0..levels).map(on_level).collect::<Result<Vec<_>, E>>()
        });
        let mut sinks = Self(vec![FxHashMap::default(); levels as usize]);
        for (level, rises) in
            by_tile.collect::<Result<Vec<_>, E>>()?.into_iter().flat_map(|it| it.into_iter().enumerate())
        {
            for (vertex, rise_m) in rises.into_iter().flat_map(|(quad, rise_m)| CORNERS.map(|it| (quad + it, rise_m))) {
                let sink_m = sinks.0[level].entry(vertex / TILE_QUADS).or_default().entry(vertex).or_default();
                *sink_m = sink_m.max(rise_m);
            }
        }
        Ok(sinks)
    }

    /// As [`timberline_scene::terrain`] has it; `None` if nothing sinks on the tile.
    pub fn texture(&self, tile: Node) -> Option<Texture> {
        let mut texels = Vec::new();
        for (channel, level) in self.0.iter().skip(tile.level as usize).take(4).enumerate() {
            let first = (tile.at * TILE_QUADS) >> channel as u32;
            let blocks = CORNERS.into_iter().filter_map(|step| level.get(&(first / TILE_QUADS + step)));
            for (&vertex, &sink_m) in blocks.flatten().filter(|(vertex, _)| vertex.cmpge(first).all()) {
                let at = (vertex - first) << channel as u32;
                if at.max_element() <= TILE_QUADS {
                    texels.resize((TILE_SAMPLES * TILE_SAMPLES) as usize, [0_u8; 4]);
                    texels[(at.y * TILE_SAMPLES + at.x) as usize][channel] = encode_sink(sink_m);
                }
            }
        }
        Texture::new(TextureFormat::Rgba8, [TILE_SAMPLES; 2], 1, texels.into())
    }
}

/// For the quads of a level that must sink, the most that each rises above the covered `quads` of the tile `finest`.
/// `coarse` is a tile that has that level's heights there.
fn rises(
    grid: &Grid,
    level: u32,
    quads: &FxHashMap<UVec2, bool>,
    finest: &Tile,
    (node, coarse): (Node, &Tile),
) -> FxHashMap<UVec2, f32> {
    let mut rises = FxHashMap::<UVec2, f32>::default();
    let is_level = |tile: &Tile| tile.heights().iter().all(|&height| height == finest.heights()[0]);
    if is_level(finest) && is_level(coarse) {
        return rises;
    }
    for (&quad, &has_lods) in quads {
        let low = quad >> level << level;
        let height = |step: UVec2| {
            let at =
                ((low + (step << level) - node.first_sample(TILE_QUADS)) >> node.level).min(UVec2::splat(TILE_QUADS));
            coarse.heights()[(at.y * TILE_SAMPLES + at.x) as usize]
        };
        let drawn = grid.corners_within(quad, level, CORNERS.map(height));
        let true_m = Tile::corners(finest.heights(), quad % TILE_QUADS);
        let rise_m = drawn.iter().zip(true_m).map(|(drawn, true_m)| drawn - true_m).fold(0.0, f32::max);
        if rise_m >= LEAST_RISE_M || has_lods {
            let most_m = rises.entry(quad >> level).or_default();
            *most_m = most_m.max(rise_m);
        }
    }
    rises
}
