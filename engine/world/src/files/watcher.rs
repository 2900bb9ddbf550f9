//! Notices recompiles, and repairs of bad files.
//!
//! The methods that read the disk say so. They hold no lock meanwhile that the others take, so a frame can call those.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use timberline_format::{Cause, Error, Index};

use super::Files;
use crate::lock;

const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// The index as one compile left it.
#[derive(Clone)]
pub(crate) struct IndexVersion {
    pub index: Arc<Index>,
    /// How many recompiles were picked up before it.
    pub reloads: u64,
}

/// When a bad file is tried again.
#[derive(Clone, Copy, PartialEq)]
enum Retry {
    /// At the next poll, which also notes the file's version. Noting that after the failed read could miss a repair.
    NextPoll,
    WhenOtherThan(Option<u128>),
}

struct Findings {
    latest: IndexVersion,
    index_is_bad: bool,
    bad_files: BTreeMap<PathBuf, Retry>,
    /// Bad files that are worth another try.
    changed: Vec<PathBuf>,
    /// Errors that the host has not taken yet.
    faults: Vec<Error>,
    next_poll: Duration,
}

pub(crate) struct Watcher {
    pub files: Files,
    hot_reload: bool,
    /// The disk's version of the index file. It stays locked while the index is read.
    index_file: Mutex<Option<u128>>,
    findings: Mutex<Findings>,
}

impl Watcher {
    /// Reads the index.
    pub fn open(files: Files, hot_reload: bool, now: Duration) -> Result<Self, Error> {
        let index_file = Mutex::new(files.version(&files.index_path()));
        let findings = Mutex::new(Findings {
            latest: IndexVersion { index: Arc::new(files.index()?), reloads: 0 },
            index_is_bad: false,
            bad_files: BTreeMap::new(),
            changed: Vec::new(),
            faults: Vec::new(),
            next_poll: now + POLL_INTERVAL,
        });
        Ok(Self { files, hot_reload, index_file, findings })
    }

    /// The newest good index that has been read.
    pub fn latest(&self) -> IndexVersion {
        lock(&self.findings).latest.clone()
    }

    /// Reads the disk, at most four times a second, for a new index and for repairs.
    pub fn poll(&self, now: Duration) {
        let bad_files = {
            let mut findings = lock(&self.findings);
            if now < findings.next_poll {
                return;
            }
            findings.next_poll = now + POLL_INTERVAL;
            findings.bad_files.clone()
        };
        self.follow_index();
        for (path, before) in bad_files {
            let after = Retry::WhenOtherThan(self.files.version(&path));
            let mut findings = lock(&self.findings);
            if let Some(retry) = findings.bad_files.get_mut(&path).filter(|_| after != before) {
                *retry = after;
                findings.changed.push(path);
            }
        }
    }

    /// Reads the disk for a new index.
    pub fn follow_index(&self) {
        if !self.hot_reload {
            return;
        }
        let mut known = lock(&self.index_file);
        let version = self.files.version(&self.files.index_path());
        if std::mem::replace(&mut *known, version) == version {
            return;
        }
        let index = self.files.index();
        if index.as_ref().is_err_and(is_transient) {
            *known = None;
        }
        let mut findings = lock(&self.findings);
        let was_bad = std::mem::replace(&mut findings.index_is_bad, index.is_err());
        match index {
            Ok(index) if index != *findings.latest.index => {
                findings.latest = IndexVersion { index: Arc::new(index), reloads: findings.latest.reloads + 1 };
            }
            Err(error) if !was_bad => findings.faults.push(error),
            _ => {}
        }
    }

    /// Passes an error on to the host, unless its file is known to be bad, and watches that file.
    pub fn report(&self, error: Error) {
        let mut findings = lock(&self.findings);
        match findings.bad_files.get_mut(&error.path) {
            Some(retry) if is_transient(&error) => *retry = Retry::NextPoll,
            Some(_) => {}
            None => {
                findings.bad_files.insert(error.path.clone(), Retry::NextPoll);
                findings.faults.push(error);
            }
        }
    }

    /// Stops watching a file that has been read well again.
    pub fn report_repaired(&self, path: &Path) {
        lock(&self.findings).bad_files.remove(path);
    }

    pub fn take_changed(&self) -> Vec<PathBuf> {
        std::mem::take(&mut lock(&self.findings).changed)
    }

    pub fn take_faults(&self) -> Vec<Error> {
        std::mem::take(&mut lock(&self.findings).faults)
    }
}

/// True for an error, such as a network drive's, that can end while the file stays as it is.
fn is_transient(error: &Error) -> bool {
    matches!(&error.cause, Cause::Io(error) if error.kind() != io::ErrorKind::NotFound)
}
