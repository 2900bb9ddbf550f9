//! An editor's edits, their history, and their file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use timberline_format::{Edit, Edits, Error, Retargeting, TomlFile, read_edits, write_edits};

use super::EditError;
use super::builder::OverridesBuilder;
use super::targets::Targets;
use crate::World;

/// For some GUIDs, the edit that each is to have.
pub(super) type Changes = BTreeMap<u64, Option<Edit>>;

/// Applies changes, and gives those that undo them.
pub(super) fn apply(edits: &mut Edits, changes: Changes) -> Changes {
    let swap = |(guid, edit)| match edit {
        Some(edit) => (guid, edits.insert(guid, edit)),
        None => (guid, edits.remove(&guid)),
    };
    changes.into_iter().map(swap).collect()
}

pub(super) struct State {
    world: World,
    file: Option<PathBuf>,
    pub targets: Targets,
    overrides: OverridesBuilder,
    /// The committed edits.
    pub edits: Edits,
    /// The file's edits, when it was last read or written.
    pub saved: Edits,
    /// The GUIDs that have an unsaved edit here and that another writer has changed, until a save has reported them.
    conflicts: BTreeSet<u64>,
    /// The changes of the open transaction.
    pub open: Option<Changes>,
    pub undo: Vec<Changes>,
    pub redo: Vec<Changes>,
}

impl State {
    pub fn open(world: &World, file: Option<PathBuf>) -> Result<Self, EditError> {
        let targets = Targets::open(world)?;
        let mut state = Self {
            world: world.clone(),
            file,
            overrides: targets.overrides_builder(),
            targets,
            edits: Edits::new(),
            saved: Edits::new(),
            conflicts: BTreeSet::new(),
            open: None,
            undo: Vec::new(),
            redo: Vec::new(),
        };
        state.merge()?;
        state.show_all()?;
        Ok(state)
    }

    /// A GUID's edit, as the open transaction has it.
    pub fn edit(&self, guid: u64) -> Option<&Edit> {
        self.open.as_ref().and_then(|open| open.get(&guid)).map_or(self.edits.get(&guid), Option::as_ref)
    }

    /// Makes the world show the present edits of some GUIDs.
    pub fn show(&mut self, guids: impl IntoIterator<Item = u64>) -> Result<(), Error> {
        let mut differences = Vec::new();
        for guid in guids {
            let edit = self.edit(guid).cloned();
            differences.push((guid, self.targets.difference(guid, edit.as_ref())?));
        }
        self.world.set_overrides(self.overrides.update(differences));
        Ok(())
    }

    fn show_all(&mut self) -> Result<(), Error> {
        let open = self.open.iter().flat_map(Changes::keys);
        self.show(self.edits.keys().chain(self.targets.log.edits.keys()).chain(open).copied().collect::<BTreeSet<_>>())
    }

    /// Takes in what others have written to the file, wherever there is no unsaved edit. Gives the GUIDs that this
    /// changed, and the new GUIDs of the file's edits.
    fn merge(&mut self) -> Result<(Vec<u64>, Retargeting), EditError> {
        let theirs = match &self.file {
            Some(file) => read_edits(file)?.unwrap_or_default(),
            None => self.targets.log.edits.clone(),
        };
        let retargeting = self.targets.retarget(theirs.iter())?;
        let theirs = retargeting.apply(theirs);
        let mut changes = Changes::new();
        for guid in self.saved.keys().chain(theirs.keys()).filter(|guid| theirs.get(guid) != self.saved.get(guid)) {
            if self.edits.get(guid) == self.saved.get(guid) {
                changes.insert(*guid, theirs.get(guid).cloned());
            } else {
                self.conflicts.insert(*guid);
            }
        }
        self.saved = theirs;
        Ok((apply(&mut self.edits, changes).into_keys().collect(), retargeting))
    }

    pub fn save(&mut self) -> Result<(), EditError> {
        let file = self.file.clone().ok_or(EditError::NoFile)?;
        self.refresh()?;
        let _lock = TomlFile::lock(&file)?;
        let (merged, retargeting) = self.merge()?;
        self.show(merged)?;
        let mut conflicts = Vec::from_iter(std::mem::take(&mut self.conflicts));
        conflicts.retain(|guid| self.edits.get(guid) != self.saved.get(guid));
        if !conflicts.is_empty() {
            return Err(EditError::Conflict(conflicts));
        }
        write_edits(&file, &self.edits, &retargeting)?;
        self.saved = self.edits.clone();
        Ok(())
    }

    /// Follows a recompile, if there has been one.
    pub fn refresh(&mut self) -> Result<(), EditError> {
        if Arc::ptr_eq(&self.targets.index, &self.world.index()) {
            return Ok(());
        }
        let mut targets = Targets::open(&self.world)?;
        let history = self.undo.iter().chain(&self.redo).flatten();
        let past = history.filter_map(|(guid, edit)| Some((guid, edit.as_ref()?)));
        let open = self.open.iter().flatten().filter_map(|(guid, edit)| Some((guid, edit.as_ref()?)));
        let retargeting = targets.retarget(past.chain(&self.saved).chain(&self.edits).chain(open))?;
        for edits in [&mut self.edits, &mut self.saved] {
            *edits = retargeting.apply(std::mem::take(edits));
        }
        for changes in self.undo.iter_mut().chain(&mut self.redo).chain(&mut self.open) {
            *changes = retargeting.apply(std::mem::take(changes));
        }
        self.conflicts = self.conflicts.iter().map(|&guid| retargeting.guid(guid)).collect();
        self.overrides = targets.overrides_builder();
        self.targets = targets;
        let merged = self.merge();
        self.show_all()?;
        merged.map(drop)
    }

    /// Undoes or redoes one transaction. False if there is none.
    pub fn step(&mut self, back: bool) -> Result<bool, EditError> {
        if self.open.is_some() {
            return Err(EditError::Busy);
        }
        self.refresh()?;
        let (from, to) = if back { (&mut self.undo, &mut self.redo) } else { (&mut self.redo, &mut self.undo) };
        let Some(changes) = from.pop() else { return Ok(false) };
        let guids: Vec<_> = changes.keys().copied().collect();
        to.push(apply(&mut self.edits, changes));
        self.show(guids)?;
        Ok(true)
    }

    /// Changes one GUID's edit within the open transaction.
    pub fn change(&mut self, guid: u64, edit: Option<Edit>) -> Result<(), EditError> {
        if let Some(edit) = &edit {
            edit.fault().map_or(Ok(()), |fault| Err(EditError::Refused(fault.into())))?;
            self.targets.resolve(guid, Some(edit))?.map_err(|stale| EditError::Refused(stale.to_string()))?;
        }
        self.open.get_or_insert_default().insert(guid, edit);
        Ok(self.show([guid])?)
    }

    pub fn is_of(&self, world: &World) -> bool {
        std::ptr::eq(self.world.files(), world.files())
    }

    pub fn file(&self) -> Option<&PathBuf> {
        self.file.as_ref()
    }
}
