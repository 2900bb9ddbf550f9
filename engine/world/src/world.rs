//! An open world: its files, its edits and its streamer.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use glam::DVec3;
use slab::Slab;
use timberline_format::{Error, Index};
use timberline_spatial::DAabb;

use crate::edits::Overrides;
use crate::files::{Files, IndexVersion, Watcher};
use crate::lock;
use crate::streamer::{Budget, Options, Scheduler, Stats, Workers};

/// What a world's managers and queries share. Nothing reads a file while it holds this.
pub(crate) struct State {
    pub version: IndexVersion,
    /// By name, so that they outlive a reload.
    layer_switches: BTreeMap<String, bool>,
    pub overrides: Arc<Overrides>,
    /// Rises with each reload, switch of a layer and edit.
    content_revision: u64,
    /// Rises with each reload and switch of a layer.
    pub settings_revision: u64,
    /// Where each [`StreamingSource`] is.
    pub sources: Slab<DVec3>,
    pub scheduler: Scheduler,
}

impl State {
    pub fn is_layer_enabled(&self, layer: u32) -> bool {
        let layer = self.version.index.description.layers.get(layer as usize);
        layer.is_some_and(|layer| self.layer_switches.get(&layer.name).copied().unwrap_or(layer.enabled))
    }

    /// For each layer, whether it is on.
    pub fn enabled_layers(&self) -> Vec<bool> {
        (0..self.version.index.description.layers.len() as u32).map(|layer| self.is_layer_enabled(layer)).collect()
    }

    /// Takes on the newest index that has been read.
    pub fn follow(&mut self, watcher: &Watcher) {
        let latest = watcher.latest();
        if latest.reloads != self.version.reloads {
            self.version = latest;
            self.content_revision += 1;
            self.settings_revision += 1;
        }
    }
}

struct Shared {
    state: Mutex<State>,
    workers: Arc<Workers>,
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.workers.close();
    }
}

/// A compiled world and its streamer. Clones share them, and any number of scenes and renderers can draw them.
#[derive(Clone)]
pub struct World(Arc<Shared>);

/// A layer's name that the world does not have.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the world has no layer {name:?}; it has {known:?}")]
pub struct UnknownLayer {
    name: String,
    known: Vec<String>,
}

impl World {
    /// Opens the world in a folder, with the default [`Budget`]. That reads one small file, whatever the world's size.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open_with(folder, Options::default())
    }

    /// Opens the world in a folder.
    pub fn open_with(folder: impl AsRef<Path>, options: Options) -> Result<Self, Error> {
        let files = Files::new(folder.as_ref(), options.disk.clone());
        let workers = Workers::new(Watcher::open(files, options.hot_reload, options.clock.now())?, options);
        let state = Mutex::new(State {
            version: workers.watcher.latest(),
            layer_switches: BTreeMap::new(),
            overrides: Arc::default(),
            content_revision: 0,
            settings_revision: 0,
            sources: Slab::new(),
            scheduler: Scheduler::new(workers.clone()),
        });
        Ok(Self(Arc::new(Shared { state, workers })))
    }

    /// Its settings, layers, sources and totals. After a hot reload it is another `Arc`.
    pub fn index(&self) -> Arc<Index> {
        self.state().version.index.clone()
    }

    /// The box around its placements and terrain, edits included.
    pub fn bounds(&self) -> DAabb {
        self.overrides().cells.iter().fold(self.index().bounds(), |all, cell| all.union(cell.record.bounds.get()))
    }

    /// Rises whenever a query could answer differently: after a reload, a switch of a layer, or an edit.
    pub fn content_revision(&self) -> u64 {
        self.state().content_revision
    }

    /// Its files, for reading outside the streamer and its budget.
    pub fn files(&self) -> &Files {
        &self.watcher().files
    }

    /// Switches a layer. One that is switched on appears in one frame, once all that is needed of it has loaded.
    pub fn set_layer(&self, name: &str, enabled: bool) -> Result<(), UnknownLayer> {
        self.layer(name)?;
        let mut state = self.state();
        state.layer_switches.insert(name.to_owned(), enabled);
        state.content_revision += 1;
        state.settings_revision += 1;
        Ok(())
    }

    /// Whether a layer is switched on.
    pub fn is_layer_enabled(&self, name: &str) -> Result<bool, UnknownLayer> {
        let layer = self.layer(name)?;
        Ok(self.state().is_layer_enabled(layer))
    }

    /// A layer's position in the index's list.
    pub fn layer(&self, name: &str) -> Result<u32, UnknownLayer> {
        let layers = &self.index().description.layers;
        let known = || layers.iter().map(|layer| layer.name.clone()).collect();
        let position = layers.iter().position(|layer| layer.name == name);
        position.map(|it| it as u32).ok_or_else(|| UnknownLayer { name: name.to_owned(), known: known() })
    }

    /// Keeps loaded what the first camera would need at another place: a second player, or the target of a teleport.
    pub fn add_source(&self, position: DVec3) -> StreamingSource {
        let mut state = self.state();
        let id = state.sources.insert(position);
        StreamingSource { world: self.clone(), id, moved_in_frame: state.scheduler.frame() }
    }

    /// The budget in force: the one that it was opened with, filled in from the host and the renderers' devices.
    pub fn budget(&self) -> Budget {
        Scheduler::measure_host(&self.options().budget);
        self.state().scheduler.budget()
    }

    /// What streaming holds, has shed and has done.
    pub fn stats(&self) -> Stats {
        let state = self.state();
        Stats { reloads: state.version.reloads, ..state.scheduler.stats() }
    }

    /// The bad files found since the last call. Each is given once, until it has been read well again.
    pub fn take_faults(&self) -> Vec<Error> {
        self.watcher().take_faults()
    }

    /// Advances streaming with no frame: takes in finished loads and recompiles, frees what is no longer wanted, and
    /// starts the next loads. It waits for nothing. Each frame does the same as it begins, and uploads too.
    pub fn update(&self) {
        let mut state = self.state();
        state.scheduler.turn(None);
        state.follow(self.watcher());
    }

    /// Sleeps until the workers have nothing to do, or for `timeout`. For use between frames or updates.
    pub fn wait(&self, timeout: Duration) {
        self.0.workers.wait(timeout);
    }

    /// Does the most urgent load on this thread, as a worker would. False if there was none.
    pub fn work(&self) -> bool {
        self.0.workers.work()
    }

    /// Looks on disk for a recompile, on this thread, and gives the index that holds then.
    pub fn refresh_index(&self) -> Arc<Index> {
        self.watcher().follow_index();
        self.latest_index()
    }

    /// As [`refresh_index`](Self::refresh_index), but it looks at most four times a second.
    pub(crate) fn poll_index(&self) -> Arc<Index> {
        self.watcher().poll(self.options().clock.now());
        self.latest_index()
    }

    fn latest_index(&self) -> Arc<Index> {
        let mut state = self.state();
        state.follow(self.watcher());
        state.version.index.clone()
    }

    pub(crate) fn options(&self) -> &Options {
        &self.0.workers.options
    }

    pub(crate) fn watcher(&self) -> &Watcher {
        &self.0.workers.watcher
    }

    pub(crate) fn overrides(&self) -> Arc<Overrides> {
        self.state().overrides.clone()
    }

    pub(crate) fn set_overrides(&self, overrides: Overrides) {
        let mut state = self.state();
        state.overrides = Arc::new(overrides);
        state.content_revision += 1;
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0.state)
    }
}

/// A place beside the cameras that streaming centres on, until this is dropped.
pub struct StreamingSource {
    world: World,
    id: usize,
    moved_in_frame: u64,
}

impl StreamingSource {
    /// Moves it.
    pub fn move_to(&mut self, position: DVec3) {
        let mut state = self.world.state();
        if std::mem::replace(&mut state.sources[self.id], position) != position {
            self.moved_in_frame = state.scheduler.frame();
        }
    }

    /// True once nothing that it or a camera needs is still loading. Frames must go on being prepared meanwhile.
    pub fn is_ready(&self) -> bool {
        let state = self.world.state();
        state.scheduler.frame() > self.moved_in_frame && state.scheduler.is_settled()
    }
}

impl Drop for StreamingSource {
    fn drop(&mut self) {
        self.world.state().sources.remove(self.id);
    }
}
