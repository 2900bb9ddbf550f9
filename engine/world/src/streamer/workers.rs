//! The threads that run jobs, so that no frame does.
//!
//! A job passes through two queues. *Readers* fetch and check its files, and spend most of their time waiting.
//! *Decoders* then make the item. So a slow disk does not idle the processor, nor a slow job the disk.

use std::any::Any;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use smallvec::SmallVec;
use timberline_format::{Cause, Error, FileRef};

use super::{Loaded, Options, Priority};
use crate::files::{Files, Watcher};
use crate::lock;

/// How often an idle thread wakes, to poll for recompiles and to free memory.
const IDLE_INTERVAL: Duration = Duration::from_millis(250);
/// How often the first thread of each kind looks for prefetches.
const PREFETCH_INTERVAL: Duration = Duration::from_millis(25);

pub(crate) type Value = Arc<dyn Any + Send + Sync>;
type Decode = Box<dyn FnOnce(&Files) -> Result<Loaded<Value>, Error> + Send>;

/// How an item is made.
pub(crate) struct Job {
    /// What to fetch before `decode` runs.
    pub files: SmallVec<[FileRef; 1]>,
    pub decode: Decode,
    /// The [`IndexVersion::reloads`](crate::files::IndexVersion::reloads) of the index that named the files.
    pub reloads: u64,
}

pub(super) struct Queued {
    pub slot: usize,
    pub priority: Priority,
    pub job: Job,
    fetched: Option<Files>,
}

impl Queued {
    pub fn new(slot: usize, priority: Priority, job: Job) -> Self {
        Self { slot, priority, job, fetched: None }
    }
}

pub(super) struct Finished {
    pub slot: usize,
    pub outcome: Result<Loaded<Value>, Error>,
    /// As [`Job::reloads`].
    pub reloads: u64,
}

#[derive(Clone, Copy)]
enum Role {
    Reader = 0,
    Decoder = 1,
}

#[derive(Default)]
struct Queues {
    /// For each role, the jobs that wait for it.
    waiting: [Vec<Queued>; 2],
    running: usize,
    finished: Vec<Finished>,
    /// Values to drop, with their host bytes.
    garbage: Vec<(Value, u64)>,
    has_threads: [bool; 2],
    is_closed: bool,
}

impl Queues {
    fn pop_most_urgent(&mut self, role: Role) -> Option<Queued> {
        let waiting = &mut self.waiting[role as usize];
        let best = (0..waiting.len()).max_by_key(|&index| waiting[index].priority).filter(|_| !self.is_closed)?;
        self.running += 1;
        Some(waiting.swap_remove(best))
    }
}

pub(crate) struct Workers {
    pub watcher: Watcher,
    pub options: Options,
    queues: Mutex<Queues>,
    /// The host bytes of garbage that has not been dropped yet.
    garbage_bytes: AtomicU64,
    /// For each role.
    job_queued: [Condvar; 2],
    job_finished: Condvar,
}

impl Workers {
    /// The threads start with the first job, so a world that is only queried has none.
    pub fn new(watcher: Watcher, options: Options) -> Arc<Self> {
        Arc::new(Self {
            watcher,
            options,
            queues: Mutex::default(),
            garbage_bytes: AtomicU64::new(0),
            job_queued: Default::default(),
            job_finished: Condvar::new(),
        })
    }

    /// Ends the threads. They are not joined, since one may be stuck in a read.
    pub fn close(&self) {
        lock(&self.queues).is_closed = true;
        self.job_queued.iter().for_each(Condvar::notify_all);
    }

    /// Queues jobs. If no thread can be started they fail with that error.
    pub(super) fn submit(self: &Arc<Self>, jobs: &mut Vec<Queued>) {
        if jobs.is_empty() {
            return;
        }
        let mut queues = lock(&self.queues);
        if let Err(cause) = self.start_threads(&mut queues) {
            let error = || self.watcher.files.failure(io::Error::other(format!("no thread can be started: {cause}")));
            let fail =
                |queued: Queued| Finished { slot: queued.slot, outcome: Err(error()), reloads: queued.job.reloads };
            return queues.finished.extend(jobs.drain(..).map(fail));
        }
        let mut is_urgent = [false; 2];
        for queued in jobs.drain(..) {
            let role = if queued.job.files.is_empty() { Role::Decoder } else { Role::Reader };
            is_urgent[role as usize] |= queued.priority.needed;
            queues.waiting[role as usize].push(queued);
        }
        drop(queues);
        // Prefetches are left for a thread to find: on a busy machine, one that a frame wakes may take the frame's core.
        self.job_queued
            .iter()
            .zip(is_urgent)
            .filter(|(_, is_urgent)| *is_urgent)
            .for_each(|(queued, _)| queued.notify_one());
    }

    /// Lets `keep` update each job that waits, and gives back those that it does not keep.
    pub(super) fn cancel_unless(&self, cancelled: &mut Vec<Queued>, mut keep: impl FnMut(&mut Queued) -> bool) {
        for waiting in &mut lock(&self.queues).waiting {
            cancelled.extend(waiting.extract_if(.., |queued| !keep(queued)));
        }
    }

    /// Swaps the jobs that have ended into an empty vector.
    pub(super) fn take_finished(&self, finished: &mut Vec<Finished>) {
        std::mem::swap(finished, &mut lock(&self.queues).finished);
    }

    /// Leaves a value for a worker to drop, since unmapping interrupts every core that runs a thread of ours.
    pub(super) fn discard(&self, value: Value, host_bytes: u64) {
        self.garbage_bytes.fetch_add(host_bytes, Ordering::Relaxed);
        lock(&self.queues).garbage.push((value, host_bytes));
    }

    pub(super) fn garbage_bytes(&self) -> u64 {
        self.garbage_bytes.load(Ordering::Acquire)
    }

    pub(super) fn drop_garbage(&self) {
        loop {
            let Some((value, bytes)) = lock(&self.queues).garbage.pop() else { return };
            drop(value);
            self.garbage_bytes.fetch_sub(bytes, Ordering::Release);
        }
    }

    /// Sleeps until no job is left, or for `timeout`.
    pub fn wait(&self, timeout: Duration) {
        self.job_queued.iter().for_each(Condvar::notify_one);
        let is_busy = |queues: &mut Queues| queues.running > 0 || queues.waiting.iter().any(|it| !it.is_empty());
        drop(self.job_finished.wait_timeout_while(lock(&self.queues), timeout, is_busy));
    }

    /// Does the most urgent job from start to end, on this thread. False if there was none.
    pub fn work(&self) -> bool {
        self.housekeep();
        let queued = {
            let mut queues = lock(&self.queues);
            let [to_read, to_decode] = queues.waiting.each_ref().map(|it| it.iter().map(|job| job.priority).max());
            queues.pop_most_urgent(if to_read > to_decode { Role::Reader } else { Role::Decoder })
        };
        let Some(queued) = queued else { return false };
        if let Some(fetched) = self.fetch(queued) {
            self.decode(fetched);
        }
        true
    }

    fn start_threads(self: &Arc<Self>, queues: &mut Queues) -> io::Result<()> {
        for role in [Role::Reader, Role::Decoder] {
            if self.options.workers > 0 && !queues.has_threads[role as usize] {
                self.spawn(role, 0)?;
                queues.has_threads[role as usize] = true;
            }
        }
        Ok(())
    }

    /// Each thread starts the next of its role, so that a frame starts only the first.
    fn spawn(self: &Arc<Self>, role: Role, number: usize) -> io::Result<()> {
        let own = self.clone();
        let run = move || {
            let count = match role {
                Role::Reader => own.options.workers,
                Role::Decoder => std::thread::available_parallelism().map_or(1, usize::from).min(own.options.workers),
            };
            if number + 1 < count {
                // Those that have started can do all the work.
                drop(own.spawn(role, number + 1));
            }
            own.serve(role, if number == 0 { PREFETCH_INTERVAL } else { IDLE_INTERVAL });
        };
        std::thread::Builder::new().name("timberline-load".into()).spawn(run).map(drop)
    }

    fn serve(&self, role: Role, interval: Duration) {
        loop {
            if matches!(role, Role::Reader) {
                self.housekeep();
            }
            let is_idle = |queues: &mut Queues| queues.waiting[role as usize].is_empty() && !queues.is_closed;
            let woken = self.job_queued[role as usize].wait_timeout_while(lock(&self.queues), interval, is_idle);
            let mut queues = woken.unwrap_or_else(PoisonError::into_inner).0;
            if queues.is_closed {
                return;
            }
            let Some(queued) = queues.pop_most_urgent(role) else { continue };
            let has_more = !queues.waiting[role as usize].is_empty();
            drop(queues);
            if has_more {
                self.job_queued[role as usize].notify_one();
            }
            match role {
                Role::Reader => self.fetch(queued).into_iter().for_each(|fetched| self.pass_to_decoders(fetched)),
                Role::Decoder => self.decode(queued),
            }
        }
    }

    fn housekeep(&self) {
        self.drop_garbage();
        self.watcher.poll(self.options.clock.now());
    }

    /// Reads a running job's files. `None` if that has ended the job.
    fn fetch(&self, queued: Queued) -> Option<Queued> {
        if queued.fetched.is_some() {
            return Some(queued);
        }
        match tracing::info_span!("read").in_scope(|| self.contain(|| self.watcher.files.fetch(&queued.job.files))) {
            Ok(files) => Some(Queued { fetched: Some(files), ..queued }),
            Err(error) => {
                self.finish(Finished { slot: queued.slot, outcome: Err(error), reloads: queued.job.reloads });
                None
            }
        }
    }

    fn pass_to_decoders(&self, fetched: Queued) {
        let mut queues = lock(&self.queues);
        queues.running -= 1;
        queues.waiting[Role::Decoder as usize].push(fetched);
        drop(queues);
        self.job_queued[Role::Decoder as usize].notify_one();
    }

    fn decode(&self, Queued { slot, job, fetched, .. }: Queued) {
        let decode = || (job.decode)(fetched.as_ref().unwrap_or(&self.watcher.files));
        let outcome = tracing::info_span!("load").in_scope(|| self.contain(decode));
        // The budget takes the files for gone once the job has ended.
        drop(fetched);
        self.finish(Finished { slot, outcome, reloads: job.reloads });
    }

    /// Turns a panic in a user's job or disk into an error, so that the item does not load for ever.
    fn contain<T>(&self, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        let panicked = |_| Err(self.watcher.files.failure(io::Error::other("a streaming job panicked")));
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked)
    }

    fn finish(&self, finished: Finished) {
        if matches!(&finished.outcome, Err(Error { cause: Cause::Io(_), .. })) {
            // A recompile removes files. Its index must be known first, so that they are not taken for faults.
            self.watcher.follow_index();
        }
        let mut queues = lock(&self.queues);
        queues.running -= 1;
        queues.finished.push(finished);
        drop(queues);
        self.job_finished.notify_all();
    }
}
