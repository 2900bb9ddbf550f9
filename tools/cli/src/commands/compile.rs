//! The commands that write a world: `compile`, `merge` and `generate`.

use std::num::NonZero;
use std::ops::ControlFlow;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use indicatif::HumanCount;
use timberline_compiler::{CompileOptions, Report, Shard, Workload, WorkloadKind, compile, merge, watch};
use timberline_session::cache::{remember_origin, report_json};

use crate::args::SourceArgs;
use crate::output::{Result, error, note, print, warn};
use crate::progress::Progress;

#[derive(Args)]
struct Output {
    /// The world's folder
    #[arg(short, long, value_name = "WORLD")]
    output: PathBuf,
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

impl Output {
    fn with_jobs(&self, mut options: CompileOptions) -> CompileOptions {
        options.jobs = self.jobs.map(NonZero::get);
        options
    }

    fn report(&self, report: &Report) -> Result {
        report.warnings.iter().for_each(warn);
        if self.json {
            return print(report_json(report));
        }
        let [placements, cells, written, baked, skipped] =
            [report.placements, report.cells, report.cells_written, report.assets_baked, report.skipped_rows]
                .map(HumanCount);
        print(format_args!(
            "{}: {placements} placements in {cells} cells ({skipped} rows skipped, {written} cells written, {baked} assets baked)",
            self.output.display()
        ))
    }
}

#[derive(Args)]
pub struct Compile {
    /// A world.toml, or one scene (glTF, OBJ, FBX, CityJSON), heightmap or vector file of footprints
    source: PathBuf,
    #[command(flatten)]
    to: Output,
    /// Leave out rows that cannot be read, with a warning
    #[arg(long)]
    skip_bad_rows: bool,
    /// Compile again whenever a source is saved
    #[arg(long, conflicts_with = "shard")]
    watch: bool,
    /// Write only the Kth of N shares of the cells, for `merge` to join
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    sources: SourceArgs,
}

impl Compile {
    pub fn run(self) -> Result {
        let mut options = self.to.with_jobs(self.sources.options(&self.source));
        options.skip_bad_rows = self.skip_bad_rows;
        options.shard = self.shard;
        let finish = |report: Report| {
            remember_origin(&self.source, &report);
            self.to.report(&report)
        };
        if !self.watch {
            let report = compile(&self.source, &self.to.output, &options, &Progress::new().of_compiler())?;
            return finish(report);
        }
        let progress = Progress::new();
        let mut outcome = Ok(());
        watch(&self.source, &self.to.output, &options, &progress.of_compiler(), |result| {
            progress.clear();
            match result {
                Ok(report) => outcome = finish(report),
                Err(failure) => error(failure),
            }
            note("watching for changes; press Ctrl-C to stop");
            if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        outcome
    }
}

#[derive(Args)]
pub struct Merge {
    /// The folders that the shards were compiled into [default: the world's own]
    #[arg(value_name = "FOLDER")]
    shards: Vec<PathBuf>,
    #[command(flatten)]
    to: Output,
}

impl Merge {
    pub fn run(self) -> Result {
        let report = merge(
            &self.shards,
            &self.to.output,
            &self.to.with_jobs(CompileOptions::default()),
            &Progress::new().of_compiler(),
        )?;
        self.to.report(&report)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// Cubes of 64 colours
    Cubes,
    /// 1,000 textured solids with LODs, 8 kinds of tree, and the ground
    Mixed,
}

#[derive(Args)]
pub struct Generate {
    /// How many objects, at one to 100 square metres
    #[arg(long, value_name = "N")]
    placements: u64,
    /// What the objects are
    #[arg(long, value_enum, default_value = "cubes")]
    kind: Kind,
    /// Another seed gives other objects
    #[arg(long, default_value = "1")]
    seed: u64,
    /// How many different cubes or solids [default: 64 or 1000]
    #[arg(long, value_name = "N")]
    models: Option<u32>,
    /// Deal the objects into this many layers
    #[arg(long, value_name = "N", default_value = "1")]
    layers: u32,
    #[command(flatten)]
    to: Output,
}

impl Generate {
    pub fn run(self) -> Result {
        let kind = match self.kind {
            Kind::Cubes => WorkloadKind::Cubes,
            Kind::Mixed => WorkloadKind::Mixed,
        };
        let mut workload = Workload::new(kind, self.placements);
        workload.seed = self.seed;
        workload.models = self.models.unwrap_or(workload.models);
        workload.layers = self.layers;
        let options = self.to.with_jobs(CompileOptions::default());
        self.to.report(&workload.generate(&self.to.output, &options, &Progress::new().of_compiler())?)
    }
}
