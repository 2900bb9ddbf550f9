//! How one file of a world names another.

use std::path::{Path, PathBuf};

/// The version of the worlds that this release writes. It is the version of their index, which rises whenever that of any
/// other kind of file does.
pub const FORMAT_VERSION: u32 = 2;

/// What a file holds. The numbers stand in its header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum FileKind {
    /// The world's one file with a fixed name.
    Index = 0,
    /// Placements.
    Cell = 1,
    /// A [`ModelSet`](crate::ModelSet).
    Models = 2,
    /// Vertices and indices.
    Mesh = 3,
    /// A texture with its mips.
    Texture = 4,
    /// A panorama of the sky.
    Sky = 5,
    /// The ground's materials, the top of its pyramid of tiles, and the rules of its forests.
    Landscape = 6,
    /// One tile of terrain.
    Tile = 7,
    /// A cell's tags and source rows.
    Side = 8,
    /// A part of the index's tree.
    Page = 9,
    /// The models in a page's cells.
    Catalog = 10,
    /// Filters over the GUIDs in a page's cells.
    Guids = 11,
    /// The ground that placed objects take on one tile.
    Obstacles = 12,
    /// An [`EditLog`](crate::EditLog).
    Edits = 13,
    /// A [`Rig`](crate::Rig).
    Rig = 14,
    /// An [`AttributeDirectory`](crate::AttributeDirectory).
    Attributes = 15,
    /// An [`AttributePage`](crate::AttributePage).
    AttributePage = 16,
    /// A [`TilePage`](crate::landscape::TilePage).
    TilePage = 17,
    /// A dense model's [`Hierarchy`](crate::Hierarchy).
    Hierarchy = 18,
    /// A [`ClusterPage`](crate::ClusterPage).
    Clusters = 19,
}

impl FileKind {
    /// Every kind.
    pub const ALL: &[Self] = &[
        Self::Index,
        Self::Cell,
        Self::Models,
        Self::Mesh,
        Self::Texture,
        Self::Sky,
        Self::Landscape,
        Self::Tile,
        Self::Side,
        Self::Page,
        Self::Catalog,
        Self::Guids,
        Self::Obstacles,
        Self::Edits,
        Self::Rig,
        Self::Attributes,
        Self::AttributePage,
        Self::TilePage,
        Self::Hierarchy,
        Self::Clusters,
    ];

    /// The version that this release writes for files of this kind. It reads that one and all earlier ones.
    pub fn version(self) -> u32 {
        match self {
            Self::Index | Self::Cell | Self::Side | Self::Landscape | Self::Obstacles => FORMAT_VERSION,
            Self::Mesh | Self::Models => FORMAT_VERSION,
            _ => 1,
        }
    }

    /// The folder, within the world's, for files of this kind, and their extension.
    pub fn folder_and_extension(self) -> (&'static str, &'static str) {
        match self {
            Self::Index => ("", "index"),
            Self::Cell => ("cells", "cell"),
            Self::Models => ("models", "models"),
            Self::Rig => ("models", "rig"),
            Self::Mesh => ("meshes", "mesh"),
            Self::Hierarchy => ("models", "groups"),
            Self::Clusters => ("meshes", "clusters"),
            Self::Texture => ("textures", "texture"),
            Self::Sky => ("textures", "sky"),
            Self::Landscape => ("terrain", "landscape"),
            Self::Tile => ("terrain", "tile"),
            Self::TilePage => ("terrain", "page"),
            Self::Obstacles => ("terrain", "obstacles"),
            Self::Side => ("side", "side"),
            Self::Page => ("pages", "page"),
            Self::Catalog => ("side", "catalog"),
            Self::Edits => ("side", "edits"),
            Self::Guids => ("side", "guids"),
            Self::Attributes => ("side", "attributes"),
            Self::AttributePage => ("side", "rows"),
        }
    }
}

/// Names a file by its content, and says how long it is, so that it can be budgeted for before it is opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct FileRef {
    /// The checksum in its header.
    pub checksum: [u8; 16],
    /// Its length, header included.
    pub bytes: u32,
    /// What it holds.
    pub kind: FileKind,
}

impl FileRef {
    /// Where it lies in the world at `folder`.
    pub fn path(&self, folder: &Path) -> PathBuf {
        let (subfolder, extension) = self.kind.folder_and_extension();
        folder.join(subfolder).join(format!("{:032x}.{extension}", u128::from_be_bytes(self.checksum)))
    }
}
