//! What is noticed while a source is read. The statistics of its chunks merge to the same result in any order.

use glam::DVec2;
use timberline_import::features::Location;

use super::locate::Locator;
use crate::Error;
use crate::error::counted;
use crate::random::mix;

const SAMPLED: usize = 256;

/// How often something happened, and the first time.
#[derive(Default)]
pub(super) struct Count<T = ()> {
    pub times: u64,
    pub first: Option<(Location, T)>,
}

impl<T> Count<T> {
    pub fn add(&mut self, location: Location, detail: T) {
        self.merge(Self { times: 1, first: Some((location, detail)) });
    }

    fn merge(&mut self, other: Self) {
        self.times += other.times;
        self.first = self.first.take().into_iter().chain(other.first).min_by_key(|(location, _)| *location);
    }
}

#[derive(Clone, Copy)]
struct Point {
    location: Location,
    written: DVec2,
    world: DVec2,
}

#[derive(Default)]
pub(super) struct Statistics {
    pub empty: Count,
    pub bad: Count<Option<Error>>,
    pub short: Count,
    pub wrong_geometry: Count,
    /// The positions whose row numbers hash lowest.
    sample: Vec<(u64, Point)>,
    /// The greatest hash in a full sample.
    sample_threshold: Option<u64>,
    /// West, south, east and north.
    extremes: Option<[Point; 4]>,
}

impl Statistics {
    #[inline]
    pub fn note_position(&mut self, location: Location, written: DVec2, world: DVec2) {
        let point = Point { location, written, world };
        let hash = mix(location.row.into());
        if self.sample_threshold.is_none_or(|threshold| hash <= threshold) {
            self.sample.push((hash, point));
            if self.sample.len() >= 2 * SAMPLED {
                self.trim_sample();
            }
        }
        let inside = |[west, south, east, north]: &[Point; 4]| {
            west.world.x < world.x && world.x < east.world.x && south.world.y < world.y && world.y < north.world.y
        };
        if !self.extremes.as_ref().is_some_and(inside) {
            self.note_extreme(point);
        }
    }

    fn note_extreme(&mut self, point: Point) {
        let extremes = self.extremes.get_or_insert([point; 4]);
        for (extreme, inwards) in extremes.iter_mut().zip([DVec2::X, DVec2::Y, DVec2::NEG_X, DVec2::NEG_Y]) {
            if (point.world.dot(inwards), point.location) < (extreme.world.dot(inwards), extreme.location) {
                *extreme = point;
            }
        }
    }

    fn trim_sample(&mut self) {
        self.sample.sort_by_key(|&(hash, _)| hash);
        self.sample.truncate(SAMPLED);
        self.sample_threshold = self.sample.get(SAMPLED - 1).map(|&(hash, _)| hash);
    }

    pub fn merge(&mut self, other: Self) {
        self.empty.merge(other.empty);
        self.bad.merge(other.bad);
        self.short.merge(other.short);
        self.wrong_geometry.merge(other.wrong_geometry);
        self.sample.extend(other.sample);
        self.trim_sample();
        other.extremes.into_iter().flatten().for_each(|point| self.note_extreme(point));
    }

    pub fn skipped(&self) -> u64 {
        self.empty.times + self.bad.times + self.wrong_geometry.times
    }

    fn points(&self) -> impl Iterator<Item = &Point> {
        self.sample.iter().map(|(_, point)| point).chain(self.extremes.iter().flatten())
    }

    fn median(&self, of: impl Fn(&Point) -> DVec2) -> DVec2 {
        DVec2::from([0, 1].map(|axis| quantile(self.sample.iter().map(|(_, point)| of(point)[axis]), 0.5)))
    }

    /// The middle of the data, and the distance from it beyond which a point is an outlier.
    fn core(&self, least_radius: f64) -> (DVec2, f64) {
        let middle = self.median(|point| point.world);
        let radius = quantile(self.sample.iter().map(|(_, point)| point.world.distance(middle)), 0.8);
        (middle, if self.sample.len() < 4 { f64::INFINITY } else { (radius * 20.0).max(least_radius) })
    }

    /// Points that span the data without its outliers, from a pass that took longitude and latitude for the world.
    pub fn lon_lats(&self) -> Vec<DVec2> {
        let (middle, radius) = self.core(0.5);
        self.points().map(|point| point.world).filter(|point| point.distance(middle) <= radius).collect()
    }

    pub fn warnings(&self, locator: &Locator, noun: &str, geometry: &str) -> Vec<Error> {
        let mut warnings = Vec::new();
        let mut tell = |count: &Count, before: &str, after: &str| {
            let text = |location| format!("{before}{} {after} (the first: {location})", counted(count.times, noun));
            warnings.extend(count.first.map(|(location, ())| Error::new(text(location))));
        };
        tell(&self.empty, "skipped ", "with an empty position");
        tell(&self.wrong_geometry, "skipped ", &format!("with a geometry other than {geometry}"));
        tell(&self.short, "", "with fewer cells than the header; the missing ones count as empty");
        if let Some((_, Some(error))) = &self.bad.first {
            let count = counted(self.bad.times, &format!("bad {noun}"));
            let location = error.place().unwrap_or_default();
            warnings.push(Error::new(format!("skipped {count} (the first: {location}: {})", error.cause())));
        }
        if self.sample.is_empty() {
            warnings.push(Error::new("nothing in the file has a position"));
            return warnings;
        }

        let (middle, radius) = self.core(5000.0);
        let farthest =
            self.points().map(|point| (point.world.distance(middle), point)).max_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((distance, point)) = farthest.filter(|&(distance, _)| distance > radius) {
            let at = point.written;
            let km = distance / 1000.0;
            let cause =
                format!("the position {}, {} is an outlier, {km:.0} km from the middle of the rest", at.x, at.y);
            warnings.push(Error::new(cause).at(point.location));
        }
        let written = self.extremes.iter().flatten().map(|point| point.written);
        warnings.extend(locator.suspicion(self.median(|point| point.written), &written.collect::<Vec<_>>()));
        warnings
    }
}

fn quantile(values: impl Iterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get((values.len().saturating_sub(1) as f64 * share) as usize).copied().unwrap_or(0.0)
}
