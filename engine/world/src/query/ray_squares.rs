//! The world as rays see it: squares of three sizes, each with a height that nothing in it exceeds.
//!
//! A ray that stays above that height crosses the square in one step. The triangles of a square of the least size, a tile, are
//! read when a ray first comes lower.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use glam::{IVec2, Vec3Swizzles};
use once_cell::sync::OnceCell;
use rustc_hash::FxHashMap;
use timberline_format::Error;
use timberline_spatial::DAabb;

use super::ground::Ground;
use super::ray_tile::{Shapes, Tile};
use super::solids::models_in;
use crate::lock;
use crate::world::World;

/// The edge of each level's squares.
pub(super) const SQUARE_M: [f64; 3] = [128.0, 1024.0, 8192.0];
/// A square holds `1 << LEVEL_BITS` of the level below, each way.
pub(super) const LEVEL_BITS: u32 = 3;
/// A ray's stretch in a square is this much longer at each end, so that rounding loses no hit on a border.
pub(super) const OVERLAP_M: f64 = 0.002;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct SquareKey {
    pub at: IVec2,
    pub level: usize,
}

pub(super) struct Square {
    /// Nothing in it is higher.
    pub top_m: f64,
    region: DAabb,
    tile: OnceCell<Box<Tile>>,
}

/// All that was built from one revision of the world. Threads share it.
pub(super) struct Squares {
    pub revision: u64,
    pub shapes: Shapes,
    /// Around all but a plain.
    pub bounds: DAabb,
    pub has_plain: bool,
    pub planet_radius_m: Option<f64>,
    known: Mutex<FxHashMap<SquareKey, Arc<Square>>>,
    /// Those that no thread is using. Each remembers the heights that it has read.
    grounds: Mutex<Vec<Ground>>,
}

impl Squares {
    pub fn new(world: &World, revision: u64) -> Result<Self, Error> {
        let (has_plain, hills) = Ground::open(world)?.extent()?;
        Ok(Self {
            revision,
            shapes: Shapes::new(world),
            bounds: world.bounds().union(hills).grown(0.01),
            has_plain,
            planet_radius_m: world.index().description.settings.planet_radius_m(),
            known: Mutex::default(),
            grounds: Mutex::default(),
        })
    }

    #[inline(never)]
    pub fn square(&self, key: SquareKey) -> Result<Arc<Square>, Error> {
        if let Some(known) = lock(&self.known).get(&key) {
            return Ok(known.clone());
        }
        let [min, max] = [key.at, key.at + 1].map(|corner| corner.as_dvec2() * SQUARE_M[key.level]);
        let region = DAabb::new(min.extend(self.bounds.min.z), max.extend(self.bounds.max.z)).grown(4.0 * OVERLAP_M);
        let hills_m = self.with_ground(|ground| ground.top_m([region.min.xy(), region.max.xy()]))?;
        let top_m = self.shapes.pieces.world.query().top_m(region)?.max(hills_m) + 0.01;
        self.shapes.bytes.fetch_add(2 * size_of::<Square>(), Relaxed);
        let square = Square { top_m, region, tile: OnceCell::new() };
        Ok(lock(&self.known).entry(key).or_insert(Arc::new(square)).clone())
    }

    /// The triangles of a square of level 0.
    #[inline(always)]
    pub fn tile<'a>(&self, square: &'a Square) -> Result<&'a Tile, Error> {
        Ok(square.tile.get_or_try_init(|| self.build_tile(&square.region).map(Box::new))?)
    }

    fn build_tile(&self, region: &DAabb) -> Result<Tile, Error> {
        self.with_ground(|ground| {
            let hills =
                if self.has_plain { Vec::new() } else { ground.triangles([region.min.xy(), region.max.xy()])? };
            Tile::build(&self.shapes, region, &hills, &models_in(&self.shapes.pieces.world, ground, region)?)
        })
    }

    fn with_ground<T>(&self, work: impl FnOnce(&mut Ground) -> Result<T, Error>) -> Result<T, Error> {
        let idle = lock(&self.grounds).pop();
        let mut ground = idle.map_or_else(|| Ground::open(&self.shapes.pieces.world), Ok)?;
        let result = work(&mut ground);
        lock(&self.grounds).push(ground);
        result
    }
}
