//! The life of items: wanted, loading, uploading, ready, evicted, released.
//!
//! Items change state in [`Scheduler::turn`], which needs no frame. Only uploads wait for a frame of their renderer.

use std::any::TypeId;
use std::cmp::Reverse;
use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use timberline_scene::{Frame, Payload, Resources};

use super::budget::{Memory, Plan, default_host_bytes, with_defaults};
use super::lists::{ListAllowance, ListShare, memory_of};
use super::overhead::Overhead;
use super::residency::Renderers;
use super::slots::{Content, Fault, RendererId, SlotKey, Slots, Stage};
use super::wants::WantLists;
use super::workers::{Finished, Job, Queued, Value, Workers};
use super::{Absent, Budget, Cost, Key, Loaded, Priority, Stats};

/// More jobs than this would only hold memory while they wait.
const MAX_JOBS: u32 = 128;
/// Likewise once they have reserved this much, and there is one for each worker.
const MAX_JOB_BYTES: u64 = 32 << 20;
/// No item counts as larger than this, so that sums of costs cannot overflow.
const MAX_COST_BYTES: u64 = 1 << 40;
/// How long an item that nobody wants is kept, in case the camera turns back.
const LINGER: Duration = Duration::from_secs(2);
/// Such items may take this much, or a quarter of what is wanted if that is more.
const LINGER_BYTES: u64 = 8 << 20;

/// An item that was evicted while a manager still holds it.
struct Evicted {
    content: Content,
    held: Memory,
    renderer: Option<RendererId>,
}

/// Vectors that are reused from turn to turn.
#[derive(Default)]
struct Scratch {
    /// Slots, the highest rank first.
    order: Vec<(Reverse<u32>, Option<Key>, usize)>,
    finished: Vec<Finished>,
    jobs: Vec<Queued>,
}

impl Scratch {
    /// Ties go by key, and then by slot.
    fn sort(&mut self, ranked: impl Iterator<Item = (Priority, Option<Key>, usize)>) {
        self.order.clear();
        self.order.extend(ranked.map(|(priority, key, index)| (Reverse(priority.rank()), key, index)));
        self.order.sort_unstable();
    }

    /// For an order of work. It leaves keys out, since some are made of ids that differ from run to run.
    fn sort_by_priority<'a>(&mut self, slots: &Slots, indices: impl Iterator<Item = &'a usize>) {
        self.sort(indices.map(|&index| (slots[index].priority.unwrap_or_default(), None, index)));
    }
}

pub(crate) struct Scheduler {
    workers: Arc<Workers>,
    slots: Slots,
    wants: WantLists,
    renderers: Renderers,
    lists: ListShare,
    /// The budget, lowered to the limits that the host has set on the renderers.
    limits: Budget,
    /// What the last plan set aside beside the items.
    set_aside: Memory,
    /// At least the greatest [`Cost::passing_bytes`] among the candidates.
    most_passing_bytes: u64,
    overhead: Overhead,
    /// Items that nobody wants, the oldest first. An entry counts while the slot has the same time.
    lingering: VecDeque<(usize, Duration)>,
    evicted: Vec<Evicted>,
    /// Some planned item, or the lists' share, is waiting for memory.
    is_blocked: bool,
    /// False as long as every camera has stayed where it began.
    has_moved: bool,
    /// Counts the frames of all renderers.
    frame: u64,
    now: Duration,
    stats: Stats,
    scratch: Scratch,
}

/// A renderer may outlive a world.
impl Drop for Scheduler {
    fn drop(&mut self) {
        let held = self.slots.iter().filter_map(|(_, slot)| Some((slot.content.as_ref()?, slot.key.renderer)));
        for (content, renderer) in held.chain(self.evicted.iter().map(|it| (&it.content, it.renderer))) {
            withdraw(content, renderer, &self.renderers);
        }
    }
}

fn withdraw(content: &Content, renderer: Option<RendererId>, renderers: &Renderers) {
    if let Some(renderer) = renderers.get(renderer) {
        content.offered.iter().for_each(|&id| renderer.handle.withdraw(id));
    }
}

/// What the owners of want lists call.
impl Scheduler {
    pub fn add_list(&mut self) -> usize {
        self.wants.add(&mut self.slots)
    }

    pub fn remove_list(&mut self, list: usize) {
        self.wants.remove(list, &mut self.slots);
    }

    /// Says that a list's owner takes part in this frame.
    pub fn note_list(&mut self, list: usize, has_moved: bool) {
        self.wants.note_frame(list, self.frame);
        self.has_moved |= has_moved;
    }

    pub fn restart_list(&mut self, list: usize) {
        self.wants.restart(list, &mut self.slots);
    }

    pub fn commit_list(&mut self, list: usize) {
        self.wants.commit(list, &mut self.slots);
    }

    /// True if an item of the list would be answered differently than when the list was last restarted.
    pub fn is_list_outdated(&self, list: usize) -> bool {
        self.slots.list_is_outdated[list]
    }

    pub fn outdate_list(&mut self, list: usize) {
        self.slots.list_is_outdated[list] = true;
    }

    pub fn list_allowance(&self) -> ListAllowance {
        self.lists.allowance()
    }

    /// Adds an item to a list. `job` is called if the item is neither loaded nor has a job.
    #[inline]
    pub fn want(
        &mut self,
        (list, renderer): (usize, Option<RendererId>),
        (key, value_type): (Key, TypeId),
        priority: Priority,
        cost: Cost,
        job: impl FnOnce() -> Job,
    ) -> Result<&Value, Absent> {
        let key = SlotKey { key, value_type, renderer: renderer.filter(|_| cost.gpu_bytes > 0) };
        let index = self.slots.find(&key).unwrap_or_else(|| self.insert(key, cost));
        self.wants.want(list, index, priority, &mut self.slots);
        if self.slots[index].stage == Stage::Idle && self.slots[index].job.is_none() {
            let job = job();
            self.slots.edit(index, |slot| slot.job = Some(job));
        }
        self.slots[index].value()
    }

    /// An item that is ready.
    pub fn peek(&self, renderer: Option<RendererId>, key: Key, value_type: TypeId) -> Option<&Value> {
        let find = |renderer| self.slots.find(&SlotKey { key, value_type, renderer });
        self.slots[find(renderer).or_else(|| find(None))?].value().ok()
    }

    pub fn count_late(&mut self, count: u64) {
        self.stats.late += count;
    }

    fn insert(&mut self, key: SlotKey, cost: Cost) -> usize {
        let cost = Cost {
            kept_bytes: cost.kept_bytes.min(MAX_COST_BYTES),
            passing_bytes: cost.passing_bytes.min(MAX_COST_BYTES),
            gpu_bytes: if key.renderer.is_some() { cost.gpu_bytes.min(MAX_COST_BYTES) } else { 0 },
        };
        self.most_passing_bytes = self.most_passing_bytes.max(cost.passing_bytes);
        self.slots.insert(key, cost)
    }
}

/// What the world calls.
impl Scheduler {
    pub fn new(workers: Arc<Workers>) -> Self {
        Self {
            workers,
            slots: Slots::default(),
            wants: WantLists::default(),
            renderers: Renderers::default(),
            lists: ListShare::new(),
            limits: Budget::total(0),
            set_aside: Memory::default(),
            most_passing_bytes: 0,
            overhead: Overhead::default(),
            lingering: VecDeque::new(),
            evicted: Vec::new(),
            is_blocked: false,
            has_moved: false,
            frame: 0,
            now: Duration::ZERO,
            stats: Stats::default(),
            scratch: Scratch::default(),
        }
    }

    /// Asks the system for the host's memory, if the budget depends on it, so that no frame has to.
    pub fn measure_host(named: &Budget) {
        if named.total_bytes.is_none() {
            default_host_bytes();
        }
    }

    /// The budget in force.
    pub fn budget(&self) -> Budget {
        with_defaults(self.workers.options.budget, self.renderers.device_bytes())
    }

    pub fn frame(&self) -> u64 {
        self.frame
    }

    /// The time of the last turn.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// True if nothing that is needed is loading, and the owners in the last frame have seen all that has arrived.
    pub fn is_settled(&self) -> bool {
        self.slots.totals.pending_count == 0 && !self.wants.any_is_outdated(self.frame, &self.slots)
    }

    pub fn is_short_of_memory(&self) -> bool {
        self.is_blocked || self.slots.totals.needed_shed_count > 0
    }

    pub fn stats(&self) -> Stats {
        let totals = &self.slots.totals;
        let refused_words = self.lists.refused_words();
        Stats {
            pending: totals.pending_count,
            prefetching: totals.prefetching_count,
            shed: totals.needed_shed_count + u32::from(refused_words > 0),
            shed_bytes: (totals.needed_shed + memory_of(refused_words)).total(),
            failed: totals.failed_count,
            ..self.stats
        }
    }

    /// Takes a turn with the frame's uploads, unless the frame has had one. Says whether it did.
    pub fn begin_frame(&mut self, frame: &mut Frame<'_>) -> (RendererId, bool) {
        let renderer = self.renderers.join(frame.resources);
        let id = renderer.id;
        let is_new = renderer.frame.replace(frame.id) != Some(frame.id);
        if is_new {
            self.frame += 1;
            self.turn(Some((id, frame.resources)));
        }
        (id, is_new)
    }

    /// Moves every item on as far as it can go. With a renderer, that includes its uploads.
    pub fn turn(&mut self, renderer: Option<(RendererId, &mut Resources)>) {
        let _span = tracing::info_span!("stream").entered();
        self.now = self.workers.options.clock.now();
        self.refresh_renderers();
        self.measure();
        self.retry_changed_files();
        self.finish_jobs();
        if self.plan() {
            self.cancel_jobs();
        }
        self.evict();
        self.release();
        let is_frame = renderer.is_some();
        if let Some((id, resources)) = renderer {
            self.upload(id, resources);
        }
        self.refresh_renderers();
        self.admit();
        if is_frame {
            self.note_stall();
        }
        self.measure();
        let held = self.held(self.lists.granted_words());
        let list_bytes = held.gpu - self.renderers.held_bytes();
        self.renderers.share_limit(held.gpu_limit(&self.budget()).saturating_sub(list_bytes));
    }
}

/// The steps of a turn.
impl Scheduler {
    fn refresh_renderers(&mut self) {
        let Self { renderers, slots, evicted, .. } = self;
        renderers.refresh(|id| {
            let evicted_bytes = evicted.iter().filter(|it| it.renderer == Some(id)).map(|it| it.held.gpu);
            slots.gpu_bytes.get(&id).copied().unwrap_or(0) + evicted_bytes.sum::<u64>()
        });
    }

    fn retry_changed_files(&mut self) {
        self.workers.watcher.take_changed().iter().for_each(|path| self.retry(path));
    }

    /// Lets all items that failed on a file be tried again.
    fn retry(&mut self, path: &Path) {
        for index in self.slots.faulty.iter().copied().collect::<Vec<_>>() {
            self.slots.edit(index, |slot| slot.fault.iter_mut().for_each(|it| it.may_retry |= it.path == path));
        }
    }

    fn finish_jobs(&mut self) {
        let mut finished = std::mem::take(&mut self.scratch.finished);
        self.workers.take_finished(&mut finished);
        for Finished { slot: index, outcome, reloads } in finished.drain(..) {
            match outcome {
                Ok(loaded) => self.accept(index, loaded),
                // The new index may not name the file. If it does, the next try is reported.
                Err(_) if reloads != self.workers.watcher.latest().reloads => {
                    self.slots.edit(index, |slot| slot.stage = Stage::Idle);
                }
                Err(error) => {
                    self.slots.edit(index, |slot| {
                        slot.stage = Stage::Idle;
                        slot.fault = Some(Fault { path: error.path.clone(), may_retry: false });
                    });
                    self.workers.watcher.report(error);
                }
            }
        }
        self.scratch.finished = finished;
    }

    fn accept(&mut self, index: usize, Loaded { value, mut payloads, kept_bytes }: Loaded<Value>) {
        let reserved = self.slots[index].cost;
        self.stats.loads += 1;
        self.stats.loaded_bytes += Memory::peak(reserved).host;
        let gpu_bytes = match self.renderers.get(self.slots[index].key.renderer) {
            Some(renderer) => payloads.iter().map(|payload| renderer.costs.of(payload)).sum(),
            None => {
                payloads.clear();
                0
            }
        };
        let repaired = self.slots.edit(index, |slot| {
            slot.cost.gpu_bytes = gpu_bytes;
            if gpu_bytes > reserved.gpu_bytes {
                // It takes more than was reserved, so it queues again, at its true cost.
                slot.stage = Stage::Idle;
                return None;
            }
            slot.cost.kept_bytes = kept_bytes.unwrap_or(u64::MAX).min(reserved.kept_bytes);
            slot.stage = if payloads.is_empty() { Stage::Ready } else { Stage::Loaded };
            slot.content = Some(Content { value, payloads, offered: Vec::new() });
            slot.fault.take()
        });
        if let Some(fault) = repaired {
            self.workers.watcher.report_repaired(&fault.path);
            self.retry(&fault.path);
        }
    }

    /// Decides which candidates are shed. False if nothing has changed since the last time.
    fn plan(&mut self) -> bool {
        let mut limits = self.budget();
        limits.gpu_bytes = limits.gpu_bytes.into_iter().chain(self.renderers.host_limit_bytes()).min();
        self.lists.adapt(&limits, self.has_moved, self.slots.totals.pending_count > 0, self.now);
        if self.has_moved {
            self.overhead.relax(&self.limits, self.now);
        }
        let set_aside = memory_of(self.lists.planned_words(&limits)) + self.overhead.memory();
        if !self.slots.plan_is_outdated && limits == self.limits && set_aside == self.set_aside {
            return false;
        }
        self.limits = limits;
        self.set_aside = set_aside;

        let Memory { host: kept_bytes, gpu: gpu_bytes } = self.slots.totals.candidates;
        let all = Cost { kept_bytes, passing_bytes: self.most_passing_bytes, gpu_bytes };
        if self.slots.totals.shed_count > 0 || !Plan::new(limits, set_aside).take(all) {
            self.shed(Plan::new(limits, set_aside));
        }
        self.slots.plan_is_outdated = false;
        true
    }

    fn shed(&mut self, mut plan: Plan) {
        let candidates = self.slots.iter().filter(|(_, slot)| slot.is_candidate()).filter_map(|(index, slot)| {
            // What is loaded gives way only to something clearly better. A camera that never moved gets no such bias,
            // so that a still picture does not depend on which load ended first.
            let bias = if self.has_moved && slot.stage != Stage::Idle { 1.25 } else { 1.0 };
            slot.priority.map(|priority| (Priority { px: priority.px * bias, ..priority }, Some(slot.key.key), index))
        });
        self.scratch.sort(candidates);
        for &(_, _, index) in &self.scratch.order {
            let is_shed = !plan.take(self.slots[index].cost);
            if is_shed != self.slots[index].is_shed {
                self.slots.edit(index, |slot| slot.is_shed = is_shed);
            }
        }
        self.most_passing_bytes = plan.most_passing_bytes;
    }

    /// Takes back the jobs of items that are no longer planned, and gives the others their present priority.
    fn cancel_jobs(&mut self) {
        if self.slots.totals.loading_count == 0 {
            return;
        }
        self.workers.cancel_unless(&mut self.scratch.jobs, |queued| {
            queued.priority = self.slots[queued.slot].priority.unwrap_or_default();
            self.slots[queued.slot].is_planned()
        });
        for queued in self.scratch.jobs.drain(..) {
            self.stats.cancelled += 1;
            self.slots.edit(queued.slot, |slot| {
                slot.stage = Stage::Idle;
                slot.job = Some(queued.job);
            });
        }
    }

    fn evict(&mut self) {
        while let Some(index) = self.slots.unplanned.pop() {
            let Some(slot) = self.slots.get(index).filter(|slot| !slot.is_planned()) else { continue };
            if slot.priority.is_some() || slot.stage != Stage::Ready {
                self.clear(index);
            } else if slot.lingers_since.is_none() {
                self.slots.edit(index, |slot| slot.lingers_since = Some(self.now));
                self.lingering.push_back((index, self.now));
            }
        }
        // Entries that no longer count pile up behind one that is kept for long.
        if self.lingering.len() > 2 * self.slots.count() {
            self.lingering.retain(|&(index, since)| self.slots.has_lingered_since(index, since));
        }
        let wanted = self.slots.totals.planned + self.set_aside;
        let is_pressed = self.is_blocked || self.renderers.is_starved();
        let allowed_bytes = LINGER_BYTES.max(self.slots.totals.planned.total() / 4);
        while let Some(&(index, since)) = self.lingering.front() {
            if self.slots.has_lingered_since(index, since) {
                let lingering = self.slots.totals.lingering;
                let is_recent = self.now < since + LINGER && lingering.total() <= allowed_bytes;
                let has_room = !is_pressed && (wanted + lingering).fits(&self.limits);
                if has_room && (is_recent || self.workers.options.keeps_unused) {
                    break;
                }
                self.clear(index);
            }
            self.lingering.pop_front();
        }
    }

    /// Takes away what a slot holds, unless its job is running, and frees the slot if nobody wants it.
    fn clear(&mut self, index: usize) {
        if self.slots[index].stage == Stage::Loading {
            return;
        }
        let evicted = self.slots.edit(index, |slot| {
            let held = slot.held();
            slot.stage = Stage::Idle;
            slot.lingers_since = None;
            Some(Evicted { content: slot.content.take()?, held, renderer: slot.key.renderer })
        });
        self.evicted.extend(evicted);
        if self.slots[index].priority.is_none() {
            self.slots.remove(index);
        }
    }

    /// Frees the evicted items that no manager holds any more.
    fn release(&mut self) {
        for evicted in self.evicted.extract_if(.., |it| Arc::strong_count(&it.content.value) == 1) {
            withdraw(&evicted.content, evicted.renderer, &self.renderers);
            self.workers.discard(evicted.content.value, evicted.held.host);
        }
        if self.is_blocked || self.renderers.is_starved() {
            self.workers.drop_garbage();
        }
    }

    /// Offers loaded items to their renderer, and finds those that have arrived there.
    fn upload(&mut self, renderer: RendererId, resources: &mut Resources) {
        // An id may be offered again, and its withdrawal must not come after that.
        resources.collect_withdrawals();
        if self.slots.in_transit.is_empty() {
            return;
        }
        let own = self.slots.in_transit.iter().filter(|&&index| self.slots[index].key.renderer == Some(renderer));
        self.scratch.sort_by_priority(&self.slots, own);
        // Twice what the renderer takes in a frame, so that it never runs dry between two turns.
        let cap_bytes = resources.upload_bytes_per_frame().saturating_mul(2);
        let cap_bytes = cap_bytes.min(self.workers.options.upload_bytes_per_frame);
        for &(_, _, index) in &self.scratch.order {
            let slot = &self.slots[index];
            let pending_bytes = resources.usage().pending_bytes;
            if slot.stage == Stage::Uploading {
                if slot.content.iter().flat_map(|content| &content.offered).all(|&id| resources.is_resident(id)) {
                    self.slots.edit(index, |slot| slot.stage = Stage::Ready);
                }
            } else if pending_bytes == 0 || pending_bytes + slot.cost.gpu_bytes <= cap_bytes {
                self.slots.edit(index, |slot| {
                    slot.stage = Stage::Uploading;
                    let Some(content) = &mut slot.content else { return };
                    content.offered = content.payloads.iter().map(Payload::id).collect();
                    content.payloads.drain(..).for_each(|payload| resources.offer(payload));
                });
            }
        }
    }

    /// Grants the lists their share, and starts the jobs whose cost fits beside all that is held.
    fn admit(&mut self) {
        let planned_words = self.lists.planned_words(&self.limits);
        self.is_blocked = planned_words > self.lists.granted_words() && !self.held(planned_words).fits(&self.limits);
        let words = if self.is_blocked { self.lists.granted_words() } else { planned_words };
        self.lists.grant(words, &self.limits);
        if self.is_blocked || self.slots.startable.is_empty() {
            return;
        }
        self.scratch.sort_by_priority(&self.slots, self.slots.startable.iter());
        for position in 0..self.scratch.order.len() {
            let totals = &self.slots.totals;
            let has_enough =
                totals.loading.total() > MAX_JOB_BYTES && totals.loading_count as usize >= self.workers.options.workers;
            if has_enough || totals.loading_count >= MAX_JOBS {
                break;
            }
            let index = self.scratch.order[position].2;
            if !self.reserve(index, words) {
                self.is_blocked = true;
                break;
            }
            let job = self.slots.edit(index, |slot| {
                slot.stage = Stage::Loading;
                slot.job.take()
            });
            let priority = self.slots[index].priority.unwrap_or_default();
            self.scratch.jobs.extend(job.map(|job| Queued::new(index, priority, job)));
        }
        self.workers.submit(&mut self.scratch.jobs);
    }

    /// Books an idle item's device memory with its renderer. False, with nothing booked, if its cost does not fit.
    fn reserve(&mut self, index: usize, list_words: u64) -> bool {
        let cost = Memory::peak(self.slots[index].cost);
        let renderer = self.slots[index].key.renderer;
        self.renderers.get_mut(renderer).into_iter().for_each(|it| it.item_bytes += cost.gpu);
        let fits = (self.held(list_words) + Memory { host: cost.host, gpu: 0 }).fits(&self.limits);
        if !fits {
            self.renderers.get_mut(renderer).into_iter().for_each(|it| it.item_bytes -= cost.gpu);
        }
        fits
    }

    /// Tells the estimate of the renderers' overhead whether loads or uploads have stalled in this frame.
    fn note_stall(&mut self) {
        let is_starved = self.renderers.is_starved();
        let is_busy = self.slots.totals.loading_count > 0 || !is_starved && !self.slots.in_transit.is_empty();
        let is_stalled = (self.is_blocked || is_starved) && !is_busy;
        let seen_bytes = self.renderers.reserved_bytes().saturating_sub(self.slots.totals.ready.gpu);
        self.overhead.note_frame(is_stalled, seen_bytes, &self.limits, self.now);
    }

    /// All that counts against the budget, with lists of so many words.
    fn held(&self, list_words: u64) -> Memory {
        let evicted_bytes: u64 = self.evicted.iter().map(|evicted| evicted.held.host).sum();
        let host = self.slots.totals.held.host + evicted_bytes + self.workers.garbage_bytes();
        Memory { host, gpu: self.renderers.held_bytes() } + self.list_memory(list_words)
    }

    fn list_memory(&self, words: u64) -> Memory {
        let estimate = memory_of(words);
        Memory { gpu: estimate.gpu.max(self.renderers.list_bytes()), ..estimate }
    }

    fn measure(&mut self) {
        let words = self.lists.used_words();
        let held = self.held(words);
        self.stats.mapped_bytes = held.host;
        self.stats.gpu_bytes = held.gpu;
        self.stats.list_bytes = self.list_memory(words).total();
        self.stats.peak_bytes = self.stats.peak_bytes.max(held.total());
    }
}
