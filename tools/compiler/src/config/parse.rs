//! The top level of `world.toml`, its environment and its models.

use std::path::{Path, PathBuf};

use glam::{DVec2, DVec3, Vec3};
use timberline_format::StartCamera;
use timberline_scene::{Fog, Spot};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::value::{self, Document, Value};
use super::{Config, LightConfig, ModelConfig, ModelShape, Pivot, Up, landscape, sources};
use crate::error::quoted;
use crate::inputs::{self, Inputs};
use crate::{Error, Result, limits};

pub(super) fn config(mut config: Config, text: &str, folder: &Path, inputs: &Inputs) -> Result<Config> {
    let root = DeTable::parse(text).map_err(|error| syntax_error(text, &error))?;
    let root = Spanned::new(root.span(), DeValue::Table(root.into_inner()));
    let document = Document { text, folder, files: Default::default() };
    let root = Value::root(&document, &root).table(&[
        "world",
        "camera",
        "environment",
        "models",
        "terrain",
        "layers",
        "placements",
        "footprints",
        "forests",
        "cover",
    ])?;

    if let Some(world) = root.optional("world", |world| world.table(&["cell_size", "origin", "edits"]))? {
        config.edits = world.optional("edits", |edits| edits_path(edits, folder))?.unwrap_or(config.edits);
        config.cell_size_m = world.optional("cell_size", |size| size.within(1.0..=16_384.0))?.unwrap_or(512.0);
        config.origin = world.optional("origin", |origin| {
            let origin = origin.table(&["lon", "lat"])?;
            let lon = origin.required("lon")?.within(-180.0..=180.0)?;
            Ok(DVec2::new(lon, origin.required("lat")?.within(-90.0..=90.0)?))
        })?;
    }
    config.settings.camera = root.optional("camera", camera)?;
    root.optional("environment", |value| environment(value, &mut config))?;
    config.models = root.entries("models")?.into_iter().map(model).collect::<Result<_>>()?;
    config.terrain = root.optional("terrain", landscape::terrain)?;
    for layer in root.entries("layers")? {
        let enabled = layer.table(&["enabled"])?.optional("enabled", Value::boolean)?;
        config.layers.insert(layer.key.to_owned(), enabled.unwrap_or(true));
    }
    for value in [root.items("placements"), root.items("footprints")].concat() {
        let source = sources::source(value, &config.models)?;
        if config.sources.iter().any(|other| other.name == source.name) {
            let error =
                value.error(format!("two sources are named {}, so their GUIDs would clash", quoted(&source.name)));
            return Err(error.with_hint("give one of them another `name`"));
        } else if config.sources.len() == limits::NAMES {
            return Err(value.error(format!("there are more than {} sources", limits::NAMES)));
        }
        config.sources.push(source);
    }
    let scatters = |key| root.items(key).into_iter().map(|value| landscape::scatter(value, &config.models));
    (config.forests, config.cover) =
        (scatters("forests").collect::<Result<_>>()?, scatters("cover").collect::<Result<_>>()?);
    // Here a missing file can be blamed on its line, and before anything is baked.
    for (path, offset) in document.files.take() {
        inputs.note(&path);
        if let Err(cause) = path.metadata() {
            return Err(missing_file(&path, &cause).at(value::place(text, offset)));
        }
    }
    Ok(config)
}

/// The viewer writes to this file, so it must not be a table or a model.
fn edits_path(value: Value, folder: &Path) -> Result<PathBuf> {
    let path = inputs::resolve(folder, value.text()?);
    if inputs::extension(&path) == "toml" { Ok(path) } else { Err(value.expected("the name of a .toml file")) }
}

fn missing_file(path: &Path, cause: &std::io::Error) -> Error {
    let error = Error::new(format!("cannot read {}: {cause}", path.display()));
    let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
    let names =
        std::fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|it| it.file_name().into_string().ok());
    let wanted = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    match names.filter(|name| strsim::damerau_levenshtein(&name.to_lowercase(), &wanted) <= 2).min() {
        Some(near) => error.with_hint(format!("did you mean {}?", quoted(&near))),
        None => error.with_hint("paths are relative to world.toml"),
    }
}

fn syntax_error(text: &str, cause: &toml::de::Error) -> Error {
    let offset = text.floor_char_boundary(cause.span().unwrap_or_default().start);
    let start = text[..offset].rfind('\n').map_or(0, |end| end + 1);
    let line = text[start..].lines().next().unwrap_or_default();
    let error = Error::new(format!("{}, in `{}`", cause.message(), line.trim().chars().take(100).collect::<String>()));
    let error = error.at(value::place(text, offset));
    if line.contains(['“', '”', '‘', '’']) {
        error.with_hint("use straight quotes")
    } else if line.contains('\\') {
        error.with_hint("write paths with forward slashes, or in single quotes")
    } else if line.contains('\u{a0}') {
        error.with_hint("the line holds a no-break space; type it again")
    } else {
        error
    }
}

fn camera(value: Value) -> Result<StartCamera> {
    let camera = value.table(&["eye", "target"])?;
    let eye = DVec3::from(camera.required("eye")?.numbers()?);
    let target = camera.optional("target", Value::numbers)?.map_or(DVec3::ZERO, DVec3::from);
    if eye == target {
        return Err(value.error("the camera's `eye` and `target` are the same point"));
    }
    Ok(StartCamera { eye: eye.into(), target: target.into() })
}

fn environment(value: Value, config: &mut Config) -> Result<()> {
    let table = value.table(&["sun", "sky", "sky_luminance", "fog", "wind", "exposure", "tone_mapping"])?;
    let settings = &mut config.settings;
    settings.sun_deg = table.optional("sun", |sun| {
        let sun = sun.table(&["azimuth", "elevation"])?;
        Ok([sun.float_or("azimuth", -360.0..=360.0, 225.0)?, sun.float_or("elevation", -90.0..=90.0, 40.0)?])
    })?;
    config.sky = table.optional("sky", Value::path)?;
    config.sky_luminance = table.optional("sky_luminance", Value::positive)?;
    settings.fog = table.optional("fog", |fog| {
        let (fog, usual) = (fog.table(&["density", "base", "falloff"])?, Fog::default());
        Ok([
            fog.required("density")?.within(0.0..=1.0)? as f32,
            fog.float_or("base", -1e5..=1e5, usual.base_m)?,
            fog.float_or("falloff", 0.1..=1e6, usual.falloff_m)?,
        ])
    })?;
    settings.wind = table.optional("wind", |wind| Ok(wind.within(0.0..=1.0)? as f32))?;
    if let Some(exposure) = table.get("exposure") {
        settings.ev100 = match exposure.as_text() {
            Some(_) => exposure.choice(&[("auto", None)])?,
            None => Some(exposure.within(-20.0..=30.0)? as f32),
        };
    }
    if let Some(operator) = table.get("tone_mapping") {
        settings.neutral_tone_mapping = operator.choice(&[("agx", false), ("neutral", true)])?;
    }
    Ok(())
}

pub(super) fn up(value: Value) -> Result<Up> {
    value.choice(&[("y", Up::Y), ("z", Up::Z)])
}

fn model(value: Value) -> Result<ModelConfig> {
    let name = value.key.to_owned();
    let model_file =
        |value: Value| value.path().and_then(|path| crate::gltf::refuse_other_formats(&path).map(|()| path));
    let mut shape = ModelShape { scale: 1.0, height_m: None, up: Up::Y, pivot: Pivot::Origin, tree: false };
    if value.as_text().is_some() {
        return Ok(ModelConfig { name, file: model_file(value)?, shape, light: None });
    }
    let table = value.table(&["file", "scale", "height", "up", "pivot", "tree", "light"])?;
    let pivots = [("origin", Pivot::Origin), ("base", Pivot::Base), ("center", Pivot::Center)];
    shape.scale = table.optional("scale", Value::positive)?.unwrap_or(shape.scale);
    shape.height_m = table.optional("height", Value::positive)?;
    shape.up = table.optional("up", up)?.unwrap_or(shape.up);
    shape.pivot = table.optional("pivot", |pivot| pivot.choice(&pivots))?.unwrap_or(shape.pivot);
    shape.tree = table.optional("tree", Value::boolean)?.unwrap_or(shape.tree);
    Ok(ModelConfig { name, file: model_file(table.required("file")?)?, shape, light: table.optional("light", light)? })
}

fn light(value: Value) -> Result<LightConfig> {
    let table = value.table(&["offset", "lumens", "range", "color", "cone", "direction"])?;
    let vector = |value: Value| value.numbers().map(DVec3::from);
    let color = table.optional("color", |color| {
        let rgb = Some(vector(color)?).filter(|rgb| rgb.min_element() >= 0.0 && rgb.max_element() <= 1.0);
        rgb.ok_or_else(|| color.expected("red, green and blue from 0 to 1"))
    })?;
    let direction = table.optional("direction", vector)?;
    let cone = match direction {
        Some(_) => Some(table.required("cone")?),
        None => table.get("cone"),
    };
    let outer_deg = cone.map(|cone| cone.within(1.0..=180.0)).transpose()?.map(|cone| cone as f32 / 2.0);
    Ok(LightConfig {
        offset: table.optional("offset", vector)?.unwrap_or_default(),
        lumens: table.required("lumens")?.within(0.0..=1e9)? as f32,
        range_m: table.optional("range", |range| range.within(0.01..=1e5))?.map(|range| range as f32),
        color: color.map_or(Vec3::ONE, |color| color.as_vec3()),
        spot: outer_deg.map(|outer| Spot::new(direction.unwrap_or(DVec3::NEG_Z).as_vec3(), outer * 0.75, outer)),
    })
}

/// The index of the model with this name, in any letter case.
pub(super) fn model_index(name: &str, models: &[ModelConfig]) -> Result<usize> {
    let exact = models.iter().position(|model| model.name == name);
    exact.or_else(|| models.iter().position(|model| model.name.to_lowercase() == name.to_lowercase())).ok_or_else(
        || {
            let error = Error::new(format!("unknown model {}", quoted(name))).with_hint("add it under [models]");
            error.suggest(name, models.iter().map(|model| model.name.as_str()))
        },
    )
}
