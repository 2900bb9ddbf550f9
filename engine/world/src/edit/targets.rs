//! What edits are about, as the sources give it, and what an edit makes of that.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::DAffine3;
use timberline_format::{
    Edit, EditLog, Edits, Error, FileRef, Index, ModelRef, ModelSet, Origin, Original, PaletteModel, Presence, Stale,
};

use super::Overrides;
use crate::ground::scatter_of;
use crate::{Ground, World};

/// What takes a placement whose source names no layer.
const DEFAULT_LAYER: &str = "default";

#[derive(Clone)]
pub(super) struct NamedModel {
    pub name: String,
    pub palette: PaletteModel,
}

/// A placement with its edit applied.
#[derive(Clone)]
pub(super) struct Standing {
    pub guid: u64,
    pub model: NamedModel,
    pub transform: DAffine3,
    pub layer: u32,
    pub origin: Origin,
    pub tag: Option<String>,
    pub presence: Presence,
}

/// One compiled version of a world, and what has been read of it.
pub(super) struct Targets {
    world: World,
    pub index: Arc<Index>,
    pub log: EditLog,
    ground: Ground,
    originals: BTreeMap<u64, Option<Original>>,
    sets: BTreeMap<FileRef, ModelSet>,
}

impl Targets {
    pub fn open(world: &World) -> Result<Self, Error> {
        let index = world.index();
        let log = index.description.settings.edits.map(|file| EditLog::read(&world.files().open(&file)?));
        let log = log.transpose()?.unwrap_or_default();
        let (ground, originals) = (Ground::open(world)?, log.applied.clone());
        Ok(Self { world: world.clone(), index, log, ground, originals, sets: BTreeMap::new() })
    }

    fn model(&mut self, model: ModelRef) -> Result<NamedModel, Error> {
        if !self.sets.contains_key(&model.set) {
            self.sets.insert(model.set, ModelSet::read(&self.world.files().open(&model.set)?)?);
        }
        let lacking = || self.world.files().invalid(&model.set, "it lacks a model that the world places");
        let found = self.sets[&model.set].models.get(model.index as usize).ok_or_else(lacking)?;
        Ok(NamedModel {
            name: found.name.clone(),
            palette: PaletteModel { model, bounds: found.aabb(), margin_m: found.margin_m },
        })
    }

    fn find(&self, guid: u64) -> Result<Option<Original>, Error> {
        if let Some(plant) = self.ground.compiled_plant(guid)? {
            let columns = plant.transform.to_cols_array();
            return Ok(Some(Original {
                model: plant.model_ref,
                columns,
                layer: None,
                origin: Origin::NONE,
                tag: None,
            }));
        }
        let found =
            self.world.query().without_edits().in_all_layers().with_details().with_guid(guid).next().transpose()?;
        Ok(found.map(|found| Original {
            model: found.model,
            columns: found.transform.to_cols_array(),
            layer: self.index.description.layers.get(found.cell.layer as usize).map(|layer| layer.name.clone()),
            origin: found.origin.unwrap_or(Origin::NONE),
            tag: found.tag,
        }))
    }

    /// What the sources have under a GUID, with its model.
    pub fn original(&mut self, guid: u64) -> Result<Option<(Original, NamedModel)>, Error> {
        if !self.originals.contains_key(&guid) {
            self.originals.insert(guid, self.find(guid)?);
        }
        self.originals[&guid]
            .clone()
            .map(|original| self.model(original.model).map(|model| (original, model)))
            .transpose()
    }

    /// For a GUID that was just made up.
    pub fn note_unused(&mut self, guid: u64) {
        self.originals.insert(guid, None);
    }

    /// What an edit makes of its target, or with no edit the target itself.
    pub fn resolve(&mut self, guid: u64, edit: Option<&Edit>) -> Result<Result<Standing, Stale>, Error> {
        let (original, unedited) = (self.original(guid)?, Edit::default());
        let target = original.as_ref().map(|(original, model)| (model.name.as_str(), original.transform().translation));
        if let Some(stale) = edit.and_then(|edit| edit.check(target).err()) {
            return Ok(Err(stale));
        }
        let (edit, index) = (edit.unwrap_or(&unedited), self.index.clone());
        let (original, own_model) = original.unzip();
        let model = match (&edit.model, own_model) {
            (Some(name), _) => match index.description.models.iter().find(|(known, _)| known == name) {
                Some(&(_, model)) => NamedModel { name: name.clone(), ..self.model(model)? },
                None => return Ok(Err(Stale::UnknownModel(name.clone()))),
            },
            (None, Some(model)) => model,
            (None, None) => return Ok(Err(Stale::Gone)),
        };
        let layers = &index.description.layers;
        let place = |name: &str| layers.iter().position(|layer| layer.name == name);
        let layer = match edit.layer.as_ref().or(original.as_ref().and_then(|original| original.layer.as_ref())) {
            Some(name) => place(name).ok_or_else(|| Stale::UnknownLayer(name.clone())),
            // The default layer may not exist until the next compile.
            None => Ok(place(DEFAULT_LAYER).or(layers.iter().position(|layer| layer.enabled)).unwrap_or(0)),
        };
        let transform = original.as_ref().map_or(DAffine3::IDENTITY, Original::transform);
        Ok(layer.and_then(|layer| {
            let transform = edit.transform(&transform, model.palette.bounds)?;
            let (origin, tag) = original.map_or((Origin::NONE, None), |original| (original.origin, original.tag));
            Ok(Standing { guid, model, transform, layer: layer as u32, origin, tag, presence: edit.presence })
        }))
    }

    /// The same, but a stale edit leaves its target as it is.
    pub fn standing(&mut self, guid: u64, edit: Option<&Edit>) -> Result<Option<Standing>, Error> {
        Ok(match self.resolve(guid, edit)? {
            Ok(standing) => Some(standing),
            Err(_) => self.resolve(guid, None)?.ok(),
        })
    }

    /// What turns the compiled world into the one with these edits.
    pub fn overrides(&mut self, edits: &Edits) -> Result<Overrides, Error> {
        let mut changed: Vec<u64> = edits.keys().chain(self.log.edits.keys()).copied().collect();
        changed.retain(|guid| edits.get(guid) != self.log.edits.get(guid));
        changed.sort_unstable();
        changed.dedup();
        let (mut hidden, mut uprooted, mut shown) = (Vec::new(), Vec::<Vec<_>>::new(), Vec::new());
        for guid in changed {
            let standing = match self.resolve(guid, edits.get(&guid))? {
                Ok(standing) => Some(standing),
                Err(_) if self.log.applied.contains_key(&guid) => self.standing(guid, None)?,
                Err(_) => continue,
            };
            hidden.push(guid);
            shown.extend(standing.filter(|standing| standing.presence == Presence::Shown));
            let plant = self.originals[&guid].as_ref().filter(|original| original.layer.is_none());
            if let Some((plant, scatter)) = plant.zip(scatter_of(guid)) {
                uprooted.resize_with(uprooted.len().max(scatter + 1), Vec::new);
                uprooted[scatter].push(plant.transform().translation);
            }
        }
        Ok(Overrides::new(&hidden, uprooted, &shown, self.index.description.cell_size_m, &self.log.lamps))
    }
}
