//! The index: a small file with a fixed name, above a quad-tree of cells that is cut into pages.
//!
//! Opening a world reads only that file, so it costs the same for any number of cells.

mod build;
mod catalog;
mod page;
mod record;

use std::path::{Path, PathBuf};

use timberline_spatial::DAabb;

pub(crate) use catalog::Catalog;
pub use catalog::GuidFilters;
pub use page::{Below, IndexNode, Page};
pub use record::{CellKey, CellRecord, StoredBox};

use crate::container::Content;
use crate::{CheckedFile, EncodedFile, Error, FileKind, FileRef, ModelRef, Settings, read_bytes};

/// Cells that are switched on and off together.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Layer {
    /// Its name.
    pub name: String,
    /// Whether it is on when the world opens.
    pub enabled: bool,
}

/// What a world says of itself, apart from its cells.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Description {
    /// The edge of a square of level 0.
    pub cell_size_m: f64,
    /// Camera, weather and ground.
    pub settings: Settings,
    /// What [`CellKey::layer`] indexes.
    pub layers: Vec<Layer>,
    /// The names of the placements' sources.
    pub sources: Vec<String>,
    /// The models that have a name in the world's sources, placed or not.
    pub models: Vec<(String, ModelRef)>,
    /// The [`Rig`](crate::Rig) of each named model that has skins or animations.
    pub rigs: Vec<(String, FileRef)>,
}

/// Sums over a world's cells. Only `far_cells` counts far cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Totals {
    /// Placements.
    pub placements: u64,
    /// Point and spot lights.
    pub lights: u64,
    /// Cell files.
    pub cells: u64,
    /// Their length.
    pub cell_bytes: u64,
    /// Far cell files.
    pub far_cells: u64,
    /// The box around all placements.
    pub bounds: StoredBox,
}

/// The content of a world's index file.
#[derive(Clone, Debug, PartialEq)]
pub struct Index {
    /// What it was built from.
    pub description: Description,
    /// What its cells add up to.
    pub totals: Totals,
    /// The [`Page`] with the roots of every layer.
    pub top: FileRef,
}

impl Index {
    /// Where the index of the world at `folder` lies.
    pub fn path(folder: &Path) -> PathBuf {
        folder.join("world.index")
    }

    /// Reads the index of the world at `folder`.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        Self::read(&Self::open_file(folder)?)
    }

    /// Reads and checks the index's file. Its [`version`](CheckedFile::version) is the world's format version.
    pub fn open_file(folder: &Path) -> Result<CheckedFile, Error> {
        let path = Self::path(folder);
        let bytes = read_bytes(&path).map_err(|error| Error::new(&path, error))?;
        CheckedFile::of_kind(path, bytes, FileKind::Index)
    }

    /// The index in a file.
    pub fn read(file: &CheckedFile) -> Result<Self, Error> {
        let index = Self::from_file(file)?;
        file.require(index.top.kind == FileKind::Page, "it names no page")?;
        file.require((f64::MIN_POSITIVE..f64::MAX).contains(&index.description.cell_size_m), "its cells have no size")?;
        Ok(index)
    }

    /// Its file, which belongs at [`path`](Self::path). Put it there last, by renaming.
    pub fn encode(&self) -> EncodedFile {
        self.to_file()
    }

    /// The box around placements and terrain.
    pub fn bounds(&self) -> DAabb {
        let terrain = self.description.settings.terrain_bounds.map_or(DAabb::EMPTY, |corners| StoredBox(corners).get());
        self.totals.bounds.get().union(terrain)
    }
}
