//! Where sources are compiled to when the user names no folder.

use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use timberline_compiler::{CompileOptions, compile};
use timberline_format::Index;

use crate::output::{Failure, Result, warn};
use crate::progress::Progress;

/// `TIMBERLINE_CACHE`, or else `timberline` in the user's folder for caches.
pub fn folder() -> Result<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let in_home = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    let caches =
        || variable("XDG_CACHE_HOME").or(variable("LOCALAPPDATA")).or(env::home_dir().map(|home| home.join(in_home)));
    variable("TIMBERLINE_CACHE").or_else(|| Some(caches()?.join("timberline"))).ok_or_else(|| {
        Failure::Error("there is no home folder to keep compiled worlds in; set TIMBERLINE_CACHE".into())
    })
}

/// True for what `compile` takes, and false for what it makes.
pub fn is_source(path: &Path) -> bool {
    path.is_file() || !Index::path(path).exists() && path.join("world.toml").is_file()
}

/// The folder that a source is compiled into. It stays the same, so that only what has changed is compiled again.
pub fn world_for(source: &Path) -> Result<PathBuf> {
    let source = source.canonicalize().map_err(|error| Failure::in_file(source, error))?;
    let mut hasher = DefaultHasher::new();
    source.hash(&mut hasher);
    Ok(folder()?.join("worlds").join(format!("{:016x}", hasher.finish())))
}

/// The folder of a compiled world: `path` itself, or what that source compiles to.
pub fn compiled(path: &Path) -> Result<PathBuf> {
    if !path.exists() {
        return Err(Failure::in_file(path, "there is no such file or folder"));
    } else if !is_source(path) {
        return Ok(path.to_owned());
    }
    let world = world_for(path)?;
    let report = compile(path, &world, &CompileOptions::default(), &Progress::new().of_compiler())?;
    report.warnings.iter().for_each(warn);
    Ok(world)
}
