//! How a world differs from its files while it is being edited.

use glam::DVec3;
use rustc_hash::FxHashSet;
use timberline_format::{CheckedFile, EncodedCell, FileRef};
use timberline_spatial::DAabb;

use crate::version_of;

/// What is taken out of the compiled world, and what is put in. The latter is in cells like any other, which exist only
/// in memory, so the code that culls and searches them is the same.
#[derive(Default)]
pub(crate) struct Overrides {
    /// The GUIDs of placements and plants, and the ids of their lights.
    hidden: FxHashSet<u64>,
    /// A hash of `hidden`.
    pub hidden_version: u64,
    /// For each scatter, the feet of its hidden plants.
    pub uprooted: Vec<Vec<DVec3>>,
    /// Where the hidden placements were.
    vacated: Vec<DAabb>,
    pub cells: Vec<EncodedCell>,
}

impl Overrides {
    pub fn new(
        hidden: FxHashSet<u64>,
        uprooted: Vec<Vec<DVec3>>,
        vacated: Vec<DAabb>,
        cells: Vec<EncodedCell>,
    ) -> Self {
        Self { hidden_version: version_of(hidden.iter()), hidden, uprooted, vacated, cells }
    }

    /// True if a hidden placement touches a box.
    pub fn has_vacated(&self, aabb: &DAabb) -> bool {
        self.vacated.iter().any(|vacated| vacated.intersects(aabb))
    }

    #[inline]
    pub fn hides(&self, guid: u64) -> bool {
        self.hidden.contains(&guid)
    }

    pub fn has_cell(&self, file: &FileRef) -> bool {
        self.cells.iter().any(|cell| cell.record.file == *file)
    }

    pub fn file(&self, file: &FileRef) -> Option<CheckedFile> {
        self.cells.iter().flat_map(|it| [&it.cell, &it.side]).find(|it| it.file == *file).map(|it| it.checked())
    }
}
