//! Cuts a heightfield, and all that lies on it, into a pyramid of tiles.

mod forest;
mod imagery;
mod patches;
mod surface;

use glam::Vec4;
use rayon::prelude::*;
use timberline_format::landscape::{Growth, Node, TILE_QUADS, TILE_SAMPLES, Terrain, Tile};
use timberline_format::{EncodedFile, FileRef};
use timberline_scene::Bytes;

pub use forest::{Crown, Forest};
pub use imagery::Imagery;

use timberline_import::raster::Plane;

use crate::{Heightfield, srgb};

/// All that goes into a terrain's tiles.
pub struct TerrainSource<'a> {
    /// The ground.
    pub field: &'a Heightfield,
    /// Forests and ground cover.
    pub forests: &'a [Forest],
    /// An aerial picture.
    pub imagery: Option<&'a Imagery>,
}

/// A map's part of a tile, or nothing if all of that part is blank.
fn cut<T: bytemuck::Pod + Send + Sync>(map: &Plane<T>, node: Node, is_blank: impl Fn(&T) -> bool) -> Bytes {
    let values = map.window(node.at * TILE_QUADS, 1, TILE_SAMPLES);
    if values.iter().all(is_blank) { Bytes::default() } else { values.into() }
}

/// Bakes every tile, and hands each to `store`. Gives the terrain, with no obstacles yet, and about how many plants
/// each forest has.
pub fn bake_terrain<E: Send>(
    source: &TerrainSource<'_>,
    store: &(dyn Fn(EncodedFile) -> Result<FileRef, E> + Sync),
) -> Result<(Terrain, Vec<u64>), E> {
    let Heightfield { grid, heights } = source.field;
    let mut surface = surface::bake(source.field);
    let growth: Vec<Plane<Growth>> =
        source.forests.iter().map(|forest| forest.growth(source.field, source.forests)).collect();
    let mut canopy = forest::canopy(source.field, source.forests, &growth);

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
            }
            store(tile.encode())
        });
        tiles.push(files.collect::<Result<_, E>>()?);
        surface = surface.halved(|texel| Vec4::from(texel.map(f32::from)) / 255.0, |mean| srgb::unorm(mean.into()));
        canopy = canopy.map(|map| forest::halve_canopy(&map));
    }
    let obstacles = vec![None; grid.nodes(0, TILE_QUADS).count()];
    let plants = source.forests.iter().zip(&growth).map(|(forest, growth)| {
        let full_samples = growth.values().iter().map(|growth| u64::from(growth.density)).sum::<u64>() as f64 / 255.0;
        (full_samples * grid.spacing_m.powi(2) * f64::from(forest.scatter.peak_per_m2)) as u64
    });
    Ok((Terrain { grid: *grid, tiles, obstacles, patches: patches::measure(source.field, &growth) }, plants.collect()))
}
