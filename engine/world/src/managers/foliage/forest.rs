//! Streams one scatter: its chunks around each viewpoint, and its species' models.

use std::sync::Arc;

use glam::{DVec2, IVec2};
use timberline_format::landscape::Landscape;
use timberline_scene::lod::LodTable;
use timberline_spatial::DAabb;

use super::chunk::Chunk;
use crate::ground::{CellRect, MAX_SCALE, Scatterer};
use crate::managers::culling::{BUCKETS_PER_LOD, Kind};
use crate::managers::models::StreamedSet;
use crate::managers::thinning::{BANDS, Band, KeptShare};
use crate::stream::{Absent, Distances, Files, Item, Key, Priority, Stream, Viewpoint};

/// A sparse scatter's chunks are no wider than this, so that each reads few tiles.
const WIDEST_CHUNK_M: f64 = 1024.0;
/// With LOD off a forest would be whole to the horizon. It ends where it would take more chunks than this.
const MOST_CHUNKS: usize = 8192;
/// How far past the needed chunks a plan looks for ones to prefetch, beside the camera's lead.
const PREFETCH_M: f64 = 160.0;
/// A survey tests each square of a region that has at most this many, and halves a larger one.
const SURVEYED_SQUARES: i64 = 256;

/// What a scatter's chunks are grown from.
#[derive(Clone)]
pub(super) struct GrowthInputs {
    pub landscape: Arc<Landscape>,
    /// For each layer, whether it is on.
    pub layers: Arc<[bool]>,
    /// Of the landscape, for a chunk with no obstacles near it, and of the layers too for one with.
    pub keys: [Key; 2],
}

/// One square of one band, on which a chunk is wanted.
#[derive(Clone, Copy)]
struct Plot {
    band: usize,
    cells: CellRect,
    ground: DAabb,
    distances: Distances,
}

/// What one viewpoint sees of a forest.
#[derive(Default)]
pub(super) struct ForestView {
    pub chunks: Vec<Arc<Chunk>>,
    pub kept: KeptShare,
    /// The ground of the chunks that should be drawn and are still on their way.
    pub missing: Vec<DAabb>,
    /// The distance of the nearest chunk that will not come.
    pub lost_from_m: f32,
    /// For each of `chunks`, its band and its first cell.
    names: Vec<(usize, IVec2)>,
}

#[derive(Default)]
pub(super) struct Forest {
    /// One for each viewpoint.
    pub views: Vec<ForestView>,
    /// One for each species.
    pub sets: Vec<StreamedSet>,
    /// For each species, where its buckets are.
    pub kinds: Vec<Kind>,
    /// [`LodTable::FINEST`], and then each species'.
    pub lod_tables: Vec<LodTable>,
    /// The sum of the sets' versions when those two were made.
    models_version: Option<u64>,
    /// The key of the layers at the last plan, and whether chunks are still being grown anew since they changed.
    layers: (Option<Key>, bool),
    plots: Vec<Plot>,
}

impl Forest {
    /// The buckets of one species.
    pub const SPECIES_BUCKETS: u32 = timberline_format::Model::MAX_LODS as u32 * BUCKETS_PER_LOD;

    /// Plans the scatter with this index.
    pub fn plan(&mut self, stream: &mut Stream<'_>, inputs: &GrowthInputs, index: usize) {
        let focus = stream.focus();
        let mut views = std::mem::take(&mut self.views);
        views.resize_with(focus.viewpoints.len(), ForestView::default);
        let Some(scatterer) = Scatterer::new(&inputs.landscape, &inputs.layers, index) else { return };
        let (last_key, was_regrowing) = self.layers;
        let is_regrowing = was_regrowing || last_key.is_some_and(|key| key != inputs.keys[1]);
        self.layers = (Some(inputs.keys[1]), false);

        let mut px_per_m = None;
        for (view, viewpoint) in views.iter_mut().zip(&focus.viewpoints) {
            view.kept = KeptShare::new(&inputs.landscape, scatterer.scatter, viewpoint, focus.detail);
            view.lost_from_m = f32::INFINITY;
            while !self.survey(&scatterer, viewpoint, view.kept) {
                view.shorten(viewpoint);
            }
            // A switch of a layer changes what plants keep clear of. The old chunks are drawn until the new arrive.
            let outgoing: Vec<_> = view.names.drain(..).zip(view.chunks.drain(..)).filter(|_| is_regrowing).collect();
            view.missing.clear();
            let mut nearest_m = f32::INFINITY;
            for plot in &self.plots {
                let needed = plot.distances.needed_m < reach_m(&scatterer, viewpoint, view.kept, plot.band);
                let name = (plot.band, plot.cells.first);
                let chunk =
                    want_chunk(stream, (inputs, index), &scatterer, plot, viewpoint, needed).or_else(|absent| {
                        let old = outgoing.iter().find(|(old, _)| *old == name && absent == Absent::Loading);
                        self.layers.1 |= old.is_some();
                        old.map(|(_, chunk)| chunk.clone()).ok_or(absent)
                    });
                if needed {
                    nearest_m = nearest_m.min(plot.distances.needed_m);
                    view.add(name, plot, chunk);
                }
            }
            if !self.plots.is_empty() {
                let nearest_m = (nearest_m - scatterer.reach_m as f32).max(1.0);
                let own = if nearest_m.is_finite() { viewpoint.px(MAX_SCALE, nearest_m) } else { 0.0 };
                px_per_m = Some(own.max(px_per_m.unwrap_or(0.0)));
            }
        }
        self.views = views;
        self.want_models(stream, &scatterer, px_per_m);
    }

    /// Lists the plots that a viewpoint wants. False if there are too many.
    fn survey(&mut self, scatterer: &Scatterer<'_>, viewpoint: &Viewpoint, kept: KeptShare) -> bool {
        self.plots.clear();
        for (band, Band { cells, .. }) in BANDS.iter().enumerate() {
            let reach_m = reach_m(scatterer, viewpoint, kept, band);
            // Ground cover is left out of the look far ahead: at speed, more would be grown than is ever seen.
            let slack_m = PREFETCH_M.min(f64::from(reach_m) * 0.3);
            let margin =
                DVec2::splat(if viewpoint.parallel.is_some() { f64::MAX } else { f64::from(reach_m) + slack_m + 8.0 });
            let (from, to) = (viewpoint.eye.truncate(), viewpoint.ahead.truncate());
            let within = scatterer.cells_within([from.min(to) - margin, from.max(to) + margin]);
            let edge = (*cells).min((WIDEST_CHUNK_M / scatterer.cell_m) as i32).max(1);
            let [first, last] = [within.first, within.end - 1].map(|cell| cell.div_euclid(IVec2::splat(edge)));
            let survey = Survey { scatterer, viewpoint, band, edge, reach_m: reach_m + slack_m as f32 };
            if reach_m > 0.0 && first.cmple(last).all() {
                survey.visit(CellRect { first, end: last + 1 }, &mut self.plots);
            }
        }
        self.plots.len() <= MOST_CHUNKS || kept.reach_m(0.0) < 1.0
    }

    /// `px_per_m` is 0 while the forest is only prefetched, and `None` if nothing grows near any viewpoint.
    fn want_models(&mut self, stream: &mut Stream<'_>, scatterer: &Scatterer<'_>, px_per_m: Option<f32>) {
        let species = if px_per_m.is_some() { &scatterer.scatter.species[..] } else { &[] };
        if !self.sets.iter().map(StreamedSet::file).eq(species.iter().map(|species| &species.model.set)) {
            self.sets = species.iter().map(|species| StreamedSet::new(species.model.set)).collect();
            self.models_version = None;
        }
        let px_per_m = px_per_m.unwrap_or(0.0);
        let priority = Priority { needed: px_per_m > 0.0, px: (px_per_m * scatterer.reach_m as f32).max(1.0) };
        for (set, species) in self.sets.iter_mut().zip(species) {
            set.want(stream, priority, [(species.model.index, px_per_m)]);
        }

        let version = self.sets.iter().map(StreamedSet::version).sum();
        if self.models_version.replace(version) != Some(version) {
            let models = || self.sets.iter().zip(species).map(|(set, species)| (set, species.model.index));
            let tables = models().map(|(set, model)| set.lod_table(model, usize::MAX));
            self.lod_tables = std::iter::once(LodTable::FINEST).chain(tables).collect();
            // The first species' buckets come after those that draw nothing.
            let kind = |(number, (set, model)): (u32, (&StreamedSet, u32))| match set.best_lod(model, 0) {
                Ok(_) => Kind { bucket: number * Self::SPECIES_BUCKETS, lod_table: number },
                Err(_) => Kind::default(),
            };
            self.kinds = (1..).zip(models()).map(kind).collect();
        }
    }
}

impl ForestView {
    /// Gives up the farthest plants or, for a parallel camera, half of all.
    fn shorten(&mut self, viewpoint: &Viewpoint) {
        if viewpoint.parallel.is_some() {
            let share = self.kept.at(1.0).min(1.0) * 0.5;
            self.lost_from_m = 0.0;
            self.kept = KeptShare::even(if share < BANDS[0].ranks.end { 0.0 } else { share });
        } else {
            self.lost_from_m = self.kept.reach_m(0.0).min(viewpoint.range_m).min(40_000.0) * 0.7;
            self.kept = KeptShare::ending_at(self.lost_from_m);
        }
    }

    fn add(&mut self, name: (usize, IVec2), plot: &Plot, chunk: Item<Chunk>) {
        match chunk {
            Ok(chunk) if chunk.len() == 0 => {}
            Ok(chunk) => {
                self.names.push(name);
                self.chunks.push(chunk);
            }
            Err(Absent::Loading) => self.missing.push(plot.ground),
            Err(_) => self.lost_from_m = self.lost_from_m.min(plot.distances.needed_m),
        }
    }
}

/// How far from a viewpoint a band's chunks are needed.
fn reach_m(scatterer: &Scatterer<'_>, viewpoint: &Viewpoint, kept: KeptShare, band: usize) -> f32 {
    kept.reach_m(BANDS[band].ranks.start).min(viewpoint.range_m + scatterer.reach_m as f32)
}

fn want_chunk(
    stream: &mut Stream<'_>,
    (inputs, index): (&GrowthInputs, usize),
    scatterer: &Scatterer<'_>,
    &Plot { band, cells, distances, .. }: &Plot,
    viewpoint: &Viewpoint,
    needed: bool,
) -> Item<Chunk> {
    let (ranks, has_table) = (&BANDS[band].ranks, stream.focus().detail.ranges);
    let (file_bytes, has_obstacles) = scatterer.file_bytes(cells);
    let key = Key::of((inputs.keys[usize::from(has_obstacles)], index, band, cells.first, has_table));
    let px = viewpoint.px(scatterer.reach_m as f32 * 0.25, distances.needed_m) * (1.25 - ranks.end);
    stream.want_with_files(key, Priority { needed, px }, Chunk::cost(cells, ranks, file_bytes, has_table), || {
        let GrowthInputs { landscape, layers, .. } = inputs.clone();
        let job = move |files: &Files| {
            let scatterer = Scatterer::new(&landscape, &layers, index).expect("the plan had one");
            let seedlings = scatterer.grow(files, cells, ranks.clone())?;
            Ok(Chunk::new(&scatterer, seedlings, (cells, ranks.clone()), has_table))
        };
        (scatterer.files(cells), job)
    })
}

/// Finds the plots of one band that lie within a reach of a viewpoint, or of where it is heading.
struct Survey<'a> {
    scatterer: &'a Scatterer<'a>,
    viewpoint: &'a Viewpoint,
    band: usize,
    /// Of a square, in cells.
    edge: i32,
    reach_m: f32,
}

impl Survey<'_> {
    /// `squares` counts in squares and not in cells.
    fn visit(&self, squares: CellRect, plots: &mut Vec<Plot>) {
        let size = squares.end - squares.first;
        if i64::from(size.x) * i64::from(size.y) <= SURVEYED_SQUARES {
            let CellRect { first, end } = squares;
            let all = (first.y..end.y).flat_map(|y| (first.x..end.x).map(move |x| IVec2::new(x, y)));
            plots.extend(all.filter_map(|square| self.plot(CellRect { first: square, end: square + 1 })));
        } else if plots.len() <= MOST_CHUNKS && self.plot(squares).is_some() {
            squares.halves().into_iter().rev().for_each(|half| self.visit(half, plots));
        }
    }

    fn plot(&self, squares: CellRect) -> Option<Plot> {
        let cells = CellRect { first: squares.first * self.edge, end: squares.end * self.edge };
        let ground = self.scatterer.ground_bounds(cells)?;
        let distances = self.viewpoint.distances(&ground);
        let is_ahead =
            self.viewpoint.parallel.is_none() && (ground.distance(self.viewpoint.ahead) as f32) < self.reach_m;
        (distances.needed_m < self.reach_m || is_ahead).then_some(Plot { band: self.band, cells, ground, distances })
    }
}
