//! The commands that make the built-in world: `demo` and `new`.

use std::path::{Path, PathBuf};

use clap::Args;
use timberline::app;
use timberline::render::{BufferKind, Quality};

use crate::cache;
use crate::output::{Failure, Result, note, print};
use crate::progress::Progress;
use crate::stage::StageArgs;

fn write_sources(folder: &Path) -> Result<PathBuf> {
    Ok(Progress::during("raising mountains and growing trees", || timberline_demo::write_sources(folder))?)
}

#[derive(Args)]
pub struct Demo {
    #[command(flatten)]
    stage: StageArgs,
}

impl Demo {
    pub fn run(self) -> Result {
        // Made anew each time, which takes seconds. The compiler then finds that nothing has changed.
        let manifest = write_sources(&cache::folder()?.join("demo"))?;
        let (mut stage, size_px) = (self.stage.open(&manifest, false)?, self.stage.camera.size);
        match stage.view(super::view::host(&manifest, size_px).1) {
            Err(app::Error::NoWindow(_)) => {
                note("There is no display, so here is a picture instead.");
                // A software driver flies at low quality, but has the time to do better for one picture.
                if stage.lighting.gpu().info().is_cpu && stage.lighting.settings.quality.is_none() {
                    let settings = &mut stage.lighting.settings;
                    (settings.quality, settings.samples) = (Some(Quality::Medium), settings.samples.or(Some(4)));
                }
                stage.render(size_px, BufferKind::Color, Path::new("demo.png"), false)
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
        if self.folder.read_dir().is_ok_and(|entries| entries.flatten().any(shows)) {
            return Err(Failure::in_file(&self.folder, "the folder is not empty; name a new one"));
        }
        let manifest = write_sources(&self.folder)?;
        print(manifest.display())?;
        note(format_args!("Fly over it with: timberline view {}", manifest.display()));
        Ok(())
    }
}
