//! `bench`.

mod flight;
mod plot;
mod report;
mod trace;

use std::io::{self, Write};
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
use timberline_format::disk::{self, Replacement};
use timberline_format::{FileKind, FileRef};

use crate::args::{CameraArgs, DrawingArgs, LayerArgs, SourceArgs, StreamingArgs};
use crate::output::{Failure, Result, fail_on, note, print, warn_of_shedding, warn_of_shortage};
use crate::progress::Progress;
use crate::protected::{Protected, check_trace};
use flight::{FRAMES_PER_S, Flight, FlightArgs, Route};
use report::{Report, Sample};
use trace::Trace;

#[derive(Args)]
pub struct Bench {
    /// A compiled world, its http(s) address, or a source to compile first
    world: PathBuf,
    #[command(flatten)]
    flight: FlightArgs,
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
    sources: SourceArgs,
    #[command(flatten)]
    camera: CameraArgs,
    #[command(flatten)]
    drawing: DrawingArgs,
    #[command(flatten)]
    layers: LayerArgs,
    #[command(flatten)]
    streaming: StreamingArgs,
}

/// The file system, slowed and counted.
struct MeteredDisk {
    inner: Arc<dyn Disk>,
    delay: Duration,
    cells: AtomicU64,
    bytes: AtomicU64,
}

impl MeteredDisk {
    fn meter(&self, read: io::Result<Bytes>) -> io::Result<Bytes> {
        std::thread::sleep(self.delay);
        read.inspect(|bytes| _ = self.bytes.fetch_add(bytes.len() as u64, Relaxed))
    }
}

impl Disk for MeteredDisk {
    fn read(&self, path: &Path) -> io::Result<Bytes> {
        self.meter(self.inner.read(path))
    }

    fn read_named(&self, path: &Path, file: &FileRef) -> io::Result<Bytes> {
        let bytes = self.meter(self.inner.read_named(path, file))?;
        self.cells.fetch_add((file.kind == FileKind::Cell).into(), Relaxed);
        Ok(bytes)
    }

    fn version(&self, path: &Path) -> Option<u128> {
        self.inner.version(path)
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
        let start = Instant::now();
        let mut whole_after = None;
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

/// A file that is written during or after the flight, and put in place only once it is whole.
struct Output<'a> {
    path: &'a Path,
    replacement: Replacement,
}

impl<'a> Output<'a> {
    fn new(path: &'a Path) -> Result<Self> {
        Ok(Self { path, replacement: Replacement::new(path).map_err(|error| Failure::in_file(path, error))? })
    }

    fn commit(self, content: &[u8]) -> Result {
        let written = self.replacement.file().write_all(content).and_then(|()| self.replacement.commit());
        written.map_err(|error| Failure::in_file(self.path, format_args!("cannot be written: {error}")))
    }
}

impl Bench {
    /// What the parser cannot check.
    pub fn check_usage(&self) -> Result {
        let [plot, trace] = [&self.plot, &self.trace].map(|path| path.as_deref());
        if plot.is_some_and(|path| !path.extension().is_some_and(|it| it.eq_ignore_ascii_case("svg"))) {
            return Err(Failure::Usage("--plot writes SVG, so its file's name must end in .svg".into()));
        } else if plot.is_some() && plot.map(disk::resolve) == trace.map(disk::resolve) {
            return Err(Failure::Usage("--plot and --trace name the same file".into()));
        }
        self.drawing.settings().map(drop)
    }

    pub fn run(self) -> Result {
        self.check_usage()?;
        for output in self.plot.iter().chain(&self.trace) {
            Protected::new(&self.world, &self.sources, None)?.check(output)?;
        }
        self.trace.as_deref().map_or(Ok(()), check_trace)?;
        let settings = self.drawing.settings()?;
        let mut options = self.streaming.options();
        let folder = self.sources.locate(&self.world, &mut options)?;
        let delay = Duration::from_millis(self.read_delay_ms);
        let disk = Arc::new(MeteredDisk { inner: options.disk, delay, cells: 0.into(), bytes: 0.into() });
        options.disk = disk.clone();
        let opening = Instant::now();
        let world = World::open_with(folder, options)?;
        let mut scene = WorldScene::new(&world);
        let open = opening.elapsed();

        self.layers.apply(&world)?;
        let flight = Flight::new(&self.flight, self.camera.camera(&world)?, &world)?;
        let plot = self.plot.as_deref().map(Output::new).transpose()?;
        let trace_file = self.trace.as_deref().map(Output::new).transpose()?;
        let trace = trace_file.as_ref().map(|_| Trace::start()).transpose()?;
        let mut detail = Detail::default();
        detail.lod = settings.lod;
        let mut renderer = match self.no_gpu {
            true => Renderer::None { resources: Box::default(), list: DrawList::default(), detail },
            false => Renderer::Vulkan(Box::new(self.drawing.lighting(settings)?)),
        };
        scene.set_camera(flight.camera(0));
        let first_load = renderer.load(&mut scene, self.camera.size)?;
        let first_cell_loads = disk.cells.load(Relaxed);
        let first_bytes = disk.bytes.load(Relaxed);
        let start = Instant::now();
        note(format_args!("loaded; timing {} frames", self.flight.frames));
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
            lighting.stats().shortage.into_iter().for_each(warn_of_shortage);
            report.rendering = Some(lighting.stats().clone());
        }
        if let Some(file) = plot {
            let mut svg = Vec::new();
            plot::write(&mut svg, &report)?;
            file.commit(&svg)?;
        }
        trace_file.zip(trace).map_or(Ok(()), |(file, trace)| file.commit(&trace.finish()))?;
        let streaming = report.samples.iter().map(|sample| &sample.streaming);
        streaming.max_by_key(|it| (it.shed_bytes, it.shed)).inspect(|most_shed| warn_of_shedding(most_shed));
        if self.json {
            print(report.json())?
        } else {
            print(report.text())?
        }
        fail_on(&world.take_faults(), "so the figures are not those of the whole world")
    }

    fn fly(&self, flight: &Flight, scene: &mut WorldScene, renderer: &mut Renderer) -> Result<Vec<Sample>> {
        let fps = self.fps.unwrap_or(if self.flight.path == Route::Spin { 0 } else { FRAMES_PER_S });
        let period = Duration::from_secs(1).checked_div(fps).unwrap_or_default();
        let progress = Progress::new();
        let mut samples = Vec::with_capacity(self.flight.frames as usize);
        let mut due = Instant::now();
        for frame in 0..self.flight.frames {
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            due = (due + period).max(Instant::now());
            scene.set_camera(flight.camera(frame));
            scene.set_time_s(f64::from(frame) / f64::from(FRAMES_PER_S));
            let cpu = ThreadTime::now();
            let wall = Instant::now();
            let visible = renderer.frame(scene, self.camera.size)?;
            let wall = wall.elapsed();
            let cpu = cpu.elapsed();
            samples.push(Sample { cpu, wall, visible, streaming: scene.world().stats() });
            if frame % 64 == 0 || wall > Duration::from_millis(20) {
                progress.show("timing frames", frame.into(), self.flight.frames.into());
            }
        }
        Ok(samples)
    }
}
