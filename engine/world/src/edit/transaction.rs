//! Changes that are kept or dropped together.

use std::hash::{BuildHasher, RandomState};

use glam::{DAffine3, DVec3};
use timberline_format::{Edit, Presence, Was};

use super::targets::Standing;
use super::{EditError, Editor, State, apply};
use crate::lock;

/// Changes that are shown as they are made. Dropping it takes them back, unless it was committed.
#[must_use = "dropping it takes its changes back"]
pub struct Transaction(Editor);

impl State {
    fn change(&mut self, guid: u64, edit: Option<Edit>) -> Result<(), EditError> {
        if let Some(edit) = &edit {
            edit.fault().map_or(Ok(()), |fault| Err(EditError::Refused(fault.into())))?;
            self.targets.resolve(guid, Some(edit))?.map_err(|stale| EditError::Refused(stale.to_string()))?;
        }
        self.open.get_or_insert_default().insert(guid, edit);
        Ok(self.show()?)
    }
}

impl Transaction {
    pub(super) fn new(editor: Editor) -> Self {
        Self(editor)
    }

    /// Places a model that `world.toml` names, in a layer or else the default one. Gives its new GUID.
    pub fn create(&mut self, model: &str, transform: &DAffine3, layer: Option<&str>) -> Result<u64, EditError> {
        let (state, mut edit) = (&mut *lock(&self.0.0), Edit::default());
        let guid = RandomState::new().hash_one(state.edits.len()).max(1);
        (edit.model, edit.layer) = (Some(model.to_owned()), layer.map(str::to_owned));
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
        lock(&self.0.0).change(guid, None)
    }

    /// Keeps the changes, as one step to undo.
    pub fn commit(self) {
        let state = &mut *lock(&self.0.0);
        let mut changes = state.open.replace(Default::default()).unwrap_or_default();
        changes.retain(|guid, edit| state.edits.get(guid) != edit.as_ref());
        if !changes.is_empty() {
            state.undo.push(apply(&mut state.edits, changes));
            state.redo.clear();
        }
    }

    /// Takes the changes back.
    pub fn cancel(self) {}

    /// `amend` is given the edit so far, the transform that the source gives, and the thing as it stands.
    fn amend(&mut self, guid: u64, amend: impl FnOnce(&mut Edit, &DAffine3, &Standing)) -> Result<(), EditError> {
        let state = &mut *lock(&self.0.0);
        let mut edit = state.edit(guid).cloned();
        if state.targets.resolve(guid, edit.as_ref())?.is_err() {
            edit = None;
        }
        let standing = state.targets.standing(guid, edit.as_ref())?.filter(|it| it.presence != Presence::Deleted);
        let (standing, original) = (standing.ok_or(EditError::NotFound(guid))?, state.targets.original(guid)?);
        let mut edit = edit.unwrap_or_default();
        if let Some((original, model)) = &original {
            edit.was.get_or_insert_with(|| Was::new(&model.name, original.transform().translation));
        }
        amend(&mut edit, &original.map_or(DAffine3::IDENTITY, |(original, _)| original.transform()), &standing);
        let is_void = edit.is_empty() || edit.was.is_none() && edit.presence == Presence::Deleted;
        state.change(guid, (!is_void).then_some(edit))
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        let mut state = lock(&self.0.0);
        if state.open.take().is_some_and(|changes| !changes.is_empty()) {
            // All that this needs was read when the changes were made.
            let _ = state.show();
        }
    }
}
