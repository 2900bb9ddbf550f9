//! `doctor`.

mod checks;
mod shapes;

use std::env::consts;

use clap::Args;
use serde_json::json;
use tempfile::TempDir;
use timberline::World;
use timberline::render::gpu::{self, DeviceReport};
use timberline::render::{Gpu, GpuOptions, Settings, lighting_parser};
use timberline_demo::Probe;

use crate::output::{Failure, Result, escaped, print};

#[derive(Args)]
pub struct Doctor {
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    /// Turn on Vulkan validation, and fail on any message
    #[arg(long)]
    validate: bool,
}

struct Finding {
    name: &'static str,
    is_ok: bool,
    text: String,
}

/// The world lasts as long as the folder.
fn probe_world() -> Result<(TempDir, World)> {
    let folder = TempDir::new()?;
    let compiled = folder.path().join("world");
    timberline_compiler::compile(&Probe::write(folder.path())?, &compiled, &Default::default(), &|_| {})?;
    Ok((folder, World::open(compiled)?))
}

fn describe(device: &DeviceReport) -> String {
    let [major, minor, patch] = device.api_version;
    let DeviceReport { name, kind, driver, .. } = device;
    let mut lines = vec![escaped(format_args!("{name}: {kind}, Vulkan {major}.{minor}.{patch}, {driver}"))];
    lines.extend(device.limits.iter().map(|it| format!("  {:<38}{:>11}  needs {}", it.name, it.offered, it.needed)));
    lines.extend(device.lacks.iter().map(|lack| format!("  It cannot be used, since it lacks {lack}")));
    lines.join("\n")
}

impl Doctor {
    pub fn run(self) -> Result {
        let devices = gpu::devices().unwrap_or_default();
        let system = format!("timberline {} on {} {}", env!("CARGO_PKG_VERSION"), consts::OS, consts::ARCH);
        if !self.json {
            print(format_args!("{system}\n"))?;
            devices.iter().try_for_each(|device| print(format_args!("{}\n", describe(device))))?;
        }
        let mut findings = Vec::new();
        // Each line is printed at once, so that a driver that crashes has shown how far it came.
        let mut report = |name, found: Result<String>| {
            let finding = Finding { name, is_ok: found.is_ok(), text: found.unwrap_or_else(Failure::message) };
            let line = format!("{:<7}{name:<17}{}", if finding.is_ok { "ok" } else { "FAILED" }, finding.text);
            findings.push(finding);
            if self.json { Ok(()) } else { print(line) }
        };
        let gpu = Gpu::new(&GpuOptions::validating(self.validate));
        let device = gpu.as_ref().ok().map(|gpu| gpu.info().name.clone());
        match gpu.map_err(Failure::from).and_then(|gpu| Ok(lighting_parser(&gpu, Settings::default())?)) {
            Ok(mut lighting) => {
                let info = lighting.gpu().info();
                report("device", Ok(format!("{}, with {} MB", info.name, info.memory_bytes / 1_000_000)))?;
                let (_folder, world) = probe_world()?;
                checks::ALL
                    .into_iter()
                    .try_for_each(|(name, it)| report(name, checks::run(it, &world, &mut lighting)))?;
            }
            Err(failure) => report("device", Err(failure))?,
        }

        let failed: Vec<_> = findings.iter().filter(|finding| !finding.is_ok).map(|finding| finding.name).collect();
        if self.json {
            let checks = findings.iter().map(|it| json!({ "name": it.name, "ok": it.is_ok, "text": it.text }));
            let devices = devices.iter().map(|it| {
                let limits = serde_json::Map::from_iter(it.limits.iter().map(|it| (it.name.into(), it.offered.into())));
                json!({ "name": it.name, "kind": it.kind, "driver": it.driver, "vulkan": it.api_version, "limits": limits, "lacks": it.lacks })
            });
            let (checks, devices) = (Vec::from_iter(checks), Vec::from_iter(devices));
            print(
                json!({ "ok": failed.is_empty(), "system": system, "device": device, "devices": devices, "checks": checks }),
            )?;
        } else {
            print("\nTo report a fault, paste all of this.")?;
        }
        if failed.is_empty() { Ok(()) } else { Err(Failure::Error(format!("failed: {}", failed.join(", ")))) }
    }
}
