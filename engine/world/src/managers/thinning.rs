//! How plants thin out with distance.
//!
//! Each plant has a rank, and is drawn while the share that is kept at its distance is above that. The share falls with
//! the square of the distance, which holds the plants on each pixel steady, and so the frame's cost.

use std::ops::Range;

use timberline_format::landscape::{Landscape, Scatter};
use timberline_scene::Detail;
use timberline_scene::ranges::Thinning;
use timberline_scene::terrain::THINNING_SPAN;

use crate::stream::Viewpoint;

/// A forest is whole until its average tree is this tall on screen.
const WHOLE_PX: f32 = 12.0;
/// Ground cover is whole for this share of its range.
const WHOLE_COVER: f32 = 0.4;

/// A parallel camera shows ground cover as a perspective one of this focal length does where its pixels are as large.
const COVER_FOCAL_PX: f32 = 1000.0;

/// Each band of ranks is streamed by itself, and only as far as its plants are kept.
pub(super) struct Band {
    pub ranks: Range<f32>,
    /// The edge of its chunks, chosen for a thousand plants or so in each.
    pub cells: i32,
}

pub(super) const BANDS: [Band; 4] = [
    Band { ranks: 0.0..0.125, cells: 160 },
    Band { ranks: 0.125..0.25, cells: 128 },
    Band { ranks: 0.25..0.5, cells: 96 },
    Band { ranks: 0.5..1.0, cells: 64 },
];

/// The distance at which a landscape's forests start to thin; infinite if they do not. For a parallel camera, every
/// tree counts as being a metre away.
pub(super) fn thinning_distance_m(landscape: &Landscape, viewpoint: &Viewpoint, detail: Detail) -> f32 {
    if detail.lod {
        landscape.tree_height_m * viewpoint.focal_px / (WHOLE_PX * detail.error_px.max(0.1).sqrt())
    } else {
        f32::INFINITY
    }
}

/// The share of a scatter's plants that is kept at each distance from one viewpoint.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct KeptShare(Thinning);

impl KeptShare {
    pub fn new(landscape: &Landscape, scatter: &Scatter, viewpoint: &Viewpoint, detail: Detail) -> Self {
        let whole_m = thinning_distance_m(landscape, viewpoint, detail);
        let by_distance = match scatter.range_m {
            Some(range_m) if detail.lod => Self::between(range_m * WHOLE_COVER, range_m),
            Some(range_m) => Self::ending_at(range_m),
            None if detail.lod => Self::between(whole_m, whole_m * THINNING_SPAN),
            None => Self::ending_at(1e6),
        };
        match viewpoint.parallel {
            Some(_) if scatter.range_m.is_some() => Self::even(by_distance.at(COVER_FOCAL_PX / viewpoint.focal_px)),
            Some(_) => Self::even(by_distance.at(1.0)),
            None => by_distance,
        }
    }

    fn between(whole_m: f32, end_m: f32) -> Self {
        let last = (whole_m / end_m.max(1e-3)).powi(2);
        Self(Thinning {
            kept_m2: whole_m * whole_m / (1.0 - last),
            kept_anywhere: -last / (1.0 - last),
            ..Thinning::default()
        })
    }

    /// All plants up to a distance, and none beyond.
    pub fn ending_at(end_m: f32) -> Self {
        Self::between(end_m * 0.999, end_m)
    }

    /// The same share at every distance. From 2 on, no plant is even fading.
    pub fn even(share: f32) -> Self {
        Self(Thinning { kept_anywhere: share.min(2.0), ..Thinning::default() })
    }

    /// Over 1 close by, and under 0 far away.
    #[inline]
    pub fn at(&self, distance_m: f32) -> f32 {
        self.0.kept(distance_m)
    }

    /// The distance at which plants of a rank vanish.
    pub fn reach_m(&self, rank: f32) -> f32 {
        if rank < self.0.kept_anywhere {
            f32::INFINITY
        } else {
            (self.0.kept_m2 / (rank - self.0.kept_anywhere).max(1e-9)).sqrt()
        }
    }

    /// For `count` plants whose ranks are spread evenly over a band.
    #[inline]
    pub fn for_plants(&self, ranks: &Range<f32>, count: u32) -> Thinning {
        let rank_step = (ranks.end - ranks.start) / count as f32;
        Thinning { first_rank: ranks.start + rank_step * 0.5, rank_step, ..self.0 }
    }
}
