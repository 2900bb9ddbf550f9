//! How plants thin out with distance.
//!
//! Each plant has a rank, and is drawn while the share that is kept at its distance is above that. The share falls with
//! the square of the distance, which holds the plants on each pixel steady, and so the frame's cost.

use std::ops::Range;

use timberline_format::landscape::{Landscape, Scatter};
use timberline_scene::Detail;
use timberline_scene::terrain::THINNING_SPAN;

/// A forest is whole until its average tree is this tall on screen.
const WHOLE_PX: f32 = 12.0;
/// Ground cover is whole for this share of its range.
const WHOLE_COVER: f32 = 0.4;

/// Each band of ranks is streamed by itself, and only as far as its plants are kept.
pub(super) struct Band {
    pub ranks: Range<f32>,
    /// The edge of its tiles, chosen for a thousand plants or so in each.
    pub cells: i32,
}

pub(super) const BANDS: [Band; 4] = [
    Band { ranks: 0.0..0.125, cells: 160 },
    Band { ranks: 0.125..0.25, cells: 128 },
    Band { ranks: 0.25..0.5, cells: 96 },
    Band { ranks: 0.5..1.0, cells: 64 },
];

/// The distance at which a landscape's forests start to thin; infinite if they do not.
pub(crate) fn thinning_distance_m(landscape: &Landscape, focal_px: f32, detail: Detail) -> f32 {
    if detail.lod {
        landscape.tree_height_m * focal_px / (WHOLE_PX * detail.error_px.max(0.1).sqrt())
    } else {
        f32::INFINITY
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Thinning {
    /// The share that is kept is `over_m2 / distance² - less`.
    pub over_m2: f32,
    pub less: f32,
}

impl Thinning {
    pub fn new(landscape: &Landscape, scatter: &Scatter, focal_px: f32, detail: Detail) -> Self {
        let whole_m = thinning_distance_m(landscape, focal_px, detail);
        match scatter.range_m {
            Some(range_m) if detail.lod => Self::between(range_m * WHOLE_COVER, range_m),
            Some(range_m) => Self::ending_at(range_m),
            None if detail.lod => Self::between(whole_m, whole_m * THINNING_SPAN),
            None => Self::ending_at(1e6),
        }
    }

    fn between(whole_m: f32, end_m: f32) -> Self {
        let last = (whole_m / end_m.max(1e-3)).powi(2);
        Self { over_m2: whole_m * whole_m / (1.0 - last), less: last / (1.0 - last) }
    }

    /// All plants up to a distance, and none beyond.
    pub fn ending_at(end_m: f32) -> Self {
        Self::between(end_m * 0.999, end_m)
    }

    /// The share kept; over 1 close by and under 0 far away.
    #[inline]
    pub fn kept(&self, distance_squared: f32) -> f32 {
        self.over_m2 / distance_squared.max(1e-6) - self.less
    }

    /// The distance at which plants of a rank vanish.
    pub fn reach_m(&self, rank: f32) -> f32 {
        (self.over_m2 / (rank + self.less).max(1e-9)).sqrt()
    }
}
