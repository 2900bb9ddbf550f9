//! Reads each source with the reader of its kind.

use super::context::Sources;
use super::{features, scene};
use crate::Result;
use crate::cells::Intake;
use crate::config::SourceKind;

impl Sources<'_> {
    /// Returns how many rows were skipped.
    pub fn read(&self, intake: &mut Intake, warnings: &mut Vec<String>) -> Result<u64> {
        let mut skipped = 0;
        for (index, source) in self.config.sources.iter().enumerate() {
            match source.kind {
                SourceKind::Scene => warnings.extend(scene::read(self, index, intake)?),
                SourceKind::Features(format) => skipped += features::read(self, index, format, intake, warnings)?,
            }
        }
        Ok(skipped)
    }
}
