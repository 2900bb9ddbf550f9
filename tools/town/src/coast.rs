//! Which side of the coastline a point lies on, and the shape of the ground there.

use glam::{DVec2, FloatExt};
use rstar::RTree;
use rstar::primitives::{GeomWithData, Line};
use rustc_hash::{FxHashMap, FxHashSet};
use timberline_landscape::Relief;

use crate::Town;
use crate::plane::line::{foot, segments};
use crate::plane::{Rectangle, Spot, bounds, ease, grown, spot};

const SHORE_SLOPE: f64 = 0.75;
const DEPTH_M: f64 = 8.0;
/// Outside its map, the coastline gives way to the heightmap over this distance.
const FADE_M: f64 = 150.0;
/// A heightmap that is this high, this far out to sea, is believed: a piece of the coastline must be missing.
const SURELY_LAND_M: [f64; 2] = [25.0, 250.0];

/// A loose end goes on in steps of the first length, for the second.
const CONTINUATION_M: [f64; 2] = [400.0, 100_000.0];

/// A segment, with the directions that point inland at its two ends.
type Segment = GeomWithData<Line<[f64; 2]>, [DVec2; 2]>;

/// A town's coastline.
pub struct Coast {
    segments: RTree<Segment>,
    /// The rectangle in which it is followed closely.
    near: Rectangle,
    /// Where it counts; `None` for everywhere.
    trusted: Option<Rectangle>,
    pub(crate) sea_level_m: f64,
}

/// A map cuts its coastline off. Each loose end goes on straight away from the map's `middle`, so that no two of them cross.
fn continuations(given: Vec<(DVec2, DVec2)>, middle: DVec2) -> Vec<(DVec2, DVec2)> {
    let starts: FxHashSet<_> = given.iter().map(|&(from, _)| spot(from)).collect();
    let ends: FxHashSet<_> = given.iter().map(|&(_, to)| spot(to)).collect();
    let outward = |end: DVec2| {
        let step = (end - middle).normalize_or(DVec2::X) * CONTINUATION_M[0];
        (0..=(CONTINUATION_M[1] / CONTINUATION_M[0]) as u32).map(move |count| end + step * f64::from(count))
    };
    let coming =
        given.iter().filter(|(from, _)| !ends.contains(&spot(*from))).map(|&(from, _)| outward(from).rev().collect());
    let going = given.iter().filter(|(_, to)| !starts.contains(&spot(*to))).map(|&(_, to)| outward(to).collect());
    coming.chain(going).flat_map(|line: Vec<_>| Vec::from_iter(segments(&line))).collect()
}

impl Coast {
    /// The land is at least this far above the sea.
    pub const FREEBOARD_M: f64 = 1.5;

    /// `None` if the town has none. If the ground `has_heights`, those say where the sea is outside the `extent` of its maps.
    pub fn new(town: &Town, sea_level_m: f64, extent: Rectangle, has_heights: bool) -> Option<Self> {
        let given = || town.coastlines.iter().flat_map(|line| segments(line));
        let beyond = continuations(given().collect(), (extent[0] + extent[1]) / 2.0);
        let all = || given().chain(beyond.iter().copied());
        let trusted = has_heights.then_some(extent);
        let mut inland = FxHashMap::<Spot, DVec2>::default();
        for (from, to) in all() {
            [from, to]
                .into_iter()
                .for_each(|end| *inland.entry(spot(end)).or_default() += (to - from).normalize_or_zero().perp());
        }
        let segment = |(from, to): (DVec2, DVec2)| {
            Segment::new(Line::new(from.into(), to.into()), [from, to].map(|it| inland[&spot(it)]))
        };
        town.has_coast().then(|| Self {
            segments: RTree::bulk_load(all().map(segment).collect()),
            near: grown(extent, 1000.0),
            trusted,
            sea_level_m,
        })
    }

    /// Negative at sea.
    pub(crate) fn inland_m(&self, point: DVec2) -> f64 {
        let segment = self.segments.nearest_neighbor(point.into()).expect("it has a segment");
        let (from, to) = (DVec2::from(segment.geom().from), DVec2::from(segment.geom().to));
        let (nearest, inland) = match foot((from, to), point) {
            ..=0.0 => (from, segment.data[0]),
            1.0.. => (to, segment.data[1]),
            share => (from.lerp(to, share), (to - from).perp()),
        };
        point.distance(nearest).copysign((point - nearest).dot(inland))
    }

    /// As `inland_m` for each of a run of neighbouring points. Beyond `exact_m` it is only some distance that is as great.
    pub(crate) fn distances(&self, exact_m: f64) -> impl FnMut(DVec2) -> f64 {
        let (mut last, mut last_m) = (DVec2::ZERO, 0.0_f64);
        move |point| {
            if last_m.abs() - point.distance(last) <= exact_m {
                last = point;
                last_m = self.inland_m(point);
            }
            last_m.clamp(-exact_m, exact_m)
        }
    }

    /// How far the coastline counts at a point, from 0 to 1.
    fn trust(&self, point: DVec2) -> f64 {
        self.trusted.map_or(1.0, |[min, max]| 1.0 - ease(0.0, FADE_M, point.distance(point.clamp(min, max))))
    }

    /// Beyond this from the coastline, [`height`](Self::height) depends only on the side.
    pub(crate) const REACH_M: f64 = SURELY_LAND_M[1];

    /// The ground at a point that lies `inland_m` from the coastline, where it would have a height without that.
    pub(crate) fn height(&self, point: DVec2, inland_m: f64, height: f64) -> f64 {
        let above_m = height - self.sea_level_m;
        let shaped_m = match inland_m {
            0.0.. => above_m
                .clamp((inland_m * SHORE_SLOPE).min(Self::FREEBOARD_M), inland_m * (SHORE_SLOPE + 0.1 * inland_m)),
            _ if above_m > SURELY_LAND_M[0] && inland_m <= -SURELY_LAND_M[1] => above_m,
            _ => (inland_m * SHORE_SLOPE).max(above_m.min(-DEPTH_M)),
        };
        height.lerp(self.sea_level_m + shaped_m, self.trust(point))
    }

    /// Sinks the sea and raises the land, in a part of a heightfield.
    pub fn shape(&self, relief: &mut Relief) {
        let mut inland_m = self.distances(Self::REACH_M);
        for (index, point) in relief.lattice.all() {
            let mut height = f64::from(relief.heights[index]);
            // Heightmaps give the sea as level ground, which would be a shallow beside the sunken coast.
            if height < self.sea_level_m + 0.05 {
                height = height.min(self.sea_level_m - DEPTH_M);
            }
            relief.heights[index] =
                if self.trust(point) > 0.0 { self.height(point, inland_m(point), height) } else { height } as f32;
        }
    }

    /// Where the ground must be graded to the coastline, if the heightfield's samples are this far apart.
    pub(crate) fn areas(&self, spacing_m: f64) -> impl Iterator<Item = Rectangle> {
        let each = self.segments.iter().map(|it| bounds([it.geom().from.into(), it.geom().to.into()]));
        let is_near = |point: DVec2| point.clamp(self.near[0], self.near[1]) == point && self.trust(point) > 0.0;
        each.filter(move |corners| corners.iter().any(|&corner| is_near(corner)))
            .map(move |own| grown(own, 1.5 * spacing_m + 20.0))
    }
}
