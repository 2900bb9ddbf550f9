//! From a source's path to its [`Config`]: the checks that span several values, and the defaults.

use std::ops::Range;
use std::path::{Path, PathBuf};

use glam::{DVec2, DVec3, Vec3};
use timberline_format::StartCamera;
use timberline_import::features::{Field, Format};
use timberline_import::map::is_osm;
use timberline_import::model::{ModelFormat, refuse_other_formats};
use timberline_import::raster::PlainLayout;
use timberline_import::text::{composed, folded};
use timberline_import::{Crs, Inputs, extension, resolve};
use timberline_scene::{Class, Fog, LightShape, Spot};
use toml::Spanned;

use super::errors::{location, missing_file, schema_error, syntax_error};
use super::lone::{plain_map, plain_source, source_kind, stem, world_of};
use super::schema::{self, Keyed};
use super::types::*;
use super::values::{self, CrsName, Name, TextOr};
use crate::error::quoted;
use crate::{Error, Result, limits};

/// The file that a source stands for: itself, or the `world.toml` of a folder.
pub(crate) fn manifest(source: &Path) -> PathBuf {
    if source.is_dir() { source.join("world.toml") } else { source.to_owned() }
}

/// Reads a `world.toml`, or makes the world that holds just one file.
pub(crate) fn load(source: &Path, inputs: &Inputs) -> Result<Config> {
    let path = &manifest(source);
    inputs.note(path);
    let defaults = Config { cell_size_m: 512.0, edits: path.with_extension("edits.toml"), ..Config::default() };
    if extension(path) == "toml" {
        let text = inputs.read_text(path, limits::CONFIG_BYTES)?.replace("\r\n", "\n").replace('\r', "\n");
        let loader = Loader { text: &text, folder: path.parent().unwrap_or(Path::new("")), files: Vec::new() };
        return loader.config(defaults, inputs).map_err(|error| error.in_file(path));
    }
    world_of(path, defaults, inputs)
}

/// The index of the model with this name, in any letter case.
fn model_index(name: &str, models: &[ModelConfig]) -> Result<usize> {
    let exact = models.iter().position(|model| model.name == name);
    exact.or_else(|| models.iter().position(|model| folded(&model.name) == folded(name))).ok_or_else(|| {
        let error = Error::new(format!("unknown model {}", quoted(name))).with_hint("add it under [models]");
        error.suggest(name, models.iter().map(|model| model.name.as_str()))
    })
}

fn add_source(config: &mut Config, source: SourceConfig) -> Result<()> {
    if config.sources.iter().any(|other| other.name == source.name) {
        let cause = format!("two sources are named {}, so their GUIDs would clash", quoted(&source.name));
        return Err(Error::new(cause).with_hint("give one of them another `name`"));
    } else if config.sources.len() == limits::NAMES {
        return Err(Error::new(format!("there are more than {} sources", limits::NAMES)));
    }
    config.sources.push(source);
    Ok(())
}

/// The class with a name. One that is not built in is added to the world's `own`.
fn class(name: &str, own: &mut Vec<String>) -> Result<Class> {
    let name = composed(name.trim());
    if let Some(class) = Class::named(&name) {
        return Ok(class);
    }
    let index = own.iter().position(|known| *known == name).unwrap_or(own.len());
    own.extend((index == own.len()).then_some(name));
    u16::try_from(Class::BUILT_IN.len() + index)
        .map(Class)
        .map_err(|_| Error::new("there are more than 65,536 classes"))
}

fn entries<T>(table: Option<Spanned<Keyed<T>>>) -> Keyed<T> {
    table.map(Spanned::into_inner).unwrap_or_default()
}

struct Loader<'a> {
    text: &'a str,
    folder: &'a Path,
    /// The files that have been named so far, each with the span of its name.
    files: Vec<(PathBuf, Range<usize>)>,
}

impl Loader<'_> {
    fn blame(&self, span: Range<usize>, error: Error) -> Error {
        error.at(location(self.text, span.start))
    }

    fn path(&mut self, name: Spanned<Name>) -> PathBuf {
        let path = resolve(self.folder, &name.get_ref().0);
        self.files.push((path.clone(), name.span()));
        path
    }

    fn paths(&mut self, names: Option<schema::Files>) -> Vec<PathBuf> {
        match names.map(|it| (it.span(), it.into_inner())) {
            Some((span, TextOr::Text(name))) => vec![self.path(Spanned::new(span, name))],
            Some((_, TextOr::Other(names))) => names.into_iter().map(|name| self.path(name)).collect(),
            None => Vec::new(),
        }
    }

    /// `None` for "local", the world's own metres.
    fn crs(&self, name: &Spanned<CrsName>) -> Result<Option<Crs>> {
        let crs = (!name.get_ref().0.eq_ignore_ascii_case("local")).then(|| Crs::parse(&name.get_ref().0));
        crs.transpose().map_err(|error| self.blame(name.span(), error))
    }

    fn config(mut self, mut config: Config, inputs: &Inputs) -> Result<Config> {
        let document = toml::Deserializer::parse(self.text).map_err(|error| syntax_error(self.text, &error))?;
        let root: schema::Root =
            serde_path_to_error::deserialize(document).map_err(|error| schema_error(self.text, &error))?;

        config.cell_size_m = root.world.cell_size.map_or(config.cell_size_m, |it| it.0);
        config.origin = root.world.origin.map(|origin| DVec2::new(origin.lon.0, origin.lat.0));
        if let Some(edits) = root.world.edits {
            config.edits = resolve(self.folder, &edits.get_ref().0);
            // The viewer writes to this file, so it must not be a table or a model.
            if extension(&config.edits) != "toml" {
                return Err(self.blame(edits.span(), Error::new("`edits` must be the name of a .toml file")));
            }
        }
        config.settings.camera = root.camera.map(|camera| self.camera(&camera)).transpose()?;
        self.environment(root.environment, &mut config);
        let models = root.models.into_iter().map(|(name, model)| self.model(name, model, &mut config.settings.classes));
        config.models = models.collect::<Result<_>>()?;
        config.terrain = root.terrain.map(|terrain| self.terrain(terrain)).transpose()?;
        config.layers = root.layers.iter().map(|(name, it)| (composed(name), it.enabled.unwrap_or(true))).collect();
        for (sources, are_footprints) in [(root.placements, false), (root.footprints, true)] {
            for source in sources {
                let (span, source) = (source.file.span(), self.source(source, are_footprints, &config.models)?);
                add_source(&mut config, source).map_err(|error| self.blame(span, error))?;
            }
        }
        for map in root.maps {
            let (span, source) = (map.file.span(), self.map(map)?);
            add_source(&mut config, source).map_err(|error| self.blame(span, error))?;
        }
        if let Some(range) = root.forests.iter().find_map(|forest| forest.range.as_ref()) {
            return Err(self.blame(range.span(), Error::new("`range` applies only to [[cover]]")));
        }
        config.forests = root.forests.into_iter().map(|it| self.scatter(it, &config.models)).collect::<Result<_>>()?;
        config.cover = root.cover.into_iter().map(|it| self.scatter(it, &config.models)).collect::<Result<_>>()?;

        // Here a missing file can be blamed on its line, and before anything is baked.
        for (path, span) in &self.files {
            inputs.note(path);
            path.metadata().map_err(|cause| self.blame(span.clone(), missing_file(path, &cause)))?;
        }
        Ok(config)
    }

    fn camera(&self, camera: &Spanned<schema::Camera>) -> Result<StartCamera> {
        let eye = camera.get_ref().eye.0;
        let target = camera.get_ref().target.as_ref().map_or([0.0; 3], |it| it.0);
        if eye == target {
            return Err(self.blame(camera.span(), Error::new("the camera's `eye` and `target` are the same point")));
        }
        Ok(StartCamera { eye, target })
    }

    fn environment(&mut self, given: schema::Environment, config: &mut Config) {
        config.sky = given.sky.map(|sky| self.path(sky));
        config.sky_luminance = given.sky_luminance.map(|it| it.0);
        let settings = &mut config.settings;
        if let Some(sun) = given.sun {
            settings.sun_deg =
                Some([sun.azimuth.map_or(225.0, |it| it.0 as f32), sun.elevation.map_or(40.0, |it| it.0 as f32)]);
            settings.sun_lux = sun.lux.map(|it| it.0 as f32);
        }
        settings.fog = given.fog.map(|fog| {
            let base_m = fog.base.map_or(Fog::default().base_m, |it| it.0 as f32);
            [fog.density.0 as f32, base_m, fog.falloff.map_or(Fog::default().falloff_m, |it| it.0 as f32)]
        });
        if let Some(clouds) = given.clouds {
            settings.cloud_cover = Some(clouds.cover.0 as f32);
            settings.cloud_base_m = clouds.base.map(|it| it.0 as f32);
            settings.cloud_thickness_m = clouds.thickness.map(|it| it.0 as f32);
        }
        settings.wave_height_m = given.waves.map(|it| it.into_inner().0 as f32);
        settings.wind = given.wind.map(|it| it.0 as f32);
        settings.ev100 = given.exposure.and_then(|it| it.0).map(|ev100| ev100 as f32);
        settings.neutral_tone_mapping = given.tone_mapping.is_some_and(|it| it.0);
    }

    fn model(
        &mut self,
        name: String,
        given: Spanned<TextOr<schema::Model>>,
        classes: &mut Vec<String>,
    ) -> Result<ModelConfig> {
        let mut shape = ModelShape::default();
        let mut light = None;
        let span = given.span();
        let file = match given.into_inner() {
            TextOr::Text(file) => self.path(Spanned::new(span, file)),
            TextOr::Other(model) => {
                shape.scale = model.scale.map_or(shape.scale, |it| it.0);
                shape.height_m = model.height.map(|it| it.0);
                shape.up = model.up.map(|it| it.0);
                shape.pivot = model.pivot.map_or(shape.pivot, |it| it.0);
                shape.tree = model.tree;
                shape.class = model.class.map(|name| class(&name.0, classes)).transpose()?;
                light = model.light.map(|light| self.light(light)).transpose()?;
                self.path(model.file)
            }
        };
        refuse_other_formats(&file)?;
        Ok(ModelConfig { name, file, shape, light, is_built_in: false })
    }

    fn light(&self, given: schema::Light) -> Result<LightConfig> {
        let tube = given.length.as_ref().or(given.radius.as_ref()).map(Spanned::span);
        let panel = given.size.as_ref().map(Spanned::span);
        let kinds = [tube.is_some(), panel.is_some(), given.cone.is_some()].into_iter().filter(|&is| is).count();
        if let Some(span) = panel.or(tube).filter(|_| kinds > 1) {
            let cause = "a `light` has only one of: a `cone`; a `size`; a `radius` and a `length`";
            return Err(self.blame(span, Error::new(cause)));
        }
        if let (Some(direction), None, None, None) = (&given.direction, &given.cone, &given.size, &given.length) {
            let cause = "a `light` with a `direction` needs the key `cone`, `size` or `length`";
            return Err(self.blame(direction.span(), Error::new(cause)));
        }
        let direction = given.direction.map(|it| DVec3::from(it.into_inner().0).as_vec3());
        let [length_m, radius_m] = [given.length, given.radius].map(|it| it.map(|it| it.into_inner().0 as f32));
        let shape = match given.size {
            Some(size) => LightShape::panel(direction.unwrap_or(Vec3::NEG_Z), size.into_inner().map(|it| it.0 as f32)),
            None if length_m.or(radius_m).is_none() => LightShape::Point,
            None => LightShape::Tube {
                half_length: direction.unwrap_or(Vec3::X).normalize_or(Vec3::X) * length_m.unwrap_or(0.0) * 0.5,
                radius_m: radius_m.unwrap_or(0.02),
            },
        };
        let direction = direction.unwrap_or(Vec3::NEG_Z);
        let outer_deg = given.cone.map(|cone| cone.0 as f32 / 2.0);
        Ok(LightConfig {
            offset: given.offset.map_or(DVec3::ZERO, |it| it.0.into()),
            lumens: given.lumens.0 as f32,
            range_m: given.range.map(|it| it.0 as f32),
            color: given.color.map_or(Vec3::ONE, |it| DVec3::from(it.0).as_vec3()),
            spot: outer_deg.map(|outer_deg| Spot::new(direction, outer_deg * 0.75, outer_deg)),
            shape,
        })
    }

    fn source(&mut self, given: schema::Source, are_footprints: bool, models: &[ModelConfig]) -> Result<SourceConfig> {
        let span = given.file.span();
        // GUIDs come from the name, so it must not depend on how this machine's file system spells the file.
        let default_name = stem(given.file.get_ref().0.replace('\\', "/").as_ref());
        let file = self.path(given.file.clone());
        let kind = match source_kind(&file) {
            Ok(kind @ SourceKind::Features(format)) if format != Format::Table => kind,
            _ if are_footprints => {
                return Err(
                    self.blame(span, Error::new("footprints come from a .geojson, .shp, .gpkg, .fgb or .parquet file"))
                );
            }
            kind => kind.map_err(|error| self.blame(span, error))?,
        };
        self.refuse_useless_keys(&given, kind, are_footprints)?;

        let mut source = plain_source(file, kind);
        source.name = given.name.map_or(default_name, |it| it.0);
        source.layer = given.layer.map_or(source.layer, |it| it.0);
        source.z_offset_m = given.z_offset.map_or(0.0, |it| it.0);
        source.up = given.up.map(|it| it.into_inner().0);
        source.at = given.at.map(|at| self.anchor(&at, given.crs.is_some())).transpose()?;
        let options = &mut source.options;
        options.polygons = are_footprints;
        options.up = source.up.unwrap_or_default();
        let crs = given.crs.map(|crs| self.crs(&crs)).transpose()?;
        options.local = crs == Some(None);
        options.crs = crs.flatten();
        options.table = given.table.map(|it| it.into_inner().0);
        options.attributes = given.attributes.map(|it| it.into_inner().0).unwrap_or_default();
        options.delimiter = given.delimiter.map(|it| it.into_inner().0);
        options.decimal = given.decimal.map(|it| it.into_inner().0);

        let field = |key: &Spanned<String>, takes: fn(Field) -> bool| {
            let allowed = |field: &Field| takes(*field) && (!are_footprints || field.applies_to_footprints());
            Field::named(key.get_ref()).filter(allowed).ok_or_else(|| {
                let known = Field::ALL.into_iter().filter(allowed).map(Field::name);
                let error = Error::new(format!("unknown key {}", quoted(key.get_ref())));
                self.blame(key.span(), error.suggest(key.get_ref(), known))
            })
        };
        for (key, column) in entries(given.columns) {
            options.columns.insert(field(&key, |_| true)?, column.into_inner().0);
        }
        for (key, factor) in entries(given.factors) {
            options.factors.insert(field(&key, Field::is_number)?, factor.into_inner().0);
        }
        for (pattern, name) in entries(given.models) {
            let model = model_index(&name.get_ref().0, models).map_err(|error| self.blame(name.span(), error))?;
            source.models.push((pattern.into_inner(), model));
        }
        for (key, value) in entries(given.defaults) {
            let field = field(&key, Field::has_default)?;
            let fallback = fallback(field, value.get_ref(), models).map_err(|error| self.blame(value.span(), error))?;
            source.defaults.insert(field, fallback);
        }
        Ok(source)
    }

    fn map(&mut self, given: schema::Map) -> Result<SourceConfig> {
        let span = given.file.span();
        let default_name = stem(given.file.get_ref().0.replace('\\', "/").as_ref());
        let mut source = plain_map(self.path(given.file));
        if is_osm(&source.file) {
            if let Some(span) = given.crs.as_ref().map(Spanned::span).or(given.table.as_ref().map(Spanned::span)) {
                return Err(self.blame(span, Error::new("`crs` and `table` do not apply to OpenStreetMap data")));
            }
        } else if Format::of(&source.file).is_some_and(|format| format != Format::Table) {
            source.name = default_name;
        } else {
            let cause = "a map is OpenStreetMap data (.osm.pbf, .osm, .osm.gz) or a vector file (.geojson, .shp, .gpkg, .fgb, .parquet)";
            return Err(self.blame(span, Error::new(cause)));
        }
        source.name = given.name.map_or(source.name, |it| it.0);
        source.layer = given.layer.map_or(source.layer, |it| it.0);
        let crs = given.crs.map(|crs| self.crs(&crs)).transpose()?;
        source.options.local = crs == Some(None);
        source.options.crs = crs.flatten();
        source.options.table = given.table.map(|it| it.into_inner().0);
        source.options.columns.extend(given.columns.get("id").map(|column| (Field::Id, column.0.clone())));
        source.map = MapConfig {
            style: given.style.map(|file| self.path(file)),
            credit: given.credit.map(|it| it.0).or(source.map.credit),
            columns: given.columns.into_iter().map(|(tag, column)| (tag, column.0)).collect(),
            defaults: given.defaults.into_iter().map(|(tag, value)| (tag, value.0)).collect(),
        };
        Ok(source)
    }

    fn anchor(&self, given: &Spanned<schema::At>, has_crs: bool) -> Result<Anchor> {
        let at = given.get_ref();
        let refused = |cause| Err(self.blame(given.span(), Error::new(cause)));
        let (position, is_geographic) = match (&at.lon, &at.lat, &at.x, &at.y) {
            _ if has_crs => return refused("`at` and `crs` both say where the scene lies; keep one"),
            (Some(lon), Some(lat), None, None) => (DVec2::new(lon.0, lat.0), true),
            (None, None, Some(x), Some(y)) => (DVec2::new(x.0, y.0), false),
            _ => return refused("`at` needs `lon` and `lat`, or `x` and `y`"),
        };
        Ok(Anchor {
            position,
            is_geographic,
            z: at.z.as_ref().map(|it| it.0),
            yaw_deg: at.yaw.as_ref().map_or(0.0, |it| it.0),
        })
    }

    fn refuse_useless_keys(&self, given: &schema::Source, kind: SourceKind, are_footprints: bool) -> Result<()> {
        let (noun, useless): (_, &[&str]) = match kind {
            SourceKind::Scene(ModelFormat::CityJson | ModelFormat::Tileset) => {
                ("a scene", &["columns", "factors", "defaults", "decimal", "models", "delimiter"])
            }
            SourceKind::Scene(_) => {
                ("a scene", &["columns", "factors", "defaults", "decimal", "models", "delimiter", "attributes"])
            }
            _ if are_footprints => ("footprints", &["up", "models", "delimiter", "at"]),
            _ => ("a table or a vector file", &["at"]),
        };
        let has_tables = matches!(kind, SourceKind::Features(Format::GeoPackage | Format::Shapefile));
        if let Some(table) = given.table.as_ref().filter(|_| !has_tables) {
            return Err(
                self.blame(table.span(), Error::new("`table` applies only to a GeoPackage or a zipped shapefile"))
            );
        }
        let spans = [
            ("up", given.up.as_ref().map(Spanned::span)),
            ("at", given.at.as_ref().map(Spanned::span)),
            ("attributes", given.attributes.as_ref().map(Spanned::span)),
            ("columns", given.columns.as_ref().map(Spanned::span)),
            ("factors", given.factors.as_ref().map(Spanned::span)),
            ("defaults", given.defaults.as_ref().map(Spanned::span)),
            ("decimal", given.decimal.as_ref().map(Spanned::span)),
            ("models", given.models.as_ref().map(Spanned::span)),
            ("delimiter", given.delimiter.as_ref().map(Spanned::span)),
        ];
        match spans.into_iter().find_map(|(key, span)| Some((key, span.filter(|_| useless.contains(&key))?))) {
            Some((key, span)) => Err(self.blame(span, Error::new(format!("`{key}` does not apply to {noun}")))),
            None => Ok(()),
        }
    }

    fn terrain(&mut self, given: schema::Terrain) -> Result<TerrainConfig> {
        let schema::GroundMaterials { grass, rock, soil, snow } = given.materials;
        Ok(TerrainConfig {
            heightmaps: self.paths(given.heightmap),
            crs: given.crs.map(|crs| self.crs(&crs)).transpose()?,
            layout: PlainLayout {
                spacing_m: given.spacing.map(|it| it.0),
                heights_m: given.heights.map(|it| it.0),
                size: given.size.map(|it| it.0),
                big_endian: given.endian.is_some_and(|it| it.0),
            },
            imagery: self.paths(given.imagery),
            materials: [grass, rock, soil, snow].map(|it| it.map(|it| self.ground_material(it)).unwrap_or_default()),
            sea_level_m: given.sea_level.map(|it| it.0),
            snow_line_m: given.snow_line.map(|it| it.0),
        })
    }

    fn ground_material(&mut self, given: Spanned<TextOr<schema::GroundMaterial>>) -> GroundMaterialConfig {
        let span = given.span();
        let material = match given.into_inner() {
            TextOr::Text(file) => {
                schema::GroundMaterial { color: Some(Spanned::new(span, file)), ..Default::default() }
            }
            TextOr::Other(material) => material,
        };
        GroundMaterialConfig {
            color: material.color.map(|file| self.path(file)),
            normal: material.normal.map(|file| self.path(file)),
            tile_m: material.tile.map(|it| it.0),
        }
    }

    fn scatter(&mut self, given: schema::Scatter, models: &[ModelConfig]) -> Result<ScatterConfig> {
        let mut species = Vec::new();
        for (name, weight) in given.species.get_ref() {
            let model = model_index(name.get_ref(), models).map_err(|error| self.blame(name.span(), error))?;
            species.push((model, weight.get_ref().0));
        }
        species.retain(|&(_, weight)| weight > 0.0);
        if species.is_empty() {
            return Err(self.blame(given.species.span(), Error::new("`species` needs a model with a weight above 0")));
        }
        let ordered = |[x0, y0, x1, y1]: [f64; 4]| [x0.min(x1), y0.min(y1), x0.max(x1), y0.max(y1)];
        Ok(ScatterConfig {
            species,
            density_per_ha: given.density.0,
            altitude_m: given.altitude.map(|it| it.0),
            max_slope_deg: given.max_slope.map(|it| it.0),
            mask: given.mask.map(|file| self.path(file)),
            clear: given.clear.iter().map(|it| ordered(it.0)).collect(),
            seed: given.seed.map(i64::cast_unsigned),
            range_m: given.range.map(|it| it.into_inner().0),
            planting: None,
        })
    }
}

fn fallback(field: Field, value: &toml::Value, models: &[ModelConfig]) -> Result<Fallback> {
    let (fallback, what) = match field {
        Field::Model | Field::Layer | Field::Tag => (values::name(value).map(Fallback::Text), "a name in quotes"),
        Field::Yaw | Field::Pitch | Field::Roll if value.is_str() => {
            (values::choice(value, &[("random", ())]).map(|()| Fallback::Random(0.0, 360.0)), "a number or \"random\"")
        }
        _ if value.is_array() => {
            (values::interval(value).map(|[low, high]| Fallback::Random(low, high)), "[lowest, highest]")
        }
        Field::Height => (values::within(value, 0.0..=1e6).map(Fallback::Number), "a number from 0 to 1000000"),
        _ => (values::number(value).map(Fallback::Number), "a number within ±1e8"),
    };
    match fallback.ok_or_else(|| Error::new(format!("`{}` {}", field.name(), values::must_be(what, value))))? {
        Fallback::Text(name) if field == Field::Model => {
            Ok(Fallback::Text(models[model_index(&name, models)?].name.clone()))
        }
        fallback => Ok(fallback),
    }
}
