//! The commands that make the built-in world: `demo` and `new`.

use std::path::{Path, PathBuf};

use clap::Args;
use timberline::app;
use timberline::render::{BufferKind, Quality};
use timberline_session::cache;

use crate::output::{Failure, Result, note, print};
use crate::picture;
use crate::progress::Progress;
use crate::stage::StageArgs;

fn write_sources(folder: &Path) -> Result<PathBuf> {
    Ok(Progress::during("raising mountains and growing trees", || timberline_demo::write_sources(folder))?)
}

/// `demo.png`, or a numbered name if that is a file of the user's own.
fn picture_file() -> PathBuf {
    let numbered = (1..).map(|number: u64| format!("demo-{number}.png"));
    let mut names = std::iter::once("demo.png".to_owned()).chain(numbered).map(PathBuf::from);
    names.find(|name| name.symlink_metadata().is_err() || picture::is_our_png(name)).unwrap_or_default()
}

#[derive(Args)]
pub struct Demo {
    #[command(flatten)]
    pub stage: StageArgs,
}

impl Demo {
    pub fn run(self) -> Result {
        // Made anew each time, which takes seconds. The compiler then finds that nothing has changed.
        let manifest = write_sources(&cache::folder()?.join("worlds/demo-sources"))?;
        let mut stage = self.stage.open(&manifest, false)?;
        let size_px = self.stage.camera.size;
        match stage.view(super::view::host(&manifest, size_px).1) {
            Err(app::Error::NoWindow(_)) => {
                note("There is no display, so here is a picture instead.");
                // A software driver flies at low quality, but has the time to do better for one picture.
                if stage.lighting.gpu().info().is_cpu && stage.lighting.settings.quality.is_none() {
                    let settings = &mut stage.lighting.settings;
                    settings.quality = Some(Quality::Medium);
                    settings.samples = settings.samples.or(Some(4));
                }
                stage.render(size_px, BufferKind::Color, &picture_file(), false)
            }
            flown => Ok(flown?),
        }
    }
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
        let is_in_use = match self.folder.read_dir() {
            Ok(entries) => entries.flatten().any(shows),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => false,
            Err(error) => return Err(Failure::in_file(&self.folder, error)),
        };
        if is_in_use {
            return Err(Failure::in_file(&self.folder, "the folder is not empty; name a new one"));
        }
        let manifest = write_sources(&self.folder)?;
        print(manifest.display())?;
        note(format_args!("Fly over it with: timberline view {}", manifest.display()));
        Ok(())
    }
}
