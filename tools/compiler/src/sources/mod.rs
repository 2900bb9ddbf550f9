//! Reads the files under `[[placements]]` and `[[footprints]]` into an [`Intake`].
//!
//! One thread at a time cuts the next piece off a file, and all threads parse pieces, so a file is never in memory.

mod field;
mod geojson;
mod locate;
mod number;
mod repeats;
mod rows;
mod scene;
mod table;
mod tally;

use std::sync::Mutex;

use glam::DVec2;

pub(crate) use self::field::Field;
use self::repeats::Ids;
use self::rows::Batch;
use self::tally::Tally;
use crate::bake::BakedModel;
use crate::cells::Intake;
use crate::config::{Config, SourceConfig, SourceKind};
use crate::inputs::Inputs;
use crate::output::Store;
use crate::progress::{Reporter, Stage};
use crate::projection::Projection;
use crate::{Error, Result};

/// About how much of a file is parsed as one job.
const PIECE_BYTES: usize = if cfg!(test) { 64 } else { 1 << 20 };

/// The height of the ground at a point of the world.
pub(crate) type Ground<'a> = &'a (dyn Fn(DVec2) -> f64 + Sync);

/// What every source is read with.
pub(crate) struct Sources<'a> {
    pub config: &'a Config,
    pub inputs: &'a Inputs,
    pub store: &'a Store,
    pub reporter: Reporter<'a>,
    /// `None` only if no source is geographic.
    pub projection: Option<&'a Projection>,
    pub ground: Ground<'a>,
    /// In the order of [`Config::models`].
    pub models: &'a [BakedModel],
    pub skip_bad_rows: bool,
}

/// One pass over one file.
struct Reading<'a> {
    config: &'a Config,
    source: &'a SourceConfig,
    index: u16,
    inputs: &'a Inputs,
    stage: Stage<'a>,
    projection: Option<&'a Projection>,
    /// `None` in the pass that only looks for the middle of the data.
    target: Option<&'a Target<'a>>,
}

/// Where placements go.
struct Target<'a> {
    intake: &'a Intake,
    ids: &'a Ids,
    models: &'a [BakedModel],
    ground: Ground<'a>,
    skip_bad_rows: bool,
}

/// What a pass found.
#[derive(Default)]
struct Found {
    tally: Tally,
    warnings: Vec<Error>,
}

impl<'a> Reading<'a> {
    fn new(config: &'a Config, index: usize, inputs: &'a Inputs, reporter: Reporter<'a>, stage: &'a str) -> Self {
        let source = &config.sources[index];
        let stage = reporter.stage(stage, source.file.metadata().map_or(0, |file| file.len()));
        Self { config, source, index: index as u16, inputs, stage, projection: None, target: None }
    }

    fn run(&self) -> Result<Found> {
        let found = if self.source.kind == SourceKind::Table { table::read(self) } else { geojson::read(self) };
        found.map_err(|error| error.in_file(&self.source.file))
    }
}

/// Longitudes and latitudes that span the geographic sources, outliers aside.
pub(crate) fn scout(config: &Config, inputs: &Inputs, reporter: Reporter) -> Result<Vec<DVec2>> {
    let mut lon_lats = Vec::new();
    for (index, _) in config.sources.iter().enumerate().filter(|(_, source)| source.kind != SourceKind::Scene) {
        let found = Reading::new(config, index, inputs, reporter, "finding the origin").run()?;
        lon_lats.extend(found.tally.lon_lats());
    }
    Ok(lon_lats)
}

impl Sources<'_> {
    /// Returns how many rows were skipped.
    pub fn read(&self, intake: &mut Intake, warnings: &mut Vec<String>) -> Result<u64> {
        let mut skipped = 0;
        for (index, source) in self.config.sources.iter().enumerate() {
            if source.kind == SourceKind::Scene {
                warnings.extend(scene::read(self, index, intake)?);
                continue;
            }
            let (ids, &Self { models, ground, skip_bad_rows, projection, .. }) = (Ids::new(self.store), self);
            let target = Target { intake, ids: &ids, models, ground, skip_bad_rows };
            let reading = Reading::new(self.config, index, self.inputs, self.reporter, "reading placements");
            let found = Reading { projection, target: Some(&target), ..reading }.run()?;
            let (repeats, repeated) = ids.repeats(if source.kind == SourceKind::Table { "row" } else { "feature" })?;
            intake.repeats[index] = repeats;
            skipped += found.tally.skipped();
            let all = found.warnings.into_iter().chain(repeated);
            warnings.extend(all.map(|warning| warning.in_file(&source.file).to_warning()));
        }
        Ok(skipped)
    }
}

/// Parses every piece that `next` gives, on all threads. Of several errors, the one earliest in the file is returned.
fn in_parallel<'a, P>(
    next: impl FnMut() -> Result<Option<P>> + Send,
    parse: impl Fn(P) -> Result<Batch<'a>> + Sync,
) -> Result<Tally> {
    let source = Mutex::new((next, 0_u64));
    let (total, failure) = (Mutex::new(Tally::default()), Mutex::new(None::<(u64, Error)>));
    rayon::broadcast(|_| {
        while failure.lock().unwrap().is_none() {
            let (piece, number) = {
                let (next, count) = &mut *source.lock().unwrap();
                *count += 1;
                (next(), *count)
            };
            let Some(piece) = piece.transpose() else { break };
            match piece.and_then(&parse).and_then(Batch::finish) {
                Ok(tally) => total.lock().unwrap().merge(tally),
                Err(error) => {
                    let failure = &mut *failure.lock().unwrap();
                    *failure = failure.take().into_iter().chain([(number, error)]).min_by_key(|(number, _)| *number);
                }
            }
        }
    });
    failure.into_inner().unwrap().map_or_else(|| Ok(total.into_inner().unwrap()), |(_, error)| Err(error))
}
