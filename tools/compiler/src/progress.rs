//! How far a compile has come.

use std::sync::atomic::{AtomicU64, Ordering};

/// How far a compile has come. It is reported from any thread.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// What is being done, such as "baking models".
    pub stage: &'a str,
    /// How much of it is done, in the stage's own units.
    pub done: u64,
    /// How much there is; 0 if that is not known.
    pub total: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Reporter<'a>(pub &'a (dyn Fn(Progress<'_>) + Sync));

impl<'a> Reporter<'a> {
    pub fn stage(self, name: &'a str, total: u64) -> Stage<'a> {
        let stage = Stage { reporter: self, name, done: AtomicU64::new(0), total };
        stage.advance(0);
        stage
    }
}

pub(crate) struct Stage<'a> {
    reporter: Reporter<'a>,
    name: &'a str,
    done: AtomicU64,
    total: u64,
}

impl Stage<'_> {
    pub fn advance(&self, step: u64) {
        let done = (self.done.fetch_add(step, Ordering::Relaxed) + step).min(self.total);
        (self.reporter.0)(Progress { stage: self.name, done, total: self.total });
    }
}
