//! Streams one scatter: its groves around the camera, and its species' models.

use std::sync::Arc;

use glam::{DVec2, DVec3, IVec2};
use timberline_format::landscape::Landscape;
use timberline_spatial::DAabb;

use super::grove::Grove;
use super::sow::{Cells, MAX_SCALE, Sowing};
use super::thinning::{BANDS, Band, Thinning};
use crate::StreamedSet;
use crate::stream::{Absent, Distances, Files, Focus, Key, Priority, Stream};

/// A sparse scatter's groves are no wider than this, so that each reads few tiles.
const WIDEST_GROVE_M: f64 = 1024.0;
/// With LOD off a forest would be whole to the horizon. It ends where it would take more groves than this.
const MOST_GROVES: usize = 8192;
/// How far past the needed groves a plan looks for ones to prefetch, beside the camera's lead.
const PREFETCH_M: f64 = 160.0;

/// One square of one band.
#[derive(Clone, Copy)]
struct Plot {
    band: usize,
    cells: Cells,
    ground: DAabb,
    distances: Distances,
}

#[derive(Default)]
pub(super) struct Forest {
    pub groves: Vec<Arc<Grove>>,
    /// One for each species.
    pub sets: Vec<StreamedSet>,
    pub thinning: Thinning,
    /// How far a plant reaches from its foot.
    pub plant_reach_m: f64,
    /// The groves that should be drawn and are still on their way.
    pub missing: Vec<DAabb>,
    /// The distance of the nearest grove that will not come.
    pub lost_from_m: f32,
    plots: Vec<Plot>,
}

impl Forest {
    /// `key` stands for the landscape.
    pub fn plan(&mut self, stream: &mut Stream<'_>, landscape: &Arc<Landscape>, index: usize, key: Key) {
        self.groves.clear();
        self.missing.clear();
        let Some(sowing) = Sowing::new(landscape, index) else { return };
        let focus = stream.focus();
        self.thinning = Thinning::new(landscape, sowing.scatter, focus.focal_px, focus.detail);
        (self.plant_reach_m, self.lost_from_m) = (sowing.reach_m, f32::INFINITY);
        while !self.survey(&sowing, focus) {
            self.lost_from_m = self.thinning.reach_m(0.0).min(focus.range_m).min(40_000.0) * 0.7;
            self.thinning = Thinning::ending_at(self.lost_from_m);
        }

        let (range_m, mut nearest_m) = (focus.range_m + sowing.reach_m as f32, f32::INFINITY);
        for &Plot { band, cells, ground, distances } in &self.plots {
            let ranks = &BANDS[band].ranks;
            let reach_m = self.thinning.reach_m(ranks.start).min(range_m);
            let needed = distances.needed_m < reach_m;
            let px = stream.focus().px(sowing.reach_m as f32 * 0.25, distances.needed_m) * (1.25 - ranks.end);
            let count = (cells.end - cells.first).element_product() as u32;
            let cost = Grove::cost(count, ranks, sowing.tile_bytes(cells));
            let grove = stream.want(Key::of((key, index, band, cells.first)), Priority { needed, px }, cost, || {
                let landscape = landscape.clone();
                move |files: &Files| {
                    let sown = Sowing::new(&landscape, index).map(|sowing| sowing.sow(files, cells, ranks.clone()));
                    Ok(Grove::load(sown.transpose()?.unwrap_or_default(), ranks.clone(), Grove::capacity(count, ranks)))
                }
            });
            nearest_m = if needed { nearest_m.min(distances.needed_m) } else { nearest_m };
            match grove {
                _ if distances.eye_m >= reach_m => {}
                Ok(grove) => self.groves.extend(Some(grove).filter(|grove| !grove.stems.is_empty())),
                Err(Absent::Loading) => self.missing.push(ground),
                Err(_) => self.lost_from_m = self.lost_from_m.min(distances.eye_m),
            }
        }
        self.want_models(stream, &sowing, nearest_m);
    }

    /// Lists the plots to want. False if there are too many.
    fn survey(&mut self, sowing: &Sowing<'_>, focus: &Focus) -> bool {
        self.plots.clear();
        for (band, Band { ranks, cells }) in BANDS.iter().enumerate() {
            let edge = (*cells).min((WIDEST_GROVE_M / sowing.cell_m) as i32).max(1);
            let reach_m = self.thinning.reach_m(ranks.start).min(focus.range_m + sowing.reach_m as f32);
            // Ground cover is left out of the look far ahead: at speed, more would be grown than is ever seen.
            let slack_m = PREFETCH_M.min(f64::from(reach_m) * 0.3);
            let around = |[from, to]: [DVec3; 2]| {
                let margin = DVec2::splat(f64::from(reach_m) + slack_m + 8.0);
                let within = sowing.cells_within([from.min(to).truncate() - margin, from.max(to).truncate() + margin]);
                [within.first, within.end - 1].map(|cell| cell.div_euclid(IVec2::splat(edge)))
            };
            let sources = focus.sources.iter().map(|&source| [source; 2]);
            for [first, last] in std::iter::once([focus.eye, focus.ahead]).chain(sources).map(around) {
                if (last - first + 1).max(IVec2::ZERO).as_dvec2().element_product() > 64.0 * MOST_GROVES as f64 {
                    return reach_m < 1.0;
                }
                for square in (first.y..=last.y).flat_map(|y| (first.x..=last.x).map(move |x| IVec2::new(x, y))) {
                    let cells = Cells { first: square * edge, end: (square + 1) * edge };
                    let Some(ground) = sowing.ground_bounds(cells) else { continue };
                    let distances = focus.distances(&ground);
                    let soon_m = (ground.distance(focus.ahead) as f32).min(distances.needed_m) - slack_m as f32;
                    if soon_m < reach_m {
                        self.plots.push(Plot { band, cells, ground, distances });
                    }
                }
            }
        }
        if !focus.sources.is_empty() {
            let name = |plot: &Plot| (plot.band, plot.cells.first.to_array());
            self.plots.sort_unstable_by_key(name);
            self.plots.dedup_by_key(|plot| name(plot));
        }
        self.plots.len() <= MOST_GROVES || self.thinning.reach_m(0.0) < 1.0
    }

    fn want_models(&mut self, stream: &mut Stream<'_>, sowing: &Sowing<'_>, nearest_m: f32) {
        let species = &sowing.scatter.species;
        if !self.sets.iter().map(StreamedSet::file).eq(species.iter().map(|species| &species.model.set)) {
            self.sets = species.iter().map(|species| StreamedSet::new(species.model.set)).collect();
        }
        if self.plots.is_empty() {
            return self.sets.clear();
        }
        let px_per_m = stream.focus().px(MAX_SCALE, (nearest_m - sowing.reach_m as f32).max(1.0));
        let priority = Priority { needed: nearest_m.is_finite(), px: (px_per_m * sowing.reach_m as f32).max(1.0) };
        for (set, species) in self.sets.iter_mut().zip(species) {
            set.want(stream, priority, [(species.model.index, px_per_m)]);
        }
    }
}
