//! Reads each source with the reader of its kind. Maps shape the ground, and so are read before these.

use glam::DVec2;
use timberline_import::Inputs;

use super::context::Sources;
use super::{anchoring, features, scene};
use crate::Result;
use crate::cells::Intake;
use crate::config::{Config, SourceKind};
use crate::progress::Reporter;

/// Longitudes and latitudes that span the geographic sources, outliers aside.
pub(crate) fn lon_lats(config: &Config, inputs: &Inputs, reporter: Reporter) -> Result<Vec<DVec2>> {
    let mut lon_lats = Vec::new();
    for (index, source) in config.sources.iter().enumerate().filter(|(_, source)| !source.options.local) {
        lon_lats.extend(match source.kind {
            SourceKind::Scene(format) => anchoring::lon_lats(source, format, inputs)?,
            SourceKind::Features(format) => features::lon_lats(config, index, format, inputs, reporter)?,
            SourceKind::Map => Vec::new(),
        });
    }
    Ok(lon_lats)
}

impl Sources<'_> {
    /// Returns how many rows were skipped.
    pub fn read(&self, intake: &mut Intake, warnings: &mut Vec<String>) -> Result<u64> {
        let mut skipped = 0;
        for (index, source) in self.config.sources.iter().enumerate() {
            match source.kind {
                SourceKind::Scene(_) => warnings.extend(scene::read(self, index, intake)?),
                SourceKind::Features(format) => skipped += features::read(self, index, format, intake, warnings)?,
                SourceKind::Map => {}
            }
        }
        Ok(skipped)
    }
}
