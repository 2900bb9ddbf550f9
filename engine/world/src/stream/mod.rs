//! The streamer that all of a world's managers share, for those who write a manager.
//!
//! A manager holds a [`Client`]. In `prepare_scene` it opens a [`Stream`], and says which items it wants, how much, and
//! how each is made. It is answered with those that are ready, and never waits. The streamer runs the jobs, offers and
//! withdraws their payloads, and keeps everything within the budget.

mod focus;
mod item;
mod ledger;
mod scheduler;
mod state;
mod workers;

use std::any::TypeId;
use std::sync::{Arc, MutexGuard};

use timberline_format::{CheckedFile, Error, FileRef, Index};
use timberline_scene::{Costs, Frame};

pub use focus::{Distances, Focus};
pub use item::{Absent, Cost, Item, Key, Loaded, Priority};
pub(crate) use state::State;
pub use workers::Files;
pub(crate) use workers::Workers;

use crate::World;
use scheduler::Stage;
use state::Revisions;
use workers::{Queued, Value};

/// What streaming holds and has done, as of the start of the last frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Host memory that is held, or reserved for loads in flight.
    pub mapped_bytes: u64,
    /// Device memory that the renderer reserves, or that items will take if that is more.
    pub gpu_bytes: u64,
    /// The greatest that their sum has been.
    pub peak_bytes: u64,
    /// Needed items that are on their way.
    pub pending: u32,
    /// Items that are not needed yet, and are on their way.
    pub prefetching: u32,
    /// Needed items that the budget has no room for.
    pub shed: u32,
    /// What those would take.
    pub shed_bytes: u64,
    /// Needed items whose file is bad.
    pub failed: u32,
    /// Items of any kind loaded so far.
    pub loads: u64,
    /// The host memory that they took.
    pub loaded_bytes: u64,
    /// Loads that were dropped before they started.
    pub cancelled: u64,
    /// Cells and tiles that were in view with nothing drawn for them, summed over the frames since the first load.
    pub late: u64,
    /// Recompiles picked up.
    pub reloads: u64,
}

/// One list of wants. Dropping it lets go of them.
pub struct Client {
    world: World,
    id: usize,
    planned: Option<Revisions>,
    pending: u32,
    has_settled: bool,
}

impl Client {
    /// Joins a world's streamer.
    pub fn new(world: &World) -> Self {
        let mut state = world.state();
        let id = state.clients.iter().position(Option::is_none).unwrap_or_else(|| {
            state.clients.push(None);
            state.scheduler.wants.push(Vec::new());
            state.clients.len() - 1
        });
        state.clients[id] = Some(0);
        Self { world: world.clone(), id, planned: None, pending: 0, has_settled: false }
    }

    /// Its world.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// Call it once in each `prepare_scene`. The first client to come round again starts the streamer's next frame.
    ///
    /// The stream locks the world: drop it before calling any method of [`World`] or of another client.
    pub fn stream(&mut self, frame: &mut Frame<'_>) -> Stream<'_> {
        let mut state = self.world.state();
        state.enter(self.id, frame);
        self.has_settled |= self.planned.is_some() && self.pending == 0;
        let Self { id, planned, pending, has_settled, .. } = self;
        Stream { state, id: *id, planned, pending, has_settled: *has_settled, costs: frame.resources.costs() }
    }

    /// True if no item that its last plan needed was still loading.
    pub fn is_settled(&self) -> bool {
        self.planned.is_some() && self.pending == 0
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let mut state = self.world.state();
        state.clients[self.id] = None;
        state.scheduler.wants[self.id].clear();
        state.scheduler.restless = true;
    }
}

/// A manager's access to the streamer during one frame.
pub struct Stream<'a> {
    state: MutexGuard<'a, State>,
    id: usize,
    planned: &'a mut Option<Revisions>,
    pending: &'a mut u32,
    has_settled: bool,
    costs: Costs,
}

impl Stream<'_> {
    /// The world's index. After a hot reload it is another `Arc`.
    pub fn index(&self) -> &Arc<Index> {
        &self.state.index
    }

    /// Where streaming centres.
    pub fn focus(&self) -> &Focus {
        &self.state.focus
    }

    /// What resources cost with the frame's renderer.
    pub fn costs(&self) -> Costs {
        self.costs
    }

    /// Whether a layer is switched on.
    pub fn is_layer_enabled(&self, layer: u32) -> bool {
        self.state.is_layer_enabled(layer)
    }

    /// True if the focus, the index, a layer or any item has changed since the last [`replan`](Self::replan). If not,
    /// a manager may leave its wants as they are.
    pub fn is_stale(&self) -> bool {
        *self.planned != Some(self.state.revisions())
    }

    /// True if nothing has changed since then but, perhaps, where the camera is.
    pub fn has_only_moved(&self) -> bool {
        self.planned.is_some_and(|planned| Revisions { moves: self.state.moves, ..planned } == self.state.revisions())
    }

    /// True if any item has changed since then.
    pub fn have_items_changed(&self) -> bool {
        self.planned.is_none_or(|planned| planned.items != self.state.scheduler.revision)
    }

    /// True while something that is needed is shed, or loads wait for memory that is held.
    pub fn is_short_of_memory(&self) -> bool {
        self.state.scheduler.blocked || self.state.scheduler.stats.shed > 0
    }

    /// Forgets all that this client wanted. Want again whatever is to stay.
    pub fn replan(&mut self) {
        (*self.planned, *self.pending) = (Some(self.state.revisions()), 0);
        self.state.scheduler.wants[self.id].clear();
        self.state.scheduler.restless = true;
    }

    /// Wants an item until the next [`replan`](Self::replan). `job` is called only when the item's turn has come, and
    /// what it returns runs on a worker.
    #[inline]
    pub fn want<T, J>(&mut self, key: Key, priority: Priority, cost: Cost, job: impl FnOnce() -> J) -> Item<T>
    where
        T: Send + Sync + 'static,
        J: FnOnce(&Files) -> Result<Loaded<T>, Error> + Send + 'static,
    {
        let (scheduler, key) = (&mut self.state.scheduler, (key, TypeId::of::<T>()));
        let place = scheduler.find(key).unwrap_or_else(|| scheduler.insert(key, cost));
        scheduler.wants[self.id].push((place, priority));
        let slot = &mut scheduler.slots[place as usize];
        if slot.stage == Stage::Admitted {
            slot.stage = Stage::Loading;
            let job = job();
            let job = Box::new(move |files: &Files| {
                let Loaded { value, payloads, kept_bytes } = job(files)?;
                Ok(Loaded { value: Arc::new(value) as Value, payloads, kept_bytes })
            });
            scheduler.new_jobs.push(Queued { slot: place, priority, job });
        }
        let item = slot.value().map(downcast);
        *self.pending += u32::from(priority.needed && matches!(item, Err(Absent::Loading)));
        item
    }

    /// As [`want`](Self::want), for what `parse` makes of one file.
    #[inline]
    pub fn want_file<T: Send + Sync + 'static>(
        &mut self,
        file: &FileRef,
        priority: Priority,
        cost: Cost,
        parse: impl FnOnce(&CheckedFile) -> Result<Loaded<T>, Error> + Send + 'static,
    ) -> Item<T> {
        self.want(Key::file(file), priority, cost, || {
            let file = *file;
            move |files: &Files| parse(&files.open(&file)?)
        })
    }

    /// An item that is ready, without wanting it.
    pub fn peek<T: Send + Sync + 'static>(&self, key: Key) -> Option<Arc<T>> {
        let place = self.state.scheduler.find((key, TypeId::of::<T>()))?;
        self.state.scheduler.slots[place as usize].value().ok().map(downcast)
    }

    /// Counts cells or tiles that are in view with nothing drawn for them. Until this client's first load is done it
    /// has no effect.
    pub fn count_late(&mut self, count: u64) {
        self.state.scheduler.stats.late += if self.has_settled { count } else { 0 };
    }

    /// Reports, once, a file that read well and does not agree with another.
    pub fn blame(&mut self, file: &FileRef, what: &str) {
        let error = self.state.scheduler.workers.files.invalid(file, what);
        self.state.report(error);
    }
}

impl Drop for Stream<'_> {
    fn drop(&mut self) {
        self.state.scheduler.dispatch();
    }
}

#[inline]
fn downcast<T: Send + Sync + 'static>(value: &Value) -> Arc<T> {
    value.clone().downcast().unwrap_or_else(|_| unreachable!("an item's type is part of its key"))
}
