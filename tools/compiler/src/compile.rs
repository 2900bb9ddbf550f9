//! A compile, from top to bottom.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use timberline_format::{Description, EditLog, Lamps, Layer};
use timberline_import::features::{Features, Format};
use timberline_import::model::Document;
use timberline_import::raster::note_sidecars;
use timberline_import::{Inputs, Projection};
use timberline_scene::Light;

use crate::bake::{BakedModel, bake_model, bake_sky};
use crate::build::{Draft, build_world, on_threads};
use crate::cells::edits::{self, Editing};
use crate::cells::{Intake, Sieve, write_cells};
use crate::config::{self, Config, DEFAULT_LAYER, SourceKind};
use crate::error::quoted;
use crate::landscape::Heightmaps;
use crate::maps::{self, Maps};
use crate::options::{CompileOptions, Report};
use crate::output::Store;
use crate::progress::{Progress, Reporter};
use crate::shard_list::ShardList;
use crate::source_list::SourceList;
use crate::sources::{self, AttributePages, Sources};
use crate::{Error, Result, origin};

/// Compiles `source`, a `world.toml` or one map, scene, heightmap or file of footprints, into the folder `output`.
///
/// Only what has changed is written. If it fails or is killed, the folder still holds its last world, whole. It waits for
/// any other compile into the same folder.
pub fn compile(
    source: &Path,
    output: &Path,
    options: &CompileOptions,
    progress: &(dyn Fn(Progress<'_>) + Sync),
) -> Result<Report> {
    compile_recording(source, output, options, Reporter(progress), &inputs_of(source, options)?)
}

/// Inputs whose files may refer into the source's folder, and those that the options allow.
pub(crate) fn inputs_of(source: &Path, options: &CompileOptions) -> Result<Inputs> {
    if let Some(wrong) = options.allow.iter().find(|folder| !folder.is_dir()) {
        return Err(Error::new("this is not a folder, so it cannot be allowed").in_file(wrong));
    }
    Ok(Inputs::new(config::manifest(source).parent().into_iter().chain(options.allow.iter().map(PathBuf::as_path))))
}

pub(crate) fn compile_recording(
    source: &Path,
    output: &Path,
    options: &CompileOptions,
    reporter: Reporter,
    inputs: &Inputs,
) -> Result<Report> {
    let config = config::load(source, inputs)?;
    let manifest = config::manifest(source);
    let draft = |store: &Store| draft(store, &manifest, &config, inputs, options, reporter);
    let Some(shard) = options.shard else {
        return build_world(output, options, reporter, draft);
    };
    let store = Store::open(output, true, reporter)?;
    let draft = on_threads(options, || draft(&store))?;
    ShardList::write(&store, shard, &draft, &manifest, inputs)?;
    Ok(draft.report(&store))
}

/// The edits file of a source: the one that its `world.toml` names, or else `NAME.edits.toml` beside it. The file need
/// not exist.
pub fn edits_file(source: &Path) -> Result<PathBuf> {
    Ok(config::load(source, &Inputs::default())?.edits)
}

/// Every existing file that compiling `source` reads: itself, its edits, its models with their buffers and images, its
/// tables, and its rasters and vector files with their sidecars. Only models are read whole to find out.
pub fn source_files(source: &Path, options: &CompileOptions) -> Result<Vec<PathBuf>> {
    let inputs = inputs_of(source, options)?;
    let config = config::load(source, &inputs)?;
    inputs.note(&config.edits);
    let scenes =
        config.sources.iter().filter(|source| matches!(source.kind, SourceKind::Scene(_))).map(|source| &source.file);
    for model in config.models.iter().map(|model| &model.file).chain(scenes) {
        Document::open(model, &inputs)?;
    }
    for source in &config.sources {
        if let Some(format @ (Format::Shapefile | Format::GeoPackage)) = Format::of(&source.file) {
            Features::open(&source.file, format, &source.options, &inputs)?;
        }
    }
    let masks = config.forests.iter().chain(&config.cover).flat_map(|scatter| &scatter.mask);
    let ground = config.terrain.iter().flat_map(|terrain| terrain.heightmaps.iter().chain(&terrain.imagery));
    ground.chain(masks).for_each(|raster| note_sidecars(raster, &inputs));
    Ok(inputs.files())
}

pub(crate) fn draft(
    store: &Store,
    manifest: &Path,
    config: &Config,
    inputs: &Inputs,
    options: &CompileOptions,
    reporter: Reporter,
) -> Result<Draft> {
    let mut settings = config.settings.clone();
    let mut warnings = Vec::new();
    let edits = edits::read(&config.edits, inputs)?;
    let heightmaps = Heightmaps::read(config, inputs, reporter, &mut warnings)?;
    let maps = Maps::read(config, inputs, store, reporter)?;
    let projection = match config.origin {
        Some(origin) => Some(Projection::new(origin)),
        None => {
            let lon_lats =
                [sources::lon_lats(config, inputs, reporter)?, heightmaps.lon_lats()?, maps.lon_lats()].concat();
            origin::choose(&lon_lats, origin::of_world(store.path()).or(options.default_origin))
        }
    };
    settings.origin_deg = projection.as_ref().map(|projection| projection.origin.into());
    let default_origin = settings.origin_deg.filter(|_| config.origin.is_none());
    warnings.extend(default_origin.map(|chosen| {
        let line = origin::line(chosen);
        format!("the origin was chosen from the data, and another machine may choose another; pin it under [world] with {line}")
    }));
    if let Some(sky) = &config.sky {
        let is_night = settings.sun_deg.is_some_and(|[_, elevation]| elevation < 0.0);
        let luminance = config.sky_luminance.unwrap_or(if is_night { 0.5 } else { 5000.0 });
        settings.sky = Some(bake_sky(store, inputs, sky, luminance)?);
    }
    let attributes = AttributePages::default();
    let mapped = maps.interpret(config, projection.as_ref(), (store, &attributes), reporter, &mut warnings)?;
    let extended = mapped.as_ref().map(|mapped| mapped.extend(config, store)).transpose()?;
    let config = extended.as_ref().map_or(config, |extended| &extended.config);
    let models = bake_models(store, config, inputs, reporter)?;
    warnings.extend(models.iter().flat_map(|model| model.warnings.clone()));

    let mut land = heightmaps.join(config, store, projection.as_ref(), &mut warnings)?;
    let coast = mapped.as_ref().map(|it| land.fit_to(&it.town, it.extent, &mut warnings)).transpose()?.flatten();
    let graded = mapped.as_ref().map(|mapped| land.grade(&mapped.town, coast.as_ref(), reporter)).transpose()?;
    land.bake(store, inputs, (&models, graded.as_ref()), reporter, &mut settings, &mut warnings)?;

    let ground = &|position| graded.as_ref().map_or_else(|| land.height(position), |it| it.ground.height(position));
    let projection = projection.as_ref();
    let skip_bad_rows = options.skip_bad_rows;
    let sources = Sources {
        config,
        inputs,
        store,
        reporter,
        projection,
        ground,
        models: &models,
        attributes: &attributes,
        skip_bad_rows,
    };
    let mut intake = Intake::new(store, config, models.iter().map(|model| model.palette).collect(), options.shard);
    intake.sieve = Sieve::new(&edits);
    let skipped_rows = sources.read(&mut intake, &mut warnings)?;
    if let Some((mapped, graded)) = mapped.as_ref().zip(graded.as_ref()) {
        maps::place(&sources, &mapped.town, graded, &mut intake, &mut warnings)?;
        settings.camera = settings.camera.or(maps::camera(&mapped.town, graded)?);
    }
    settings.credits =
        BTreeSet::from_iter(config.sources.iter().flat_map(|it| it.map.credit.clone())).into_iter().collect();
    settings.attributes = attributes.finish(store)?;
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
    Ok(Draft { description, cells, skipped_rows, default_origin, sources: SourceList::new(manifest, inputs), warnings })
}

fn bake_models(store: &Store, config: &Config, inputs: &Inputs, reporter: Reporter) -> Result<Vec<BakedModel>> {
    let stage = reporter.stage("baking models", config.models.len() as u64);
    let in_forest = |index| config.forests.iter().flat_map(|forest| &forest.species).any(|&(model, _)| model == index);
    let in_cover = |index| config.cover.iter().flat_map(|cover| &cover.species).any(|&(model, _)| model == index);
    let baked = config.models.par_iter().enumerate();
    let baked = baked.map(|(index, model)| {
        // A built-in model is none of the user's files.
        let inputs = if model.is_built_in { &Inputs::default() } else { inputs };
        bake_model(store, inputs, model, in_forest(index) || in_cover(index), in_forest(index))
            .inspect(|_| stage.advance(1))
    });
    // Gathered first, so that the error is the first model's and not the fastest thread's.
    baked.collect::<Vec<_>>().into_iter().collect()
}

fn lamps_of(model: &BakedModel) -> Lamps {
    let lamp = model.lamp.map(|lamp| {
        let mut light = Light::area(lamp.offset, lamp.shape, lamp.color, lamp.lumens, lamp.range_m.unwrap_or(0.0));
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
