//! `verify`.

use std::path::PathBuf;

use clap::Args;
use indicatif::{DecimalBytes, HumanCount};
use serde_json::json;
use timberline_format::{Index, Survey};

use crate::cache::SourceArgs;
use crate::output::{Result, fail_on, print};
use crate::progress::Progress;

#[derive(Args)]
pub struct Verify {
    /// A compiled world, or a source to compile first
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
        let folder = if is_compiled { self.world.clone() } else { self.sources.compiled(&self.world)? };
        let (files, bytes, errors) = match Index::open(&folder) {
            Ok(index) => {
                let mut survey = Survey::new(&folder, &index);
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
