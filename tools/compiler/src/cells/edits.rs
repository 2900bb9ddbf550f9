//! Applies the edits file to the rows of the sources.
//!
//! A row's GUID is known only once its whole source is read, and by then the row would lie in the spill of its old square,
//! or in another shard. So the few rows that an edit may be about are held back until all sources are read.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

use glam::{DAffine3, DVec3};
use rustc_hash::{FxHashMap, FxHashSet};
use timberline_format::landscape::Landscape;
use timberline_format::{
    CheckedFile, Edit, EditLog, Edits, FileRef, ModelSet, Original, Pose, Presence, Stale, read_edits,
};
use timberline_import::Inputs;
use timberline_world::Plant;

use super::{Intake, Row};
use crate::bake::pack;
use crate::config::{Config, DEFAULT_LAYER};
use crate::error::counted;
use crate::output::Store;
use crate::{Error, Result};

/// So many stale edits get a warning each.
const LISTED: usize = 20;

/// The edits of a world; none if its file is not there yet.
pub(crate) fn read(path: &Path, inputs: &Inputs) -> Result<Edits> {
    inputs.note(path);
    read_edits(path).map(Option::unwrap_or_default).map_err(|error| {
        let placed = error.line.iter().fold(Error::new(&error.cause), |it, line| it.at(format!("line {line}")));
        placed.in_file(path)
    })
}

/// Picks out the rows that edits may be about.
#[derive(Default)]
pub(crate) struct Sieve {
    guids: FxHashSet<u64>,
    /// The decimetres around each target, which find those that repeat an id.
    spots: FxHashSet<[i64; 2]>,
    held: Mutex<Vec<Row>>,
}

fn spot(x: f64, y: f64) -> [i64; 2] {
    [(x * 10.0) as i64, (y * 10.0) as i64]
}

impl Sieve {
    pub fn new(edits: &Edits) -> Self {
        let places = edits.values().filter_map(|edit| Some(edit.was.as_ref()?.position));
        let around = |[x, y, _]: [f64; 3]| {
            [[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]]
                .map(|[east, north]| spot(x + east * 0.02, y + north * 0.02))
        };
        Self {
            guids: edits.keys().copied().collect(),
            spots: places.flat_map(around).collect(),
            held: Mutex::default(),
        }
    }

    pub(super) fn catches(&self, row: &Row) -> bool {
        row.model != Row::LIGHT
            && (self.guids.contains(&row.guid) || self.spots.contains(&spot(row.position[0], row.position[1])))
    }

    /// Takes those that it catches out of `rows`.
    pub(super) fn sift(&self, rows: &mut Vec<Row>) {
        if !self.guids.is_empty() {
            let mut caught: Vec<_> = rows.extract_if(.., |row| self.catches(row)).collect();
            self.held.lock().unwrap().append(&mut caught);
        }
    }
}

/// What an edit is about, as the sources give it.
struct Target {
    row: Row,
    model_name: String,
    is_plant: bool,
}

pub(crate) struct Editing<'a> {
    store: &'a Store,
    config: &'a Config,
    intake: &'a mut Intake,
    model_names: FxHashMap<FileRef, Vec<String>>,
    landscape: Option<Landscape>,
}

impl<'a> Editing<'a> {
    pub fn new(
        store: &'a Store,
        config: &'a Config,
        intake: &'a mut Intake,
        landscape: Option<FileRef>,
    ) -> Result<Self> {
        let landscape = landscape.map(|file| Landscape::read(&CheckedFile::open(store.path(), &file)?));
        Ok(Self { store, config, intake, model_names: FxHashMap::default(), landscape: landscape.transpose()? })
    }

    /// Gives the held rows back to the intake, edited, and warns of the edits that are stale.
    pub fn apply(mut self, edits: Edits, warnings: &mut Vec<String>) -> Result<EditLog> {
        let held = std::mem::take(&mut self.intake.sieve).held.into_inner().unwrap();
        let (mut targets, mut rows) = (BTreeMap::new(), Vec::new());
        for row in held {
            let guid = self.intake.guid(&row);
            rows.extend(if edits.contains_key(&guid) { targets.insert(guid, row) } else { Some(row) });
        }
        let (tags, layers) = (self.intake.tags.by_number(), self.intake.layers.by_number());
        let (mut applied, mut stale) = (BTreeMap::new(), Vec::new());
        for (&guid, edit) in &edits {
            let target = match targets.get(&guid) {
                Some(&row) => Some(self.placed(guid, row)?),
                None => self.grown(guid)?,
            };
            match self.edited(guid, edit, target.as_ref())? {
                Ok(row) => {
                    rows.extend((edit.presence == Presence::Shown).then_some(row));
                    let original = |Target { row, is_plant, .. }| Original {
                        model: self.intake.models[row.model as usize].model,
                        columns: self.intake.transform(&row).to_cols_array(),
                        layer: layers.get(usize::from(row.layer)).filter(|_| !is_plant).cloned(),
                        origin: row.origin(),
                        tag: tags.get(usize::from(row.tag)).cloned(),
                    };
                    applied.insert(guid, target.map(original));
                }
                Err(why) => {
                    rows.extend(targets.get(&guid));
                    stale.push(format!("the edit {guid:016x} is kept but not applied: {why}"));
                }
            }
        }
        self.intake.add(&mut rows)?;
        if stale.len() > LISTED {
            let more = counted(stale.split_off(LISTED).len() as u64, "more edit");
            stale.push(format!("the same goes for {more}"));
        }
        warnings.extend(stale.iter().map(|it| Error::new(it).in_file(&self.config.edits).to_warning()));
        Ok(EditLog { edits, applied, lamps: Vec::new() })
    }

    /// A building gets a model set of its own, which outlasts any edit.
    fn placed(&mut self, guid: u64, mut row: Row) -> Result<Target> {
        if row.model == Row::FOOTPRINT {
            let shape = self.intake.outline(&row)?.raise(&self.config.sources[usize::from(row.source)].name, guid);
            (row.model, row.extra) = (self.intake.models.len() as u32, 0);
            self.intake.models.push(pack(self.store, &[shape])?[0].into());
        }
        let model = self.intake.models[row.model as usize].model;
        if !self.model_names.contains_key(&model.set) {
            let set = ModelSet::read(&CheckedFile::open(self.store.path(), &model.set)?)?;
            self.model_names.insert(model.set, set.models.into_iter().map(|model| model.name).collect());
        }
        Ok(Target { row, model_name: self.model_names[&model.set][model.index as usize].clone(), is_plant: false })
    }

    fn grown(&mut self, guid: u64) -> Result<Option<Target>> {
        let Some(landscape) = &self.landscape else { return Ok(None) };
        let Some(plant) = Plant::find(self.store.path(), landscape, guid)? else { return Ok(None) };
        let Some(model) = self.named(&plant.model) else { return Ok(None) };
        let row = self.posed(Row { model, ..Row::sourceless(guid) }, &plant.transform);
        Ok(Some(Target { row, model_name: plant.model, is_plant: true }))
    }

    fn named(&self, name: &str) -> Option<u32> {
        self.config.models.iter().position(|model| model.name == name).map(|model| model as u32)
    }

    fn posed(&mut self, row: Row, transform: &DAffine3) -> Row {
        // A lamp turns by the row's own rotation.
        let rotation = Pose::of(transform).rotation().as_quat().to_array();
        self.intake.with_transform(Row { rotation, ..row }, transform)
    }

    fn edited(&mut self, guid: u64, edit: &Edit, target: Option<&Target>) -> Result<Result<Row, Stale>> {
        let mut row = match self.shaped(guid, edit, target) {
            Ok(row) => row,
            stale => return Ok(stale),
        };
        let unlayered = target.is_none_or(|target| target.is_plant) && edit.presence == Presence::Shown;
        if let Some(layer) = edit.layer.as_deref().or(unlayered.then_some(DEFAULT_LAYER)) {
            row.layer = self.intake.layers.number(layer)?;
        }
        Ok(Ok(row))
    }

    fn shaped(&mut self, guid: u64, edit: &Edit, target: Option<&Target>) -> Result<Row, Stale> {
        edit.check(target.map(|target| (target.model_name.as_str(), DVec3::from(target.row.position))))?;
        let mut row = target.map_or(Row::sourceless(guid), |target| target.row);
        if let Some(name) = &edit.model {
            row.model = self.named(name).ok_or_else(|| Stale::UnknownModel(name.clone()))?;
        }
        let transform = edit.transform(&self.intake.transform(&row), self.intake.models[row.model as usize].bounds)?;
        row.position = transform.translation.into();
        Ok(if edit.reshapes() { self.posed(row, &transform) } else { row })
    }
}
