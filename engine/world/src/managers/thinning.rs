//! How plants thin out with distance.
//!
//! Each plant has a rank, and is drawn while the share that is kept at its distance is above that. The share falls with
//! the square of the distance, which holds the plants on each pixel steady, and so the frame's cost.

use std::ops::Range;

use timberline_format::landscape::{Landscape, Scatter};
use timberline_scene::ranges::Thinning;
use timberline_scene::terrain::THINNING_SPAN;
use timberline_scene::{Detail, View, ViewKind};

use crate::stream::Viewpoint;

/// A forest is whole until its average tree is this tall on screen.
const WHOLE_PX: f32 = 12.0;
/// The canopy has faded into the ground's shading where that tree is this tall.
const CANOPY_END_PX: f32 = 0.4;
/// Where the budget has left out trees, the canopy stands in from this share of the distance at which they thin.
const NEAREST_CANOPY: f32 = 0.4;
/// In a cascade where that tree is fewer texels tall, the canopy casts the shadows of all trees.
const LEAST_CASTER_TEXELS: f32 = 5.0;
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

/// Where a landscape's forests are drawn as what, for one viewpoint. For a parallel camera, every tree counts as being
/// a metre away.
#[derive(Clone, Copy, Debug)]
pub(super) struct ForestStages {
    /// Where they start to thin.
    pub thin_m: f32,
    /// Where the canopy ends.
    pub canopy_end_m: f32,
}

impl ForestStages {
    /// Further than anything is drawn, with room for squaring.
    pub const NEVER_M: f32 = 1e15;

    pub fn new(landscape: &Landscape, viewpoint: &Viewpoint, detail: Detail) -> Self {
        let one_px_m = landscape.tree_height_m.max(1e-3) * viewpoint.focal_px / detail.error_px.max(0.1).sqrt();
        let thin_m = if detail.lod { (one_px_m / WHOLE_PX).min(Self::NEVER_M) } else { Self::NEVER_M };
        let has_canopy = detail.lod && landscape.canopy.is_some();
        Self { thin_m, canopy_end_m: if has_canopy { one_px_m / CANOPY_END_PX } else { 0.0 } }
    }

    /// Where the canopy starts, if no trees can be counted on beyond `trees_end_m`.
    pub fn canopy_start_m(&self, trees_end_m: f32) -> f32 {
        trees_end_m.clamp(self.thin_m * NEAREST_CANOPY, self.thin_m)
    }
}

/// True for a shadow map that is too coarse to tell one tree from the next, so that only the canopy is drawn into it.
pub(super) fn has_only_canopy(landscape: &Landscape, view: &View, detail: Detail) -> bool {
    let is_coarse = view.texel_m * LEAST_CASTER_TEXELS > landscape.tree_height_m;
    detail.lod && landscape.canopy.is_some() && matches!(view.kind, ViewKind::SunShadow(_)) && is_coarse
}

/// The share of a scatter's plants that is kept at each distance from one viewpoint.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct KeptShare(Thinning);

impl KeptShare {
    pub fn new(landscape: &Landscape, scatter: &Scatter, viewpoint: &Viewpoint, detail: Detail) -> Self {
        let whole_m = ForestStages::new(landscape, viewpoint, detail).thin_m;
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
