//! One ray for placements, procedural plants and the ground.

use glam::DVec3;
use timberline_format::Error;
use timberline_spatial::DAabb;

use super::conditions::{Found, Query};
use super::ground::{Ground, GroundHit};
use super::ray::Cast;
use super::reader::Reader;
use crate::ground::Plant;

/// What a ray meets.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Hit {
    /// A placement. Its `distance_m` is set.
    Placement(Found),
    /// A procedural tree or ground cover, and how far along the ray it is.
    Plant(Plant, f64),
    /// The ground.
    Ground(GroundHit),
}

impl Hit {
    /// How far along the ray it is.
    pub fn distance_m(&self) -> f64 {
        match self {
            Self::Placement(found) => found.distance_m.unwrap_or_default(),
            Self::Plant(_, distance_m) | Self::Ground(GroundHit { distance_m, .. }) => *distance_m,
        }
    }
}

impl<'a> Query<'a> {
    /// The nearest thing that a ray meets, as the picture shows it: a placement, a procedural plant or the ground. An error for
    /// each bad file comes before it.
    ///
    /// [`layer`](Self::layer) and [`tag`](Self::tag) leave out plants and the ground. [`model`](Self::model) leaves out the
    /// ground and other species. [`filter`](Self::filter) is asked only about placements.
    pub fn first_hit(self, origin: DVec3, direction: DVec3) -> impl Iterator<Item = Result<Hit, Error>> + 'a {
        std::iter::once_with(move || {
            let mut errors = Vec::new();
            let hit = direction.try_normalize().and_then(|direction| self.cast(origin, direction, &mut errors));
            errors.into_iter().map(Err).chain(hit.map(Ok))
        })
        .flatten()
    }

    fn cast(self, origin: DVec3, direction: DVec3, errors: &mut Vec<Error>) -> Option<Hit> {
        let species = self.model.clone();
        let meets_plants = self.meets_landscape && self.meets_plants;
        let meets_ground = self.meets_landscape && species.is_none();
        let ground = (meets_plants || meets_ground).then(|| Ground::open(&self.world));
        let mut ground = ground.and_then(|ground| sound(ground, errors));
        let mut cast = Cast::new(Reader::new(self), origin, direction);
        let mut nearest = cast.find_map(|found| sound(found, errors)).map(Hit::Placement);
        let end_m = |nearest: &Option<Hit>| nearest.as_ref().map_or(f64::INFINITY, Hit::distance_m);

        let curve = cast.curve;
        let Some(ground) = &mut ground else { return nearest };
        let on_ground = meets_ground.then(|| sound(ground.raycast(origin, direction), errors)).flatten().flatten();
        if let Some(hit) = on_ground.filter(|hit| hit.distance_m < end_m(&nearest)) {
            nearest = Some(Hit::Ground(hit));
        }
        if !meets_plants {
            return nearest;
        }
        // Plants are grown for one stretch of the ray after another, so that a hit close by spares the forest behind it.
        let mut stretch_m = 0.0..FIRST_STRETCH_M;
        while stretch_m.start < end_m(&nearest) {
            let limit_m = stretch_m.end.min(end_m(&nearest));
            let span = |aabb: &DAabb| {
                curve.bend_box(aabb).clip_ray(origin, direction).filter(|it| it.0 < limit_m && it.1 >= stretch_m.start)
            };
            let met = ground.plants(|aabb| span(aabb).is_some()).filter_map(|plant| sound(plant, errors));
            let met = met.filter(|plant| species.as_ref().is_none_or(|species| *species == plant.model));
            let mut plants: Vec<_> = met.filter_map(|plant| Some((span(&plant.bounds)?.0, plant))).collect();
            plants.sort_by(|a, b| a.0.total_cmp(&b.0));
            for (enter_m, plant) in plants {
                if enter_m >= end_m(&nearest) {
                    break;
                }
                let distance_m = sound(cast.only(plant.model_ref, &plant.transform), errors).flatten();
                if let Some(distance_m) = distance_m.filter(|&distance_m| distance_m < end_m(&nearest)) {
                    nearest = Some(Hit::Plant(plant, distance_m));
                }
            }
            stretch_m = stretch_m.end..if stretch_m.end < LAST_STRETCH_M { stretch_m.end * 4.0 } else { f64::INFINITY };
        }
        nearest
    }
}

/// The first stretch ends here. Each ends four times as far as the one before, and the last nowhere.
const FIRST_STRETCH_M: f64 = 128.0;
const LAST_STRETCH_M: f64 = 30_000.0;

/// The value, if there is one. A bad file is noted once.
fn sound<T>(result: Result<T, Error>, errors: &mut Vec<Error>) -> Option<T> {
    let note = |error: Error| {
        if errors.iter().all(|known| known.path != error.path) {
            errors.push(error);
        }
    };
    result.map_err(note).ok()
}
