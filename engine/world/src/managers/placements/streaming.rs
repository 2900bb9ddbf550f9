//! Keeps the cells and models that the viewpoints need, and knows which cells each one draws.

use std::sync::Arc;

use timberline_scene::Frame;
use timberline_spatial::Containment;

use super::cells::{Cells, DrawnCell};
use super::dense::Dense;
use super::edited::Edited;
use super::pacing::Pacing;
use super::select::{SLACK_M, Selection, Sunlight, Tree, Walk};
use super::tables::Tables;
use crate::stream::{Client, Stream};
use crate::streamer::ListAllowance;
use crate::world::World;

/// The versions of the world that are walked.
#[derive(Default)]
struct Versions {
    shown: Option<Tree>,
    /// A recompiled world that is still loading.
    next: Option<Tree>,
}

impl Versions {
    fn walk(&mut self, walk: &mut Walk<'_, '_>) {
        let shown = self.shown.get_or_insert_with(|| Tree::new(walk.stream));
        if !Arc::ptr_eq(&self.next.as_ref().unwrap_or(shown).index, walk.stream.index()) {
            self.next = Some(Tree::new(walk.stream));
        }
        let Some(next) = &mut self.next else { return walk.tree(shown) };
        walk.tree(next);
        // If the budget cannot hold both versions, the old one goes at once.
        if walk.loading == 0 || walk.stream.is_short_of_memory() {
            self.shown = self.next.take();
        } else {
            walk.replaced_tree(shown);
        }
    }

    /// True if the last walk's result may no longer hold, whatever the viewpoints have done.
    fn is_due(&self, stream: &Stream<'_>) -> bool {
        stream.is_stale() && !stream.has_only_moved() || self.next.is_some() && stream.is_short_of_memory()
    }
}

pub(super) struct Streaming {
    model_client: Client,
    pub tables: Tables,
    pacing: Pacing,
    pub dense: Dense,

    cell_client: Client,
    pub cells: Cells,
    versions: Versions,
    /// As at the last walk.
    sunlight: Option<Sunlight>,
    /// One for each viewpoint.
    pub selections: Vec<Selection>,
    pub edited: Edited,
    /// Whether the first load is over.
    has_settled: bool,
}

impl Streaming {
    pub fn new(world: &World) -> Self {
        Self {
            model_client: Client::new(world),
            tables: Tables::new(),
            pacing: Pacing::default(),
            dense: Dense::new(world),
            cell_client: Client::new(world),
            cells: Cells::default(),
            versions: Versions::default(),
            sunlight: None,
            selections: Vec::new(),
            edited: Edited::default(),
            has_settled: false,
        }
    }

    pub fn world(&self) -> &World {
        self.cell_client.world()
    }

    pub fn list_allowance(&self) -> ListAllowance {
        self.cell_client.list_allowance()
    }

    /// The cells that one of the last frame's views draws from, in any direction, the nearest first.
    pub fn drawn_for(&self, view: usize) -> &[DrawnCell] {
        &self.selections[self.viewpoint_of(view)].drawn
    }

    /// The index among the selections of one of the last frame's views.
    #[inline]
    pub fn viewpoint_of(&self, view: usize) -> usize {
        self.cell_client.focus().viewpoint_of(view)
    }

    pub fn is_settled(&self) -> bool {
        self.has_all() && !self.pacing.has_surplus && self.dense.is_settled()
    }

    /// True if all that is needed has arrived.
    fn has_all(&self) -> bool {
        let has_plan_due = self.pacing.is_outdated || self.cells.changed || self.tables.unfinished;
        let is_swapping = self.versions.next.is_some() || self.selections.iter().any(|it| it.swaps.is_active());
        !has_plan_due && !is_swapping && self.model_client.is_settled() && self.cell_client.is_settled()
    }

    pub fn update(&mut self, sunlight: Sunlight, frame: &mut Frame<'_>) {
        self.cells.events.clear();
        self.has_settled |= self.has_all();
        // Edits that a recompile has taken in are shown until its cells are.
        let is_current = self.versions.shown.as_ref().is_none_or(|it| Arc::ptr_eq(&it.index, &self.world().index()));
        let overrides = if is_current { self.world().overrides() } else { self.edited.overrides.clone() };
        let edits_changed = self.edited.follow(overrides, frame, &mut self.cells);
        let have_changed = self.cells.changed || self.tables.unfinished || edits_changed;
        let models_changed = self.plan_models(frame);
        self.plan_cells(frame, sunlight, models_changed || edits_changed);
        self.dense.update(frame, &self.cells, self.tables.has_dense, have_changed || models_changed);
        self.selections.iter_mut().for_each(|selection| selection.swaps.advance(&mut selection.drawn));
    }

    /// True if what the cells can draw may have changed.
    fn plan_models(&mut self, frame: &mut Frame<'_>) -> bool {
        let mut stream = self.model_client.stream(frame);
        let is_forced = self.cells.changed || self.tables.unfinished;
        let Some(scope) = self.pacing.next(&stream, frame.views, is_forced, self.tables.refines) else { return false };
        let _span = tracing::info_span!("plan models").entered();
        self.cells.changed = false;
        let changed = self.tables.plan(&mut stream, &mut self.cells, scope);
        if self.tables.unfinished {
            stream.plan_again();
        }
        changed
    }

    fn plan_cells(&mut self, frame: &mut Frame<'_>, sunlight: Sunlight, is_forced: bool) {
        let mut stream = self.cell_client.stream(frame);
        let focus = stream.focus();
        self.selections.resize_with(focus.viewpoints.len(), Selection::default);
        let mut walked = focus.viewpoints.iter().zip(&self.selections);
        let has_strayed = walked.any(|(viewpoint, last)| viewpoint.eye.distance(last.walked_at) > SLACK_M.into());
        let has_far_casters = focus.viewpoints.iter().any(|viewpoint| viewpoint.range_m.is_finite());
        let is_relit = self.sunlight.replace(sunlight) != Some(sunlight) && has_far_casters;
        if is_forced || has_strayed || is_relit || self.versions.is_due(&stream) {
            let _span = tracing::info_span!("plan cells").entered();
            stream.replan();
            self.cells.plan += 1;
            self.selections.iter_mut().zip(&focus.viewpoints).for_each(|(selection, it)| selection.restart(it.eye));
            let mut walk =
                Walk::new(&mut stream, &mut self.cells, &mut self.selections, sunlight, &self.edited.overrides);
            self.versions.walk(&mut walk);
            walk.keep_outgoing();
            for (selection, viewpoint) in self.selections.iter_mut().zip(&focus.viewpoints).filter(|it| it.1.is_drawn) {
                self.edited.hold(&stream, viewpoint.eye, &mut self.cells, &mut selection.drawn);
            }
            self.cells.sweep();
            self.cells.iter_mut().for_each(|held| self.edited.mask(held));
            let may_fade = frame.detail.fade && self.has_settled;
            self.selections.iter_mut().for_each(|selection| selection.finish(&self.cells, may_fade));
            // A streaming source is not ready until the models of the cells that have come are wanted too.
            if self.cells.changed && focus.viewpoints.iter().any(|viewpoint| !viewpoint.is_drawn) {
                stream.plan_again();
            }
        }
        for (index, view) in frame.views.iter().enumerate().filter(|(_, view)| self.has_settled && !view.is_shadow()) {
            let missing = self.selections[focus.viewpoint_of(index)].missing.iter();
            stream.count_late(missing.filter(|it| view.frustum.classify(it) != Containment::Outside).count() as u64);
        }
    }
}
