//! `render`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use indicatif::{DecimalBytes, HumanCount};
use serde_json::{Value, json};
use timberline::ISceneParser;
use timberline::render::{BufferKind, Settings};
use timberline_viewer::CameraPath;

use crate::args::positive;
use crate::output::{Failure, Result, fail_on, print, warn};
use crate::picture;
use crate::progress::Progress;
use crate::stage::{Stage, StageArgs};

const MOST_FRAMES: f64 = 1e6;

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
    /// The file to write. With --path, a run of # in its name stands for the frame's number, which else ends the name
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// What to write for each pixel
    #[arg(long, default_value = "color")]
    buffer: Buffer,
    /// The samples of each pixel's colour [default: as the quality says]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(Settings::MAX_SAMPLES)))]
    samples: Option<u32>,
    /// Draw numbered frames along the cameras in this file, as the viewer records them
    #[arg(long, value_name = "FILE", conflicts_with_all = ["eye", "target"])]
    path: Option<PathBuf>,
    /// The frames to each second of the path
    #[arg(long, value_name = "N", default_value = "30", value_parser = positive, requires = "path")]
    fps: f64,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    stage: StageArgs,
}

impl Render {
    pub fn run(self) -> Result {
        let path = self.path.as_deref().map(CameraPath::read).transpose()?;
        let mut stage = self.stage.open(&self.world, false)?;
        stage.lighting.settings.samples = self.samples.or(stage.lighting.settings.samples);
        let kind = match self.buffer {
            Buffer::Color => BufferKind::Color,
            Buffer::Albedo => BufferKind::Albedo,
            Buffer::Normal => BufferKind::Normal,
            Buffer::Depth => BufferKind::Depth,
            Buffer::Id => BufferKind::Id,
        };
        match path {
            Some(path) => self.film(&mut stage, &path, kind),
            None => stage.render(self.stage.camera.size, kind, &self.output, self.json),
        }
    }

    /// Each frame is a still, so it waits for all that it shows.
    fn film(&self, Stage { scene, lighting }: &mut Stage, path: &CameraPath, kind: BufferKind) -> Result {
        let last = (path.duration_s() * self.fps + 1e-6).floor();
        if last >= MOST_FRAMES {
            return Err(Failure::Usage(format!("the path would have over {MOST_FRAMES} frames at this --fps")));
        }
        let (frames, progress, camera, start_s) = (last as u64 + 1, Progress::new(), scene.camera(), scene.time_s());
        for frame in 0..frames {
            progress.show("drawing frames", frame, frames);
            scene.set_camera(path.at(frame as f64 / self.fps, &camera));
            scene.set_time_s(start_s + frame as f64 / self.fps);
            picture::write(&lighting.still(scene, self.stage.camera.size, kind)?, &numbered(&self.output, frame))?;
        }
        progress.clear();
        let [first, last] = [0, frames - 1].map(|frame| numbered(&self.output, frame).display().to_string());
        if self.json {
            print(json!({ "device": lighting.stats().device, "frames": frames, "first": first, "last": last }))?;
        } else {
            print(format_args!("{first} to {last}: {frames} frames, on {}", lighting.stats().device))?;
        }
        fail_on(&scene.world().take_faults(), "so the frames are incomplete")
    }
}

fn numbered(pattern: &Path, frame: u64) -> PathBuf {
    let name = pattern.file_name().unwrap_or_default().to_string_lossy();
    let (start, end, digits) = match name.find('#') {
        Some(start) => {
            let digits = name[start..].bytes().take_while(|&byte| byte == b'#').count();
            (&name[..start], &name[start + digits..], digits)
        }
        None => name.rfind('.').map_or((&*name, "", 5), |dot| (&name[..dot], &name[dot..], 5)),
    };
    pattern.with_file_name(format!("{start}{frame:0digits$}{end}"))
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
