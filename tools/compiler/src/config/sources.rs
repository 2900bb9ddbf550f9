//! `[[placements]]` and `[[footprints]]`.

use super::parse::{self, model_index};
use super::value::Value;
use super::{Fallback, ModelConfig, SourceConfig, SourceKind};
use crate::error::quoted;
use crate::projection::Crs;
use crate::sources::Field;
use crate::{Error, Result};

pub(super) fn source(value: Value, models: &[ModelConfig]) -> Result<SourceConfig> {
    const KEYS: [&str; 12] = [
        "name",
        "file",
        "layer",
        "z_offset",
        "crs",
        "columns",
        "factors",
        "defaults",
        "decimal",
        "up",
        "models",
        "delimiter",
    ];
    let footprints = value.key == "footprints";
    let table = value.table(if footprints { &KEYS[..9] } else { &KEYS })?;
    let file = table.required("file")?;
    let path = file.path()?;
    let kind = match SourceKind::of(&path) {
        Ok(SourceKind::Points) if footprints => SourceKind::Footprints,
        _ if footprints => return Err(file.error("footprints come from a .geojson file")),
        kind => kind.map_err(|error| file.blame(error))?,
    };
    if kind == SourceKind::Scene
        && let Some(useless) = KEYS[4..].iter().filter(|&&key| key != "up").find_map(|key| table.get(key))
    {
        return Err(useless.blame_key(Error::new(format!("`{}` does not apply to a glTF scene", useless.key))));
    }

    let mut source = SourceConfig::new(path, kind);
    source.name = table.optional("name", Value::text)?.map_or(source.name, str::to_owned);
    source.layer = table.optional("layer", Value::text)?.map_or(source.layer, str::to_owned);
    source.up = table.optional("up", parse::up)?.unwrap_or(source.up);
    source.z_offset_m = table.optional("z_offset", Value::number)?.unwrap_or(0.0);
    source.local = table.get("crs").and_then(Value::as_text).is_some_and(|crs| crs.eq_ignore_ascii_case("local"));
    if let Some(crs) = table.get("crs").filter(|_| !source.local) {
        let name = crs.integer().map(|code| code.to_string()).or_else(|_| crs.text().map(str::to_owned))?;
        source.crs = Some(Crs::parse(&name).map_err(|error| crs.blame(error))?);
    }
    let delimiters = [(",", b','), (";", b';'), ("\t", b'\t'), ("|", b'|')];
    source.delimiter = table.optional("delimiter", |delimiter| delimiter.choice(&delimiters))?;
    source.decimal = table.optional("decimal", |decimal| decimal.choice(&[(".", b'.'), (",", b',')]))?;

    let applies = |field: Field| !footprints || field.applies_to_footprints();
    for entry in table.entries("columns")? {
        source.columns.insert(field(entry, applies)?, entry.text()?.to_owned());
    }
    for entry in table.entries("factors")? {
        source.factors.insert(field(entry, |field| applies(field) && field.is_number())?, entry.number()?);
    }
    for entry in table.entries("models")? {
        let model = model_index(entry.text()?, models).map_err(|error| entry.blame(error))?;
        source.models.push((entry.key.to_owned(), model));
    }
    for entry in table.entries("defaults")? {
        let field = field(entry, |field| applies(field) && field.has_default())?;
        source.defaults.insert(field, fallback(field, entry, models)?);
    }
    Ok(source)
}

fn field(entry: Value, allowed: impl Fn(Field) -> bool) -> Result<Field> {
    Field::named(entry.key).filter(|&field| allowed(field)).ok_or_else(|| {
        let known = Field::ALL.into_iter().filter(|&field| allowed(field)).map(Field::name);
        entry.blame_key(Error::new(format!("unknown key {}", quoted(entry.key))).suggest(entry.key, known))
    })
}

fn fallback(field: Field, value: Value, models: &[ModelConfig]) -> Result<Fallback> {
    Ok(match field {
        Field::Model => {
            let model = model_index(value.text()?, models).map_err(|error| value.blame(error))?;
            Fallback::Text(models[model].name.clone())
        }
        Field::Layer | Field::Tag => Fallback::Text(value.text()?.to_owned()),
        Field::Yaw | Field::Pitch | Field::Roll if value.as_text().is_some() => {
            value.choice(&[("random", ())])?;
            Fallback::Random(0.0, 360.0)
        }
        _ if value.is_list() => value.interval().map(|[low, high]| Fallback::Random(low, high))?,
        Field::Height => Fallback::Number(value.within(0.0..=1e6)?),
        _ => Fallback::Number(value.number()?),
    })
}
