//! Runs one engine on one workload, as a process of its own.

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use image::RgbImage;
use serde_json::Value;
use tempfile::TempDir;
use timberline_benches::course;
use timberline_benches::workload::Generated;
use timberline_compiler::{Workload, WorkloadKind};

use crate::draw::Frames;
use crate::{Result, scene_file};

/// What was asked for.
#[derive(Clone)]
pub struct Plan {
    /// The folder with the peers' programs.
    pub peers: PathBuf,
    pub placements: u64,
    pub all_modes: bool,
    pub frames: Frames,
}

impl Plan {
    /// The modes that have been an engine's best, and the others if they were asked for. Bevy's are its `Modes`.
    pub fn modes<'a>(&self, best: &[&'a str], others: &[&'a str]) -> Vec<&'a str> {
        [best, if self.all_modes { others } else { &[] }].concat()
    }
}

/// What one process printed.
pub struct Run {
    pub mode: String,
    pub figures: Value,
}

impl Run {
    pub fn of(command: &mut Command, mode: &str) -> Result<Self> {
        let start = Instant::now();
        let output = command.args(mode.split_whitespace()).output()?;
        if !output.status.success() {
            let errors = String::from_utf8_lossy(&output.stderr);
            let cause = ["limit", "rror"].iter().find_map(|word| errors.lines().find(|line| line.contains(word)));
            return Err(format!("{}: {}", output.status, cause.unwrap_or(&errors).trim()).into());
        }
        let figures = serde_json::from_str(String::from_utf8_lossy(&output.stdout).lines().last().unwrap_or(""))?;
        eprintln!("  {mode}, in {:.0} s: {figures}", start.elapsed().as_secs_f64());
        Ok(Self { mode: mode.into(), figures })
    }

    pub fn figure(&self, key: &str) -> f64 {
        self.figures[key].as_f64().unwrap_or(f64::NAN)
    }
}

/// Each mode that runs to its end. `command` gives all but the mode's own words.
fn each(modes: &[&str], command: impl Fn() -> Command) -> Vec<Run> {
    let run =
        |mode: &&str| Run::of(&mut command(), mode).inspect_err(|error| eprintln!("  `{mode}` does not run: {error}"));
    modes.iter().flat_map(run).collect()
}

/// One workload at one size, for all three engines.
pub struct Stage {
    pub world: Generated,
    pub compile_s: f64,
    kind: WorkloadKind,
    peers: PathBuf,
    scratch: TempDir,
}

impl Stage {
    pub fn new(plan: &Plan, kind: WorkloadKind, placements: u64) -> Result<Self> {
        Self::of(plan, Workload::new(kind, placements), Generated::new)
    }

    /// The same kind at another size.
    pub fn like(plan: &Plan, other: &Self, placements: u64) -> Result<Self> {
        Self::of(plan, Workload::new(other.kind, placements), |workload| other.world.sibling(workload))
    }

    fn of(plan: &Plan, workload: Workload, generate: impl FnOnce(Workload) -> Generated) -> Result<Self> {
        eprintln!("Generating {} placements: {:?}", workload.placements, workload.kind);
        let start = Instant::now();
        let world = generate(workload);
        let compile_s = start.elapsed().as_secs_f64();
        let stage = Self { world, compile_s, kind: workload.kind, peers: plan.peers.clone(), scratch: TempDir::new()? };
        let flies = workload.kind == WorkloadKind::Mixed;
        // The whole flight would take a peer minutes, so it gets runs of frames from all over it.
        let to_cull = match flies {
            true => course::flight().chunks(180).flat_map(|frames| &frames[..6]).copied().collect(),
            false => course::turn(),
        };
        scene_file::write(&stage.world, plan.frames.size_px, [&to_cull, &plan.frames.cameras(flies)], &stage.scene())?;
        Ok(stage)
    }

    fn scene(&self) -> PathBuf {
        self.scratch.path().join("scene")
    }

    fn picture_path(&self) -> PathBuf {
        self.scratch.path().join("picture.png")
    }

    fn command(&self, program: PathBuf, job: &str) -> Command {
        let placements = self.world.index.totals.placements;
        eprintln!("{} {job}, {placements} placements", program.file_name().unwrap_or_default().display());
        let mut command = Command::new(program);
        command.arg(job);
        command
    }

    /// Draws in each mode, with further words for all of them.
    pub fn we_draw(&self, modes: &[&str], words: &str) -> Vec<Run> {
        each(modes, || {
            let mut command = self.command(std::env::current_exe().unwrap_or_default(), "draw");
            command.arg(self.world.folder()).arg(self.picture_path()).args(words.split_whitespace());
            command
        })
    }

    pub fn bevy_draws(&self, modes: &[&str], word: &str) -> Vec<Run> {
        each(modes, || {
            let mut command = self.command(self.peers.join("timberline-peers"), "draw");
            command.args([self.scene(), self.picture_path()]).arg(word);
            command
        })
    }

    pub fn bevy_culls(&self, modes: &[&str], word: &str) -> Vec<Run> {
        each(modes, || {
            let mut command = self.command(self.peers.join("timberline-peers"), "visibility");
            command.arg(self.scene()).arg(word);
            command
        })
    }

    /// Has the driver compile both engines' shaders, so that no first frame pays for that.
    pub fn fill_shader_cache(&self, bevy: (&[&str], &str), ours: (&[&str], &str)) {
        self.bevy_draws(bevy.0, bevy.1);
        self.we_draw(ours.0, ours.1);
    }

    pub fn osg_culls(&self) -> Result<Run> {
        eprintln!("osg");
        Run::of(Command::new(self.peers.join("osg")).arg(self.scene()), "")
    }

    /// For a stage of [`Frames::SMALL`].
    pub fn osg_draws(&self) -> Result<RgbImage> {
        let mut command = Command::new("xvfb-run");
        Run::of(command.arg("--auto-servernum").args([self.peers.join("osg"), self.scene(), self.picture_path()]), "")?;
        let bytes = std::fs::read(self.picture_path())?;
        let [width, height] = Frames::SMALL.size_px;
        Ok(RgbImage::from_raw(width, height, bytes).ok_or("a cut-off picture")?)
    }

    /// Takes the first camera's picture, which every run that draws leaves behind.
    pub fn picture(&self) -> Result<RgbImage> {
        let picture = image::open(self.picture_path()).map_err(|error| format!("no mode drew a picture: {error}"))?;
        std::fs::remove_file(self.picture_path())?;
        Ok(picture.into_rgb8())
    }
}
