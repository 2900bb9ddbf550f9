//! `verify`.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use indicatif::{DecimalBytes, HumanCount};
use serde_json::json;
use timberline::Options;
use timberline::stream::Files;
use timberline_format::Index;
use timberline_session::cache::server;

use crate::args::SourceArgs;
use crate::output::{Result, fail_on, print};
use crate::progress::Progress;

#[derive(Args)]
pub struct Verify {
    /// A compiled world, its http(s) address, or a source to compile first
    world: PathBuf,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sources: SourceArgs,
}

impl Verify {
    pub fn run(self) -> Result {
        // A folder may hold both a source and a world. Compiling the source would hide damage to the world.
        let is_compiled = Index::path(&self.world).exists();
        // It is the server's copies that are to be checked, so none are taken from the cache.
        let files = match server(&self.world, None)? {
            Some(disk) => Files::new(&disk.folder(), Arc::new(disk)),
            None if is_compiled => Files::new(&self.world, Options::default().disk),
            None => self.sources.files(&self.world)?,
        };
        let (files, bytes, errors) = match files.open_index().and_then(|file| Index::read(&file)) {
            Ok(index) => {
                let mut survey = files.survey(&index);
                let progress = Progress::new();
                let total = survey.bytes();
                let mut done = 0;
                survey.verify(|bytes| {
                    done += bytes;
                    progress.show("checking files", done, total);
                });
                (survey.files.len() as u64 + 1, total, survey.errors)
            }
            Err(error) => (1, 0, vec![error]),
        };
        if self.json {
            let bad = errors
                .iter()
                .map(|error| json!({ "file": error.path.to_string_lossy(), "cause": error.cause.to_string() }));
            print(json!({ "files": files, "bytes": bytes, "damaged": bad.collect::<Vec<_>>() }))?;
        } else if errors.is_empty() {
            print(format_args!(
                "{}: all {} files are sound ({})",
                self.world.display(),
                HumanCount(files),
                DecimalBytes(bytes)
            ))?;
        }
        fail_on(&errors, "so the world is not whole; compiling it again mends it")
    }
}
