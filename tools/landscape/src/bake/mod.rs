//! Cuts a heightfield, and all that lies on it, into a pyramid of tiles.
//!
//! A tile of level 0 is a function of the heights around it. Each tile then hands its maps, halved, to the level above.

mod forest;
mod imagery;
mod patches;
mod refine;
mod surface;

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use glam::{UVec2, Vec4};
use rayon::prelude::*;
use timberline_format::landscape::{Growth, Node, PATCH_QUADS, TILE_QUADS, TILE_SAMPLES, Terrain, Tile};
use timberline_format::{EncodedFile, FileRef};
use timberline_import::Result;
use timberline_scene::Bytes;

pub use forest::{Crown, Forest};
pub use imagery::Imagery;
pub use refine::{LandCover, Refiner};

use self::patches::Patches;
use crate::paged::{Paged, Scratch};
use crate::window::{Region, Window};
use crate::{Heightfield, srgb};

/// All that goes into a terrain's tiles.
pub struct TerrainSource<'a> {
    /// The ground.
    pub field: &'a Heightfield,
    /// Forests and ground cover.
    pub forests: &'a [Forest],
    /// Aerial pictures.
    pub imagery: Option<&'a Imagery>,
}

/// The maps of a tile and of at least one sample around it.
struct TileMaps {
    heights: Window<f32>,
    surface: Window<[u8; 4]>,
    canopy: Option<Window<[u8; 4]>>,
    /// Empty above level 0.
    growth: Vec<Window<Growth>>,
}

impl TileMaps {
    fn at_full_detail(source: &TerrainSource, region: Region) -> Result<Self> {
        let TerrainSource { field, forests, .. } = source;
        let heights = field.heights.window(region.grown(surface::REACH))?;
        let growth = forests.iter().map(|forest| forest.growth(field, &heights, region, forests));
        let growth = growth.collect::<Result<Vec<_>>>()?;
        Ok(Self {
            surface: surface::bake(&heights, field.grid.spacing_m as f32, region),
            canopy: forest::canopy(&field.grid, forests, &growth, region),
            heights,
            growth,
        })
    }

    /// A region of the level above.
    fn halved(&self, region: Region) -> Self {
        let decode =
            |texel: [u8; 4]| Vec4::new(texel[0].into(), texel[1].into(), texel[2].into(), texel[3].into()) / 255.0;
        Self {
            heights: Window::from_fn(region, |at| self.heights.clamped(at.as_ivec2() * 2)),
            surface: self.surface.halved(region, decode, |mean| srgb::unorm(mean.into())),
            canopy: self.canopy.as_ref().map(|map| forest::halve_canopy(map, region)),
            growth: Vec::new(),
        }
    }

    fn tile(&self, first: UVec2) -> Tile {
        let mut growth: Vec<_> = self.growth.iter().map(|map| cut(map, first, |growth| growth.density == 0)).collect();
        // A bare and level tile is then the same file on every level, and can be pruned.
        growth.truncate(growth.iter().rposition(|map| !map.is_empty()).map_or(0, |last| last + 1));
        Tile {
            heights: cut(&self.heights, first, |_| false),
            surface: cut(&self.surface, first, |_| false),
            canopy: self.canopy.as_ref().map(|map| cut(map, first, |texel| texel[3] == 0)).unwrap_or_default(),
            growth,
            ..Tile::default()
        }
    }
}

/// A map's part of a tile, or nothing if all of that part is blank.
fn cut<T: bytemuck::Pod + Send + Sync>(map: &Window<T>, first: UVec2, is_blank: impl Fn(&T) -> bool) -> Bytes {
    let values = map.square(first, TILE_SAMPLES);
    if values.iter().all(is_blank) { Bytes::default() } else { values.into() }
}

/// The maps of a whole level above 0.
struct Level {
    heights: Paged<f32>,
    surface: Paged<[u8; 4]>,
    canopy: Option<Paged<[u8; 4]>>,
}

impl Level {
    fn new(size: UVec2, has_canopy: bool, scratch: &Scratch) -> Result<Self> {
        let texels = || Paged::new(size, [0; 4], scratch);
        Ok(Self {
            heights: Paged::new(size, 0.0, scratch)?,
            surface: texels()?,
            canopy: has_canopy.then(texels).transpose()?,
        })
    }

    fn read(&self, region: Region) -> Result<TileMaps> {
        Ok(TileMaps {
            heights: self.heights.window(region)?,
            surface: self.surface.window(region)?,
            canopy: self.canopy.as_ref().map(|map| map.window(region)).transpose()?,
            growth: Vec::new(),
        })
    }

    fn write(&mut self, maps: &TileMaps) -> Result<()> {
        self.heights.write(&maps.heights)?;
        self.surface.write(&maps.surface)?;
        self.canopy.as_mut().zip(maps.canopy.as_ref()).map_or(Ok(()), |(map, part)| map.write(part))
    }
}

/// Bakes every tile, and hands each to `store`. Gives the terrain, with all tiles in its root and nothing placed on
/// them yet, and about how many plants each forest has.
pub fn bake_terrain(
    source: &TerrainSource<'_>,
    store: &(dyn Fn(EncodedFile) -> Result<FileRef> + Sync),
) -> Result<(Terrain, Vec<u64>)> {
    let grid = source.field.grid;
    let has_canopy = source.forests.iter().any(|forest| forest.scatter.range_m.is_none());
    let patches = Patches::new(source.field);
    let density_sums: Vec<_> = source.forests.iter().map(|_| AtomicU64::new(0)).collect();
    let mut tiles = Vec::<Vec<FileRef>>::new();
    let mut size = UVec2::from(grid.samples);
    let mut current = None::<Level>;
    for level in 0..=grid.top_tile_level() {
        let above = Mutex::new(Level::new(size / 2 + 1, has_canopy, source.field.heights.scratch())?);
        let files = grid.nodes(level, TILE_QUADS).collect::<Vec<Node>>().into_par_iter().map(|node| {
            let own = Region { first: node.at * TILE_QUADS, last: (node.at + 1) * TILE_QUADS }.clipped(size);
            let around = own.grown(1).clipped(size);
            let maps =
                current.as_ref().map_or_else(|| TileMaps::at_full_detail(source, around), |maps| maps.read(around))?;
            if level == 0 {
                patches.add(own, &maps.heights, &maps.growth)?;
                // The samples that it shares to the north and east count for those neighbours.
                let counted = Region { last: own.last - UVec2::from(own.last.cmplt(grid.last())), ..own };
                for (sum, map) in density_sums.iter().zip(&maps.growth) {
                    sum.fetch_add(counted.positions().map(|at| u64::from(map[at].density)).sum(), Ordering::Relaxed);
                }
            }
            let halved = maps.halved(Region { first: own.first / 2, last: (own.last + 1) / 2 });
            above.lock().unwrap().write(&halved)?;
            let imagery = source.imagery.map(|imagery| imagery.tile(node)).transpose()?;
            store(Tile { imagery, ..maps.tile(own.first) }.encode())
        });
        tiles.push(files.collect::<Result<_>>()?);
        current = Some(above.into_inner().unwrap());
        size = size / 2 + 1;
    }
    let patches = patches.finish();
    let terrain = Terrain::new(
        grid,
        |node| tiles[node.level as usize][grid.index(node, TILE_QUADS)],
        |node| patches[node.level as usize][grid.index(node, PATCH_QUADS)],
    );
    let plants = source.forests.iter().zip(density_sums).map(|(forest, sum)| {
        let full_samples = sum.into_inner() as f64 / 255.0;
        (full_samples * grid.spacing_m.powi(2) * f64::from(forest.scatter.peak_per_m2)) as u64
    });
    Ok((terrain, plants.collect()))
}
