//! The threads that touch the disk, so that no frame does: they run jobs, unmap files and watch for changes.

use std::any::Any;
use std::collections::BTreeMap;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use timberline_format::{Cause, CheckedFile, Error, FileKind, FileRef, Index};

use super::{Loaded, Priority};
use crate::{Disk, Options, lock};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// How often one idle worker looks for prefetches.
const GLANCE_INTERVAL: Duration = Duration::from_millis(25);

pub(super) type Value = Arc<dyn Any + Send + Sync>;
pub(super) type Job = Box<dyn FnOnce(&Files) -> Result<Loaded<Value>, Error> + Send>;

/// A world's files, as a job reads them.
pub struct Files {
    folder: PathBuf,
    disk: Arc<dyn Disk>,
}

impl Files {
    pub(crate) fn new(folder: &Path, options: &Options) -> Self {
        Self { folder: folder.to_owned(), disk: options.disk.clone() }
    }

    /// Reads a file, and checks its header and checksum.
    pub fn open(&self, file: &FileRef) -> Result<CheckedFile, Error> {
        let path = file.path(&self.folder);
        let bytes = self.disk.read(&path).map_err(|error| Error::new(&path, error))?;
        CheckedFile::named(path, bytes, file)
    }

    /// The error for a file that read well and does not agree with another.
    pub fn invalid(&self, file: &FileRef, what: &str) -> Error {
        Error::new(file.path(&self.folder), Cause::Invalid(what.to_owned()))
    }

    pub(crate) fn index_version(&self) -> Option<u128> {
        self.disk.version(&Index::path(&self.folder))
    }

    pub(crate) fn index(&self) -> Result<Index, Error> {
        let path = Index::path(&self.folder);
        let bytes = self.disk.read(&path).map_err(|error| Error::new(&path, error))?;
        Index::read(&CheckedFile::of_kind(path, bytes, FileKind::Index)?)
    }
}

pub(super) struct Queued {
    pub slot: u32,
    pub priority: Priority,
    pub job: Job,
}

pub(super) enum News {
    Done(u32, Result<Loaded<Value>, Error>),
    /// A bad file is worth another try.
    Changed(PathBuf),
    Index(Box<Result<Index, Error>>),
}

#[derive(Default)]
pub(super) struct Desk {
    pub jobs: Vec<Queued>,
    pub news: Vec<News>,
    /// Values to drop, with their host bytes.
    pub trash: Vec<(Value, u64)>,
    pub bad_files: BTreeMap<PathBuf, Retry>,
    running: usize,
    next_poll: Duration,
    closed: bool,
}

/// When a bad file is tried again.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Retry {
    /// At the next poll, which also notes its version. Noting that after the failed read could miss a repair.
    Once,
    WhenOtherThan(Option<u128>),
}

pub(crate) struct Workers {
    pub(crate) files: Files,
    pub(crate) options: Options,
    pub(super) desk: Mutex<Desk>,
    /// Of trash that has not been dropped yet.
    pub(super) trash_bytes: AtomicU64,
    index_version: Mutex<Option<u128>>,
    work_came: Condvar,
    news_came: Condvar,
    has_threads: AtomicBool,
}

impl Workers {
    /// The threads start with the first job, so a world that is only queried has none.
    pub(crate) fn new(files: Files, options: Options, index_version: Option<u128>) -> Arc<Self> {
        Arc::new(Self {
            files,
            desk: Mutex::new(Desk { next_poll: options.clock.now() + POLL_INTERVAL, ..Desk::default() }),
            options,
            trash_bytes: AtomicU64::new(0),
            index_version: Mutex::new(index_version),
            work_came: Condvar::new(),
            news_came: Condvar::new(),
            has_threads: AtomicBool::new(false),
        })
    }

    /// The threads are not joined, since one may be stuck in a read.
    pub(crate) fn close(&self) {
        lock(&self.desk).closed = true;
        self.work_came.notify_all();
    }

    /// Wakes one worker, which wakes the next if there is more to do. Prefetches are left for a worker to find: on a
    /// busy machine, a thread that a frame wakes may be given the frame's own core.
    pub(super) fn wake(self: &Arc<Self>, is_urgent: bool) {
        if self.options.workers == 0 || self.has_threads.swap(true, Ordering::Relaxed) {
            if is_urgent {
                self.work_came.notify_one();
            }
        } else if !self.spawn(self.options.workers) {
            // With no thread to be had, a slow frame is better than a world that never loads.
            self.has_threads.store(false, Ordering::Relaxed);
            while self.work() {}
        }
    }

    /// Each thread starts the next.
    fn spawn(self: &Arc<Self>, count: usize) -> bool {
        let own = self.clone();
        let serve = move || {
            if count > 1 {
                own.spawn(count - 1);
            }
            own.serve(if count == own.options.workers { GLANCE_INTERVAL } else { POLL_INTERVAL });
        };
        std::thread::Builder::new().name("timberline-load".into()).spawn(serve).is_ok()
    }

    pub(crate) fn wait(&self, timeout: Duration) {
        self.work_came.notify_one();
        let busy = |desk: &mut Desk| desk.running + desk.jobs.len() > 0;
        drop(self.news_came.wait_timeout_while(lock(&self.desk), timeout, busy));
    }

    fn serve(&self, nap: Duration) {
        loop {
            while self.work() {}
            let idle = |desk: &mut Desk| desk.jobs.is_empty() && !desk.closed;
            let woken = self.work_came.wait_timeout_while(lock(&self.desk), nap, idle);
            if woken.unwrap_or_else(PoisonError::into_inner).0.closed {
                return;
            }
        }
    }

    /// Does the chores that are due, and the most urgent job. False if there was no job.
    pub(crate) fn work(&self) -> bool {
        self.empty_trash();
        self.poll();
        let mut desk = lock(&self.desk);
        let best = (0..desk.jobs.len()).max_by_key(|&index| desk.jobs[index].priority);
        let Some(best) = best.filter(|_| !desk.closed) else { return false };
        let Queued { slot, job, .. } = desk.jobs.swap_remove(best);
        desk.running += 1;
        let more = !desk.jobs.is_empty();
        drop(desk);
        if more {
            self.work_came.notify_one();
        }

        let outcome = tracing::info_span!("load").in_scope(|| catch_unwind(AssertUnwindSafe(|| job(&self.files))));
        let panicked = |_| Err(Error::new(&self.files.folder, io::Error::other("a streaming job panicked")));
        let outcome = outcome.unwrap_or_else(panicked);
        if matches!(&outcome, Err(Error { cause: Cause::Io(_), .. })) {
            // A recompile removes files. News of it must come first, so that they are not taken for faults.
            self.poll_index();
        }
        let mut desk = lock(&self.desk);
        desk.running -= 1;
        desk.news.push(News::Done(slot, outcome));
        drop(desk);
        self.news_came.notify_all();
        true
    }

    pub(super) fn empty_trash(&self) {
        loop {
            let Some((value, bytes)) = lock(&self.desk).trash.pop() else { return };
            drop(value);
            self.trash_bytes.fetch_sub(bytes, Ordering::Release);
        }
    }

    fn poll(&self) {
        let (now, mut desk) = (self.options.clock.now(), lock(&self.desk));
        if now < desk.next_poll {
            return;
        }
        desk.next_poll = now + POLL_INTERVAL;
        let bad_files = desk.bad_files.clone();
        drop(desk);
        self.poll_index();
        for (path, before) in bad_files {
            let after = Retry::WhenOtherThan(self.files.disk.version(&path));
            let mut desk = lock(&self.desk);
            if let Some(retry) = desk.bad_files.get_mut(&path).filter(|_| after != before) {
                *retry = after;
                desk.news.push(News::Changed(path));
            }
        }
    }

    pub(super) fn poll_index(&self) {
        if !self.options.hot_reload {
            return;
        }
        let mut known = lock(&self.index_version);
        let version = self.files.index_version();
        if std::mem::replace(&mut *known, version) != version {
            let index = self.files.index();
            if index.as_ref().is_err_and(may_pass) {
                *known = None;
            }
            lock(&self.desk).news.push(News::Index(Box::new(index)));
        }
    }
}

/// True for an error, such as a network drive's, that can end while the file stays as it is.
pub(super) fn may_pass(error: &Error) -> bool {
    matches!(&error.cause, Cause::Io(error) if error.kind() != io::ErrorKind::NotFound)
}
