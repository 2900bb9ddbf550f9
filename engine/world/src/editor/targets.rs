//! What edits are about, as the sources give it, and what an edit makes of that.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DAffine3, DVec3};
use timberline_format::{
    Candidate, Edit, EditLog, Error, FileRef, Guids, Index, ModelRef, ModelSet, Origin, Original, PaletteModel,
    Presence, Retargeting, Stale, Was,
};
use timberline_spatial::DAabb;

use super::builder::{Difference, NamedModel, OverridesBuilder, ResolvedPlacement};
use crate::ground::scatter_of;
use crate::{Ground, World};

/// The layer of a placement that names none.
const DEFAULT_LAYER: &str = "default";

/// One compiled version of a world, and what has been read of it.
pub(super) struct Targets {
    world: World,
    pub index: Arc<Index>,
    pub log: EditLog,
    /// The GUIDs of the log's edits, by the position in their `was`.
    logged_at: BTreeMap<[u64; 3], Vec<u64>>,
    ground: Ground,
    originals: BTreeMap<u64, Option<Original>>,
    sets: BTreeMap<FileRef, ModelSet>,
}

impl Targets {
    pub fn open(world: &World) -> Result<Self, Error> {
        let index = world.index();
        let log = index.description.settings.edits.map(|file| EditLog::read(&world.files().open(&file)?));
        let log = log.transpose()?.unwrap_or_default();
        let mut logged_at = BTreeMap::<_, Vec<_>>::new();
        for (&guid, was) in log.edits.iter().filter_map(|(guid, edit)| Some((guid, edit.was.as_ref()?))) {
            logged_at.entry(was.position.map(f64::to_bits)).or_default().push(guid);
        }
        let ground = Ground::open(world)?;
        let originals = log.applied.clone();
        Ok(Self { world: world.clone(), index, log, logged_at, ground, originals, sets: BTreeMap::new() })
    }

    pub fn overrides_builder(&self) -> OverridesBuilder {
        OverridesBuilder::new(self.index.description.cell_size_m, self.log.lamps.clone())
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

    /// The GUIDs that the compiler applied an edit with this `was` to; `None` if it saw no such edit.
    fn compiled_targets(&self, was: &Was) -> Option<Vec<u64>> {
        let mut guids = self.logged_at.get(&was.position.map(f64::to_bits))?.clone();
        guids.retain(|guid| self.log.edits[guid].was.as_ref() == Some(was));
        let is_seen = !guids.is_empty();
        guids.retain(|guid| self.log.applied.contains_key(guid));
        is_seen.then_some(guids)
    }

    /// What the sources have under a GUID, to be checked against `was`.
    ///
    /// Only the compiler knows which rows take their z from the ground, so its verdict on `was` holds. For an edit that it
    /// has not seen yet, the ground's height decides.
    fn candidate(&mut self, guid: u64, was: Option<&Was>) -> Result<Option<Candidate>, Error> {
        let Some((original, model)) = self.original(guid)? else { return Ok(None) };
        let position = original.transform().translation;
        let is_near = |z: f64| (z - position.z).abs() <= Was::TOLERANCE_M;
        let compiled = was.and_then(|was| self.compiled_targets(was)).map(|targets| targets.contains(&guid));
        let is_grounded = match compiled {
            Some(is_target) => is_target,
            None if was.is_none_or(|was| is_near(was.position[2])) => false,
            None => original.layer.is_none() || self.ground.height(position.truncate())?.is_some_and(is_near),
        };
        let source = self.index.description.sources.get(original.origin.source as usize);
        let is_numbered = compiled == Some(true)
            || source.is_some_and(|source| Guids::new(source).of_row(original.origin.row.into()) == guid);
        Ok(Some(Candidate { guid, model: model.name, position, is_grounded, is_numbered }))
    }

    /// The GUIDs that edits have in this version of the world. Of two edits with one GUID, the later counts.
    pub fn retarget<'a>(&mut self, edits: impl Iterator<Item = (&'a u64, &'a Edit)>) -> Result<Retargeting, Error> {
        let remembered = edits.filter_map(|(&guid, edit)| Some((guid, edit.was.as_ref()?))).collect();
        Retargeting::new(&remembered, |guid, was| {
            let guids = match self.compiled_targets(was) {
                Some(guids) => guids,
                None if self.candidate(guid, Some(was))?.is_some_and(|own| was.check(&own).is_ok()) => vec![guid],
                None => self.guids_near(was)?,
            };
            guids.into_iter().filter_map(|guid| self.candidate(guid, Some(was)).transpose()).collect()
        })
    }

    /// The compiled placements above and below a remembered position, and those that edits have taken from there.
    fn guids_near(&self, was: &Was) -> Result<Vec<u64>, Error> {
        // Queries go by bounds, and a pivot may lie beside its model's.
        const REACH_M: DVec3 = DVec3::new(10.0, 10.0, 1e9);
        let position = DVec3::from(was.position);
        let is_near = |other: DVec3| other.truncate().abs_diff_eq(position.truncate(), Was::TOLERANCE_M);
        let query = self.world.query().without_edits().in_all_layers().filter(|it| is_near(it.transform.translation));
        let found = query.in_box(DAabb::new(position - REACH_M, position + REACH_M)).map(|found| Ok(found?.guid));
        let edited = self.log.originals().filter(|(_, original)| is_near(original.transform().translation));
        found.chain(edited.map(|(guid, _)| Ok(guid))).collect()
    }

    /// What an edit makes of its target, or with no edit the target itself.
    pub fn resolve(&mut self, guid: u64, edit: Option<&Edit>) -> Result<Result<ResolvedPlacement, Stale>, Error> {
        let original = self.original(guid)?;
        if let Some(edit) = edit
            && let Err(stale) = edit.check(self.candidate(guid, edit.was.as_ref())?.as_ref())
        {
            return Ok(Err(stale));
        }
        let unedited = Edit::default();
        let edit = edit.unwrap_or(&unedited);
        let index = self.index.clone();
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
        let index_of = |name: &str| layers.iter().position(|layer| layer.name == name);
        let layer = match edit.layer.as_ref().or(original.as_ref().and_then(|original| original.layer.as_ref())) {
            Some(name) => index_of(name).ok_or_else(|| Stale::UnknownLayer(name.clone())),
            // The default layer may not exist until the next compile.
            None => Ok(index_of(DEFAULT_LAYER).or(layers.iter().position(|layer| layer.enabled)).unwrap_or(0)),
        };
        let transform = original.as_ref().map_or(DAffine3::IDENTITY, Original::transform);
        Ok(layer.and_then(|layer| {
            let transform = edit.transform(&transform, model.palette.bounds)?;
            let (origin, tag) = original.map_or((Origin::NONE, None), |original| (original.origin, original.tag));
            Ok(ResolvedPlacement { model, transform, layer: layer as u32, origin, tag, presence: edit.presence })
        }))
    }

    /// Like [`resolve`](Self::resolve), but a stale edit leaves its target as it is.
    pub fn placement(&mut self, guid: u64, edit: Option<&Edit>) -> Result<Option<ResolvedPlacement>, Error> {
        Ok(match self.resolve(guid, edit)? {
            Ok(placement) => Some(placement),
            Err(_) => self.resolve(guid, None)?.ok(),
        })
    }

    /// How a GUID with this edit differs from the compiled world.
    pub fn difference(&mut self, guid: u64, edit: Option<&Edit>) -> Result<Difference, Error> {
        if edit == self.log.edits.get(&guid) {
            return Ok(Difference::default());
        }
        let was_applied = self.log.applied.contains_key(&guid);
        let placement = match self.resolve(guid, edit)? {
            Ok(placement) => Some(placement),
            Err(_) if was_applied => self.placement(guid, None)?,
            Err(_) => return Ok(Difference::default()),
        };
        let original = self.originals[&guid].as_ref();
        let plant = original.filter(|original| original.layer.is_none()).map(|plant| plant.transform().translation);
        let shown = placement.filter(|placement| placement.presence == Presence::Shown);
        let placed = original.filter(|original| original.layer.is_some()).map(|it| (it.model, it.transform()));
        let bounds =
            |(model, transform)| Ok::<_, Error>(DAabb::from(self.model(model)?.palette.bounds).transformed(&transform));
        let vacated = placed.map(bounds).transpose()?;
        Ok(Difference { hides_compiled: true, plant: scatter_of(guid).zip(plant), vacated, shown })
    }
}
