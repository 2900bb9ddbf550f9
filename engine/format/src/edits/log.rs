//! What a compiled world keeps of its edits, so that editing can go on where it stopped.

use std::collections::BTreeMap;

use glam::DAffine3;

use super::Edits;
use crate::container::Content;
use crate::{CheckedFile, EncodedFile, Error, Lamps, ModelRef, Origin};

/// A placement or a procedural plant as its source gives it, before any edit.
#[derive(Clone, Debug, PartialEq)]
pub struct Original {
    /// Its model.
    pub model: ModelRef,
    /// The columns of its transform.
    pub columns: [f64; 12],
    /// The name of its layer; `None` for a plant.
    pub layer: Option<String>,
    /// Its source and row.
    pub origin: Origin,
    /// Its tag.
    pub tag: Option<String>,
}

impl Original {
    /// From model space to world space.
    pub fn transform(&self) -> DAffine3 {
        DAffine3::from_cols_array(&self.columns)
    }
}

/// The content of a world's edits log. No frame needs it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EditLog {
    /// All that the edits file held, applied or not, after [`Retargeting`](crate::Retargeting).
    pub edits: Edits,
    /// The GUIDs of those that were applied, each with its target, or `None` if the edit creates one.
    pub applied: BTreeMap<u64, Option<Original>>,
    /// The models that carry lights.
    pub lamps: Vec<(ModelRef, Lamps)>,
}

impl EditLog {
    /// Its file.
    pub fn encode(&self) -> EncodedFile {
        self.to_file()
    }

    /// The log in a file.
    pub fn read(file: &CheckedFile) -> Result<Self, Error> {
        let log = Self::from_file(file)?;
        file.require(log.edits.values().all(|edit| edit.fault().is_none()), "an edit makes no sense")?;
        file.require(log.applied.keys().all(|guid| log.edits.contains_key(guid)), "an applied edit is not there")?;
        file.require(log.originals().all(|(_, it)| it.transform().is_finite()), "a transform is not finite")?;
        Ok(log)
    }

    /// The targets of the edits that were applied, by GUID.
    pub fn originals(&self) -> impl Iterator<Item = (u64, &Original)> {
        self.applied.iter().filter_map(|(&guid, original)| Some((guid, original.as_ref()?)))
    }
}
