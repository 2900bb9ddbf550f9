//! Changes that are kept or dropped together.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};

use glam::{DAffine3, DVec3};
use timberline_format::{Edit, Presence, Was};

use super::EditError;
use super::builder::ResolvedPlacement;
use super::state::{State, apply};
use crate::lock;

/// Changes that are shown as they are made. Dropping it takes them back, unless it was committed.
#[must_use = "dropping it takes its changes back"]
pub struct Transaction(Arc<Mutex<State>>);

impl Transaction {
    pub(super) fn new(state: Arc<Mutex<State>>) -> Self {
        Self(state)
    }

    /// Places a model that `world.toml` names, in a layer or else the default one. Gives its new GUID.
    pub fn create(&mut self, model: &str, transform: &DAffine3, layer: Option<&str>) -> Result<u64, EditError> {
        let state = &mut *lock(&self.0);
        let mut edit = Edit::default();
        let guid = RandomState::new().hash_one(state.edits.len()).max(1);
        edit.model = Some(model.to_owned());
        edit.layer = layer.map(str::to_owned);
        edit.set_transform(&DAffine3::IDENTITY, transform);
        state.targets.note_unused(guid);
        state.change(guid, Some(edit)).map(|()| guid)
    }

    /// Moves, turns and scales a thing.
    pub fn set_transform(&mut self, guid: u64, transform: &DAffine3) -> Result<(), EditError> {
        self.amend(guid, |edit, original, _| edit.set_transform(original, transform))
    }

    /// Moves a thing's pivot.
    pub fn move_to(&mut self, guid: u64, position: DVec3) -> Result<(), EditError> {
        self.amend(guid, |edit, original, now| {
            edit.set_transform(original, &DAffine3 { translation: position, ..now.transform })
        })
    }

    /// Gives a thing a model that `world.toml` names.
    pub fn set_model(&mut self, guid: u64, model: &str) -> Result<(), EditError> {
        self.amend(guid, |edit, _, _| {
            edit.model = edit.was.as_ref().is_none_or(|was| was.model != model).then(|| model.to_owned());
        })
    }

    /// Hides a thing, or shows it again.
    pub fn set_hidden(&mut self, guid: u64, hidden: bool) -> Result<(), EditError> {
        self.amend(guid, |edit, _, _| edit.presence = if hidden { Presence::Hidden } else { Presence::Shown })
    }

    /// Deletes a thing.
    pub fn delete(&mut self, guid: u64) -> Result<(), EditError> {
        self.amend(guid, |edit, _, _| edit.presence = Presence::Deleted)
    }

    /// Drops a thing's edit, stale or not, so that it is as its source has it.
    pub fn revert(&mut self, guid: u64) -> Result<(), EditError> {
        lock(&self.0).change(guid, None)
    }

    /// Keeps the changes, as one step to undo.
    pub fn commit(self) {
        let state = &mut *lock(&self.0);
        let mut changes = state.open.replace(Default::default()).unwrap_or_default();
        changes.retain(|guid, edit| state.edits.get(guid) != edit.as_ref());
        if !changes.is_empty() {
            state.undo.push(apply(&mut state.edits, changes));
            state.redo.clear();
        }
    }

    /// Takes the changes back.
    pub fn cancel(self) {}

    /// `amend` is given the edit so far, the transform that the source gives, and the placement with that edit applied.
    fn amend(
        &mut self,
        guid: u64,
        amend: impl FnOnce(&mut Edit, &DAffine3, &ResolvedPlacement),
    ) -> Result<(), EditError> {
        let state = &mut *lock(&self.0);
        let mut edit = state.edit(guid).cloned();
        if state.targets.resolve(guid, edit.as_ref())?.is_err() {
            edit = None;
        }
        let placement = state.targets.placement(guid, edit.as_ref())?.filter(|it| it.presence != Presence::Deleted);
        let placement = placement.ok_or(EditError::NotFound(guid))?;
        let original = state.targets.original(guid)?;
        let mut edit = edit.unwrap_or_default();
        if let Some((original, model)) = &original {
            edit.was.get_or_insert_with(|| Was::new(&model.name, original.transform().translation));
        }
        amend(&mut edit, &original.map_or(DAffine3::IDENTITY, |(original, _)| original.transform()), &placement);
        let is_void = edit.is_empty() || edit.was.is_none() && edit.presence == Presence::Deleted;
        state.change(guid, (!is_void).then_some(edit))
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        let mut state = lock(&self.0);
        if let Some(changes) = state.open.take().filter(|changes| !changes.is_empty()) {
            // All that this needs was read when the changes were made.
            let _ = state.show(changes.into_keys());
        }
    }
}
