//! The two passes over a table or a vector file: one that finds where it lies, and one that places its rows.

use std::sync::Mutex;

use glam::DVec2;
use timberline_import::features::{Features, Format};
use timberline_import::{Inputs, Projection};

use super::batch::{Batch, Pass, Target};
use super::context::Sources;
use super::locate::Locator;
use super::repeats::Ids;
use super::rules::Rules;
use super::statistics::Statistics;
use crate::cells::Intake;
use crate::config::{Config, SourceConfig};
use crate::progress::{Reporter, Stage};
use crate::{Error, Result};

fn length(source: &SourceConfig) -> u64 {
    source.file.metadata().map_or(0, |file| file.len())
}

/// Reads all the features. Returns their statistics and the warnings.
fn run(
    features: Features,
    config: &Config,
    index: usize,
    projection: Option<&Projection>,
    target: Option<Target>,
    stage: Stage,
) -> Result<(Statistics, Vec<Error>)> {
    let schema = features.schema().clone();
    let locator = Locator::new(schema.crs.clone(), projection);
    let pass = Pass { rules: Rules::new(config, index, &schema), locator, target, stage, statistics: Mutex::default() };
    let mut warnings = features.read(|rows| Batch::new(&pass, rows))?;
    let statistics = pass.statistics.into_inner().unwrap();
    let wanted = if config.sources[index].options.polygons { "polygons" } else { "points" };
    warnings.extend(statistics.warnings(&pass.locator, schema.noun(), wanted));
    Ok((statistics, warnings))
}

/// Longitudes and latitudes that span a source, outliers aside; none if it is not on the globe.
pub(super) fn lon_lats(
    config: &Config,
    index: usize,
    format: Format,
    inputs: &Inputs,
    reporter: Reporter,
) -> Result<Vec<DVec2>> {
    let source = &config.sources[index];
    let features = Features::open(&source.file, format, &source.options, inputs)?;
    if features.schema().crs.is_none() {
        return Ok(Vec::new());
    }
    let stage = reporter.stage("finding the origin", length(source));
    Ok(run(features, config, index, None, None, stage)?.0.lon_lats())
}

/// Places the rows of one source, and returns how many were skipped.
pub(super) fn read(
    sources: &Sources,
    index: usize,
    format: Format,
    intake: &mut Intake,
    warnings: &mut Vec<String>,
) -> Result<u64> {
    let source = &sources.config.sources[index];
    let stage = sources.reporter.stage("reading placements", length(source));
    let features = Features::open(&source.file, format, &source.options, sources.inputs)?;
    let noun = features.schema().noun();
    let ids = Ids::new(sources.store);
    let target = Target { sources, intake, ids: &ids };
    let (statistics, found) = run(features, sources.config, index, sources.projection, Some(target), stage)?;
    let (repeats, repeated) = ids.repeats(noun)?;
    intake.repeats[index] = repeats;
    warnings.extend(found.into_iter().chain(repeated).map(|warning| warning.in_file(&source.file).to_warning()));
    Ok(statistics.skipped())
}
