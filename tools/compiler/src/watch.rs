//! Compiles again whenever a source is saved.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use notify::event::ModifyKind;
use notify::{Event, EventKind, RecursiveMode, Watcher};
use timberline_import::Stamp;

use crate::compile::{compile_recording, inputs_of};
use crate::options::{CompileOptions, Report};
use crate::progress::{Progress, Reporter};
use crate::{Error, Result};

/// The files must stay unchanged for this long, so that a save in several steps gives one compile.
const DEBOUNCE: Duration = Duration::from_millis(80);

/// Compiles, and again whenever a file that the compile read or missed has changed, until `on_result` breaks.
///
/// A compile that fails is reported like any other, and leaves the last world in place. This function fails only if the
/// system cannot watch the files.
pub fn watch(
    source: &Path,
    output: &Path,
    options: &CompileOptions,
    progress: &(dyn Fn(Progress<'_>) + Sync),
    mut on_result: impl FnMut(Result<Report>) -> ControlFlow<()>,
) -> Result<()> {
    loop {
        let inputs = inputs_of(source, options)?;
        if on_result(compile_recording(source, output, options, Reporter(progress), &inputs)).is_break() {
            return Ok(());
        }
        wait_for_change(&inputs.stamps())
            .map_err(|cause| Error::new(format!("cannot watch for changes: {cause}")).in_file(source))?;
    }
}

/// The nearest folder above `path` that exists, with links resolved, and the entry of it that leads to `path`.
fn watched_entry(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    path.ancestors().find_map(|entry| Some(entry.parent()?.canonicalize().ok()?.join(entry.file_name()?)))
}

/// The stamps are from before each file was read, so a save during the compile counts.
fn wait_for_change(stamps: &BTreeMap<PathBuf, Stamp>) -> notify::Result<()> {
    // Editors save by renaming over a file, so it is folders that are watched: a link's own, and its target's.
    let entries: BTreeSet<_> =
        stamps.keys().flat_map(|path| [watched_entry(path), path.canonicalize().ok()]).flatten().collect();
    let folders: BTreeSet<_> = entries.iter().filter_map(|entry| entry.parent()).collect();
    let (sender, events) = mpsc::channel::<notify::Result<Event>>();
    let mut watcher = notify::recommended_watcher(sender)?;
    folders.iter().try_for_each(|folder| watcher.watch(folder, RecursiveMode::NonRecursive))?;

    let current = || stamps.keys().map(|path| Stamp::of(path)).collect::<Vec<_>>();
    while current().iter().eq(stamps.values()) {
        let event = events.recv().expect("the watcher holds the sender")?;
        // A stamp misses a write within one tick of the file system's clock, and a folder that was made or replaced.
        let is_write = !matches!(event.kind, EventKind::Access(_) | EventKind::Modify(ModifyKind::Metadata(_)));
        let is_ours = |path: &PathBuf| entries.contains(path) || folders.contains(path.as_path()) && !path.exists();
        if is_write && event.paths.iter().any(is_ours) {
            break;
        }
    }
    loop {
        let before = current();
        std::thread::sleep(DEBOUNCE);
        if current() == before {
            return Ok(());
        }
    }
}
