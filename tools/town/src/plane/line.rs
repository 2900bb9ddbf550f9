//! Lines of straight segments.

use glam::{DVec2, DVec3};

pub(crate) fn segments<T: Copy>(line: &[T]) -> impl Iterator<Item = (T, T)> + '_ {
    line.windows(2).map(|pair| (pair[0], pair[1]))
}

/// How far along a segment a point's foot lies: from 0 to 1 if it is on it.
#[inline]
pub(crate) fn foot((from, to): (DVec2, DVec2), point: DVec2) -> f64 {
    (point - from).dot(to - from) / from.distance_squared(to).max(1e-18)
}

/// The point of a line that is nearest to another, seen from above.
pub(crate) fn nearest(line: &[DVec3], point: DVec2) -> DVec3 {
    let on = |(from, to): (DVec3, DVec3)| from.lerp(to, foot((from.truncate(), to.truncate()), point).clamp(0.0, 1.0));
    let distance = |on: &DVec3| on.truncate().distance_squared(point);
    segments(line).map(on).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(line[0])
}

/// How far along the first segment the second meets it.
pub(crate) fn meeting((a, b): (DVec2, DVec2), (c, d): (DVec2, DVec2)) -> Option<f64> {
    let across = (b - a).perp_dot(d - c);
    let shares = [(c - a).perp_dot(d - c) / across, (c - a).perp_dot(b - a) / across];
    shares.iter().all(|share| (-1e-6..=1.0 + 1e-6).contains(share)).then_some(shares[0])
}

/// With points added, so that no segment is longer than this.
pub(crate) fn divided(line: &[DVec2], longest_m: f64) -> Vec<DVec2> {
    let starts = segments(line).flat_map(|(from, to)| {
        let count = (from.distance(to) / longest_m).ceil() as u32;
        (0..count).map(move |step| from + (to - from) * (f64::from(step) / f64::from(count)))
    });
    starts.chain(line.last().copied()).collect()
}

/// Without the points that lie within a tolerance of the others' line (Douglas and Peucker).
pub(crate) fn thinned(line: &[DVec3], tolerance_m: f64) -> Vec<DVec3> {
    let mut kept = vec![line[0]];
    let mut pending = vec![(0, line.len() - 1)];
    while let Some((first, last)) = pending.pop() {
        let (from, along) = (line[first], line[last] - line[first]);
        let strays = |index: usize| {
            let share = foot((from.truncate(), line[last].truncate()), line[index].truncate()).clamp(0.0, 1.0);
            (line[index].distance(from + along * share), index)
        };
        match (first + 1..last).map(strays).max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((distance_m, index)) if distance_m > tolerance_m => pending.extend([(index, last), (first, index)]),
            _ => kept.push(line[last]),
        }
    }
    kept
}

/// For each point, the step to a line that runs a metre to the left.
pub(crate) fn lefts(line: &[DVec2]) -> Vec<DVec2> {
    let left = |first: usize| (line[first + 1] - line[first]).normalize_or(DVec2::X).perp();
    let mitre = |index: usize| {
        let [before, after] = [left(index.saturating_sub(1)), left(index.min(line.len() - 2))];
        (before + after) / (1.0 + before.dot(after)).max(0.7)
    };
    (0..line.len()).map(mitre).collect()
}

/// A line, with the distance along it of each point.
pub(crate) struct Route<'a> {
    points: &'a [DVec2],
    pub distances_m: Vec<f64>,
}

impl<'a> Route<'a> {
    /// It has at least two points.
    pub fn new(points: &'a [DVec2]) -> Self {
        let sums = segments(points).scan(0.0, |sum_m, (from, to)| {
            *sum_m += from.distance(to);
            Some(*sum_m)
        });
        Self { points, distances_m: std::iter::once(0.0).chain(sums).collect() }
    }

    pub fn length_m(&self) -> f64 {
        self.distances_m[self.points.len() - 1]
    }

    /// The point at a distance along it, and its direction there.
    pub fn at(&self, along_m: f64) -> (DVec2, DVec2) {
        let index = self.distances_m.partition_point(|&it| it <= along_m).clamp(1, self.points.len() - 1) - 1;
        let direction = (self.points[index + 1] - self.points[index]).normalize_or(DVec2::X);
        (self.points[index] + direction * (along_m - self.distances_m[index]), direction)
    }

    /// The middles of equal stretches of about this length.
    pub fn evenly(&self, spacing_m: f64) -> impl Iterator<Item = f64> + use<> {
        let (length_m, count) = (self.length_m(), (self.length_m() / spacing_m).round() as u32);
        (0..count).map(move |step| (f64::from(step) + 0.5) / f64::from(count) * length_m)
    }

    /// In pieces of about equal length, which share their ends. None is much longer than this.
    pub fn pieces(&self, longest_m: f64) -> Vec<&'a [DVec2]> {
        let count = (self.length_m() / longest_m).ceil() as u32;
        let end =
            |piece| self.distances_m.partition_point(|&it| it < self.length_m() * f64::from(piece) / f64::from(count));
        let mut ends: Vec<_> = (0..count).map(end).chain([self.points.len() - 1]).collect();
        ends.dedup();
        segments(&ends).map(|(first, last)| &self.points[first..=last]).collect()
    }
}
