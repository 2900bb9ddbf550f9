//! Rays in bulk: sorted, shared out among threads, and cast in packets.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use fearless_simd::dispatch;
use glam::DVec3;
use rayon::prelude::*;
use timberline_format::Error;
use timberline_spatial::{Culler, DAabb};

use super::ray_caster::Caster;
use super::ray_hit::RayHit;
use super::ray_order::{FetchRays, MOST_SORTED_RAYS, coherent_order};
use super::ray_squares::Squares;
use super::ray_tile::Tile;
use super::solids::PlacedModel;
use crate::lock;
use crate::world::World;

/// A thread casts this many rays between looks at the budget and at the world's revision.
const RAYS_PER_ROUND: usize = 2048;

/// Casts many rays at a world, on all cores. Threads may share it.
///
/// It sees what [`Query::first_hit`](crate::Query::first_hit) does, but for ground cover: placements with the holes of their
/// cut-outs, procedural trees and the ground, on the Earth's curve. It follows layers, edits and recompiles. Files are read
/// outside the streamer and its budget.
#[non_exhaustive]
pub struct RayScene {
    /// Once its hierarchies take more than this they are dropped, and built again as needed. At first it is 1 GiB.
    pub budget_bytes: usize,
    world: World,
    built: Mutex<Option<Arc<Squares>>>,
}

impl RayScene {
    /// It reads nothing yet.
    pub fn new(world: &World) -> Self {
        Self { budget_bytes: 1 << 30, world: world.clone(), built: Mutex::default() }
    }

    /// Fills `hits` with what each ray meets within `range_m`, in the world or among further `objects`. `ray` gives the origin and
    /// the direction for each index. One that has no direction, is not finite or starts 10¹² m out meets nothing.
    pub fn cast(
        &self,
        ray: impl Fn(usize) -> [DVec3; 2] + Sync,
        range_m: f64,
        objects: &[PlacedModel],
        hits: &mut [RayHit],
    ) -> Result<(), Error> {
        let fetch = |indices: &[usize], rays: &mut [[DVec3; 2]]| {
            rays.iter_mut().zip(indices).for_each(|(own, &index)| *own = ray(index));
        };
        self.cast_fetched(&fetch, range_m, objects, hits)
    }

    /// Not generic, so that the hot loops are compiled once and in this crate.
    fn cast_fetched(
        &self,
        fetch: &FetchRays<'_>,
        range_m: f64,
        objects: &[PlacedModel],
        hits: &mut [RayHit],
    ) -> Result<(), Error> {
        self.world.poll_index();
        let everywhere = DAabb::new(DVec3::splat(-1e30), DVec3::splat(1e30));
        let objects = (!objects.is_empty())
            .then(|| Tile::build(&self.current()?.shapes, &everywhere, &[], objects))
            .transpose()?;
        let level = Culler::default().level();
        let per_job = hits.len().div_ceil(4 * rayon::current_num_threads()).clamp(RAYS_PER_ROUND, MOST_SORTED_RAYS);
        hits.par_chunks_mut(per_job).enumerate().try_for_each(|(job, hits)| {
            let first = job * per_job;
            let mut caster = Caster::new(self.current()?, objects.as_ref(), range_m);
            for round in coherent_order(first..first + hits.len(), fetch).chunks(RAYS_PER_ROUND) {
                caster.follow(self.current()?);
                dispatch!(level, simd => caster.cast_all(simd, round, fetch, first, hits))?;
            }
            Ok(())
        })
    }

    pub(super) fn planet_radius_m(&self) -> Option<f64> {
        self.world.index().description.settings.planet_radius_m()
    }

    fn current(&self) -> Result<Arc<Squares>, Error> {
        let revision = self.world.content_revision();
        let mut built = lock(&self.built);
        let holds =
            |built: &&Arc<Squares>| built.revision == revision && built.shapes.bytes.load(Relaxed) <= self.budget_bytes;
        if let Some(current) = built.as_ref().filter(holds) {
            return Ok(current.clone());
        }
        Ok(built.insert(Arc::new(Squares::new(&self.world, revision)?)).clone())
    }
}
