//! An open world.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use glam::DVec3;
use timberline_format::{Error, Index};
use timberline_spatial::DAabb;

use crate::edit::Overrides;
use crate::stream::{Files, State, Stats, Workers};
use crate::{Budget, Options, Query, lock};

struct Shared {
    state: Mutex<State>,
    workers: Arc<Workers>,
    next_source: AtomicU64,
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.workers.close();
    }
}

/// A compiled world and its streamer. Clones share them, and one renderer draws them.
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
    /// Opens the world in a folder, with no budget. That reads one small file, whatever the world's size.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open_with(folder, Options::default())
    }

    /// Opens the world in a folder.
    pub fn open_with(folder: impl AsRef<Path>, options: Options) -> Result<Self, Error> {
        let files = Files::new(folder.as_ref(), &options);
        let (version, index) = (files.index_version(), files.index()?);
        let workers = Workers::new(files, options, version);
        let state = Mutex::new(State::new(index, workers.clone()));
        Ok(Self(Arc::new(Shared { state, workers, next_source: AtomicU64::new(0) })))
    }

    /// Its settings, layers, sources and totals. After a hot reload it is another `Arc`.
    pub fn index(&self) -> Arc<Index> {
        self.state().index.clone()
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
        &self.0.workers.files
    }

    /// Switches a layer. One that is switched on appears in one frame, once all that is needed of it has loaded.
    pub fn set_layer(&self, name: &str, enabled: bool) -> Result<(), UnknownLayer> {
        self.layer(name)?;
        let mut state = self.state();
        state.layer_switches.insert(name.to_owned(), enabled);
        state.content_revision += 1;
        state.touch();
        Ok(())
    }

    /// Whether a layer is switched on.
    pub fn is_layer_enabled(&self, name: &str) -> Result<bool, UnknownLayer> {
        let layer = self.layer(name)?;
        Ok(self.state().is_layer_enabled(layer))
    }

    /// A layer's place in the index's list.
    pub fn layer(&self, name: &str) -> Result<u32, UnknownLayer> {
        let layers = &self.index().description.layers;
        let known = || layers.iter().map(|layer| layer.name.clone()).collect();
        let place = layers.iter().position(|layer| layer.name == name);
        place.map(|place| place as u32).ok_or_else(|| UnknownLayer { name: name.to_owned(), known: known() })
    }

    /// Starts a search through the placements of the layers that are on.
    pub fn query(&self) -> Query<'static> {
        Query::new(self)
    }

    /// Keeps loaded what the camera would need at another place: a second player, or the target of a teleport.
    pub fn add_source(&self, position: DVec3) -> StreamingSource {
        let id = self.0.next_source.fetch_add(1, Ordering::Relaxed);
        let mut source = StreamingSource { world: self.clone(), id, moved_in_round: 0 };
        source.move_to(position);
        source
    }

    /// The budget that it was opened with.
    pub fn budget(&self) -> Budget {
        self.state().budget()
    }

    /// What streaming holds, has shed and has done.
    pub fn stats(&self) -> Stats {
        self.state().stats()
    }

    /// The bad files found since the last call. Each is given once, until it has been read well again.
    pub fn take_faults(&self) -> Vec<Error> {
        std::mem::take(&mut self.state().faults)
    }

    /// Sleeps until the workers have nothing to do, or for `timeout`. For use between the frames of a still picture.
    pub fn wait(&self, timeout: Duration) {
        self.0.workers.wait(timeout);
    }

    /// Does the most urgent load on this thread, as a worker would. False if there was none.
    pub fn work(&self) -> bool {
        self.0.workers.work()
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

/// A place beside the camera that streaming centres on, until this is dropped.
pub struct StreamingSource {
    world: World,
    id: u64,
    moved_in_round: u64,
}

impl StreamingSource {
    /// Moves it.
    pub fn move_to(&mut self, position: DVec3) {
        let mut state = self.world.state();
        if state.sources.insert(self.id, position) != Some(position) {
            self.moved_in_round = state.round;
        }
    }

    /// True once nothing that it or the camera needs is still loading. Frames must go on being prepared meanwhile.
    pub fn is_ready(&self) -> bool {
        let state = self.world.state();
        state.round > self.moved_in_round && state.is_settled()
    }
}

impl Drop for StreamingSource {
    fn drop(&mut self) {
        self.world.state().sources.remove(&self.id);
    }
}
