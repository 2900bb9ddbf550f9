//! Editing a world while it runs: transactions, undo, and saving to the edits file.

mod overrides;
mod targets;
mod transaction;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use glam::DAffine3;
use timberline_format::{Edit, Edits, Error, Presence, Stale, TextError, read_edits, write_edits};
use timberline_spatial::DAabb;

pub(crate) use overrides::Overrides;
pub use transaction::Transaction;

use crate::{World, lock};
use targets::Targets;

/// Why an edit cannot be made or saved. Nothing has changed then.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EditError {
    /// Nothing has this GUID, or it has been deleted.
    #[error("the world has nothing with the GUID {0:016x}")]
    NotFound(u64),
    /// The edit asks for what the world cannot do.
    #[error("the edit cannot be made: {0}")]
    Refused(String),
    /// Another transaction is open.
    #[error("another edit is not finished")]
    Busy,
    /// The editor was opened without a file.
    #[error("there is no edits file to save to; open the world's source instead of the compiled world")]
    NoFile,
    /// A file of the world is bad.
    #[error(transparent)]
    World(#[from] Error),
    /// The edits file cannot be read or written.
    #[error(transparent)]
    File(#[from] TextError),
}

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

/// For some GUIDs, the edit that each is to have.
type Changes = BTreeMap<u64, Option<Edit>>;

/// Applies changes, and gives those that undo them.
fn apply(edits: &mut Edits, changes: Changes) -> Changes {
    let swap = |(guid, edit)| match edit {
        Some(edit) => (guid, edits.insert(guid, edit)),
        None => (guid, edits.remove(&guid)),
    };
    changes.into_iter().map(swap).collect()
}

struct State {
    world: World,
    file: Option<PathBuf>,
    targets: Targets,
    /// As committed, and as the file had them when it was last read or written.
    edits: Edits,
    saved: Edits,
    open: Option<Changes>,
    undo: Vec<Changes>,
    redo: Vec<Changes>,
}

impl State {
    fn edit(&self, guid: u64) -> Option<&Edit> {
        self.open.as_ref().and_then(|open| open.get(&guid)).map_or(self.edits.get(&guid), Option::as_ref)
    }

    /// Makes the world show the edits, those of the open transaction included.
    fn show(&mut self) -> Result<(), Error> {
        let mut edits = self.edits.clone();
        apply(&mut edits, self.open.clone().unwrap_or_default());
        self.world.set_overrides(self.targets.overrides(&edits)?);
        Ok(())
    }

    /// Takes in what others have written, wherever there is no unsaved edit.
    fn merge(&mut self) -> Result<(), TextError> {
        let theirs = match &self.file {
            Some(file) => read_edits(file)?.unwrap_or_default(),
            None => self.targets.log.edits.clone(),
        };
        let guids = self.saved.keys().chain(theirs.keys()).filter(|guid| self.edits.get(guid) == self.saved.get(guid));
        let changes = guids.map(|guid| (*guid, theirs.get(guid).cloned())).collect();
        apply(&mut self.edits, changes);
        self.saved = theirs;
        Ok(())
    }

    fn refresh(&mut self) -> Result<(), EditError> {
        if !Arc::ptr_eq(&self.targets.index, &self.world.index()) {
            self.targets = Targets::open(&self.world)?;
            let merged = self.merge();
            self.show()?;
            merged?;
        }
        Ok(())
    }

    fn step(&mut self, back: bool) -> Result<bool, EditError> {
        if self.open.is_some() {
            return Err(EditError::Busy);
        }
        self.refresh()?;
        let (from, to) = if back { (&mut self.undo, &mut self.redo) } else { (&mut self.redo, &mut self.undo) };
        let Some(changes) = from.pop() else { return Ok(false) };
        to.push(apply(&mut self.edits, changes));
        self.show()?;
        Ok(true)
    }
}

/// Changes a world's placements and procedural plants by GUID. Frames and queries show each change at once, and the
/// sources are never touched.
///
/// Clones share it. A world has one at a time. It reads the files that it needs on the caller's thread.
#[derive(Clone)]
pub struct Editor(Arc<Mutex<State>>);

impl Editor {
    /// `file` is the world's edits file, which need not exist yet. Without one, edits cannot be saved.
    pub fn open(world: &World, file: Option<&Path>) -> Result<Self, EditError> {
        let (edits, saved, open, undo, redo) = Default::default();
        let (file, targets) = (file.map(Path::to_owned), Targets::open(world)?);
        let mut state = State { world: world.clone(), file, targets, edits, saved, open, undo, redo };
        state.merge()?;
        state.show()?;
        Ok(Self(Arc::new(Mutex::new(state))))
    }

    /// Starts a transaction.
    pub fn begin(&self) -> Result<Transaction, EditError> {
        let mut state = lock(&self.0);
        if state.open.is_some() {
            return Err(EditError::Busy);
        }
        state.refresh()?;
        state.open = Some(Changes::new());
        Ok(Transaction::new(self.clone()))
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
        Ok(state.targets.standing(guid, edit.as_ref())?.map(|standing| Placed {
            bounds: DAabb::from(standing.model.palette.bounds).transformed(&standing.transform),
            model: standing.model.name,
            transform: standing.transform,
            presence: standing.presence,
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

    /// Replaces the file in one step. What others have written there meanwhile stays, unless it is about the same GUID.
    pub fn save(&self) -> Result<(), EditError> {
        let mut state = lock(&self.0);
        let file = state.file.clone().ok_or(EditError::NoFile)?;
        state.merge()?;
        write_edits(&file, &state.edits)?;
        state.saved = state.edits.clone();
        Ok(state.show()?)
    }

    /// Follows a hot reload, if there has been one. Call it once a frame.
    pub fn refresh(&self) -> Result<(), EditError> {
        lock(&self.0).refresh()
    }
}
