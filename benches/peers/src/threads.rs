//! The CPU time of an engine's own threads, without the driver's. Names cannot tell them apart, since a thread inherits its
//! maker's.

use std::collections::BTreeSet;
use std::fs;
use std::sync::Mutex;

static OWN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

fn all() -> BTreeSet<String> {
    let tasks = fs::read_dir("/proc/self/task").expect("Linux");
    tasks.flatten().map(|task| task.file_name().to_string_lossy().into_owned()).collect()
}

/// Counts the calling thread as the engine's.
pub fn enrol() {
    let link = fs::read_link("/proc/thread-self").expect("Linux");
    OWN.lock().unwrap().extend(link.file_name().map(|id| id.to_string_lossy().into_owned()));
}

/// Counts the threads that `start` starts as the engine's.
pub fn enrol_started_by<T>(start: impl FnOnce() -> T) -> T {
    let (before, result) = (all(), start());
    OWN.lock().unwrap().extend(all().difference(&before).cloned());
    result
}

pub fn own_cpu_ms() -> f64 {
    let cpu_ns = |id: &String| {
        let line = fs::read_to_string(format!("/proc/self/task/{id}/schedstat")).ok()?;
        line.split(' ').next()?.parse::<f64>().ok()
    };
    OWN.lock().unwrap().iter().filter_map(cpu_ns).sum::<f64>() / 1e6
}

pub fn peak_process_bytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().strip_suffix(" kB")?;
    kilobytes.parse::<u64>().ok().map(|kilobytes| kilobytes * 1024)
}
