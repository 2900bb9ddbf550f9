//! A manager's list of wants, and its access to the streamer.

use std::any::TypeId;
use std::sync::{Arc, MutexGuard};

use timberline_format::{CheckedFile, Error, FileRef, Index};
use timberline_scene::{Costs, Frame, RendererHandle};

use super::Focus;
use crate::files::Files;
use crate::streamer::{Absent, Cost, Item, Job, Key, ListAllowance, Loaded, Priority, RendererId, Scheduler, Value};
use crate::world::{State, World};

/// A client keeps what it wanted of a renderer for this many frames of other renderers.
const PARKED_FRAMES: u64 = 120;

/// What a client wants of one renderer, or of none.
struct Wants {
    /// The scheduler's list for each part. There is at least one.
    lists: Vec<usize>,
    renderer: Option<(RendererId, RendererHandle)>,
    /// The client's frame in which it was last used.
    used_in: u64,
}

/// What has happened since a client's last plan.
#[derive(Default)]
struct SincePlan {
    /// The world's settings revision then; `None` before the first plan.
    settings_revision: Option<u64>,
    has_moved: bool,
    focus_has_changed: bool,
    /// For each part, the needed items that were loading.
    pending: Vec<u32>,
}

/// One list of wants. Dropping it lets go of them.
pub struct Client {
    world: World,
    /// The list in use comes first.
    wants: Vec<Wants>,
    frames: u64,
    focus: Focus,
    since_plan: SincePlan,
    has_settled: bool,
}

impl Client {
    /// Joins a world's streamer.
    pub fn new(world: &World) -> Self {
        Scheduler::measure_host(&world.options().budget);
        Self {
            world: world.clone(),
            wants: Vec::new(),
            frames: 0,
            focus: Focus::default(),
            since_plan: SincePlan::default(),
            has_settled: false,
        }
    }

    /// Its world.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// Call it once in each `prepare_scene`. The first call with a new [`Frame`] advances the streamer.
    ///
    /// The stream locks the world: drop it before calling any method of [`World`] or of another client.
    pub fn stream(&mut self, frame: &mut Frame<'_>) -> Stream<'_> {
        let mut state = self.world.state();
        let (renderer, is_new_frame) = state.scheduler.begin_frame(frame);
        if is_new_frame {
            state.follow(self.world.watcher());
        }
        self.frames += 1;
        let renderer_and_handle = Some((renderer, frame.resources.handle()));
        self.since_plan.focus_has_changed |=
            choose_wants(&mut self.wants, renderer_and_handle, self.frames, &mut state);
        let lists = &mut self.wants[0].lists;
        let change = self.focus.follow(frame, state.sources.iter().map(|(_, &source)| source), state.scheduler.now());
        lists.iter().for_each(|&list| state.scheduler.note_list(list, change.has_travelled));
        self.since_plan.has_moved |= change.has_moved;
        self.since_plan.focus_has_changed |= change.has_changed;
        self.has_settled |= self.since_plan.is_settled();
        Stream {
            world: &self.world,
            state,
            lists,
            part: 0,
            renderer: Some(renderer),
            costs: frame.resources.costs(),
            focus: &self.focus,
            since_plan: &mut self.since_plan,
            has_settled: self.has_settled,
        }
    }

    /// A stream with no frame, no view and no renderer. Its [`Focus`] is empty, and its items' payloads are dropped.
    pub fn stream_unseen(&mut self) -> Stream<'_> {
        let mut state = self.world.state();
        choose_wants(&mut self.wants, None, self.frames, &mut state);
        let lists = &mut self.wants[0].lists;
        self.focus = Focus::default();
        Stream {
            world: &self.world,
            state,
            lists,
            part: 0,
            renderer: None,
            costs: Costs::default(),
            focus: &self.focus,
            since_plan: &mut self.since_plan,
            has_settled: false,
        }
    }

    /// True if no item that its last plan needed was still loading.
    pub fn is_settled(&self) -> bool {
        self.since_plan.is_settled()
    }

    /// The focus of the last stream.
    pub(crate) fn focus(&self) -> &Focus {
        &self.focus
    }

    pub(crate) fn list_allowance(&self) -> ListAllowance {
        self.world.state().scheduler.list_allowance()
    }
}

impl SincePlan {
    fn is_settled(&self) -> bool {
        self.settings_revision.is_some() && self.pending.iter().all(|&pending| pending == 0)
    }
}

/// Puts a renderer's wants first, and ends those of renderers that are gone or have not drawn for a while. True if
/// they were not first.
fn choose_wants(
    wants: &mut Vec<Wants>,
    renderer: Option<(RendererId, &RendererHandle)>,
    frame: u64,
    state: &mut State,
) -> bool {
    let position = wants.iter().position(|it| it.renderer.as_ref().map(|it| it.0) == renderer.map(|it| it.0));
    if position != Some(0) {
        let own = position.map(|position| wants.remove(position)).unwrap_or_else(|| Wants {
            lists: vec![state.scheduler.add_list()],
            renderer: renderer.map(|(id, handle)| (id, handle.clone())),
            used_in: frame,
        });
        // The owner holds another renderer's items.
        state.scheduler.outdate_list(own.lists[0]);
        wants.insert(0, own);
    }
    wants[0].used_in = frame;
    let has_ended = |parked: &mut Wants| {
        frame > parked.used_in + PARKED_FRAMES || parked.renderer.as_ref().is_some_and(|it| it.1.is_closed())
    };
    wants.extract_if(1.., has_ended).flat_map(|ended| ended.lists).for_each(|list| state.scheduler.remove_list(list));
    position != Some(0)
}

impl Drop for Client {
    fn drop(&mut self) {
        let mut state = self.world.state();
        self.wants.iter().flat_map(|wants| &wants.lists).for_each(|&list| state.scheduler.remove_list(list));
    }
}

/// A manager's access to the streamer during one frame.
pub struct Stream<'a> {
    world: &'a World,
    state: MutexGuard<'a, State>,
    lists: &'a mut Vec<usize>,
    /// The part that takes new wants. Most clients have only one.
    part: usize,
    renderer: Option<RendererId>,
    costs: Costs,
    focus: &'a Focus,
    since_plan: &'a mut SincePlan,
    has_settled: bool,
}

impl<'a> Stream<'a> {
    /// The world's index. After a hot reload it is another `Arc`.
    pub fn index(&self) -> &Arc<Index> {
        &self.state.version.index
    }

    /// Where streaming centres.
    pub fn focus(&self) -> &'a Focus {
        self.focus
    }

    /// What resources cost with the frame's renderer.
    pub fn costs(&self) -> Costs {
        self.costs
    }

    /// Whether a layer is switched on.
    pub fn is_layer_enabled(&self, layer: u32) -> bool {
        self.state.is_layer_enabled(layer)
    }

    /// True if the focus, the index, a layer or a wanted item has changed since the last [`replan`](Self::replan). If
    /// not, a manager may leave its wants as they are.
    pub fn is_stale(&self) -> bool {
        self.since_plan.has_moved || !self.has_only_moved()
    }

    /// True if nothing has changed since then but, perhaps, where the cameras are.
    pub fn has_only_moved(&self) -> bool {
        self.has_same_settings() && !self.have_items_changed()
    }

    /// True if nothing has changed since then but, perhaps, wanted items and where the cameras are.
    pub(crate) fn has_same_settings(&self) -> bool {
        self.since_plan.settings_revision == Some(self.state.settings_revision) && !self.since_plan.focus_has_changed
    }

    /// True if a wanted item has changed since then, or the frame is another renderer's.
    pub fn have_items_changed(&self) -> bool {
        self.outdated_parts().next().is_some()
    }

    /// True while something that is needed is shed, or loads wait for memory that is held.
    pub fn is_short_of_memory(&self) -> bool {
        self.state.scheduler.is_short_of_memory()
    }

    /// Forgets all that this client wanted. Want again whatever is to stay, before the stream is dropped.
    pub fn replan(&mut self) {
        self.begin_plan();
        (0..self.parts()).rev().for_each(|part| self.replan_part(part));
    }

    /// How many parts the wants are in. Each part can be planned again without the others.
    pub(crate) fn parts(&self) -> usize {
        self.lists.len()
    }

    /// The parts in which a wanted item has changed.
    pub(crate) fn outdated_parts(&self) -> impl Iterator<Item = usize> {
        (0..self.parts()).filter(|&part| self.is_part_outdated(part))
    }

    /// True for one of those, and for a part that has never been planned.
    #[inline]
    pub(crate) fn is_part_outdated(&self, part: usize) -> bool {
        self.lists.get(part).is_none_or(|&list| self.state.scheduler.is_list_outdated(list))
    }

    /// As [`replan`](Self::replan), but every part stays until [`replan_part`](Self::replan_part).
    pub(crate) fn begin_plan(&mut self) {
        self.since_plan.settings_revision = Some(self.state.settings_revision);
        self.since_plan.has_moved = false;
        self.since_plan.focus_has_changed = false;
        self.since_plan.pending.truncate(self.lists.len());
    }

    /// Forgets one part, which may be a new one. The wants that follow go into it.
    pub(crate) fn replan_part(&mut self, part: usize) {
        let scheduler = &mut self.state.scheduler;
        scheduler.commit_list(self.lists[self.part]);
        while self.lists.len() <= part {
            let list = scheduler.add_list();
            scheduler.restart_list(list);
            scheduler.note_list(list, false);
            self.lists.push(list);
        }
        self.part = part;
        self.since_plan.pending.get_mut(part).into_iter().for_each(|pending| *pending = 0);
        scheduler.restart_list(self.lists[part]);
    }

    /// Says that this plan has left work for the next, which is then due as if an item had changed.
    pub fn plan_again(&mut self) {
        self.state.scheduler.outdate_list(self.lists[0]);
    }

    /// Wants an item until the next [`replan`](Self::replan). `job` is called only if the item has yet to be made, and
    /// what it returns runs on a worker when the item's turn has come.
    ///
    /// An item with payloads must have a [`Cost::gpu_bytes`]. It is made once for each renderer that draws it.
    #[inline]
    pub fn want<T, J>(&mut self, key: Key, priority: Priority, cost: Cost, job: impl FnOnce() -> J) -> Item<T>
    where
        T: Send + Sync + 'static,
        J: FnOnce(&Files) -> Result<Loaded<T>, Error> + Send + 'static,
    {
        self.want_with_files(key, priority, cost, || ([], job()))
    }

    /// As [`want`](Self::want), for a job that names the files that it will open. They are read on another thread
    /// before it starts, and are all in memory at once.
    #[inline]
    pub fn want_with_files<T, F, J>(
        &mut self,
        key: Key,
        priority: Priority,
        cost: Cost,
        job: impl FnOnce() -> (F, J),
    ) -> Item<T>
    where
        T: Send + Sync + 'static,
        F: IntoIterator<Item = FileRef>,
        J: FnOnce(&Files) -> Result<Loaded<T>, Error> + Send + 'static,
    {
        let reloads = self.state.version.reloads;
        let erased_job = || {
            let (files, job) = job();
            let decode = Box::new(move |files: &Files| {
                let Loaded { value, payloads, kept_bytes } = job(files)?;
                Ok(Loaded { value: Arc::new(value) as Value, payloads, kept_bytes })
            });
            Job { files: files.into_iter().collect(), decode, reloads }
        };
        let scheduler = &mut self.state.scheduler;
        let value = scheduler.want(
            (self.lists[self.part], self.renderer),
            (key, TypeId::of::<T>()),
            priority,
            cost,
            erased_job,
        );
        if priority.needed && matches!(value, Err(Absent::Loading)) {
            self.since_plan.pending.resize(self.lists.len(), 0);
            self.since_plan.pending[self.part] += 1;
        }
        value.map(downcast)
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
        self.want_with_files(Key::file(file), priority, cost, || {
            let file = *file;
            ([file], move |files: &Files| parse(&files.open(&file)?))
        })
    }

    /// An item that is ready, without wanting it.
    pub fn peek<T: Send + Sync + 'static>(&self, key: Key) -> Option<Arc<T>> {
        self.state.scheduler.peek(self.renderer, key, TypeId::of::<T>()).map(downcast)
    }

    /// Counts cells or tiles that are in view with nothing drawn for them. Until this client's first load is done it
    /// has no effect.
    pub fn count_late(&mut self, count: u64) {
        self.state.scheduler.count_late(if self.has_settled { count } else { 0 });
    }

    /// Reports, once, a file that read well and does not agree with another.
    pub fn blame(&mut self, file: &FileRef, what: &str) {
        self.world.watcher().report(self.world.files().invalid(file, what));
    }

    pub(crate) fn settings_revision(&self) -> u64 {
        self.state.settings_revision
    }

    pub(crate) fn enabled_layers(&self) -> Vec<bool> {
        self.state.enabled_layers()
    }
}

impl Drop for Stream<'_> {
    fn drop(&mut self) {
        self.state.scheduler.commit_list(self.lists[self.part]);
    }
}

#[inline]
fn downcast<T: Send + Sync + 'static>(value: &Value) -> Arc<T> {
    value.clone().downcast().unwrap_or_else(|_| unreachable!("an item's type is part of its key"))
}
