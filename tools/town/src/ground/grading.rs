//! Levels the ground across ways, and digs it out for water.

use glam::{DVec2, DVec3, FloatExt};
use timberline_import::Result;
use timberline_landscape::{Lattice, Relief};

use super::distance::near_area;
use crate::feature::{Group, Kind, Plaza, Traffic, Way};
use crate::plane::line::{foot, segments};
use crate::plane::{Rectangle, bounds, ease, grown};
use crate::{Coast, Site};

/// No feature changes the ground further from its bounds than this.
const REACH_M: f64 = 20.0;
/// The ground is level this far beyond a way, at most, and then goes back to its own shape over the second distance.
const VERGE_M: f64 = 3.0;
const EMBANKMENT_M: f64 = 7.0;
/// Inland water is shallow, since the ground's coarser levels sink only under what lies near them.
const DEPTH_M: f64 = 1.0;
const BANK_SLOPE: f64 = 0.5;

/// What the ways and basins near a sample ask of it.
#[derive(Clone, Copy, Default)]
struct Bed {
    /// The sum of their heights times their weights, and that of the weights.
    sums: DVec2,
    /// How far their height takes the ground's place.
    share: f64,
    /// How far the sample lies under one of them, so that no water may dig there.
    is_kept: f64,
}

impl Bed {
    /// `outside_m` is how far the sample lies from the surface.
    fn add(&mut self, height: f64, weight: f64, outside_m: f64, spacing_m: f64, embankment_m: f64) {
        let beyond_m = (outside_m - spacing_m.min(VERGE_M)).max(0.0);
        let share = 1.0 - ease(0.0, embankment_m, beyond_m);
        self.sums += DVec2::new(height, 1.0) * (weight * share / (1.0 + beyond_m).powi(4));
        self.share = self.share.max(share);
        self.is_kept = self.is_kept.max(1.0 - ease(0.0, spacing_m.min(VERGE_M), outside_m));
    }
}

impl Site<'_> {
    /// Every rectangle in which the ground is graded or covered.
    pub fn areas(&self) -> impl Iterator<Item = Rectangle> {
        let features =
            self.town.entries().filter(|entry| entry.group != Group::Other).map(|entry| grown(entry.bounds, REACH_M));
        features
            .chain(self.terrain.coast.into_iter().flat_map(|coast| coast.areas(self.terrain.field.grid().spacing_m)))
    }

    /// Grades a part of the ground.
    pub fn grade(&self, relief: &mut Relief) -> Result<()> {
        let lattice = relief.lattice;
        let (beds, waters) = (self.beds(&lattice)?, self.nearest_waters(&lattice)?);
        let mut coast = self.terrain.coast.map(|coast| (coast, coast.distances(Coast::REACH_M)));
        for (index, point) in lattice.all() {
            let Bed { sums, share, is_kept } = beds[index];
            let own = f64::from(relief.heights[index]);
            let mut height = if sums.y > 0.0 { own.lerp(sums.x / sums.y, share) } else { own };
            let mut is_sea = false;
            if let Some((coast, inland_m)) = &mut coast {
                let inland_m = inland_m(point);
                height = coast.height(point, inland_m, height).lerp(height, is_kept);
                is_sea = inland_m < 0.0 && height < coast.sea_level_m;
            }
            if let Some((shore_m, level_m)) = waters[index].filter(|_| !is_sea) {
                height = level_m + bank_m(height - level_m, shore_m, is_kept);
            }
            // Rounding must not ruffle level ground.
            relief.heights[index] = if (height - own).abs() > 1e-4 { height } else { own } as f32;
        }
        Ok(())
    }

    fn beds(&self, lattice: &Lattice) -> Result<Vec<Bed>> {
        let mut beds = vec![Bed::default(); lattice.count()];
        let spacing_m = lattice.grid.spacing_m;
        for feature in self.town.near(grown(lattice.bounds(), REACH_M), &[Group::Way, Group::Plaza])? {
            match &feature.kind {
                Kind::Way(way) => segments(&self.profile(&feature)?)
                    .for_each(|segment| self.add_way(&mut beds, lattice, way, segment)),
                &Kind::Plaza(Plaza::Basin(middle, _)) => {
                    let height = self.terrain.smooth_height(middle.into())?;
                    let samples = near_area(lattice, &feature.area, 2.0 * VERGE_M);
                    samples
                        .into_iter()
                        .for_each(|(index, _, outside_m)| beds[index].add(height, 5.0, outside_m, spacing_m, VERGE_M));
                }
                Kind::Plaza(Plaza::Paved(..)) if let Some(coast) = self.terrain.coast => {
                    // A pier stands out of the sea. Elsewhere a plaza follows the ground.
                    let mut inland_m = coast.distances(2.0 * VERGE_M);
                    let samples = near_area(lattice, &feature.area, VERGE_M + 0.5).into_iter();
                    for (index, point, outside_m) in samples.filter(|sample| inland_m(sample.1) < VERGE_M) {
                        beds[index].add(self.terrain.smooth_height(point)?, 0.05, outside_m, spacing_m, 0.5);
                    }
                }
                _ => {}
            }
        }
        Ok(beds)
    }

    fn add_way(&self, beds: &mut [Bed], lattice: &Lattice, way: &Way, (from, to): (DVec3, DVec3)) {
        let (ends, half_m) = ((from.truncate(), to.truncate()), way.reach_m());
        let length_m = ends.0.distance(ends.1);
        // A road keeps its shape where a path runs beside it.
        let (weight, embankment_m) =
            if way.traffic == Traffic::Path { (0.03, EMBANKMENT_M / 2.0) } else { (1.0, EMBANKMENT_M) };
        let are_abutments = [self.is_abutment(ends.0), self.is_abutment(ends.1)];
        for (index, point) in lattice.within(grown(bounds([ends.0, ends.1]), half_m + VERGE_M + embankment_m)) {
            let along = foot(ends, point);
            let nearest = from.lerp(to, along.clamp(0.0, 1.0));
            let distance_m = point.distance(nearest.truncate());
            // An embankment ends at its bridge, and not half a road's width on.
            let past_m = match are_abutments {
                [true, _] if along < 0.0 => -along * length_m,
                [_, true] if along > 1.0 => (along - 1.0) * length_m,
                _ => f64::MIN,
            };
            let closeness = (1.0 + (distance_m / half_m.max(2.0)).powi(2)).powi(-2);
            let outside_m = (distance_m - half_m).max(past_m * 1.5 - 1.0);
            beds[index].add(nearest.z, weight * length_m * closeness, outside_m, lattice.grid.spacing_m, embankment_m);
        }
    }

    /// For each sample near water, how far it lies from the shore, and the water's level.
    fn nearest_waters(&self, lattice: &Lattice) -> Result<Vec<Option<(f64, f64)>>> {
        let mut nearest = vec![None::<(f64, f64)>; lattice.count()];
        let around = grown(lattice.bounds(), REACH_M);
        for river in self.town.near(around, &[Group::River])? {
            let Kind::River { width_m, is_hidden: false } = river.kind else { continue };
            for (from, to) in segments(&self.waters.profile(&river)) {
                let ends = (from.truncate(), to.truncate());
                for (index, point) in lattice.within(grown(bounds([ends.0, ends.1]), width_m / 2.0 + REACH_M)) {
                    let middle = from.lerp(to, foot(ends, point).clamp(0.0, 1.0));
                    let shore_m = point.distance(middle.truncate()) - width_m / 2.0;
                    if shore_m < nearest[index].map_or(REACH_M, |it| it.0) {
                        nearest[index] = Some((shore_m, middle.z));
                    }
                }
            }
        }
        for lake in self.town.near(around, &[Group::Lake])? {
            let level = self.waters.lake(lake.key);
            for (index, point, shore_m) in near_area(lattice, &lake.area, REACH_M) {
                let other_m = nearest[index].map_or(REACH_M, |it| it.0);
                // Where two waters share an edge, that is no shore.
                let joined_m =
                    if shore_m + other_m < 0.5 && shore_m.max(other_m) < 2.5 { -DEPTH_M / BANK_SLOPE } else { shore_m };
                if shore_m < other_m.max(0.0) {
                    nearest[index] = Some((joined_m.min(shore_m).min(other_m), level.at(point)));
                } else if let Some((own_m, _)) = &mut nearest[index] {
                    *own_m = own_m.min(joined_m);
                }
            }
        }
        Ok(nearest)
    }
}

/// The ground's height over some water, `shore_m` from it, where it would be `above_m` without that.
fn bank_m(above_m: f64, shore_m: f64, is_kept: f64) -> f64 {
    if shore_m < 0.0 {
        return (shore_m * BANK_SLOPE).max(-DEPTH_M).lerp(above_m.max(0.5), is_kept);
    }
    let least_m = (shore_m * BANK_SLOPE).min(0.5) - 0.7 * (shore_m - 4.0).max(0.0);
    let banked_m = above_m.clamp(least_m, shore_m * (BANK_SLOPE + 0.12 * shore_m));
    banked_m.lerp(above_m.max(least_m), is_kept).lerp(above_m, ease(REACH_M * 0.6, REACH_M, shore_m))
}
