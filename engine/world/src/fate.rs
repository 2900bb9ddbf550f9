//! Why a thing is drawn or not.

use std::fmt;

use timberline_format::{EditLog, Error};
use timberline_spatial::{Containment, DAabb};

use crate::stream::Absent;
use crate::{Ground, WorldScene};

/// What became of a placement or a procedural plant in the frame that was last prepared.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fate {
    /// Nothing has its GUID.
    NotFound,
    /// An edit hides or deletes it.
    Removed,
    /// Its layer, of this name, is off.
    LayerOff(String),
    /// It is outside the camera's view.
    OutsideView,
    /// Its cell or its model is still loading.
    Loading,
    /// A file that it needs is bad.
    BadFile,
    /// The budget has no room for its cell or its model.
    Shed,
    /// At its distance it is dropped, thinned out, or merged into a far cell.
    TooSmall,
    /// It was handed to the renderer, which draws whatever of it is not hidden.
    Listed,
}

impl From<Absent> for Fate {
    fn from(absent: Absent) -> Self {
        match absent {
            Absent::Failed => Self::BadFile,
            Absent::Loading => Self::Loading,
            Absent::Shed => Self::Shed,
        }
    }
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotFound => "the world has nothing with this GUID",
            Self::Removed => "an edit hides or deletes it",
            Self::LayerOff(layer) => return write!(f, "its layer {layer:?} is off"),
            Self::OutsideView => "it is outside the view",
            Self::Loading => "its cell or its model is not loaded yet",
            Self::BadFile => "its cell or its model is not loaded, since a file is bad",
            Self::Shed => "it was shed to keep within the budget",
            Self::TooSmall => "it is too small from here",
            Self::Listed => "it is in the draw list",
        })
    }
}

impl WorldScene {
    /// Why a thing was drawn or not, and its bounds if it stands in the world. It reads files on the caller's thread.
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
            _ => self.placements.fate(found),
        };
        Ok((fate, Some(found.bounds)))
    }
}
