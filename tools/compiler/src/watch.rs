//! Compiles again whenever a source is saved.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use notify::{RecursiveMode, Watcher};

use crate::compile::compile_noting;
use crate::inputs::{Inputs, Stamp};
use crate::progress::{Progress, Reporter};
use crate::{CompileOptions, Report, Result};

/// Network drives and some containers send no events, so files are also looked at this often.
const POLL: Duration = Duration::from_millis(500);

/// A file must keep still this long, so that a save in several steps gives one compile.
const SETTLE: Duration = Duration::from_millis(80);

/// Compiles, and again whenever a file that the compile read or missed has changed, until `on_result` breaks.
///
/// A compile that fails is reported like any other, and leaves the last world in place.
pub fn watch(
    source: &Path,
    output: &Path,
    options: &CompileOptions,
    progress: &(dyn Fn(Progress<'_>) + Sync),
    mut on_result: impl FnMut(Result<Report>) -> ControlFlow<()>,
) {
    loop {
        let inputs = Inputs::default();
        inputs.note(source);
        if on_result(compile_noting(source, output, options, Reporter(progress), &inputs)).is_break() {
            return;
        }
        wait_for_change(&inputs.into_stamps());
    }
}

/// The stamps are from before each file was read, so a save during the compile counts.
fn wait_for_change(read: &BTreeMap<PathBuf, Stamp>) {
    let (sender, events) = mpsc::sync_channel(1);
    let wake = sender.clone();
    // Editors save by renaming over a file, so it is folders that are watched. Events only cut the wait short.
    let mut watcher = notify::recommended_watcher(move |_| _ = wake.try_send(()));
    if let Ok(watcher) = &mut watcher {
        let folders = read.keys().filter_map(|path| Some(std::path::absolute(path).ok()?.parent()?.to_owned()));
        for folder in folders.collect::<BTreeSet<_>>() {
            let _ = watcher.watch(&folder, RecursiveMode::NonRecursive);
        }
    }
    let stamps = || read.keys().map(|path| Stamp::of(path)).collect::<Vec<_>>();
    while stamps().iter().eq(read.values()) {
        let _ = events.recv_timeout(POLL);
    }
    loop {
        let before = stamps();
        std::thread::sleep(SETTLE);
        if stamps() == before {
            return;
        }
    }
}
