//! Applies the edits file to the rows of the sources.

use std::collections::BTreeMap;
use std::path::Path;

use glam::DAffine3;
use rustc_hash::FxHashMap;
use timberline_format::landscape::Landscape;
use timberline_format::{
    Candidate, Edit, EditLog, Edits, FileRef, Guids, ModelSet, Original, Pose, Presence, Retargeting, Stale, read_edits,
};
use timberline_import::Inputs;
use timberline_world::Plant;

use super::sieve::{spot, spots_around};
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

/// What an edit is about, as the sources give it.
struct Target {
    row: Row,
    candidate: Candidate,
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
        let landscape = landscape.map(|file| Ok::<_, crate::Error>(Landscape::read(&store.read(&file)?)?));
        Ok(Self { store, config, intake, model_names: FxHashMap::default(), landscape: landscape.transpose()? })
    }

    /// Gives the held rows back to the intake, edited, and warns of the edits that are stale.
    pub fn apply(mut self, edits: Edits, warnings: &mut Vec<String>) -> Result<EditLog> {
        let held = self.intake.sieve.release();
        let retargeting = self.retarget(&edits, &held)?;
        let keys_in_file: BTreeMap<_, _> = edits.keys().map(|&key| (retargeting.guid(key), key)).collect();
        let edits = retargeting.apply(edits);
        let mut targets = BTreeMap::new();
        let mut rows = Vec::new();
        for row in held {
            let guid = self.intake.guid(&row);
            rows.extend(if edits.contains_key(&guid) { targets.insert(guid, row) } else { Some(row) });
        }
        let tags = self.intake.tags.by_number();
        let layers = self.intake.layers.by_number();
        let mut applied = BTreeMap::new();
        let mut stale = Vec::new();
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
                    let key = keys_in_file[&guid];
                    // Another edit has taken its GUID, so `why` is about a row that it never meant.
                    let why = if key != guid && matches!(why, Stale::Moved(_) | Stale::OtherModel(_)) {
                        Stale::Gone
                    } else {
                        why
                    };
                    stale.push(format!("the edit {key:016x} is kept but not applied: {why}"));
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

    fn retarget(&mut self, edits: &Edits, held: &[Row]) -> Result<Retargeting> {
        let mut by_spot = FxHashMap::<_, Vec<_>>::default();
        held.iter().for_each(|row| by_spot.entry(spot(row.position[0], row.position[1])).or_default().push(row));
        let remembered = edits.iter().filter_map(|(&guid, edit)| Some((guid, edit.was.as_ref()?))).collect();
        Retargeting::new(&remembered, |_, was| {
            let near = spots_around(was).into_iter().filter_map(|spot| by_spot.get(&spot)).flatten();
            near.map(|row| self.candidate(row)).collect()
        })
    }

    fn candidate(&mut self, row: &Row) -> Result<Candidate> {
        let source = &self.config.sources[usize::from(row.source)];
        let model = if row.model == Row::FOOTPRINT { source.name.clone() } else { self.model_name(row.model)? };
        Ok(Candidate {
            guid: self.intake.guid(row),
            model,
            position: row.position.into(),
            is_grounded: self.intake.sieve.is_grounded(row),
            is_numbered: row.guid == Guids::new(&source.name).of_row(row.row.into()),
        })
    }

    fn model_name(&mut self, model: u32) -> Result<String> {
        let model = self.intake.models[model as usize].model;
        if !self.model_names.contains_key(&model.set) {
            let set = ModelSet::read(&self.store.read(&model.set)?)?;
            self.model_names.insert(model.set, set.models.into_iter().map(|model| model.name).collect());
        }
        Ok(self.model_names[&model.set][model.index as usize].clone())
    }

    /// A building gets a model set of its own, which outlasts any edit.
    fn placed(&mut self, guid: u64, mut row: Row) -> Result<Target> {
        let candidate = self.candidate(&row)?;
        if row.model == Row::FOOTPRINT {
            let shape = self.intake.outline(&row)?.raise(&candidate.model, guid);
            row.model = self.intake.models.len() as u32;
            row.extra = 0;
            self.intake.models.push(pack(self.store, &[shape])?[0].into());
        }
        Ok(Target { row, candidate, is_plant: false })
    }

    fn grown(&mut self, guid: u64) -> Result<Option<Target>> {
        let Some(landscape) = &self.landscape else { return Ok(None) };
        let Some(plant) = Plant::find(self.store.path(), landscape, guid)? else { return Ok(None) };
        let Some(model) = self.named(&plant.model) else { return Ok(None) };
        let row = self.posed(Row { model, ..Row::sourceless(guid) }, &plant.transform);
        let position = plant.transform.translation;
        let candidate = Candidate { guid, model: plant.model, position, is_grounded: true, is_numbered: false };
        Ok(Some(Target { row, candidate, is_plant: true }))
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
        edit.check(target.map(|target| &target.candidate))?;
        let mut row = target.map_or(Row::sourceless(guid), |target| target.row);
        if let Some(name) = &edit.model {
            row.model = self.named(name).ok_or_else(|| Stale::UnknownModel(name.clone()))?;
        }
        let transform = edit.transform(&self.intake.transform(&row), self.intake.models[row.model as usize].bounds)?;
        row.position = transform.translation.into();
        Ok(if edit.reshapes() { self.posed(row, &transform) } else { row })
    }
}
