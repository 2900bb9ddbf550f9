//! One share of a compile, and where its list lies.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::error::quoted;
use crate::output::is_record;
use crate::{Error, Result};

const FOLDER: &str = "shards";

/// One of several parts of a compile. It is written `K/N`, with K from 1 to N.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub(crate) number: u32,
    pub(crate) count: u32,
}

impl Shard {
    /// `None` unless `number` is from 1 to `count`.
    pub fn new(number: u32, count: u32) -> Option<Self> {
        (1..=count).contains(&number).then_some(Self { number, count })
    }

    pub(crate) fn list_file(self, folder: &Path) -> PathBuf {
        folder.join(FOLDER).join(format!("{}-of-{}.shard", self.number, self.count))
    }

    pub(crate) fn owns(self, hash: u64) -> bool {
        hash % u64::from(self.count) + 1 == u64::from(self.number)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let shard =
            text.split_once('/').and_then(|(number, count)| Self::new(number.parse().ok()?, count.parse().ok()?));
        shard.ok_or_else(|| Error::new(format!("{} is not a shard: write K/N, with K from 1 to N", quoted(text))))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

/// The lists of the shards that were compiled into a folder.
pub(crate) fn list_files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder.join(FOLDER)).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "shard")).collect();
    paths.sort();
    paths
}

/// Removes a folder's shard lists, which a new world makes stale.
pub(crate) fn remove_lists(folder: &Path) {
    for path in list_files(folder).into_iter().filter(|path| is_record(path)) {
        let _ = std::fs::remove_file(path);
        let _ = std::fs::remove_dir(folder.join(FOLDER));
    }
}
