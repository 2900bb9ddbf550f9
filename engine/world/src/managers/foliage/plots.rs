//! The chunks of one scatter around one viewpoint.
//!
//! Each band's wants are in several parts. A chunk that arrives, or comes into reach, has only its own part planned again.

use std::sync::Arc;

use glam::{DVec3, IVec2};
use rustc_hash::FxHashMap;
use timberline_format::landscape::Landscape;
use timberline_spatial::{Containment, DAabb, Frustum};

use super::chunk::Chunk;
use super::pages::NearPages;
use super::survey::{MOST_CHUNKS, Square, Survey};
use crate::ground::Scatterer;
use crate::managers::thinning::{BANDS, KeptShare};
use crate::stream::{Absent, Cost, Files, Item, Key, Priority, Stream, Viewpoint};

const PARTS_PER_BAND: usize = 8;
/// A band is surveyed again once the viewpoint has used up the first share of the survey's slack, if no other band is in the
/// same plan, and at the second share in any case.
const SURVEY_SHARES: [f64; 2] = [0.2, 0.4];

/// What a scatter's chunks are grown from.
#[derive(Clone)]
pub(super) struct GrowthInputs {
    pub landscape: Arc<Landscape>,
    /// For each layer, whether it is on.
    pub layers: Arc<[bool]>,
    /// Of the landscape, for a chunk with no obstacles near it, and of the layers too for one with.
    pub keys: [Key; 2],
}

/// One plan of all forests.
pub(super) struct Plan<'a, 's> {
    pub stream: &'a mut Stream<'s>,
    pub inputs: &'a GrowthInputs,
    pub pages: &'a NearPages,
    /// Whether it starts afresh, since more has changed than items and where the cameras are.
    pub is_full: bool,
    /// The first part of the wants that no view has taken yet.
    pub next_part: usize,
    pub has_surveyed: bool,
}

/// A square on which a chunk is wanted.
struct Plot {
    square: Square,
    key: Key,
    /// `None` while a page of the terrain under it is missing.
    cost: Option<Cost>,
    distance_m: f32,
    is_needed: bool,
    /// Held only while it is needed.
    chunk: Item<Chunk>,
    /// Its reach, if it has any plants.
    reach: Option<DAabb>,
    /// Whether it was grown for other layers, and is drawn until its successor has arrived.
    is_outgoing: bool,
    /// Whether it was shed and has not arrived since. The canopy stands in for it until it has.
    was_shed: bool,
}

impl Plot {
    fn part(&self) -> usize {
        (self.square.at.x + 3 * self.square.at.y).rem_euclid(PARTS_PER_BAND as i32) as usize
    }
}

#[derive(Default)]
struct BandPlots {
    plots: Vec<Plot>,
    /// The viewpoint's eye, and where it was heading, at the last survey.
    surveyed_from: [DVec3; 2],
    is_part_due: [bool; PARTS_PER_BAND],
}

/// Names one of a view's chunks until its next plan.
#[derive(Clone, Copy)]
pub(super) struct ChunkIndex {
    band: u8,
    index: u32,
}

/// What one viewpoint sees of a forest.
#[derive(Default)]
pub(super) struct ForestView {
    /// The chunks to draw, each with its [`Chunk::reach`], so that one that is out of view is never touched.
    drawn: Vec<(ChunkIndex, DAabb)>,
    pub kept: KeptShare,
    /// The ground of the chunks that should be drawn and are still on their way.
    pub missing: Vec<DAabb>,
    /// The distance of the nearest chunk that will not come, or that is coming back after it was shed.
    pub lost_from_m: f32,
    /// Where it was ended for having too many chunks.
    cut_at_m: Option<f32>,
    /// The key of the layers at the last plan.
    layers: Option<Key>,
    bands: [BandPlots; BANDS.len()],
    /// Scratch space.
    earlier: FxHashMap<IVec2, Plot>,
    squares: Vec<Square>,
}

/// One view's scatter and viewpoint.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub scatterer: &'a Scatterer<'a>,
    pub viewpoint: &'a Viewpoint,
}

impl ForestView {
    /// Gives the distance of the nearest chunk that is needed, or `None` if none is even prefetched.
    pub fn plan(&mut self, plan: &mut Plan<'_, '_>, subject: Subject<'_>) -> Option<f32> {
        if plan.is_full || self.cut_at_m.is_some() || !self.survey_due_bands(plan, subject) {
            self.survey_afresh(plan, subject);
        }
        let mut nearest_m = f32::INFINITY;
        for band in 0..BANDS.len() {
            let needed_m = self.survey(subject, band).needed_m;
            let BandPlots { plots, is_part_due, .. } = &mut self.bands[band];
            for plot in plots.iter_mut() {
                plot.distance_m = subject.viewpoint.distances(&plot.square.ground).needed_m;
                let is_needed = plot.distance_m < needed_m;
                is_part_due[plot.part()] |= std::mem::replace(&mut plot.is_needed, is_needed) != is_needed;
                nearest_m = nearest_m.min(if is_needed { plot.distance_m } else { f32::INFINITY });
            }
            for (part, is_due) in is_part_due.iter_mut().enumerate() {
                if std::mem::take(is_due) || plan.stream.is_part_outdated(plan.next_part) {
                    plan.stream.replan_part(plan.next_part);
                    plots.iter_mut().filter(|it| it.part() == part).for_each(|it| want(plan, subject, band, it));
                }
                plan.next_part += 1;
            }
        }
        self.gather();
        self.bands.iter().any(|band| !band.plots.is_empty()).then_some(nearest_m)
    }

    fn survey<'a>(&self, Subject { scatterer, viewpoint }: Subject<'a>, band: usize) -> Survey<'a> {
        let needed_m = self.kept.reach_m(BANDS[band].ranks.start).min(viewpoint.range_m + scatterer.reach_m as f32);
        Survey { scatterer, viewpoint, band, needed_m }
    }

    fn has_too_many(&self) -> bool {
        self.bands.iter().map(|band| band.plots.len()).sum::<usize>() > MOST_CHUNKS && self.kept.reach_m(0.0) >= 1.0
    }

    /// False if there are too many plots.
    fn survey_due_bands(&mut self, plan: &mut Plan<'_, '_>, subject: Subject<'_>) -> bool {
        let Viewpoint { eye, ahead, .. } = *subject.viewpoint;
        for band in 0..BANDS.len() {
            let [old_eye, old_ahead] = self.bands[band].surveyed_from;
            let allowed_m =
                f64::from(self.survey(subject, band).slack_m()) * SURVEY_SHARES[usize::from(plan.has_surveyed)];
            if eye.distance(old_eye).max(ahead.distance(old_ahead)) > allowed_m {
                plan.has_surveyed = true;
                self.survey_band(plan, subject, band, false);
            }
        }
        !self.has_too_many()
    }

    fn survey_afresh(&mut self, plan: &Plan<'_, '_>, subject: Subject<'_>) {
        let Subject { scatterer, viewpoint } = subject;
        self.kept = KeptShare::new(&plan.inputs.landscape, scatterer.scatter, viewpoint, plan.stream.focus().detail);
        self.cut_at_m = None;
        loop {
            (0..BANDS.len()).for_each(|band| self.survey_band(plan, subject, band, true));
            if !self.has_too_many() {
                break;
            }
            self.shorten(viewpoint);
        }
        self.layers = Some(plan.inputs.keys[1]);
    }

    fn survey_band(&mut self, plan: &Plan<'_, '_>, subject: Subject<'_>, band: usize, is_afresh: bool) {
        let survey = self.survey(subject, band);
        let BandPlots { plots, surveyed_from, is_part_due } = &mut self.bands[band];
        *surveyed_from = [subject.viewpoint.eye, subject.viewpoint.ahead];
        self.earlier.extend(plots.drain(..).map(|plot| (plot.square.at, plot)));
        let known = |at| self.earlier.get(&at).filter(|_| !is_afresh).map(|plot| plot.square.ground);
        survey.run(&known, &mut self.squares);
        // A switch of a layer changes what plants keep clear of.
        let has_other_layers = self.layers != Some(plan.inputs.keys[1]);
        for square in self.squares.drain(..) {
            plots.push(match self.earlier.remove(&square.at) {
                Some(plot) if !is_afresh => plot,
                earlier => {
                    let mut plot = new_plot(plan, subject.scatterer, band, square);
                    plot.was_shed = earlier.as_ref().is_some_and(|it| it.was_shed);
                    if let Some(earlier) = earlier.filter(|it| it.is_outgoing || has_other_layers) {
                        plot.chunk = earlier.chunk;
                        plot.reach = earlier.reach;
                        plot.is_outgoing = true;
                    }
                    is_part_due[plot.part()] = true;
                    plot
                }
            });
        }
        self.earlier.drain().for_each(|(_, plot)| is_part_due[plot.part()] = true);
        if is_afresh {
            is_part_due.fill(true);
        }
    }

    /// Gives up the farthest plants or, for a parallel camera, half of all.
    fn shorten(&mut self, viewpoint: &Viewpoint) {
        if viewpoint.parallel.is_some() {
            let share = self.kept.at(1.0).min(1.0) * 0.5;
            self.cut_at_m = Some(0.0);
            self.kept = KeptShare::even(if share < BANDS[0].ranks.end { 0.0 } else { share });
        } else {
            let end_m = self.kept.reach_m(0.0).min(viewpoint.range_m).min(40_000.0) * 0.7;
            self.cut_at_m = Some(end_m);
            self.kept = KeptShare::ending_at(end_m);
        }
    }

    fn gather(&mut self) {
        self.drawn.clear();
        self.missing.clear();
        self.lost_from_m = self.cut_at_m.unwrap_or(f32::INFINITY);
        for (band, plots) in (0..).zip(&self.bands) {
            for (index, plot) in (0..).zip(&plots.plots).filter(|(_, plot)| plot.is_needed) {
                match &plot.chunk {
                    Ok(_) => self.drawn.extend(plot.reach.map(|reach| (ChunkIndex { band, index }, reach))),
                    Err(Absent::Loading) if !plot.was_shed => self.missing.push(plot.square.ground),
                    Err(_) => self.lost_from_m = self.lost_from_m.min(plot.distance_m),
                }
            }
        }
    }

    /// The chunks to draw that may reach into a frustum.
    #[inline]
    pub fn chunks_in<'a>(&'a self, frustum: &'a Frustum) -> impl Iterator<Item = (ChunkIndex, &'a Chunk)> {
        let seen = self.drawn.iter().filter(|(_, reach)| frustum.classify(reach) != Containment::Outside);
        seen.map(|&(index, _)| (index, self.chunk(index)))
    }

    #[inline]
    pub fn chunk(&self, ChunkIndex { band, index }: ChunkIndex) -> &Chunk {
        self.bands[usize::from(band)].plots[index as usize].chunk.as_deref().expect("a chunk to draw has arrived")
    }
}

fn new_plot(plan: &Plan<'_, '_>, scatterer: &Scatterer<'_>, band: usize, square: Square) -> Plot {
    let has_table = plan.stream.focus().detail.ranges;
    let (file_bytes, has_obstacles) = scatterer.file_bytes(square.cells);
    Plot {
        square,
        key: Key::of((plan.inputs.keys[usize::from(has_obstacles)], scatterer.index, band, square.at, has_table)),
        cost: scatterer
            .has_pages(square.cells)
            .then(|| Chunk::cost(square.cells, &BANDS[band].ranks, file_bytes, has_table)),
        distance_m: f32::INFINITY,
        is_needed: false,
        chunk: Err(Absent::Loading),
        reach: None,
        is_outgoing: false,
        was_shed: false,
    }
}

fn want(plan: &mut Plan<'_, '_>, Subject { scatterer, viewpoint }: Subject<'_>, band: usize, plot: &mut Plot) {
    let (ranks, has_table) = (&BANDS[band].ranks, plan.stream.focus().detail.ranges);
    let (index, cells) = (scatterer.index, plot.square.cells);
    let px = viewpoint.px(scatterer.reach_m as f32 * 0.25, plot.distance_m) * (1.25 - ranks.end);
    let job = || {
        let GrowthInputs { landscape, layers, .. } = plan.inputs.clone();
        let pages = plan.pages.loaded.clone();
        let job = move |files: &Files| {
            let scatterer = Scatterer::new(&landscape, &layers, index).expect("the plan had one").with_pages(&pages);
            let seedlings = scatterer.grow(files, cells, ranks.clone())?;
            Ok(Chunk::new(&scatterer, seedlings, (cells, ranks.clone()), has_table))
        };
        (scatterer.files(cells), job)
    };
    let chunk = match plot.cost {
        Some(cost) => plan.stream.want_with_files(plot.key, Priority { needed: plot.is_needed, px }, cost, job),
        None => Err(plan.pages.absent),
    };
    plot.was_shed = chunk.as_ref().is_err_and(|&absent| plot.was_shed || absent == Absent::Shed);
    plot.is_outgoing &= plot.is_needed && plot.chunk.is_ok() && matches!(chunk, Err(Absent::Loading));
    if !plot.is_outgoing {
        plot.chunk = if plot.is_needed { chunk } else { Err(Absent::Loading) };
        plot.reach = plot.chunk.iter().find(|chunk| chunk.len() > 0).map(|chunk| chunk.reach);
    }
}
