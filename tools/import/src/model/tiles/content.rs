//! Unwraps a file of content into the glTFs that it holds.

use std::collections::BTreeSet;
use std::path::Path;

use glam::{DAffine3, DVec3};

use super::files::{Sections, TileFiles, json, numbers};
use super::legacy::LegacyTable;
use super::metadata::Table;
use crate::error::{Result, bail};
use crate::inputs::Blob;
use crate::model::gltf::Gltf;
use crate::model::scene::Scene;
use crate::text;

/// How deeply composites nest.
const MOST_NESTED: usize = 16;

/// One glTF, with what its wrapping says.
pub(super) struct Content {
    pub gltf: Gltf,
    pub scene: Scene,
    /// What is added to its positions, once Z is up.
    pub center: DVec3,
    pub tables: Vec<Table>,
    /// If it is drawn whole many times, each transform with its row of the first table.
    pub instances: Option<Vec<(DAffine3, usize)>>,
}

pub(super) struct Unwrapper<'a> {
    pub files: &'a TileFiles,
    pub path: &'a Path,
    /// From the tile to the tileset.
    pub transform: &'a DAffine3,
    pub warnings: &'a mut BTreeSet<String>,
    pub found: Vec<Content>,
}

impl Unwrapper<'_> {
    pub fn add(&mut self, bytes: Blob, depth: usize) -> Result<()> {
        let mut sections = Sections::new(bytes.clone());
        match bytes.get(..4) {
            Some(b"b3dm") => {
                let [_, _, _, lengths @ ..] = sections.words::<7>()?;
                let (features, batch) = self.tables(&mut sections, lengths)?;
                let mut content = self.gltf(self.path, sections.rest())?;
                content.center += features.vector("RTC_CENTER")?.unwrap_or_default();
                content.tables.insert(0, batch.attributes(features.length("BATCH_LENGTH")?)?);
                self.found.push(content);
            }
            Some(b"i3dm") => {
                let [_, _, _, lengths @ .., is_embedded] = sections.words::<8>()?;
                let (features, batch) = self.tables(&mut sections, lengths)?;
                let mut content = if is_embedded != 0 {
                    self.gltf(self.path, sections.rest())?
                } else {
                    let path = self
                        .files
                        .find(self.path, text::decode_file(&sections.rest()).trim_end_matches(['\0', ' ']))?;
                    self.gltf(&path, self.files.read(&path)?).map_err(|error| error.in_file(&path))?
                };
                let instances = features.instances(self.transform)?;
                let rows = instances.iter().map(|&(_, row)| row.saturating_add(1)).max().unwrap_or(0);
                content.tables = vec![batch.attributes(rows)?];
                self.found.push(Content { instances: Some(instances), ..content });
            }
            Some(b"cmpt") if depth == MOST_NESTED => bail!("composites nest deeper than the limit of {MOST_NESTED}"),
            Some(b"cmpt") => {
                let [_, _, _, tiles] = sections.words()?;
                for number in 1..=tiles {
                    let [_, _, length] = Sections::new(sections.rest()).words()?;
                    let inner = sections.take(length.max(12), "inner tile")?;
                    self.add(inner, depth + 1).map_err(|error| error.within(format_args!("inner tile {number}")))?;
                }
            }
            Some(b"pnts") => _ = self.warnings.insert("point clouds are not drawn, and are left out".to_owned()),
            _ => {
                let content = self.gltf(self.path, bytes)?;
                self.found.push(content);
            }
        }
        Ok(())
    }

    fn tables(&mut self, sections: &mut Sections, [a, b, c, d]: [usize; 4]) -> Result<(LegacyTable, LegacyTable)> {
        let features = LegacyTable::take(sections, [a, b], "feature table")?;
        let batch = LegacyTable::take(sections, [c, d], "batch table")?;
        if batch.has_hierarchy() {
            self.warnings.insert("the classes of a batch table's hierarchy are left out of the attributes".to_owned());
        }
        Ok((features, batch))
    }

    fn gltf(&self, path: &Path, bytes: Blob) -> Result<Content> {
        let (gltf, scene) = Gltf::of_tile(path, bytes, &self.files.inputs)?;
        let extensions = &gltf.json()["extensions"];
        let center = numbers(&extensions["CESIUM_RTC"]["center"], "CESIUM_RTC.center")?.unwrap_or_default().into();
        let metadata = &extensions["EXT_structural_metadata"];
        let tables = match metadata["schemaUri"].as_str() {
            Some(uri) => Table::all(&gltf, &json(&self.files.read(&self.files.find(path, uri)?)?, "the schema")?)?,
            None => Table::all(&gltf, &metadata["schema"])?,
        };
        Ok(Content { gltf, scene, center, tables, instances: None })
    }
}
