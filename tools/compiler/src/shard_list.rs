//! What a shard leaves for the merge.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use timberline_import::Inputs;
use xxhash_rust::xxh3::Xxh3;

use crate::build::Draft;
use crate::output::{Kept, Record, Store};
use crate::shard::Shard;
use crate::{Error, Result};

#[derive(Serialize, Deserialize)]
pub(crate) struct ShardList {
    pub number: u32,
    pub count: u32,
    /// Of the content of the sources.
    pub fingerprint: u128,
    pub draft: Draft,
    pub kept: Kept,
}

impl ShardList {
    pub fn write(store: &Store, shard: Shard, draft: &Draft, manifest: &Path, inputs: &Inputs) -> Result<()> {
        let files = inputs.files();
        let warnings = draft.warnings.iter().map(|warning| portable(warning, manifest, &files)).collect();
        let list = Self {
            number: shard.number,
            count: shard.count,
            fingerprint: files.iter().filter_map(|file| content_hash(file)).fold(0, u128::wrapping_add),
            draft: Draft { warnings, ..draft.clone() },
            kept: store.kept(),
        };
        store.publish(&shard.list_file(store.path()), &list.to_record())
    }
}

/// A warning whose file is named relative to the manifest, or by its name alone, so that no path of this machine is stored.
fn portable(warning: &str, manifest: &Path, files: &[PathBuf]) -> String {
    let shortened = files.iter().find_map(|file| {
        let cause = warning.strip_prefix(&Error::new("").in_file(file).to_warning())?;
        let relative = file.strip_prefix(manifest.parent()?).ok().filter(|relative| relative.is_relative());
        Some(Error::new(cause).in_file(relative.or(file.file_name().map(Path::new))?).to_warning())
    });
    shortened.unwrap_or_else(|| warning.to_owned())
}

fn content_hash(path: &Path) -> Option<u128> {
    let mut file = BufReader::new(File::open(path).ok()?);
    let mut hash = Xxh3::new();
    while let Ok(bytes @ [_, ..]) = file.fill_buf() {
        let length = bytes.len();
        hash.update(bytes);
        file.consume(length);
    }
    Some(hash.digest128())
}
