//! Leads packets of rays from square to square of a [`RayScene`](super::RayScene).

use std::sync::Arc;

use fearless_simd::Simd;
use glam::{DVec2, DVec3, IVec2, Vec3, Vec3Swizzles};
use timberline_format::Error;
use timberline_spatial::{Curve, PACKET_RAYS, RayMask, rays_in};

use super::ray_hit::RayHit;
use super::ray_order::FetchRays;
use super::ray_squares::{LEVEL_BITS, OVERLAP_M, SQUARE_M, Square, SquareKey, Squares};
use super::ray_tile::{Tile, Work};

/// A thread remembers this many squares of each level each way.
const NEAR_SQUARES: usize = 32;
/// From further out, rounding would hide a ray's steps from square to square.
const FARTHEST_ORIGIN_M: DVec3 = DVec3::splat(1e12);

/// A ray's way over the squares.
#[derive(Clone, Copy, Default)]
struct Course {
    origin: DVec3,
    direction: DVec3,
    /// In the flat world a ray bends upwards, by this much for each square metre of its length.
    rise_per_m2: f64,
    /// The length of ray to each metre of X and Y.
    per_m: DVec2,
    /// The signs of that.
    step: IVec2,
    /// The square that it is about to cross.
    square: SquareKey,
    /// Where it enters that square.
    enter_m: f64,
    /// Where the stretch that was last cast starts.
    start_m: f64,
    end_m: f64,
}

impl Course {
    /// Where it crosses the far sides of its square, in X and in Y.
    #[inline(always)]
    fn exits_m(&self) -> DVec2 {
        let far_corner = (self.square.at + self.step.max(IVec2::ZERO)).as_dvec2() * SQUARE_M[self.square.level];
        (far_corner - self.origin.xy()) * self.per_m
    }

    /// A height that it stays above between two distances.
    #[inline(always)]
    fn lowest_m(&self, [start_m, stop_m]: [f64; 2]) -> f64 {
        let slope = self.direction.z + 2.0 * self.rise_per_m2 * start_m;
        self.origin.z + (self.direction.z + self.rise_per_m2 * start_m) * start_m + slope.min(0.0) * (stop_m - start_m)
    }

    /// The start, from `anchor`, and the direction of its chord. Within a tile that is less than a millimetre from the bent ray.
    #[inline(always)]
    fn chord(&self, [start_m, stop_m]: [f64; 2], anchor: DVec3) -> (Vec3, Vec3) {
        let mut start = self.origin - anchor + self.direction * start_m;
        start.z += self.rise_per_m2 * start_m * start_m;
        (start.as_vec3(), self.direction.with_z(self.direction.z + self.rise_per_m2 * (start_m + stop_m)).as_vec3())
    }

    /// The square of a level in which it is at `enter_m`.
    #[inline(always)]
    fn locate(&self, level: usize) -> IVec2 {
        ((self.origin.xy() + self.direction.xy() * self.enter_m) / SQUARE_M[level]).floor().as_ivec2()
    }

    /// Goes on with the smaller squares within its square.
    #[inline(always)]
    fn descend(&mut self) {
        let level = self.square.level - 1;
        let first = self.square.at << LEVEL_BITS;
        self.square = SquareKey { at: self.locate(level).clamp(first, first + (1 << LEVEL_BITS) - 1), level };
    }

    /// Goes on to the next square, or to the larger one around that if it enters that too.
    #[inline(always)]
    fn leave(&mut self, exits_m: DVec2) {
        let SquareKey { at, level } = self.square;
        let next = at + self.step * if exits_m.x <= exits_m.y { IVec2::X } else { IVec2::Y };
        self.enter_m = exits_m.min_element();
        self.square = if level + 1 < SQUARE_M.len() && next >> LEVEL_BITS != at >> LEVEL_BITS {
            SquareKey { at: next >> LEVEL_BITS, level: level + 1 }
        } else {
            SquareKey { at: next, level }
        };
    }
}

/// One thread's rays.
pub(super) struct Caster<'a> {
    squares: Arc<Squares>,
    objects: Option<&'a Tile>,
    range_m: f64,
    /// Squares by their position modulo [`NEAR_SQUARES`], so that few look-ups take the lock of the shared map.
    near: Vec<Option<(SquareKey, Arc<Square>)>>,
    courses: [Course; PACKET_RAYS],
    hits: [RayHit; PACKET_RAYS],
    work: Work,
}

impl<'a> Caster<'a> {
    pub fn new(squares: Arc<Squares>, objects: Option<&'a Tile>, range_m: f64) -> Self {
        Self {
            squares,
            objects,
            range_m,
            near: vec![None; SQUARE_M.len() * NEAR_SQUARES * NEAR_SQUARES],
            courses: Default::default(),
            hits: [RayHit::MISS; PACKET_RAYS],
            work: Work::default(),
        }
    }

    /// Lets go of its squares if the scene has dropped them.
    pub fn follow(&mut self, squares: Arc<Squares>) {
        if !Arc::ptr_eq(&self.squares, &squares) {
            self.squares = squares;
            self.near.fill(None);
        }
    }

    /// Casts the rays that have these indices, and fills their places in `hits`, which starts at the index `first`.
    #[inline(always)]
    pub fn cast_all<S: Simd>(
        &mut self,
        simd: S,
        indices: &[usize],
        fetch: &FetchRays<'_>,
        first: usize,
        hits: &mut [RayHit],
    ) -> Result<(), Error> {
        let mut given = [[DVec3::ZERO; 2]; PACKET_RAYS];
        for indices in indices.chunks(PACKET_RAYS) {
            fetch(indices, &mut given);
            let rays = self.start(&given[..indices.len()]);
            self.meet_objects(simd, rays)?;
            let rays = self.clip_to_world(rays);
            self.meet_squares(simd, rays)?;
            indices.iter().zip(&self.hits).for_each(|(&index, hit)| hits[index - first] = *hit);
        }
        Ok(())
    }

    /// Ends each ray at its range or on the plain. Gives those that can be cast.
    #[inline(always)]
    fn start(&mut self, given: &[[DVec3; 2]]) -> RayMask {
        let mut rays = 0;
        for (ray, &[origin, direction]) in given.iter().enumerate() {
            let hit = &mut self.hits[ray];
            *hit = RayHit::MISS;
            let Some(direction) = direction.try_normalize().filter(|_| origin.abs().cmplt(FARTHEST_ORIGIN_M).all())
            else {
                continue;
            };
            let curve = Curve::new(self.squares.planet_radius_m, origin);
            let plain_m = self.squares.has_plain.then(|| curve.meet_level(origin.z, direction)).flatten();
            if let Some(distance_m) = plain_m.filter(|&distance_m| distance_m <= self.range_m) {
                *hit = RayHit::on_plain(distance_m, origin.z);
            }
            let course = &mut self.courses[ray];
            course.origin = origin;
            course.direction = direction;
            course.rise_per_m2 = curve.drop_per_m2() * direction.xy().length_squared();
            rays |= 1 << ray;
        }
        rays
    }

    #[inline(always)]
    fn meet_objects<S: Simd>(&mut self, simd: S, rays: RayMask) -> Result<(), Error> {
        let Some(tile) = self.objects else { return Ok(()) };
        for ray in rays_in(rays) {
            let Course { origin, direction, .. } = self.courses[ray];
            let far_m = self.hits[ray].distance_m.min(self.range_m).min(1e9) as f32;
            self.work.packet.set(ray, (origin - tile.origin).as_vec3(), direction.as_vec3(), far_m);
        }
        for ray in rays_in(tile.cast(simd, &self.squares.shapes, &mut self.work, rays)?) {
            let hit = tile.hit(&self.squares.shapes, &self.work, ray)?;
            self.hits[ray] = RayHit::new(&hit, 0.0, self.work.packet.get(ray).1);
        }
        Ok(())
    }

    /// Finds each ray's first tile and its end. Gives those that enter the world's bounds before they have met anything.
    #[inline(always)]
    fn clip_to_world(&mut self, rays: RayMask) -> RayMask {
        let mut entering = 0;
        for ray in rays_in(rays) {
            let course = &mut self.courses[ray];
            let bounds = Curve::new(self.squares.planet_radius_m, course.origin).bend_box(&self.squares.bounds);
            let Some((enter_m, leave_m)) = bounds.clip_ray(course.origin, course.direction) else { continue };
            let level = course.direction.xy();
            course.per_m = level.abs().max(DVec2::splat(1e-300)).copysign(level).recip();
            course.step = IVec2::select(course.per_m.cmpgt(DVec2::ZERO), IVec2::ONE, IVec2::NEG_ONE);
            course.enter_m = enter_m;
            course.square = SquareKey { at: course.locate(0), level: 0 };
            course.end_m = leave_m.min(self.range_m).min(self.hits[ray].distance_m);
            entering |= RayMask::from(enter_m <= course.end_m) << ray;
        }
        entering
    }

    /// In each turn, the rays that are about to cross the same square as the first cross it together.
    #[inline(always)]
    fn meet_squares<S: Simd>(&mut self, simd: S, mut rays: RayMask) -> Result<(), Error> {
        while let Some(first) = rays_in(rays).next() {
            let key = self.courses[first].square;
            let wrapped = (key.at & (NEAR_SQUARES as i32 - 1)).as_uvec2();
            let slot =
                &mut self.near[(key.level * NEAR_SQUARES + wrapped.y as usize) * NEAR_SQUARES + wrapped.x as usize];
            let square = match slot {
                Some((known, square)) if *known == key => square,
                _ => &mut slot.insert((key, self.squares.square(key)?)).1,
            };
            let mut casting = 0;
            for ray in rays_in(rays) {
                let course = &mut self.courses[ray];
                if course.square != key {
                    continue;
                }
                let exits_m = course.exits_m();
                let span_m =
                    [(course.enter_m - OVERLAP_M).max(0.0), (exits_m.min_element() + OVERLAP_M).min(course.end_m)];
                if course.lowest_m(span_m) <= square.top_m {
                    if key.level > 0 {
                        course.descend();
                        continue;
                    }
                    let (start, chord) = course.chord(span_m, self.squares.tile(square)?.origin);
                    self.work.packet.set(ray, start, chord, (span_m[1] - span_m[0]) as f32);
                    course.start_m = span_m[0];
                    casting |= 1 << ray;
                }
                course.leave(exits_m);
                rays ^= RayMask::from(course.enter_m > course.end_m) << ray;
            }
            if casting == 0 {
                continue;
            }
            let tile = self.squares.tile(square)?;
            let found = tile.cast(simd, &self.squares.shapes, &mut self.work, casting)?;
            for ray in rays_in(found) {
                let hit = tile.hit(&self.squares.shapes, &self.work, ray)?;
                self.hits[ray] = RayHit::new(&hit, self.courses[ray].start_m, self.work.packet.get(ray).1);
            }
            rays &= !found;
        }
        Ok(())
    }
}
