//! `bench`.

mod flight;
mod plot;
mod report;

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use clap::Args;
use cpu_time::ThreadTime;
use timberline::render::{BufferKind, LightingParser};
use timberline::{
    BatchFilter, Bytes, Detail, Disk, DrawList, Frame, ISceneParser, Resources, SceneParseSettings, View, World,
    WorldScene,
};
use timberline_format::{FileKind, read_bytes};
use tracing_subscriber::layer::SubscriberExt;

use crate::args::{CameraArgs, DrawingArgs, LayerArgs, StreamingArgs, number};
use crate::output::{Failure, Result, fail_on, note, print};
use crate::progress::Progress;
use flight::{Flight, Route};
use report::{Report, Sample};

/// The frame rate that a flight's speed is reckoned by.
const FRAMES_PER_S: u32 = 60;

#[derive(Args)]
pub struct Bench {
    /// A compiled world
    world: PathBuf,
    /// How the camera moves
    #[arg(long, value_enum, default_value = "spin")]
    path: Route,
    /// How many frames to time, once the first picture has loaded
    #[arg(long, value_name = "N", default_value = "320", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    frames: u32,
    /// How fast to fly, at 60 frames a second
    #[arg(long, value_name = "M/S", default_value = "100", value_parser = speed)]
    speed: f64,
    /// The frames from one teleport to the next
    #[arg(long, value_name = "N", default_value = "20", value_parser = clap::value_parser!(u32).range(1..))]
    teleport_frames: u32,
    /// Run no faster than this; 0 for no limit [default: 60, or 0 for spin]
    #[arg(long, value_name = "N")]
    fps: Option<u32>,
    /// Stream, cull and make the camera's draw lists, and draw nothing
    #[arg(long)]
    no_gpu: bool,
    /// Make every read this much slower
    #[arg(long, value_name = "N", default_value = "0", value_parser = clap::value_parser!(u64).range(..=60_000))]
    read_delay_ms: u64,
    /// Write an SVG plot of frame time and memory along the flight
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Write a trace for Perfetto or chrome://tracing
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    camera: CameraArgs,
    #[command(flatten)]
    drawing: DrawingArgs,
    #[command(flatten)]
    layers: LayerArgs,
    #[command(flatten)]
    streaming: StreamingArgs,
}

fn speed(text: &str) -> std::result::Result<f64, String> {
    number(text).and_then(|speed| if speed >= 0.0 { Ok(speed) } else { Err("it is negative".into()) })
}

/// The file system, slowed and counted.
#[derive(Default)]
struct MeteredDisk {
    delay: Duration,
    cells: AtomicU64,
    bytes: AtomicU64,
}

impl Disk for MeteredDisk {
    fn read(&self, path: &Path) -> io::Result<Bytes> {
        std::thread::sleep(self.delay);
        let bytes = read_bytes(path)?;
        self.cells
            .fetch_add((path.extension() == Some(FileKind::Cell.folder_and_extension().1.as_ref())).into(), Relaxed);
        self.bytes.fetch_add(bytes.len() as u64, Relaxed);
        Ok(bytes)
    }
}

enum Renderer {
    Vulkan(Box<LightingParser>),
    None { resources: Box<Resources>, list: DrawList, detail: Detail },
}

impl Renderer {
    /// Gives the number of objects in view.
    fn frame(&mut self, scene: &mut WorldScene, size_px: [u32; 2]) -> Result<u64> {
        let _span = tracing::info_span!("frame").entered();
        match self {
            Self::Vulkan(lighting) => {
                lighting.draw(scene, size_px)?;
                Ok(lighting.stats().visible)
            }
            Self::None { resources, list, detail } => {
                let views = [View::camera(&scene.camera(), size_px)];
                let mut frame = Frame::new(scene.camera(), &views, resources);
                frame.detail = *detail;
                scene.prepare_scene(&mut frame);
                resources.accept_all();
                list.clear();
                for filter in [BatchFilter::Opaque, BatchFilter::Blended] {
                    scene.execute_scene(&SceneParseSettings::new(filter, 0), list);
                }
                Ok(list.visible())
            }
        }
    }

    /// Until what is needed, and what is prefetched, has loaded.
    fn load(&mut self, scene: &mut WorldScene, size_px: [u32; 2]) -> Result<Duration> {
        let (start, mut whole_after) = (Instant::now(), None);
        if let Self::Vulkan(lighting) = self {
            // A still draws nothing until all has loaded, which on a slow device saves many frames.
            lighting.still(scene, size_px, BufferKind::Depth)?;
            whole_after = Some(start.elapsed());
        }
        loop {
            self.frame(scene, size_px)?;
            if scene.is_settled() {
                let whole_after = *whole_after.get_or_insert_with(|| start.elapsed());
                if scene.world().stats().prefetching == 0 {
                    return Ok(whole_after);
                }
            }
            scene.world().wait(Duration::from_millis(5));
        }
    }
}

fn create(path: &Path) -> Result<BufWriter<File>> {
    File::create(path).map(BufWriter::new).map_err(|error| Failure::in_file(path, error))
}

impl Bench {
    pub fn run(self) -> Result {
        if self.plot.as_ref().is_some_and(|path| !path.extension().is_some_and(|it| it.eq_ignore_ascii_case("svg"))) {
            return Err(Failure::Usage("--plot writes SVG, so its file's name must end in .svg".into()));
        }
        let settings = self.drawing.settings()?;
        let disk = Arc::new(MeteredDisk { delay: Duration::from_millis(self.read_delay_ms), ..MeteredDisk::default() });
        let mut options = self.streaming.options();
        options.disk = disk.clone();
        let opening = Instant::now();
        let world = World::open_with(&self.world, options)?;
        let mut scene = WorldScene::new(&world);
        let open = opening.elapsed();

        self.layers.apply(&world)?;
        let flight = Flight::new(&self, &world)?;
        let plot = self.plot.as_deref().map(create).transpose()?;
        let _trace = self.trace.as_deref().map(start_trace).transpose()?;
        let mut detail = Detail::default();
        detail.lod = settings.lod;
        let mut renderer = match self.no_gpu {
            true => Renderer::None { resources: Box::default(), list: DrawList::default(), detail },
            false => Renderer::Vulkan(Box::new(self.drawing.lighting(settings)?)),
        };
        scene.set_camera(flight.camera(0));
        let first_load = renderer.load(&mut scene, self.camera.size)?;
        let (first_cell_loads, first_bytes, start) =
            (disk.cells.load(Relaxed), disk.bytes.load(Relaxed), Instant::now());
        note(format_args!("loaded; timing {} frames", self.frames));
        let samples = self.fly(&flight, &mut scene, &mut renderer)?;

        let mut report = Report {
            samples,
            open,
            first_load,
            duration: start.elapsed(),
            first_cell_loads,
            cell_loads: disk.cells.load(Relaxed),
            flight_bytes: disk.bytes.load(Relaxed) - first_bytes,
            streaming: world.stats(),
            budget_bytes: world.budget().total_bytes,
            rendering: None,
        };
        if let Renderer::Vulkan(lighting) = &mut renderer {
            lighting.finish()?;
            report.rendering = Some(lighting.stats().clone());
        }
        if let Some((path, file)) = self.plot.as_ref().zip(plot) {
            plot::write(file, &report).map_err(|error| Failure::in_file(path, error))?;
        }
        if self.json {
            print(report.json())?
        } else {
            print(report.text())?
        }
        fail_on(&world.take_faults(), "so the figures are not those of the whole world")
    }

    fn fly(&self, flight: &Flight, scene: &mut WorldScene, renderer: &mut Renderer) -> Result<Vec<Sample>> {
        let fps = self.fps.unwrap_or(if self.path == Route::Spin { 0 } else { FRAMES_PER_S });
        let period = Duration::from_secs(1).checked_div(fps).unwrap_or_default();
        let (progress, mut samples, mut due) =
            (Progress::new(), Vec::with_capacity(self.frames as usize), Instant::now());
        for frame in 0..self.frames {
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            due = (due + period).max(Instant::now());
            scene.set_camera(flight.camera(frame));
            scene.set_time_s(f64::from(frame) / f64::from(FRAMES_PER_S));
            let (cpu, wall) = (ThreadTime::now(), Instant::now());
            let visible = renderer.frame(scene, self.camera.size)?;
            let (wall, cpu) = (wall.elapsed(), cpu.elapsed());
            samples.push(Sample { cpu, wall, visible, streaming: scene.world().stats() });
            if frame % 64 == 0 || wall > Duration::from_millis(20) {
                progress.show("timing frames", frame.into(), self.frames.into());
            }
        }
        Ok(samples)
    }
}

/// The trace is complete once the guard is dropped.
fn start_trace(path: &Path) -> Result<tracing_chrome::FlushGuard> {
    let (layer, guard) =
        tracing_chrome::ChromeLayerBuilder::new().writer(create(path)?).include_locations(false).build();
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer))?;
    Ok(guard)
}
