//! The flags of every command that compiles.

use std::path::{Path, PathBuf};

use clap::Args;
use timberline::stream::Files;
use timberline::{Options, World};
use timberline_compiler::CompileOptions;
use timberline_session::cache;

use crate::output::{Result, warn};
use crate::progress::Progress;

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Sources")]
pub struct SourceArgs {
    /// A further folder that models may refer to; repeatable
    #[arg(long, value_name = "DIR")]
    allow: Vec<PathBuf>,
}

impl SourceArgs {
    pub fn options(&self, source: &Path) -> CompileOptions {
        cache::compile_options(source, &self.allow)
    }

    /// Opens a compiled world, an address, or what a source compiles to.
    pub fn open(&self, path: &Path, mut options: Options) -> Result<World> {
        let folder = self.locate(path, &mut options)?;
        Ok(World::open_with(folder, options)?)
    }

    /// The files of the same.
    pub fn files(&self, path: &Path) -> Result<Files> {
        let mut options = Options::default();
        let folder = self.locate(path, &mut options)?;
        Ok(Files::new(&folder, options.disk))
    }

    /// The folder of the same, on the disk that `options` then have.
    pub fn locate(&self, path: &Path, options: &mut Options) -> Result<PathBuf> {
        let (folder, warnings) = cache::locate(path, &self.allow, options, &Progress::new().of_compiler())?;
        warnings.iter().for_each(warn);
        Ok(folder)
    }
}
