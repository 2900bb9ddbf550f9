//! What a world's managers share, and what happens to it at the start of each frame.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use glam::DVec3;
use timberline_format::{Error, Index};
use timberline_scene::Frame;

use super::scheduler::Scheduler;
use super::workers::{News, Retry, Workers, may_pass};
use super::{Absent, Focus, Stats};
use crate::edit::Overrides;
use crate::{Budget, lock};

/// What a plan was made from.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Revisions {
    pub moves: u64,
    pub settings: u64,
    pub items: u64,
}

pub(crate) struct State {
    pub index: Arc<Index>,
    /// By name, so that they outlive a reload.
    pub layer_switches: BTreeMap<String, bool>,
    pub overrides: Arc<Overrides>,
    /// Rises with each reload, switch of a layer and edit.
    pub content_revision: u64,
    pub sources: BTreeMap<u64, DVec3>,
    /// Those that the host has not taken yet.
    pub faults: Vec<Error>,
    /// Counts frames.
    pub round: u64,
    pub(super) focus: Focus,
    pub(super) scheduler: Scheduler,
    /// Rises when the focus's eye moves.
    pub(super) moves: u64,
    /// Rises when the rest of the focus, the index or a layer changes.
    pub(super) revision: u64,
    /// For each client, the last round that it took part in; `None` once it has left.
    pub(super) clients: Vec<Option<u64>>,
    index_is_bad: bool,
    news: Vec<News>,
}

impl State {
    pub fn new(index: Index, workers: Arc<Workers>) -> Self {
        Self {
            index: Arc::new(index),
            layer_switches: BTreeMap::new(),
            overrides: Arc::default(),
            content_revision: 0,
            sources: BTreeMap::new(),
            faults: Vec::new(),
            round: 0,
            focus: Focus::default(),
            scheduler: Scheduler::new(workers),
            moves: 0,
            revision: 0,
            clients: Vec::new(),
            index_is_bad: false,
            news: Vec::new(),
        }
    }

    pub fn stats(&self) -> Stats {
        self.scheduler.stats
    }

    pub fn budget(&self) -> Budget {
        self.scheduler.budget
    }

    pub fn is_layer_enabled(&self, layer: u32) -> bool {
        let layer = self.index.description.layers.get(layer as usize);
        layer.is_some_and(|layer| self.layer_switches.get(&layer.name).copied().unwrap_or(layer.enabled))
    }

    /// True if nothing that a manager needs is loading.
    pub fn is_settled(&self) -> bool {
        let wants = self.scheduler.wants.iter().flatten().filter(|(_, priority)| priority.needed);
        wants
            .map(|&(place, _)| &self.scheduler.slots[place as usize])
            .all(|slot| slot.value().err() != Some(Absent::Loading))
    }

    pub(super) fn revisions(&self) -> Revisions {
        Revisions { moves: self.moves, settings: self.revision, items: self.scheduler.revision }
    }

    /// Makes every manager plan again.
    pub fn touch(&mut self) {
        self.revision += 1;
    }

    /// Lets a client into the frame. One that was in the last round already starts the next.
    pub(super) fn enter(&mut self, client: usize, frame: &mut Frame<'_>) {
        let now = self.scheduler.workers.options.clock.now();
        let (moved, changed) = self.focus.follow(frame, now);
        (self.moves, self.revision) = (self.moves + u64::from(moved), self.revision + u64::from(changed));
        if self.clients[client] == Some(self.round) {
            self.begin_round(frame, now);
        }
        self.clients[client] = Some(self.round);
    }

    fn begin_round(&mut self, frame: &mut Frame<'_>, now: Duration) {
        let _span = tracing::info_span!("stream").entered();
        self.round += 1;
        if !self.focus.sources.iter().eq(self.sources.values()) {
            self.focus.sources.clear();
            self.focus.sources.extend(self.sources.values());
            self.touch();
        }
        self.read_news(frame);
        self.scheduler.turn(frame.resources, now, self.focus.has_moved);
    }

    fn read_news(&mut self, frame: &Frame<'_>) {
        let mut news = std::mem::take(&mut self.news);
        std::mem::swap(&mut news, &mut lock(&self.scheduler.workers.desk).news);
        let mut reloaded = false;
        for item in news.drain(..) {
            match item {
                News::Done(slot, outcome) => match self.scheduler.finish(slot, outcome, frame.resources) {
                    Ok(None) => {}
                    Ok(Some(mended)) => drop(lock(&self.scheduler.workers.desk).bad_files.remove(&mended)),
                    // The new index may not name the file. If it does, the next try is reported.
                    Err(_) if reloaded => self.scheduler.slots[slot as usize].fault = None,
                    Err(error) => self.report(error),
                },
                News::Changed(path) => {
                    let faults = self.scheduler.slots.iter_mut().filter_map(|slot| slot.fault.as_mut());
                    faults.for_each(|(bad, retry)| *retry |= *bad == path);
                    self.scheduler.restless = true;
                }
                News::Index(index) => {
                    reloaded |= index.is_ok();
                    self.reload(*index);
                }
            }
        }
        self.news = news;
    }

    /// Reloads now, with no frame: a recompile removes files of the version before it. The next frame still gets the
    /// news, which explain the loads that have failed.
    pub fn follow_recompile(&mut self) {
        self.scheduler.workers.poll_index();
        let desk = lock(&self.scheduler.workers.desk);
        let newest = desk.news.iter().rev().find_map(|item| match item {
            News::Index(index) => index.as_ref().as_ref().ok(),
            _ => None,
        });
        if let Some(index) = newest.filter(|&index| *index != *self.index).cloned() {
            drop(desk);
            self.reload(Ok(index));
        }
    }

    fn reload(&mut self, index: Result<Index, Error>) {
        let was_bad = std::mem::replace(&mut self.index_is_bad, index.is_err());
        match index {
            Ok(index) if index != *self.index => {
                self.index = Arc::new(index);
                self.scheduler.stats.reloads += 1;
                self.content_revision += 1;
                self.touch();
            }
            Err(error) if !was_bad => self.faults.push(error),
            _ => {}
        }
    }

    /// Passes a fault on to the host, unless its file is known to be bad.
    pub(super) fn report(&mut self, error: Error) {
        let mut desk = lock(&self.scheduler.workers.desk);
        match desk.bad_files.get_mut(&error.path) {
            Some(retry) if may_pass(&error) => *retry = Retry::Once,
            Some(_) => {}
            None => {
                desk.bad_files.insert(error.path.clone(), Retry::Once);
                self.faults.push(error);
            }
        }
    }
}
