//! The commands that make the built-in world: `demo` and `new`.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::output::{Failure, Result, note, print};
use crate::progress::Progress;

fn write_sources(folder: &Path) -> Result<PathBuf> {
    let progress = Progress::new();
    progress.show("raising mountains and growing trees", 0, 0);
    Ok(timberline_demo::write_sources(folder)?)
}

#[derive(Args)]
pub struct New {
    /// A folder that is empty or not there yet
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl New {
    pub fn run(self) -> Result {
        // Hidden files, such as a fresh repository's, are in nobody's way.
        let shows = |entry: std::fs::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
        if self.folder.read_dir().is_ok_and(|entries| entries.flatten().any(shows)) {
            return Err(Failure::in_file(&self.folder, "the folder is not empty; name a new one"));
        }
        let manifest = write_sources(&self.folder)?;
        print(manifest.display())?;
        note(format_args!("Fly over it with: timberline view {}", manifest.display()));
        Ok(())
    }
}
