//! The life of items: wanted, admitted, loaded, uploaded, ready, evicted, released.
//!
//! Every change happens in [`Scheduler::turn`], at the start of a frame, so all managers see one state throughout it.

use std::any::TypeId;
use std::cmp::Reverse;
use std::ops::Add;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use rustc_hash::FxHashMap;
use timberline_format::Error;
use timberline_scene::{MemoryLimit, Payload, RendererHandle, ResourceId, ResourceUsage, Resources};

use super::ledger::{Held, Plan};
use super::workers::{Queued, Value, Workers};
use super::{Absent, Cost, Key, Loaded, Priority, Stats};
use crate::{Budget, lock};

/// More jobs than this would only hold memory while they wait.
const MAX_JOBS: usize = 128;
/// Likewise once they have reserved this much, and there is one for each worker.
const MAX_JOB_BYTES: u64 = 32 << 20;
/// How long an item that nobody wants is kept, in case the camera turns back.
const LINGER: Duration = Duration::from_secs(2);
/// Such items may always take this much, and beyond it a quarter of what is held.
const LINGER_BYTES: u64 = 8 << 20;
/// A renderer frees what was withdrawn within fewer frames than this.
const STALLED_TURNS: u32 = 6;
const RELAX_AFTER: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Idle,
    /// Its memory is reserved, and the next manager to want it supplies the job.
    Admitted,
    Loading,
    Loaded,
    Uploading,
    Ready,
}

/// What a loaded item owns.
pub(super) struct Content {
    pub value: Value,
    payloads: Vec<Payload>,
    resources: Vec<ResourceId>,
}

pub(super) struct Slot {
    key: (Key, TypeId),
    pub stage: Stage,
    cost: Cost,
    /// `None` if nobody wants it.
    priority: Option<Priority>,
    wanted_at: Duration,
    shed: bool,
    /// The file that it failed on, and whether to try again.
    pub fault: Option<(PathBuf, bool)>,
    pub content: Option<Content>,
}

impl Slot {
    pub fn value(&self) -> Result<&Value, Absent> {
        match &self.content {
            Some(content) if self.stage == Stage::Ready => Ok(&content.value),
            _ if self.shed => Err(Absent::Shed),
            _ if self.fault.is_some() => Err(Absent::Failed),
            _ => Err(Absent::Loading),
        }
    }

    fn held(&self) -> Held {
        match self.stage {
            Stage::Idle => Held::default(),
            Stage::Ready => Held::steady(self.cost),
            _ => Held::peak(self.cost),
        }
    }

    /// Wanted, and not known to be bad.
    fn is_candidate(&self) -> bool {
        self.priority.is_some() && self.fault.as_ref().is_none_or(|&(_, retry)| retry)
    }

    fn is_planned(&self) -> bool {
        self.is_candidate() && !self.shed
    }
}

pub(super) struct Scheduler {
    pub workers: Arc<Workers>,
    pub budget: Budget,
    pub slots: Vec<Slot>,
    /// What each manager wants.
    pub wants: Vec<Vec<(u32, Priority)>>,
    /// Jobs that managers supplied, and that the workers have not been given yet.
    pub new_jobs: Vec<Queued>,
    pub stats: Stats,
    /// Rises whenever some item would be answered differently.
    pub revision: u64,
    /// False while a turn would change nothing.
    pub restless: bool,
    /// Some planned item is waiting for memory.
    pub blocked: bool,
    places: FxHashMap<(Key, TypeId), u32>,
    free_slots: Vec<u32>,
    /// Evicted, and still held by a manager.
    dying: Vec<(Content, Held)>,
    order: Vec<(Reverse<u32>, Key, u32)>,
    /// The device memory that the renderer was found to need beside the items: staging, slack, others' resources.
    overhead: u64,
    stalled_turns: u32,
    squeezed_at: Duration,
    held: Held,
    /// When the first item that nobody wants has lingered long enough.
    expiry: Option<Duration>,
    returns: Option<RendererHandle>,
    limit: Option<MemoryLimit>,
}

/// A renderer may outlive a world.
impl Drop for Scheduler {
    fn drop(&mut self) {
        let Some(returns) = &self.returns else { return };
        let contents = self.slots.iter().flat_map(|slot| &slot.content).chain(self.dying.iter().map(|it| &it.0));
        contents.flat_map(|content| &content.resources).for_each(|&id| returns.withdraw(id));
    }
}

impl Scheduler {
    pub fn new(workers: Arc<Workers>) -> Self {
        Self {
            budget: workers.options.budget,
            workers,
            slots: Vec::new(),
            wants: Vec::new(),
            new_jobs: Vec::new(),
            stats: Stats::default(),
            revision: 1,
            restless: true,
            blocked: false,
            places: FxHashMap::default(),
            free_slots: Vec::new(),
            dying: Vec::new(),
            order: Vec::new(),
            overhead: 0,
            stalled_turns: 0,
            squeezed_at: Duration::ZERO,
            held: Held::default(),
            expiry: None,
            returns: None,
            limit: None,
        }
    }

    #[inline]
    pub fn find(&self, key: (Key, TypeId)) -> Option<u32> {
        self.places.get(&key).copied()
    }

    pub fn insert(&mut self, key: (Key, TypeId), cost: Cost) -> u32 {
        let (stage, wanted_at) = (Stage::Idle, Duration::ZERO);
        let slot = Slot { key, stage, cost, priority: None, wanted_at, shed: false, fault: None, content: None };
        let place = self.free_slots.pop().unwrap_or(self.slots.len() as u32);
        match self.slots.get_mut(place as usize) {
            Some(free) => *free = slot,
            None => self.slots.push(slot),
        }
        self.places.insert(key, place);
        place
    }

    /// Takes a job's outcome. Gives back its error, or the file that it had failed on before.
    pub fn finish(
        &mut self,
        place: u32,
        outcome: Result<Loaded<Value>, Error>,
        resources: &Resources,
    ) -> Result<Option<PathBuf>, Error> {
        let slot = &mut self.slots[place as usize];
        (self.restless, self.revision) = (true, self.revision + 1);
        let Loaded { value, payloads, kept_bytes } = outcome.inspect_err(|error| {
            (slot.stage, slot.fault) = (Stage::Idle, Some((error.path.clone(), false)));
        })?;
        self.stats.loads += 1;
        self.stats.loaded_bytes += Held::peak(slot.cost).host;
        slot.cost.kept_bytes = kept_bytes.unwrap_or(u64::MAX).min(slot.cost.kept_bytes);
        let gpu_bytes = payloads.iter().map(|payload| resources.costs().of(payload)).sum();
        if gpu_bytes > slot.cost.gpu_bytes && self.budget != Budget::default() {
            // More than was reserved, so it queues again, at its true cost.
            (slot.stage, slot.cost.gpu_bytes) = (Stage::Idle, gpu_bytes);
            return Ok(None);
        }
        (slot.stage, slot.cost.gpu_bytes) = (Stage::Loaded, gpu_bytes);
        slot.content = Some(Content { value, resources: payloads.iter().map(Payload::id).collect(), payloads });
        Ok(slot.fault.take().map(|(path, _)| path))
    }

    pub fn turn(&mut self, resources: &mut Resources, now: Duration, has_moved: bool) {
        self.returns.get_or_insert_with(|| resources.handle().clone());
        self.measure(resources.usage());
        if self.overhead > 0 && has_moved && now > self.squeezed_at + RELAX_AFTER {
            (self.overhead, self.squeezed_at) = (self.overhead.saturating_sub(self.overhead_step()), now);
            self.restless = true;
        }
        if self.restless || resources.usage().starved || self.expiry.is_some_and(|expiry| now >= expiry) {
            self.gather_wants(now);
            self.plan(has_moved);
            self.cancel_jobs();
            self.evict(now, resources.usage());
            self.upload(resources);
            self.release(resources);
            self.admit(resources.usage());
            self.learn_overhead(resources.usage(), now);
            self.count();
            self.measure(resources.usage());
        }
        if let Some(bytes) = self.with_renderer(self.held, resources.usage()).gpu_limit(&self.budget) {
            self.limit.get_or_insert_with(|| resources.handle().add_limit(bytes)).set(bytes);
        }
    }

    /// Hands over the jobs that a manager supplied.
    pub fn dispatch(&mut self) {
        if !self.new_jobs.is_empty() {
            let is_urgent = self.new_jobs.iter().any(|job| job.priority.needed);
            lock(&self.workers.desk).jobs.append(&mut self.new_jobs);
            self.workers.wake(is_urgent);
        }
    }

    fn gather_wants(&mut self, now: Duration) {
        for slot in &mut self.slots {
            if slot.priority.take().is_some() {
                slot.wanted_at = now;
            }
        }
        for &(place, priority) in self.wants.iter().flatten() {
            let slot = &mut self.slots[place as usize];
            slot.priority = slot.priority.max(Some(priority));
        }
    }

    /// Lists the slots that `rank` accepts in `self.order`, the highest first.
    fn sort(&mut self, rank: impl Fn(&Slot) -> Option<u32>) {
        self.order.clear();
        let ranked = |(place, slot): (u32, &Slot)| Some((Reverse(rank(slot)?), slot.key.0, place));
        self.order.extend((0..).zip(&self.slots).filter_map(ranked));
        self.order.sort_unstable();
    }

    fn plan(&mut self, has_moved: bool) {
        let budget = self.budget;
        let mut plan = Plan::new(&budget, self.overhead);
        if self.slots.iter().filter(|slot| slot.is_candidate()).all(|slot| plan.take(slot.cost)) {
            for slot in self.slots.iter_mut().filter(|slot| slot.shed) {
                (slot.shed, self.revision) = (false, self.revision + 1);
            }
            return;
        }
        self.sort(|slot| {
            // What is loaded gives way only to something clearly better. A camera that never moved gets no such bias,
            // so that a still picture does not depend on which load ended first.
            let bias = if has_moved && slot.stage != Stage::Idle { 1.25 } else { 1.0 };
            slot.priority.filter(|_| slot.is_candidate()).map(|it| Priority { px: it.px * bias, ..it }.rank())
        });
        let mut plan = Plan::new(&budget, self.overhead);
        for &(_, _, place) in &self.order {
            let slot = &mut self.slots[place as usize];
            let shed = !plan.take(slot.cost);
            self.revision += u64::from(std::mem::replace(&mut slot.shed, shed) != shed);
        }
    }

    fn cancel_jobs(&mut self) {
        if !self.slots.iter().any(|slot| slot.stage == Stage::Loading) {
            return;
        }
        lock(&self.workers.desk).jobs.retain_mut(|job| {
            let slot = &mut self.slots[job.slot as usize];
            job.priority = slot.priority.unwrap_or_default();
            if !slot.is_planned() {
                slot.stage = Stage::Idle;
                self.stats.cancelled += 1;
            }
            slot.is_planned()
        });
    }

    fn evict(&mut self, now: Duration, usage: ResourceUsage) {
        let (mut wanted, mut lingering) = (Held { host: 0, gpu: self.overhead }, Held::default());
        for place in 0..self.slots.len() as u32 {
            let slot = &self.slots[place as usize];
            if slot.is_planned() {
                wanted += if slot.stage == Stage::Idle { Held::peak(slot.cost) } else { slot.held() };
            } else if slot.priority.is_none() && slot.stage == Stage::Ready && now < slot.wanted_at + LINGER {
                lingering += slot.held();
            } else {
                self.clear(place);
            }
        }
        let roomy = (wanted + lingering).fits(&self.budget) && !self.blocked && !usage.starved;
        let allowance = if roomy { LINGER_BYTES.max(wanted.total() / 4) } else { 0 };
        let mut bytes = lingering.total();
        if bytes > allowance {
            let age = |slot: &Slot| now.saturating_sub(slot.wanted_at).as_millis() as u32;
            self.sort(|slot| (slot.priority.is_none() && slot.stage == Stage::Ready).then(|| age(slot)));
            for index in 0..self.order.len() {
                if bytes > allowance {
                    let place = self.order[index].2;
                    bytes -= self.slots[place as usize].held().total();
                    self.clear(place);
                }
            }
        }
    }

    /// Takes away what a slot holds, unless its job is running, and frees the slot if nobody wants it.
    fn clear(&mut self, place: u32) {
        let slot = &mut self.slots[place as usize];
        if slot.stage == Stage::Loading {
            return;
        }
        if let Some(content) = slot.content.take() {
            self.dying.push((content, slot.held()));
            self.revision += 1;
        }
        slot.stage = Stage::Idle;
        // A free slot is marked by a type that no item has.
        if slot.priority.is_none() && slot.key.1 != TypeId::of::<Self>() {
            self.places.remove(&slot.key);
            (slot.key.1, slot.fault, slot.shed) = (TypeId::of::<Self>(), None, false);
            self.free_slots.push(place);
        }
    }

    fn upload(&mut self, resources: &mut Resources) {
        self.sort(|slot| slot.priority.filter(|_| slot.stage == Stage::Loaded).map(Priority::rank));
        for &(_, _, place) in &self.order {
            let (slot, pending) = (&mut self.slots[place as usize], resources.usage().pending_bytes);
            let fits = pending == 0 || pending + slot.cost.gpu_bytes <= self.workers.options.upload_bytes_per_frame;
            if let Some(content) = slot.content.as_mut().filter(|content| fits || content.payloads.is_empty()) {
                content.payloads.drain(..).for_each(|payload| resources.offer(payload));
                slot.stage = Stage::Uploading;
            }
        }
        for slot in self.slots.iter_mut().filter(|slot| slot.stage == Stage::Uploading) {
            if slot.content.iter().flat_map(|content| &content.resources).all(|&id| resources.is_resident(id)) {
                (slot.stage, self.revision) = (Stage::Ready, self.revision + 1);
            }
        }
    }

    fn release(&mut self, resources: &mut Resources) {
        for (content, held) in self.dying.extract_if(.., |(content, _)| Arc::strong_count(&content.value) == 1) {
            content.resources.iter().rev().for_each(|&id| resources.withdraw(id));
            // Unmapping interrupts every core that runs a thread of ours, so it is left to a worker.
            self.workers.trash_bytes.fetch_add(held.host, Ordering::Relaxed);
            lock(&self.workers.desk).trash.push((content.value, held.host));
        }
        if self.blocked || resources.usage().starved {
            self.workers.empty_trash();
        }
    }

    fn admit(&mut self, usage: ResourceUsage) {
        let slots = self.slots.iter().map(Slot::held);
        self.held = slots.chain(self.dying.iter().map(|&(_, held)| held)).fold(Held::default(), Held::add);
        let started = self.slots.iter().filter(|slot| matches!(slot.stage, Stage::Admitted | Stage::Loading));
        let (jobs, mut bytes) = started.fold((0, 0), |(jobs, bytes), slot| (jobs + 1, bytes + slot.held().total()));
        self.sort(|slot| slot.priority.filter(|_| slot.stage == Stage::Idle && slot.is_planned()).map(Priority::rank));
        self.blocked = false;
        for (jobs, &(_, _, place)) in (jobs..MAX_JOBS).zip(&self.order) {
            if bytes > MAX_JOB_BYTES && jobs >= self.workers.options.workers {
                return;
            }
            let cost = Held::peak(self.slots[place as usize].cost);
            let after = self.held + cost;
            bytes += cost.total();
            if !self.with_renderer(after, usage).fits(&self.budget) {
                self.blocked = true;
                return;
            }
            self.slots[place as usize].stage = Stage::Admitted;
            (self.held, self.revision) = (after, self.revision + 1);
        }
    }

    /// When the plan fits on paper and not in the renderer, the plan shrinks.
    fn learn_overhead(&mut self, usage: ResourceUsage, now: Duration) {
        let moving = |slot: &Slot| match slot.stage {
            Stage::Admitted | Stage::Loading => true,
            Stage::Loaded | Stage::Uploading => !usage.starved,
            Stage::Idle | Stage::Ready => false,
        };
        let stuck = (self.blocked || usage.starved) && !self.slots.iter().any(moving);
        self.stalled_turns = if stuck { self.stalled_turns + 1 } else { 0 };
        if self.stalled_turns >= STALLED_TURNS {
            let ours: u64 = self.slots.iter().filter(|it| it.stage == Stage::Ready).map(|it| it.cost.gpu_bytes).sum();
            let (step, seen) = (self.overhead_step(), usage.reserved_bytes.saturating_sub(ours));
            self.overhead = (self.overhead + step).max(seen / step * step).min(step * 17);
            (self.stalled_turns, self.squeezed_at) = (0, now);
        }
    }

    fn overhead_step(&self) -> u64 {
        (Held::default().gpu_limit(&self.budget).unwrap_or(0) / 16).max(1)
    }

    fn count(&mut self) {
        let stats = &mut self.stats;
        (stats.pending, stats.prefetching, stats.shed, stats.shed_bytes, stats.failed) = (0, 0, 0, 0, 0);
        (self.restless, self.expiry) = (!self.dying.is_empty(), None);
        for slot in &self.slots {
            self.restless |= slot.stage != Stage::Ready && (slot.stage != Stage::Idle || slot.is_planned());
            if slot.stage == Stage::Ready && slot.priority.is_none() {
                self.expiry = Some(self.expiry.unwrap_or(Duration::MAX).min(slot.wanted_at + LINGER));
            }
            match slot.value() {
                Err(Absent::Loading) if slot.priority.is_some_and(|priority| !priority.needed) => {
                    stats.prefetching += 1
                }
                _ if !slot.priority.is_some_and(|priority| priority.needed) => {}
                Ok(_) => {}
                Err(Absent::Loading) => stats.pending += 1,
                Err(Absent::Failed) => stats.failed += 1,
                Err(Absent::Shed) => {
                    stats.shed += 1;
                    stats.shed_bytes += Held::steady(slot.cost).total();
                }
            }
        }
    }

    /// Adds what is still to be unmapped, and what the renderer reserves beyond the items.
    fn with_renderer(&self, held: Held, usage: ResourceUsage) -> Held {
        let host = held.host + self.workers.trash_bytes.load(Ordering::Acquire);
        Held { host, gpu: held.gpu.max(usage.reserved_bytes) }
    }

    fn measure(&mut self, usage: ResourceUsage) {
        let held = self.with_renderer(self.held, usage);
        (self.stats.mapped_bytes, self.stats.gpu_bytes) = (held.host, held.gpu);
        self.stats.peak_bytes = self.stats.peak_bytes.max(held.total());
    }
}
