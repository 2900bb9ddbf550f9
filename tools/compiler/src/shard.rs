//! Compiles in shards, for build farms.
//!
//! Every shard reads all the sources, since a row's GUID can depend on any row before it, and writes the cells of its own
//! squares with a list of them. The merge adds the far cells and the index.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use timberline_format::{CheckedFile, EncodedFile, read_bytes};

use crate::compile::{Draft, build_world};
use crate::error::{bail, quoted};
use crate::inputs::Inputs;
use crate::output::{Kept, Recipe, Record, Store};
use crate::progress::{Progress, Reporter};
use crate::{CompileOptions, Error, Report, Result};

const FOLDER: &str = "shards";

/// One of several parts of a compile. It is written `K/N`, with K from 1 to N.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: u32,
    count: u32,
}

#[derive(Serialize, Deserialize)]
struct List {
    number: u32,
    count: u32,
    /// Of the content of the sources.
    fingerprint: u128,
    draft: Draft,
    kept: Kept,
}

impl Shard {
    /// `None` unless `number` is from 1 to `count`.
    pub fn new(number: u32, count: u32) -> Option<Self> {
        (1..=count).contains(&number).then_some(Self { number, count })
    }

    pub(crate) fn owns(self, hash: u64) -> bool {
        hash % u64::from(self.count) + 1 == u64::from(self.number)
    }

    pub(crate) fn write(self, store: &Store, draft: &Draft, inputs: &Inputs) -> Result<()> {
        let Self { number, count } = self;
        let list = List { number, count, fingerprint: inputs.fingerprint(), draft: draft.clone(), kept: store.kept() };
        store.write(&store.path().join(FOLDER).join(format!("{number}-of-{count}.shard")), &list.to_record())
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

/// Joins shards into the world that one compile would have given, byte for byte.
///
/// `shards` are the folders that they were compiled into; with none, that is `output` itself. Every shard must be there,
/// and all must come from the same sources. Of the options, only `jobs` applies.
pub fn merge(
    shards: &[PathBuf],
    output: &Path,
    options: &CompileOptions,
    progress: &(dyn Fn(Progress<'_>) + Sync),
) -> Result<Report> {
    let folders = if shards.is_empty() { &[output.to_owned()] } else { shards };
    // Once before the lock, so that a mistyped folder is not created.
    lists(folders)?;
    build_world(output, options, Reporter(progress), |store| {
        let mut lists = lists(folders)?;
        let stage = Reporter(progress)
            .stage("merging shards", lists.iter().map(|(_, list)| list.kept.files.len() as u64).sum());
        let mut cells = Vec::new();
        for (folder, list) in &mut lists {
            list.kept.files.par_iter().try_for_each(|file| {
                let path = file.path(folder);
                let bytes = read_bytes(&path).map_err(|cause| Error::io("read the file", &path, cause))?;
                CheckedFile::named(path, bytes.clone(), file)?;
                store.put(&EncodedFile { file: *file, bytes }).map(|_| stage.advance(1))
            })?;
            for recipe in list.kept.recipes.iter().copied().map(Recipe) {
                // The world is whole without its cache.
                if let Ok(entry) = std::fs::read(recipe.path(folder)) {
                    store.write(&recipe.path(output), &entry)?;
                }
            }
            store.keep(std::mem::take(&mut list.kept));
            cells.append(&mut list.draft.cells);
        }
        Ok(Draft { cells, ..lists.swap_remove(0).1.draft })
    })
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder.join(FOLDER)).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "shard")).collect();
    paths.sort();
    paths
}

/// Removes a folder's shard lists, which a new world makes stale.
pub(crate) fn remove_lists(folder: &Path) {
    for path in files(folder).into_iter().filter(|path| List::read_record(path).is_some()) {
        let _ = std::fs::remove_file(path);
        let _ = std::fs::remove_dir(folder.join(FOLDER));
    }
}

/// One list for each shard, with its folder.
fn lists(folders: &[PathBuf]) -> Result<Vec<(&Path, List)>> {
    let mut lists = BTreeMap::<u32, (&Path, List)>::new();
    for folder in folders {
        let paths = files(folder);
        if paths.is_empty() {
            return Err(Error::new("there are no shards here")
                .in_file(folder)
                .with_hint("compile them with --shard K/N"));
        }
        for path in paths {
            let list =
                List::read_record(&path).ok_or_else(|| Error::new("the shard's list is damaged").in_file(&path))?;
            if let Some((_, first)) = lists.values().next() {
                let differs = |what| {
                    let error = Error::new(format!("this shard and shard {}/{} {what}", first.number, first.count));
                    Err(error.in_file(&path).with_hint("remove the stale one, or compile it again"))
                };
                if first.count != list.count {
                    return differs("split the world differently");
                } else if first.fingerprint != list.fingerprint || first.draft.description != list.draft.description {
                    return differs("were compiled from different sources");
                }
            }
            lists.insert(list.number, (folder, list));
        }
    }
    let count = lists.values().next().map_or(1, |(_, list)| list.count);
    if let Some(missing) = (1..=count).find(|number| !lists.contains_key(number)) {
        bail!("shard {missing}/{count} is missing; {} of the {count} are there", lists.len());
    }
    Ok(lists.into_values().collect())
}
