//! `render`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use indicatif::HumanCount;
use serde_json::{Value, json};
use timberline::ISceneParser;
use timberline::render::{BufferKind, Settings};
use timberline_viewer::CameraPath;

use crate::args::positive;
use crate::output::{Failure, Result, escaped, fail_on, print, warn_of_shedding, warn_of_shortage};
use crate::picture::{self, Format};
use crate::progress::Progress;
use crate::protected::Protected;
use crate::stage::{Stage, StageArgs};

const MOST_FRAMES: f64 = 1e6;

#[derive(Clone, Copy, ValueEnum)]
enum Buffer {
    /// The finished picture or, in an .exr, its luminance
    Color,
    /// Base colours
    Albedo,
    /// World-space normals
    Normal,
    /// Metres along the view axis, as float32 in .npy, .exr or .tif
    Depth,
    /// GUIDs, as a .npy of uint64
    Id,
    /// Red, green and blue in cd/m², before bloom and tone mapping, as float32 in .npy, .exr or .tif
    Luminance,
    /// What kind of thing each pixel shows, as a .npy of uint16; --json lists their names
    Class,
}

#[derive(Args)]
pub struct Render {
    /// A compiled world, its http(s) address, or a source to compile first
    world: PathBuf,
    /// The file to write: .png, .jpg, .tif, .exr or .npy. With --path, a run of # in its name stands for the frame's number, which else ends the name
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// What to write for each pixel
    #[arg(long, default_value = "color")]
    buffer: Buffer,
    /// The samples of each pixel's colour [default: as the quality says]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(Settings::MAX_SAMPLES)))]
    samples: Option<u32>,
    /// Draw numbered frames along the cameras in this file, as the viewer records them
    #[arg(long, value_name = "FILE", conflicts_with_all = ["eye", "target", "eye_geo", "target_geo"])]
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
    fn kind(&self) -> BufferKind {
        let is_exr = self.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("exr"));
        match self.buffer {
            Buffer::Color if is_exr => BufferKind::Luminance,
            Buffer::Color => BufferKind::Color,
            Buffer::Albedo => BufferKind::Albedo,
            Buffer::Normal => BufferKind::Normal,
            Buffer::Depth => BufferKind::Depth,
            Buffer::Id => BufferKind::Id,
            Buffer::Luminance => BufferKind::Luminance,
            Buffer::Class => BufferKind::Class,
        }
    }

    /// What the parser cannot check.
    pub fn check_usage(&self) -> Result {
        Format::of(&self.output, self.kind())?;
        self.stage.check_usage()
    }

    pub fn run(self) -> Result {
        self.check_usage()?;
        let kind = self.kind();
        let path = self.path.as_deref().map(CameraPath::read).transpose()?;
        let outputs = self.outputs(path.as_ref())?;
        let protected = Protected::new(&self.world, &self.stage.sources, self.path.as_deref())?;
        outputs.iter().try_for_each(|output| protected.check(output))?;

        let mut stage = self.stage.open(&self.world, false)?;
        stage.lighting.settings.samples = self.samples.or(stage.lighting.settings.samples);
        match path {
            Some(path) => self.film(&mut stage, &path, kind, &outputs),
            None => stage.render(self.stage.camera.size, kind, &self.output, self.json),
        }
    }

    /// The one picture's file, or one for each frame along a path.
    fn outputs(&self, path: Option<&CameraPath>) -> Result<Vec<PathBuf>> {
        let Some(path) = path else { return Ok(vec![self.output.clone()]) };
        let last = (path.duration_s() * self.fps + 1e-6).floor();
        if last >= MOST_FRAMES {
            return Err(Failure::Usage(format!("the path would have over {MOST_FRAMES} frames at this --fps")));
        }
        Ok((0..=last as u64).map(|frame| numbered(&self.output, frame)).collect())
    }

    /// Each frame is a still, so it waits for all that it shows.
    fn film(&self, stage: &mut Stage, path: &CameraPath, kind: BufferKind, outputs: &[PathBuf]) -> Result {
        let Stage { scene, lighting } = stage;
        let frames = outputs.len() as u64;
        let progress = Progress::new();
        let camera = scene.camera();
        let start_s = scene.time_s();
        let mut most_shed = timberline::Stats::default();
        let mut shortage = None;
        let credit = scene.world().index().description.settings.credit();
        for (frame, output) in (0..).zip(outputs) {
            progress.show("drawing frames", frame, frames);
            scene.set_camera(path.at(frame as f64 / self.fps, &camera));
            scene.set_time_s(start_s + frame as f64 / self.fps);
            picture::write(&lighting.still(scene, self.stage.camera.size, kind)?, kind, output, credit.as_deref())?;
            shortage = shortage.or(lighting.stats().shortage);
            most_shed = std::cmp::max_by_key(most_shed, scene.world().stats(), |it| (it.shed_bytes, it.shed));
        }
        progress.clear();
        warn_of_shedding(&most_shed);
        shortage.into_iter().for_each(warn_of_shortage);
        let [first, last] = [0, frames - 1].map(|frame| numbered(&self.output, frame).display().to_string());
        if self.json {
            print(
                json!({ "device": lighting.stats().device, "frames": frames, "first": first, "last": last, "shed_bytes": most_shed.shed_bytes }),
            )?;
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
        let index = self.scene.world().index();
        let (settings, credit) = (&index.description.settings, index.description.settings.credit());
        picture::write(&still, kind, output, credit.as_deref())?;
        let stats = self.lighting.stats();
        let streaming = self.scene.world().stats();
        warn_of_shedding(&streaming);
        stats.shortage.into_iter().for_each(warn_of_shortage);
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
                "classes": settings.class_names().collect::<Value>(),
                "credit": credit,
                "passes": passes.collect::<Value>(),
            }))?;
        } else {
            let [visible, triangles] = [stats.visible, stats.triangles].map(HumanCount);
            let file = output.display();
            let calls = stats.draw_calls;
            let device = &stats.device;
            print(format_args!(
                "{file}: {visible} objects and {triangles} triangles in {calls} draw calls, on {device}"
            ))?;
            credit.map_or(Ok(()), |credit| print(escaped(&credit)))?;
        }
        fail_on(&self.scene.world().take_faults(), "so the picture is incomplete")
    }
}
