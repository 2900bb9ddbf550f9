//! The editor's public face.

use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

use glam::DAffine3;
use timberline_format::{Presence, Stale, disk};
use timberline_spatial::DAabb;

use super::state::{Changes, State};
use super::{EditError, Transaction};
use crate::{World, lock};

/// Every open editor. The world itself lies beneath the editor, and does not know it.
static EDITORS: Mutex<Vec<Weak<Mutex<State>>>> = Mutex::new(Vec::new());

/// A placement or a procedural plant, with its edit applied.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Placed {
    /// The name of its model.
    pub model: String,
    /// From model space to world space.
    pub transform: DAffine3,
    /// The world box around its transformed model box.
    pub bounds: DAabb,
    /// Whether it is hidden or deleted.
    pub presence: Presence,
    /// Whether it has an edit.
    pub is_edited: bool,
}

/// Changes a world's placements and procedural plants by GUID. Frames and queries show each change at once, and the
/// sources are never touched.
///
/// A world has one editor, which clones share. It reads the files that it needs on the caller's thread.
#[derive(Clone)]
pub struct Editor(Arc<Mutex<State>>);

impl Editor {
    /// `file` is the world's edits file, which need not exist yet. Without one, edits cannot be saved.
    ///
    /// If the world has an editor already, this gives that one.
    pub fn open(world: &World, file: Option<&Path>) -> Result<Self, EditError> {
        let mut editors = lock(&EDITORS);
        editors.retain(|editor| editor.strong_count() > 0);
        if let Some(shared) = editors.iter().filter_map(Weak::upgrade).find(|state| lock(state).is_of(world)) {
            let its_file = lock(&shared).file().map(|file| disk::resolve(file));
            let fits = file.is_none_or(|file| Some(disk::resolve(file)) == its_file);
            return if fits { Ok(Self(shared)) } else { Err(EditError::OtherFile) };
        }
        let state = Arc::new(Mutex::new(State::open(world, file.map(Path::to_owned))?));
        editors.push(Arc::downgrade(&state));
        Ok(Self(state))
    }

    /// Starts a transaction.
    pub fn begin(&self) -> Result<Transaction, EditError> {
        let mut state = lock(&self.0);
        if state.open.is_some() {
            return Err(EditError::Busy);
        }
        state.refresh()?;
        state.open = Some(Changes::new());
        Ok(Transaction::new(self.0.clone()))
    }

    /// Takes back the last transaction. False if there is none.
    pub fn undo(&self) -> Result<bool, EditError> {
        lock(&self.0).step(true)
    }

    /// Makes again what was last undone. False if there is nothing, or a transaction has been committed since.
    pub fn redo(&self) -> Result<bool, EditError> {
        lock(&self.0).step(false)
    }

    /// How many transactions can be undone, and how many redone.
    pub fn history(&self) -> [usize; 2] {
        let state = lock(&self.0);
        [state.undo.len(), state.redo.len()]
    }

    /// What has a GUID, even if it is hidden or deleted.
    pub fn get(&self, guid: u64) -> Result<Option<Placed>, EditError> {
        let state = &mut *lock(&self.0);
        let edit = state.edit(guid).cloned();
        Ok(state.targets.placement(guid, edit.as_ref())?.map(|placement| Placed {
            bounds: DAabb::from(placement.model.palette.bounds).transformed(&placement.transform),
            model: placement.model.name,
            transform: placement.transform,
            presence: placement.presence,
            is_edited: edit.is_some(),
        }))
    }

    /// The GUIDs of all committed edits, each with the reason if it is kept but not applied.
    pub fn edits(&self) -> Result<Vec<(u64, Option<Stale>)>, EditError> {
        let State { edits, targets, .. } = &mut *lock(&self.0);
        edits.iter().map(|(&guid, edit)| Ok((guid, targets.resolve(guid, Some(edit))?.err()))).collect()
    }

    /// True if the file lacks some committed change.
    pub fn is_unsaved(&self) -> bool {
        let state = lock(&self.0);
        state.edits != state.saved
    }

    /// Replaces the file in one step, durably. Its comments stay, and so does what others have written there meanwhile.
    /// If they have changed the same GUID, it fails once with [`EditError::Conflict`].
    pub fn save(&self) -> Result<(), EditError> {
        lock(&self.0).save()
    }

    /// Follows a hot reload, if there has been one. Call it once a frame.
    pub fn refresh(&self) -> Result<(), EditError> {
        lock(&self.0).refresh()
    }
}
