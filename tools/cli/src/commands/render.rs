//! `render`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use indicatif::{DecimalBytes, HumanCount};
use serde_json::{Value, json};
use timberline::render::{BufferKind, Settings};

use crate::output::{Result, fail_on, print, warn};
use crate::picture;
use crate::progress::Progress;
use crate::stage::{Stage, StageArgs};

#[derive(Clone, Copy, ValueEnum)]
enum Buffer {
    /// The finished picture, as PNG
    Color,
    /// Base colours, as PNG
    Albedo,
    /// World-space normals, as PNG
    Normal,
    /// Metres along the view axis, as a .npy of float32
    Depth,
    /// GUIDs, as a .npy of uint64
    Id,
}

#[derive(Args)]
pub struct Render {
    /// A compiled world, or a world.toml, .gltf or .glb
    world: PathBuf,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// What to write for each pixel
    #[arg(long, default_value = "color")]
    buffer: Buffer,
    /// The samples of each pixel's colour [default: as the quality says]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(Settings::MAX_SAMPLES)))]
    samples: Option<u32>,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    stage: StageArgs,
}

impl Render {
    pub fn run(self) -> Result {
        let mut stage = self.stage.open(&self.world, false)?;
        stage.lighting.settings.samples = self.samples.or(stage.lighting.settings.samples);
        let kind = match self.buffer {
            Buffer::Color => BufferKind::Color,
            Buffer::Albedo => BufferKind::Albedo,
            Buffer::Normal => BufferKind::Normal,
            Buffer::Depth => BufferKind::Depth,
            Buffer::Id => BufferKind::Id,
        };
        stage.render(self.stage.camera.size, kind, &self.output, self.json)
    }
}

impl Stage {
    /// Writes one picture and reports on it. What could be drawn is written even if some files are bad.
    pub fn render(&mut self, size_px: [u32; 2], kind: BufferKind, output: &Path, json: bool) -> Result {
        let still = Progress::during("drawing", || self.lighting.still(&mut self.scene, size_px, kind))?;
        picture::write(&still, output)?;
        let (stats, streaming) = (self.lighting.stats(), self.scene.world().stats());
        if streaming.shed > 0 {
            warn(format_args!("the budget is full, so {} of detail was shed", DecimalBytes(streaming.shed_bytes)));
        }
        if json {
            let passes = stats.passes.iter().map(|pass| json!({ "name": pass.name, "gpu_ms": pass.gpu_ms }));
            print(json!({
                "device": stats.device,
                "visible": stats.visible,
                "occluded": stats.occluded,
                "triangles": stats.triangles,
                "draw_calls": stats.draw_calls,
                "shadow_triangles": stats.shadow_triangles,
                "lights": stats.lights,
                "peak_resident_bytes": streaming.peak_bytes,
                "shed_bytes": streaming.shed_bytes,
                "passes": passes.collect::<Value>(),
            }))?;
        } else {
            let [visible, triangles] = [stats.visible, stats.triangles].map(HumanCount);
            let (file, calls, device) = (output.display(), stats.draw_calls, &stats.device);
            print(format_args!(
                "{file}: {visible} objects and {triangles} triangles in {calls} draw calls, on {device}"
            ))?;
        }
        fail_on(&self.scene.world().take_faults(), "so the picture is incomplete")
    }
}
