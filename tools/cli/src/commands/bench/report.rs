//! What a run measured, as JSON and as text.

use std::time::Duration;

use indicatif::{DecimalBytes, HumanCount};
use serde::Serialize;
use serde_json::{Value, json};
use timberline::{Stats, render};

use crate::output::escaped;

pub struct Sample {
    /// The CPU time of the frame's thread.
    pub cpu: Duration,
    pub wall: Duration,
    pub visible: u64,
    pub streaming: Stats,
}

pub struct Report {
    /// At least one.
    pub samples: Vec<Sample>,
    pub open: Duration,
    /// From then until the first picture was whole.
    pub first_load: Duration,
    /// The wall time of the timed frames and the pauses between them.
    pub duration: Duration,
    pub first_cell_loads: u64,
    pub cell_loads: u64,
    pub flight_bytes: u64,
    pub streaming: Stats,
    pub budget_bytes: Option<u64>,
    pub rendering: Option<render::Stats>,
}

#[derive(Serialize)]
struct Spread {
    median: f64,
    p90: f64,
    p99: f64,
    max: f64,
}

pub fn ms(duration: Duration) -> f64 {
    duration.as_nanos() as f64 / 1e6
}

/// The most physical memory that the process has had, mapped files included. Only Linux says.
fn peak_process_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().strip_suffix(" kB")?;
    kilobytes.parse::<u64>().ok().map(|kilobytes| kilobytes * 1024)
}

impl Report {
    /// By nearest rank.
    fn spread(&self, time: fn(&Sample) -> Duration) -> Spread {
        let mut times: Vec<_> = self.samples.iter().map(time).collect();
        times.sort();
        let [median, p90, p99, max] =
            [50, 90, 99, 100].map(|percent| ms(times[(times.len() * percent).div_ceil(100) - 1]));
        Spread { median, p90, p99, max }
    }

    fn visible_mean(&self) -> f64 {
        self.samples.iter().map(|sample| sample.visible as f64).sum::<f64>() / self.samples.len() as f64
    }

    fn most_shed(&self) -> u32 {
        self.samples.iter().map(|sample| sample.streaming.shed).max().unwrap_or(0)
    }

    fn per_second(&self, count: u64) -> f64 {
        count as f64 / self.duration.as_secs_f64()
    }

    pub fn json(&self) -> Value {
        let rendering = self.rendering.as_ref();
        let passes = rendering.map(|it| it.passes.iter().map(|pass| json!({ "name": pass.name, "ms": pass.gpu_ms })));
        json!({
            "frames": self.samples.len(),
            "open_ms": ms(self.open),
            "first_load_ms": ms(self.first_load),
            "visible_mean": self.visible_mean(),
            "frame_cpu_ms": self.spread(|sample| sample.cpu),
            "frame_wall_ms": self.spread(|sample| sample.wall),
            "frames_per_s": self.per_second(self.samples.len() as u64),
            "cell_loads": self.cell_loads,
            "first_cell_loads": self.first_cell_loads,
            "cell_loads_per_s": self.per_second(self.cell_loads - self.first_cell_loads),
            "read_bytes_per_s": self.per_second(self.flight_bytes),
            "cancelled_loads": self.streaming.cancelled,
            "late_cells": self.streaming.late,
            "most_shed": self.most_shed(),
            "peak_resident_bytes": self.streaming.peak_bytes,
            "peak_process_bytes": peak_process_bytes(),
            "device": rendering.map(|it| &it.device),
            "last_frame_passes": passes.map(Value::from_iter),
        })
    }

    pub fn text(&self) -> String {
        let spread = |time| {
            let Spread { median, p90, p99, max } = self.spread(time);
            format!("median {median:.3} ms, p90 {p90:.3}, p99 {p99:.3}, max {max:.3}")
        };
        let frames = self.samples.len() as u64;
        let later_loads = self.cell_loads - self.first_cell_loads;
        let budget = self.budget_bytes.map_or(String::new(), |bytes| format!(" of {}", DecimalBytes(bytes)));
        let process = peak_process_bytes().map_or(String::new(), |bytes| format!("; process {}", DecimalBytes(bytes)));
        let load_rate = self.per_second(later_loads);
        let read_rate = DecimalBytes(self.per_second(self.flight_bytes) as u64);
        let mut rows = vec![
            ("open", format!("{:.2} ms, and {:.0} ms more to a whole picture", ms(self.open), ms(self.first_load))),
            ("frames", format!("{frames}, at {:.1} a second", self.per_second(frames))),
            ("visible", format!("{} on average", HumanCount(self.visible_mean() as u64))),
            ("frame CPU", spread(|sample| sample.cpu)),
            ("frame wall", spread(|sample| sample.wall)),
            ("cell loads", format!("{} at first, then {later_loads}: {load_rate:.1} a second", self.first_cell_loads)),
            ("reads", format!("{read_rate} a second; {} cancelled", self.streaming.cancelled)),
            ("late cells", self.streaming.late.to_string()),
            ("shed", format!("at most {} cells, tiles, meshes and textures", self.most_shed())),
            ("peak memory", format!("mapped and GPU {}{budget}{process}", DecimalBytes(self.streaming.peak_bytes))),
        ];
        if let Some(rendering) = &self.rendering {
            rows.push(("device", escaped(&rendering.device)));
            rows.extend(rendering.passes.iter().map(|pass| ("", format!("{:8.2} ms  {}", pass.gpu_ms, pass.name))));
        }
        rows.iter().map(|(name, value)| format!("{name:<13}{value}")).collect::<Vec<_>>().join("\n")
    }
}
