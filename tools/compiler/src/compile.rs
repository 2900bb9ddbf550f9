//! A compile, from top to bottom.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use timberline_format::{CellRecord, Description, EditLog, Index, Lamps, Layer};
use timberline_scene::Light;

use crate::bake::{BakedModel, bake_model, bake_sky};
use crate::cells::edits::{self, Editing, Sieve};
use crate::cells::{Intake, add_far_cells, write_cells};
use crate::config::{Config, DEFAULT_LAYER};
use crate::error::quoted;
use crate::inputs::Inputs;
use crate::landscape::{Heightmaps, add_obstacles};
use crate::output::Store;
use crate::progress::{Progress, Reporter};
use crate::projection::Projection;
use crate::sources::{self, Sources};
use crate::{Error, Result, Shard};

/// How to compile. None of it changes the bytes of a world that compiles without errors.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompileOptions {
    /// Leaves out the rows that cannot be read, with a warning, where they would be an error.
    pub skip_bad_rows: bool,
    /// The number of threads; by default one for each core.
    pub jobs: Option<usize>,
    /// Writes only this share of the cells, and leaves the folder's world as it is until [`merge`](crate::merge).
    pub shard: Option<Shard>,
}

/// What a compile did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The placements in the world, or in the shard.
    pub placements: u64,
    /// The rows and features that were left out.
    pub skipped_rows: u64,
    /// The cells in the world or the shard, far cells aside.
    pub cells: u64,
    /// The far cells above them.
    pub far_cells: u64,
    /// The cell files, far ones included, that the folder did not already hold.
    pub cells_written: u64,
    /// The models, scenes, textures and skies that were not in the cache.
    pub assets_baked: u64,
    /// One line each.
    pub warnings: Vec<String>,
}

/// A world whose assets and cells of level 0 are stored.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Draft {
    pub description: Description,
    pub cells: Vec<CellRecord>,
    pub skipped_rows: u64,
    pub warnings: Vec<String>,
}

/// Compiles `source`, a `world.toml`, `.gltf` or `.glb` file, into the folder `output`.
///
/// Only what has changed is written. If it fails or is killed, the folder still holds its last world, whole. It waits for
/// any other compile into the same folder.
pub fn compile(
    source: &Path,
    output: &Path,
    options: &CompileOptions,
    progress: &(dyn Fn(Progress<'_>) + Sync),
) -> Result<Report> {
    compile_noting(source, output, options, Reporter(progress), &Inputs::default())
}

pub(crate) fn compile_noting(
    source: &Path,
    output: &Path,
    options: &CompileOptions,
    reporter: Reporter,
    inputs: &Inputs,
) -> Result<Report> {
    let config = Config::load(source, inputs)?;
    let Some(shard) = options.shard else {
        return build_world(output, options, reporter, |store| draft(store, &config, inputs, options, reporter));
    };
    let store = Store::open(output, true, reporter)?;
    let draft = on_threads(options, || draft(&store, &config, inputs, options, reporter))?;
    shard.write(&store, &draft, inputs)?;
    Ok(draft.report(&store))
}

/// The edits file of a source: the one that its `world.toml` names, or else `NAME.edits.toml` beside it. The file need
/// not exist.
pub fn edits_file(source: &Path) -> Result<PathBuf> {
    Ok(Config::load(source, &Inputs::default())?.edits)
}

fn on_threads<T: Send>(options: &CompileOptions, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.jobs.unwrap_or(0).min(1024)).build();
    pool.map_err(|cause| Error::new(format!("cannot start threads: {cause}")))?.install(work)
}

/// Locks the folder, gets a draft, and makes that the folder's world.
pub(crate) fn build_world(
    output: &Path,
    options: &CompileOptions,
    reporter: Reporter,
    draft: impl FnOnce(&Store) -> Result<Draft> + Send,
) -> Result<Report> {
    let store = Store::open(output, false, reporter)?;
    let built = on_threads(options, || {
        let mut draft = draft(&store)?;
        add_obstacles(&store, &mut draft.description.settings, &draft.cells)?;
        add_far_cells(&store, &mut draft.cells, draft.description.cell_size_m, reporter)?;
        reporter.stage("writing the index", 0);
        let report = draft.report(&store);
        store.commit(&Index::build(output, draft.description, draft.cells, |file| store.put(file).map(drop))?)?;
        crate::shard::remove_lists(output);
        Ok(report)
    });
    built.inspect_err(|_| store.roll_back())
}

fn draft(
    store: &Store,
    config: &Config,
    inputs: &Inputs,
    options: &CompileOptions,
    reporter: Reporter,
) -> Result<Draft> {
    let (mut settings, mut warnings) = (config.settings.clone(), Vec::new());
    let edits = edits::read(&config.edits, inputs)?;
    let heightmaps = Heightmaps::read(config, inputs, reporter, &mut warnings)?;
    let projection = projection(config, &heightmaps, inputs, reporter, &mut warnings)?;
    settings.origin_deg = projection.as_ref().map(|projection| projection.origin.into());
    if let Some(sky) = &config.sky {
        let is_night = settings.sun_deg.is_some_and(|[_, elevation]| elevation < 0.0);
        let luminance = config.sky_luminance.unwrap_or(if is_night { 0.5 } else { 5000.0 });
        settings.sky = Some(bake_sky(store, inputs, sky, luminance)?);
    }
    let models = bake_models(store, config, inputs, reporter)?;
    warnings.extend(models.iter().flat_map(|model| model.warnings.clone()));

    let land = heightmaps.join(projection.as_ref(), &mut warnings)?;
    land.bake(store, inputs, &models, reporter, &mut settings, &mut warnings)?;

    let ground = &|place| land.height(place);
    let (projection, skip_bad_rows) = (projection.as_ref(), options.skip_bad_rows);
    let sources = Sources { config, inputs, store, reporter, projection, ground, models: &models, skip_bad_rows };
    let mut intake = Intake::new(store, config, models.iter().map(|model| model.palette).collect(), options.shard);
    intake.sieve = Sieve::new(&edits);
    let skipped_rows = sources.read(&mut intake, &mut warnings)?;
    let mut log = Editing::new(store, config, &mut intake, settings.landscape)?.apply(edits, &mut warnings)?;
    let lamps: Vec<_> = models.iter().map(lamps_of).collect();
    log.lamps.extend(models.iter().map(|it| it.palette.model).zip(lamps.clone()).filter(|(_, it)| it.count() > 0));
    settings.edits = (log != EditLog::default()).then(|| store.put(&log.encode())).transpose()?;
    let layers = layers(config, &intake, &mut warnings)?;
    let cells = write_cells(store, &intake, config, &lamps, reporter)?;

    let description = Description {
        cell_size_m: config.cell_size_m,
        settings,
        layers,
        sources: config.sources.iter().map(|source| source.name.clone()).collect(),
        models: config
            .models
            .iter()
            .zip(&models)
            .map(|(named, baked)| (named.name.clone(), baked.palette.model))
            .collect(),
        rigs: config.models.iter().zip(&models).filter_map(|(named, it)| Some((named.name.clone(), it.rig?))).collect(),
    };
    let mut seen = std::collections::HashSet::new();
    warnings.retain(|warning| seen.insert(warning.clone()));
    Ok(Draft { description, cells, skipped_rows, warnings })
}

/// `None` for a world that has no origin and nothing geographic.
fn projection(
    config: &Config,
    heightmaps: &Heightmaps,
    inputs: &Inputs,
    reporter: Reporter,
    warnings: &mut Vec<String>,
) -> Result<Option<Projection>> {
    if let Some(origin) = config.origin {
        return Ok(Some(Projection::new(origin)));
    }
    let mut lon_lats = sources::scout(config, inputs, reporter)?;
    lon_lats.extend(heightmaps.lon_lats()?);
    Ok(Projection::around(&lon_lats).inspect(|Projection { origin, .. }| {
        warnings.push(format!(
            "the origin is the middle of the data, and may move when the data changes; pin it under [world] with \
             `origin = {{ lon = {:.1}, lat = {:.1} }}`",
            origin.x, origin.y
        ));
    }))
}

fn bake_models(store: &Store, config: &Config, inputs: &Inputs, reporter: Reporter) -> Result<Vec<BakedModel>> {
    let stage = reporter.stage("baking models", config.models.len() as u64);
    let baked = config.models.par_iter().map(|model| bake_model(store, inputs, model).inspect(|_| stage.advance(1)));
    // Gathered first, so that the error is the first model's and not the fastest thread's.
    baked.collect::<Vec<_>>().into_iter().collect()
}

fn lamps_of(model: &BakedModel) -> Lamps {
    let lamp = model.lamp.map(|lamp| {
        let mut light = Light::point(lamp.offset, lamp.color, lamp.lumens, lamp.range_m.unwrap_or(0.0));
        light.spot = lamp.spot;
        light
    });
    Lamps::new(lamp, &model.lights)
}

fn layers(config: &Config, intake: &Intake, warnings: &mut Vec<String>) -> Result<Vec<Layer>> {
    let (used, _) = intake.layers.sorted();
    for name in config.layers.keys().filter(|name| used.binary_search(name).is_err()) {
        let warning = Error::new(format!("nothing is in the layer {}", quoted(name)));
        warnings.push(warning.suggest(name, used.iter().map(String::as_str)).to_warning());
        intake.layers.number(name)?;
    }
    // A world with nothing placed yet needs a layer for the first edit.
    if used.is_empty() && !config.models.is_empty() {
        intake.layers.number(DEFAULT_LAYER)?;
    }
    let layer = |name: String| Layer { enabled: config.layers.get(&name).copied().unwrap_or(true), name };
    Ok(intake.layers.sorted().0.into_iter().map(layer).collect())
}

impl Draft {
    fn report(&self, store: &Store) -> Report {
        let near = || self.cells.iter().filter(|cell| cell.key.level == 0);
        Report {
            placements: near().map(|cell| u64::from(cell.placements)).sum(),
            skipped_rows: self.skipped_rows,
            cells: near().count() as u64,
            far_cells: (self.cells.len() - near().count()) as u64,
            cells_written: store.cells_written(),
            assets_baked: store.assets_baked(),
            warnings: self.warnings.clone(),
        }
    }
}
