//! Opening sources, and where they are compiled to when the user names no folder.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};
use timberline::Options;
use timberline::http::{HttpDisk, HttpOptions, is_address};
use timberline::render::GpuOptions;
use timberline_compiler::{CompileOptions, Progress, Report, compile};
use timberline_format::Index;

use crate::error::{Error, Result};

/// `TIMBERLINE_CACHE`, or else `timberline` in the user's folder for caches.
pub fn folder() -> Result<PathBuf> {
    let named = env::var_os("TIMBERLINE_CACHE").filter(|value| !value.is_empty()).map(PathBuf::from);
    named
        .or_else(|| Some(dirs::cache_dir()?.join("timberline")))
        .ok_or_else(|| Error::Failed("there is no home folder to keep compiled worlds in; set TIMBERLINE_CACHE".into()))
}

/// True for what `compile` takes. A folder with a `world.toml` is a source, even if a world was compiled into it.
pub fn is_source(path: &Path) -> bool {
    path.is_file() || path.join("world.toml").is_file()
}

/// The server of a world that is named by its address.
pub fn server(world: &Path, cache_folder: Option<PathBuf>) -> Result<Option<HttpDisk>> {
    let mut options = HttpOptions::default();
    options.cache_folder = cache_folder;
    let disk = world.to_str().filter(|name| is_address(name)).map(|address| HttpDisk::new(address, options));
    disk.transpose().map_err(|error| Error::Failed(error.to_string()))
}

/// An entry of the cache that belongs to a source.
fn entry(kind: &str, source: &Path) -> Result<PathBuf> {
    let source = source.canonicalize().map_err(|error| Error::in_file(source, error))?;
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

/// How to compile a source that may also refer into the folders of `allow`.
pub fn compile_options(source: &Path, allow: &[PathBuf]) -> CompileOptions {
    let mut options = CompileOptions::default();
    options.allow = allow.to_vec();
    options.default_origin = remembered_origin(source);
    options
}

/// A report, as `compile --json` prints it.
pub fn report_json(report: &Report) -> Value {
    json!({
        "placements": report.placements,
        "skipped_rows": report.skipped_rows,
        "cells": report.cells,
        "far_cells": report.far_cells,
        "cells_written": report.cells_written,
        "assets_baked": report.assets_baked,
        "warnings": report.warnings,
    })
}

/// The text of a `world.toml` with the tables and keys of a JSON object.
pub fn manifest_of(json: &str) -> Result<String> {
    toml::to_string(&serde_json::from_str::<toml::Table>(json)?).map_err(|error| Error::Usage(error.to_string()))
}

/// The folder of a compiled world, of an address, or of what a source compiles to, on the disk that `options` then have.
/// With it come the compiler's warnings.
pub fn locate(
    path: &Path,
    allow: &[PathBuf],
    options: &mut Options,
    progress: &(dyn Fn(Progress<'_>) + Sync),
) -> Result<(PathBuf, Vec<String>)> {
    if let Some(disk) = server(path, folder().ok().map(|folder| folder.join("fetched")))? {
        disk.apply(options);
        return Ok((disk.folder(), Vec::new()));
    } else if !path.exists() {
        return Err(Error::in_file(path, "there is no such file or folder"));
    } else if !is_source(path) {
        return Ok((path.to_owned(), Vec::new()));
    }
    let world = world_for(path)?;
    let report = compile(path, &world, &compile_options(path, allow), progress)?;
    remember_origin(path, &report);
    Ok((world, report.warnings))
}

/// For the best device, with its pipelines kept in the cache.
pub fn gpu_options(validates: bool) -> GpuOptions {
    let mut options = GpuOptions::validating(validates);
    let folder = folder().ok().filter(|folder| fs::create_dir_all(folder).is_ok());
    options.pipeline_cache = folder.map(|folder| folder.join("pipelines"));
    options
}
