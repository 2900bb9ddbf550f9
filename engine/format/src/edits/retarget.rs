//! Finds an edit's target again after rows have moved in a table without ids, where a GUID comes from the row's number.

use std::collections::{BTreeMap, BTreeSet};

use super::{Candidate, Was};

/// New GUIDs for some edits. No two edits get the same one.
#[derive(Clone, Debug, Default)]
pub struct Retargeting(BTreeMap<u64, u64>);

impl Retargeting {
    /// `edits` has what each edit remembers, by its GUID. `candidates` gives at least the placements that fit a `Was`.
    ///
    /// An edit stays with its GUID while that fits. Otherwise it takes a numbered row that fits and has no edit yet.
    pub fn new<E>(
        edits: &BTreeMap<u64, &Was>,
        mut candidates: impl FnMut(u64, &Was) -> Result<Vec<Candidate>, E>,
    ) -> Result<Self, E> {
        let mut taken = BTreeSet::new();
        let mut lost = Vec::new();
        for (&guid, was) in edits {
            let mut fitting = candidates(guid, was)?;
            fitting.retain(|candidate| was.check(candidate).is_ok());
            if fitting.iter().any(|candidate| candidate.guid == guid) {
                taken.insert(guid);
            } else {
                let numbered = fitting.iter().filter(|candidate| candidate.is_numbered);
                lost.push((guid, BTreeSet::from_iter(numbered.map(|candidate| candidate.guid))));
            }
        }
        let mut moves = BTreeMap::new();
        for (guid, fitting) in &lost {
            moves.extend(fitting.iter().find(|&&target| taken.insert(target)).map(|&target| (*guid, target)));
        }
        // A stale edit whose GUID another has taken is kept under one that has become free.
        let free: Vec<_> = moves.keys().copied().filter(|guid| !taken.contains(guid)).collect();
        let displaced = lost.iter().map(|it| it.0).filter(|guid| !moves.contains_key(guid) && taken.contains(guid));
        let displaced: Vec<_> = displaced.collect();
        moves.extend(displaced.into_iter().zip(free));
        Ok(Self(moves))
    }

    /// The new GUID of the edit that had this one.
    pub fn guid(&self, old: u64) -> u64 {
        self.0.get(&old).copied().unwrap_or(old)
    }

    /// The same values under their new GUIDs.
    pub fn apply<T>(&self, by_guid: BTreeMap<u64, T>) -> BTreeMap<u64, T> {
        by_guid.into_iter().map(|(guid, value)| (self.guid(guid), value)).collect()
    }
}
