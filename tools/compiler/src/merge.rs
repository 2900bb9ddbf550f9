//! Joins the shards of a compile, for build farms.
//!
//! Every shard reads all the sources, since a row's GUID can depend on any row before it, and writes the cells of its own
//! squares with a list of them. The merge adds the far cells and the index.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use timberline_format::{CheckedFile, EncodedFile, read_bytes};

use crate::build::{Draft, build_world};
use crate::error::bail;
use crate::options::{CompileOptions, Report};
use crate::output::{Recipe, Record};
use crate::progress::{Progress, Reporter};
use crate::shard::list_files;
use crate::shard_list::ShardList;
use crate::{Error, Result};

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

/// One list for each shard, with its folder.
fn lists(folders: &[PathBuf]) -> Result<Vec<(&Path, ShardList)>> {
    let mut lists = BTreeMap::<u32, (&Path, ShardList)>::new();
    for folder in folders {
        let paths = list_files(folder);
        if paths.is_empty() {
            return Err(Error::new("there are no shards here")
                .in_file(folder)
                .with_hint("compile them with --shard K/N"));
        }
        for path in paths {
            let list = ShardList::read_record(&path)
                .ok_or_else(|| Error::new("the shard's list is damaged").in_file(&path))?;
            if let Some((_, first)) = lists.values().next() {
                let differs = |what| {
                    let error = Error::new(format!("this shard and shard {}/{} {what}", first.number, first.count));
                    Err(error.in_file(&path).with_hint("remove the stale one, or compile it again"))
                };
                if first.count != list.count {
                    return differs("split the world differently");
                } else if first.fingerprint == list.fingerprint
                    && first.draft.default_origin != list.draft.default_origin
                {
                    let error = Error::new("the shards chose different origins").in_file(&path);
                    return Err(error.with_hint("give `origin` under [world], and compile them again"));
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
