//! Rays in bulk. The world is cut into squares, whose hierarchies are built when a ray first enters them, and shared.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use fearless_simd::{Simd, dispatch};
use glam::{DVec2, DVec3, IVec2, Vec3, Vec3Swizzles};
use once_cell::sync::OnceCell;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use timberline_format::Error;
use timberline_scene::Class;
use timberline_spatial::{BvhStack, Culler, Curve, DAabb};

use super::ground::Ground;
use super::ray_tile::{Shapes, Tile, TileHit};
use super::solids::{PlacedModel, models_in};
use crate::lock;
use crate::world::World;

const TILE_M: f64 = 128.0;
/// A ray's stretch in a tile is this much longer at each end, so that rounding loses no hit on a border.
const OVERLAP_M: f64 = 0.002;
/// The rays that a thread takes at a time.
const RAYS_PER_JOB: usize = 2048;
/// A thread remembers this many tiles each way.
const NEAR_TILES: i32 = 16;

/// What a ray has met.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct RayHit {
    /// Along the ray; infinite if it met nothing.
    pub distance_m: f64,
    /// As in the id buffer.
    pub guid: u64,
    /// The triangle's unit normal, on the ray's side.
    pub normal: Vec3,
    /// As in the class buffer.
    pub class: Class,
}

impl RayHit {
    /// Of a ray that met nothing.
    pub const MISS: Self = Self { distance_m: f64::INFINITY, guid: 0, normal: Vec3::ZERO, class: Class::SKY };

    #[inline(always)]
    fn new(hit: &TileHit, start_m: f64, direction: Vec3) -> Self {
        let normal = hit.normal.normalize_or(-direction);
        let normal = if normal.dot(direction) > 0.0 { -normal } else { normal };
        Self { distance_m: start_m + f64::from(hit.distance_m), guid: hit.guid, normal, class: hit.class }
    }
}

/// All that was built from one revision of the world.
struct Built {
    revision: u64,
    shapes: Shapes,
    tiles: Mutex<FxHashMap<IVec2, Arc<OnceCell<Arc<Tile>>>>>,
    /// Around all but a plain.
    bounds: DAabb,
    has_plain: bool,
    planet_radius_m: Option<f64>,
}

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
    built: Mutex<Option<Arc<Built>>>,
}

impl RayScene {
    /// It reads nothing yet.
    pub fn new(world: &World) -> Self {
        Self { budget_bytes: 1 << 30, world: world.clone(), built: Mutex::default() }
    }

    /// Fills `hits` with what each ray meets within `range_m`, in the world or among further `objects`. `ray` gives the origin and
    /// the direction for each index. One that has no direction, or is not finite, meets nothing.
    pub fn cast(
        &self,
        ray: impl Fn(usize) -> [DVec3; 2] + Sync,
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
        hits.par_chunks_mut(RAYS_PER_JOB).enumerate().try_for_each(|(job, hits)| {
            let built = self.current()?;
            let mut caster = Caster {
                built: &built,
                objects: objects.as_ref(),
                near: vec![None; (NEAR_TILES * NEAR_TILES) as usize],
                stack: BvhStack::default(),
            };
            dispatch!(level, simd => caster.cast_all(simd, &ray, job * RAYS_PER_JOB, range_m, hits))
        })
    }

    pub(super) fn planet_radius_m(&self) -> Option<f64> {
        self.world.index().description.settings.planet_radius_m()
    }

    fn current(&self) -> Result<Arc<Built>, Error> {
        let revision = self.world.content_revision();
        let mut built = lock(&self.built);
        let holds =
            |built: &&Arc<Built>| built.revision == revision && built.shapes.bytes.load(Relaxed) <= self.budget_bytes;
        if let Some(current) = built.as_ref().filter(holds) {
            return Ok(current.clone());
        }
        let (has_plain, hills) = Ground::open(&self.world)?.extent()?;
        let fresh = Built {
            revision,
            shapes: Shapes::new(&self.world),
            tiles: Mutex::default(),
            bounds: self.world.bounds().union(hills).grown(0.01),
            has_plain,
            planet_radius_m: self.planet_radius_m(),
        };
        Ok(built.insert(Arc::new(fresh)).clone())
    }
}

impl Built {
    #[inline(never)]
    fn tile(&self, at: IVec2) -> Result<Arc<Tile>, Error> {
        let slot = lock(&self.tiles).entry(at).or_default().clone();
        let build = || {
            let [min, max] = [at, at + 1].map(|corner| corner.as_dvec2() * TILE_M);
            let region =
                DAabb::new(min.extend(self.bounds.min.z), max.extend(self.bounds.max.z)).grown(4.0 * OVERLAP_M);
            let world = &self.shapes.pieces.world;
            let mut ground = Ground::open(world)?;
            let hills =
                if self.has_plain { Vec::new() } else { ground.triangles([region.min.xy(), region.max.xy()])? };
            Tile::build(&self.shapes, &region, &hills, &models_in(world, &ground, &region)?).map(Arc::new)
        };
        slot.get_or_try_init(build).cloned()
    }
}

/// One thread's rays.
struct Caster<'a> {
    built: &'a Built,
    objects: Option<&'a Tile>,
    near: Vec<Option<(IVec2, Arc<Tile>)>>,
    stack: BvhStack,
}

impl Caster<'_> {
    #[inline(always)]
    fn cast_all<S: Simd>(
        &mut self,
        simd: S,
        ray: &impl Fn(usize) -> [DVec3; 2],
        first: usize,
        range_m: f64,
        hits: &mut [RayHit],
    ) -> Result<(), Error> {
        for (index, hit) in (first..).zip(hits) {
            let [origin, direction] = ray(index);
            *hit = match direction.try_normalize() {
                Some(direction) if origin.is_finite() => self.cast(simd, origin, direction, range_m)?,
                _ => RayHit::MISS,
            };
        }
        Ok(())
    }

    #[inline(always)]
    fn cast<S: Simd>(&mut self, simd: S, origin: DVec3, direction: DVec3, range_m: f64) -> Result<RayHit, Error> {
        let built = self.built;
        let curve = Curve::new(built.planet_radius_m, origin);
        let mut nearest = RayHit::MISS;
        if let Some(distance_m) =
            built.has_plain.then(|| curve.meet_level(origin.z, direction)).flatten().filter(|&it| it <= range_m)
        {
            nearest = RayHit { distance_m, guid: 0, normal: Vec3::Z * origin.z.signum() as f32, class: Class::GROUND };
        }
        if let Some(tile) = self.objects {
            let ray = ((origin - tile.origin).as_vec3(), direction.as_vec3());
            let far_m = nearest.distance_m.min(range_m).min(1e9) as f32;
            if let Some(hit) = tile.cast(simd, &built.shapes, ray, far_m, &mut self.stack)? {
                nearest = RayHit::new(&hit, 0.0, ray.1);
            }
        }
        let span = (!built.bounds.is_empty()).then(|| curve.bend_box(&built.bounds).clip_ray(origin, direction));
        let Some((mut enter_m, leave_m)) = span.flatten() else { return Ok(nearest) };
        let end_m = leave_m.min(range_m).min(nearest.distance_m);

        // In the flat world a ray bends upwards. Within a tile its chord is less than a millimetre from it.
        let rise_per_m2 = curve.drop_per_m2() * direction.xy().length_squared();
        let mut at = ((origin.xy() + direction.xy() * enter_m) / TILE_M).floor().as_ivec2();
        let is_rising = direction.xy().cmpge(DVec2::ZERO);
        let step = IVec2::select(is_rising, IVec2::ONE, IVec2::NEG_ONE);
        let per_m = step.as_dvec2() / direction.xy().abs().max(DVec2::splat(1e-300));
        while enter_m <= end_m {
            let exits_m = ((at + step.max(IVec2::ZERO)).as_dvec2() * TILE_M - origin.xy()) * per_m;
            let start_m = (enter_m - OVERLAP_M).max(0.0);
            let stop_m = (exits_m.min_element() + OVERLAP_M).min(end_m);
            let slot = &mut self.near[((at.y & (NEAR_TILES - 1)) * NEAR_TILES + (at.x & (NEAR_TILES - 1))) as usize];
            let tile = match slot {
                Some((known, tile)) if *known == at => tile,
                _ => &mut slot.insert((at, built.tile(at)?)).1,
            };
            let start = origin - tile.origin + direction * start_m + DVec3::Z * (rise_per_m2 * start_m * start_m);
            let ray = (start.as_vec3(), (direction + DVec3::Z * (rise_per_m2 * (start_m + stop_m))).as_vec3());
            if let Some(hit) = tile.cast(simd, &built.shapes, ray, (stop_m - start_m) as f32, &mut self.stack)? {
                return Ok(RayHit::new(&hit, start_m, ray.1));
            }
            enter_m = exits_m.min_element();
            at += step * if exits_m.x <= exits_m.y { IVec2::X } else { IVec2::Y };
        }
        Ok(nearest)
    }
}
