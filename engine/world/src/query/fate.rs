//! Finds a thing by its GUID, and asks its manager what became of it.

use timberline_format::{EditLog, Error};
use timberline_spatial::{Containment, DAabb};

use super::ground::Ground;
use crate::managers::{Fate, WorldScene};

impl WorldScene {
    /// Why the first camera drew a thing or not, and its bounds if it stands in the world. It reads files on the caller's thread.
    pub fn fate(&self, guid: u64) -> Result<(Fate, Option<DAabb>), Error> {
        let (world, index) = (self.world(), self.world().index());
        let is_outside = |bounds: &DAabb| {
            self.placements.view().is_none_or(|it| it.frustum.classify(bounds) == Containment::Outside)
        };
        if let Some(plant) = Ground::open(world)?.plant(guid)? {
            return Ok((
                if is_outside(&plant.bounds) { Fate::OutsideView } else { self.trees.fate(&plant) },
                Some(plant.bounds),
            ));
        }
        let results: Vec<_> = world.query().in_all_layers().with_guid(guid).collect();
        let Some(found) = results.iter().flatten().next() else {
            let log =
                index.description.settings.edits.map(|file| EditLog::read(&world.files().open(&file)?)).transpose()?;
            let is_removed = world.overrides().hides(guid) || log.is_some_and(|log| log.applied.contains_key(&guid));
            let missing = if results.is_empty() { Fate::NotFound } else { Fate::BadFile };
            return Ok((if is_removed { Fate::Removed } else { missing }, None));
        };
        let is_on = world.state().is_layer_enabled(found.cell.layer);
        let fate = match index.description.layers.get(found.cell.layer as usize) {
            Some(layer) if !is_on => Fate::LayerOff(layer.name.clone()),
            _ if is_outside(&found.bounds) => Fate::OutsideView,
            _ => self.placements.fate(guid, found.cell, &found.bounds),
        };
        Ok((fate, Some(found.bounds)))
    }
}
