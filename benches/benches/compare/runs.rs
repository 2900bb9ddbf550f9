//! Runs one engine on one workload, as a process of its own.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use glam::DVec3;
use image::RgbImage;
use serde_json::Value;
use tempfile::TempDir;
use timberline_benches::workload::Generated;
use timberline_compiler::{Workload, WorkloadKind};

use crate::Result;
use crate::draw::SIZE_PX;

/// What one process printed.
pub struct Run {
    pub mode: String,
    pub figures: Value,
}

impl Run {
    fn of(command: &mut Command, mode: &str) -> Result<Self> {
        let output = command.args(mode.split_whitespace()).output()?;
        if !output.status.success() {
            let errors = String::from_utf8_lossy(&output.stderr);
            let cause = ["limit", "rror"].iter().find_map(|word| errors.lines().find(|line| line.contains(word)));
            return Err(format!("{}: {}", output.status, cause.unwrap_or(&errors).trim()).into());
        }
        let figures = serde_json::from_str(String::from_utf8_lossy(&output.stdout).lines().last().unwrap_or(""))?;
        eprintln!("  {mode}: {figures}");
        Ok(Self { mode: mode.into(), figures })
    }

    pub fn figure(&self, key: &str) -> f64 {
        self.figures[key].as_f64().unwrap_or(f64::NAN)
    }
}

/// The workload at one size, for all three engines.
pub struct Stage {
    pub placements: u64,
    pub compile_s: f64,
    workload: Generated,
    peers: PathBuf,
    scratch: TempDir,
}

impl Stage {
    pub fn new(peers: &Path, placements: u64) -> Self {
        eprintln!("Generating {placements} placements");
        let (start, workload) = (Instant::now(), Generated::new(Workload::new(WorkloadKind::Cubes, placements)));
        let (compile_s, scratch) = (start.elapsed().as_secs_f64(), TempDir::new().expect("a temporary folder"));
        Self { placements, compile_s, workload, peers: peers.into(), scratch }
    }

    pub fn world(&self) -> &Path {
        self.workload.folder()
    }

    fn objects(&self) -> PathBuf {
        self.scratch.path().join("objects")
    }

    fn picture(&self) -> PathBuf {
        self.scratch.path().join("picture.png")
    }

    /// Floats: each model's colour, then each object's position, yaw, edge and model.
    pub fn write_objects(&self) -> Result {
        let colors = self.workload.colors().into_iter().flat_map(|color| color.to_array());
        let objects = self.workload.objects().into_iter().flat_map(|(model, transform)| {
            let (DVec3 { x, y, z }, side) = (transform.translation, transform.matrix3.x_axis);
            [x, y, z, side.y.atan2(side.x), side.length(), model.into()].map(|number| number as f32)
        });
        let mut file = BufWriter::new(File::create(self.objects())?);
        colors.chain(objects).try_for_each(|number| file.write_all(&number.to_le_bytes()))?;
        Ok(file.flush()?)
    }

    fn command(&self, program: PathBuf, job: &str) -> Command {
        eprintln!("{} {job}, {} placements", program.file_name().unwrap_or_default().display(), self.placements);
        let mut command = Command::new(program);
        command.arg(job);
        command
    }

    pub fn we_draw(&self, mode: &str) -> Result<Run> {
        Run::of(self.command(std::env::current_exe()?, "draw").arg(self.world()).arg(self.picture()), mode)
    }

    pub fn bevy_draws(&self, mode: &str) -> Result<Run> {
        Run::of(self.command(self.peers.join("timberline-peers"), "draw").args([self.objects(), self.picture()]), mode)
    }

    pub fn bevy_culls(&self, mode: &str) -> Result<Run> {
        Run::of(self.command(self.peers.join("timberline-peers"), "visibility").arg(self.objects()), mode)
    }

    pub fn osg_culls(&self) -> Result<Run> {
        Run::of(Command::new(self.peers.join("osg")).arg(self.objects()), "")
    }

    pub fn osg_draws(&self) -> Result<RgbImage> {
        let mut command = Command::new("xvfb-run");
        Run::of(command.arg("--auto-servernum").args([self.peers.join("osg"), self.objects(), self.picture()]), "")?;
        Ok(RgbImage::from_raw(SIZE_PX[0], SIZE_PX[1], std::fs::read(self.picture())?).ok_or("a cut-off picture")?)
    }

    /// The first camera's picture, which every run that draws leaves behind.
    pub fn picture_of(&self, draw: impl FnOnce() -> Result<Run>) -> Result<RgbImage> {
        draw()?;
        Ok(image::open(self.picture())?.into_rgb8())
    }
}
