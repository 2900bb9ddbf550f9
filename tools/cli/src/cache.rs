//! Sources on the command line: their flags, and where they are compiled to when the user names no folder.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use clap::Args;
use timberline::http::{HttpDisk, HttpOptions, is_address};
use timberline::stream::Files;
use timberline::{Options, World};
use timberline_compiler::{CompileOptions, Report, compile};
use timberline_format::Index;

use crate::output::{Failure, Result, warn};
use crate::progress::Progress;

/// `TIMBERLINE_CACHE`, or else `timberline` in the user's folder for caches.
pub fn folder() -> Result<PathBuf> {
    let named = env::var_os("TIMBERLINE_CACHE").filter(|value| !value.is_empty()).map(PathBuf::from);
    named.or_else(|| Some(dirs::cache_dir()?.join("timberline"))).ok_or_else(|| {
        Failure::Error("there is no home folder to keep compiled worlds in; set TIMBERLINE_CACHE".into())
    })
}

/// True for what `compile` takes. A folder with a `world.toml` is a source, even if a world was compiled into it.
pub fn is_source(path: &Path) -> bool {
    path.is_file() || path.join("world.toml").is_file()
}

/// The server of a world that is named by its address.
pub fn server(world: &Path, cache_folder: Option<PathBuf>) -> Result<Option<HttpDisk>> {
    let mut options = HttpOptions::default();
    options.cache_folder = cache_folder;
    Ok(world.to_str().filter(|name| is_address(name)).map(|address| HttpDisk::new(address, options)).transpose()?)
}

/// An entry of the cache that belongs to a source.
fn entry(kind: &str, source: &Path) -> Result<PathBuf> {
    let source = source.canonicalize().map_err(|error| Failure::in_file(source, error))?;
    let mut hasher = DefaultHasher::new();
    source.hash(&mut hasher);
    Ok(folder()?.join(kind).join(format!("{:016x}", hasher.finish())))
}

/// The folder that a source is compiled into. It stays the same, so that only what has changed is compiled again.
pub fn world_for(source: &Path) -> Result<PathBuf> {
    entry("worlds", source)
}

fn manifest(source: &Path) -> PathBuf {
    if source.is_dir() { source.join("world.toml") } else { source.to_owned() }
}

/// The origin that was last chosen for a source on this machine, whatever folder it was compiled into.
fn remembered_origin(source: &Path) -> Option<[f64; 2]> {
    let noted = || serde_json::from_slice(&fs::read(entry("origins", &manifest(source)).ok()?).ok()?).ok();
    noted().or_else(|| Index::open(&world_for(source).ok()?).ok()?.description.settings.origin_deg)
}

/// Notes the origin that a compile chose. The world itself keeps it too, so a cache that cannot be written is no error.
pub fn remember_origin(source: &Path, report: &Report) {
    if let (Some(origin), Ok(file)) = (report.default_origin, entry("origins", &manifest(source))) {
        let _ = fs::create_dir_all(file.with_file_name("")).and_then(|()| fs::write(file, format!("{origin:?}")));
    }
}

/// The flags of every command that compiles.
#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Sources")]
pub struct SourceArgs {
    /// A further folder that models may refer to; repeatable
    #[arg(long, value_name = "DIR")]
    allow: Vec<PathBuf>,
}

impl SourceArgs {
    pub fn options(&self, source: &Path) -> CompileOptions {
        let mut options = CompileOptions::default();
        options.allow.clone_from(&self.allow);
        options.default_origin = remembered_origin(source);
        options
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
        if let Some(disk) = server(path, folder().ok().map(|folder| folder.join("fetched")))? {
            disk.apply(options);
            return Ok(disk.folder());
        } else if !path.exists() {
            return Err(Failure::in_file(path, "there is no such file or folder"));
        } else if !is_source(path) {
            return Ok(path.to_owned());
        }
        let world = world_for(path)?;
        let report = compile(path, &world, &self.options(path), &Progress::new().of_compiler())?;
        remember_origin(path, &report);
        report.warnings.iter().for_each(warn);
        Ok(world)
    }
}
