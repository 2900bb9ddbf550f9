//! Cuts a heightfield, and all that lies on it, into a pyramid of tiles.

mod forest;
mod imagery;
mod patches;
mod surface;

use glam::{UVec2, Vec4};
use rayon::prelude::*;
use timberline_format::landscape::{Growth, Node, Obstacle, TILE_QUADS, TILE_SAMPLES, Terrain, Tile};
use timberline_format::{EncodedFile, FileRef};
use timberline_scene::Bytes;

pub use forest::{Crown, Forest};
pub use imagery::Imagery;

use crate::{Heightfield, Plane, srgb};

/// All that goes into a terrain's tiles.
pub struct TerrainSource<'a> {
    /// The ground.
    pub field: &'a Heightfield,
    /// Forests and ground cover.
    pub forests: &'a [Forest],
    /// What they keep clear of.
    pub obstacles: &'a [Obstacle],
    /// An aerial picture.
    pub imagery: Option<&'a Imagery>,
}

/// A map's part of a tile, or nothing if all of that part is blank.
fn cut<T: bytemuck::Pod + Send + Sync>(map: &Plane<T>, node: Node, is_blank: impl Fn(&T) -> bool) -> Bytes {
    let values = map.window(node.at * TILE_QUADS, 1, TILE_SAMPLES);
    if values.iter().all(is_blank) { Bytes::default() } else { values.into() }
}

/// Bakes every tile, and hands each to `store`.
pub fn bake_terrain<E: Send>(
    source: &TerrainSource<'_>,
    store: &(dyn Fn(EncodedFile) -> Result<FileRef, E> + Sync),
) -> Result<Terrain, E> {
    let Heightfield { grid, heights } = source.field;
    let mut surface = surface::bake(source.field);
    let growth: Vec<Plane<Growth>> = source.forests.iter().map(|forest| forest.growth(source.field)).collect();
    let mut canopy = forest::canopy(source, &growth);
    let obstacles = obstacles_by_tile(source);

    let mut tiles = Vec::new();
    for level in 0..=grid.top_tile_level() {
        let nodes: Vec<Node> = grid.nodes(level, TILE_QUADS).collect();
        let files = nodes.into_par_iter().map(|node| {
            let mut tile = Tile {
                heights: heights.window(node.first_sample(TILE_QUADS), 1 << level, TILE_SAMPLES).into(),
                surface: cut(&surface, node, |_| false),
                canopy: canopy.as_ref().map(|map| cut(map, node, |texel| texel[3] == 0)).unwrap_or_default(),
                imagery: source.imagery.map(|imagery| imagery.tile(node)),
                ..Tile::default()
            };
            if level == 0 {
                tile.growth = growth.iter().map(|map| cut(map, node, |growth| growth.density == 0)).collect();
                if tile.growth.iter().any(|map| !map.is_empty()) {
                    tile.obstacles = obstacles[grid.index(node, TILE_QUADS)].clone().into();
                }
            }
            store(tile.encode())
        });
        tiles.push(files.collect::<Result<_, E>>()?);
        surface = surface.halved(|texel| Vec4::from(texel.map(f32::from)) / 255.0, |mean| srgb::unorm(mean.into()));
        canopy = canopy.map(|map| forest::halve_canopy(&map));
    }
    Ok(Terrain { grid: *grid, tiles, patches: patches::measure(source.field, &growth) })
}

fn obstacles_by_tile(source: &TerrainSource<'_>) -> Vec<Vec<Obstacle>> {
    let grid = source.field.grid;
    let count = grid.count(0, TILE_QUADS);
    let tile_m = grid.spacing_m as f32 * TILE_QUADS as f32;
    let mut tiles = vec![Vec::new(); count.element_product() as usize];
    for obstacle in source.obstacles {
        let [west, south, east, north] = obstacle.rectangle;
        let reach = Obstacle::MAX_CLEARANCE_M;
        let first = ((glam::vec2(west, south) - reach) / tile_m).as_uvec2();
        let end = ((glam::vec2(east, north) + reach) / tile_m + 1.0).as_uvec2().min(count);
        for at in (first.y..end.y).flat_map(|y| (first.x..end.x).map(move |x| UVec2::new(x, y))) {
            tiles[grid.index(Node { level: 0, at }, TILE_QUADS)].push(*obstacle);
        }
    }
    tiles
}
