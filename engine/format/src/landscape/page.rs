//! What is known of tiles before they are loaded, and the pages that list them.

use glam::UVec2;
use rustc_hash::FxHashMap;

use super::canopy::is_tree_height;
use super::{CanopyTile, Node, PATCH_QUADS, TILE_QUADS};
use crate::container::Content;
use crate::{CheckedFile, EncodedFile, Error, FileRef};

/// The patches along the edge of a tile of their own level.
pub(super) const PATCHES_ACROSS: u32 = TILE_QUADS / PATCH_QUADS;

/// What is known of a patch before its tile is loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Patch {
    /// The least and the greatest height within it, at full detail.
    pub heights_m: [f32; 2],
    /// At least how far its triangles stray from full detail, and at least [`Patch::ERROR_GROWTH`] times the error of
    /// each of its children.
    pub error_m: f32,
    /// A bit for each scatter that grows anywhere in it.
    pub grows: u64,
}

impl Patch {
    /// The least ratio of a patch's error to its children's. Over that range of error they morph from its shape to their own.
    pub const ERROR_GROWTH: f32 = 1.5;

    pub(super) fn is_sound(&self) -> bool {
        let [low, high] = self.heights_m;
        (high - low + self.error_m).is_finite() && low <= high && self.error_m >= 0.0
    }
}

/// A tile's entry in a page.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct TileRecord {
    /// Its [`Node::level`].
    pub level: u32,
    /// Its [`Node::at`].
    pub at: [u32; 2],
    /// Its [`Tile`](super::Tile).
    pub file: FileRef,
    /// The patches of its own level, row by row from the south. Those beyond the grid are blank.
    pub patches: [Patch; 16],
    /// With no tile below it, its [`Obstacles`](super::Obstacles), if anything grows on it and anything is placed there.
    pub obstacles: Option<FileRef>,
    /// Its part of the canopy, if it has trees.
    pub canopy: Option<CanopyTile>,
    /// If a road or the like lies on it, the texture of how far its vertices sink to stay under that.
    pub sinks: Option<FileRef>,
    /// The [`TilePage`] of the tiles below it, if they are not in its own.
    pub page: Option<FileRef>,
}

impl TileRecord {
    /// Where it lies.
    #[inline]
    pub fn node(&self) -> Node {
        Node { level: self.level, at: self.at.into() }
    }

    /// The patch of its own level that covers a patch of that level or a finer one.
    #[inline]
    pub fn patch(&self, node: Node) -> Patch {
        let UVec2 { x, y } = node.ancestor(self.level).at % PATCHES_ACROSS;
        self.patches[(y * PATCHES_ACROSS + x) as usize]
    }

    fn files(&self) -> impl Iterator<Item = FileRef> {
        let canopy = self.canopy.into_iter().flat_map(|canopy| [Some(canopy.crowns), canopy.clearings]);
        [Some(self.file), self.obstacles, self.sinks, self.page].into_iter().chain(canopy).flatten()
    }
}

/// Some levels of the pyramid: its top, or what lies below one tile.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(from = "Vec<TileRecord>", into = "Vec<TileRecord>")]
pub struct TilePage {
    records: Vec<TileRecord>,
    indices: FxHashMap<Node, u32>,
}

impl TilePage {
    /// A page that is a file of its own lies below a tile whose level is a multiple of this, and has this many levels.
    pub const LEVELS: u32 = 4;

    /// The record of a tile, if it is in this page.
    #[inline]
    pub fn get(&self, tile: Node) -> Option<&TileRecord> {
        self.indices.get(&tile).map(|&index| &self.records[index as usize])
    }

    /// The same, to change anything but where it lies.
    pub fn get_mut(&mut self, tile: Node) -> Option<&mut TileRecord> {
        self.indices.get(&tile).map(|&index| &mut self.records[index as usize])
    }

    /// All its records.
    pub fn records(&self) -> &[TileRecord] {
        &self.records
    }

    /// Every file that it names.
    pub fn files(&self) -> impl Iterator<Item = FileRef> + '_ {
        self.records.iter().flat_map(TileRecord::files)
    }

    /// Its file.
    pub fn encode(&self) -> EncodedFile {
        self.to_file()
    }

    /// The page in a file.
    pub fn read(file: &CheckedFile) -> Result<Self, Error> {
        let page = Self::from_file(file)?;
        file.require(page.is_sound(), "a tile's heights are out of range")?;
        Ok(page)
    }

    pub(super) fn is_sound(&self) -> bool {
        self.records.iter().all(|record| {
            record.patches.iter().all(Patch::is_sound) && record.canopy.is_none_or(|it| is_tree_height(it.top_m))
        })
    }
}

impl From<Vec<TileRecord>> for TilePage {
    fn from(records: Vec<TileRecord>) -> Self {
        Self { indices: records.iter().map(TileRecord::node).zip(0..).collect(), records }
    }
}

impl From<TilePage> for Vec<TileRecord> {
    fn from(page: TilePage) -> Self {
        page.records
    }
}
